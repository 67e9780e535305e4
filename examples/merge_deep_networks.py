"""
Merge networks of several layers
================================

Two ReLU networks have three hidden layers each. `match` the units of one layer at a time, reorder
that layer with `Match.apply`, and go round until no layer moves.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

# The weights into each layer, and its biases.
Network = tuple[list[np.ndarray], list[np.ndarray]]

images, digits = load_digits(return_X_y=True)
images /= 16


def trained(seed: int) -> Network:
    """Train on the first 1,200 images."""
    fit = MLPClassifier([64, 64, 64], max_iter=500, tol=1e-3, random_state=seed)
    fit.fit(images[:1200], digits[:1200])
    return fit.coefs_, fit.intercepts_


def accuracy(*networks: Network) -> float:
    """Score the average of some networks on the other images."""
    values = images[1200:]
    for layer in range(4):
        weights, biases = (np.mean([one[part][layer] for one in networks], 0) for part in (0, 1))
        values = np.maximum(values, 0) @ weights + biases
    return float(np.mean(values.argmax(1) == digits[1200:]))


def units(network: Network, layer: int) -> np.ndarray:
    """Return one column for each unit of a hidden layer, with all its weights."""
    weights, biases = network
    return np.vstack([weights[layer], biases[layer], weights[layer + 1].T])


first, second = trained(0), trained(1)
alone, unmatched = accuracy(second), accuracy(first, second)

# Reordering a layer changes the units of its neighbours, so go round until no layer moves. Each
# move brings the two networks closer, so this ends.
weights, biases = second
has_moved = True
while has_moved:
    has_moved = False
    for layer in range(3):
        found = ci.match(units(first, layer), units(second, layer), metric="sqeuclidean")
        has_moved |= (found.a != found.b).any()
        weights[layer], biases[layer] = found.apply(weights[layer]), found.apply(biases[layer])
        weights[layer + 1] = found.apply(weights[layer + 1], axis=0)

merged = accuracy(first, second)
print(f"accuracy of the two networks: {accuracy(first):.0%} and {alone:.0%}")
print(f"of their average as they were: {unmatched:.0%}; once matched: {merged:.0%}")
print(f"reordering leaves the second as accurate: {accuracy(second) == alone}")
print(f"the merged network works: {merged > 0.8}")

_, ax = plt.subplots(layout="constrained")
names = ["first", "second", "plain average", "matched average"]
ax.bar_label(ax.bar(names, [accuracy(first), alone, unmatched, merged]), fmt="%.2f")
ax.set_ylabel("accuracy")
plt.show()
