"""Stored arrays as components: a matrix, or a CP model with its weights."""

from typing import Any

import numpy as np

from .._input.arrays import as_array, as_numbers, require_finite, widened
from .._input.tables import read_table
from .._interop import is_sparse
from .._wording import listed
from .errors import AmbiguityError, CommandError
from .factors import Factors, Layout, NamedArray, labelled
from .formats.contents import Stored
from .table.sheet import Answers, Column, find_columns
from .wording import as_text


def read_stored(source: str, stored: Stored, answers: Answers) -> Factors:
    """Return the components in arrays that a file has given."""
    matrices = list(map(_as_matrix, stored.arrays))
    if len(matrices) > 1:
        parts = [
            NamedArray(name, as_array(m, ""))
            for name, m in zip(stored.names, matrices, strict=True)
        ]
        return _model(source, parts, answers)
    # A vector is one component either way.
    matrix, in_rows = matrices[0], answers.in_rows and len(stored.arrays[0].shape) > 1
    if int(in_rows) in stored.pickled and answers.labels not in ("0", "no"):
        raise AmbiguityError(
            "its labels are pickled, and so are never loaded: to join by them, save them with "
            ".astype(str) as text",
            "labels",
            {"no": "going by position"},
        )
    rows = _as_texts(stored.rows, matrix.shape[0])
    names = _as_texts(stored.columns, matrix.shape[1])
    dropped = {}
    if answers.drop:
        columns = [Column(at, names[at] if names else "") for at in range(matrix.shape[1])]
        dropped = find_columns(columns, answers.drop)
        if not (kept := [column.position for column in columns if column not in dropped.values()]):
            raise CommandError("has no column left")
        matrix, names = matrix[:, kept], names and [names[at] for at in kept]
    layout = Layout(in_rows=in_rows, dimensions=stored.dimensions)
    return labelled(source, matrix, rows, names, [], dropped, layout)


def _as_texts(labels: Any, size: int) -> list[str] | None:
    if labels is None:
        return None
    if len(labels) != size:
        raise CommandError(f"has {len(labels)} labels for an axis of length {size}")
    # As NumPy's own scalars, float32 labels print as 400.1, and not as 400.1000061035156.
    is_float = getattr(getattr(labels, "dtype", None), "kind", "") == "f"
    return list(map(as_text, np.asarray(labels) if is_float else labels))


def _as_matrix(array: Any) -> Any:
    """Return a checked matrix, which is sparse if the array is."""
    try:
        if hasattr(array, "check_format"):
            # SciPy trusts a sparse matrix's indices, and crashes on damaged ones.
            array.check_format()
        if is_sparse(array) and len(array.shape) == 2 and 0 not in array.shape:
            return _finite_sparse(array)
        matrix = read_table(array, "the array").numbers()
        if matrix.ndim > 2 or not matrix.size:
            fault = f"the array has shape {np.shape(array)}, which is not a matrix's"
            if matrix.size:
                fault += ": save it with one column for each component"
            if matrix.ndim == 3:
                fault += ", or if its first axis counts runs, give it alone"
            raise ValueError(fault)
        require_finite(matrix, "the array")
    except (TypeError, ValueError) as error:
        message = str(error)
        if "NaN or infinite" in message:
            message += ", counting from 0 (a missing cell or a fill value is read as NaN)"
        raise CommandError(message) from error
    return matrix


def _finite_sparse(array: Any) -> Any:
    matrix = array.tocsc()
    matrix.sum_duplicates()
    values = as_numbers(matrix.data[None], "the array")[0]
    if not (is_finite := np.isfinite(values)).all():
        at = is_finite.argmin()
        place = f"row {matrix.indices[at]}, column {matrix.indptr.searchsorted(at, 'right') - 1}"
        raise ValueError(f"the array has a NaN or infinite value at {place}")
    return matrix


def _model(source: str, parts: list[NamedArray], answers: Answers) -> Factors:
    """Return a CP model. A vector of weights goes into its last mode, signs and all."""
    vectors = [part for part in parts if 1 in part.values.shape]
    factors = [part for part in parts if 1 not in part.values.shape]
    modes = [part.values.T if answers.in_rows else part.values for part in factors]
    if not factors:
        # The model has one component, so its weight is a single number.
        factors = [part for part in vectors if part.values.size > 1] or [vectors.pop()]
        modes = [part.values.reshape(-1, 1) for part in factors]
        vectors = [part for part in vectors if part.values.size == 1]
    ranks = [mode.shape[1] for mode in modes] + [part.values.size for part in vectors]
    if len(set(ranks)) > 1:
        raise CommandError(f"a CP model's parts must have one rank, but have {listed(ranks)}")
    layout = Layout(
        in_rows=answers.in_rows,
        mode_names=[part.name for part in factors],
        weights=[NamedArray(part.name, part.values.ravel()) for part in vectors],
        last_mode=modes[-1] if vectors and len(modes) > 1 else None,
    )
    for part in vectors:
        modes[-1] = widened(modes[-1]) * part.values.ravel()
    return Factors(source, modes, layout=layout)
