"""From the command's arguments to every way of reading each file."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._input.arrays import Array
from .._interop import is_sparse
from . import formats
from .errors import AmbiguityError, CommandError, about
from .factors import Factors
from .formats import refused
from .formats.contents import Stored
from .stored import read_stored
from .table import clues, read_sheet
from .table.grid import Grid, split_text
from .table.header import below_header
from .table.lines import selected, spans_of
from .table.long_labels import with_whole_labels
from .table.margins import Body
from .table.sheet import Answers, Sheet

# Each doubt doubles the readings. A table with more than this many needs describing by hand.
_MOST_DOUBTS = 5


class Source(NamedTuple):
    """An argument as it was typed, its file, what it names in that, and its options."""

    argument: str
    path: Path
    choice: str | None
    answers: Answers
    # What ``--array`` names. It counts if `choice` is None and the file has named arrays.
    array: str | None = None


class Choice(NamedTuple):
    """One answer to a doubt."""

    doubt: str
    option: str
    value: str
    meaning: str
    may_be_inferred: bool


class Reading(NamedTuple):
    """A file's components, and the answers that give them. A plain file needs none."""

    choices: tuple[Choice, ...]
    factors: Factors
    # Why taking a doubtful part for data was no way to read the file.
    faults: tuple[str, ...] = ()


def locate(argument: str, answers: Answers) -> Source:
    """Split ``file:name``. Either part may hold colons, so the longest path that exists wins."""
    colons = [at for at, character in enumerate(argument) if character == ":"]
    if not os.path.exists(argument):
        for at in reversed(colons):
            if os.path.isfile(argument[:at]):
                return Source(argument, Path(argument[:at]), argument[at + 1 :] or None, answers)
    return Source(argument, Path(argument), None, answers)


class File:
    """A file that has been loaded once, and can be read under any answers."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with about(source.path):
            self.loaded = formats.load(source.path, source.choice, source.array)
        self.content = self.loaded.content
        self._body = functools.cache(self._find_body)

    def _find_body(self, decimal: str, lines: str) -> Body:
        content = self.content
        if not isinstance(content, Grid):
            if lines == "auto":
                refused.check_octave_text(str(content))
            return Body(split_text(str(content), decimal, lines))
        if lines == "auto":
            return Body(content)
        return Body(Grid(selected(content.text, spans_of(lines)), content.separator))

    def takes(self, option: str) -> bool:
        """Return whether an option that describes a table can affect this file."""
        if isinstance(self.content, Stored):
            return option == "labels" and bool(self.content.pickled)
        return not isinstance(self.content, Sheet) or option in ("labels", "pivot")

    def read(self, answers: Answers) -> Factors:
        """Return the components, or raise `AmbiguityError` at the first doubt."""
        if isinstance(self.content, Stored):
            return read_stored(self.source.argument, self.content, answers)
        if isinstance(self.content, Sheet):
            return read_sheet(self.source.argument, self.content, answers)
        table = self._body(answers.decimal, answers.lines)
        joined = with_whole_labels(table)
        sheet = below_header(joined.table if joined else table, answers)
        # The lines are settled first, as the block that is chosen may have no such labels.
        if joined and answers.labels != "1":
            raise joined.doubt
        return read_sheet(self.source.argument, sheet, answers)

    def readings(self, **changes: Any) -> list[Reading]:
        """Return every reading that gives components, or raise if there is none.

        `changes` replace some of the source's answers.
        """
        with about(self.source.path):
            return self._explore(self.source.answers._replace(**changes), ())

    def _explore(self, answers: Answers, choices: tuple[Choice, ...]) -> list[Reading]:
        try:
            return [Reading(choices, self.read(answers))]
        except AmbiguityError as error:
            doubt = error
        if len(choices) == _MOST_DOUBTS:
            raise CommandError(
                f"{doubt}; describe the table with --lines, --header, --labels and --drop"
            )
        readings: list[Reading] = []
        failures: dict[str, CommandError] = {}
        for value, meaning in doubt.answers.items():
            given: Any = (*answers.drop, *value.split(",")) if doubt.option == "drop" else value
            may_be_inferred = value not in doubt.never_inferred
            choice = Choice(str(doubt), doubt.option, value, meaning, may_be_inferred)
            try:
                readings += self._explore(
                    answers._replace(**{doubt.option: given}), (*choices, choice)
                )
            except CommandError as failure:
                if value == doubt.essential:
                    message = f"{doubt}; with --{doubt.option} {value}, {failure}"
                    if len(doubt.answers) > 1:
                        message += "; if the table is on other lines, name those"
                    raise CommandError(message) from failure
                failures[meaning] = failure
        if not readings:
            raise next(iter(failures.values()))
        # A faulty row must not vanish, as a header or a block, without a word of its fault.
        faults = tuple(
            f"as {meaning}, {failures[meaning]}"
            for meaning in ("data", "one table")
            if meaning in failures
        )
        return [reading._replace(faults=reading.faults + faults) for reading in readings]


def load_all(sources: Sequence[Source], progress: Callable[[int, int], object]) -> list[File]:
    """Load every source."""
    files = []
    for at, source in enumerate(sources):
        progress(at, len(sources))
        files.append(File(source))
    return files


def read_all(files: Sequence[File], **changes: Any) -> list[list[Reading]]:
    """Return the readings of each file, with some `changes` to its answers."""
    readings = [file.readings(**changes) for file in files]
    # The last reading takes the most for data.
    if shared := _shared_edges([of_file[-1].factors for of_file in readings]):
        return [file.readings(shared=shared, **changes) for file in files]
    return readings


def _shared_edges(inputs: Sequence[Factors]) -> tuple[str, ...]:
    """Find whether the files have the same first row or column, as names would be, and no other."""
    if len(inputs) < 2 or any(len(one.modes) > 1 or is_sparse(one.modes[0]) for one in inputs):
        return ()
    stored = [one.modes[0].T if one.layout.in_rows else one.modes[0] for one in inputs]
    edges = {"header": stored, "labels": [matrix.T for matrix in stored]}
    return tuple(option for option, matrices in edges.items() if _share_first_row(matrices))


def _share_first_row(matrices: list[Array]) -> bool:
    first, *others = matrices
    edge = first[0]
    if edge.dtype.kind == "c" or min(len(edge) - 1, *map(len, matrices)) < 2:
        return False
    if not (clues.are_identifiers(edge) or clues.is_ordered(edge)):
        return False
    if not all(np.array_equal(np.sort(edge), np.sort(other[0])) for other in others):
        return False
    # A copy of a matrix, with its rows or columns in any order, has all its values in common.
    values = np.sort(abs(first), None)
    return not all(np.array_equal(values, np.sort(abs(other), None)) for other in others)
