"""Output files: all are written whole or none is, and never over an input."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .errors import CommandError, about


def check_destinations(destinations: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Raise if a destination is an input or another destination, or cannot be written."""
    for at, path in enumerate(destinations):
        with about(path):
            if any(_is_same(path, other) for other in inputs):
                raise CommandError("is an input, and inputs are never overwritten")
            if any(_is_same(path, other) for other in destinations[:at]):
                raise CommandError("is named by both --output and --plot")
            if path.is_dir():
                raise CommandError("is a directory")
            folder = _target(path).parent
            if not (_is_stream(path) or folder.is_dir()):
                raise CommandError("is in a directory that does not exist")
            if not os.access(path if path.exists() else folder, os.W_OK):
                raise CommandError("cannot be written: permission denied")


@contextlib.contextmanager
def new_folder(folder: Path | None) -> Iterator[None]:
    """Make the folder if it is not there, and take it away again if the block fails."""
    if folder is None:
        yield
        return
    with about(folder):
        absent = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
        if not absent and not folder.is_dir():
            raise CommandError("is not a directory")
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in absent:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


def require_new(paths: Sequence[Path], destinations: Sequence[Path]) -> None:
    """Raise if one of the aligned files is there already, or is another option's destination."""
    for path in paths:
        if os.path.lexists(path):
            raise CommandError(
                f"{path}: exists, and --aligned overwrites nothing: name a new folder"
            )
        if any(_is_same(path, other) for other in destinations):
            raise CommandError(f"{path}: is written by --aligned, and named by another option too")


def save_all(contents: Mapping[Path, bytes]) -> None:
    """Write each file under another name, and rename them once all are complete."""
    drafts = {}
    with contextlib.ExitStack() as cleanup:
        # Streams come last, as what is written to one cannot be taken back.
        for path in sorted(contents, key=_is_stream):
            with about(path):
                if _is_stream(path):
                    _write_to_stream(path, contents[path])
                    continue
                draft = _target(path).with_name(f".corrindex-{secrets.token_hex(8)}")
                cleanup.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(contents[path])
                if path.exists():
                    shutil.copymode(path, draft)
                drafts[path] = draft
        _rename_all(drafts)


def _rename_all(drafts: Mapping[Path, Path]) -> None:
    """Put the drafts in place. New files come first, as only they can be taken back."""
    new = [path for path in drafts if not path.exists()]
    with contextlib.ExitStack() as undo:
        for path in [*new, *(path for path in drafts if path not in new)]:
            if path in new:
                undo.callback(_target(path).unlink, missing_ok=True)
            with about(path):
                drafts[path].replace(_target(path))
        undo.pop_all()


def _target(path: Path) -> Path:
    """Return where `path` leads, so that a symbolic link stays one."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """Return whether a rename would destroy `path`: a pipe, a device, or a redirection's file."""
    return path.exists() and (not path.is_file() or _descriptor_of(path) is not None)


def _descriptor_of(path: Path) -> int | None:
    """Return the descriptor on which the shell has opened `path` for us, as with ``>> log``."""
    inherited = map(int, os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else (1, 2)
    for descriptor in inherited:
        with contextlib.suppress(OSError):
            is_same = os.path.samestat(os.fstat(descriptor), path.stat())
            if is_same and os.get_inheritable(descriptor):
                # This raises if it is open only for reading.
                os.write(descriptor, b"")
                return descriptor
    return None


def _write_to_stream(path: Path, data: bytes) -> None:
    # Opening a redirection's file again would empty it, and lose the shell's place in it.
    descriptor = _descriptor_of(path)
    with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as file:
        file.write(data)


def _is_same(path: Path, other: Path) -> bool:
    both_exist = os.path.exists(path) and os.path.exists(other)
    return path.samefile(other) if both_exist else _target(path) == _target(other)
