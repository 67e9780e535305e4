"""CorrIndex, the correlation matrix and nearest partners."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias, cast

from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arguments import ComponentsLike, SkipMode, read_all, read_pair
from .._input.arrays import Array, Floats, Indices
from .._input.axis import AxisLike
from .._input.components import Components, Operand, broadcast
from .._input.operands import is_batch, operand
from .._input.plain import is_plain_matrix, plain_pair
from .._input.plain_frames import plain_frames
from .._input.tables import Join, read_table
from .._progress import Progress, with_progress
from .display import nearest_html
from .engine import Engine, InProcess, choose_engine
from .marked import dead_lines, marked_by_sides
from .pairs import first_partners

Metric: TypeAlias = Literal["cosine", "pearson", "spearman"]


class Nearest(NamedTuple):
    """What `nearest` finds. A dead component has partner -1 and similarity 0.

    Attributes
    ----------
    a_to_b, a_similarity : ndarray of shape (N,)
        For each component of ``A``, the most similar one of ``B``, and that similarity.
    b_to_a, b_similarity : ndarray of shape (K,)
        The same for each component of ``B``.
    """

    a_to_b: Indices
    a_similarity: Floats
    b_to_a: Indices
    b_similarity: Floats

    def __repr__(self) -> str:
        of_a = first_partners(self.a_to_b, self.a_similarity)
        of_b = first_partners(self.b_to_a, self.b_similarity)
        return f"Nearest(a_to_b={of_a}, b_to_a={of_b})"

    def _repr_html_(self) -> str:
        return nearest_html(self)


def corr_index(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    metric: Metric = "cosine",
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
    progress: Progress = None,
) -> float | Any:
    """Measure how far two sets of components are from being the same.

    With ``C = correlation(A, B)``, the index is::

        (sum_i (1 - max_j |C_ij|) + sum_j (1 - max_i |C_ij|)) / (N + K)

    It ignores order, scale, sign and phase. It does not count a repeated component, as `match`
    does. The manual compares :doc:`the measures </measures>`.

    Parameters
    ----------
    A, B : array_like or CP model
        The reference and the estimate, of shapes (M, N) and (M, K), with components as columns.
        Arrays with more axes are batches, broadcast as in `numpy.matmul`. A CP model is a list of
        factor matrices or ``(weights, factors)``. Tables, sparse matrices, Dask arrays and fitted
        estimators are :doc:`inputs </inputs>` too. Components that are zero are left out.
    metric : {"cosine", "pearson", "spearman"}, default "cosine"
        The correlation of two columns. Under the last two, a constant column is left out.
    axis : int or dimension name, optional
        The axis that counts the components, in each array or factor matrix. All the other axes
        are then one component's entries, joined by label where they have labels, so there is no
        batch. ``axis=0`` reads components in rows, and ``axis="mode"`` reads maps.
    skip_mode : int or sequence of int, optional
        Modes of a CP model to leave out.
    join : {"exact", "inner", "outer"}, default "exact"
        What to do where the row labels of :doc:`tables </tables>` differ: refuse them, keep the
        shared ones, or keep them all, with zeros where a table lacks one.
    progress : True or callable, optional
        True shows a tqdm bar. A callable gets ``(done, total)`` about 20 times a second, or with
        Dask after each wave of tasks, and can stop the call by raising.

    Returns
    -------
    float, or ndarray for a batch
        From 0, for the same components, to 1, for orthogonal ones.

    Raises
    ------
    ValueError
        If the shapes do not fit, a value is NaN, infinite or masked, or all components are zero.

    Warns
    -----
    UserWarning
        If there are so few rows and so many columns that any two sets would match.

    Examples
    --------
    >>> corr_index([[1, 0], [0, 1]], [[0, 2], [-3, 0]])
    0.0
    >>> corr_index([[1, 0], [0, 1]], [[1, 1], [0, 0]])
    0.25
    >>> corr_index([[1, 2, 3]], [[-2, -4, -6]], axis=0)
    0.0
    """
    if progress is None and (plain := plain_pair(A, B, skip_mode, join, axis)):
        return _rust.corr_index(plain[0], plain[1], metric, None)
    if frames := plain_frames(A, B, skip_mode, join, axis):
        return with_progress(progress, _rust.corr_index, frames.a, frames.b, metric)
    a, b = read_pair(A, B, skip_mode, join=join, metric=metric, axis=axis)
    if is_batch(a, b):
        left, right, _ = broadcast(a.components(metric), b.components(metric))
        return with_progress(progress, _rust.corr_index_batch, left, right, metric)
    return with_progress(progress, choose_engine(a, b, metric).corr_index)


def correlation(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    metric: Metric = "cosine",
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> Array:
    """Compute the correlation of every component of `A` with every component of `B`.

    Parameters
    ----------
    A, B, metric, axis, skip_mode, join
        As in `corr_index`.

    Returns
    -------
    ndarray of shape (..., N, K)
        ``A.conj().T @ B`` for unit columns, with zeros for dead ones. For CP models, it is the
        element-wise product over the modes and the weights' signs or phases. It is computed in
        float64, and rounded to single precision if that holds both inputs' dtypes exactly.
        Unless it is a batch, it remembers any dead components for `corr_index_from_correlation`.

    Examples
    --------
    >>> correlation([[2], [0]], [[-1, 3], [0, 4]])
    array([[-1. ,  0.6]])
    """
    if plain := plain_pair(A, B, skip_mode, join, axis):
        return _marked_correlation(*plain, metric)
    if frames := plain_frames(A, B, skip_mode, join, axis):
        return _marked_correlation(frames.a, frames.b, metric)
    a, b = read_pair(A, B, skip_mode, join=join, metric=metric, axis=axis)
    if is_batch(a, b):
        left, right, _ = broadcast(a.components(metric), b.components(metric))
        return _rust.correlation_batch(left, right, metric, needs_double=False)
    return _marked_correlation(operand(a, metric), operand(b, metric), metric)


def _marked_correlation(a: Components, b: Components, metric: str) -> Array:
    correlations, may_have_dead = _rust.correlation(a, b, metric, needs_double=False)
    return marked_by_sides(correlations, a, b, metric) if may_have_dead else correlations


def correlation_of(a: Operand, b: Operand, metric: str = "cosine") -> Array:
    """Like `correlation` for two sides that have been read, in double precision and unmarked."""
    return _rust.correlation(a, b, metric, needs_double=True)[0]


def corr_index_from_correlation(C: ArrayLike) -> float:
    """Compute the index of a given correlation matrix.

    Parameters
    ----------
    C : array_like of shape (N, K)
        Real or complex. Every row and column counts, a zero one too. Only the results of
        `correlation` and `correlation_from_chunks` know their dead components, which are left out.

    Returns
    -------
    float
        The mean of ``abs(max(abs(line)) - 1)`` over the rows and the columns.

    Notes
    -----
    A matrix that knows of dead components is a subclass of ``ndarray``. It keeps that knowledge
    through ``abs``, ``.T``, indexing, copying and pickling. `numpy.asarray` and `numpy.save` give
    the plain matrix, in which every row and column counts.

    Examples
    --------
    >>> round(corr_index_from_correlation([[0.8, 0.3, 0.1], [0.85, 0.9, 0.5], [0.5, 0.2, 0.7]]), 7)
    0.1916667
    """
    if is_plain_matrix(C):
        return _rust.corr_index_from_correlation(cast(Array, C), [], [])
    named = {"C": read_table(C, "C").values}
    (given,) = read_all(named, None, "corr_index_from_correlation", "corr_index")
    return _rust.corr_index_from_correlation(given.modes[0].numbers(), *dead_lines(C))


def nearest(
    A: ComponentsLike,
    B: ComponentsLike,
    signed: bool = False,
    *,
    metric: Metric = "cosine",
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Nearest:
    """Find each component's most similar partner in the other set.

    Partners may repeat; `match` pairs components one to one.

    Parameters
    ----------
    A, B, metric, axis, skip_mode, join, progress
        As in `corr_index`, but not batches.
    signed : bool, default False
        Whether similarity is the correlation's real part, rather than its absolute value.

    Returns
    -------
    Nearest
        A tie goes to the lowest index. ``a_similarity[a_to_b >= 0].mean()`` is the "mean max
        cosine similarity" of the live components.

    Examples
    --------
    >>> found = nearest([[1, 0], [0, 1]], [[0, 4, 1], [-2, 3, 1]])
    >>> found.a_to_b, found.a_similarity
    (array([1, 0]), array([0.8, 1. ]))
    """
    if plain := plain_pair(A, B, skip_mode, join, axis):
        engine: Engine = InProcess(*plain, metric)
    else:
        a, b = read_pair(
            A, B, skip_mode, "nearest", "correlation", join=join, metric=metric, axis=axis
        )
        engine = choose_engine(a, b, metric)
    of_a, of_b = with_progress(progress, engine.nearest, bool(signed))
    return Nearest(*of_a, *of_b)
