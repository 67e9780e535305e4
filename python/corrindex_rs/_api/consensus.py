"""What many runs of one decomposition agree on, and the sign of a model that is degenerate."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arguments import ComponentsLike, SkipMode, read_all, read_runs
from .._input.arrays import Array, Floats, Indices
from .._input.components import Csc, Matrix, parts_of
from .._input.operands import operand
from .._input.tables import Join
from .._progress import Progress, with_progress
from .options import Metric, as_options, rescales


class _Fields(NamedTuple):
    medoid: int
    aligned: list[Any]
    mean: Any
    stability: Floats


class Consensus(_Fields):
    """What `consensus` finds. It unpacks into its first four attributes.

    Attributes
    ----------
    medoid : int
        The run with the highest mean score against the others or, given a reference, against
        `mean`. Under a distance, the one with the least mean distance.
    aligned : list
        Every run in the order, signs and scales of `mean`, each in its own form. Zeros stand
        where a run lacks a component. A CP model still represents its own tensor, less any
        component that a constant column makes dead. What was sparse stays sparse.
    mean : ndarray, sparse matrix or CP model
        The mean of the aligned runs, in the form of the reference or else the medoid. Where runs
        are scaled, its columns get their norms back, and in a CP model a component that some runs
        lack is weakened in proportion. It is sparse if every run and any reference are, and then
        has a value wherever an aligned run has one. The same holds for each mode of a CP model.
    stability : ndarray
        For each component, the mean of its `similarities`.
    similarities : ndarray of shape (runs, components)
        The similarity of each run's component to the mean of the other runs' unit components. It
        is 0 where the run lacks the component, or no other has it. Under a distance it is a cosine.
    partners : ndarray of shape (runs, components)
        Which of its own components each run has there, or -1.
    """

    similarities: Floats
    partners: Indices

    def _replace(self, **changes: Any) -> Consensus:
        new = super()._replace(**changes)
        vars(new).update(vars(self))
        return new


def consensus(
    runs: Iterable[ComponentsLike],
    *,
    metric: Metric = "cosine",
    signed: bool = False,
    skip_mode: SkipMode = None,
    threshold: float | None = None,
    scale: bool | None = None,
    reference: int | ComponentsLike | None = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Consensus:
    """Put many runs in one consistent order, and average them.

    Every run is aligned to one common model, which starts as the medoid and is replaced by the
    mean until no pair changes. A component that finds no partner in it is added to it.

    Parameters
    ----------
    runs : iterable of array_like, sparse matrices or CP models
        They may differ in rank, and have dead components, which are left out.
    metric, signed, skip_mode, join, progress
        As in `match`. Where signs count, no column of a matrix is flipped; the modes of a CP model
        are, in ways that leave its terms as they are. A skipped mode is averaged too, unless its
        length differs between runs: the mean then has constant columns that keep only its norms.
    threshold : float, optional
        A component less similar than this to every free one of the consensus starts a new one.
    scale : bool, optional
        Whether each run takes the norms of the consensus. By default it does, except under a
        distance. If not, runs keep their own magnitudes, and the mean is the plain one of the runs
        that have the component. Either way, the modes of a CP model are averaged apart from its
        magnitudes, so that no run's scales or signs change their directions.
    reference : int, array_like or CP model, optional
        A run's position, or a model that is not itself averaged. It sets the order and signs:
        each run is matched with it alone, so the time grows only in step with the runs.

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
    >>> consensus([[[2, 10]], [[12, 4]]], metric="sqeuclidean").mean
    array([[ 3., 11.]])
    """
    options = as_options("optimal", metric, signed, threshold, False)
    if isinstance(reference, bool):
        raise TypeError("reference must be a run's position or a model, not True or False")
    position = int(reference) if isinstance(reference, int | np.integer) else None
    every = read_runs(runs, skip_mode, join, metric, reference if position is None else None)
    models = [operand(run, None) for run in every]
    is_complex = any(part.dtype.kind == "c" for model in models for part in parts_of(model))
    has_model = reference is not None and position is None
    if has_model:
        given, model = every[1:], models.pop(0)
    else:
        given, model = every, None
    if position is not None:
        if not -len(given) <= position < len(given):
            raise ValueError(f"reference={position} is out of range: there are {len(given)} runs")
        position %= len(given)
    wanted = options, rescales(scale, options), position, model
    medoid, mean, aligned, sources, similarities, stability = with_progress(
        progress, _rust.consensus, models, wanted, is_complex
    )

    # Each component is named by the reference or medoid, or else the first named run that has it.
    first = medoid if position is None else position
    leader, names = every[0] if has_model else given[first], None
    for at in [first, *range(len(given))][::-1]:
        names = given[at].aligned_names(names, sources[at]) or names
    if reference is not None:
        places = np.arange(len(stability))
        names = leader.aligned_names(names, np.where(places < leader.rank, places, -1)) or names
    results = zip(given, aligned, sources, strict=True)
    tables = [
        run.like(_matrices(parts), run.aligned_names(names, order)) for run, parts, order in results
    ]
    found = Consensus(medoid, tables, leader.like(_matrices(mean), names), stability)
    found.similarities, found.partners = similarities, np.array(sources)
    return found


def _matrices(parts: list[Array | dict[str, Any]]) -> list[Matrix]:
    """Return the parts of a result, of which the binding gives a sparse one as its fields."""
    return [Csc(**part) if isinstance(part, dict) else part for part in parts]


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
    return _rust.degeneracy(given.components("cosine"))
