"""torch's tensors, dense and sparse."""

import math
import sys
from typing import Any

import numpy as np

from ._common import Entries, fitting_blocks, is_instance


def is_tensor(value: Any) -> bool:
    """Return whether `value` is a tensor."""
    return is_instance(value, "torch", "Tensor")


def is_sparse(tensor: Any) -> bool:
    """Return whether a tensor has one of the sparse layouts."""
    return tensor.layout != sys.modules["torch"].strided and not tensor.is_mkldnn


def as_sequence(value: Any) -> Any:
    """Return a ``ParameterList`` as a plain list, and anything else as it is."""
    return list(value) if is_instance(value, "torch.nn", "ParameterList") else value


def as_dense(tensor: Any) -> Any:
    """Return a tensor of any layout, type and device as a NumPy array."""
    tensor = tensor.detach()
    if is_sparse(tensor):
        # torch can add up the entries of a sparse tensor only in some of its types.
        tensor = _in_numpy_type(tensor)
    return _in_numpy_type(tensor.to_dense()).numpy(force=True)


def _in_numpy_type(tensor: Any) -> Any:
    """Widen the types that NumPy lacks, such as bfloat16. Single precision holds them exactly."""
    torch = sys.modules["torch"]
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.is_complex() and tensor.element_size() < 8:
        return tensor.to(torch.complex64)
    if tensor.is_floating_point() and tensor.element_size() < 4:
        return tensor.to(torch.float32)
    return tensor


def sparse_entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values, row by row and with each pair at most once."""
    _, (rows, columns), values = entries_of(matrix)
    return rows, columns, values


def entries_of(tensor: Any) -> Entries:
    """Return the entries of a sparse tensor with any number of axes, each place at most once."""
    entries = _in_numpy_type(tensor.detach()).to_sparse().coalesce()
    indices = list(entries.indices().numpy(force=True))
    values = entries.values().numpy(force=True)
    if entries.dense_dim():
        # A hybrid tensor, such as an embedding's gradient, stores a dense block for each index.
        block_shape = values.shape[1:]
        outer = [np.repeat(index, math.prod(block_shape)) for index in indices]
        inner = [np.tile(index.ravel(), len(values)) for index in np.indices(block_shape)]
        indices = outer + inner
    return Entries(tuple(tensor.shape), indices, values.ravel())


def sparse_like(given: Any, entries: Entries) -> Any:
    """Return `entries` as a tensor on the device of the `given` one, and a matrix in its layout."""
    torch = sys.modules["torch"]
    indices, values = np.array(entries.coordinates, np.int64), torch.from_numpy(entries.values)
    result = torch.sparse_coo_tensor(
        indices, values, entries.shape, device=given.device, check_invariants=False
    ).coalesce()
    if given.layout == torch.sparse_coo or result.ndim != 2:
        return result
    blocks = None
    if given.layout in (torch.sparse_bsr, torch.sparse_bsc):
        blocks = fitting_blocks(given.values().shape[1:3], entries.shape)
    return result.to_sparse(layout=given.layout, blocksize=blocks)


def transposed(matrix: Any) -> Any:
    """Return the transpose of a sparse matrix."""
    if matrix.dense_dim():
        # torch cannot swap the sparse axis of a hybrid tensor with its dense one.
        matrix = sparse_like(matrix, entries_of(matrix))
    return matrix.transpose(0, 1)


def compressed_columns(matrix: Any) -> tuple[Any, Any, Any]:
    """Return where the columns start, and their ascending rows and their values."""
    rows, columns, values = sparse_entries(matrix)
    order = np.argsort(columns, kind="stable")
    starts = np.searchsorted(columns[order], np.arange(matrix.shape[1] + 1))
    return starts, rows[order], values[order]
