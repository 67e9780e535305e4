"""Arrays in .npy, .npz and .safetensors files."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from ..wording import quoted
from .contents import Contents, Entry, Stored, array_entry, check_size


@contextlib.contextmanager
def open_npy(path: Path) -> Iterator[Contents]:
    """Yield the one array, memory-mapped."""
    yield {"": array_entry(partial(np.lib.format.open_memmap, path, "r"))}


@contextlib.contextmanager
def open_npz(path: Path) -> Iterator[Contents]:
    """Yield the arrays; or the one sparse matrix or table that they make up."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        zipped: Any = archive.zip
        check_size(sum(member.file_size for member in zipped.infolist()), path)
        headers = {name: _header(zipped, name) for name in archive.files}
        if {"format", "shape", "data"} <= headers.keys():
            sparse = require("scipy.sparse", "reading a sparse matrix")
            yield {"": array_entry(partial(sparse.load_npz, path))}
        elif headers.keys() == {"data", "index", "columns"}:
            axes = "index", "columns"
            pickled = tuple(at for at, name in enumerate(axes) if headers[name][2].hasobject)
            rows, columns = (None if at in pickled else archive[n] for at, n in enumerate(axes))
            yield {"data": Entry(lambda: Stored([archive["data"]], rows, columns, pickled))}
        else:
            yield {
                name: array_entry(partial(archive.__getitem__, name), shape)._replace(
                    is_piece=kind.kind in "SU"
                )
                for name, (shape, _, kind) in headers.items()
            }


def _header(archive: Any, name: str) -> Any:
    """Return the shape, order and type of a member, without reading its values."""
    with archive.open(f"{name}.npy") as member:
        is_first_version = np.lib.format.read_magic(member) == (1, 0)
        formats = np.lib.format
        return (
            formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        )(member)


@contextlib.contextmanager
def open_safetensors(path: Path) -> Iterator[Contents]:
    """Yield the tensors of one file."""
    with require("safetensors", "reading .safetensors").safe_open(path, framework="numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
        yield {name: array_entry(partial(_tensor, path, name), own) for name, own in shapes.items()}


@contextlib.contextmanager
def open_shards(path: Path) -> Iterator[Contents]:
    """Yield the tensors that an index file lists. Only the shards that are needed are opened."""
    yield {name: array_entry(partial(_tensor, own, name)) for name, own in shards_of(path).items()}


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
