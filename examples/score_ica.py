"""
Score an ICA
============

A fitted ``FastICA`` can be passed as it is to `corr_index` and `amari_index`. To compare the
sources themselves, `match` them under Pearson's metric.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import FastICA

rng = np.random.default_rng(0)
time = np.linspace(0, 8, 2000)
sources = np.column_stack([np.sin(5 * time), np.sign(np.sin(7 * time)), rng.laplace(size=2000)])
mixing = rng.standard_normal((3, 3))

ica = FastICA(3, random_state=0)
estimates = ica.fit_transform(sources @ mixing.T)

found = ci.match(sources, estimates, metric="pearson")
print(found.to_frame())
print(f"mean correlation coefficient: {found.score:.4f}")
# The estimator stands for its mixing matrix, or as `unmixing` for its filters.
print(f"CorrIndex of the mixing matrix: {ci.corr_index(mixing, ica):.4f}")
print(f"Amari index: {ci.amari_index(mixing, unmixing=ica, normalize=True):.4f}")

centred = sources - sources.mean(0)
error = np.linalg.norm(ci.align(centred, estimates) - centred) / np.linalg.norm(centred)
print(f"relative error of the aligned sources: {error:.4f}")

ci.plot.components(sources[:500], estimates[:500], metric="pearson").set_xlabel("sample")
plt.show()
