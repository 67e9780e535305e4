"""The matrices and tables in an HDF5 file, each read by the conventions of what wrote it."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from ..table.sheet import Sheet
from . import anndata, matlab, netcdf, pandas_hdf5
from .contents import Contents, Entry, Stored
from .datasets import attribute, is_dataset, values_of
from .frames import as_sheet


@contextlib.contextmanager
def open_hdf5(path: Path) -> Iterator[Contents]:
    """Yield every array of numbers, under its path in the file."""
    h5py = require("h5py", "reading HDF5")
    with path.open("rb") as start:
        is_matlab = start.read(6) == b"MATLAB"
    with h5py.File(path, "r") as file:
        if not is_matlab and "_NCProperties" not in file.attrs:
            is_annotated = "encoding-type" in file.attrs or path.suffix.lower() == ".h5ad"
            yield dict(_entries(file, "", [], is_annotated=is_annotated))
            return
    # These two formats are HDF5 too, but read as such they would be transposed or left packed.
    with (matlab.open_mat if is_matlab else netcdf.open_netcdf)(path) as contents:
        yield contents


@contextlib.contextmanager
def open_nc(path: Path) -> Iterator[Contents]:
    """Yield a netCDF file's variables, or the arrays of an HDF5 file that only has that suffix."""
    with contextlib.ExitStack() as files:
        try:
            contents = files.enter_context(netcdf.open_netcdf(path))
        except (AttributeError, OSError):
            if not require("h5py", "reading HDF5").is_hdf5(path):
                raise
            contents = files.enter_context(open_hdf5(path))
        yield contents


def _entries(
    group: Any, prefix: str, ancestors: list[Any], *, is_annotated: bool
) -> Iterator[tuple[str, Entry]]:
    h5py, ancestors = require("h5py", "reading HDF5"), [*ancestors, group]
    for key in group:
        # A link may lead nowhere, or back to a group above it.
        node, name = group.get(key), f"{prefix}{key}"
        if not isinstance(node, h5py.Group | h5py.Dataset) or node in ancestors:
            continue
        encoding = anndata.encoding_of(node)
        # The labels, and what else AnnData says of each row or column, are not components.
        is_piece = is_annotated and name.removeprefix("raw/").split("/")[0] in ("obs", "var")
        if "pandas_type" in node.attrs:
            yield name, Entry(partial(pandas_hdf5.read_frame, node))
        elif encoding in ("csr_matrix", "csc_matrix"):
            load = partial(_matrix, node, is_annotated=is_annotated)
            yield name, Entry(load, anndata.sparse_shape(node))
        elif encoding == "dataframe" and not is_piece:
            yield name, Entry(partial(anndata.read_frame, node))
        elif encoding == "categorical" or encoding.startswith("nullable"):
            # Their codes and masks are not numbers to compare.
            continue
        elif not is_dataset(node):
            yield from _entries(node, f"{name}/", ancestors, is_annotated=is_annotated)
        elif node.dtype.kind in "biufc" and node.shape:
            load = partial(_matrix, node, is_annotated=is_annotated)
            yield name, Entry(load, node.shape, is_piece or node.is_scale)
        elif _has_a_list_in_each_row(node):
            yield name, Entry(partial(_lists, node), is_piece=is_piece)
        elif _is_table(node) and not is_annotated:
            yield name, Entry(partial(_records, node), (len(node), len(node.dtype.names)))


def _has_a_list_in_each_row(dataset: Any) -> bool:
    """Return whether a dataset's type is an array of numbers, of a fixed length or of any."""
    of_any_length = require("h5py", "reading HDF5").check_vlen_dtype(dataset.dtype)
    of_entries = np.dtype(of_any_length or dataset.dtype.base)
    return len(dataset.shape or ()) == 1 and of_entries.kind in "ifc"


def _lists(dataset: Any) -> Stored:
    rows = values_of(dataset)
    if len(set(map(len, rows))) > 1:
        raise CommandError(f"the rows of {dataset.name[1:]} differ in length")
    return Stored([np.stack(rows)])


def _is_table(dataset: Any) -> bool:
    """Return whether a dataset is a list of records whose fields are single numbers or texts."""
    kinds = {dataset.dtype[name].kind for name in dataset.dtype.names or ()}
    return len(dataset.shape or ()) == 1 and "f" in kinds and "V" not in kinds


def _records(dataset: Any) -> Sheet:
    return as_sheet(require("pandas", "reading a table").DataFrame(values_of(dataset)))


def _matrix(node: Any, *, is_annotated: bool) -> Stored:
    values = values_of(node) if is_dataset(node) else anndata.read_sparse(node)
    if is_annotated:
        return anndata.with_labels(values, node)
    if not is_dataset(node):
        return Stored([values])
    if packing := {name: node.attrs[name] for name in netcdf.PACKING if name in node.attrs}:
        values = netcdf.unpacked(values, packing)
    labels = [_scale(scales) for scales in list(node.dims)[-2:]]
    return Stored([values], *labels)


def _scale(scales: Any) -> Any:
    # netCDF fills in a dimension that has no coordinate with zeros, and says so in its name.
    if not len(scales) or "not a netCDF variable" in attribute(scales[0], "NAME"):
        return None
    return values_of(scales[0])
