"""The values and attributes of HDF5 datasets, for the formats that are built on them."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from .contents import check_size


def values_of(dataset: Any) -> Any:
    """Return a dataset as an array, unless it would expand past the limit."""
    path = Path(dataset.file.filename)
    check_size(dataset.nbytes, path)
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
        arguments = shlex.join([str(path), dataset.name, f"{path}.npy"])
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
