"""What many runs of one decomposition agree on, and the sign of a model that is degenerate."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _corrindex_rs as _rust
from ._arrays import Floats, phases
from ._components import Model
from ._inputs import ComponentsLike, read_all, read_runs
from ._progress import Progress, with_progress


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
        For each component, the similarity of each run's to the mean of the other runs', averaged
        over the runs. It counts as 0 where a run lacks the component, or no other has it.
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
    given = read_runs(runs, None)
    parts = [run.arrays() for run in given]
    is_complex = any(part.dtype.kind == "c" for own in parts for part in own)
    models = [run.assembled(own) for run, own in zip(given, parts, strict=True)]
    medoid, mean, aligned, sources, stability = with_progress(
        progress, _rust.consensus, models, is_complex
    )
    # Each component is named by the medoid, or else by the first named run that has it.
    names = None
    for at in [medoid, *range(len(given))][::-1]:
        names = given[at].aligned_names(names, sources[at]) or names
    results = zip(given, aligned, sources, strict=True)
    tables = [run.like(own, run.aligned_names(names, order)) for run, own, order in results]
    return Consensus(medoid, tables, given[medoid].like(mean, names), stability)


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
    (given,) = read_all({"A": model}, None, "degeneracy", "a list of factor matrices")
    factors = given.arrays("cosine")
    weights = factors.pop()[0] if given.weights else np.ones(given.rank)
    if len(weights) != given.rank:
        raise ValueError(f"the model has {given.rank} components, but {len(weights)} weights")
    # The most negative congruence is the largest with the negated model. A component's own is -1.
    own, negated = (Model([*factors, s * phases(weights)[None]], weights, []) for s in (1, -1))
    (partners, similarity), _ = _rust.nearest(own, negated, "cosine", True, None)
    return -float(similarity[partners >= 0].max()) + 0.0
