"""The values and attributes of HDF5 datasets, for the formats that are built on them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from ..shell import as_typed
from .contents import check_size


def values_of(dataset: Any) -> Any:
    """Return a dataset as an array, unless it would expand past the limit or lacks values."""
    check_size(dataset.nbytes, Path(dataset.file.filename))
    if not _is_all_stored(dataset):
        raise CommandError(
            f"{dataset.name[1:]} has cells that were never written, so their values are missing: "
            "if its fill value is meant there, write that into them"
        )
    values = _read(dataset)
    _refuse_fill_value(dataset, values)
    return values


def _is_all_stored(dataset: Any) -> bool:
    """Return whether every cell has room in the file, which HDF5 makes only upon a write."""
    if not dataset.size or dataset.is_virtual or dataset.external:
        return True
    if dataset.chunks is None:
        return bool(dataset.id.get_storage_size())
    sizes = zip(dataset.shape, dataset.chunks, strict=True)
    chunks = math.prod(math.ceil(size / step) for size, step in sizes)
    return bool(dataset.id.get_num_chunks() >= chunks)


def _refuse_fill_value(dataset: Any, values: Any) -> None:
    """Raise if a cell has the value that the writer chose for unwritten ones, unless that is 0."""
    user_defined = require("h5py", "reading HDF5").h5d.FILL_VALUE_USER_DEFINED
    is_chosen = dataset.id.get_create_plist().fill_value_defined() == user_defined
    if not is_chosen or not (dataset.dtype.names or dataset.dtype.kind in "iufc"):
        return
    # Each field of a record has a fill value of its own.
    for field in dataset.dtype.names or [...]:
        cells, fill = values[field], np.asarray(dataset.fillvalue)[field]
        if cells.dtype.kind in "iufc" and fill.any() and (is_fill := cells == fill).any():
            place = np.unravel_index(is_fill.argmax(), is_fill.shape)
            raise CommandError(
                f"{dataset.name[1:]} has its fill value, {fill}, at {list(map(int, place))}, so "
                "that value is missing: if it is meant as data, save it with no fillvalue"
            )


def _read(dataset: Any) -> Any:
    h5py, stored_type = require("h5py", "reading HDF5"), dataset.id.get_type()
    try:
        if isinstance(stored_type, h5py.h5t.TypeBitfieldID):
            # PyTables stores truth values as bits, which HDF5 will not convert to integers.
            values = np.empty(dataset.shape, dataset.dtype)
            dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, stored_type)
            return values
        return dataset[()]
    except OSError as error:
        if not (absent := _absent_filter(dataset)):
            raise
        program = (
            "import sys, hdf5plugin, h5py, numpy; "
            "numpy.save(sys.argv[3], h5py.File(sys.argv[1])[sys.argv[2]])"
        )
        path = dataset.file.filename
        arguments = as_typed([path, dataset.name, f"{path}.npy"])
        raise MissingFilterError(
            f"{dataset.name[1:]} is compressed with {absent}, which h5py lacks: pip install "
            f'hdf5plugin, and convert it with: python -c "{program}" {arguments}'
        ) from error


class MissingFilterError(CommandError):
    """A dataset that is compressed in a way that only a plug-in can undo."""


def _absent_filter(dataset: Any) -> str | None:
    h5py, settings = require("h5py", "reading HDF5"), dataset.id.get_create_plist()
    for at in range(settings.get_nfilters()):
        code, _, _, name = settings.get_filter(at)
        if not h5py.h5z.filter_avail(code):
            return str(name.decode(errors="replace").partition(";")[0] or f"filter {code}")
    return None


def attribute(node: Any, name: str) -> str:
    """Return an attribute as text, which is empty if there is none."""
    value = node.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_dataset(node: Any) -> bool:
    """Tell a dataset from a group, and from a named type, which also has a dtype."""
    return isinstance(node, require("h5py", "reading HDF5").Dataset)
