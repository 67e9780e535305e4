"""
Relabel posterior draws
=======================

Draws of a Gaussian mixture switch their labels. `consensus` puts the means of every draw in one
order, and `Consensus.apply` makes the weights and the covariances follow.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

rng = np.random.default_rng(0)
centres, spreads = np.array([[0, 0], [6, 0], [3, 8]]), np.array([1, 0.5, 1.5])
truth = rng.choice(3, 1000, p=[0.5, 0.3, 0.2])
points = centres[truth] + spreads[truth, None] * rng.standard_normal((1000, 2))


def chain(length: int) -> list[np.ndarray]:
    """Run a Gibbs sampler. The posterior does not tell labels apart, so each draw shuffles them."""
    labels, draws = truth, []
    for _ in range(length):
        groups = [points[labels == label] for label in rng.permutation(3)]
        weights = rng.dirichlet([1 + len(group) for group in groups])
        covariances = [stats.invwishart.rvs(len(g), len(g) * np.cov(g.T), 1, rng) for g in groups]
        means, odds = [], []
        for group, weight, covariance in zip(groups, weights, covariances, strict=True):
            means.append(rng.multivariate_normal(group.mean(0), covariance / len(group)))
            odds.append(weight * stats.multivariate_normal.pdf(points, means[-1], covariance))
        labels = np.argmax(odds / rng.exponential(size=(3, len(points))), 0)
        draws.append((means, weights, covariances))
    return [np.array(variable) for variable in zip(*draws, strict=True)]


# Each has the axes (chain, draw, component, ...).
means, weights, covariances = map(np.array, zip(chain(100), chain(100), strict=True))

# Means differ in where they lie, not in direction, so they are matched by distance.
found = ci.consensus(means, metric="sqeuclidean", axis=-2)
relabelled_weights = found.apply(weights).mean((0, 1))
relabelled_covariances = found.apply(covariances, axis=0).mean((0, 1))

order = np.argsort(-relabelled_weights)
print(f"mean weights as drawn: {weights.mean((0, 1)).round(1)}")
print(f"once relabelled: {relabelled_weights[order].round(1)}")
deviations = np.sqrt(np.trace(relabelled_covariances[order], axis1=1, axis2=2) / 2)
print(f"spreads within 10% of the planted ones: {np.allclose(deviations, spreads, rtol=0.1)}")
print(f"centres:\n{found.mean[order].round(1) + 0}")

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
left.plot(weights[0], ".")
left.set(title="As drawn", xlabel="draw", ylabel="weight")
right.plot(found.apply(weights)[0], ".")
right.set(title="Relabelled", xlabel="draw")
plt.show()
