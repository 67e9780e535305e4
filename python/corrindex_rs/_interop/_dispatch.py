"""What can be asked of more than one library's objects, and which module answers."""

import sys
from collections.abc import Sequence
from typing import Any

from . import _pandas, _polars, _scipy, _torch, _xarray
from ._common import NO_LABELS, Axis, Entries, Unwrapped, is_instance


def unwrap(value: Any, name: str) -> Unwrapped:
    """Take an array or a table apart."""
    if is_instance(value, "dask.dataframe", "DataFrame", "Series"):
        value = value.compute()
    elif isinstance(value, list | tuple) and value:
        value = _with_rows_joined(value)
    if _pandas.is_table(value):
        return _pandas.unwrap(value, name)
    if _xarray.is_data_array(value):
        return _xarray.unwrap(value)
    if _polars.is_table(value):
        return _polars.unwrap(value, name)
    return Unwrapped(as_dense(value), [])


def unwrap_sparse(value: Any) -> Unwrapped | None:
    """Take a sparse array or table apart and leave its values sparse, or else return None."""
    if is_sparse(value):
        return Unwrapped(value, [NO_LABELS] * len(value.shape))
    return _pandas.unwrap_sparse(value)


def _with_rows_joined(rows: Sequence[Any]) -> Any:
    """Return a list of labelled vectors as a DataFrame, which joins them by their labels."""
    if all(_xarray.is_data_array(row) and row.ndim == 1 for row in rows):
        rows = [_xarray.as_series(row) for row in rows]
    if all(is_instance(row, "pandas", "Series") for row in rows):
        return sys.modules["pandas"].DataFrame(list(rows))
    return rows


def as_dense(value: Any) -> Any:
    """Return a tensor or a sparse matrix as a NumPy array, and anything else as NumPy can read."""
    if _torch.is_tensor(value):
        return _torch.as_dense(value)
    return value.toarray() if _scipy.is_sparse(value) else _torch.as_sequence(value)


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a sparse matrix of SciPy or torch."""
    return _torch.is_sparse(value) if _torch.is_tensor(value) else _scipy.is_sparse(value)


def is_complex(array: Any) -> bool:
    """Return whether a dense or sparse array of any library holds complex numbers."""
    return bool(array.is_complex() if _torch.is_tensor(array) else array.dtype.kind == "c")


def sparse_entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values of a sparse matrix, with each pair at most once."""
    if _torch.is_tensor(matrix):
        return _torch.sparse_entries(matrix)
    return _scipy.sparse_entries(matrix)


def entries_of(array: Any) -> Entries:
    """Return the entries of a sparse array with any number of axes, each place at most once."""
    return _torch.entries_of(array) if _torch.is_tensor(array) else _scipy.entries_of(array)


def sparse_like(given: Any, entries: Entries) -> Any:
    """Return `entries` as the kind of sparse array that the `given` one is."""
    library = _torch if _torch.is_tensor(given) else _scipy
    return library.sparse_like(given, entries)


def transposed(array: Any, order: Sequence[int]) -> Any:
    """Return a NumPy or Dask array, or a sparse matrix, with its axes in this `order`."""
    if list(order) == sorted(order):
        return array
    return _torch.transposed(array) if _torch.is_tensor(array) else array.transpose(tuple(order))


def compressed_columns(matrix: Any) -> tuple[Any, Any, Any]:
    """Return where a sparse matrix's columns start, and their ascending rows and their values."""
    if _torch.is_tensor(matrix):
        return _torch.compressed_columns(matrix)
    return _scipy.compressed_columns(matrix)


def axis_of(labels: Any) -> Axis:
    """Return the axis that has these labels: a pandas Index, a list of names, or None."""
    return _pandas.axis_of(labels) if _pandas.is_index(labels) else _polars.axis_of(labels)


def axes_of_columns(value: Any) -> list[Axis]:
    """Return the axes of a table that must be reordered column by column to keep its types.

    That is any polars table, and a pandas one unless it has a single NumPy type of number.
    Anything else gives an empty list.
    """
    if _polars.is_table(value):
        return _polars.axes_of(value)
    if _pandas.is_table(value) and not _pandas.has_one_number_type(value):
        return [_pandas.axis_of(index) for index in value.axes]
    return []


def taken(table: Any, axis: int, places: Any, axes: Sequence[Axis]) -> Any:
    """Return a table's rows or columns at these `places`, with their types, and with these `axes`.

    Place -1 gives zeros, or missing values where there are no numbers.
    """
    if _polars.is_table(table):
        return _polars.taken(table, axis, places, axes)
    return with_notes_of(table, _pandas.taken(table, axis, places, axes), axis, places)


def with_notes_of(given: Any, table: Any, axis: int, places: Any) -> Any:
    """Give `table` the name, attributes and other coordinates of the `given` one.

    Its slices along `axis` are those at these `places` of `given`, where -1 stands for a new one.
    """
    table.attrs = dict(given.attrs)
    if hasattr(type(given), "name"):
        table.name = given.name
    if _xarray.is_data_array(given):
        return _xarray.with_coordinates_of(given, table, axis, places)
    return table
