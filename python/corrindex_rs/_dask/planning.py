"""Results under Dask's ``array.query-planning``, where a caller's arrays are expressions."""

from typing import Any

import dask.array as da
from dask.core import flatten


def as_callers_array(array: Any) -> Any:
    """Return an array that is made of a task graph as the kind that `dask.array` now makes.

    The two kinds cannot be mixed in arithmetic. This undoes `as_graph_array`.
    """
    if isinstance(array, da.Array):
        return array
    # An expression cannot be made of delayed blocks. But Dask's protocol for collections lets any
    # array be rebuilt on another graph that has its keys.
    template: Any = da.empty(array.shape, dtype=array.dtype, chunks=array.chunks)
    keys = (flatten(one.__dask_keys__()) for one in (template, array))  # type: ignore[no-untyped-call]
    aliases = dict(zip(*keys, strict=True))
    rebuild, arguments = template.__dask_postpersist__()
    return rebuild({**array.__dask_graph__(), **aliases}, *arguments)
