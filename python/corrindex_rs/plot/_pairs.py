"""The two sets that a plot compares, and the match between them."""

from typing import Any, get_args

import numpy as np

from .._arrays import check_choice, require_finite
from .._inputs import Components, ComponentsLike, SkipMode, as_single_pair, compared_matrices, count
from .._match import Match, Metric, match


def matched(
    A: ComponentsLike,
    B: ComponentsLike,
    given: Match | None,
    *,
    skip_mode: SkipMode,
    metric: Metric,
    signed: bool,
    **choices: Any,
) -> tuple[Components, Components, Match]:
    """Return both sides with their rows joined, and the `given` match or else a new one."""
    if given is not None and choices:
        raise TypeError(f"match= has already chosen the pairs, so {min(choices)}= has no effect")
    if skip_mode is not None and np.iterable(skip_mode):
        skip_mode = list(skip_mode)
    a, b = as_single_pair(A, B, skip_mode, "a plot", "a list of factor matrices for a CP model")
    if given is None:
        return a, b, match(A, B, metric=metric, signed=signed, skip_mode=skip_mode, **choices)
    if not isinstance(given, Match):
        raise TypeError(f"match must be a Match, not {type(given).__name__}")
    check_choice("metric", metric, get_args(Metric))
    _check_fit(a, b, given)
    return a, b, given


def _check_fit(a: Components, b: Components, given: Match) -> None:
    """Raise if `given` cannot be a match of these sides. No call of the kernel has checked them."""
    rows_a, rows_b = ([len(matrix) for matrix in compared_matrices(side)] for side in (a, b))
    if rows_a != rows_b:
        raise ValueError(f"the row counts of A and B must agree, but are {rows_a} and {rows_b}")
    for name, side, groups in (
        ("A", a, (given.a, given.unmatched_a, given.dead_a)),
        ("B", b, (given.b, given.unmatched_b, given.dead_b)),
    ):
        if (known := len(np.unique(np.concatenate(groups)))) != count(side):
            raise ValueError(f"{name} has {count(side)} components, but the match is of {known}")
        for matrix in compared_matrices(side):
            require_finite(matrix, name)
