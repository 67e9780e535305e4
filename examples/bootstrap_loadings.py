"""
Give bootstrap intervals for loadings
=====================================

The order and the signs of a PCA's components vary from one resample to the next. `consensus` aligns
every resample with the estimate, and `Consensus.interval` then gives the percentiles.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

wine = load_wine(as_frame=True).data


def loadings(data: pd.DataFrame) -> pd.DataFrame:
    """Return the correlations of the variables with the first three components."""
    variances, vectors = np.linalg.eigh(data.corr())
    scaled = (vectors * np.sqrt(variances))[:, :-4:-1]
    return pd.DataFrame(scaled, data.columns, ["PC1", "PC2", "PC3"])


estimate = loadings(wine)
resamples = [loadings(wine.sample(frac=1, replace=True, random_state=seed)) for seed in range(500)]

# The reference sets the order and signs. A loading's size matters, so nothing is rescaled.
low, high = ci.consensus(resamples, reference=estimate, scale=False).interval(0.95)

print(pd.DataFrame({"low": low.PC1, "PC1": estimate.PC1, "high": high.PC1}).round(2))
print(f"every estimate is in its interval: {((low < estimate) & (estimate < high)).all(axis=None)}")
print(f"median width of an interval: {np.median(high - low):.1f}")
print(f"without alignment: {np.median(np.ptp(np.percentile(resamples, [2.5, 97.5], 0), 0)):.1f}")

_, axes = plt.subplots(1, 3, figsize=(9, 4), sharex=True, sharey=True, layout="constrained")
for ax, name in zip(axes, estimate, strict=True):
    ax.axvline(0, color="lightgrey")
    ax.hlines(estimate.index, low[name], high[name])
    ax.plot(estimate[name], estimate.index, "o")
    ax.set(title=name, xlabel="loading")
plt.show()
