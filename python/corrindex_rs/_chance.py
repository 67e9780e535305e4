"""Whether a score is better than chance."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

from . import _corrindex_rs as _rust
from ._arrays import Floats
from ._assign import Method
from ._inputs import ComponentsLike, SkipMode, read_pair
from ._match import Match, Metric, as_match, as_options
from ._operands import operand
from ._progress import Progress, with_progress
from ._tables import Join

_MOST_DRAWS = 10**9


class Chance(NamedTuple):
    """What `chance` finds.

    Attributes
    ----------
    match : Match
        The observed match.
    expected : float
        The mean score of the draws.
    adjusted : float
        ``(score - expected) / (1 - expected)``: near 0 by chance, and 1 for the same components.
        It is 0 if `expected` is 1.
    p_value : float
        ``(1 + draws that score at least as high) / (1 + draws)``.
    pair_p_values : ndarray
        The same for each pair's similarity, against the highest among each draw's pairs. So they
        hold for all pairs at once, and need no correction for their number.
    """

    match: Match
    expected: float
    adjusted: float
    p_value: float
    pair_p_values: Floats


def chance(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    draws: int = 99,
    seed: int = 0,
    progress: Progress = None,
    **options: Any,
) -> Chance:
    """Test a match against chance, by matching again with the rows of `B` shuffled.

    Unrelated positive matrices score far above 0, so a bare score can mislead. One shuffle serves
    all the columns of `B`, and each mode of a CP model has its own. That assumes rows which are
    exchangeable. Those of smooth curves are not, and unrelated curves can get small p-values.

    Parameters
    ----------
    A, B, progress
        As in `match`. Dask arrays are computed into memory.
    draws : int, default 99
        The number of shuffles. No p-value can be under ``1 / (1 + draws)``.
    seed : int, default 0
        From 0 to ``2**64 - 1``. The same seed gives the same shuffles.
    **options
        Those of `match`, for the observed match and for each draw.

    Returns
    -------
    Chance

    Examples
    --------
    >>> import numpy as np
    >>> A, B = np.random.default_rng(0).random((2, 96, 10))
    >>> found = chance(A, B)
    >>> round(found.match.score, 1), round(found.expected, 1), found.p_value > 0.05
    (0.8, 0.8, True)
    >>> chance(A, A).p_value
    0.01
    """
    for name, value in (("draws", draws), ("seed", seed)):
        if not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not 1 <= draws <= _MOST_DRAWS:
        raise ValueError(f"draws must be from 1 to {_MOST_DRAWS:,}, not {draws}")
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed}")
    return _tested(A, B, (int(draws), int(seed)), progress, **options)


def _tested(
    A: ComponentsLike,
    B: ComponentsLike,
    shuffles: tuple[int, int],
    progress: Progress,
    /,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
    join: Join = "exact",
    **unknown: Any,
) -> Chance:
    for name in unknown:
        raise TypeError(f"chance() got an unexpected keyword argument {name!r}")
    for_batches = "a list of factor matrices"
    a, b = read_pair(A, B, skip_mode, "chance", for_batches, join=join, metric=metric)
    options = as_options(method, metric, signed, threshold, weight_penalty)
    needs_sizes = options.is_distance or options.weight_penalty
    sides = (operand(side, None if needs_sizes else metric) for side in (a, b))
    found = with_progress(progress, _rust.chance, *sides, options, *shuffles)
    return Chance(
        as_match(found[0], a, b, options, method=method, metric=metric, join=join), *found[1:]
    )
