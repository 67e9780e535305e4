"""What many runs of one decomposition agree on, and the sign of a model that is degenerate."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _corrindex_rs as _rust
from ._align import aligned_to
from ._arrays import Array, Floats, Indices, phases, times_power_of_two, unit_columns, widened
from ._inputs import (
    Components,
    ComponentsLike,
    Model,
    as_components,
    as_runs,
    count,
    leading_tables,
    refuse_batch,
)
from ._match import as_options
from ._outputs import aligned_names, like_input, names_of
from ._progress import Progress, Report, with_progress
from ._runs import table_of

_OPTIONS = as_options("optimal", "cosine", signed=False, threshold=None, weight_penalty=False)
_MOST_ROUNDS = 20


class Consensus(NamedTuple):
    """What `consensus` finds.

    Attributes
    ----------
    medoid : int
        The run with the highest mean score against the others.
    aligned : list
        Every run in the order, signs and scales of `mean`, each in its own form. Zeros stand
        where a run lacks a component. A CP model still represents its own tensor.
    mean : ndarray or CP model
        The mean of the aligned runs, in the form of the medoid. In a CP model, a component that
        some runs lack is weakened in proportion.
    stability : ndarray
        For each component, its mean similarity to `mean` over the runs, with 0 where one lacks it.
    """

    medoid: int
    aligned: list[Any]
    mean: Any
    stability: Floats


def consensus(runs: Iterable[ComponentsLike], *, progress: Progress = None) -> Consensus:
    """Put many runs in one consistent order, and average them.

    Every run is aligned to one common model, which starts as the medoid and is replaced by the
    mean until no pair changes. It has as many components as the run with the most live ones.

    Parameters
    ----------
    runs : iterable of array_like or CP models
        They may differ in rank, and have dead components.
    progress
        As in `corr_index`.

    Returns
    -------
    Consensus

    Examples
    --------
    >>> found = consensus([[[1, 0], [0, 1]], [[0, -3], [2, 0]], [[5], [0]]])
    >>> found.mean
    array([[1., 0.],
           [0., 1.]])
    >>> found.stability.round(2)
    array([1.  , 0.67])
    """
    return with_progress(progress, _consensus, list(runs))


def _consensus(given: list[Any], report: Report) -> Consensus:
    tell = report or (lambda _: None)
    runs = as_runs(given, None)
    medoid = int(table_of(runs, "cosine", True, None, lambda done: tell(done / 2)).sum(1).argmax())
    common = _first_model(runs, medoid)
    orders: list[Indices] = []
    for done in range(_MOST_ROUNDS):
        tell(1 - 0.5 ** (done + 1))
        results = [aligned_to(common, _weighted_like(run, common), _OPTIONS) for run in runs]
        mean = _mean(common, [run for run, _ in results])
        common, before, orders = _revived(mean, common), orders, [order for _, order in results]
        if before and all(map(np.array_equal, before, orders)):
            break

    # Each component is named by the medoid, or else by the first named run that has it.
    names = None
    for at in [medoid, *range(len(runs))][::-1]:
        names = aligned_names(names, names_of(given[at]), orders[at]) or names
    leaders, aligned, stability = leading_tables(given), [], np.zeros(count(common))
    for original, run in zip(given, runs, strict=True):
        result, order = aligned_to(common, run, _OPTIONS)
        own_names = aligned_names(names, names_of(original), order)
        aligned.append(like_input(original, result, leaders, own_names))
        found = _rust.match_components(common, run, _OPTIONS, None)
        stability[found["a"]] += found["similarity"]
    return Consensus(
        medoid, aligned, like_input(given[medoid], mean, leaders, names), stability / len(runs)
    )


def _first_model(runs: list[Components], medoid: int) -> Components:
    """Return the medoid's live components, and then any others of the widest run."""
    live = [_columns(run, np.flatnonzero(_is_live(run))) for run in runs]
    widest = max(live, key=count)
    if not count(widest):
        raise ValueError("every component of every run is zero")
    own = live[medoid] if count(live[medoid]) else widest
    unmatched = _rust.match_components(own, widest, _OPTIONS, None)["unmatched_b"]
    both = zip(_parts(own), _parts(_columns(_weighted_like(widest, own), unmatched)), strict=True)
    return _rebuilt(own, [np.concatenate(parts, -1) for parts in both])


def _mean(common: Components, aligned: list[Components]) -> Components:
    """Average runs that have been aligned to `common`."""
    stacks = zip(*map(_parts, aligned), strict=True)
    means = [np.asarray(sum(widened(part) / len(aligned) for part in stack)) for stack in stacks]
    # Alignment gave the runs these norms, which averaging shrinks. Only the part of a CP model
    # that carries its magnitudes keeps its plain mean.
    for at in range(len(means) - isinstance(common, Model)):
        _, norms, exponents = unit_columns(widened(_parts(common)[at]))
        means[at] = times_power_of_two(unit_columns(means[at])[0] * norms, exponents)
    return _rebuilt(common, means)


def _revived(mean: Components, before: Components) -> Components:
    """Where the runs cancel exactly, keep the component that they were aligned to."""
    is_live, both = _is_live(mean), zip(_parts(mean), _parts(before), strict=True)
    return _rebuilt(mean, [np.where(is_live, new, old) for new, old in both])


def _parts(run: Components) -> list[Array]:
    if not isinstance(run, Model):
        return [run]
    return run.factors if run.weights is None else [*run.factors, run.weights]


def _rebuilt(like: Components, parts: list[Any]) -> Components:
    if not isinstance(like, Model):
        return np.asarray(parts[0])
    return Model(parts, None, []) if like.weights is None else Model(parts[:-1], parts[-1], [])


def _columns(run: Components, chosen: Indices) -> Components:
    return _rebuilt(run, [part[..., chosen] for part in _parts(run)])


def _is_live(run: Components) -> Array:
    return np.asarray(np.all([np.atleast_2d(part).any(0) for part in _parts(run)], 0))


def _weighted_like(run: Components, like: Components) -> Components:
    """Return the same model, with weights exactly if `like` has them."""
    if isinstance(run, Model) != isinstance(like, Model):
        raise ValueError("the runs must be all matrices or all CP models")
    if not isinstance(run, Model) or len(_parts(run)) == len(_parts(like)):
        return run
    if run.weights is None:
        return run._replace(weights=np.ones(count(run)))
    return Model([*run.factors[:-1], run.factors[-1] * run.weights], None, [])


def degeneracy(model: ComponentsLike) -> float:
    """Find how nearly two components of a CP model cancel each other.

    Parameters
    ----------
    model : CP model

    Returns
    -------
    float
        The most negative signed congruence between two live components, with the weights' signs.
        Near -1, two components grow in opposite directions. With one component it is 1.

    Examples
    --------
    >>> mode = [[1, 1], [0, 0.01]]
    >>> round(degeneracy(([1, -1], [mode, mode, mode])), 5)
    -0.99985
    """
    run = as_components(model, "A")
    if not isinstance(run, Model):
        refuse_batch(run, "model", "degeneracy", "a list of factor matrices")
    factors, weights, _ = run if isinstance(run, Model) else Model([run], None, [])
    if weights is not None and len(weights) != count(run):
        raise ValueError(f"the model has {count(run)} components, but {len(weights)} weights")
    signs = np.ones((1, count(run))) if weights is None else phases(weights)[None]
    # The most negative congruence is the largest with the negated model. A component's own is -1.
    own, negated = (Model([*factors, flip * signs], weights, []) for flip in (1, -1))
    (partners, similarity), _ = _rust.nearest(own, negated, "cosine", True, None)
    return -float(similarity[partners >= 0].max()) + 0.0
