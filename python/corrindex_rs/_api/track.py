"""Following components along a sequence of windows, sessions or ranks."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, model_parts, read, read_all
from .._input.axis import AxisLike
from .._input.components import Components, Matrix, Model
from .._input.operands import operand
from .._input.plain import plain_pair
from .._input.tables import Join
from .._interop import axes_by_name
from .._progress import Progress, with_progress
from .consensus import Consensus
from .options import Metric, as_options
from .tracks import Members, StepForm, Tracks

Step: TypeAlias = ComponentsLike | Consensus
Steps: TypeAlias = Iterable[Step] | Mapping[Any, Step]


class _ReadSteps(NamedTuple):
    """For each step, its numbers, its components' names or None, and the way back to its form."""

    numbers: list[Components]
    names: list[Sequence[Any] | None]
    forms: list[StepForm]


def track(
    steps: Steps,
    *,
    threshold: float | None = None,
    metric: Metric = "cosine",
    signed: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Tracks:
    """Follow components along a sequence, by matching each step with the one before.

    A *track* is a chain of partners. A component with no partner in the step before starts a new
    one, and a track that has ended is never resumed.

    Parameters
    ----------
    steps : iterable or mapping
        Each step is a set of components as in `match`, or a `Consensus`, which stands for its
        ``mean``. They may differ in rank, and dead components are in no track. A mapping's keys,
        such as ranks or times, label the steps, and its order is theirs. The first axis of a
        stacked array counts steps, and that of a DataArray labels them too. Dask arrays are
        computed into memory.
    threshold : float, optional
        The least similarity that continues a track. Without it, tracks start and end only where
        the rank changes.
    axis : int or dimension name, optional
        As in `corr_index`, for each step. A `Consensus` keeps the one that it was made with.
    metric, signed, skip_mode, join, progress
        As in `match`. The rows of all the steps are joined together.

    Returns
    -------
    Tracks

    Examples
    --------
    >>> found = track([[[1], [1]], [[0, 2], [1, 1]]])
    >>> found.partners
    array([[ 0, -1],
           [ 1,  0]])
    >>> found.parents
    array([-1,  0])
    >>> track({"dawn": [[1, 0], [0, 1]], "dusk": [[0, -3], [2, 0]]}).aligned["dusk"]
    array([[3., 0.],
           [0., 2.]])
    """
    options = as_options("optimal", metric, signed, threshold, False)
    labels, given = _labelled(steps)
    read_steps = _plain_steps(given, skip_mode, join, axis)
    if read_steps is None:
        arguments = _arguments(given, labels, skip_mode, join, metric, axis)
        read_steps = _ReadSteps(
            numbers=[operand(step, None) for step in arguments],
            names=[step.names for step in arguments],
            forms=[functools.partial(step.like, names=None) for step in arguments],
        )
    fields = with_progress(progress, _rust.track, read_steps.numbers, options)
    members = Members(**fields.pop("members"))
    return Tracks(
        members,
        **fields,
        labels=labels,
        names=read_steps.names,
        forms=read_steps.forms,
        is_mapping=isinstance(steps, Mapping),
    )


def _labelled(steps: Steps) -> tuple[list[Hashable] | None, list[Any]]:
    """Return the labels of the steps, or None, and the steps."""
    if isinstance(steps, Consensus) or not isinstance(steps, Iterable):
        raise TypeError(
            f"steps must be a sequence or a mapping of sets, not one {type(steps).__name__}"
        )
    labels: list[Hashable] | None
    if isinstance(steps, Mapping):
        labels, given = list(steps), list(steps.values())
    else:
        first_axis = next(iter(axes_by_name(steps).values()), None)
        index = None if first_axis is None else first_axis.labels
        labels, given = None if index is None else list(index), list(steps)
    if not given:
        raise ValueError("there are no steps")
    return labels, given


def _plain_steps(
    given: list[Any], skip_mode: SkipMode, join: Join, axis: AxisLike
) -> _ReadSteps | None:
    """Return steps that the core can take as they are, which spares small ones most of the time."""
    if axis is not None:
        return None
    numbers: list[Components] = []
    forms: list[StepForm] = []
    for step in given:
        plain = plain_pair(step, step, skip_mode, join)
        if plain is None:
            return None
        numbers.append(plain[0])
        forms.append(_form_of_model(step) if isinstance(plain[0], Model) else _as_matrix)
    return _ReadSteps(numbers, [None] * len(given), forms)


def _as_matrix(parts: Sequence[Matrix]) -> Matrix:
    return parts[0]


def _form_of_model(plain: object) -> StepForm:
    """Return what makes a CP model like a `plain` one, from modes and any weights as one row."""
    model: Any = model_parts(plain)

    def form(parts: Sequence[Any]) -> Any:
        if model.weights is None:
            return model.form(None, parts)
        return model.form(parts[-1][0], parts[:-1])

    return form


def _arguments(
    given: list[Any],
    labels: list[Hashable] | None,
    skip_mode: SkipMode,
    join: Join,
    metric: Metric,
    axis: AxisLike,
) -> list[Argument]:
    """Read every step, with labelled rows in one common order."""
    skip_mode = list(skip_mode) if isinstance(skip_mode, Iterator) else skip_mode
    named: dict[str, object] = {}
    any_axis = axis
    for at, step in enumerate(given):
        name = f"step {at}" if labels is None else f"step {labels[at]} (at position {at})"
        if isinstance(step, Consensus):
            named[name] = read(step.mean, name, skip_mode, step._axis)
            any_axis = step._axis if any_axis is None else any_axis
        else:
            named[name] = read(step, name, skip_mode, axis)
    refusal = "track", "a list of factor matrices for a CP model"
    # The steps have their components last by now. An axis only says that maps are to be flattened.
    return read_all(named, skip_mode, *refusal, join=join, metric=metric, axis=any_axis)
