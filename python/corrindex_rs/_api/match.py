"""Which component goes with which."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, read_pair
from .._input.arrays import Floats, Indices, check_choice
from .._input.operands import operands
from .._input.tables import Join
from .._progress import Progress, with_progress
from .apply import applied, permutation_of
from .assign import METHODS, Method
from .linprog import cheapest_pairs
from .pairs import as_frame, first_few, mean_distance

if TYPE_CHECKING:
    import pandas as pd

Metric: TypeAlias = Literal["cosine", "pearson", "spearman", "euclidean", "sqeuclidean"]
DISTANCES = "euclidean", "sqeuclidean"
_METRICS = get_args(Metric)


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """What `match` finds.

    Attributes
    ----------
    a, b, similarity : ndarray
        The pairs, with `a` ascending: ``B[:, m.b]`` lines up with ``A[:, m.a]``.
    correlation : ndarray
        Each pair's signed or complex correlation.
    distance : ndarray, or None
        Each pair's Euclidean distance, if the metric is a distance.
    score : float
        ``similarity.sum()`` over the larger number of live components, so a missing or extra
        component costs. For CP models it is the factor match score.
    error : float
        ``sum(1 - similarity)``, accurate near zero.
    precision, recall : float
        The number of pairs over that of live components in ``B``, and in ``A``.
    unmatched_a, unmatched_b : ndarray
        The live components that are in no pair.
    dead_a, dead_b : ndarray
        The components that are zero. Under a distance there are none: zero is a point.
    duals : tuple of ndarray, or None
        For the optimal method with no threshold and no distance, ``(u, v)`` that prove
        it: ``u[i] + v[j]`` is at least the similarity of any live pair, and they sum to the
        total. They are zero for dead components, and not negative on the larger side.
    names_a, names_b : sequence, or None
        The names of all the components, if they were given as tables.
    method, metric, signed, threshold, skip_mode, weight_penalty, join
        The options that it was made with. `skip_mode` is a tuple of modes, or None.
    """

    a: Indices
    b: Indices
    similarity: Floats
    score: float
    error: float
    precision: float
    recall: float
    unmatched_a: Indices
    unmatched_b: Indices
    dead_a: Indices
    dead_b: Indices
    duals: tuple[Floats, Floats] | None
    names_a: Sequence[Any] | None = None
    names_b: Sequence[Any] | None = None
    method: Method = "optimal"
    metric: Metric = "cosine"
    signed: bool = False
    threshold: float | None = None
    skip_mode: tuple[int, ...] | None = None
    weight_penalty: bool = False
    correlation: Any = None
    distance: Floats | None = None
    join: Join = "exact"
    # Dead, but not known to be zero, so that `align` keeps them.
    _constant_b: Sequence[int] = ()

    @property
    def permutation(self) -> Indices:
        """All the indices of ``B``, with ``p[m.a] == m.b``, if both sides have as many components.

        The dead and unmatched ones fill the other places in order.

        Examples
        --------
        >>> import numpy as np
        >>> match(np.diag([0, 1, 1]), np.eye(3)).permutation
        array([0, 1, 2])
        """
        return permutation_of(self)

    def apply(self, X: Any, axis: int = -1, *, flip: bool = True) -> Any:
        """Put what travels with the components of ``B`` in the order of ``A``, as `align` does.

        Parameters
        ----------
        X : array_like, sparse array or table
            Scores, time courses or biases: one slice along `axis` for each component of ``B``.
            If both name their components, they are joined by name.
        axis : int, default -1
        flip : bool, default True
            Whether each slice also takes the sign or phase that `align` gives its component.
            Where signs count, under `signed` or a distance, there is none.

        Returns
        -------
        ndarray, sparse array or table
            Zeros face an unmatched component of ``A``, and those of ``B`` follow at the end. A
            sparse `X` gives the same kind of sparse result.

        Examples
        --------
        >>> found = match([[1, 0], [0, 1]], [[0, -2], [3, 0]])
        >>> found.apply([10, 20]), found.apply([10, 20], flip=False)
        (array([-20,  10]), array([20, 10]))
        """
        return applied(self, X, axis, flip and not (self.signed or self.metric in DISTANCES))

    def to_frame(self) -> pd.DataFrame:
        """Return the pairs as a pandas DataFrame, by name where the components have names.

        Under a distance, each pair also has its ``distance``.

        Examples
        --------
        >>> match([[1, 0], [0, 1]], [[0, 2], [3, 0]]).to_frame()
           a  b  similarity
        0  0  1         1.0
        1  1  0         1.0
        """
        return as_frame(self) if self.distance is None else as_frame(self, distance=self.distance)

    def __repr__(self) -> str:
        if self.distance is None:
            fields = [f"score={self.score:.4f}", f"pairs={first_few(self)}"]
        else:
            # The score is made of cosines, and can be 1 for points that lie far apart.
            fields = [f"distances={first_few(self, self.distance)}"]
            if len(self.distance):
                fields.insert(0, f"mean distance={mean_distance(self.distance):.4g}")
        for name in ("unmatched_a", "unmatched_b", "dead_a", "dead_b"):
            if size := len(getattr(self, name)):
                fields.append(f"{size} {name}")
        return f"Match({', '.join(fields)})"


class Options(NamedTuple):
    """How to choose pairs, in the form that the binding takes."""

    method: str
    metric: str
    signed: bool
    # "similarity", or one of the distances.
    criterion: str
    threshold: float | None
    weight_penalty: bool
    solver: Callable[[Floats], list[tuple[int, int]]] | None

    @property
    def is_distance(self) -> bool:
        """Whether pairs are chosen by a distance."""
        return self.criterion in DISTANCES


def as_threshold(threshold: float | None) -> float | None:
    """Check a least similarity."""
    if threshold is not None and not -1 <= threshold <= 1:
        raise ValueError(f"threshold is a similarity, from -1 to 1, not {threshold}")
    return None if threshold is None else float(threshold)


def rescales(scale: bool | None, options: Options) -> bool:
    """Settle the default of `scale`. Under a distance, magnitudes are what is being compared."""
    return not options.is_distance if scale is None else bool(scale)


def as_options(
    method: Method, metric: Metric, signed: bool, threshold: float | None, weight_penalty: bool
) -> Options:
    """Check the arguments that `match` and `align` share."""
    check_choice("method", method, METHODS)
    check_choice("metric", metric, _METRICS)
    return Options(
        "optimal" if method == "linprog" else method,
        "cosine" if metric in DISTANCES else metric,
        bool(signed),
        metric if metric in DISTANCES else "similarity",
        as_threshold(threshold),
        bool(weight_penalty),
        cheapest_pairs if method == "linprog" else None,
    )


def match(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
    join: Join = "exact",
    progress: Progress = None,
) -> Match:
    """Pair the components of two sets one to one.

    A large N x K matrix is stored only where it is smaller than the input, by ``"auction"`` and
    ``"linprog"``.

    Parameters
    ----------
    A, B, skip_mode, join, progress
        As in `corr_index`, but not batches.
    method : str, default "optimal"
        As in `assign`.
    metric : {"cosine", "pearson", "spearman", "euclidean", "sqeuclidean"}, default "cosine"
        As in `corr_index`. The last two choose the pairs with the least total distance, or squared
        distance, between the unscaled components. Similarities are then cosines: for the origin,
        1 with itself and 0 with the rest.
    signed : bool, default False
        Whether similarity is the correlation's real part, rather than its absolute value. The
        signs or phases of a CP model's weights then count.
    threshold : float, optional
        Forbids less similar pairs before solving. The largest total then wins, with components
        left unmatched as needed; under a distance, the most pairs and then the least distance.
    weight_penalty : bool, default False
        Multiplies a pair's similarity by ``1 - abs(wa - wb) / max(wa, wb)``, where ``w`` is a
        component's whole magnitude: its weight times its norm in every mode.

    Returns
    -------
    Match

    Examples
    --------
    >>> import numpy as np
    >>> A = np.eye(3)
    >>> match(A, A[:, [1, 2, 0]]).b
    array([2, 0, 1])
    >>> match(A, A[:, :1])
    Match(score=0.3333, pairs=[0-0: 1.0000], 2 unmatched_a)
    >>> match([[1, 5, 9]], [[90, 20, 50]], metric="sqeuclidean")
    Match(mean distance=48.33, distances=[0-1: 19, 1-2: 45, 2-0: 81])
    """
    for_batches = "assign(abs(correlation(A, B))) or align"
    a, b = read_pair(A, B, skip_mode, "match", for_batches, join=join, metric=metric)
    options = as_options(method, metric, signed, threshold, weight_penalty)
    needs_sizes = options.is_distance or options.weight_penalty
    if sides := operands(a, b, metric, needs_sizes):
        fields = with_progress(progress, _rust.match_components, *sides, options)
    else:
        from .. import _dask

        cluster = _dask.cluster(a, b, options.metric, options.is_distance, needs_sizes)
        fields = with_progress(progress, cluster.match_components, options)
    return as_match(fields, a, b, options, method=method, metric=metric, join=join)


def as_match(
    fields: dict[str, Any], a: Argument, b: Argument, options: Options, **given: Any
) -> Match:
    """Complete the `fields` that the core has found."""
    if b.lacks_rows:
        constant = fields.get("_constant_b", [])
        fields["_constant_b"] = [*constant, *sorted({*fields["dead_b"]} - {*constant})]
    fields["precision"] = len(fields["a"]) / max(b.rank - len(fields["dead_b"]), 1)
    fields["recall"] = len(fields["a"]) / max(a.rank - len(fields["dead_a"]), 1)
    # A frozen dataclass sets its fields one by one, which takes a tenth of a small call.
    found = object.__new__(Match)
    vars(found).update(
        fields,
        **given,
        names_a=a.names,
        names_b=b.names,
        signed=options.signed,
        threshold=options.threshold,
        skip_mode=tuple(sorted(set(a.skipped))) if a.skipped else None,
        weight_penalty=options.weight_penalty,
    )
    return found
