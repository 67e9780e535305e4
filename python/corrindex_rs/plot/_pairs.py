"""The two sets that a plot compares, and the match between them."""

from typing import Any

import numpy as np

from .._api.match import Match, match
from .._input.arguments import Argument, ComponentsLike, read_pair
from .._input.arrays import Floats, require_finite
from .._input.tables import Table, join_axes
from .._interop import axis_of, is_sparse


def matched(
    A: ComponentsLike, B: ComponentsLike, given: Match | None, options: dict[str, Any]
) -> tuple[Argument, Argument, Match]:
    """Return both sides with their rows joined, and the `given` match or else a new one."""
    if not isinstance(given, Match | None):
        raise TypeError(f"match must be a Match, not {type(given).__name__}")
    skip_mode = options.pop("skip_mode", given and given.skip_mode)
    join = options.get("join", "exact" if given is None else given.join)
    refusal = "a plot", "a list of factor matrices for a CP model"
    a, b = read_pair(A, B, skip_mode, *refusal, join=join)
    if given is None:
        return a, b, match(a, b, **options)
    for name, value in {**options, "skip_mode": tuple(sorted(set(a.skipped))) or None}.items():
        if name not in ("metric", "signed", "skip_mode", "join"):
            raise TypeError(f"match= has already chosen the pairs, so {name}= has no effect")
        if value != (recorded := getattr(given, name)):
            raise ValueError(f"the match was made with {name}={recorded!r}, not {value!r}")
    rows_a, rows_b = ([mode.shape[0] for mode in side.compared.values()] for side in (a, b))
    if rows_a != rows_b:
        raise ValueError(f"the row counts of A and B must agree, but are {rows_a} and {rows_b}")
    _fit(a, given.names_a, np.concatenate([given.a, given.unmatched_a, given.dead_a]))
    _fit(b, given.names_b, np.concatenate([given.b, given.unmatched_b, given.dead_b]))
    return a, b, given


def closeness(found: Match) -> Floats:
    """Return what ranks the pairs: their similarities, or else minus their distances."""
    return found.similarity if found.distance is None else -found.distance


def _fit(side: Argument, names: Any, components: Any) -> None:
    """Check a side that no call of the kernel has, and put it in the order of a match's `names`."""
    if (known := len(np.unique(components))) != side.rank:
        raise ValueError(f"{side.name} has {side.rank} components, but the match is of {known}")
    named = Table("the match", None, [axis_of(names)])
    join_axes([(named, 0), *((part, 1) for part in side.parts)], "component")
    for mode in side.compared.values():
        if not is_sparse(mode.values):
            require_finite(mode.numbers("cosine"), side.name)
