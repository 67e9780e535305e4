"""Choose the CP rank of the COVID-19 serology tensor, by multi-start and by split-half."""

import corrindex_rs as ci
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
trusted = []
for rank in range(1, 5):
    runs = fits(tensor, rank)
    found = ci.consensus(runs)
    # Where the starts end in several solutions, the mean is that of the commonest.
    error = tl.norm(tensor - found.mean.to_tensor()) / tl.norm(tensor)
    solutions, stability = found.groups.max() + 1, found.stability.min()
    # The halves hold different samples, so the sample mode is skipped.
    split_half = ci.match(*(fits(tensor[half], rank)[0] for half in halves), skip_mode=0).score
    degeneracy = ci.degeneracy(runs[0])
    figures = f"{stability:12.3f}  {split_half:10.3f}  {degeneracy:10.3f}"
    print(f"{rank:4}  {error:.3f}  {solutions:9}  {figures}")
    if solutions == 1 and min(stability, split_half) > 0.95:
        trusted.append(rank)
print(f"The highest rank that both checks trust is {max(trusted)}.")
