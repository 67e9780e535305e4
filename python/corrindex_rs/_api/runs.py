"""Many runs of one decomposition, compared pair by pair."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arguments import ComponentsLike, SkipMode, read_runs
from .._input.arrays import Floats, Indices, check_choice
from .._input.axis import AxisLike
from .._input.components import Operand
from .._input.operands import operand
from .._input.tables import Join
from .._progress import Progress, Report, with_progress
from .options import Metric, Options, as_options

Measure: TypeAlias = Literal["corr_index", "score"]

# An executor gets one task for each pair of groups of runs.
_GROUPS = 8


def pairwise(
    runs: Iterable[ComponentsLike] | Mapping[Any, ComponentsLike],
    *,
    measure: Measure = "corr_index",
    metric: Metric = "cosine",
    signed: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
    executor: Executor | None = None,
    progress: Progress = None,
) -> Floats:
    """Compare every run with every other. Each is prepared only once.

    Parameters
    ----------
    runs : iterable or mapping of array_like or CP models
        They may differ in rank. The table is in the order of a mapping's values.
    measure : {"corr_index", "score"}, default "corr_index"
        `corr_index`, or the score of `match`.
    metric, signed, axis, skip_mode, join, progress
        As in `match`. Only the score takes a distance as its metric. With `signed`, the index too
        takes each correlation's real part, and can then be as high as 2.
    executor : concurrent.futures.Executor, optional
        Computes blocks of the table, for instance in other processes, or on a Dask cluster with
        ``client.get_executor()``. Without it, this process's threads do.

    Returns
    -------
    ndarray of shape (R, R)
        Symmetric. The diagonal is not computed: it is 0 for the index and 1 for the score.

    Examples
    --------
    >>> pairwise([[[1], [0]], [[-2], [0]], [[3], [4]]])
    array([[0. , 0. , 0.4],
           [0. , 0. , 0.4],
           [0.4, 0.4, 0. ]])
    """
    check_choice("measure", measure, get_args(Measure))
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for a Dask client, pass client.get_executor()"
        )
    options = as_options("optimal", metric, signed, None, False)
    if options.is_distance and measure != "score":
        raise ValueError(f'metric={metric!r} only chooses pairs, so it needs measure="score"')
    listed = runs.values() if isinstance(runs, Mapping) else runs
    given = read_runs(listed, skip_mode, join, metric, axis=axis)
    read_for = None if options.is_distance else metric
    prepared: list[Operand] = [operand(run, read_for) for run in given]
    pairs, score = np.transpose(np.triu_indices(len(prepared), 1)), measure == "score"
    if executor is None:
        values = with_progress(progress, _compare, prepared, pairs, options, score)
    else:
        # Bad input is refused here, where each run still has its number.
        _compare(prepared, pairs[:0], options, score)
        values = with_progress(
            progress, _compare_in_blocks, prepared, pairs, options, score, executor
        )
    table = np.eye(len(prepared)) * score
    table[pairs[:, 0], pairs[:, 1]] = table[pairs[:, 1], pairs[:, 0]] = values
    return table


def _compare(
    runs: list[Operand], pairs: Indices, options: Options, score: bool, report: Report = None
) -> Floats:
    return _rust.pairwise(runs, pairs.astype(np.uintp), options, score, report)


def _compare_in_blocks(
    runs: list[Operand],
    pairs: Indices,
    options: Options,
    score: bool,
    executor: Executor,
    report: Report,
) -> Floats:
    groups = pairs * _GROUPS // len(runs)
    values, tasks = np.empty(len(pairs)), {}
    try:
        for block in itertools.combinations_with_replacement(range(_GROUPS), 2):
            if len(chosen := np.flatnonzero((groups == block).all(1))):
                needed, local = np.unique(pairs[chosen], return_inverse=True)
                arguments = [runs[at] for at in needed], local.reshape(-1, 2), options, score
                tasks[executor.submit(_compare, *arguments)] = chosen
        total = len(tasks)
        while tasks:
            for task in wait(tasks, return_when=FIRST_COMPLETED).done:
                values[tasks.pop(task)] = task.result()
            if report:
                report(1 - len(tasks) / total)
    finally:
        for task in tasks:
            task.cancel()
    return values
