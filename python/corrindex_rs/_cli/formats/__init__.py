"""From a file to what it holds, each format through its own library. Nothing is ever unpickled."""

from pathlib import Path

from ..._wording import listed
from ..errors import CommandError
from ..table.grid import Grid
from ..table.sheet import Sheet
from ..wording import quoted
from . import arrays, hdf5, matlab, refused, tables, text
from .contents import Contents, Stored

_WORKBOOKS = ".xlsx", ".xlsm"
_OPENERS = {
    ".npy": arrays.open_npy,
    ".npz": arrays.open_npz,
    ".safetensors": arrays.open_safetensors,
    ".index.json": arrays.open_shards,
    ".mat": matlab.open_mat,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".h5ad", ".nc"), hdf5.open_hdf5),
    **dict.fromkeys(_WORKBOOKS, tables.open_workbook),
    **dict.fromkeys((".parquet", ".pq"), tables.open_parquet),
    **dict.fromkeys((".feather", ".arrow"), tables.open_feather),
}
_MOST_NAMES = 40


def load(path: Path, choice: str | None) -> Stored | Sheet | Grid | str:
    """Return the only table or matrix in a file, or what `choice` names."""
    suffix = next((own for own in _OPENERS if path.name.lower().endswith(own)), path.suffix)
    # The system's reason why a file cannot be opened is clearer than any library's.
    if not path.is_fifo():
        path.open("rb").close()
    if path.is_file() and not path.stat().st_size:
        raise CommandError("is empty")
    refused.check_name(path)
    try:
        with _OPENERS.get(suffix, text.open_text)(path) as contents:
            found = [contents[name].load() for name in _chosen(contents, choice, path)]
    except (CommandError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these libraries raise nearly every kind.
        if "allow_pickle" in str(error) or "Python objects" in str(error):
            message = (
                "holds pickled Python objects, which are never loaded: save an array of numbers"
            )
            raise CommandError(message) from error
        raise CommandError(f"is cut short, damaged or not a {suffix} file ({error})") from error
    if len(found) == 1:
        # A worksheet's separator is known.
        return (
            Grid(found[0], ",") if isinstance(found[0], str) and suffix in _WORKBOOKS else found[0]
        )
    stored = [own for own in found if isinstance(own, Stored) and own.rows is None]
    if len(stored) < len(found):
        raise CommandError("a CP model must be made of arrays without labels: choose one table")
    return Stored([array for own in stored for array in own.arrays])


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
    if "" in contents:
        raise CommandError(f"has no named arrays to choose {quoted(choice)} from")
    chosen = (
        [choice] if choice in contents else [name.removeprefix("/") for name in choice.split(",")]
    )
    for name in chosen:
        if name not in contents:
            # Among hundreds of tensors, those that contain the name are the likely ones.
            likely_first = sorted(offered, key=lambda other: name.lower() not in other.lower())
            raise CommandError(
                f"has nothing named {quoted(name)}; it has {_listing(contents, likely_first, path)}"
            )
    return chosen


def _listing(contents: Contents, names: list[str], path: Path) -> str:
    """List what can be chosen. No one name is suggested, as the file says nothing of its layout."""

    def described(name: str) -> str:
        shape = contents[name].shape
        return name if shape is None else f"{name} ({' x '.join(map(str, shape))})"

    return (
        f"{listed(list(map(described, names)), _MOST_NAMES)}. Put a name after '{path}:', and add "
        "--rows if its components are rows"
        + (
            ""
            if path.suffix.lower() in _WORKBOOKS
            else "; for a CP model, list its factors and weights with commas"
        )
    )
