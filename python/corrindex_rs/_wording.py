"""Lists, counts and quotations in messages and plots."""

from collections.abc import Sequence

_LONGEST_QUOTE = 40


def counted(count: int, noun: str) -> str:
    """Return, for instance, "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 10) -> str:
    """Return the first few items, and the number of the others."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def shortened(text: str, most: int = _LONGEST_QUOTE) -> str:
    """Cut out the middle of a long text, as names tend to differ at their ends."""
    kept = (most - 3) // 2
    return text if len(text) <= most else f"{text[:kept]}...{text[-kept:]}"


def quoted(cell: str) -> str:
    """Return a cell as a message shows it."""
    return f"'{shortened(cell)}'"
