"""Undo label switching: give several fits of a Gaussian mixture one order, and average them."""

import corrindex_rs as ci
import numpy as np
from sklearn.mixture import GaussianMixture

rng = np.random.default_rng(0)
centres, shares = np.array([[0, 0], [4, 4], [9, 9]]), [0.5, 0.3, 0.2]
points = centres[rng.choice(3, 2000, p=shares)] + rng.standard_normal((2000, 2))
resamples = (rng.choice(points, len(points)) for _ in range(12))
fits = [GaussianMixture(3, random_state=seed).fit(data) for seed, data in enumerate(resamples)]

# A mixture stands for its means. Those differ in where they lie, not in direction, so they are
# matched by distance.
found = ci.consensus(fits, metric="sqeuclidean")
weights = [fit.weights_[order] for fit, order in zip(fits, found.partners, strict=True)]

print(f"mean weights as fitted: {np.mean([fit.weights_ for fit in fits], 0).round(2)}")
print(f"once relabelled, from the largest: {np.sort(np.mean(weights, 0))[::-1].round(1)}")
print(f"mean centres:\n{found.mean.T.round(1)}")
