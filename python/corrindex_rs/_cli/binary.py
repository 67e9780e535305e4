"""Arrays in .npy, .npz, .mat and .safetensors files. Nothing is ever unpickled."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._arrays import Array, require_finite
from .._tables import read_table
from .._wording import listed
from . import matlab
from .errors import CommandError, require
from .wording import quoted

# Each array's name, and the call that loads it.
Contents: TypeAlias = Mapping[str, Callable[[], Any]]

_MOST_NAMES = 40


@contextlib.contextmanager
def _open_npy(path: Path) -> Iterator[Contents]:
    yield {"": partial(np.lib.format.open_memmap, path, "r")}


@contextlib.contextmanager
def _open_npz(path: Path) -> Iterator[Contents]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        yield {name: partial(archive.__getitem__, name) for name in archive.files}


@contextlib.contextmanager
def _open_safetensors(path: Path) -> Iterator[Contents]:
    safetensors = require("safetensors", "reading .safetensors")

    def load(name: str) -> Any:
        dtype = file.get_slice(name).get_dtype()
        if dtype.startswith(("F8_", "F6_", "F4")):
            raise CommandError(
                f"{quoted(name)} is quantised to {dtype}: save it in 16 bits or more"
            )
        if dtype == "BF16":
            # Importing it is what teaches NumPy the type.
            require("ml_dtypes", "reading bfloat16")
        return file.get_tensor(name)

    with safetensors.safe_open(path, framework="numpy") as file:
        yield {name: partial(load, name) for name in file.keys()}  # noqa: SIM118 (not a dict)


_OPENERS = {
    ".npy": _open_npy,
    ".npz": _open_npz,
    ".mat": matlab.open_mat,
    ".safetensors": _open_safetensors,
}


def is_binary(path: Path) -> bool:
    """Return whether `path` is named as one of the formats of this module."""
    return path.suffix.lower() in _OPENERS


def holds_names(path: Path) -> bool:
    """Return whether ``file:name`` makes sense for `path`."""
    return is_binary(path) and path.suffix.lower() != ".npy"


def read_matrices(path: Path, choice: str | None, *, in_rows: bool) -> list[Array]:
    """Return, with components as columns, the only matrix or those that `choice` names."""
    suffix = path.suffix.lower()
    # The system's reason why a file cannot be opened is clearer than any library's.
    with path.open("rb") as file:
        if not file.read(1):
            raise CommandError("is empty")
    try:
        with _OPENERS[suffix](path) as contents:
            arrays = [(name, contents[name]()) for name in _chosen(list(contents), choice, path)]
    except (CommandError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these libraries raise nearly every kind.
        raise CommandError(_explain(error, suffix)) from error
    return [
        _as_columns(array, quoted(name) if name else "the array", in_rows) for name, array in arrays
    ]


def _chosen(names: list[str], choice: str | None, path: Path) -> list[str]:
    if not names:
        raise CommandError("holds no array of numbers")
    if choice is None and len(names) == 1:
        return names
    if choice is None:
        raise CommandError(
            f"holds {len(names)} arrays, so choose one as in {path}:{names[0]}; "
            f"they are {listed(names, _MOST_NAMES)}"
        )
    chosen = [choice] if choice in names else choice.split(",")
    for name in chosen:
        if name not in names:
            # Among hundreds of tensors, those that contain the name are the likely ones.
            likely_first = sorted(names, key=lambda other: name.lower() not in other.lower())
            raise CommandError(
                f"has no array of numbers named {quoted(name)}; "
                f"it has {listed(likely_first, _MOST_NAMES)}"
            )
    return chosen


def _explain(error: Exception, suffix: str) -> str:
    if "allow_pickle" in str(error) or "Python objects" in str(error):
        return "holds pickled Python objects, which are never loaded: save an array of numbers"
    return f"is cut short, damaged or not a {suffix} file ({error})"


def _as_columns(array: Any, name: str, in_rows: bool) -> Array:
    try:
        if hasattr(array, "check_format"):
            # SciPy trusts a sparse matrix's indices, and crashes on damaged ones.
            array.check_format()
        matrix = read_table(array, name).numbers()
        if matrix.ndim > 2 or not matrix.size:
            raise ValueError(f"{name} has shape {np.shape(array)}, which is not that of a matrix")
        require_finite(matrix, name)
    except (TypeError, ValueError) as error:
        raise CommandError(str(error)) from error
    # A vector is one component either way.
    return matrix.T if in_rows and array.ndim == 2 else matrix
