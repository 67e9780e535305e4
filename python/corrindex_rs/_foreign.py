"""Other libraries' arrays, tables and CP models. This is the only module that knows their types.

None of those libraries is imported here: a caller who holds one of their objects has loaded it.
"""

import re
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np


class Axis(NamedTuple):
    """What a table says of one axis: a label for each position, and the dimension's name."""

    labels: Any = None
    name: Hashable = None
    # Whether the library made the labels up, as pandas does with 0, 1, 2.
    is_default: bool = False
    # After a join, where in the table's values each label is, or -1; None if nothing has moved.
    order: Any = None
    # If a join has left some positions out, the axis that has those too, after the others.
    whole: Any = None


NO_LABELS = Axis()
TUCKER = (
    "a Tucker model cannot be matched: its factors are not unique up to order and scale, as any "
    "invertible mixing of them can be undone in the core. Compare the subspaces that they span"
)
# Makes a table of the caller's type from an array and its axes.
Form: TypeAlias = Callable[[Any, Sequence[Axis]], Any]


def _is(value: Any, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, n) for n in names))


def is_dask(value: Any) -> bool:
    """Return whether `value` is a Dask array."""
    return type(value) is not np.ndarray and _is(value, "dask.array", "Array")


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a sparse matrix of SciPy or torch."""
    if _is(value, "torch", "Tensor"):
        return bool(value.layout != sys.modules["torch"].strided)
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def sparse_entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values of a sparse matrix, with each pair at most once."""
    if _is(matrix, "torch", "Tensor"):
        entries = matrix.detach().to_sparse(2).coalesce()
        rows, columns = entries.indices().numpy(force=True)
        return rows, columns, unwrap(entries.values(), "S")[0]
    entries = _without_repeats(matrix.tocsr()).tocoo(copy=False)
    return entries.row.astype("int64"), entries.col.astype("int64"), entries.data


def compressed_columns(matrix: Any) -> tuple[Any, Any, Any]:
    """Return where a sparse matrix's columns start, and their ascending rows and their values."""
    if _is(matrix, "torch", "Tensor"):
        columns, rows, values = sparse_entries(matrix.detach().to_sparse(2).t())
        return np.searchsorted(columns, np.arange(matrix.shape[1] + 1)), rows, values
    matrix = _without_repeats(matrix.tocsc())
    return matrix.indptr, matrix.indices, matrix.data


def _without_repeats(matrix: Any) -> Any:
    if not matrix.has_canonical_format:
        # SciPy would sort the caller's own arrays.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def unwrap(value: Any, name: str) -> tuple[Any, list[Axis], Form | None]:
    """Take `value` apart. Its numbers come as a Dask array, or as something that NumPy reads."""
    if _is(value, "dask.dataframe", "DataFrame", "Series"):
        value = value.compute()
    elif isinstance(value, list | tuple) and value:
        # A list of labelled vectors gives the rows, which pandas joins by their labels.
        if all(_is(row, "xarray", "DataArray") and row.ndim == 1 for row in value):
            value = [row.to_series() for row in value]
        if all(_is(row, "pandas", "Series") for row in value):
            value = sys.modules["pandas"].DataFrame(list(value))
    if _is(value, "pandas", "Series"):
        own = Axis(None if value.name is None else [value.name], is_default=True)
        return _pandas_values(value.to_frame(), name)[:, 0], [axis_of(value.index), own], _as_frame
    if _is(value, "pandas", "DataFrame"):
        return _pandas_values(value, name), list(map(axis_of, value.axes)), _as_frame
    if _is(value, "xarray", "DataArray"):
        values, dims = value.data if is_dask(value.data) else value.values, value.dims
        return values, [_xarray_axis(value, dim) for dim in dims], partial(_as_data_array, dims)
    if _is(value, "polars", "DataFrame"):
        kinds = value.schema.items()
        _refuse_text([n for n, k in kinds if not (k.is_numeric() or k.to_python() is bool)], name)
        values = _stacked([column.to_numpy() for column in value], value.height)
        return values, [Axis(), axis_of(value.columns)], None
    if _is(value, "torch", "Tensor"):
        dense = value.detach().to_dense()
        # NumPy has no bfloat16 or float8, and float32 holds them exactly.
        is_narrow = dense.is_floating_point() and dense.element_size() < 4
        return (dense.float() if is_narrow else dense).numpy(force=True), [], None
    return value.toarray() if is_sparse(value) else value, [], None


def without_categories(value: Any) -> Any:
    """Return a DataFrame with each categorical column replaced by its values."""
    is_categorical = _is(value, "pandas", "DataFrame") and "category" in map(str, value.dtypes)
    return value.astype(object) if is_categorical else value


def _xarray_axis(array: Any, dim: Any) -> Axis:
    if array.sizes[dim] == 1 and dim not in array.dims[-2:]:
        # A batch of one is broadcast, whatever it is called.
        return NO_LABELS
    own = (index for name, index in array.indexes.items() if array[name].dims == (dim,))
    name, made_up = dim, sorted(d for d in array.dims if re.fullmatch(r"dim_\d+", str(d)))
    if dim in made_up:
        # Such a name says only where the axis once was. That counts if no shape would show a swap.
        is_hidden = [array.sizes[d] for d in made_up].count(array.sizes[dim]) > 1
        name = f"axis {made_up.index(dim) - len(made_up)}" if is_hidden else None
    return Axis(array.indexes.get(dim, next(own, None)), name)


def axis_of(labels: Any) -> Axis:
    """Return the axis that has these labels: a pandas Index, a list of names, or None."""
    if _is(labels, "pandas", "Index"):
        counts = _is(labels, "pandas", "RangeIndex") and (labels.start, labels.step) == (0, 1)
        return Axis(labels, labels.name, is_default=counts and labels.name is None)
    # These are the names that polars makes up.
    return Axis(labels, None, all(n == f"column_{at}" for at, n in enumerate(labels or ())))


def _pandas_values(frame: Any, name: str) -> Any:
    kinds = frame.dtypes
    _refuse_text([n for n, k in kinds.items() if k.kind not in "biufc" and k != "object"], name)
    if len(set(kinds)) == 1 and isinstance(kinds.iloc[0], np.dtype):
        return frame.to_numpy()
    # In a nullable column, a missing value must become a NaN for its cell to be named.
    columns = (column for _, column in frame.items())
    filled = (c.astype(float) if c.dtype.kind in "biuf" and c.hasnans else c for c in columns)
    return _stacked([column.to_numpy() for column in filled], len(frame))


def _stacked(columns: list[Any], rows: int) -> Any:
    """Return the columns as one matrix, of Python numbers if no other type holds them all."""
    kind = np.result_type(bool, *{column.dtype for column in columns})
    integers = (column for column in columns if column.dtype.kind in "iu")
    if kind.kind in "fc" and any((abs(column / 2**53) >= 1).any() for column in integers):
        kind = np.dtype(object)
    return np.array(columns, kind).reshape(len(columns), rows).T


def _refuse_text(columns: list[Any], name: str) -> None:
    if columns:
        raise TypeError(f"{name} must hold numbers, but its column {columns[0]!r} does not")


def with_levels_of(wanted: Any, own: Any) -> Any:
    """Return the labels `own`, with the levels of a MultiIndex in the order of `wanted`'s."""
    names = getattr(wanted, "names", ())
    are_alike = len(names) > 1 and None not in names and {*names} == {*getattr(own, "names", ())}
    return own.reorder_levels(names) if are_alike else own


def as_times(labels: Any) -> Any:
    """Return a pandas index of any kind of dates or durations in pandas' own type for them."""
    pandas, kind = sys.modules.get("pandas"), getattr(labels, "inferred_type", "")
    if pandas is None or not _is(labels, "pandas", "Index"):
        return labels
    if kind == "period":
        return labels.to_timestamp()
    if kind.startswith("date") or labels.dtype.kind == "M":
        return pandas.DatetimeIndex(list(labels))
    is_duration = kind.startswith("timedelta") or labels.dtype.kind == "m"
    return pandas.TimedeltaIndex(list(labels)) if is_duration else labels


def axes_of_columns(value: Any) -> list[Axis]:
    """Return the axes of a table that must be reordered column by column to keep its types.

    That is any polars table, and a pandas one unless it has a single NumPy type of number.
    Anything else gives an empty list.
    """
    if _is(value, "polars", "Series"):
        return [NO_LABELS]
    if _is(value, "polars", "DataFrame"):
        return [NO_LABELS, axis_of(value.columns)]
    if not _is(value, "pandas", "DataFrame", "Series"):
        return []
    first, *others = {*value.dtypes} if value.ndim == 2 and value.size else {value.values.dtype}
    is_plain = not others and isinstance(first, np.dtype) and first.kind in "biufc"
    return [] if is_plain else list(map(axis_of, value.axes))


def taken(table: Any, axis: int, places: Any, axes: Sequence[Axis]) -> Any:
    """Return a table's rows or columns at these `places`, with their types, and with these `axes`.

    Place -1 gives zeros, or missing values where there are no numbers.
    """
    if _is(table, "polars", "DataFrame", "Series"):
        polars, is_series = sys.modules["polars"], len(axes) == 1
        columns = [table] if is_series else table.get_columns()
        if axis:
            zeros = polars.zeros(table.height, eager=True)
            columns = [columns[at] if at >= 0 else zeros for at in places]
            return polars.DataFrame(dict(zip(_unique(axes[1], places < 0), columns, strict=True)))
        for at, own in enumerate(columns):
            fill = False if own.dtype == polars.Boolean else 0 if own.dtype.is_numeric() else None
            columns[at] = own.extend_constant(fill, 1).gather(places)
        return columns[0] if is_series else polars.DataFrame(columns)
    pandas = sys.modules["pandas"]
    columns = [own.array for _, own in pandas.DataFrame(table).items()]
    if axis:
        columns = [columns[at] if at >= 0 else np.zeros(len(table)) for at in places]
    else:
        fills = (own.dtype.type(0) if own.dtype.kind in "biufc" else None for own in columns)
        columns = [
            own.take(places, allow_fill=True, fill_value=fill)
            for own, fill in zip(columns, fills, strict=True)
        ]
    frame = pandas.DataFrame(dict(enumerate(columns))).set_axis(axes[0].labels)
    frame = frame[0] if len(axes) == 1 else frame.set_axis(axes[1].labels, axis=1)
    return with_notes_of(table, frame, axis, places)


def labels_like(own: Any, labels: list[Any]) -> Any:
    """Return `labels` as an index with the name and the levels of `own`, if that is one."""
    if not _is(own, "pandas", "Index"):
        return labels
    if own.nlevels == 1:
        return sys.modules["pandas"].Index(labels, name=own.name, tupleize_cols=False)
    # As in pandas, a name with too few levels is filled up with empty strings.
    parts = ((*n, *[""] * own.nlevels) for n in (n if type(n) is tuple else (n,) for n in labels))
    return type(own).from_tuples([n[: own.nlevels] for n in parts], names=own.names)


def _as_frame(values: Any, axes: Sequence[Axis]) -> Any:
    kind = sys.modules["pandas"].DataFrame if values.ndim == 2 else sys.modules["pandas"].Series
    return kind(values, *(axis.labels for axis in axes))


def _as_data_array(given: tuple[Hashable, ...], values: Any, axes: Sequence[Axis]) -> Any:
    xarray, as_index = sys.modules["xarray"], sys.modules["pandas"].Index
    if len(given) < values.ndim == 2:
        # A vector has no dimension for the columns of a result.
        return values
    # A batch may have gained dimensions or changed their order. Those all have names.
    own = zip((axis.name for axis in axes), ("",) * (len(axes) - len(given)) + given, strict=True)
    dims = [dim if dim and (not name or str(name)[:6] == "axis -") else name for name, dim in own]
    # It would take its name from a Dask array.
    table = xarray.DataArray(values, dims=dims).rename(None)
    for dim, (labels, *_), length in zip(dims, axes, values.shape, strict=True):
        if _is(labels, "pandas", "MultiIndex"):
            table = table.assign_coords(xarray.Coordinates.from_pandas_multiindex(labels, dim))
        elif labels is not None and len(labels) == length:
            table = table.assign_coords({dim: as_index(labels, name=dim, tupleize_cols=False)})
    return table


def with_notes_of(given: Any, table: Any, axis: int, places: Any) -> Any:
    """Give `table` the name, attributes and other coordinates of the `given` one.

    Its slices along `axis` are those at these `places` of `given`, where -1 stands for a new one.
    """
    table.attrs = dict(given.attrs)
    if hasattr(type(given), "name"):
        table.name = given.name
    if not _is(given, "xarray", "DataArray"):
        return table
    dim = given.dims[axis]
    rest = given.coords.to_dataset().drop_vars(table.coords, errors="ignore")
    rest = rest.isel({dim: places}, missing_dims="ignore")
    is_old = sys.modules["xarray"].Variable(dim, places >= 0)
    moved = {n: c.variable.where(is_old) for n, c in rest.coords.items() if dim in c.dims}
    return table.assign_coords(rest.coords).assign_coords({} if is_old.all() else moved)


def as_polars(given: Any, values: Any, axes: Sequence[Axis], is_new: Any) -> Any:
    """Return `values` as a polars table if the `given` one is that, and else as they are."""
    if _is(given, "polars", "DataFrame"):
        return sys.modules["polars"].DataFrame(values, _unique(axes[1], is_new), orient="row")
    return type(given)(given.name, values) if _is(given, "polars", "Series") else values


def _unique(columns: Axis, is_new: Any) -> list[str]:
    """Return the names for polars, where they must differ. Those of new columns may gain a mark."""
    names = list(map(str, columns.labels))
    for at in np.flatnonzero(is_new):
        while names.count(names[at]) > 1:
            names[at] += "_"
    return names


def unwrap_model(value: Any) -> tuple[Any, Sequence[Any], Callable[..., Any]] | None:
    """Return the weights and factors of another library's CP model, and how to make such a one."""
    if _is(value, "tensorly.cp_tensor", "CPTensor"):
        device = value.factors[0].device if _is(value.factors[0], "torch", "Tensor") else None
        return value.weights, value.factors, partial(_as_cp_tensor, type(value), device)
    if _is(value, "pyttb", "ktensor"):
        return value.weights, value.factor_matrices, partial(_as_ktensor, type(value))
    if _is(value, "tensorly.parafac2_tensor", "Parafac2Tensor"):
        tensorly, (first, shared, last) = sys.modules["tensorly"], value.factors
        stacked = tensorly.concatenate([tensorly.dot(own, shared) for own in value.projections])
        return unwrap_model(tensorly.cp_tensor.CPTensor((value.weights, [first, stacked, last])))
    if _is(value, "tensorly.tucker_tensor", "TuckerTensor") or _is(value, "pyttb", "ttensor"):
        raise TypeError(TUCKER)
    return None


def estimator_components(value: Any, name: str) -> tuple[Any, Axis] | None:
    """Return a scikit-learn estimator's components as columns, and its features' names."""
    if not _is(value, "sklearn.base", "BaseEstimator"):
        return None
    if not hasattr(value, "components_"):
        raise TypeError(
            f"{name} is a {type(value).__name__} with no components_: fit it first, or pass the "
            "step or the array that has the components"
        )
    names, matrix = getattr(value, "feature_names_in_", None), value.components_.T
    # A kernel approximation, for one, has components in another space than the features.
    is_labelled = names is not None and len(names) == matrix.shape[0]
    return matrix, Axis(list(names) if is_labelled else None)  # type: ignore[arg-type]


def _as_ktensor(kind: Any, weights: Any, factors: list[Any]) -> Any:
    if any(array.dtype.kind == "c" for array in (weights, *factors)):
        raise TypeError("a ktensor cannot hold the complex result; pass (weights, factors)")
    return kind(factors, weights)


def _as_cp_tensor(kind: Any, device: Any, weights: Any, factors: list[Any]) -> Any:
    if device is not None:
        as_tensor = sys.modules["torch"].as_tensor
        weights, *factors = (as_tensor(array, device=device) for array in (weights, *factors))
    return kind((weights, factors))
