"""Text, compressed or not: a table, or a matrix in Matrix Market's format."""

import bz2
import contextlib
import gzip
import io
import lzma
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._wording import listed
from ..errors import CommandError, require
from . import refused
from .contents import MOST_BYTES, Contents, Entry, Stored

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PIECE = 1 << 24
# Read as a table, the row and column numbers of such a file would pass for components.
_MATRIX_MARKET = re.compile(rb"(?:\xef\xbb\xbf)?\s*(%%?matrixmarket)", re.I)


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[Contents]:
    """Yield the one table or matrix in a file."""
    data = _expanded(path)
    refused.check_content(data, path)
    if banner := _MATRIX_MARKET.match(data):
        reader = require("scipy.io", "reading Matrix Market").mmread
        yield {"": Entry(lambda: Stored([reader(io.BytesIO(data[banner.start(1) :]))]))}
        return
    # The library would rank or reject encodings by how much the text is like prose, which a table
    # is not. So every one that decodes it is let through, and the likeliest is taken.
    decoded = require("charset_normalizer", "reading text").from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    text = str(min(decoded, key=lambda found: _ENCODINGS.index(found.encoding), default="\0"))
    if "\0" in text:
        raise CommandError(
            "is not text in UTF-8, UTF-16 or Windows-1252, nor named as a format that --help lists"
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    yield {"": Entry(lambda: text)}


def _expanded(path: Path) -> bytes:
    suffix = path.suffix.lower()
    with contextlib.ExitStack() as files:
        if suffix == ".zip":
            archive = files.enter_context(zipfile.ZipFile(path))
            names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX" in n)]
            if len(names) != 1:
                raise CommandError(f"must hold one table, but holds: {listed(names)}")
            file = files.enter_context(archive.open(names[0]))
        elif suffix in _DECOMPRESSORS:
            file = files.enter_context(_DECOMPRESSORS[suffix](path))
        else:
            return path.read_bytes()
        data = io.BytesIO()
        while data.write(file.read(_PIECE)):
            if data.tell() > MOST_BYTES:
                raise CommandError(
                    "expands past the limit of 1 GB: if that is right, decompress it"
                )
        return data.getvalue()
