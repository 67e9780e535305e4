"""The runs of a consensus, as a list, a mapping or a stack, and results in that same form."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import Argument, SkipMode, read_all, read_runs
from .._input.arrays import NATIVE, Array, as_array
from .._input.axis import AxisLike
from .._input.components import Components, Csc, Matrix, parts_of
from .._input.operands import operand
from .._input.orientation import may_warn
from .._input.tables import Join, Table
from .._interop import NO_LABELS, axes_by_name, first_of_stack, is_sparse, stacked_like

# The dimensions in which samplers give their draws.
_DRAW_DIMENSIONS = ["chain", "draw"]
# Thousands of tiny runs are looked at without a loop in Python.
_NDIM, _DTYPE = operator.attrgetter("ndim"), operator.attrgetter("dtype")


class Reading(NamedTuple):
    """The options that say how runs are read."""

    skip_mode: SkipMode
    join: Join
    metric: str
    axis: AxisLike
    # Whether sparse runs are made dense.
    is_dense: bool = False


class Stack(NamedTuple):
    """An array whose first axes count runs."""

    given: Any
    # The lengths of those axes.
    shape: tuple[int, ...]
    # The axis of one run that counts its components, from 0.
    position: int


class GivenRuns(NamedTuple):
    """Runs that have been read."""

    # For the binding: a list of models, or one array of matrices.
    operands: list[Components] | Array
    # Each run as it was read. Bare NumPy matrices need no reading, and have none.
    arguments: list[Argument] | None
    # A reference that is a model.
    reference: Argument | None = None
    reference_operand: Components | None = None
    keys: list[Hashable] | None = None
    stack: Stack | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array that has one value for each run."""
        return self.stack.shape if self.stack else (len(self.operands),)

    @property
    def is_stackable(self) -> bool:
        """Whether all are dense matrices."""
        if isinstance(self.operands, np.ndarray) or self.arguments is None:
            return True
        return all(isinstance(run, np.ndarray) for run in self.operands)

    @property
    def is_complex(self) -> bool:
        """Whether any part of a run or of the reference is."""
        models: list[Any] = [] if self.reference_operand is None else [self.reference_operand]
        models += [self.operands] if isinstance(self.operands, np.ndarray) else self.operands
        if self.arguments is not None:
            models = [part for model in models for part in parts_of(model)]
        return any(dtype.kind == "c" for dtype in set(map(_DTYPE, models)))

    @property
    def ranks(self) -> list[int]:
        """The number of components in each run."""
        if isinstance(self.operands, np.ndarray):
            return [self.operands.shape[-1]] * len(self.operands)
        runs: list[Any] = self.operands
        if self.arguments is None:
            return [run.shape[1] for run in runs]
        return [run.rank for run in self.arguments]

    @property
    def names(self) -> list[Any] | None:
        """The names of each run's components, unless no run has any."""
        if self.arguments is None:
            return None
        if self.stack:
            names = self.arguments[0].names
            return None if names is None else [names] * len(self.arguments)
        every = [run.names for run in self.arguments]
        return every if any(names is not None for names in every) else None

    def position_of(self, run: Any) -> int:
        """Return the number of the `run` that a key, a position or a tuple of positions names."""
        if self.keys is not None and run in self.keys:
            return self.keys.index(run)
        if isinstance(run, str):
            raise ValueError(f"reference={run!r} is not the name of a run")
        places = run if isinstance(run, tuple) else (run,)
        shape = self.shape if isinstance(run, tuple) else (len(self.operands),)
        if not all(-size <= at < size for at, size in zip(places, shape, strict=True)):
            count = " x ".join(map(str, shape))
            raise ValueError(f"reference={run} is out of range: there are {count} runs")
        return int(np.ravel_multi_index(places, shape, mode="wrap"))

    def label_of(self, position: int) -> Any:
        """Return what picks the run at this `position` out of the given runs."""
        if self.keys is not None:
            return self.keys[position]
        if len(self.shape) > 1:
            return tuple(map(int, np.unravel_index(position, self.shape)))
        return position

    def like(self, aligned: Any, partners: Array, names: list[Any] | None) -> Any:
        """Return what the binding has `aligned` in the form of the runs.

        `names` are those of the consensus's components.
        """
        if self.stack and self.arguments:
            return _restacked(self.stack, self.arguments[0], aligned, names)
        if self.arguments is None:
            runs = list(aligned)
        else:
            every = aligned[:, None] if isinstance(aligned, np.ndarray) else aligned
            runs = [
                run.like(matrices(parts), run.aligned_names(names, sources))
                for run, parts, sources in zip(self.arguments, every, partners, strict=True)
            ]
        return runs if self.keys is None else dict(zip(self.keys, runs, strict=True))


def matrices(parts: Any) -> list[Matrix]:
    """Return the parts of a result, of which the binding gives a sparse one as its fields."""
    return [Csc(**part) if isinstance(part, dict) else part for part in parts]


def names_a_run(reference: object, runs: object, axis: AxisLike) -> bool:
    """Return whether a `reference` picks one of the `runs`, and so is no model."""
    if isinstance(reference, bool):
        raise TypeError("reference must be a run's position or a model, not True or False")
    if isinstance(reference, int | np.integer | str):
        return True
    if isinstance(runs, Mapping):
        try:
            return reference is not None and reference in runs
        except TypeError:
            # A model cannot be hashed.
            return False
    if not isinstance(reference, tuple) or not _is_stack(runs):
        return False
    is_index = all(isinstance(at, int | np.integer) for at in reference)
    return is_index and len(reference) == _run_axes(runs, axis)


def gather(runs: Any, reference: object, reading: Reading) -> GivenRuns:
    """Read the `runs`, and a `reference` that is a model or None."""
    if _is_stack(runs):
        return _gather_stack(runs, reference, reading)
    keys = list(runs) if isinstance(runs, Mapping) else None
    listed = list(runs.values() if isinstance(runs, Mapping) else runs)
    if reference is None and _are_bare(listed, reading):
        return GivenRuns(listed, None, keys=keys)
    skip_mode, join, metric, axis, _ = reading
    arguments = read_runs(listed, skip_mode, join, metric, reference, axis)
    operands = [_operand(run, reading) for run in arguments]
    if reference is None:
        return GivenRuns(operands, arguments, keys=keys)
    return GivenRuns(operands[1:], arguments[1:], arguments[0], operands[0], keys)


def _operand(run: Argument, reading: Reading) -> Components:
    return run.components() if reading.is_dense else operand(run, None)


def _are_bare(runs: list[Any], reading: Reading) -> bool:
    """Return whether the runs can go to the core as they are, which saves most of a small call."""
    if reading.skip_mode is not None or reading.join != "exact" or reading.axis is not None:
        return False
    if set(map(type, runs)) != {np.ndarray} or set(map(_NDIM, runs)) != {2}:
        return False
    # The full reading is what warns of components that were passed as rows.
    return all(dtype in NATIVE for dtype in set(map(_DTYPE, runs))) and not may_warn(*runs[0].shape)


def _is_stack(runs: Any) -> bool:
    return getattr(runs, "ndim", 0) >= 3 and not is_sparse(runs)


def _run_axes(runs: Any, axis: AxisLike) -> int:
    """Return how many of the first axes of a stack count its runs."""
    dimensions = list(axes_by_name(runs))
    if {*_DRAW_DIMENSIONS} <= {*dimensions} and {*dimensions[:2]} != {*_DRAW_DIMENSIONS}:
        raise ValueError(
            f"the dimensions that count the runs must come first, but they are {dimensions}: "
            'pass runs.transpose("chain", "draw", ...)'
        )
    if axis is None:
        return int(runs.ndim) - 2
    if {*dimensions[:2]} == {*_DRAW_DIMENSIONS} and axis not in _DRAW_DIMENSIONS:
        return 2
    # Components in the last axis but one are the rows of matrices. Any others may be maps.
    is_by_rows = axis == -2 or axis in dimensions[-2:-1]
    return int(runs.ndim) - 2 if is_by_rows else 1


def _gather_stack(runs: Any, reference: object, reading: Reading) -> GivenRuns:
    """Read only the first run of a stack, as all the others have its labels."""
    skip_mode, join, metric, axis, _ = reading
    count = _run_axes(runs, axis)
    dimensions = list(axes_by_name(runs))
    values = as_array(runs.values if dimensions else runs, "the stack of runs")
    shape = values.shape[:count]
    if not math.prod(shape):
        raise ValueError("there are no runs")
    named = {"run 0": first_of_stack(runs, count) if dimensions else values[(0,) * count]}
    if reference is not None:
        named["the reference"] = reference
    refusal = "this function", "a list of factor matrices for a CP model"
    first, *others = read_all(named, skip_mode, *refusal, join=join, metric=metric, axis=axis)

    # Reading the first run has checked the axis.
    if isinstance(axis, int | np.integer):
        position = operator.index(axis) % (values.ndim - count)
    else:
        position = 1 if axis is None else dimensions[count:].index(axis)
    values = np.moveaxis(values, count + position, -1)
    values = values.reshape(math.prod(shape), math.prod(values.shape[count:-1]), first.rank)
    numbers = Table("the stack of runs", values, [NO_LABELS, *first.modes[0].axes]).numbers()
    given = GivenRuns(numbers, [first] * len(numbers), stack=Stack(runs, shape, position))
    if not others:
        return given
    return given._replace(reference=others[0], reference_operand=_operand(others[0], reading))


def _restacked(stack: Stack, first: Argument, aligned: Array, names: list[Any] | None) -> Any:
    """Return `aligned` matrices as a `stack` like the given one, whose `first` run was read."""
    template = first.like([aligned[0]], None if first.names is None else names)
    entries = [size for at, size in enumerate(template.shape) if at != stack.position]
    values = aligned.reshape(*stack.shape, *entries, aligned.shape[-1])
    values = np.moveaxis(values, -1, len(stack.shape) + stack.position)
    return stacked_like(stack.given, template, values) if axes_by_name(stack.given) else values
