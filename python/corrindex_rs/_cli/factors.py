"""What the command knows of one input, whatever its format."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from .._arrays import Array
from .._wording import counted, listed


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
        What each entry of a component stands for. Files are joined on these.
    is_numbered : bool
        Whether `labels` only count the entries, as pandas and R do unasked.
    notes : list of str
        Which parts of the file were not read as data.
    dropped : tuple of str
        What ``--drop`` named that this file had.
    own_length : int, or None
        After ``--join inner`` or ``outer``, how many entries a component has in the file.
    """

    source: str
    modes: list[Array]
    names: list[str] | None = None
    labels: list[str] | None = None
    is_numbered: bool = False
    notes: list[str] = field(default_factory=list)
    dropped: tuple[str, ...] = ()
    own_length: int | None = None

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
        lengths = self.lengths if self.own_length is None else [self.own_length]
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
    *,
    in_rows: bool,
    is_named: bool = False,
) -> Factors:
    """Return a matrix as its file lays it out. Labels that count are more if `is_named`."""
    # macOS writes é as two characters, and Windows as one.
    rows, columns = (
        own and [unicodedata.normalize("NFC", n) for n in own] for own in (rows, columns)
    )
    names, labels = (rows, columns) if in_rows else (columns, rows)
    is_numbered = labels is not None and not is_named and is_counting(labels)
    notes = notes + [f"without {listed(list(dropped), 4)}"] * bool(dropped)
    modes = [matrix.T if in_rows else matrix]
    return Factors(source, modes, names, labels, is_numbered, notes, tuple(dropped))
