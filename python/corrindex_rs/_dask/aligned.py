"""The result of `align`, as Dask arrays that are computed block by block."""

import itertools
from functools import partial
from typing import Any, cast

import numpy as np
from dask.array.core import concatenate, from_delayed
from dask.base import compute
from dask.delayed import delayed

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .._input.arrays import Array, Indices
from .._input.components import Components, compared_matrices, parts_of
from .blocks import Side
from .planning import as_callers_array


def aligned(A: Argument, B: Argument, sources: Indices, options: Any, scale: bool) -> list[Any]:
    """Return each part of `B` with these `sources`, in the signs and scales of `A`."""
    a, b = Side(A), Side(B)
    common = np.result_type(*compared_matrices(a.outline), *compared_matrices(b.outline))
    kinds = [np.result_type(common, part) for part in parts_of(b.outline)]
    # Each component comes to face its partner, or zeros.
    faced = np.where(np.arange(len(sources)) < A.rank, np.arange(len(sources)), -1)
    a, b, whole = Side(A, faced), Side(B, sources), Side(B.whole(), sources)
    edges = b.block_edges()
    align = delayed(partial(_align_block, options=options, scale=scale, kinds=kinds))
    compared = b.blocks(edges)
    results = whole.blocks(edges) if B.lacks_rows else compared
    blocks = list(map(align, a.blocks(edges), compared, results, edges))
    widths = [stop - start for start, stop in itertools.pairwise(edges)]

    def joined(at: int) -> Any:
        height = parts_of(whole.outline)[at].shape[0]
        pieces = [
            from_delayed(block[at], (height, width), kinds[at])  # type: ignore[no-untyped-call]
            for block, width in zip(blocks, widths, strict=True)
        ]
        return concatenate(pieces, axis=1)  # type: ignore[no-untyped-call]

    parts = list(map(joined, range(len(kinds))))
    # A table or a model that came in memory may be of a type that cannot hold Dask arrays.
    stays_lazy = B.is_lazy or not (B.form or B.modes[0].form)
    if stays_lazy:
        return [as_callers_array(part) for part in parts]
    return list(compute(*parts))  # type: ignore[no-untyped-call]


def _align_block(
    a: Components,
    b: Components,
    whole: Components,
    first: int,
    options: Any,
    scale: bool,
    kinds: list[Any],
) -> list[Array]:
    alignments = _rust.Alignments.in_order(a, b, options, scale, first)
    results = [
        np.zeros(part.shape, kind) for part, kind in zip(parts_of(whole), kinds, strict=True)
    ]
    for at, (part, out) in enumerate(zip(parts_of(whole), results, strict=True)):
        # Every block has been made dense.
        alignments.apply(at, cast(Array, part), out)
    return results
