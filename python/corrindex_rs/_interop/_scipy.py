"""SciPy's sparse matrices."""

import sys
from typing import Any


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a sparse matrix or array of SciPy."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def sparse_entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values, with each pair at most once."""
    entries = _without_repeats(matrix.tocsr()).tocoo(copy=False)
    return entries.row.astype("int64"), entries.col.astype("int64"), entries.data


def compressed_columns(matrix: Any) -> tuple[Any, Any, Any]:
    """Return where the columns start, and their ascending rows and their values."""
    matrix = _without_repeats(matrix.tocsc())
    return matrix.indptr, matrix.indices, matrix.data


def _without_repeats(matrix: Any) -> Any:
    if not matrix.has_canonical_format:
        # SciPy would sort the caller's own arrays.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
