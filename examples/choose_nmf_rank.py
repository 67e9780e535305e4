"""Choose the rank of an NMF whose data hold six programs. The argument names the picture."""

import sys
import tempfile
from pathlib import Path

import corrindex_rs as ci
import numpy as np
from matplotlib.figure import Figure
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

figure = Figure((11, 3.8), layout="constrained")
left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.08})
ci.plot.ranks(by_rank, ax=left)
ci.plot.tracks(ci.track(by_rank), ax=right).set_xlabel("rank")
path = sys.argv[1] if len(sys.argv) > 1 else Path(tempfile.mkdtemp(), "ranks.png")
figure.savefig(path, dpi=130)

chosen = max(rank for rank, found in by_rank.items() if found.silhouette.min() > 0.9)
print(f"The highest rank at which every silhouette is above 0.9 is {chosen}.")
print(f"score against the planted programs: {ci.match(programs.T, by_rank[chosen].mean).score:.3f}")
print(f"The picture is in {path}")
