"""From the command's arguments to every way of reading each file."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array
from .._foreign import is_sparse
from . import formats
from .errors import AmbiguityError, CommandError, about
from .factors import Factors
from .formats.contents import Stored
from .stored import read_stored
from .table import clues, read_sheet
from .table.grid import Grid, split_text
from .table.header import below_header
from .table.margins import Body
from .table.sheet import Answers, Sheet

# Each doubt doubles the readings. A table with more than this many needs describing by hand.
_MOST_DOUBTS = 4


class Source(NamedTuple):
    """An argument as it was typed, its file, what it names in that, and its options."""

    argument: str
    path: Path
    choice: str | None
    answers: Answers


class Choice(NamedTuple):
    """One answer to a doubt."""

    doubt: str
    option: str
    value: str
    meaning: str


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
            self.content = formats.load(source.path, source.choice)
        self.body = functools.cache(self._body)

    def _body(self, decimal: str) -> Body:
        content = self.content
        return Body(content if isinstance(content, Grid) else split_text(str(content), decimal))

    def takes(self, option: str) -> bool:
        """Return whether an option that describes a table can affect this file."""
        if isinstance(self.content, Stored):
            return option == "labels" and bool(self.content.pickled)
        return not isinstance(self.content, Sheet) or option in ("labels", "pivot")

    def read(self, answers: Answers) -> Factors:
        """Return the components, or raise `AmbiguityError` at the first doubt."""
        if isinstance(self.content, Stored):
            return read_stored(self.source.argument, self.content, answers)
        sheet = self.content
        if not isinstance(sheet, Sheet):
            sheet = below_header(self.body(answers.decimal), answers)
        return read_sheet(self.source.argument, sheet, answers)

    def readings(self, shared: tuple[str, ...] = ()) -> list[Reading]:
        """Return every reading that gives components, or raise if there is none."""
        with about(self.source.path):
            return self._explore(self.source.answers._replace(shared=shared), ())

    def _explore(self, answers: Answers, choices: tuple[Choice, ...]) -> list[Reading]:
        try:
            return [Reading(choices, self.read(answers))]
        except AmbiguityError as error:
            doubt = error
        if len(choices) == _MOST_DOUBTS:
            raise CommandError(f"{doubt}; describe the table with --header, --labels and --drop")
        readings, failures = [], []
        for value, meaning in doubt.answers.items():
            given: Any = (*answers.drop, *value.split(",")) if doubt.option == "drop" else value
            choice = Choice(str(doubt), doubt.option, value, meaning)
            try:
                readings += self._explore(
                    answers._replace(**{doubt.option: given}), (*choices, choice)
                )
            except CommandError as failure:
                failures.append((meaning, failure))
        if not readings:
            raise failures[0][1]
        # A faulty row must not vanish as a header without a word of its fault.
        faults = tuple(
            f"as {meaning}, {failure}" for meaning, failure in failures if meaning == "data"
        )
        return [reading._replace(faults=reading.faults + faults) for reading in readings]


def read_all(
    sources: Sequence[Source], progress: Callable[[int, int], object]
) -> tuple[list[File], list[list[Reading]]]:
    """Load every source, and return the readings of each."""
    files, readings = [], []
    for at, source in enumerate(sources):
        progress(at, len(sources))
        files.append(File(source))
        readings.append(files[-1].readings())
    # The last reading takes the most for data.
    if shared := _shared_edges([own[-1].factors for own in readings], sources):
        readings = [file.readings(shared) for file in files]
    return files, readings


def _shared_edges(inputs: Sequence[Factors], sources: Sequence[Source]) -> tuple[str, ...]:
    """Find whether the files have the same first row or column, as names would be, and no other."""
    if len(inputs) < 2 or any(len(one.modes) > 1 or is_sparse(one.modes[0]) for one in inputs):
        return ()
    stored = [
        one.modes[0].T if own.answers.in_rows else one.modes[0]
        for one, own in zip(inputs, sources, strict=True)
    ]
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
