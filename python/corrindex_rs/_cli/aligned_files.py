"""The names and the bytes of the files that ``--aligned`` writes."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._interop import is_sparse
from .aligned import Aligned
from .export import as_csv
from .factors import LabelColumn
from .join import taken
from .sources import Source

MEAN = "mean"
# The suffix of a format, and any of a compression after it. ADMIXTURE's run.3.Q becomes run.3.
_SUFFIXES = re.compile(r"(\.safetensors)?(\.index)?\.[A-Za-z]\w*(\.(gz|bz2|xz|zip))?$")


class AlignedFile(NamedTuple):
    """A file's name within the folder, and its content."""

    name: Path
    content: bytes


def stems_of(sources: Sequence[Source]) -> list[str]:
    """Name each result after its file. If any two would clash, all get their position too."""
    stems = [_SUFFIXES.sub("", source.path.name) or "table" for source in sources]
    # Some file systems ignore letter case.
    if len({stem.casefold() for stem in [*stems, MEAN]}) > len(stems):
        return stems
    return [f"{position}-{stem}" for position, stem in enumerate(stems, 1)]


def as_file(stem: str, aligned: Aligned) -> AlignedFile:
    """Return the name and the content of one aligned file."""
    if aligned.file.layout.is_table:
        return AlignedFile(Path(f"{stem}.csv"), as_csv(_table_rows(aligned), ","))
    if len(aligned.modes) > 1:
        return _as_arrays(stem, _model_arrays(aligned))
    return _as_arrays(stem, _matrix_arrays(aligned))


def as_stack(stem: str, runs: Sequence[Aligned]) -> AlignedFile:
    """Return the same for runs that came as one array."""
    arrays = _matrix_arrays(runs[0]._replace(names=None))
    arrays["data"] = np.stack([_as_stored(run, run.modes[0]) for run in runs])
    return _as_arrays(stem, arrays)


def _as_stored(aligned: Aligned, matrix: Any) -> Any:
    """Return a matrix with its components where its file had them."""
    return matrix.T if aligned.file.layout.in_rows else matrix


def _table_rows(aligned: Aligned) -> list[list[Any]]:
    layout = aligned.file.layout
    values = _as_stored(aligned, aligned.modes[0]).tolist()
    header = aligned.labels if layout.in_rows else aligned.names
    columns = _label_columns(aligned)
    rows = [[*(column.cells[at] for column in columns), *row] for at, row in enumerate(values)]
    return [[*(column.name for column in columns), *header], *rows] if header else rows


def _label_columns(aligned: Aligned) -> list[LabelColumn]:
    """Return the file's columns of labels, with their cells in the new order of its rows."""
    layout = aligned.file.layout
    order, labels = aligned.rows, aligned.labels
    if layout.in_rows:
        order, labels = aligned.sources, aligned.names
    if not labels:
        return []
    if order is None and layout.label_columns:
        return list(layout.label_columns)
    if order is not None and layout.label_columns and order.min() >= 0:
        return [
            LabelColumn(name, [cells[at] for at in order]) for name, cells in layout.label_columns
        ]
    # A row that the file lacks has only the label that it was joined by.
    return [LabelColumn(layout.label_columns[0].name if layout.label_columns else "", labels)]


def _matrix_arrays(aligned: Aligned) -> dict[str, Any]:
    """Return a matrix under the names that the command, and SciPy if it is sparse, read back."""
    matrix = _as_stored(aligned, aligned.modes[0])
    arrays = {"data": matrix}
    if is_sparse(matrix):
        matrix = matrix.tocsc()
        arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
        arrays["format"] = b"csc"
    if aligned.labels or aligned.names:
        axes = [aligned.labels, aligned.names][:: -1 if aligned.file.layout.in_rows else 1]
        for name, labels, size in zip(("index", "columns"), axes, matrix.shape, strict=True):
            arrays[name] = np.array(labels) if labels else np.arange(size)
    return arrays


def _model_arrays(aligned: Aligned) -> dict[str, Any]:
    layout = aligned.file.layout
    arrays = {
        name: taken(abs(weights)[:, None], aligned.sources)[:, 0]
        for name, weights in layout.weights
    }
    for number, (name, mode) in enumerate(zip(layout.mode_names, aligned.modes, strict=True), 1):
        # A symmetric model names one array twice, and its modes may now differ in sign.
        arrays[f"{name}_{number}" if name in arrays else name] = _as_stored(aligned, mode)
    return arrays


def _as_arrays(stem: str, arrays: dict[str, Any]) -> AlignedFile:
    content = io.BytesIO()
    if arrays.keys() == {"data"}:
        np.save(content, arrays["data"])
        return AlignedFile(Path(f"{stem}.npy"), content.getvalue())
    # `savez` takes the names as keywords, and so refuses an array that is called "file".
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return AlignedFile(Path(f"{stem}.npz"), content.getvalue())
