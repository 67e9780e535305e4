"""Lists and counts in messages and plots."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return, for instance, "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 10) -> str:
    """Return the first few items, and the number of the others."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
