"""Dask's two kinds of array: those made of a task graph, and under query planning, expressions."""

import sys
from typing import Any

import numpy as np

from ._common import is_instance


def is_dask(value: Any) -> bool:
    """Return whether `value` is a Dask array of either kind."""
    if type(value) is np.ndarray:
        return False
    return is_instance(value, "dask.array", "Array") or _is_graph_array(value)


def as_graph_array(array: Any) -> Any:
    """Return a Dask array as the kind that is made of a task graph, computing nothing.

    An expression cannot be cut into delayed blocks, nor have its columns reordered.
    """
    if _is_graph_array(array):
        return array
    planned = array.optimize()
    graph_array = sys.modules["dask.array.core"].Array
    return graph_array(planned.__dask_graph__(), planned.name, planned.chunks, dtype=planned.dtype)


def _is_graph_array(value: Any) -> bool:
    return is_instance(value, "dask.array.core", "Array")
