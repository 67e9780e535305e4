"""What a file holds, whatever its format."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ..errors import CommandError
from ..table.sheet import Sheet

# What a compressed file may expand to. A table of 20,000 x 200 takes 77 MB as text.
MOST_BYTES = 1 << 30
# Numbers that mean anything never shrink by this much, so a larger file may expand further.
_MOST_RATIO = 100


class Stored(NamedTuple):
    """One array with the labels of its axes, if the format has any; or a CP model's arrays."""

    arrays: list[Any]
    rows: Any = None
    columns: Any = None
    # The axes whose labels are pickled, and so cannot be read.
    pickled: tuple[int, ...] = ()
    # What the file calls the dimensions of the rows and of the columns.
    dimensions: tuple[Hashable, Hashable] = (None, None)
    # The names of a CP model's arrays.
    names: Sequence[str] = ()


class Entry(NamedTuple):
    """Something that ``file:name`` can choose. Text is a table that is yet to be split."""

    load: Callable[[], Stored | Sheet | str]
    # Shown beside the name; None if only loading would tell.
    shape: Sequence[int] | None = None
    # Whether it is a piece of another entry, and so never offered or chosen unasked.
    is_piece: bool = False


Contents: TypeAlias = Mapping[str, Entry]


def array_entry(load: Callable[[], Any], shape: Sequence[int] | None = None) -> Entry:
    """Return the entry of one bare array."""
    return Entry(lambda: Stored([load()]), shape)


def check_size(expanded: int, path: Path) -> None:
    """Raise if a file says that it expands to far more than any real table does."""
    if expanded > max(MOST_BYTES, _MOST_RATIO * path.stat().st_size):
        raise CommandError(
            f"expands to {expanded / 2**30:,.1f} GB, which is past the limit of 1 GB and "
            f"{_MOST_RATIO} times its size: if that is right, save it uncompressed"
        )
