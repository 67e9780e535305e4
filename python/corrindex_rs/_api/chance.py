"""Whether a score is better than chance."""

from __future__ import annotations

import math
import numbers
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, read_pair
from .._input.arrays import Floats, check_choice
from .._input.axis import AxisLike
from .._input.operands import operand
from .._input.tables import Join
from .._progress import Progress, with_progress
from .assign import Method
from .display import chance_html
from .match import Match, as_match
from .options import Metric, as_options
from .pairs import first_values

Null: TypeAlias = Literal["both", "rows", "similarities"]

_MOST_DRAWS = 10**9
_USUAL_LEVEL = 0.05
_NULL_OPTION = 'null="{}"'


class Shuffles(NamedTuple):
    """What is drawn, in the form that the binding takes."""

    null: Null
    draws: int
    seed: int


class _Fields(NamedTuple):
    match: Match
    expected: float
    adjusted: float
    p_value: float
    pair_p_values: Floats


class Chance(_Fields):
    """What `chance` finds. It unpacks into these five attributes.

    Under ``null="both"``, `expected` and each p-value are the larger of the two tests' values.
    Under a distance, the p-values test the distances, while `expected` and `adjusted` are in
    cosines.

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
        ``(1 + draws that match at least as well) / (1 + draws)``. With shuffled similarities, it
        is never below the chance that a shuffle lets the highest of them all be matched.
    pair_p_values : ndarray
        One for each pair. Among unrelated sets, they need no correction for their number. With
        shuffled rows, a pair is held against the closest of each draw's pairs.
        With shuffled similarities, its p-value is the share of unmatched pairs that are as close,
        and never below `p_value`.
    """

    # The lowest p-value that the null can give for sets of these sizes.
    _least_p_value: float = 0.0
    # Whether rows were shuffled, and have so few orders that the given one keeps coming back.
    _has_too_few_rows: bool = False

    def _replace(self, **changes: Any) -> Chance:
        new = super()._replace(**changes)
        vars(new).update(vars(self))
        return new

    def __repr__(self) -> str:
        fields = (
            f"match={self.match!r}, expected={self.expected:.4f}, adjusted={self.adjusted:.4f}, "
            f"p_value={self.p_value:.4g}, pair_p_values={first_values(self.pair_p_values)}"
        )
        return "\n".join([f"Chance({fields})", *notes_on_size(self, _NULL_OPTION)])

    def _repr_html_(self) -> str:
        return chance_html(self, notes_on_size(self, _NULL_OPTION))


def notes_on_size(tested: Chance, option: str) -> list[str]:
    """Say which shuffles the sets are too small for. `option` spells a null in place of ``{}``."""
    notes = []
    if has_too_few_components(tested):
        notes.append(
            "With so few components, shuffled similarities cannot give a p-value of "
            f"{_USUAL_LEVEL}. If the rows are exchangeable, pass {option.format('rows')}."
        )
    if tested._has_too_few_rows:
        notes.append(
            f"With so few rows, shuffled rows cannot give a p-value of {_USUAL_LEVEL}. "
            f"To ask only whether the pairs stand out, pass {option.format('similarities')}."
        )
    return notes


def has_too_few_components(tested: Chance) -> bool:
    """Return whether shuffled similarities were used, and cannot at this size reach 0.05."""
    return tested._least_p_value > _USUAL_LEVEL


def chance(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    null: Null = "both",
    draws: int = 99,
    seed: int = 0,
    progress: Progress = None,
    **options: Any,
) -> Chance:
    """Test a match against chance, by matching again after each of many shuffles.

    Unrelated sets score far above 0 if they are positive or smooth, so a bare score can mislead.
    The manual says :doc:`which null to choose, and how often the test is wrong </chance>`.

    Parameters
    ----------
    A, B, progress
        As in `match`, but not batches. Dask arrays are computed into memory.
    null : {"both", "rows", "similarities"}, default "both"
        What a draw shuffles.

        ``"rows"``
            The rows of `B`. One shuffle serves all the columns, and each mode of a CP model has
            its own. This is valid only if the rows are exchangeable, which those of smooth curves
            or of word frequencies are not.
        ``"similarities"``
            The N x K similarities, or distances, among the pairs. This asks whether the matched
            pairs stand out from the other pairs of the same two sets. It needs four components or
            more, most of which have a close partner.
        ``"both"``
            One of each. A result must pass both tests.
    draws : int, default 99
        The number of shuffles of each kind. No p-value can be under ``1 / (1 + draws)``.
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
    check_choice("null", null, get_args(Null))
    for name, value in (("draws", draws), ("seed", seed)):
        if not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not 1 <= draws <= _MOST_DRAWS:
        raise ValueError(f"draws must be from 1 to {_MOST_DRAWS:,}, not {draws}")
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed}")
    return _tested(A, B, Shuffles(null, int(draws), int(seed)), progress, **options)


def _tested(
    A: ComponentsLike,
    B: ComponentsLike,
    shuffles: Shuffles,
    progress: Progress,
    /,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
    join: Join = "exact",
    **unknown: Any,
) -> Chance:
    for name in unknown:
        raise TypeError(f"chance() got an unexpected keyword argument {name!r}")
    for_batches = "a list of factor matrices"
    a, b = read_pair(A, B, skip_mode, "chance", for_batches, join=join, metric=metric, axis=axis)
    options = as_options(method, metric, signed, threshold, weight_penalty)
    sides = (operand(side, None if options.needs_sizes else metric) for side in (a, b))
    fields = with_progress(progress, _rust.chance, *sides, options, shuffles)
    observed = as_match(fields.pop("match"), a, b, options, join, axis)
    least_p_value = fields.pop("least_p_value")
    tested = Chance(observed, **fields)
    tested._least_p_value = least_p_value
    tested._has_too_few_rows = shuffles.null != "similarities" and _has_few_orders(b)
    return tested


def _has_few_orders(side: Argument) -> bool:
    """Return whether more than 5% of the shuffles would leave the rows as they are."""
    # Four rows have orders enough, and the factorial of a long mode would take long.
    orders = math.prod(math.factorial(min(mode.shape[0], 4)) for mode in side.compared.values())
    return orders * _USUAL_LEVEL < 1
