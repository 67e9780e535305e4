"""From the command's arguments to each file's components."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from .._wording import listed
from . import binary
from .errors import AmbiguityError, CommandError, about
from .factors import Factors
from .text import Answers, read_lines, read_table
from .wording import quoted


class Source(NamedTuple):
    """An argument as it was typed, its file, the array that it names, and its text options."""

    argument: str
    path: Path
    choice: str | None
    answers: Answers

    @property
    def is_text(self) -> bool:
        """Whether the file is read as a table."""
        return not binary.is_binary(self.path)


def locate(argument: str, answers: Answers) -> Source:
    """Split ``file:name``. Either part may hold colons, so the longest path that exists wins."""
    colons = [at for at, character in enumerate(argument) if character == ":"]
    if not os.path.exists(argument):
        for at in reversed(colons):
            if os.path.isfile(argument[:at]):
                return Source(argument, Path(argument[:at]), argument[at + 1 :] or None, answers)
    return Source(argument, Path(argument), None, answers)


def read_all(
    sources: Sequence[Source], *, in_rows: bool, progress: Callable[[int, int], object]
) -> list[Factors]:
    """Read every source. A table that reads in two ways gets a second try, once the rest are in."""
    read: dict[int, Factors] = {}
    postponed: dict[int, list[str]] = {}
    for at, source in enumerate(sources):
        progress(at, len(sources))
        with about(source.path):
            if source.choice is not None and not binary.holds_names(source.path):
                raise CommandError(f"has no named arrays to choose {quoted(source.choice)} from")
            if not source.is_text:
                read[at] = _read_binary(source, in_rows)
                continue
            lines = read_lines(source.path)
            try:
                read[at] = read_table(source.argument, lines, source.answers, in_rows=in_rows)
            except AmbiguityError:
                postponed[at] = lines

    length = next((one.lengths[0] for one in read.values() if not one.is_length_inferred), None)
    doubts: dict[int, AmbiguityError] = {}
    for at, lines in postponed.items():
        argument, path, _, answers = sources[at]
        try:
            with about(path):
                read[at] = read_table(argument, lines, answers, in_rows=in_rows, length=length)
        except AmbiguityError as doubt:
            doubts[at] = doubt
    if doubts:
        raise CommandError(_question(doubts, sources))
    return [read[at] for at in range(len(sources))]


def _read_binary(source: Source, in_rows: bool) -> Factors:
    modes = binary.read_matrices(source.path, source.choice, in_rows=in_rows)
    counts = [mode.shape[1] for mode in modes]
    if len(set(counts)) > 1:
        raise CommandError(f"a CP model's modes must have one rank, but have {listed(counts)}")
    return Factors(source.argument, modes)


def _question(doubts: dict[int, AmbiguityError], sources: Sequence[Source]) -> str:
    """Word the first doubt, with options that leave alone the tables that do not share it."""
    first = next(iter(doubts.values()))
    asked = {
        at
        for at, doubt in doubts.items()
        if (doubt.option, doubt.answers.keys()) == (first.option, first.answers.keys())
    }

    def option_for(answer: str) -> str:
        if all(at in asked for at, source in enumerate(sources) if source.is_text):
            return answer
        return ",".join(
            answer if at in asked else getattr(source.answers, first.option)
            for at, source in enumerate(sources)
        )

    choices = (
        f"--{first.option} {option_for(answer)} for {meaning}"
        for answer, meaning in first.answers.items()
    )
    return f"{first}; pass {', or '.join(choices)}"
