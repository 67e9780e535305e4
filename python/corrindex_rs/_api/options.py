"""The options that say how pairs are chosen, which every call that matches shares."""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias, cast, get_args

from .._input.arrays import Floats, check_choice
from .assign import METHODS, Method
from .linprog import cheapest_pairs

Metric: TypeAlias = Literal["cosine", "pearson", "spearman", "euclidean", "sqeuclidean"]
DISTANCES = "euclidean", "sqeuclidean"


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

    @property
    def needs_sizes(self) -> bool:
        """Whether magnitudes count, so that no column may be rescaled or shifted as it is read."""
        return self.is_distance or self.weight_penalty

    @property
    def keeps_signs(self) -> bool:
        """Whether a component is unlike its negative."""
        return self.signed or self.is_distance

    @property
    def given_method(self) -> Method:
        """The method by the name that the caller gave."""
        return cast(Method, self.method) if self.solver is None else "linprog"

    @property
    def given_metric(self) -> Metric:
        """The metric by the name that the caller gave, which may be that of a distance."""
        return cast(Metric, self.criterion if self.is_distance else self.metric)


def as_threshold(threshold: float | None) -> float | None:
    """Check a least similarity."""
    if threshold is not None and not -1 <= threshold <= 1:
        raise ValueError(f"threshold is a similarity, from -1 to 1, not {threshold}")
    return None if threshold is None else float(threshold)


def rescales(scale: bool | None, options: Options, *, is_rotated: bool = False) -> bool:
    """Settle the default of `scale`. Under a distance or a rotation, magnitudes are compared."""
    if scale is None:
        return options.criterion not in DISTANCES and not is_rotated
    return bool(scale)


def as_options(
    method: Method, metric: Metric, signed: bool, threshold: float | None, weight_penalty: bool
) -> Options:
    """Check the arguments that `match` and `align` share."""
    try:
        return _checked(method, metric, signed, threshold, weight_penalty)
    except TypeError:
        # An argument such as an array cannot be looked up, and gets its answer or error below.
        pass
    return _checked.__wrapped__(method, metric, signed, threshold, weight_penalty)


# The checks would take a third of a small call.
@functools.lru_cache(typed=True)
def _checked(
    method: Method, metric: Metric, signed: bool, threshold: float | None, weight_penalty: bool
) -> Options:
    check_choice("method", method, METHODS)
    check_choice("metric", metric, get_args(Metric))
    return Options(
        method="optimal" if method == "linprog" else method,
        metric="cosine" if metric in DISTANCES else metric,
        signed=bool(signed),
        criterion=metric if metric in DISTANCES else "similarity",
        threshold=as_threshold(threshold),
        weight_penalty=bool(weight_penalty),
        solver=cheapest_pairs if method == "linprog" else None,
    )
