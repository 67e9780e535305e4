"""What the command knows of one input, whatever its format."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._input.arrays import Array
from .._wording import counted, listed


class LabelColumn(NamedTuple):
    """A column of a table that holds no component."""

    name: str
    cells: list[str]


class NamedArray(NamedTuple):
    """One of a CP model's arrays, under its name in the file."""

    name: str
    values: Array


class Layout(NamedTuple):
    """How a file holds its components, so that ``--aligned`` can write them in the same way."""

    is_table: bool = False
    in_rows: bool = False
    label_columns: Sequence[LabelColumn] = ()
    # What the file calls the dimensions of its rows and of its columns, as netCDF does.
    dimensions: tuple[Hashable, Hashable] = (None, None)
    # The names of a CP model's modes in its file, and its vectors of weights.
    mode_names: Sequence[str] = ()
    weights: Sequence[NamedArray] = ()
    # The last mode of a CP model, before the weights went into it.
    last_mode: Array | None = None
    # Which run of a stacked array this is.
    run: int | None = None


@dataclass(frozen=True)
class Factors:
    """One set of components.

    Attributes
    ----------
    source : str
        The argument, as it was typed.
    modes : list of ndarray
        One matrix with components as columns, which may be sparse, or those of a CP model.
    names : list of str, or None
        The components' names.
    labels : list of str, or None
        What each entry of a component stands for, in the file's order. Files are joined on these.
    is_numbered : bool
        Whether `labels` only count the entries, as pandas and R do unasked.
    notes : list of str
        Which parts of the file were not read as data.
    dropped : tuple of str
        What ``--drop`` named that this file had.
    layout : Layout
    length_in_file : int, or None
        After ``--join inner`` or ``outer``, how many entries a component has in the file.
    """

    source: str
    modes: list[Array]
    names: list[str] | None = None
    labels: list[str] | None = None
    is_numbered: bool = False
    notes: list[str] = field(default_factory=list)
    dropped: tuple[str, ...] = ()
    layout: Layout = field(default_factory=Layout)
    length_in_file: int | None = None

    @property
    def components(self) -> Array | list[Array]:
        """The matrix or CP model, as the library takes it."""
        return self.modes if len(self.modes) > 1 else self.modes[0]

    @property
    def count(self) -> int:
        """The number of components."""
        return int(self.modes[0].shape[1])

    @property
    def lengths(self) -> list[int]:
        """The components' length in each mode."""
        return [mode.shape[0] for mode in self.modes]

    def describe(self) -> str:
        """Say how the file has been read."""
        lengths = self.lengths if self.length_in_file is None else [self.length_in_file]
        size = f"{counted(self.count, 'component')} of length {' x '.join(map(str, lengths))}"
        return f"{size} ({', '.join(self.notes)})" if self.notes else size

    def identifiers(self) -> list[str] | list[int]:
        """Return what to call each component: its name, made distinct, or else its position."""
        if self.names is None:
            return list(range(self.count))
        uses = Counter(self.names)
        return [
            name if name and uses[name] == 1 else f"{name} [{at}]".lstrip()
            for at, name in enumerate(self.names)
        ]


def is_counting(labels: list[str], *, in_order: bool = True) -> bool:
    """Return whether the labels count up from 0, as in pandas, or from 1, as in R."""
    labels = labels if in_order else sorted(labels, key=lambda label: (len(label), label))
    return any(all(label == str(n) for n, label in enumerate(labels, start)) for start in (0, 1))


def labelled(
    source: str,
    matrix: Array,
    rows: list[str] | None,
    columns: list[str] | None,
    notes: list[str],
    dropped: Collection[str],
    layout: Layout,
) -> Factors:
    """Return a matrix, with the labels of its `rows` and `columns`, as its file lays it out."""
    rows, columns = _composed(rows), _composed(columns)
    names, labels = (rows, columns) if layout.in_rows else (columns, rows)
    # Labels that count were chosen by someone if their column has a name.
    headings = [column.name for column in layout.label_columns]
    is_named = len(headings) == 1 and bool(headings[0]) and not layout.in_rows
    is_numbered = labels is not None and not is_named and is_counting(labels)
    if dropped:
        notes = [*notes, f"without {listed(list(dropped), 4)}"]
    modes = [matrix.T if layout.in_rows else matrix]
    return Factors(source, modes, names, labels, is_numbered, notes, tuple(dropped), layout)


def _composed(labels: list[str] | None) -> list[str] | None:
    """Spell accents and spaces in one way. macOS writes é as two characters, and Windows as one."""
    return labels and [
        unicodedata.normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ") for label in labels
    ]
