"""
Track moving points
===================

Points move from frame to frame, while some vanish and others appear. With a ``cost_limit``,
`linear_sum_assignment` pairs two frames, and leaves unmatched the points that are too far apart.
The same call tracks boxes.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

POINTS, FRAMES, REACH = 500, 20, 1.0
rng = np.random.default_rng(0)
positions, velocities = 100 * rng.random((POINTS, 2)), rng.normal(0, 0.2, (POINTS, 2))

segments, correct = [], 0
for _ in range(FRAMES):
    # In each frame, one point in twenty gives way to a new one elsewhere.
    is_new = rng.random(POINTS) < 0.05
    moved = np.where(is_new[:, None], 100 * rng.random((POINTS, 2)), positions + velocities)
    order = rng.permutation(POINTS)
    detections = moved[order]

    # A point with no detection within reach ends its track, rather than take a distant one.
    distances = np.linalg.norm(positions[:, None] - detections, axis=2)
    tracks, seen = ci.linear_sum_assignment(distances, cost_limit=REACH)

    segments.extend(zip(positions[tracks], detections[seen], strict=True))
    correct += np.sum((order[seen] == tracks) & ~is_new[tracks])
    positions = moved

print(f"links made: {len(segments)} in {FRAMES} frames")
print(f"followed correctly: {correct / len(segments):.1%}")

_, ax = plt.subplots(figsize=(5, 5), layout="constrained")
ax.add_collection(LineCollection(segments, linewidths=1))
ax.set(xlim=(0, 100), ylim=(0, 100), aspect="equal", title="Every link that was made")
plt.show()
