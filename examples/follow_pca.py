"""
Follow PCA through windows
==========================

`track` keeps each principal component's identity and sign while the variances change places. Under
a threshold, it starts a new track where a component is replaced.

Where two variances stay nearly equal, PCA mixes their components, and tracks can swap.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

# Of three sources in 20 channels, two trade strengths at time 2,000, and one is replaced at 4,000.
rng = np.random.default_rng(0)
patterns = np.linalg.qr(rng.standard_normal((20, 4)))[0].T
strengths = np.repeat([[9, 5, 2, 0], [5, 9, 2, 0], [5, 9, 0, 2]], 2000, axis=0)
signal = strengths * rng.standard_normal((6000, 4)) @ patterns + rng.normal(0, 0.3, (6000, 20))

windows = {start: PCA(3).fit(signal[start : start + 400]) for start in range(0, 6000, 400)}
tracks = ci.track(windows, threshold=0.6)
print(tracks)

# Which principal component is each track, in each window?
print(tracks.to_frame().pivot(index="step", columns="track", values="component").astype("Int64"))
first, last = tracks.aligned[0][:, 0], tracks.aligned[max(windows)][:, 0]
print(f"track 0 goes from PC{tracks.partners[0, 0] + 1} to PC{tracks.partners[-1, 0] + 1}")
print(f"it keeps its pattern and its sign: {first @ last > 0.95}")

ci.plot.tracks(tracks).set_xlabel("start of the window")
plt.show()
