"""The numeric arrays in a .mat file, named as in MATLAB: ``W``, ``fit.W`` or ``U{2}``."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .errors import require

_Entries: TypeAlias = Iterator[tuple[str, Callable[[], Any]]]

_HDF5_VERSION = 2


@contextlib.contextmanager
def open_mat(path: Path) -> Iterator[dict[str, Callable[[], Any]]]:
    """Yield each array's name, and the call that loads it."""
    io = require("scipy.io", "reading .mat")
    if io.matlab.matfile_version(str(path))[0] == _HDF5_VERSION:
        with require("h5py", "reading MATLAB v7.3").File(path, "r") as file:
            # MATLAB keeps the contents of cells under #refs#.
            names = [name for name in file if not name.startswith("#")]
            yield dict(entry for name in names for entry in _hdf5_entries(name, file[name]))
    else:
        variables = io.loadmat(str(path))
        names = [name for name in variables if not name.startswith("__")]
        yield dict(entry for name in names for entry in _entries(name, variables[name]))


def _entries(name: str, value: Any) -> _Entries:
    if not hasattr(value, "dtype"):
        return
    if value.dtype.kind in "biufc":
        yield name, lambda: value
    elif value.dtype.names:
        for at, struct in enumerate(np.asarray(value).ravel("F"), 1):
            prefix = name if value.size == 1 else f"{name}({at})"
            for field in value.dtype.names:
                yield from _entries(f"{prefix}.{field}", struct[field])
    elif value.dtype == object:
        for at, cell in enumerate(value.ravel("F"), 1):
            yield from _entries(f"{name}{{{at}}}", cell)


def _hdf5_entries(name: str, node: Any) -> _Entries:
    if "MATLAB_sparse" in node.attrs:
        yield name, partial(_hdf5_sparse, node)
    elif not hasattr(node, "dtype"):
        for field in node:
            yield from _hdf5_entries(f"{name}.{field}", node[field])
    elif node.dtype == object:
        for at, reference in enumerate(node[()].ravel(), 1):
            yield from _hdf5_entries(f"{name}{{{at}}}", node.file[reference])
    elif _is_numeric(node.attrs):
        # MATLAB's arrays are column-major, so HDF5 sees their axes reversed.
        yield name, lambda: _hdf5_values(node).T


def _is_numeric(attributes: Any) -> bool:
    """Text, objects and the shapes of empty arrays are all stored as integers too."""
    is_text = attributes.get("MATLAB_class") in (b"char", "char")
    return not (is_text or "MATLAB_empty" in attributes or "MATLAB_object_decode" in attributes)


def _hdf5_values(dataset: Any) -> Any:
    values = dataset[()]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _hdf5_sparse(group: Any) -> Any:
    starts = group["jc"][()]
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    if "data" not in group:
        return np.zeros(shape)
    parts = _hdf5_values(group["data"]), group["ir"][()], starts
    return require("scipy.sparse", "reading .mat").csc_matrix(parts, shape)
