"""
Match units by their activations
================================

Which units of two small networks do the same job? Give `match` one row for each input, under
Pearson's metric. If the activations come in batches, use `correlation_from_chunks`.
"""

from collections.abc import Iterator

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

images, digits = load_digits(return_X_y=True)
images /= 16
first, second = (
    MLPClassifier([48], max_iter=500, tol=1e-3, random_state=seed).fit(images, digits)
    for seed in (0, 1)
)


def hidden(network: MLPClassifier, inputs: np.ndarray) -> np.ndarray:
    """Return a row for each input, and a column for each hidden unit."""
    return np.maximum(inputs @ network.coefs_[0] + network.intercepts_[0], 0)


def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the activations as a model too large to keep them would."""
    for inputs in np.array_split(images, 14):
        yield hidden(first, inputs), hidden(second, inputs)


# A rectified unit is not the same as its negative, so signs count.
found = ci.match(hidden(first, images), hidden(second, images), metric="pearson", signed=True)
correlations = ci.correlation_from_chunks(batches(), metric="pearson")
print(f"mean correlation of units with the same number: {correlations.diagonal().mean():.2f}")
print(f"mean correlation of matched units: {found.similarity.mean():.2f}")

# A unit that never fires correlates with nothing. `match` leaves it out by itself.
live_a, live_b = (np.flatnonzero(correlations.any(axis)) for axis in (1, 0))
_, columns = ci.assign(correlations[np.ix_(live_a, live_b)])
print(f"batch by batch gives the same pairs: {np.array_equal(live_b[columns], found.b)}")

ci.plot.similarity(hidden(first, images), hidden(second, images), match=found)
plt.show()
