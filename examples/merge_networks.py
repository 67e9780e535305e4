"""Merge two small ReLU networks that were trained apart, by matching their weights."""

import corrindex_rs as ci
import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

# The weights into the hidden units, their biases, the weights out of them, and the last biases.
Network = list[np.ndarray]

images, digits = load_digits(return_X_y=True)
images /= 16


def trained(seed: int) -> Network:
    """Train on the first 1,200 images."""
    fit = MLPClassifier([64], max_iter=500, tol=1e-3, random_state=seed)
    fit.fit(images[:1200], digits[:1200])
    return [fit.coefs_[0], fit.intercepts_[0], fit.coefs_[1], fit.intercepts_[1]]


def outputs(network: Network) -> np.ndarray:
    """Run on the other images."""
    into, bias, out, last_bias = network
    return np.maximum(images[1200:] @ into + bias, 0) @ out + last_bias


def accuracy(*networks: Network) -> str:
    """Score the average of some networks."""
    average = [np.mean(parts, 0) for parts in zip(*networks, strict=True)]
    return f"{np.mean(outputs(average).argmax(1) == digits[1200:]):.0%}"


first, second = trained(0), trained(1)
# A unit is a column of all its weights. Under a distance, no unit is flipped.
units = [np.vstack([into, bias, out.T]) for into, bias, out, _ in (first, second)]
found = ci.match(*units, metric="sqeuclidean")
into, bias, out, last_bias = second
permuted = [found.apply(into), found.apply(bias), found.apply(out, axis=0), last_bias]

print(f"permuting leaves the outputs unchanged: {np.allclose(outputs(permuted), outputs(second))}")
print(f"accuracy of the two networks: {accuracy(first)} and {accuracy(second)}")
print(f"of their average as they are: {accuracy(first, second)}")
print(f"of their average once matched: {accuracy(first, permuted)}")
