"""Users' text, as a message or the report shows it."""

_LONGEST_QUOTE = 40


def shortened(text: str, most: int = _LONGEST_QUOTE) -> str:
    """Cut out the middle of a long text, as names tend to differ at their ends."""
    kept = (most - 3) // 2
    return text if len(text) <= most else f"{text[:kept]}...{text[-kept:]}"


def quoted(cell: str) -> str:
    """Return a cell as a message shows it."""
    return f"'{shortened(cell)}'"
