"""Users' text, as a table, a message or the report has it."""

import datetime

import numpy as np

_LONGEST_QUOTE = 40


def as_text(value: object) -> str:
    """Return a cell or a label as a CSV file would have it, so that the two can be joined."""
    if isinstance(value, tuple):
        return " ".join(map(as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    text = " ".join(str(value).splitlines())
    # The dates of other calendars, which cftime gives, are no datetimes but print like them.
    is_time = isinstance(value, datetime.datetime) or hasattr(value, "calendar")
    return text.removesuffix(" 00:00:00") if is_time else text


def shortened(text: str, most: int = _LONGEST_QUOTE) -> str:
    """Cut out the middle of a long text, as names tend to differ at their ends."""
    kept = (most - 3) // 2
    return text if len(text) <= most else f"{text[:kept]}...{text[-kept:]}"


def quoted(cell: str) -> str:
    """Return a cell as a message shows it."""
    return f"'{shortened(cell)}'"
