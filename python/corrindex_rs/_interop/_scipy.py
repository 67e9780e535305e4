"""SciPy's sparse matrices."""

import sys
from typing import Any

import numpy as np

from ._common import Entries, fitting_blocks


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a sparse matrix or array of SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    # The function is not there yet if another thread is still importing the module.
    return sparse is not None and hasattr(sparse, "issparse") and bool(sparse.issparse(value))


def is_compressed_by_rows(value: Any) -> bool:
    """Return whether `value` is a CSR matrix, whose transpose has its columns without a copy."""
    return is_sparse(value) and value.format == "csr"


def sparse_entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values, with each pair at most once."""
    entries = _without_repeats(matrix.tocsr()).tocoo(copy=False)
    return entries.row.astype("int64"), entries.col.astype("int64"), entries.data


def compressed_columns(matrix: Any) -> tuple[Any, Any, Any]:
    """Return where the columns start, and their ascending rows and their values."""
    matrix = _without_repeats(matrix.tocsc())
    return matrix.indptr, matrix.indices, matrix.data


def entries_of(array: Any) -> Entries:
    """Return the entries of a sparse array with any number of axes, each place at most once."""
    if array.format in ("csr", "csc"):
        # These can tell that they have no repeats, where their entries would have to be sorted.
        entries = _without_repeats(array).tocoo(copy=False)
    else:
        entries = _without_repeats(array.tocoo())
    # Before SciPy had other numbers of axes than two, it had no `coords`.
    coordinates = entries.coords if hasattr(entries, "coords") else (entries.row, entries.col)
    return Entries(entries.shape, list(coordinates), entries.data)


def sparse_like(given: Any, entries: Entries) -> Any:
    """Return `entries` in the class and the format of the `given` matrix or array."""
    sparse = sys.modules["scipy.sparse"]
    # scikit-learn takes only 32-bit indices.
    index_type = np.int32 if max(entries.shape) < 2**31 else np.int64
    coordinates = tuple(index.astype(index_type) for index in entries.coordinates)
    result = sparse.coo_array((entries.values, coordinates), shape=entries.shape)
    if given.format == "dia":
        # Columns in a new order lie on so many diagonals that storing those would fill the matrix.
        return type(given.tocsr())(result)
    if given.format == "bsr":
        return type(given)(result, blocksize=fitting_blocks(given.blocksize, entries.shape))
    return type(given)(result)


def _without_repeats(matrix: Any) -> Any:
    if not matrix.has_canonical_format:
        # SciPy would sort the caller's own arrays.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
