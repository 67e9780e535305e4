"""
Average the runs of an NMF
==========================

Which parts of scikit-learn's digits survive from one run to the next? `consensus` gives the mean of
the runs' commonest solution, and `Consensus.to_frame` says how well each part holds.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF

digits = load_digits().data
runs = []
for seed in range(8):
    nmf = NMF(10, init="random", random_state=seed, max_iter=2000, tol=1e-3)
    runs.append([nmf.fit_transform(digits), nmf.components_.T])


def error(model: list[np.ndarray]) -> float:
    """Return the relative error of ``[W, H.T]``."""
    return ci.residual_error(digits, model[0], model[1].T) / float(np.linalg.norm(digits))


found = ci.consensus(runs)
scores = ci.pairwise(runs, measure="score")[np.triu_indices(len(runs), 1)]
print(f"scores between runs: {scores.min():.3f} to {scores.max():.3f}")
print(f"the solution that each run found: {found.groups}")
print(found.to_frame().round(2))
print(f"relative error of the most central run, {found.medoid}: {error(runs[found.medoid]):.3f}")
print(f"relative error of the consensus: {error(found.mean):.3f}")
unaligned = [np.mean(mode, 0) for mode in zip(*runs, strict=True)]
print(f"relative error of a mean without alignment: {error(unaligned):.3f}")

figure, axes = plt.subplots(2, 5, figsize=(7, 3.6), layout="constrained")
figure.suptitle("The parts of the consensus, with their stability")
for ax, part, stability in zip(axes.flat, found.mean[1].T, found.stability, strict=True):
    ax.imshow(part.reshape(8, 8), cmap="gray_r")
    ax.set(title=f"{stability:.2f}", xticks=[], yticks=[])
plt.show()
