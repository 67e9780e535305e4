"""pandas' tables, and its indexes, which also hold xarray's labels."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ._common import Axis, Unwrapped, is_instance, refuse_text, stacked


def is_table(value: Any) -> bool:
    """Return whether `value` is a DataFrame or a Series."""
    return is_instance(value, "pandas", "DataFrame", "Series")


def is_index(value: Any) -> bool:
    """Return whether `value` is an Index of any kind."""
    return is_instance(value, "pandas", "Index")


def unwrap(table: Any, name: str) -> Unwrapped:
    """Take a DataFrame or a Series apart."""
    if table.ndim == 2:
        return Unwrapped(_values(table, name), [axis_of(index) for index in table.axes], _as_table)
    column = Axis(None if table.name is None else [table.name], is_default=True)
    values = _values(table.to_frame(), name)[:, 0]
    return Unwrapped(values, [axis_of(table.index), column], _as_table)


def unwrap_plain_frame(table: Any) -> Unwrapped | None:
    """Take apart a DataFrame of one NumPy type of number, as most are, or else return None."""
    if not is_instance(table, "pandas", "DataFrame"):
        return None
    if not _is_one_array(table):
        dtypes = _distinct_dtypes(table)
        if len(dtypes) != 1 or not isinstance(dtypes.pop(), np.dtype):
            return None
    values = table.values
    if values.dtype.kind not in "biufc":
        return None
    return Unwrapped(values, [axis_of(table.index), axis_of(table.columns)], _as_table)


def _is_one_array(frame: Any) -> bool:
    """Return whether pandas keeps all the columns in one NumPy array, or False if it will not say.

    Asking for the columns' types would take half the time of a small call. Converting the frame to
    find out can draw a warning, and no warning can be silenced safely while other threads run.
    """
    # A single column of an extension type is one block too.
    return len(frame.columns) > 1 and getattr(
        getattr(frame, "_mgr", None), "is_single_block", False
    )


def _distinct_dtypes(frame: Any) -> set[Any]:
    # Iterating over the Series itself would take longer.
    return set(frame.dtypes.tolist())


def unwrap_sparse(table: Any) -> Unwrapped | None:
    """Take apart a DataFrame whose columns are of one sparse type, with zero as its fill value.

    Anything else gives None. So does such a table where SciPy, which holds its values, is missing.
    """
    if not is_instance(table, "pandas", "DataFrame") or not table.size:
        return None
    dtype, *others = _distinct_dtypes(table)
    if not is_instance(dtype, "pandas", "SparseDtype") or dtype.kind not in "biufc":
        return None
    if is_missing(dtype.fill_value) or dtype.fill_value != 0 or others:
        return None
    try:
        values = table.sparse.to_coo()
    except (ImportError, ValueError):
        # SciPy also lacks some of NumPy's types, such as float16.
        return None
    return Unwrapped(values, [axis_of(index) for index in table.axes], _as_sparse_table)


def _as_sparse_table(values: Any, axes: Sequence[Axis]) -> Any:
    if isinstance(values, np.ndarray):
        return _as_table(values, axes)
    pandas, matrix = sys.modules["pandas"], values.tocsc()
    # In some versions, the DataFrame's own `from_spmatrix` fills a column of floats with NaN.
    as_column = pandas.arrays.SparseArray.from_spmatrix
    columns = {at: as_column(matrix[:, at : at + 1]) for at in range(matrix.shape[1])}
    table = pandas.DataFrame(columns, axes[0].labels, copy=False)
    return table if axes[1].labels is None else table.set_axis(axes[1].labels, axis=1)


def axis_of(index: Any) -> Axis:
    """Return the axis that an Index labels."""
    name, is_range = index.name, isinstance(index, sys.modules["pandas"].RangeIndex)
    counts_rows = is_range and index.start == 0 and index.step == 1
    return Axis(index, name, is_default=counts_rows and name is None)


def _holds_numbers(dtype: Any) -> bool:
    return dtype.kind in "biufc" or dtype.type is Decimal


def _values(frame: Any, name: str) -> Any:
    distinct = _distinct_dtypes(frame)
    # What a column of objects holds is checked later, as it is for an array.
    if text := {dtype for dtype in distinct if not _holds_numbers(dtype) and dtype != "O"}:
        refuse_text([label for label, dtype in frame.dtypes.items() if dtype in text], name)
    if len(distinct) == 1 and isinstance(distinct.pop(), np.dtype):
        return frame.to_numpy()
    return stacked([_column_values(column) for _, column in frame.items()], len(frame))


def _column_values(column: Any) -> Any:
    """Return a column's values. A missing one must become a NaN, for its cell to be named."""
    if column.dtype.type is Decimal:
        return np.where(column.isna(), np.nan, column.to_numpy(object))
    if column.dtype.kind in "biuf" and column.hasnans:
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def _as_table(values: Any, axes: Sequence[Axis]) -> Any:
    pandas = sys.modules["pandas"]
    kind = pandas.DataFrame if values.ndim == 2 else pandas.Series
    return kind(values, *(axis.labels for axis in axes))


def without_categories(value: Any) -> Any:
    """Return a DataFrame with each categorical column replaced by its values."""
    if is_instance(value, "pandas", "DataFrame") and "category" in map(str, value.dtypes):
        return value.astype(object)
    return value


def has_one_number_type(table: Any) -> bool:
    """Return whether a table has a single NumPy type of number, which an array would keep."""
    is_frame = table.ndim == 2 and table.size
    first, *others = _distinct_dtypes(table) if is_frame else {table.values.dtype}
    return not others and isinstance(first, np.dtype) and first.kind in "biufc"


def taken(table: Any, axis: int, places: Any, axes: Sequence[Axis]) -> Any:
    """Return a table's rows or columns at these `places`, with their types and these `axes`."""
    pandas = sys.modules["pandas"]
    columns = [column.array for _, column in pandas.DataFrame(table).items()]
    if axis:
        columns = [columns[at] if at >= 0 else np.zeros(len(table)) for at in places]
    else:
        columns = [
            column.take(places, allow_fill=True, fill_value=_zero_or_missing(column.dtype))
            for column in columns
        ]
    frame = pandas.DataFrame(dict(enumerate(columns))).set_axis(axes[0].labels)
    return frame[0] if len(axes) == 1 else frame.set_axis(axes[1].labels, axis=1)


def _zero_or_missing(dtype: Any) -> Any:
    return dtype.type(0) if _holds_numbers(dtype) else None


def is_missing(label: Any) -> bool:
    """Return whether `label` is None, a NaN, or one of pandas' missing values."""
    if isinstance(label, float | np.floating):
        return bool(label != label)
    pandas = sys.modules.get("pandas")
    if label is None or pandas is None:
        return label is None
    # These are not there yet if another thread is still importing pandas.
    return label is getattr(pandas, "NA", None) or label is getattr(pandas, "NaT", None)


def as_index(levels: Mapping[Hashable, Any]) -> Any:
    """Return one named array of labels as an Index, and several as a MultiIndex."""
    pandas = sys.modules["pandas"]
    arrays = [np.asarray(labels) for labels in levels.values()]
    if len(arrays) > 1:
        return pandas.MultiIndex.from_arrays(arrays, names=list(levels))
    return pandas.Index(arrays[0], name=next(iter(levels)), tupleize_cols=False)


def labels_like(model: Any, labels: list[Any]) -> Any:
    """Return `labels` as an index with the name and the levels of `model`, if that is one."""
    if not is_index(model):
        return labels
    if model.nlevels == 1:
        # Beside a missing label, pandas would round large identifiers to floats.
        has_integers = any(isinstance(label, int | np.integer) for label in labels)
        dtype = object if has_integers and any(map(is_missing, labels)) else None
        return sys.modules["pandas"].Index(labels, dtype, name=model.name, tupleize_cols=False)
    # As in pandas, a label with too few levels is filled up with empty strings.
    filling = ("",) * model.nlevels
    tuples = [label if type(label) is tuple else (label,) for label in labels]
    filled = [(label + filling)[: model.nlevels] for label in tuples]
    return type(model).from_tuples(filled, names=model.names)


def with_levels_of(model: Any, labels: Any) -> Any:
    """Return `labels`, with the levels of a MultiIndex in the order of those of `model`."""
    names = getattr(model, "names", ())
    if len(names) > 1 and None not in names and {*names} == {*getattr(labels, "names", ())}:
        return labels.reorder_levels(names)
    return labels


def as_times(labels: Any) -> Any:
    """Return an index of any kind of dates or durations in pandas' own type for them."""
    if not is_index(labels):
        return labels
    pandas, kind = sys.modules["pandas"], labels.inferred_type
    if kind == "period":
        return labels.to_timestamp()
    if kind.startswith("date") or labels.dtype.kind == "M":
        return pandas.DatetimeIndex(list(labels))
    if kind.startswith("timedelta") or labels.dtype.kind == "m":
        return pandas.TimedeltaIndex(list(labels))
    return labels
