"""The warning for columns too short to tell apart: passed as rows, or cut short by a join.

Directions in a space of few dimensions lie close together. So among many short columns, each finds
a near copy in any other such set, and the score is near 1 whatever the data.
"""

import functools
import inspect
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._wording import counted

# A set with fewer columns for each row may well be overcomplete on purpose, or a small example.
COLUMNS_PER_ROW = 10
# From here on, a score reads as a good match. Unrelated sets of 10 x 2000 reach 0.88, and those of
# 32 x 8192, a usual shape of a dictionary, only 0.63.
_MISLEADING_SCORE = 0.85
_PACKAGE = Path(__file__).parents[1]


@functools.lru_cache
def unrelated_score(dimensions: int, count: int) -> float:
    """Estimate the similarity of a random direction to the nearest of `count` others.

    The directions have this many `dimensions`, which is one fewer than the rows of a real matrix.
    Those within an angle t of a line are about the share ``sin(t)**dimensions / (c cos(t))`` of
    all, where ``c = sqrt(pi) gamma(dimensions / 2 + 1) / gamma(dimensions / 2 + 1 / 2)``. On the
    geometric mean, the nearest is where that share is ``exp(-euler_gamma) / count``.
    """
    if dimensions < 1:
        return 1.0
    half = dimensions / 2
    log_c = math.log(math.pi) / 2 + math.lgamma(half + 1) - math.lgamma(half + 0.5)
    log_share = -np.euler_gamma - math.log(count)
    # The cosine is on both sides of the equation, but so weakly on one that two rounds settle it.
    cosine = 1.0
    for _ in range(2):
        squared_sine = math.exp((log_share + log_c + math.log(cosine)) / half)
        cosine = math.sqrt(1 - squared_sine)
    return cosine


def may_warn(rows: int, count: int) -> bool:
    """Return whether a matrix of this shape draws the warning under any metric."""
    # Pearson's metric on real numbers leaves the fewest dimensions.
    return count >= COLUMNS_PER_ROW * rows > 0 and (
        unrelated_score(rows - 2, count) >= _MISLEADING_SCORE
    )


class Sizes(NamedTuple):
    """The sizes of the sets that a call compares."""

    # The number of rows in each mode that is compared, and the most that a set had before the join.
    lengths: Sequence[int]
    lengths_before_join: Sequence[int]
    # The number of components in each set.
    counts: Sequence[int]
    is_complex: bool

    def unrelated_score(self, count: int, metric: str) -> float:
        """Estimate the similarity of such a component to the nearest of `count` unrelated ones."""
        # A column loses one dimension to its scale, and another if it is centred. The modes of a CP
        # model must all agree at once, so their dimensions add up.
        lost = 1 if metric == "cosine" else 2
        dimensions = sum(max(length - lost, 0) for length in self.lengths)
        return unrelated_score(dimensions * (2 if self.is_complex else 1), count)


def warn_if_any_sets_would_match(sizes: Sizes, metric: str) -> None:
    """Warn, naming the likely cause, if unrelated sets of these `sizes` would score high."""
    if metric not in ("cosine", "pearson", "spearman") or min(sizes.lengths) == 0:
        return
    rows = max(sizes.lengths)
    if 2 * sum(sizes.lengths) <= sum(sizes.lengths_before_join):
        # The caller has not seen this shape, so a catalogue on one side is enough to mislead.
        count = max(sizes.counts)
        if count <= rows:
            return
        shape = (
            f"the join leaves only {counted(rows, 'row')} of {max(sizes.lengths_before_join):,}, "
            f"and among {count:,} components that short"
        )
        advice = "Check that the tables label their rows in the same way"
    else:
        count = min(sizes.counts)
        if count < COLUMNS_PER_ROW * rows:
            return
        shape = (
            f"components are columns, and among {count:,} columns of only {counted(rows, 'row')}"
        )
        advice = (
            "If the components are the rows, pass axis=0, or the transposes A.T and B.T. "
            "If the columns are points, match them by a distance"
        )
    score = sizes.unrelated_score(count, metric)
    if score >= _MISLEADING_SCORE:
        message = f"{shape}, even unrelated sets have similarities of about {score:.2f}. {advice}"
        warnings.warn(message, UserWarning, stacklevel=_level_of_caller())


def _level_of_caller() -> int:
    """Return the `stacklevel` of the nearest line outside this package, however deep the call."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and _PACKAGE in Path(frame.f_code.co_filename).parents:
        level, frame = level + 1, frame.f_back
    return level
