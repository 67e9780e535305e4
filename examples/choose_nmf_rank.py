"""
Choose the rank of an NMF
=========================

These data hold six programs. Fit each rank to several resamples, and take the highest rank at which
the least silhouette in `plot.ranks` is still high. `plot.tracks` shows which components split as
the rank grows. To save the picture, give the script a file name.
"""

import sys

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import NMF

# Counts of 150 genes in 200 cells, each of which uses a mix of the programs.
rng = np.random.default_rng(0)
programs, usage = rng.gamma(0.4, size=(6, 150)), rng.dirichlet([0.3] * 6, 200)
counts = rng.poisson(10 * usage @ programs).astype(float)


def fit(rank: int, seed: int) -> NMF:
    """Fit a resample of the cells, so that runs cannot all agree on the same noise."""
    cells = np.random.default_rng(seed).choice(counts, len(counts))
    return NMF(rank, init="random", random_state=seed, max_iter=1000, tol=1e-3).fit(cells)


by_rank = {rank: ci.consensus([fit(rank, seed) for seed in range(10)]) for rank in range(2, 10)}

chosen = max(rank for rank, found in by_rank.items() if found.silhouette.min() > 0.9)
print(f"The highest rank at which every silhouette is above 0.9 is {chosen}.")
print(f"score against the planted programs: {ci.match(programs.T, by_rank[chosen].mean).score:.3f}")

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 3.8), layout="constrained", gridspec_kw={"wspace": 0.08}
)
ci.plot.ranks(by_rank, ax=left)
ci.plot.tracks(ci.track(by_rank), ax=right).set_xlabel("rank")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=130)
plt.show()
