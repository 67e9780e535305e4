"""Stored arrays as components: a matrix, or a CP model with its weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, as_array, as_numbers, require_finite, widened
from .._foreign import is_sparse
from .._tables import read_table
from .._wording import listed
from .errors import AmbiguityError, CommandError
from .factors import Factors, labelled
from .formats.contents import Stored
from .table.sheet import Answers, Column, find_columns


def read_stored(source: str, stored: Stored, answers: Answers) -> Factors:
    """Return the components in arrays that a file has given."""
    matrices = list(map(_as_matrix, stored.arrays))
    if len(matrices) > 1:
        return Factors(source, _modes([as_array(own, "") for own in matrices], answers.in_rows))
    # A vector is one component either way.
    matrix, in_rows = matrices[0], answers.in_rows and len(stored.arrays[0].shape) > 1
    if int(in_rows) in stored.pickled and answers.labels not in ("0", "no"):
        raise AmbiguityError(
            "its labels are pickled, and so are never loaded: to join by them, save them with "
            ".astype(str) as text",
            "labels",
            {"no": "going by position"},
        )
    rows, names = (
        _as_text(own, size)
        for own, size in zip((stored.rows, stored.columns), matrix.shape, strict=True)
    )
    dropped = {}
    if answers.drop:
        columns = [Column(at, names[at] if names else "") for at in range(matrix.shape[1])]
        dropped = find_columns(columns, answers.drop)
        if not (kept := [own.position for own in columns if own not in dropped.values()]):
            raise CommandError("has no column left")
        matrix, names = matrix[:, kept], names and [names[at] for at in kept]
    return labelled(source, matrix, rows, names, [], dropped, in_rows=in_rows)


def _as_text(labels: Sequence[Any] | None, size: int) -> list[str] | None:
    if labels is None:
        return None
    if len(labels) != size:
        raise CommandError(f"has {len(labels)} labels for an axis of length {size}")
    return [own.decode(errors="replace") if isinstance(own, bytes) else str(own) for own in labels]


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
            raise ValueError(f"the array has shape {np.shape(array)}, which is not a matrix's")
        require_finite(matrix, "the array")
    except (TypeError, ValueError) as error:
        raise CommandError(str(error)) from error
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


def _modes(matrices: list[Array], in_rows: bool) -> list[Array]:
    """Return a model's factor matrices. A vector of weights goes into the last, signs and all."""
    vectors = [own for own in matrices if 1 in own.shape]
    modes = [own.T if in_rows else own for own in matrices if 1 not in own.shape]
    if not modes:
        # The model has one component, so its weight is a single number.
        modes = [own.reshape(-1, 1) for own in vectors if own.size > 1] or [vectors.pop()]
        vectors = [own for own in vectors if own.size == 1]
    ranks = [mode.shape[1] for mode in modes] + [own.size for own in vectors]
    if len(set(ranks)) > 1:
        raise CommandError(f"a CP model's parts must have one rank, but have {listed(ranks)}")
    for weights in vectors:
        modes[-1] = widened(modes[-1]) * weights.ravel()
    return modes
