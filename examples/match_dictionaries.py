"""
Compare two large dictionaries
==============================

These dictionaries share half their atoms, like autoencoders from two seeds. Under a threshold, the
``recall`` of a `match` is the share of atoms that they have in common.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np

ATOMS, WIDTH = 10_000, 256

rng = np.random.default_rng(0)
first, second = rng.standard_normal((2, ATOMS, WIDTH), dtype=np.float32)
second[: ATOMS // 2] = first[: ATOMS // 2] + 0.5 * second[: ATOMS // 2]
second = second[rng.permutation(ATOMS)]

# The atoms are rows, so pass the transposes. Nothing is copied.
print(f"mean max cosine similarity: {ci.nearest(first.T, second.T).a_similarity.mean():.4f}")
found = ci.match(first.T, second.T)
print(f"one-to-one score: {found.score:.4f}")
print(f"no matching can score more than {sum(map(np.sum, found.duals)) / ATOMS:.4f}")
print(f"shared atoms: {ci.match(first.T, second.T, threshold=0.7).recall:.0%}")

_, ax = plt.subplots(layout="constrained")
ax.hist(found.similarity, bins=100)
ax.axvline(0.7, color="black", linestyle="--", label="threshold")
ax.set(xlabel="similarity to the partner", ylabel="atoms")
ax.legend()
plt.show()
