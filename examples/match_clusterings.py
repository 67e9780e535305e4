"""Give one clustering the labels of another, so that as many points as possible keep theirs."""

import corrindex_rs as ci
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
