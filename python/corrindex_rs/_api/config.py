"""Threads and the back end."""

import operator
import platform
import sys

import numpy as np

from .. import _corrindex_rs as _rust


def get_num_threads() -> int:
    """Return the most threads that a call uses.

    Until `set_num_threads` is called, this is ``CORRINDEX_NUM_THREADS``, else
    ``OMP_NUM_THREADS``, else the number of usable cores.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    return _rust.num_threads()


def set_num_threads(n: int) -> None:
    """Set the most threads that a call uses. No result depends on it.

    Parameters
    ----------
    n : int
        At least 1.

    Examples
    --------
    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    if not 1 <= operator.index(n) <= sys.maxsize:
        raise ValueError(f"the number of threads must be a positive integer, not {n}")
    _rust.set_num_threads(operator.index(n))


def show_config() -> None:
    """Print the version, the back end in use and the thread count, for a bug report.

    Examples
    --------
    >>> show_config()
    corrindex_rs ...
    back end: ...
    """
    print(f"corrindex_rs {_rust.VERSION}")
    print(f"back end: {_rust.selected_backend()}")
    print(f"available: {', '.join(_rust.available_backends())}")
    print(f"threads: {get_num_threads()}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.platform()}")
