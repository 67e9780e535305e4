"""Dask as the core's workers. It is imported only when a caller passes a Dask array.

The core decides what to ask of which pair of blocks, and merges the replies. This package only
cuts the blocks and runs the tasks.
"""

from .aligned import aligned
from .workers import cluster

__all__ = ["aligned", "cluster"]
