"""The memory that a call takes, on Linux with glibc."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def with_peak(call: Callable[[], Result]) -> tuple[Result, float]:
    """Return what `call` returns, and how many MB the process grew by at its peak."""
    # Freed memory that the allocator keeps would be reused without being counted.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    return call(), _megabytes("VmHWM") - before
