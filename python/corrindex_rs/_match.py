"""Which component goes with which."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from . import _corrindex_rs as _rust
from ._arrays import Floats, Indices, check_choice
from ._assign import METHODS, Method
from ._inputs import Components, ComponentsLike, Model, SkipMode, as_single_pair, count
from ._linprog import cheapest_pairs
from ._progress import Progress, with_progress

if TYPE_CHECKING:
    import pandas as pd

Metric: TypeAlias = Literal["cosine", "euclidean"]

_PAIRS_IN_REPR = 6


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """What `match` finds.

    Attributes
    ----------
    a, b, similarity : ndarray
        The pairs, with `a` ascending: ``B[:, m.b]`` lines up with ``A[:, m.a]``.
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
        The components that are zero.
    duals : tuple of ndarray, or None
        For the optimal method with no threshold and not ``"euclidean"``, ``(u, v)`` that prove
        it: ``u[i] + v[j]`` is at least the similarity of any live pair, and they sum to the
        total. They are zero for dead components, and not negative on the larger side.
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

    def to_frame(self) -> "pd.DataFrame":
        """Return the pairs as a pandas DataFrame.

        Examples
        --------
        >>> match([[1, 0], [0, 1]], [[0, 2], [3, 0]]).to_frame()
           a  b  similarity
        0  0  1         1.0
        1  1  0         1.0
        """
        import pandas as pd

        return pd.DataFrame({"a": self.a, "b": self.b, "similarity": self.similarity})

    def __repr__(self) -> str:
        shown = zip(self.a[:_PAIRS_IN_REPR], self.b, self.similarity, strict=False)
        pairs = [f"{a}-{b}: {similarity:.4f}" for a, b, similarity in shown]
        if len(self.a) > _PAIRS_IN_REPR:
            pairs.append(f"... {len(self.a) - _PAIRS_IN_REPR} more")
        fields = [f"score={self.score:.4f}", f"pairs=[{', '.join(pairs)}]"]
        for name in ("unmatched_a", "unmatched_b", "dead_a", "dead_b"):
            if size := len(getattr(self, name)):
                fields.append(f"{size} {name}")
        return f"Match({', '.join(fields)})"


class Options(NamedTuple):
    """How to choose pairs, in the form that the binding takes."""

    method: str
    signed: bool
    euclidean: bool
    threshold: float | None
    weight_penalty: bool
    solver: Callable[[Floats], list[tuple[int, int]]] | None


def as_options(
    method: Method, metric: Metric, signed: bool, threshold: float | None, weight_penalty: bool
) -> Options:
    """Check the arguments that `match` and `align` share."""
    check_choice("method", method, METHODS)
    check_choice("metric", metric, get_args(Metric))
    if threshold is not None and not -1 <= threshold <= 1:
        raise ValueError(f"threshold is a similarity, from -1 to 1, not {threshold}")
    return Options(
        "optimal" if method == "linprog" else method,
        bool(signed),
        metric == "euclidean",
        None if threshold is None else float(threshold),
        bool(weight_penalty),
        cheapest_pairs if method == "linprog" else None,
    )


def for_metric(components: Components, metric: Metric) -> Components:
    """Move the weights' signs into a mode, as a distance between rank-one terms depends on them."""
    if metric != "euclidean" or not isinstance(components, Model):
        return components
    factors, weights, skipped = components
    mode = next((at for at in range(len(factors)) if at not in skipped), None)
    if weights is None or mode is None:
        return components
    if weights.shape != factors[mode].shape[1:] or not np.isfinite(weights).all():
        return components  # for the core to refuse
    sizes = np.abs(weights)
    signed = factors[mode] * np.divide(weights, sizes, out=np.ones_like(weights), where=sizes > 0)
    return Model([*factors[:mode], signed, *factors[mode + 1 :]], sizes, skipped)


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
    progress: Progress = None,
) -> Match:
    """Pair the components of two sets one to one.

    On large input the N x K matrix is never stored, except by ``"auction"`` and ``"linprog"``.

    Parameters
    ----------
    A, B, skip_mode, progress
        As in `corr_index`, but not batches.
    method : str, default "optimal"
        As in `assign`.
    metric : {"cosine", "euclidean"}, default "cosine"
        ``"euclidean"`` chooses pairs by the distance between the unscaled components. The
        reported similarity is still the cosine.
    signed : bool, default False
        Whether similarity is the correlation's real part, rather than its absolute value.
    threshold : float, optional
        Forbids less similar pairs before solving. The largest total then wins, with components
        left unmatched as needed; under ``"euclidean"``, the most pairs and then the least distance.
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
    """
    options = as_options(method, metric, signed, threshold, weight_penalty)
    a, b = as_single_pair(A, B, skip_mode, "match", "assign(abs(correlation(A, B))) or align")
    a, b = for_metric(a, metric), for_metric(b, metric)
    fields = with_progress(progress, _rust.match_components, a, b, options)
    pairs = len(fields["a"])
    live_a, live_b = count(a) - len(fields["dead_a"]), count(b) - len(fields["dead_b"])
    return Match(**fields, precision=pairs / max(live_b, 1), recall=pairs / max(live_a, 1))
