"""
Check the rank of a CP model
============================

Fit each rank of the COVID-19 serology tensor from several starts. Trust a rank if the `consensus`
of the fits has one group and a high stability, if two halves of the data `match`, and if
`degeneracy` is far from -1. The picture compares the halves at the highest rank that is trusted.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import tensorly as tl
from tensorly.datasets import load_covid19_serology
from tensorly.decomposition import parafac

STARTS = 5


def fits(tensor: np.ndarray, rank: int) -> list[tl.cp_tensor.CPTensor]:
    """Fit from several random starts, and return the best fit first."""
    runs = [
        parafac(tensor, rank, init="random", random_state=seed, n_iter_max=300, tol=1e-9)
        for seed in range(STARTS)
    ]
    return sorted(runs, key=lambda run: tl.norm(tensor - run.to_tensor()))


tensor = load_covid19_serology().tensor
halves = np.array_split(np.random.default_rng(0).permutation(len(tensor)), 2)

print("rank  error  solutions  least stable  split-half  degeneracy")
trusted, halves_by_rank = [], {}
for rank in range(1, 5):
    runs = fits(tensor, rank)
    found = ci.consensus(runs)
    # Where the starts end in several solutions, the mean is that of the commonest.
    error = tl.norm(tensor - found.mean.to_tensor()) / tl.norm(tensor)
    solutions, stability = found.groups.max() + 1, found.stability.min()
    halves_by_rank[rank] = [fits(tensor[half], rank)[0] for half in halves]
    # The halves hold different samples, so the sample mode is skipped.
    split_half = ci.match(*halves_by_rank[rank], skip_mode=0).score
    degeneracy = ci.degeneracy(runs[0])
    figures = f"{stability:12.3f}  {split_half:10.3f}  {degeneracy:10.3f}"
    print(f"{rank:4}  {error:.3f}  {solutions:9}  {figures}")
    if solutions == 1 and min(stability, split_half) > 0.95:
        trusted.append(rank)
print(f"The highest rank that both checks trust is {max(trusted)}.")

for ax in ci.plot.components(*halves_by_rank[max(trusted)], skip_mode=0):
    ax.set_xlabel("antigen" if ax.get_subplotspec().is_first_col() else "receptor")
plt.show()
