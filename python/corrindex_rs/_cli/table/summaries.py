"""Rows and columns that only sum up the others, and so would count them twice."""

import re

import numpy as np

from ..._input.arrays import Array
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .blocks import LONGEST_SUMMARY
from .lines import Span, as_answer
from .sheet import Column, Sheet

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)
_MEAN = re.compile(r"(mean|average|avg)[.:]?", re.I)


def refuse_summary_rows(matrix: Array, labels: list[str], sheet: Sheet, chosen_lines: str) -> None:
    """Raise if a total or a mean is among the last rows. Other statistics may follow it."""
    for at in range(max(len(labels) - LONGEST_SUMMARY, 2), len(labels)):
        if not _sums_up(matrix[:at], matrix[at], labels[at]):
            continue
        verb = "adds up" if _TOTAL.fullmatch(labels[at]) else "is the mean of"
        fault = f"line {sheet.lines[at]}, {quoted(labels[at])}, {verb} the others"
        if sheet.header is None:
            raise CommandError(f"{fault}: remove it")
        span = Span([*sheet.header, sheet.lines[0]][0], sheet.lines[at - 1])
        lines = as_answer(span, chosen_lines)
        meaning = "leaving it out" if at == len(labels) - 1 else "the rows above it"
        raise AmbiguityError(fault, "lines", {lines: meaning}, never_inferred=(lines,))


def refuse_total_column(matrix: Array, last: Column, sheet: Sheet) -> None:
    """Raise if the `last` column of the matrix is a total."""
    others = matrix.T[:-1]
    if (
        len(others) > 1
        and _TOTAL.fullmatch(last.name)
        and _sums_up(others, matrix[:, -1], last.name)
    ):
        name = last.argument([column.name for column in sheet.columns])
        doubt = f"the last column, {quoted(last.name)}, adds up the others"
        raise AmbiguityError(doubt, "drop", {name: "leaving it out"}, never_inferred=(name,))


def _sums_up(rows: Array, summary: Array, label: str) -> bool:
    if _MEAN.fullmatch(label):
        summary = len(rows) * summary
    elif not _TOTAL.fullmatch(label):
        return False
    # Loosely, as the entries may have been rounded after they were added up.
    slack = 0.02 * (np.abs(rows).sum(0) + np.abs(summary))
    return bool((np.abs(rows.sum(0) - summary) <= slack).all())
