"""Checks that the files' components can be compared, and puts their entries in one order."""

import dataclasses
import itertools
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np

from .._api.options import DISTANCES
from .._input.arrays import Indices
from .._input.tables import JOIN_ADVICE, Table, join_axes
from .._interop import Axis, is_sparse
from .._wording import counted, listed
from .arguments import Request
from .errors import CommandError
from .factors import Factors, is_counting
from .table.cells import is_number


class Rows(NamedTuple):
    """A file's rows in the common order, followed by any that the join has left out."""

    # Where each is in the file, or -1; None if they have not moved.
    order: Indices | None
    labels: list[str] | None


class Joined(NamedTuple):
    """The inputs as they are compared, and what has become of the rows of each."""

    inputs: list[Factors]
    rows: list[Rows]


def joined(inputs: Sequence[Factors], request: Request) -> Joined:
    """Put the inputs' labelled entries in the order of the first that has labels."""
    _check_skipped_modes(inputs, request.skip_mode)
    _refuse_transposed(inputs)
    axes = _joined_axes(inputs, request)
    pairs = list(zip(inputs, axes, strict=True))
    compared = [_in_order(one, axis.order, request) for one, axis in pairs]
    for at in range(1, len(compared)):
        _require_same_lengths(compared, at, request.skip_mode)
    first = compared[0]
    # A distance tells points apart even on a line.
    are_all_alike = first.lengths == [1] and request.metric not in DISTANCES
    if are_all_alike and any(one.count > 1 for one in compared):
        raise CommandError(
            f"{first.source} has {first.describe()}, and any two such are alike" + _turn(inputs)
        )
    if request.join != "position":
        _refuse_shuffled_numbers(inputs)
    return Joined(compared, [_rows_of(one, axis) for one, axis in pairs])


def taken(matrix: Any, order: Indices) -> Any:
    """Return some rows of a matrix, which may be sparse, with zeros for row -1."""
    is_present = order >= 0
    if is_sparse(matrix):
        rows = matrix.tocsr()[order]
        return rows if is_present.all() else rows.multiply(is_present[:, None]).tocsr()
    rows = np.asarray(matrix)[order]
    rows[~is_present] = 0
    return rows


def _joined_axes(inputs: Sequence[Factors], request: Request) -> list[Axis]:
    if request.join == "position":
        return [Axis()] * len(inputs)
    labels = _labels_to_join(inputs, request.join)
    tables = [Table(one.source, None, [Axis(labels.get(at))]) for at, one in enumerate(inputs)]
    what = "column" if all(one.layout.in_rows for one in inputs) else "row"
    try:
        join_axes([(table, 0) for table in tables], what, request.join, request.metric)
    except ValueError as error:
        advice = "pass --join inner for the shared ones, or --join outer for all"
        message = str(error).replace(JOIN_ADVICE, advice)
        if _may_go_by_position(inputs, list(labels.values())):
            message += f"; pass --join position if the {what}s are in the same order"
        raise CommandError(message) from error
    return [table.axes[0] for table in tables]


def _may_go_by_position(inputs: Sequence[Factors], labels: list[list[str]]) -> bool:
    """Return whether the lengths agree, and no label shows that the orders do not."""
    if len({one.lengths[0] for one in inputs}) > 1:
        return False
    first, *others = ([label.strip().casefold() for label in of_file] for of_file in labels)
    for other in others:
        shared = set(first) & set(other)
        if any(a != b and shared & {a, b} for a, b in zip(first, other, strict=True)):
            return False
    return True


def _rows_of(one: Factors, axis: Axis) -> Rows:
    axis = axis.whole or axis
    if axis.order is None or one.labels is None:
        return Rows(None, one.labels)
    # A file keeps its own spelling of each label that it has.
    pairs = zip(axis.order, axis.labels, strict=True)
    return Rows(axis.order, [one.labels[at] if at >= 0 else label for at, label in pairs])


def _in_order(one: Factors, order: Indices | None, request: Request) -> Factors:
    if request.join in ("inner", "outer") and one.labels:
        one = dataclasses.replace(one, length_in_file=one.lengths[0])
    return one if order is None else dataclasses.replace(one, modes=[taken(one.modes[0], order)])


def _check_skipped_modes(inputs: Sequence[Factors], skipped: Sequence[int]) -> None:
    for one in inputs if skipped else ():
        modes = len(one.modes)
        if modes == 1:
            raise CommandError(f"--skip-mode is for CP models, and {one.source} is one matrix")
        if max(skipped) >= modes:
            raise CommandError(f"--skip-mode {max(skipped) + 1}: {one.source} has {modes} modes")
        if len(skipped) == modes:
            raise CommandError(f"--skip-mode leaves none of the {modes} modes of {one.source}")


def _refuse_shuffled_numbers(inputs: Sequence[Factors]) -> None:
    """Nothing says whether a file without labels was saved before the shuffle or after it."""
    unlabelled = next((one for one in inputs if not one.labels), None)
    for one in inputs:
        if unlabelled and one.labels and _is_out_of_order(one.labels):
            raise CommandError(
                f"{one.source}: is numbered out of order ({listed(one.labels, 3)}), and "
                f"{unlabelled.source} has no labels: sort by the numbers, or pass --join position "
                "if the rows are in the same order as they stand"
            )


def _is_out_of_order(labels: list[str]) -> bool:
    return is_counting(labels, in_order=False) and not is_counting(labels)


def _labels_to_join(inputs: Sequence[Factors], how: str) -> dict[int, list[str]]:
    """Mere row numbers go by position, unless another file has them shuffled, or some of them."""
    given = {at: one.labels for at, one in enumerate(inputs) if one.labels}
    if len(set(map(tuple, given.values()))) < 2:
        return {}
    labels = {at: _canonical(of_file) for at, of_file in given.items()}
    chosen = {at: of_file for at, of_file in labels.items() if not inputs[at].is_numbered}
    if any(map(_is_out_of_order, labels.values())):
        return labels
    if not all(label.isdecimal() for of_file in labels.values() for label in of_file):
        return chosen
    # Whole numbers that overlap the row numbers are what is left of them after a filter.
    numbers = {label for at in labels.keys() - chosen.keys() for label in labels[at]}
    overlap = any(not numbers.isdisjoint(of_file) for of_file in chosen.values())
    return labels if how != "exact" or overlap else chosen


def _canonical(labels: list[str]) -> list[str]:
    """Spell numbers in one way, so that 400 joins 400.0, unless that would merge two labels."""
    if not all(map(is_number, labels)):
        return labels
    try:
        spelled = [_plain(Decimal(label.replace(",", "."))) for label in labels]
    except (InvalidOperation, OverflowError):
        return labels
    return spelled if len(set(spelled)) == len(set(labels)) else labels


def _plain(number: Decimal) -> str:
    # An identifier keeps every digit. A wavelength has 15, whatever noise NumPy prints after them.
    is_identifier = number.as_tuple().exponent == 0
    return str(number) if is_identifier else f"{float(number):.15g}"


def _refuse_transposed(inputs: Sequence[Factors]) -> None:
    """Raise if what names one file's components names another file's entries."""
    if inputs[0].layout.run is not None:
        return
    for (at, one), (other_at, other) in itertools.permutations(enumerate(inputs), 2):
        labels = other.labels or []
        of_components = one.layout.dimensions[not one.layout.in_rows]
        of_entries = other.layout.dimensions[other.layout.in_rows]
        are_alike = one.count == len(labels) and {*labels} == {*(one.names or ())}
        if of_components is not None and of_components == of_entries:
            if len(set(one.layout.dimensions)) == 1:
                continue
            shared = f"dimension {of_entries!r}"
        elif are_alike and not other.is_numbered and {*labels} != {*(one.labels or ())}:
            shared = listed(labels, 3)
        else:
            continue
        raise CommandError(
            f"the components of {one.source} are named as the entries of {other.source} are "
            f"({shared}), so one is transposed" + _turn_one(inputs, (at, other_at))
        )


def _require_same_lengths(inputs: Sequence[Factors], at: int, skipped: Sequence[int]) -> None:
    a, b, hint = inputs[0], inputs[at], ""
    if len(a.modes) == len(b.modes):
        differing = [mode for mode, length in enumerate(a.lengths) if length != b.lengths[mode]]
        if set(differing) <= set(skipped):
            return
        modes = sorted({*differing, *skipped})
        if len(modes) < len(a.modes):
            numbers = ",".join(f"{mode + 1}" for mode in modes)
            hint = f"; pass --skip-mode {numbers} for the other modes alone"
    if a.length_in_file or b.length_in_file:
        hint = "; --join needs labels in every file"
    elif len(a.modes) == len(b.modes) == 1:
        if abs(a.lengths[0] - b.lengths[0]) == 1 and (a.notes or b.notes):
            option = "--labels" if a.layout.in_rows and b.layout.in_rows else "--header or --lines"
            hint = f"; if a table was misread, pass {option}"
        if a.count == b.count:
            hint += _turn(inputs)
        if one_way := _turn_one(inputs, (0, at)):
            hint += f"; one of them may be transposed{one_way}"
    raise CommandError(
        f"{a.source} has {a.describe()} and {b.source} has {b.describe()}, "
        f"but the lengths must agree{hint}"
    )


def _turn_one(inputs: Sequence[Factors], pair: tuple[int, int]) -> str:
    """Offer each way to transpose one of two files that would give both the same length."""
    offers = []
    # The one with more components than entries is the likelier, so it comes first.
    for at, other in sorted((pair, pair[::-1]), key=lambda order: -inputs[order[0]].count):
        one = inputs[at]
        if [one.count] == inputs[other].lengths:
            files = [
                str(n + 1) for n, file in enumerate(inputs) if file.layout.in_rows != (n == at)
            ]
            option = f"pass --rows-in {','.join(files)}" if files else "leave out --rows-in"
            size = f"{counted(one.lengths[0], 'component')} of length {one.count}"
            offers.append(f"{option} if {one.source} has {size}")
    return f": {', or '.join(offers)}" if offers else ""


def _turn(inputs: Sequence[Factors]) -> str:
    are_in_rows = {one.layout.in_rows for one in inputs}
    if are_in_rows == {True}:
        return "; if components are columns, leave out --rows"
    return "; if components are rows, pass --rows" if are_in_rows == {False} else ""
