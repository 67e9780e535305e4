"""Follow principal components through sliding windows, while their variances change places."""

import corrindex_rs as ci
import numpy as np
from sklearn.decomposition import PCA

# Of three sources in 20 channels, one fades, one grows, and one is replaced at time 3,000.
rng = np.random.default_rng(0)
patterns = np.linalg.qr(rng.standard_normal((20, 4)))[0].T
time = np.arange(6000)
strengths = np.stack([9 - time / 1000, 3 + time / 1000, 2 * (time < 3000), 2 * (time >= 3000)], 1)
signal = strengths * rng.standard_normal((6000, 4)) @ patterns + rng.normal(0, 0.3, (6000, 20))

windows = {start: PCA(3).fit(signal[start : start + 400]) for start in range(0, 6000, 400)}
tracks = ci.track(windows, threshold=0.6)
print(tracks)

# Which principal component is each track, in each window?
print(tracks.to_frame().pivot(index="step", columns="track", values="component").astype("Int64"))
first, last = tracks.aligned[0][:, 0], tracks.aligned[-1][:, 0]
print(f"track 0 goes from PC{tracks.partners[0, 0] + 1} to PC{tracks.partners[-1, 0] + 1}")
print(f"it keeps its pattern and its sign: {first @ last > 0.95}")
