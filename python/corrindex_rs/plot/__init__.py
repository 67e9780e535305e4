"""Pictures of a comparison. They need matplotlib, which the ``plot`` extra installs.

Each function draws on ``ax=``, or else on a new pyplot figure, and returns the axes.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("corrindex_rs.plot needs matplotlib: pip install matplotlib") from error

from ._components import components
from ._ranks import ranks
from ._similarity import similarity
from ._stability import stability
from ._tracks import tracks

__all__ = ["components", "ranks", "similarity", "stability", "tracks"]
