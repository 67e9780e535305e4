"""Are two sets of components the same, up to order, scale and sign, and which goes with which?

Components are columns: ``A`` is the reference (M x N) and ``B`` the estimate (M x K).

>>> import corrindex_rs as ci
>>> ci.corr_index([[1, 0], [0, 1]], [[0, 2], [-3, 0]])
0.0
"""

from ._config import get_num_threads, set_num_threads, show_config
from ._corrindex_rs import VERSION as __version__  # noqa: N811
from ._index import Nearest, corr_index, corr_index_from_correlation, correlation, nearest

__all__ = [
    "Nearest",
    "__version__",
    "corr_index",
    "corr_index_from_correlation",
    "correlation",
    "get_num_threads",
    "nearest",
    "set_num_threads",
    "show_config",
]
