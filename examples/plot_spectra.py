"""
Draw how well spectra are recovered
===================================

NMF is asked for six components where there are five spectra. `plot.similarity`, `plot.components`
and `plot.stability` each show the extra one. To save the picture, give the script a file name.
"""

import sys

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.decomposition import NMF

rng = np.random.default_rng(0)
wavelengths = np.arange(400, 700, 2)
centres, widths = rng.uniform(420, 680, (2, 1, 5)), rng.uniform(8, 25, (2, 1, 5))
peaks = np.exp(-(((wavelengths[:, None] - centres) / widths) ** 2))
spectra = pd.DataFrame(peaks[0] + 0.5 * peaks[1], wavelengths, [f"dye {n}" for n in "abcde"])
mixtures = abs(spectra.to_numpy() @ rng.exponential(size=(5, 60)) + rng.normal(0, 0.15, (150, 60)))
runs = [
    NMF(6, init="random", random_state=seed, max_iter=2000, tol=1e-3).fit_transform(mixtures)
    for seed in range(8)
]

figure, (left, middle, right) = plt.subplots(
    1, 3, figsize=(12.5, 3.6), layout="constrained", gridspec_kw={"wspace": 0.08}
)
ci.plot.similarity(spectra, runs[0], ax=left)
ci.plot.components(spectra, runs[0], ax=middle).set_xlabel("wavelength (nm)")
ci.plot.stability(runs, ax=right)
print(left.get_title())
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=130)
plt.show()
