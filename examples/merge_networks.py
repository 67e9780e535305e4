"""
Merge two networks
==================

Two small ReLU networks were trained apart. `match` their units' weights by distance, reorder one
network's layers with `Match.apply`, and average.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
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


def accuracy(*networks: Network) -> float:
    """Score the average of some networks."""
    average = [np.mean(parts, 0) for parts in zip(*networks, strict=True)]
    return float(np.mean(outputs(average).argmax(1) == digits[1200:]))


first, second = trained(0), trained(1)
# A unit is a column of all its weights. Under a distance, no unit is flipped.
units = [np.vstack([into, bias, out.T]) for into, bias, out, _ in (first, second)]
found = ci.match(*units, metric="sqeuclidean")
into, bias, out, last_bias = second
permuted = [found.apply(into), found.apply(bias), found.apply(out, axis=0), last_bias]

print(f"permuting leaves the outputs unchanged: {np.allclose(outputs(permuted), outputs(second))}")
print(f"accuracy of the two networks: {accuracy(first):.0%} and {accuracy(second):.0%}")
print(f"of their average as they are: {accuracy(first, second):.0%}")
print(f"of their average once matched: {accuracy(first, permuted):.0%}")

_, ax = plt.subplots(layout="constrained")
shares = np.linspace(0, 1, 21)
for label, other in {"as they are": second, "once matched": permuted}.items():
    blends = [
        [(1 - share) * a + share * b for a, b in zip(first, other, strict=True)] for share in shares
    ]
    ax.plot(shares, [accuracy(blend) for blend in blends], label=label)
ax.set(xlabel="share of the second network", ylabel="accuracy")
ax.legend()
plt.show()
