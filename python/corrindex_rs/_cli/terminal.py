"""Standard output and standard error: text that is safe to show, and progress bars."""

import contextlib
import importlib.util
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from .errors import CommandError

# Control characters, line separators, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def without_controls(text: str) -> str:
    """Spell out each control character, as Python does."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def displayable(text: str, stream: TextIO | None = None) -> str:
    """Spell out what would steer the terminal, or what the `stream` cannot encode."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return without_controls(text).encode(encoding, "backslashreplace").decode(encoding)


def width_of(text: str) -> int:
    """Return how many columns of a terminal `text` fills."""
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def show(lines: Iterable[str]) -> None:
    """Print the result."""
    try:
        print("\n".join(map(displayable, lines)), flush=True)
    except OSError as error:
        # Or Python would fail again, and noisily, when it flushes the rest on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise CommandError(f"standard output: {error.strerror}") from error


def complain(message: str) -> None:
    """Print an error, as one line."""
    print(f"corrindex: {displayable(message, sys.stderr)}", file=sys.stderr)


@contextlib.contextmanager
def progress_bar(stage: str) -> Iterator[Callable[[int, int], object]]:
    """Yield a ``progress=`` callable. It draws only on a terminal, and clears up after itself."""
    if not (sys.stderr and sys.stderr.isatty() and importlib.util.find_spec("tqdm")):
        yield lambda done, total: None
        return
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=stage, total=1, leave=False, bar_format=layout) as bar:
        yield lambda done, total: bar.update(done / total - bar.n)
