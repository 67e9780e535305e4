"""
Match the labels of two clusterings
===================================

Give one clustering the labels of another, so that as many points as possible keep theirs. That is
`linear_sum_assignment` on the table of the points that each two clusters share.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

iris = load_iris()
first = iris.target_names[iris.target]
second = KMeans(3, n_init=10, random_state=0).fit_predict(iris.data)

shared = pd.crosstab(first, second)
rows, columns = ci.linear_sum_assignment(shared.to_numpy(), maximize=True)
# If the second has more clusters, those that are left over become missing values.
relabelled = pd.Series(second).map(
    dict(zip(shared.columns[columns], shared.index[rows], strict=True))
)

print(pd.crosstab(first, relabelled, rownames=["species"], colnames=["cluster"]))
print(f"points with the same label: {np.mean(relabelled == first):.0%}")

_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, labels, title in zip(axes, (first, relabelled), ("Species", "Clusters"), strict=True):
    for name in iris.target_names:
        ax.scatter(*iris.data[labels == name, 2:].T, s=15, label=name)
    ax.set(title=title, xlabel=iris.feature_names[2])
axes[0].set_ylabel(iris.feature_names[3])
axes[0].legend()
plt.show()
