"""Which component goes with which."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, read_pair
from .._input.arrays import Array, Floats, Indices
from .._input.axis import AxisLike
from .._input.components import Model
from .._input.operands import is_batch
from .._input.plain import plain_pair
from .._input.plain_frames import plain_frames
from .._input.tables import Join
from .._progress import Progress, with_progress
from .apply import Layout, applied
from .assign import Method
from .display import match_html
from .engine import choose_engine
from .matches import match_batch
from .options import Metric, Options, as_options
from .pairs import as_frame, first_few, mean_distance

if TYPE_CHECKING:
    import pandas as pd

_Value = TypeVar("_Value")


class Reading(NamedTuple):
    """How the two sides were read, which the core does not know."""

    names_a: Sequence[Any] | None = None
    names_b: Sequence[Any] | None = None
    skip_mode: tuple[int, ...] | None = None
    join: Join = "exact"
    axis: AxisLike = None


_PLAIN_READING = Reading()
_OPTIONS = "method", "metric", "signed", "threshold", "weight_penalty"


class _CoreField(Generic[_Value]):
    """A read-only field of the core's match. Its array is made when it is first asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, found: Match | None, owner: type | None = None) -> _Value:
        if found is None:
            return self  # type: ignore[return-value]
        value: _Value | None = found._fetched.get(self._name)
        if value is None:
            value = found._fetched[self._name] = getattr(found._core, self._name)
        return value

    def __set__(self, found: Match, value: object) -> None:
        raise AttributeError(f"cannot assign to field {self._name!r}")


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
        component costs. For CP models it is the factor match score. Under a distance it measures
        only the pairs' directions, so the printed result shows the distances in its place.
    error : float
        ``sum(1 - similarity)``, accurate near zero.
    precision, recall : float
        The number of pairs, divided by the number of live components in ``B``, and in ``A``.
    unmatched_a, unmatched_b : ndarray
        The live components that are in no pair.
    dead_a, dead_b : ndarray
        The components that are zero. Under a distance there are none: zero is a point.
    duals : tuple of ndarray, or None
        ``(u, v)`` that prove the optimum: ``u[i] + v[j]`` is at least the similarity of any live
        pair, and they sum to the total. They are zero for dead components, and not negative on the
        side with more live ones. It is None under another method, a threshold or a distance.
    names_a, names_b : sequence, or None
        The names of all the components, if they were given as tables.
    method, metric, signed, threshold, skip_mode, weight_penalty, join, axis
        The options that it was made with. `skip_mode` is a tuple of modes, or None.

    Examples
    --------
    >>> found = match([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0, 4], [0, 3], [-2, 0]])
    >>> found
    Match(score=0.6000, pairs=[0-1: 0.8000, 2-0: 1.0000], 1 unmatched_a)
    >>> found.a, found.b, found.correlation
    (array([0, 2]), array([1, 0]), array([ 0.8, -1. ]))
    """

    a = _CoreField[Indices]()
    b = _CoreField[Indices]()
    similarity = _CoreField[Floats]()
    correlation = _CoreField[Array]()
    distance = _CoreField[Floats | None]()
    score = _CoreField[float]()
    error = _CoreField[float]()
    precision = _CoreField[float]()
    recall = _CoreField[float]()
    unmatched_a = _CoreField[Indices]()
    unmatched_b = _CoreField[Indices]()
    dead_a = _CoreField[Indices]()
    dead_b = _CoreField[Indices]()
    duals = _CoreField[tuple[Floats, Floats] | None]()

    def __init__(
        self, core: _rust.Match, options: Options, reading: Reading = _PLAIN_READING
    ) -> None:
        self._core = core
        self._options = options
        self._reading = reading
        self._fetched: dict[str, Any] = {}

    @property
    def names_a(self) -> Sequence[Any] | None:
        """The names of all the components of ``A``, if it was a table."""
        return self._reading.names_a

    @property
    def names_b(self) -> Sequence[Any] | None:
        """The names of all the components of ``B``, if it was a table."""
        return self._reading.names_b

    @property
    def method(self) -> Method:
        """How the pairs were chosen."""
        return self._options.given_method

    @property
    def metric(self) -> Metric:
        """The correlation or the distance by which they were chosen."""
        return self._options.given_metric

    @property
    def signed(self) -> bool:
        """Whether similarity is the correlation's real part."""
        return self._options.signed

    @property
    def threshold(self) -> float | None:
        """The least similarity that a pair could have."""
        return self._options.threshold

    @property
    def weight_penalty(self) -> bool:
        """Whether unequal magnitudes lowered a similarity."""
        return self._options.weight_penalty

    @property
    def skip_mode(self) -> tuple[int, ...] | None:
        """The modes that were left out."""
        return self._reading.skip_mode

    @property
    def join(self) -> Join:
        """What was done with row labels that differ."""
        return self._reading.join

    @property
    def axis(self) -> AxisLike:
        """The axis that counted the components, if one was given."""
        return self._reading.axis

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
        self._require_one_to_one()
        return self._core.permutation()

    def apply(self, X: Any, axis: int | Hashable = -1, *, flip: bool = True) -> Any:
        """Put what travels with the components of ``B`` in the order of ``A``, as `align` does.

        Parameters
        ----------
        X : array_like, sparse array or table
            Scores, time courses or biases: one slice along `axis` for each component of ``B``.
            If both name their components, they are joined by name.
        axis : int or dimension name, default -1
            The axis of `X` that counts the components.
        flip : bool, default True
            Whether each slice also takes the sign or phase that `align` gives its component.
            Nothing is flipped under ``signed`` or a distance. For CP models, the sign is that of
            the whole component, with its weight.

        Returns
        -------
        ndarray, sparse array or table
            Zeros face an unmatched component of ``A``, and those of ``B`` follow at the end. A
            pandas, xarray or polars table stays one, and a sparse `X` stays sparse.

        Notes
        -----
        For matrices, ``m.apply(B)`` equals ``align(A, B, scale=False)``, unless the two settle a
        tie differently.

        With ``flip=False``, a table's columns keep their types, and may hold text or dates. If its
        rows are the components, such columns get missing values in place of zeros.

        Examples
        --------
        >>> found = match([[1, 0], [0, 1]], [[0, -2], [3, 0]])
        >>> found.apply([10, 20]), found.apply([10, 20], flip=False)
        (array([-20,  10]), array([20, 10]))
        """
        key = "flipped layout" if flip and not self._options.keeps_signs else "layout"
        if key not in self._fetched:
            self._require_one_to_one()
            core = self._core
            phases = None if key == "layout" else core.phases()
            names = self.names_a, self.names_b
            self._fetched[key] = Layout(core.sources(), phases, core.counts[1], *names)
        return applied(self._fetched[key], X, axis)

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

    def _repr_html_(self) -> str:
        return match_html(self)

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the fields by their public names, and so outlives any change of the core.
        from_core = [name for name, field in vars(Match).items() if isinstance(field, _CoreField)]
        state = {name: getattr(self, name) for name in (*from_core, *_OPTIONS, *Reading._fields)}
        state["_constant_b"] = self._core.constant_b.tolist()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._core = _rust.Match(state)
        self._options = as_options(**{name: state[name] for name in _OPTIONS})
        self._reading = Reading(**{name: state[name] for name in Reading._fields if name in state})
        self._fetched = {}

    def _require_one_to_one(self) -> None:
        if self.method == "column_max":
            raise ValueError('this needs one-to-one pairs, which method="column_max" does not give')


def match(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
    join: Join = "exact",
    progress: Progress = None,
) -> Match | Any:
    """Pair the components of two sets one to one.

    By default, the pairs have the largest possible total similarity. The *similarity* of two
    components is the absolute value of their correlation.

    Parameters
    ----------
    A, B, axis, skip_mode, join, progress
        As in `corr_index`.
    method : str, default "optimal"
        As in `assign`. A batch cannot take ``"column_max"``.
    metric : {"cosine", "pearson", "spearman", "euclidean", "sqeuclidean"}, default "cosine"
        The first three are as in `corr_index`. The last two are *distances*: they choose the pairs
        with the least total distance, or squared distance, between the unscaled components. The
        similarities that are reported are then cosines.
    signed : bool, default False
        Whether similarity is the correlation's real part, rather than its absolute value. The
        signs or phases of a CP model's weights then count.
    threshold : float, optional
        Forbids less similar pairs before solving. The largest total then wins, with components
        left unmatched as needed. Under a distance, the most pairs win, and then the least distance.
    weight_penalty : bool, default False
        Multiplies a pair's similarity by ``1 - abs(wa - wb) / max(wa, wb)``, where ``w`` is a
        component's whole magnitude: its weight times its norm in every mode.

    Returns
    -------
    Match or Matches
        A batch gives a `Matches`.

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
    >>> match(A, np.stack([A, A[:, [1, 2, 0]]])).partners
    array([[0, 1, 2],
           [2, 0, 1]])
    """
    options = as_options(method, metric, signed, threshold, weight_penalty)
    if progress is None and (plain := plain_pair(A, B, skip_mode, join, axis)):
        core = _rust.match_components(plain[0], plain[1], options, None)
        if skip_mode is None and axis is None:
            return Match(core, options)
        skipped = tuple(plain[0].skipped) if isinstance(plain[0], Model) else None
        return Match(core, options, Reading(skip_mode=skipped, axis=axis))
    if frames := plain_frames(A, B, skip_mode, join, axis):
        core = with_progress(progress, _rust.match_components, frames.a, frames.b, options)
        return Match(core, options, Reading(frames.names_a, frames.names_b))
    a, b = read_pair(A, B, skip_mode, join=join, metric=metric, axis=axis)
    if is_batch(a, b):
        return match_batch(a, b, options, progress)
    engine = choose_engine(a, b, metric, needs_sizes=options.needs_sizes)
    core = with_progress(progress, engine.match_components, options)
    return as_match(core, a, b, options, join, axis)


def as_match(
    core: _rust.Match, a: Argument, b: Argument, options: Options, join: Join, axis: AxisLike
) -> Match:
    """Add the labels of two sides to what the `core` has found."""
    # A component that is zero in the shared rows may not be zero in the others.
    core = core.keeping_all() if b.lacks_rows else core
    skipped = tuple(sorted(set(a.skipped))) if a.skipped else None
    return Match(core, options, Reading(a.names, b.names, skipped, join, axis))
