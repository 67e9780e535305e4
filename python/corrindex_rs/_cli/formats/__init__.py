"""From a file to what it holds, each format through its own library. Nothing is ever unpickled."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

from ..._wording import listed
from ..errors import CommandError
from ..table.grid import Grid
from ..table.sheet import Sheet
from ..wording import quoted
from . import arrays, arrow, hdf5, matlab, refused, text, workbook
from .contents import Contents, Stored

_WORKBOOKS = ".xlsx", ".xlsm"
_OPENERS = {
    ".npy": arrays.open_npy,
    ".npz": arrays.open_npz,
    ".safetensors": arrays.open_safetensors,
    ".index.json": arrays.open_shards,
    ".mat": matlab.open_mat,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5", ".h5ad"), hdf5.open_hdf5),
    **dict.fromkeys((".nc", ".nc4", ".nc3", ".cdf", ".netcdf"), hdf5.open_nc),
    **dict.fromkeys(_WORKBOOKS, workbook.open_workbook),
    **dict.fromkeys((".parquet", ".pq"), arrow.open_parquet),
    **dict.fromkeys((".feather", ".arrow", ".arrows", ".ipc"), arrow.open_ipc),
}
_MOST_NAMES = 40


class Loaded(NamedTuple):
    """A table or arrays from a file, and whether a name chose them."""

    content: Stored | Sheet | Grid | str
    is_named: bool


def load(path: Path, choice: str | None, default_choice: str | None = None) -> Loaded:
    """Load the only table or matrix, or what `choice` or else `default_choice` names."""
    suffix = next((known for known in _OPENERS if path.name.lower().endswith(known)), path.suffix)
    # The system's reason why a file cannot be opened is clearer than any library's.
    if not path.is_fifo():
        path.open("rb").close()
    if path.is_file() and not path.stat().st_size:
        raise CommandError("is empty")
    refused.check_name(path)
    is_open = False
    try:
        with _OPENERS.get(suffix, text.open_text)(path) as contents:
            is_open = True
            if choice is None and any(contents):
                choice = default_choice
            names = _chosen(contents, choice, path)
            found = {name: contents[name].load() for name in names}
    except (CommandError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these libraries raise nearly every kind.
        raise _explained(error, path, suffix, is_open=is_open) from error
    return Loaded(_combined(names, found, suffix), is_named=choice is not None)


def _explained(error: Exception, path: Path, suffix: str, *, is_open: bool) -> CommandError:
    """Word a library's error. Only a file that its library cannot even open is called damaged."""
    if "allow_pickle" in str(error) or "Python objects" in str(error):
        return CommandError(
            "holds pickled Python objects, which are never loaded: save an array of numbers"
        )
    if is_open or isinstance(error, NotImplementedError):
        return CommandError(f"cannot be read ({error})")
    if path.is_file():
        with contextlib.suppress(OSError), path.open("rb") as file:
            refused.check_content(file.read(refused.SIGNATURE_BYTES), path, expected=suffix)
    return CommandError(f"is cut short, damaged or not a {suffix} file ({error})")


def _combined(
    names: list[str], found: dict[str, Stored | Sheet | str], suffix: str
) -> Stored | Sheet | Grid | str:
    """Return the one thing that was chosen, or the CP model that several arrays make up."""
    if len(names) == 1:
        content = found[names[0]]
        # A worksheet's separator is known.
        return Grid(content, ",") if isinstance(content, str) and suffix in _WORKBOOKS else content
    parts: list[Any] = []
    part_names: list[str] = []
    for name in names:
        stored = found[name]
        if not isinstance(stored, Stored) or stored.rows is not None:
            raise CommandError("a CP model must be made of arrays without labels: choose one table")
        parts += stored.arrays
        part_names += stored.names or [name]
    return Stored(parts, names=part_names)


def files_of(path: Path) -> list[Path]:
    """Return every file that loading `path` may read."""
    return [path, *(arrays.shards_of(path).values() if path.name.endswith(".index.json") else ())]


def _chosen(contents: Contents, choice: str | None, path: Path) -> list[str]:
    offered = [name for name, entry in contents.items() if not entry.is_piece]
    if choice is None and len(offered) == 1:
        return offered
    if not offered and choice not in contents:
        raise CommandError("holds no numbers")
    if choice is None:
        raise CommandError(f"holds {_listing(contents, offered, path)}")
    if not any(contents):
        raise CommandError(f"has no named arrays to choose {quoted(choice)} from")
    chosen = (
        [choice] if choice in contents else [name.removeprefix("/") for name in choice.split(",")]
    )
    for name in chosen:
        if name not in contents:
            names = list(filter(None, offered)) or list(filter(None, contents))
            # Among hundreds of tensors, those that contain the name are the likely ones.
            likely_first = sorted(names, key=lambda other: name.lower() not in other.lower())
            raise CommandError(
                f"has nothing named {quoted(name)}; it has {_listing(contents, likely_first, path)}"
            )
    return chosen


def _listing(contents: Contents, names: list[str], path: Path) -> str:
    """List what can be chosen. No one name is suggested, as the file says nothing of its layout."""

    def described(name: str) -> str:
        shape = contents[name].shape
        return name if shape is None else f"{name} ({' x '.join(map(str, shape))})"

    listing = (
        f"{listed(list(map(described, names)), _MOST_NAMES)}. Put a name after '{path}:' or after "
        "--array, and add --rows if its components are rows"
    )
    if path.suffix.lower() in _WORKBOOKS:
        return listing
    return f"{listing}; for a CP model, list its factors and weights with commas"
