"""Compare two sets of components up to order, scale and sign, and find which goes with which.

Components are columns: ``A`` is the reference (M x N) and ``B`` the estimate (M x K).

>>> import corrindex_rs as ci
>>> ci.corr_index([[1, 0], [0, 1]], [[0, 2], [-3, 0]])
0.0
"""

import contextlib
import importlib

from ._api.align import align
from ._api.assign import assign, linear_sum_assignment, linear_sum_assignment_batch
from ._api.chance import Chance, chance
from ._api.chunks import correlation_from_chunks
from ._api.config import get_num_threads, set_num_threads, show_config
from ._api.consensus import Consensus, consensus, degeneracy
from ._api.index import Nearest, corr_index, corr_index_from_correlation, correlation, nearest
from ._api.inverse import amari_index, comon_index, minimum_distance_index, moreau_macchi_index
from ._api.match import Match, match
from ._api.matches import Matches
from ._api.neighbors import Pairs, neighbors
from ._api.residual import FactorizationErrors, factorization_errors, residual_error
from ._api.runs import pairwise
from ._api.track import track
from ._api.tracks import Tracks
from ._corrindex_rs import VERSION as __version__  # noqa: N811
from ._pickles import give_lasting_names as _give_lasting_names

# Absent, or older than 3.2, threadpoolctl has nothing to register with.
with contextlib.suppress(ImportError, AttributeError):
    from . import _threadpool  # noqa: F401

__all__ = [
    "Chance",
    "Consensus",
    "FactorizationErrors",
    "Match",
    "Matches",
    "Nearest",
    "Pairs",
    "Tracks",
    "__version__",
    "align",
    "amari_index",
    "assign",
    "chance",
    "comon_index",
    "consensus",
    "corr_index",
    "corr_index_from_correlation",
    "correlation",
    "correlation_from_chunks",
    "degeneracy",
    "factorization_errors",
    "get_num_threads",
    "linear_sum_assignment",
    "linear_sum_assignment_batch",
    "match",
    "minimum_distance_index",
    "moreau_macchi_index",
    "nearest",
    "neighbors",
    "pairwise",
    "residual_error",
    "set_num_threads",
    "show_config",
    "track",
]

_give_lasting_names(
    __name__, [Chance, Consensus, FactorizationErrors, Match, Matches, Nearest, Pairs, Tracks]
)


def __getattr__(name: str) -> object:
    # Imported on demand, or ``python -m corrindex_rs.paper`` would run the module twice.
    if name in ("compat", "paper", "plot"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
