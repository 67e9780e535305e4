"""The numeric arrays in a .mat file, named as in MATLAB: ``W``, ``fit(2).W`` or ``U{2}``."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..errors import CommandError, require
from .contents import Contents, Entry, Stored, array_entry
from .datasets import values_of
from .text import open_text

# A variable in either version of the format: an array's entry; a cell array as a list; a struct
# array as a tuple of dictionaries; or None for anything else.
_Value: TypeAlias = "Entry | list[_Value] | tuple[dict[str, _Value], ...] | None"

_HDF5_VERSION = 2


@contextlib.contextmanager
def open_mat(path: Path) -> Iterator[Contents]:
    """Yield every array, and every CP model."""
    with path.open("rb") as file:
        start = file.read(128)
    if b"\0" not in start and not start.startswith(b"MATLAB"):
        # This is what `save -ascii` writes.
        with open_text(path) as contents:
            yield contents
        return
    io = require("scipy.io", "reading .mat")
    with contextlib.ExitStack() as files:
        convert: Callable[[Any], _Value] = _from_scipy
        if io.matlab.matfile_version(str(path))[0] == _HDF5_VERSION:
            variables = files.enter_context(require("h5py", "reading MATLAB v7.3").File(path, "r"))
            convert = _from_hdf5
        else:
            variables = io.loadmat(str(path))
        # Other names are the formats' own, such as #refs# and __header__.
        names = [name for name in variables if name[0].isalpha()]
        found = dict(entry for name in names for entry in _entries(name, convert(variables[name])))
        if not found:
            raise CommandError(
                "holds no array of numbers: save a table or another object as one, as with "
                "table2array"
            )
        yield found


def _entries(name: str, value: _Value) -> Iterator[tuple[str, Entry]]:
    if isinstance(value, Entry):
        yield name, value
    elif isinstance(value, list):
        for at, cell in enumerate(value, 1):
            yield from _entries(f"{name}{{{at}}}", cell)
        if model := _model(_numbered(name, value)):
            # Cells may as well be separate runs, so this is a model only for whoever asks.
            yield name, model._replace(is_piece=True)
    structs: Any = value if type(value) is tuple else ()
    for at, struct in enumerate(structs, 1):
        prefix = name if len(structs) == 1 else f"{name}({at})"
        if model := _ktensor(struct):
            yield prefix, model
        for field, content in struct.items():
            for inner, entry in _entries(f"{prefix}.{field}", content):
                yield inner, entry._replace(is_piece=entry.is_piece or bool(model))


def _numbered(name: str, cells: list[_Value]) -> dict[str, _Value]:
    return {f"{name}{number}": cell for number, cell in enumerate(cells, 1)}


def _ktensor(struct: dict[str, _Value]) -> Entry | None:
    """Return the CP model in a struct that has the fields of Tensor Toolbox's ktensor."""
    factors, weights = struct.get("u", struct.get("U")), struct.get("lambda")
    if not (isinstance(factors, list) and weights):
        return None
    return _model({**_numbered("u", factors), "lambda": weights})


def _model(parts: dict[str, Any]) -> Entry | None:
    if len(parts) < 2 or not all(isinstance(part, Entry) for part in parts.values()):
        return None
    return Entry(lambda: Stored([part.load().arrays[0] for part in parts.values()], names=[*parts]))


def _from_scipy(value: Any) -> _Value:
    if not hasattr(value, "dtype") or type(value).__name__ == "MatlabOpaque":
        return None
    if value.dtype.kind in "biufc":
        return array_entry(lambda: value, value.shape) if 0 not in value.shape else None
    items = np.asarray(value).ravel("F")
    if fields := value.dtype.names:
        return tuple({field: _from_scipy(struct[field]) for field in fields} for struct in items)
    return list(map(_from_scipy, items)) if value.dtype == object else None


def _from_hdf5(node: Any) -> _Value:
    if "MATLAB_sparse" in node.attrs:
        return array_entry(
            partial(_sparse, node), (node.attrs["MATLAB_sparse"], len(node["jc"]) - 1)
        )
    if not hasattr(node, "dtype"):
        fields: dict[str, Any] = {field: _from_hdf5(node[field]) for field in node}
        # In a struct array each field lists its values as a cell does, but without a cell's class.
        lists = (
            isinstance(content, list) and "MATLAB_class" not in node[field].attrs
            for field, content in fields.items()
        )
        if fields and all(lists):
            return tuple(
                dict(zip(fields, values, strict=True))
                for values in zip(*fields.values(), strict=True)
            )
        return (fields,)
    if node.dtype == object:
        return [_from_hdf5(node.file[reference]) for reference in node[()].ravel()]
    # Text, objects and the shapes of empty arrays are all stored as integers too.
    is_text = node.attrs.get("MATLAB_class") in (b"char", "char")
    if is_text or "MATLAB_empty" in node.attrs or "MATLAB_object_decode" in node.attrs:
        return None
    # MATLAB's arrays are column-major, so HDF5 sees their axes reversed.
    return array_entry(lambda: _numbers(node).T, node.shape[::-1])


def _numbers(dataset: Any) -> Any:
    values = values_of(dataset)
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _sparse(group: Any) -> Any:
    starts = group["jc"][()]
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    if "data" not in group:
        return np.zeros(shape)
    parts = _numbers(group["data"]), group["ir"][()], starts
    return require("scipy.sparse", "reading .mat").csc_matrix(parts, shape)
