"""Arrays in .npy, .npz and .safetensors files."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import CommandError, require
from ..table.sheet import Sheet
from ..wording import quoted
from .contents import Contents, Entry, Stored, array_entry, check_size
from .frames import as_sheet

_AXES = "index", "columns"


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_column_major: bool
    dtype: np.dtype[Any]


@contextlib.contextmanager
def open_npy(path: Path) -> Iterator[Contents]:
    """Yield the one array, memory-mapped."""
    array = np.lib.format.open_memmap(path, "r")
    yield {"": Entry(lambda: _as_content(array))}


def _as_content(array: Any) -> Stored | Sheet:
    """Return a list of records, such as ``DataFrame.to_records`` gives, as a table."""
    if array.dtype.names and array.ndim == 1:
        return as_sheet(require("pandas", "reading records").DataFrame(np.asarray(array)))
    return Stored([array])


@contextlib.contextmanager
def open_npz(path: Path) -> Iterator[Contents]:
    """Yield the arrays; or the one sparse matrix or table that they make up."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        zipped: Any = archive.zip
        check_size(sum(member.file_size for member in zipped.infolist()), path)
        names = [name.removesuffix(".npy") for name in zipped.namelist() if name.endswith(".npy")]
        headers = {name: _header(zipped, name) for name in names}
        if {"format", "shape", "data"} <= headers.keys():
            sparse = require("scipy.sparse", "reading a sparse matrix")
            yield {"": Entry(lambda: _labelled(sparse.load_npz(path), archive, headers))}
        elif headers.keys() == {"data", *_AXES}:
            yield {"data": Entry(lambda: _labelled(archive["data"], archive, headers))}
        else:

            def load(name: str) -> Stored | Sheet:
                return _as_content(archive[name])

            yield {
                name: Entry(partial(load, name), header.shape, is_piece=header.dtype.kind in "SU")
                for name, header in headers.items()
            }


def _labelled(matrix: Any, archive: Any, headers: dict[str, _Header]) -> Stored:
    labels, pickled = [], []
    for axis, name in enumerate(_AXES):
        if name in headers and headers[name].dtype.hasobject:
            pickled.append(axis)
        labels.append(archive[name] if name in headers and axis not in pickled else None)
    return Stored([matrix], rows=labels[0], columns=labels[1], pickled=tuple(pickled))


def _header(archive: Any, name: str) -> _Header:
    """Describe a member without reading its values."""
    with archive.open(f"{name}.npy") as member:
        is_first_version = np.lib.format.read_magic(member) == (1, 0)
        if is_first_version:
            return _Header(*np.lib.format.read_array_header_1_0(member))
        return _Header(*np.lib.format.read_array_header_2_0(member))


@contextlib.contextmanager
def open_safetensors(path: Path) -> Iterator[Contents]:
    """Yield the tensors of one file."""
    with require("safetensors", "reading .safetensors").safe_open(path, framework="numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
        yield {
            name: array_entry(partial(_tensor, path, name), shape) for name, shape in shapes.items()
        }


@contextlib.contextmanager
def open_shards(path: Path) -> Iterator[Contents]:
    """Yield the tensors that an index file lists. Only the shards that are needed are opened."""
    yield {
        name: array_entry(partial(_tensor, shard, name)) for name, shard in shards_of(path).items()
    }


def shards_of(index: Path) -> dict[str, Path]:
    """Return the file of each tensor."""
    shards = json.loads(index.read_bytes())["weight_map"]
    return {name: index.parent / shard for name, shard in shards.items()}


def _tensor(path: Path, name: str) -> Any:
    if path.suffix.lower() != ".safetensors" or not path.is_file():
        fault = (
            "is not a .safetensors file, and pickles are never loaded"
            if path.is_file()
            else "is missing"
        )
        raise CommandError(f"{quoted(name)} is in {path}, which {fault}")
    with require("safetensors", "reading .safetensors").safe_open(path, framework="numpy") as file:
        dtype = file.get_slice(name).get_dtype()
        if dtype.startswith(("F8_", "F6_", "F4")):
            raise CommandError(
                f"{quoted(name)} is quantised to {dtype}: save it in 16 bits or more"
            )
        if dtype == "BF16":
            # Importing it is what teaches NumPy the type.
            require("ml_dtypes", "reading bfloat16")
        return file.get_tensor(name)
