"""Each component's several most similar partners."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from .._input.arguments import ComponentsLike, SkipMode, read_all
from .._input.arrays import Array, Floats, Indices
from .._input.axis import AxisLike
from .._input.components import count
from .._input.plain import plain_pair
from .._input.tables import Join
from .._progress import Progress, with_progress
from .display import pairs_html
from .engine import InProcess, choose_engine
from .index import Metric
from .options import as_threshold
from .pairs import as_frame, first_few

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """What `neighbors` finds. Its `len` is the number of pairs.

    Attributes
    ----------
    a, b, similarity : ndarray
        One entry a pair: `a` ascending, then the best first, then the lowest `b`.
    correlation : ndarray
        Each pair's signed or complex correlation.
    shape : tuple of int
        The numbers of components, N and K, dead ones included.
    names_a, names_b : sequence, or None
        The names of all the components, if they were given as tables.
    """

    a: Indices
    b: Indices
    similarity: Floats
    correlation: Array
    shape: tuple[int, int]
    names_a: Sequence[Any] | None
    names_b: Sequence[Any] | None

    def to_frame(self) -> pd.DataFrame:
        """Return the pairs as a pandas DataFrame, by name where the components have names.

        Examples
        --------
        >>> neighbors([[1], [0]], [[-3, 0], [4, 1]], k=1).to_frame()
           a  b  similarity  correlation
        0  0  0         0.6         -0.6
        """
        return as_frame(self, correlation=self.correlation)

    def to_sparse(self) -> Any:
        """Return the similarities as an N x K `scipy.sparse.csr_array`.

        Examples
        --------
        >>> neighbors([[1], [0]], [[-3, 0], [4, 1]], k=1).to_sparse().toarray()
        array([[0.6, 0. ]])
        """
        from scipy.sparse import csr_array

        return csr_array((self.similarity, (self.a, self.b)), shape=self.shape)

    def __len__(self) -> int:
        return len(self.a)

    def __repr__(self) -> str:
        return f"Pairs({first_few(self)})"

    def _repr_html_(self) -> str:
        return pairs_html(self)


class Wanted(NamedTuple):
    """Which pairs to keep, in the form that the binding takes."""

    k: int | None
    threshold: float | None
    mutual: bool
    signed: bool


def neighbors(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    k: int | None = None,
    threshold: float | None = None,
    mutual: bool = False,
    metric: Metric = "cosine",
    signed: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Pairs:
    """Find each component's most similar partners, exactly.

    Dead components are in no pair.

    Parameters
    ----------
    A, B, metric, axis, skip_mode, join, progress
        As in `corr_index`, but not batches. Without `B`, the partners come from `A`: a component
        is never its own neighbor, but its duplicate is.
    k : int, optional
        The most partners of each component of `A`. It is 5 unless there is a `threshold`.
    threshold : float, optional
        The least similarity of a pair.
    mutual : bool, default False
        Keeps a pair only if each is among the other's `k` best.
    signed : bool, default False
        Whether similarity is the correlation's real part, rather than its absolute value.

    Returns
    -------
    Pairs

    Raises
    ------
    MemoryError
        If so many pairs reach the threshold that they would not fit. Give `k` too.

    Examples
    --------
    >>> neighbors([[1, 0], [0, 1]], [[0, 4, 3], [-2, 3, 4]], k=2)
    Pairs([0-1: 0.8000, 0-2: 0.6000, 1-0: 1.0000, 1-2: 0.8000])
    >>> neighbors([[1, -2, 0], [0, 0, 1]], threshold=0.9)
    Pairs([0-1: 1.0000, 1-0: 1.0000])
    """
    if k is not None and (k := min(operator.index(k), sys.maxsize)) < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    wanted, is_one_set = Wanted(k, as_threshold(threshold), bool(mutual), bool(signed)), B is None
    if plain := plain_pair(A, A if is_one_set else B, skip_mode, join, axis):
        found = with_progress(progress, InProcess(*plain, metric).neighbors, wanted, is_one_set)
        return Pairs(*found, (count(plain[0]), count(plain[1])), None, None)
    named: dict[str, object] = {"A": A} if B is None else {"A": A, "B": B}
    sides = read_all(
        named, skip_mode, "neighbors", "correlation", join=join, metric=metric, axis=axis
    )
    a, b = sides[0], sides[-1]
    found = with_progress(progress, choose_engine(a, b, metric).neighbors, wanted, is_one_set)
    return Pairs(*found, (a.rank, b.rank), a.names, b.names)
