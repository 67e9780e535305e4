"""Tables that stand side by side, with an empty column between them, as in many worksheets."""

from collections.abc import Sequence

from ..errors import AmbiguityError
from .columns import Columns
from .sheet import Column


def refuse_tables_side_by_side(columns: Columns, empty: Sequence[Column]) -> None:
    """Raise if what follows one of the `empty` columns is laid out as another table would be."""
    kept = columns.sheet.columns
    for gap in empty:
        place = sum(column.position < gap.position for column in kept)
        left = [columns.names[at] for at in columns.numeric if at < place]
        right = [columns.names[at] for at in columns.numeric if at >= place]
        if not (left and right):
            continue
        has_labels_again = 0 in columns.worded and place in columns.worded
        # Columns with no names count as repeated too, unless each stands alone between spacers.
        has_names_again = not set(left).isdisjoint(right) and (left[0] or len(left) > 1)
        if not (has_labels_again or (has_names_again and _is_unbroken(kept[:place], len(left)))):
            continue
        answers = {
            _positions(kept[place:]): "the table on the left",
            _positions(kept[:place]): "that on the right",
            "none": "one table",
        }
        doubt = f"column {gap.position + 1} is empty, so there may be tables side by side"
        raise AmbiguityError(doubt, "drop", answers)


def _is_unbroken(columns: Sequence[Column], count: int) -> bool:
    """Return whether no spacer lies among the last `count` columns."""
    return columns[-1].position - columns[-count].position == count - 1


def _positions(columns: Sequence[Column]) -> str:
    return ",".join(f"{column.position + 1}" for column in columns)
