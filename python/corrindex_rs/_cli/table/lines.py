"""The ranges of lines that ``--lines`` names, as in ``8-13``, ``8-`` or ``1+8-13``."""

from collections.abc import Iterable
from typing import NamedTuple

from ..errors import CommandError

_RANGE = r"[1-9]\d{0,11}(-([1-9]\d{0,11})?)?"
PATTERN = rf"{_RANGE}(\+{_RANGE})*"
_END_OF_FILE = 10**12


class Span(NamedTuple):
    """The lines from `first` to `last`, counted from 1."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.first}" if self.first == self.last else f"{self.first}-{self.last}"


def spans_of(answer: str) -> list[Span]:
    """Return the ranges in an answer that fits `PATTERN`."""
    spans = []
    for piece in answer.split("+"):
        first, dash, last = piece.partition("-")
        spans.append(Span(int(first), int(last or _END_OF_FILE) if dash else int(first)))
    return spans


def as_answer(span: Span, earlier: str = "auto", without: Iterable[int] = ()) -> str:
    """Name the lines of `span` that an `earlier` answer has kept, `without` some of them."""
    kept = [span] if earlier == "auto" else spans_of(earlier)
    pieces = [Span(max(span.first, one.first), min(span.last, one.last)) for one in kept]
    for line in without:
        halves = (
            (Span(one.first, min(one.last, line - 1)), Span(max(one.first, line + 1), one.last))
            for one in pieces
        )
        pieces = [half for pair in halves for half in pair if half.first <= half.last]
    return "+".join(str(piece) for piece in pieces if piece.first <= piece.last)


def selected(text: str, spans: Iterable[Span]) -> str:
    """Empty every other line, so that a message still numbers lines as the file does."""
    lines = text.removesuffix("\n").split("\n")
    kept = [""] * len(lines)
    for first, last in spans:
        if first > len(lines):
            raise CommandError(f"ends at line {len(lines)}, but --lines names line {first}")
        kept[first - 1 : last] = lines[first - 1 : last]
    return "\n".join(kept) + "\n"
