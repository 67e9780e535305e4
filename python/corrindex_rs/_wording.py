"""Lists, counts and names in messages, tables and plots."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return, for instance, "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 10) -> str:
    """Return the first few items, and the number of the others."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def printable(name: object, longest: int) -> str:
    """Return a name as one line of at most this many characters, with controls spelled out."""
    whole = ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in whole)
    # Long names often differ only at the end, so it is the middle that goes.
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"
