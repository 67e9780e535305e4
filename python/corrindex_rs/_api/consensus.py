"""What many runs of one decomposition agree on, and the sign of a model that is degenerate."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from .. import _corrindex_rs as _rust
from .._input.arguments import ComponentsLike, SkipMode, read_all
from .._input.arrays import Indices, check_choice
from .._input.axis import AxisLike
from .._input.components import Components
from .._input.tables import Join
from .._progress import Progress, with_progress
from .consensus_result import Consensus as Consensus
from .given_runs import GivenRuns, Reading, gather, matrices, names_a_run
from .options import Metric, Options, as_options, rescales
from .rotation import Rotation, check_rotation

RunsLike: TypeAlias = Iterable[ComponentsLike] | Mapping[Any, ComponentsLike]
# A run's position or key, or a model.
Reference: TypeAlias = Hashable | ComponentsLike | None
Average: TypeAlias = Literal["mean", "median"]


class ConsensusRequest(NamedTuple):
    """What is asked of a consensus, in the form that the binding takes."""

    options: Options
    scale: bool
    is_median: bool
    min_support: float
    is_rotated: bool
    reference_run: int | None
    reference_model: Components | None
    is_complex: bool
    is_stackable: bool


def consensus(
    runs: RunsLike,
    *,
    average: Average = "mean",
    min_support: float = 0,
    rotation: Rotation | None = None,
    metric: Metric = "cosine",
    signed: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    threshold: float | None = None,
    scale: bool | None = None,
    reference: Reference = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Consensus:
    """Put many runs in one consistent order, and average them.

    Each run in turn is matched with the mean of the others, until none moves. If the runs have
    found distinct solutions, only the commonest is averaged. The manual has the rules for
    :doc:`stacks, means, silhouettes and groups </runs>`.

    Parameters
    ----------
    runs : iterable, mapping or stacked array
        Matrices, sparse matrices or CP models. They may differ in rank, and have dead components,
        which are left out. A mapping's keys name the runs. In a stack, the leading axes count
        runs, as ``(chain, draw)`` do.
    average : {"mean", "median"}, default "mean"
        Entry by entry, over the runs that have the component. The median withstands a minority of
        junk components.
    min_support : float, default 0
        Leaves out the components that less than this share of the runs have. With a `threshold`,
        it keeps each run's junk from widening every aligned run.
    rotation : {"orthogonal"}, optional
        For real matrices of one shape: each run is rotated onto the mean, or onto any reference
        (generalised Procrustes analysis). The medoid is the run nearest to the mean, and stays as
        it is. Results are dense. A rotation takes no `threshold`, and neither Pearson's nor
        Spearman's metric.
    axis : int or dimension name, optional
        As in `corr_index`, for each run and any reference. Results keep the shape of the runs.
    metric, signed, skip_mode, join, progress
        As in `match`. A skipped mode is averaged too.
    threshold : float, optional
        The least similarity with which a run's component joins one of the consensus. A component
        that can join none starts a new one.
    scale : bool, optional
        Whether each run takes the norms of the consensus. By default it does, except under a
        distance or a rotation. If not, runs keep their own magnitudes, and the mean is the plain
        one of the runs that have the component. Pass False for probabilities too, with `signed` if
        the metric is Pearson's or Spearman's.
    reference : int, key, tuple, array_like or CP model, optional
        The position or key of one of the runs, or a model that is not itself averaged. It sets the
        order and the signs, and each run is matched with it alone.

    Returns
    -------
    Consensus

    Warns
    -----
    RuntimeWarning
        If the pairs do not settle, so that some run's partners may not be its match with the mean.
        That can happen to very noisy CP models, and under options other than the defaults.

    Examples
    --------
    >>> found = consensus([[[1, 0], [0, 1]], [[0, -3], [2, 0]], [[5], [0]]])
    >>> found
    Consensus of 3 runs: 2 components, medoid 0
    stability   1.000  0.667
    silhouette  1.000  1.000
    support     1.000  0.667
    >>> found.mean
    array([[1., 0.],
           [0., 1.]])
    >>> consensus([[[2, 10]], [[12, 4]]], metric="sqeuclidean").mean
    array([[ 3., 11.]])
    """
    options = as_options("optimal", metric, signed, threshold, False)
    check_choice("average", average, get_args(Average))
    is_rotated = rotation is not None
    if rotation is not None:
        check_rotation(rotation, options)
    skip_mode = list(skip_mode) if isinstance(skip_mode, Iterator) else skip_mode
    is_run = names_a_run(reference, runs, axis)
    reading = Reading(skip_mode, join, metric, axis, is_dense=is_rotated)
    given = gather(runs, None if is_run else reference, reading)
    request = ConsensusRequest(
        options=options,
        scale=rescales(scale, options, is_rotated=is_rotated),
        is_median=average == "median",
        min_support=float(min_support),
        is_rotated=is_rotated,
        reference_run=given.position_of(reference) if is_run else None,
        reference_model=given.reference_operand,
        is_complex=given.is_complex,
        is_stackable=given.is_stackable,
    )
    fields = with_progress(progress, _rust.consensus, given.operands, request)
    if not fields["has_converged"]:
        message = "the runs did not settle, so not every one is in its best match with the mean"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    found = _result(given, request, fields)
    found._axis, found._skip_mode = axis, skip_mode
    return found


def _result(given: GivenRuns, request: ConsensusRequest, fields: dict[str, Any]) -> Consensus:
    """Return the binding's `fields` in the form, and with the names, of the `given` runs."""
    partners, run_names = fields["partners"], given.names
    leader = fields["medoid"] if request.reference_run is None else request.reference_run
    names = _common_names(given, leader, partners) if run_names else None
    mean = matrices(fields["mean"])
    if given.arguments is None:
        in_form = mean[0]
    else:
        leading = given.reference or given.arguments[leader]
        if given.reference or request.reference_run is not None:
            names = leading.aligned_names(names, fields["in_reference"]) or names
        in_form = leading.like(mean, names)
    aligned = given.like(fields["aligned"], partners, names)
    found = Consensus(given.label_of(fields["medoid"]), aligned, in_form, fields["stability"])

    def by_run(table: Any) -> Any:
        return table.reshape(given.shape + table.shape[1:])

    found.silhouette, found.support = fields["silhouette"], fields["support"]
    found.groups, found.partners = by_run(fields["groups"]), by_run(partners)
    found.similarities = by_run(fields["similarities"])
    found._ranks, found._names = given.ranks, run_names
    if request.is_rotated:
        found._rotations = by_run(fields["rotations"])
    elif not request.options.keeps_signs:
        found._phases = by_run(fields["phases"] if request.is_complex else fields["phases"].real)
    return found


def _common_names(given: GivenRuns, leader: int, partners: Indices) -> list[Any] | None:
    """Name each component as the `leader` does, or else the first run that can."""
    assert given.arguments is not None
    names = None
    for at in [leader, *range(len(partners))][::-1]:
        names = given.arguments[at].aligned_names(names, partners[at]) or names
    return names


def degeneracy(model: ComponentsLike) -> float:
    """Find how nearly two components of a CP model cancel each other.

    Parameters
    ----------
    model : CP model
        A list of factor matrices, or ``(weights, factors)``.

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
