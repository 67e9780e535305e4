"""Checks that the files' components can be compared, and puts their entries in one order."""

import dataclasses
import itertools
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from .._arrays import Indices
from .._foreign import Axis
from .._tables import JOIN_ADVICE, Join, Table, join_axes
from .._wording import counted, listed
from .errors import CommandError
from .factors import Factors, is_counting
from .table.cells import is_number


def joined(inputs: Sequence[Factors], are_in_rows: Sequence[bool], how: Join) -> list[Factors]:
    """Return the inputs with their labelled entries in the order of the first that has labels."""
    _refuse_transposed(inputs, are_in_rows)
    in_rows, labels = all(are_in_rows), _labels_to_join(inputs, how)
    tables = [Table(one.source, None, [Axis(labels.get(at))]) for at, one in enumerate(inputs)]
    try:
        join_axes([(table, 0) for table in tables], "column" if in_rows else "row", how)
    except ValueError as error:
        advice = "pass --join inner for the shared ones, or --join outer for all"
        raise CommandError(str(error).replace(JOIN_ADVICE, advice)) from error
    inputs = [
        _in_order(one, own.axes[0].order, how) for one, own in zip(inputs, tables, strict=True)
    ]
    for at in range(1, len(inputs)):
        _require_same_lengths(inputs, at, are_in_rows)
    if inputs[0].lengths == [1] and any(one.count > 1 for one in inputs):
        if inputs[0].own_length not in (None, 1):
            raise CommandError("the files share only one label, by which any two are alike")
        raise CommandError(
            f"{inputs[0].source} has {inputs[0].describe()}, and any two such are alike"
            + _turn(are_in_rows)
        )
    _refuse_shuffled_numbers(inputs)
    return inputs


def _in_order(one: Factors, order: Indices | None, how: Join) -> Factors:
    if how != "exact" and one.labels:
        one = dataclasses.replace(one, own_length=one.lengths[0])
    if order is None:
        return one
    matrix: Any = one.modes[0][order]
    # A sparse matrix multiplies entry by entry only by this name.
    times = getattr(matrix, "multiply", matrix.__mul__)
    is_absent = order < 0
    return dataclasses.replace(
        one, modes=[times(~is_absent[:, None]) if is_absent.any() else matrix]
    )


def _refuse_shuffled_numbers(inputs: Sequence[Factors]) -> None:
    """Nothing says whether a file without labels was saved before the shuffle or after it."""
    unlabelled = next((one for one in inputs if not one.labels), None)
    for one in inputs:
        if unlabelled and one.labels and _is_out_of_order(one.labels):
            raise CommandError(
                f"{one.source}: is numbered out of order ({listed(one.labels, 3)}), and "
                f"{unlabelled.source} has no labels: sort by the numbers, or remove them"
            )


def _is_out_of_order(labels: list[str]) -> bool:
    return is_counting(labels, in_order=False) and not is_counting(labels)


def _labels_to_join(inputs: Sequence[Factors], how: Join) -> dict[int, list[str]]:
    """Mere row numbers go by position, unless another file has them shuffled, or some of them."""
    labels = {at: one.labels for at, one in enumerate(inputs) if one.labels}
    if len(set(map(tuple, labels.values()))) < 2:
        return {}
    labels = {at: _canonical(own) for at, own in labels.items()}
    are_numbers = all(label.isdecimal() for own in labels.values() for label in own)
    if any(map(_is_out_of_order, labels.values())) or (how != "exact" and are_numbers):
        return labels
    return {at: own for at, own in labels.items() if not inputs[at].is_numbered}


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


def _refuse_transposed(inputs: Sequence[Factors], are_in_rows: Sequence[bool]) -> None:
    """Raise if one file has as its components' names what another has as labels."""
    for (at, one), (other_at, other) in itertools.permutations(enumerate(inputs), 2):
        labels = other.labels or []
        if one.count != len(labels) or other.is_numbered or {*labels} != {*(one.names or ())}:
            continue
        if {*labels} != {*(one.labels or ())}:
            raise CommandError(
                f"the components of {one.source} are named as the entries of {other.source} are "
                f"({listed(labels, 3)}), so one is transposed"
                + _turn_one(inputs, (at, other_at), are_in_rows)
            )


def _require_same_lengths(inputs: Sequence[Factors], at: int, are_in_rows: Sequence[bool]) -> None:
    a, b, hint = inputs[0], inputs[at], ""
    if a.lengths == b.lengths:
        return
    if a.own_length or b.own_length:
        hint = "; --join needs labels in every file"
    elif len(a.modes) == len(b.modes) == 1:
        if abs(a.lengths[0] - b.lengths[0]) == 1 and (a.notes or b.notes):
            hint = f"; if a table was misread, pass --{'labels' if all(are_in_rows) else 'header'}"
        hint += _turn(are_in_rows) * (a.count == b.count)
        if one_way := _turn_one(inputs, (0, at), are_in_rows):
            hint += f"; one of them may be transposed{one_way}"
    raise CommandError(
        f"{a.source} has {a.describe()} and {b.source} has {b.describe()}, "
        f"but the lengths must agree{hint}"
    )


def _turn_one(inputs: Sequence[Factors], pair: tuple[int, int], are_in_rows: Sequence[bool]) -> str:
    """Offer each way to transpose one of two files that would give both the same length."""
    offers = []
    # The one with more components than entries is the likelier, so it comes first.
    for at, other in sorted((pair, pair[::-1]), key=lambda own: -inputs[own[0]].count):
        one = inputs[at]
        if [one.count] == inputs[other].lengths:
            files = [str(n + 1) for n, own in enumerate(are_in_rows) if own != (n == at)]
            option = f"pass --rows-in {','.join(files)}" if files else "leave out --rows-in"
            size = f"{counted(one.lengths[0], 'component')} of length {one.count}"
            offers.append(f"{option} if {one.source} has {size}")
    return f": {', or '.join(offers)}" if offers else ""


def _turn(are_in_rows: Sequence[bool]) -> str:
    if any(are_in_rows) != all(are_in_rows):
        return ""
    return (
        f"; if components are {'columns, leave out' if all(are_in_rows) else 'rows, pass'} --rows"
    )
