"""Checks that the files' components can be compared, and puts their entries in one order."""

import dataclasses
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from .._foreign import Axis
from .._tables import Table, join
from .._wording import listed
from .errors import CommandError
from .factors import Factors
from .text.cells import is_number
from .text.clues import is_counting, is_shuffled_counting


def joined(inputs: Sequence[Factors], *, in_rows: bool) -> list[Factors]:
    """Return the inputs with their labelled entries in the order of the first that has labels."""
    labels = _labels_to_join(inputs)
    tables = [Table(one.source, None, [Axis(labels.get(at))]) for at, one in enumerate(inputs)]
    try:
        join([(table, 0) for table in tables], "column" if in_rows else "row")
    except ValueError as error:
        raise CommandError(str(error)) from error
    orders = {at: t.axes[0].order for at, t in enumerate(tables) if t.axes[0].order is not None}
    for other in inputs[1:]:
        _require_same_lengths(inputs[0], other, in_rows)
    if inputs[0].lengths == [1] and any(one.count > 1 for one in inputs):
        raise CommandError(
            f"{inputs[0].source} has {inputs[0].describe()}, and any two such are alike"
            + _turn(in_rows)
        )
    _refuse_shuffled_numbers(inputs)
    return [
        dataclasses.replace(one, modes=[one.modes[0][orders[at]]]) if at in orders else one
        for at, one in enumerate(inputs)
    ]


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
    return is_shuffled_counting(labels) and not is_counting(labels)


def _labels_to_join(inputs: Sequence[Factors]) -> dict[int, list[str]]:
    """Mere row numbers go by position, unless another file has them shuffled."""
    labels = {at: one.labels for at, one in enumerate(inputs) if one.labels}
    if len(set(map(tuple, labels.values()))) < 2:
        return {}
    labels = {at: _canonical(own) for at, own in labels.items()}
    if any(map(_is_out_of_order, labels.values())):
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


def _require_same_lengths(a: Factors, b: Factors, in_rows: bool) -> None:
    if a.lengths == b.lengths:
        return
    raise CommandError(
        f"{a.source} has {a.describe()} and {b.source} has {b.describe()}, "
        f"but the lengths must agree{_hint(a, b, in_rows)}"
    )


def _hint(a: Factors, b: Factors, in_rows: bool) -> str:
    if len(a.modes) > 1 or len(b.modes) > 1:
        return ""
    (length_a,), (length_b,) = a.lengths, b.lengths
    hints = []
    if abs(length_a - length_b) == 1 and (a.notes or b.notes):
        hints.append(f"; if a table was misread, pass --{'labels' if in_rows else 'header'}")
    if a.count == b.count:
        hints.append(_turn(in_rows))
    elif length_a == b.count or length_b == a.count:
        hints.append("; one of them may be transposed")
    return "".join(hints)


def _turn(in_rows: bool) -> str:
    return f"; if components are {'columns, leave out' if in_rows else 'rows, pass'} --rows"
