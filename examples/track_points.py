"""Follow moving points from frame to frame, while some vanish and others appear."""

import corrindex_rs as ci
import numpy as np

POINTS, FRAMES, REACH = 500, 20, 1.0
rng = np.random.default_rng(0)
positions, velocities = 100 * rng.random((POINTS, 2)), rng.normal(0, 0.2, (POINTS, 2))

links = correct = 0
for _ in range(FRAMES):
    # In each frame, one point in twenty gives way to a new one elsewhere.
    is_new = rng.random(POINTS) < 0.05
    moved = np.where(is_new[:, None], 100 * rng.random((POINTS, 2)), positions + velocities)
    order = rng.permutation(POINTS)
    detections = moved[order]

    # A point with no detection within reach ends its track, rather than take a distant one.
    distances = np.linalg.norm(positions[:, None] - detections, axis=2)
    tracks, seen = ci.linear_sum_assignment(distances, cost_limit=REACH)

    links += len(tracks)
    correct += np.sum((order[seen] == tracks) & ~is_new[tracks])
    positions = moved

print(f"links made: {links} in {FRAMES} frames")
print(f"followed correctly: {correct / links:.1%}")
