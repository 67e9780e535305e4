"""What the command knows of one input, whatever its format."""

from collections import Counter
from dataclasses import dataclass, field

from .._arrays import Array
from .._wording import counted


@dataclass(frozen=True)
class Factors:
    """One set of components.

    Attributes
    ----------
    source : str
        The argument, as it was typed.
    modes : list of ndarray
        One matrix with components as columns, or those of a CP model.
    names : list of str, or None
        The components' names.
    labels : list of str, or None
        What each entry of a component stands for. Files are joined on these.
    is_numbered : bool
        Whether `labels` only count the entries, as pandas and R do unasked.
    is_length_inferred : bool
        Whether the components' length rests on taking some numbers for a header or labels.
    notes : list of str
        Which parts of a text table were not read as data.
    """

    source: str
    modes: list[Array]
    names: list[str] | None = None
    labels: list[str] | None = None
    is_numbered: bool = False
    is_length_inferred: bool = False
    notes: list[str] = field(default_factory=list)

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
        return [len(mode) for mode in self.modes]

    def describe(self) -> str:
        """Say how the file has been read."""
        size = f"{counted(self.count, 'component')} of length {' x '.join(map(str, self.lengths))}"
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
