"""`corr_index` and `nearest` on Dask arrays. It is imported only when a caller passes one.

Each side is cut into blocks of whole columns. The kernel compares every block of one side with
every block of the other, and each component keeps the best of its partners.

In one graph of all pairs every block would stay alive to the end, and each worker would collect
a copy of most of them. So the pairs go in rounds, each between a strip of blocks of either side,
and a round's blocks are released before the next begins.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.base import compute
from dask.delayed import delayed

from .. import _corrindex_rs as _rust
from .._arrays import Floats, Indices
from .._components import compared_matrices, count
from .._inputs import Argument
from .._progress import Report
from .blocks import Block, Side


class _Best(NamedTuple):
    """For each component, its partner and ``1 - similarity``; or -1 and infinity."""

    partners: Indices
    gaps: Floats
    # Whether the search met a live component on either side.
    met_live: bool = False

    @classmethod
    def none(cls, components: int) -> "_Best":
        return cls(np.full(components, -1, np.int64), np.full(components, np.inf))

    @classmethod
    def joined(cls, blocks: Sequence["_Best"]) -> "_Best":
        partners, gaps, met_live = zip(*blocks, strict=True)
        return cls(np.concatenate(partners), np.concatenate(gaps), any(met_live))


def corr_index(A: Argument, B: Argument, metric: str, report: Report) -> float:
    """Return what the binding's `corr_index` would."""
    gaps = _Best.joined(_search(A, B, metric, False, report)).gaps
    live = gaps[np.isfinite(gaps)]
    return float(live.mean()) if len(live) else 1.0


def nearest(
    A: Argument, B: Argument, metric: str, signed: bool, report: Report
) -> list[tuple[Indices, Floats]]:
    """Return what the binding's `nearest` would."""
    return [
        (partners, np.where(partners < 0, 0, np.maximum(1 - gaps, -1)))
        for partners, gaps, _ in _search(A, B, metric, signed, report)
    ]


def _search(A: Argument, B: Argument, metric: str, signed: bool, report: Report) -> list[_Best]:
    a, b = Side(A, metric), Side(B, metric)
    rows_a, rows_b = (list(map(len, compared_matrices(side.outline))) for side in (a, b))
    if rows_a != rows_b or not (a.is_well_formed() and b.is_well_formed()):
        # The kernel refuses these shapes in its own words, before it reads a value.
        _rust.nearest(a.outline, b.outline, metric, signed, None)

    strips_a, strips_b = a.strips(), b.strips()
    of_a, of_b = ([_Best.none(s[-1] - s[0]) for s in strips] for strips in (strips_a, strips_b))
    compare = delayed(partial(_compare, metric=metric, signed=signed))
    rounds = list(itertools.product(range(len(strips_a)), range(len(strips_b))))
    for done, (i, j) in enumerate(rounds, 1):
        new_a, new_b = _round(a.blocks(strips_a[i]), b.blocks(strips_b[j]), compare)
        of_a[i], of_b[j] = _merge([of_a[i], new_a]), _merge([of_b[j], new_b])
        if report:
            report(done / len(rounds))
    if not any(best.met_live for best in of_a):
        # It has words for this too.
        _rust.nearest(np.zeros((1, 1)), np.zeros((1, 1)), metric, signed, None)
    return [_Best.joined(of_a), _Best.joined(of_b)]


def _round(lefts: list[Any], rights: list[Any], compare: Callable[..., Any]) -> list[_Best]:
    """Compute the best partners of two strips of delayed blocks, each among the other."""
    pairs = [[compare(left, right) for right in rights] for left in lefts]
    merged = (
        [delayed(_merge_side)(0, row) for row in pairs],
        [delayed(_merge_side)(1, column) for column in zip(*pairs, strict=True)],
    )
    return list(map(_Best.joined, compute(*merged)))  # type: ignore[no-untyped-call]


def _compare(a: Block, b: Block, metric: str, signed: bool) -> list[_Best]:
    """Return the best partners of both blocks, numbered as in the whole."""
    found = _rust.nearest_gaps(a.components, b.components, metric, signed)
    if found is None:
        return [_Best.none(count(block.components)) for block in (a, b)]
    return [
        _Best(np.where(partners < 0, -1, partners + other.first), gaps, met_live=True)
        for (partners, gaps), other in zip(found, (b, a), strict=True)
    ]


def _merge_side(side: int, comparisons: Sequence[list[_Best]]) -> _Best:
    # Picking the side in the graph would triple the number of tasks.
    return _merge([both[side] for both in comparisons])


def _merge(candidates: list[_Best]) -> _Best:
    """Keep each component's first candidate that ties with its best. Partners must ascend."""
    partners, gaps, met_live = map(np.array, zip(*candidates, strict=True))
    least = gaps.min(0)
    # The kernel's own rule, `Best::offer`: near zero, distances tell partners apart.
    rounding = np.finfo(float).eps * np.sqrt(2 * least) + 1e-30
    is_tied = gaps <= least + np.where(least < 1e-9, rounding, 1e-14)
    first = is_tied.argmax(0), np.arange(len(least))
    return _Best(partners[first], gaps[first], bool(met_live.any()))
