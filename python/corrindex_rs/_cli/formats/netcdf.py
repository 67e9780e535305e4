"""The variables in a netCDF file, as xarray decodes them."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..._input.tables import read_table
from ..._interop import Axis
from ..errors import require
from ..wording import as_text
from .contents import Contents, Entry, Stored, check_size

_CLASSIC_SIGNATURES = b"CDF\x01", b"CDF\x02"
# The attributes by which the CF conventions mark missing values and pack numbers into integers.
PACKING = "_FillValue", "missing_value", "scale_factor", "add_offset"


@contextlib.contextmanager
def open_netcdf(path: Path) -> Iterator[Contents]:
    """Yield every variable of numbers, under its path in the file."""
    require("xarray", "reading netCDF")
    netcdf = require("netCDF4", "reading netCDF")
    with path.open("rb") as file:
        is_classic = file.read(4) in _CLASSIC_SIGNATURES
    if is_classic:
        # The C library reads zeros past the end of a file that was cut short, but SciPy refuses.
        require("scipy.io", "reading netCDF").netcdf_file(path, mmap=True).close()
    # An absolute path is never mistaken for the address of a server.
    with netcdf.Dataset(path.absolute(), auto_complex=True) as root:
        # The library opens most HDF5 files too, but overlooks their own fill values.
        if root.disk_format == "HDF5" and not root.getncattr("_IsNetcdf4"):
            raise OSError("this is plain HDF5")
        yield dict(_entries(root, {}, path))


def _entries(group: Any, inherited: dict[Any, Any], path: Path) -> Iterator[tuple[str, Entry]]:
    xarray = require("xarray", "reading netCDF")
    # Dates are decoded one coordinate at a time, so that one in odd units spoils no other.
    dataset = xarray.open_dataset(
        xarray.backends.NetCDF4DataStore(group),
        decode_times=False,
        decode_timedelta=False,
        decode_coords="all",
    )
    # A group has the dimensions of its parents, unless it defines them anew.
    above = {name: values for name, values in inherited.items() if name not in group.dimensions}
    for name, variable in dataset.variables.items():
        if variable.dtype.kind in "biufc" and variable.ndim and not _holds_times(variable):
            load = partial(_variable, dataset[name], group[name], above, path)
            entry = Entry(load, variable.shape, is_piece=name in dataset.coords)
            yield f"{group.path}/{name}".lstrip("/"), entry
    coordinates = above | {name: dataset[name].variable for name in dataset.indexes}
    for child in group.groups.values():
        yield from _entries(child, coordinates, path)


def _variable(array: Any, raw: Any, inherited: dict[Any, Any], path: Path) -> Stored:
    check_size(array.nbytes, path)
    lacking = {dim: inherited[dim] for dim in array.dims if dim in inherited}
    array = array.assign_coords({dim: lacking[dim] for dim in lacking.keys() - array.coords.keys()})
    array = array.assign_coords({name: _dated(array[name].variable) for name in array.coords})
    values = array.values
    # xarray leaves cells that were never written, or are outside valid_range, as numbers. Bytes
    # have no default fill value.
    if raw.dtype.itemsize > 1 or not {"valid_range", "valid_min", "valid_max"}.isdisjoint(
        raw.ncattrs()
    ):
        raw.set_auto_maskandscale(True)
        if (is_absent := np.ma.getmaskarray(raw[...])).any():
            values = np.where(is_absent, np.nan, values)
    *_, rows, columns = read_table(array.copy(data=values), "the array").axes
    return Stored([values], _labels(rows), _labels(columns), dimensions=(rows.name, columns.name))


def _holds_times(variable: Any) -> bool:
    """Return whether a variable's numbers stand for dates, or for durations that xarray saved."""
    units, saved_type = (str(variable.attrs.get(name)) for name in ("units", "dtype"))
    return " since " in units or saved_type.startswith("timedelta64")


def _dated(coordinate: Any) -> Any:
    """Return a coordinate with dates in place of offsets such as "days since 2020-01-01"."""
    if not _holds_times(coordinate) or coordinate.ndim != 1:
        return coordinate
    xarray = require("xarray", "reading netCDF")
    offsets = xarray.Dataset({"offsets": coordinate})
    try:
        dates = xarray.decode_cf(offsets, decode_timedelta=True)["offsets"].values
    except (ValueError, OverflowError):
        # Months have no one length. With their origin, such offsets still join only their like.
        dates = [f"{offset:.15g} {coordinate.attrs['units']}" for offset in coordinate.values]
    return xarray.Variable(coordinate.dims, dates)


def _labels(axis: Axis) -> Any:
    """Return an axis's index, or else its coordinate of names, or else all its coordinates."""
    if not axis.coordinates:
        return axis.labels
    every = [coordinate.values for coordinate in axis.coordinates.values()]
    for values in every:
        if values.dtype.kind in "OSUT" and len(set(values)) == len(values):
            return values
    return list(map(as_text, zip(*every, strict=True)))


def unpacked(values: Any, attributes: dict[str, Any]) -> Any:
    """Apply the `PACKING` attributes, which plain HDF5 files borrow from netCDF."""
    xarray = require("xarray", "reading a packed array")
    variable = xarray.Variable([f"axis{at}" for at in range(values.ndim)], values, attributes)
    return xarray.decode_cf(xarray.Dataset({"packed": variable}))["packed"].values
