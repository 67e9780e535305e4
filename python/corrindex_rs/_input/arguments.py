"""What a caller means by ``A`` and ``B``: a matrix, a batch of matrices or a CP model."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .._interop import (
    NO_LABELS,
    TUCKER,
    Axis,
    CpParts,
    as_sequence,
    estimator_components,
    is_complex,
    is_dask,
    unwrap_model,
    unwrap_plain_frame,
)
from .arrays import MOST_AXES, Array, Indices, check_choice
from .axis import (
    AxisLike,
    as_matrices,
    of_known_components,
    require_same_entries,
    with_components_last,
)
from .components import Components, Matrix, Model
from .orientation import Sizes, may_warn, warn_if_any_sets_would_match
from .tables import JOINS, Join, Table, best_labels, join_axes, read_matrix, read_table

ComponentsLike: TypeAlias = ArrayLike | Sequence[Any]
SkipMode: TypeAlias = int | Iterable[int] | None


class Argument(NamedTuple):
    """One argument, read once. Only a CP model has weights, skipped modes and a `form`."""

    name: str
    modes: list[Table]
    weights: Table | None = None
    skipped: Sequence[int] = ()
    # Makes a model of the caller's type from weights and factors.
    form: Callable[[Any, list[Any]], Any] | None = None

    @property
    def parts(self) -> list[Table]:
        """The modes, and then any weights as one row."""
        return self.modes if self.weights is None else [*self.modes, self.weights]

    @property
    def compared(self) -> dict[int, Table]:
        """The modes that are not skipped, by their numbers."""
        return {at: mode for at, mode in enumerate(self.modes) if at not in self.skipped}

    @property
    def is_lazy(self) -> bool:
        """Whether any part is a Dask array."""
        # A small call asks this, and a generator would double its cost.
        for part in self.parts:  # noqa: SIM110
            if is_dask(part.values):
                return True
        return False

    @property
    def names(self) -> Any:
        """The components' names, or None."""
        if len(self.modes) == 1 and self.weights is None:
            return self.modes[0].axes[-1].labels
        return best_labels([part.axes[-1] for part in self.parts])

    @property
    def rank(self) -> int:
        """The number of components, dead ones included."""
        return int(self.modes[0].values.shape[-1])

    def arrays(self, metric: str | None = None) -> list[Array]:
        """Return the numbers of each part. `metric` is as in `as_numbers`."""
        # Of the parts that are not compared, a metric asks only which columns are zero.
        compared, other = self.compared, metric and "cosine"
        return [p.numbers(metric if at in compared else other) for at, p in enumerate(self.parts)]

    def assembled(self, parts: Sequence[Matrix]) -> Components:
        """Return a matrix or a model like this one, made of `parts`, for the binding."""
        weights = _only_row(parts[-1]) if self.weights else None
        return Model(parts[: len(self.modes)], weights, [*self.skipped]) if self.form else parts[0]

    def components(self, metric: str | None = None) -> Components:
        """Return the numbers for the binding."""
        return self.assembled(self.arrays(metric)) if self.form else self.modes[0].numbers(metric)

    @property
    def lacks_rows(self) -> bool:
        """Whether a join has left out some of its rows."""
        for mode in self.modes:  # noqa: SIM110
            if mode.axes[-2].whole:
                return True
        return False

    def whole(self) -> "Argument":
        """Return it with the rows that a join has left out."""
        return self._replace(modes=[mode.whole() for mode in self.modes])

    def aligned_names(self, faced: Any, sources: Indices) -> list[Any] | None:
        """Name each aligned component after its source, or else after the one that it faces."""
        names = self.names
        if names is None:
            return None
        if faced is None:
            faced = range(len(sources))
        return [names[source] if source >= 0 else faced[at] for at, source in enumerate(sources)]

    def like(self, parts: Sequence[Matrix], names: list[Any] | None) -> Any:
        """Return new `parts`, whose components have these `names`, in this argument's form."""
        tables = [mode.like(part, names) for mode, part in zip(self.modes, parts, strict=False)]
        weights = self.weights and self.weights.like(_only_row(parts[-1]), names)
        return self.form(weights, tables) if self.form else tables[0]


def _only_row(weights: Matrix) -> Array:
    """Return a model's weights, which are always dense, as a vector."""
    return cast(Array, cast(Array, weights)[0])


def read(value: object, name: str, skip_mode: SkipMode = None, axis: AxisLike = None) -> Argument:
    """Read a matrix, a batch or a CP model, unless it has been read.

    With an `axis`, each array gets its components last, and `read_all` flattens the other axes.
    """
    if isinstance(value, Argument):
        return value
    if skip_mode is None and axis is None:
        # These are the usual arguments, and need not be tested for being any other kind.
        if type(value) is np.ndarray:
            return Argument(name, [read_table(value, name)])
        if frame := unwrap_plain_frame(value):
            return Argument(name, [Table(name, *frame)])
    model = None if type(value) is np.ndarray else model_parts(value)
    if model is None:
        if skip_mode is not None:
            raise ValueError(f"skip_mode is for CP models, but {name} is a single array")
        if estimator := estimator_components(value, name):
            table = of_known_components(Table(name, estimator.values, estimator.axes), axis)
        else:
            table = read_along(value, name, axis)
        return Argument(name, [table])
    # Another library's model knows where its components are.
    is_bare = isinstance(as_sequence(value), list | tuple)
    argument = read_model(model.weights, model.factors, name, axis if is_bare else None)
    skipped = _skipped_modes(skip_mode, len(argument.modes), name)
    return argument._replace(skipped=skipped, form=model.form)


def read_along(value: object, name: str, axis: AxisLike) -> Table:
    """Read one array or table, with the components of any `axis` last."""
    table = read_matrix(value, name)
    if axis is None:
        return table
    # A vector has been read as a column.
    is_vector = table.values.shape[1:] == (1,) and _depth(value) == 1
    return with_components_last(table, axis, value, 1 if is_vector else table.values.ndim)


def read_model(given: Any, factors: Iterable[Any], name: str, axis: AxisLike = None) -> Argument:
    """Read the weights, if `given`, and the factors of a CP model, joined by component name."""
    modes = [
        read_along(factor, f"mode {mode} of {name}", axis) for mode, factor in enumerate(factors)
    ]
    for mode in modes:
        if axis is None and mode.values.ndim != 2:
            raise ValueError(f"{mode.name} must be a matrix, not of shape {mode.values.shape}")
    weights, places = None, [(mode, -1) for mode in modes]
    if given is not None:
        if _depth(given) != 1:
            raise ValueError(f"the weights of {name} must be a vector")
        weights = read_table(given, f"the weight vector of {name}", vector_is_row=True)
        # Equal weights, such as tensorly's ones, fit any order.
        if weights.form or is_dask(given) or len(set(weights.values.flat)) > 1:
            places.append((weights, 1))
    join_axes(places, "component")
    return Argument(name, modes, weights)


def model_parts(value: object) -> CpParts | None:
    """Take `value` apart if it is a CP model, and else return None."""
    parts = as_sequence(value)
    if not isinstance(parts, list | tuple) or not parts:
        return unwrap_model(value)
    first, last = parts[0], as_sequence(parts[-1])
    outer, inner = (tuple if isinstance(given, tuple) else list for given in (parts, last))
    if len(parts) == 2 and isinstance(last, list | tuple) and _depth(last) >= 3:
        if first is None or _depth(first) == 1:
            return CpParts(first, last, lambda weights, factors: outer([weights, inner(factors)]))
        if _depth(last) == 3 and _depth(first) == len(last):
            raise TypeError(TUCKER)
    if _depth(first) >= 2:
        return CpParts(None, parts, lambda _, factors: outer(factors))
    return None


def read_all(
    named: dict[str, object],
    skip_mode: SkipMode,
    *refusal: str,
    join: Join = "exact",
    metric: str | None = None,
    axis: AxisLike = None,
) -> list[Argument]:
    """Read arguments that are to be compared, and join their rows, mode by mode.

    A caller that takes no batch gives a `refusal`: its own name, and what to use instead.
    """
    check_choice("join", join, JOINS)
    if skip_mode is not None and isinstance(skip_mode, Iterator):
        skip_mode = list(skip_mode)
    arguments = [read(value, name, skip_mode, axis) for name, value in named.items()]
    if axis is not None:
        _flatten_entries(arguments, join)
    for argument in arguments if refusal else ():
        if len(shape := argument.modes[0].values.shape) > 2:
            raise ValueError(
                f"{refusal[0]} takes no batch, but {argument.name} has shape {shape}: "
                f"call it on each item, or use {refusal[1]}. If it is one set, pass axis="
            )
    join_rows(arguments, join, metric)
    if axis is not None:
        # The core's error would take the components to be columns.
        for at in arguments[0].compared:
            require_same_entries([one.modes[at] for one in arguments if at in one.compared])
    if metric is not None:
        _check_lengths(arguments, metric)
    return arguments


def _flatten_entries(arguments: Sequence[Argument], how: Join) -> None:
    """Make a matrix of each mode, all of whose axes but the last hold a component's entries."""
    if all(len(mode.axes) == 2 for argument in arguments for mode in argument.modes):
        return
    for at in range(max(len(argument.modes) for argument in arguments)):
        compared = [argument for argument in arguments if at in argument.compared]
        skipping = [[argument] for argument in arguments if at in argument.skipped]
        for group in [compared, *skipping]:
            matrices = as_matrices([argument.modes[at] for argument in group], how)
            for argument, matrix in zip(group, matrices, strict=True):
                argument.modes[at] = matrix


def _check_lengths(arguments: Sequence[Argument], metric: str) -> None:
    """Warn if the arguments' components are too short to be told apart."""
    first = arguments[0]
    is_cut = any(argument.lacks_rows for argument in arguments)
    # No join has shortened a mode, and one that is long enough settles it.
    for mode in () if is_cut else first.compared.values():
        rows, count = mode.values.shape[-2:]
        if rows and not may_warn(rows, count):
            return
    counts = [argument.rank for argument in arguments]
    lengths = [mode.shape[-2] for mode in first.compared.values()]
    if not lengths or not (is_cut or may_warn(max(lengths), min(counts))):
        return
    modes = [argument.compared.values() for argument in arguments]
    # Shapes that do not fit get an error, which says more.
    if any([mode.shape[-2] for mode in compared] != lengths for compared in modes):
        return
    before_join = [
        max(table.values.shape[-2] for table in tables) for tables in zip(*modes, strict=True)
    ]
    has_phases = any(is_complex(mode.values) for tables in modes for mode in tables)
    warn_if_any_sets_would_match(Sizes(lengths, before_join, counts, has_phases), metric)


def join_rows(
    arguments: Sequence[Argument], how: Join | None = None, metric: str | None = None
) -> None:
    """Join the rows of each mode that is compared. The options are those of `join_axes`."""
    first = arguments[0]
    dimensions = [mode.axes[-2].name for mode in first.modes]
    for at, tables in enumerate(zip(*[one.modes for one in arguments], strict=False)):
        for table in tables:
            if (name := table.axes[-2].name) not in (None, dimensions[at]) and name in dimensions:
                raise ValueError(
                    f"{name!r} names the rows of {table.name}, but of mode "
                    f"{dimensions.index(name)} of {first.name}: put the modes in one order"
                )
        if at not in first.skipped:
            join_axes([(table, -2) for table in tables], "row", how, metric)


def read_runs(
    runs: Iterable[object],
    skip_mode: SkipMode,
    join: Join,
    metric: str,
    reference: object = None,
    axis: AxisLike = None,
) -> list[Argument]:
    """Read any `reference` and then every run, with labelled rows in one common order."""
    if not (named := {f"run {at}": run for at, run in enumerate(runs)}):
        raise ValueError("there are no runs")
    named = named if reference is None else {"the reference": reference, **named}
    refusal = "this function", "a list of factor matrices for a CP model"
    return read_all(named, skip_mode, *refusal, join=join, metric=metric, axis=axis)


def read_pair(
    A: object,
    B: object,
    skip_mode: SkipMode,
    *refusal: str,
    join: Join = "exact",
    metric: str | None = None,
    axis: AxisLike = None,
) -> list[Argument]:
    """Like `read_all` for two sides, which also joins the other axes of two batches."""
    a, b = read_all({"A": A, "B": B}, skip_mode, *refusal, join=join, metric=metric, axis=axis)
    if len(a.modes[0].axes) > 2 and len(b.modes[0].axes) > 2:
        return [Argument(table.name, [table]) for table in joined_batches(a.modes[0], b.modes[0])]
    return [a, b]


def joined_batches(a: Table, b: Table) -> list[Table]:
    """Return two batches with their leading axes joined, by dimension and by label."""
    if all(axis is NO_LABELS for axis in (*a.axes, *b.axes)):
        return [a, b]
    tables = _with_common_dimensions(a, b)
    for at in range(-min(len(table.axes) for table in tables), -2):
        join_axes([(table, at) for table in tables], "batch")
    return tables


def _with_common_dimensions(a: Table, b: Table) -> list[Table]:
    """Give two batches the same dimensions in the same order, if all of those have names."""
    names = [[axis.name for axis in table.axes[:-2]] for table in (a, b)]
    if None in names[0] + names[1]:
        return [a, b]
    common = max(names, key=len)
    if not {*common} >= {*names[0], *names[1]}:
        raise ValueError(
            f"the batches' dimensions differ: {a.name} has {names[0]} and {b.name} has {names[1]}"
        )

    def arranged(table: Table, dims: list[Any]) -> Table:
        values = table.values.transpose(*(dims.index(dim) for dim in common if dim in dims), -2, -1)
        values = values[tuple(slice(None) if dim in dims else None for dim in common)]
        axes = [table.axes[dims.index(dim)] if dim in dims else Axis(name=dim) for dim in common]
        return table._replace(values=values, axes=axes + table.axes[-2:])

    return list(map(arranged, (a, b), names))


def _depth(value: object) -> int:
    """Count the axes of an array, or of nested lists along their first items."""
    for lists in range(MOST_AXES):
        value = as_sequence(value)
        if not isinstance(value, list | tuple):
            return lists + len(getattr(value, "shape", ()))
        value = value[0] if value else None
    return MOST_AXES


def _skipped_modes(skip_mode: SkipMode, modes: int, name: str) -> list[int]:
    if skip_mode is None:
        return []
    listed: Any = skip_mode if np.iterable(skip_mode) else [skip_mode]
    skipped = [operator.index(mode) for mode in listed]
    for mode in skipped:
        if not -modes <= mode < modes:
            raise ValueError(f"skip_mode={mode} is out of range: {name} has {modes} modes")
    return [mode % modes for mode in skipped]
