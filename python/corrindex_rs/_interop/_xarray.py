"""xarray's DataArrays."""

import re
import sys
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from ._common import NO_LABELS, Axis, Unwrapped, is_instance
from ._dask import is_dask
from ._pandas import as_index

# How the name of an axis starts if it only says where the axis once was.
_POSITIONAL = "axis -"


def is_data_array(value: Any) -> bool:
    """Return whether `value` is a DataArray."""
    return is_instance(value, "xarray", "DataArray")


def unwrap(array: Any) -> Unwrapped:
    """Take a DataArray apart."""
    values = array.data if is_dask(array.data) else array.values
    # A batch of one is broadcast, whatever it is called.
    broadcast = [dim for dim in array.dims[:-2] if array.sizes[dim] == 1]
    axes = [NO_LABELS if dim in broadcast else _axis(array, dim) for dim in array.dims]
    return Unwrapped(values, axes, partial(_as_data_array, array.dims))


def axes_by_name(value: Any) -> dict[Hashable, Axis]:
    """Return every axis of a DataArray under its dimension's name, and nothing for other values."""
    return {dim: _axis(value, dim) for dim in value.dims} if is_data_array(value) else {}


def first_of_stack(stack: Any, count: int) -> Any:
    """Return the first item of a DataArray whose first `count` dimensions count its items."""
    first = stack[(0,) * count]
    return first.drop_vars([key for key, values in first.coords.items() if not values.dims])


def stacked_like(stack: Any, item: Any, values: Any) -> Any:
    """Return `values` with the first dimensions of a `stack`, and then those of one `item`."""
    outer = stack.dims[: values.ndim - item.ndim]
    counting = first_of_stack(stack.transpose(*item.dims, ...), item.ndim)
    array = sys.modules["xarray"].DataArray(values, dims=outer + item.dims)
    return array.assign_coords(counting.coords).assign_coords(item.coords)


def as_series(vector: Any) -> Any:
    """Return a DataArray of one dimension as a pandas Series with the same labels."""
    axis = _axis(vector, vector.dims[0])
    labels = as_index(axis.coordinates) if axis.coordinates else axis.labels
    series = vector.to_series()
    return series if labels is None else series.set_axis(labels)


def _axis(array: Any, dim: Hashable) -> Axis:
    name = _name_of(array, dim)
    along = {key: values for key, values in array.coords.items() if values.dims == (dim,)}
    indexed = [key for key in along if key in array.indexes]
    if indexed:
        return Axis(array.indexes[dim if dim in indexed else indexed[0]], name)
    if dim in along:
        return Axis(as_index({dim: along[dim]}), name)
    # Two arrays may list the same coordinates in different orders.
    return Axis(None, name, coordinates={key: along[key] for key in sorted(along, key=str)})


def _name_of(array: Any, dim: Hashable) -> Hashable:
    made_up = sorted(name for name in array.dims if re.fullmatch(r"dim_\d+", str(name)))
    if dim not in made_up:
        return dim
    # Such a name says only where the axis once was. That counts if no shape would show a swap.
    is_hidden = [array.sizes[name] for name in made_up].count(array.sizes[dim]) > 1
    return f"{_POSITIONAL}{len(made_up) - made_up.index(dim)}" if is_hidden else None


def _as_data_array(given_dims: tuple[Hashable, ...], values: Any, axes: Sequence[Axis]) -> Any:
    if len(given_dims) < values.ndim == 2:
        # A vector has no dimension for the columns of a result.
        return values
    # A batch may have gained dimensions or changed their order. Those all have names.
    padded_dims = ("",) * (len(axes) - len(given_dims)) + given_dims
    dims = []
    for axis, given in zip(axes, padded_dims, strict=True):
        is_nameless = not axis.name or str(axis.name).startswith(_POSITIONAL)
        dims.append(given if given and is_nameless else axis.name)
    # It would take its name from a Dask array.
    array = sys.modules["xarray"].DataArray(values, dims=dims).rename(None)
    for dim, axis, length in zip(dims, axes, values.shape, strict=True):
        if axis.labels is not None and len(axis.labels) == length:
            array = array.assign_coords(_coordinates(dim, axis))
    return array


def _coordinates(dim: Hashable, axis: Axis) -> Any:
    """Return an axis's labels as coordinates, under the names that they came with."""
    labels = axis.labels
    if len(axis.labelled_by) > 1:
        return {name: (dim, labels.get_level_values(name).to_numpy()) for name in axis.labelled_by}
    if is_instance(labels, "pandas", "MultiIndex"):
        return sys.modules["xarray"].Coordinates.from_pandas_multiindex(labels, dim)
    index = sys.modules["pandas"].Index(labels, name=dim, tupleize_cols=False)
    return {axis.labelled_by[0]: (dim, index.to_numpy())} if axis.labelled_by else {dim: index}


def with_coordinates_of(given: Any, array: Any, axis: int, places: Any) -> Any:
    """Give `array` the other coordinates of `given`, whose slices it has from these `places`."""
    dim = given.dims[axis]
    rest = given.coords.to_dataset().drop_vars(array.coords, errors="ignore")
    rest = rest.isel({dim: places}, missing_dims="ignore")
    array = array.assign_coords(rest.coords)
    is_old = sys.modules["xarray"].Variable(dim, places >= 0)
    if is_old.all():
        return array
    moved = {name: values for name, values in rest.coords.items() if dim in values.dims}
    return array.assign_coords({name: old.variable.where(is_old) for name, old in moved.items()})
