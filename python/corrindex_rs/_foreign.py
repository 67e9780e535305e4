"""Other libraries' arrays, tables and CP models. This is the only module that knows their types.

None of those libraries is imported here: a caller who holds one of their objects has loaded it.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._wording import listed


class Labels(NamedTuple):
    """A table's row labels, as a pandas Index, and its column names; each None if it has none."""

    rows: Any = None
    columns: Sequence[Any] | None = None


def _is(value: Any, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, n) for n in names))


def unwrap(value: Any, name: str) -> Any:
    """Return the numbers in `value`, in a form that `numpy.asarray` reads correctly."""
    if _is(value, "pandas", "DataFrame", "Series"):
        return _pandas_values(value.to_frame() if value.ndim == 1 else value, name).reshape(
            value.shape
        )
    if _is(value, "polars", "DataFrame"):
        _refuse_text(
            [
                n
                for n, kind in value.schema.items()
                if not (kind.is_numeric() or kind.to_python() is bool)
            ],
            name,
        )
        return value.to_numpy()
    if _is(value, "torch", "Tensor"):
        dense = value.detach().to_dense()
        # NumPy has no bfloat16 or float8, and float32 holds them exactly.
        is_narrow = dense.is_floating_point() and dense.element_size() < 4
        return (dense.float() if is_narrow else dense).numpy(force=True)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
        return value.toarray()
    return value


def dask_array(value: Any) -> Any:
    """Return the Dask array that `value` is or wraps, or else None."""
    if _is(value, "xarray", "DataArray") and value.chunks is not None:
        value = value.data
    return value if _is(value, "dask.array", "Array") else None


def _pandas_values(frame: Any, name: str) -> Any:
    _refuse_text(
        [
            n
            for n, dtype in frame.dtypes.items()
            if dtype.kind not in "biufc" and dtype.name != "object"
        ],
        name,
    )
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return frame.to_numpy()
    # In a nullable column, a missing value must become a NaN for its cell to be named.
    is_complex = any(dtype.kind == "c" for dtype in frame.dtypes)
    return frame.to_numpy(complex if is_complex else float, na_value=np.nan)


def _refuse_text(columns: list[Any], name: str) -> None:
    if columns:
        raise TypeError(f"{name} must hold numbers, but its column {columns[0]!r} does not")


def labels_of(value: Any) -> Labels:
    """Return the labels of a table. Row numbers from zero are positions, not labels."""
    if _is(value, "xarray", "DataArray") and value.ndim:
        rows, *columns = (value.indexes.get(axis) for axis in value.dims[-2:])
        return Labels(rows, columns[0] if columns else None)
    if _is(value, "pandas", "DataFrame", "Series"):
        index = value.index
        is_default = _is(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1)
        names = value.columns if value.ndim == 2 else None if value.name is None else [value.name]
        return Labels(None if is_default else index, names)
    return Labels(None, value.columns if _is(value, "polars", "DataFrame") else None)


def column_labels(value: Any) -> Any:
    """Return a table's column labels, for when they are to be joined as rows are."""
    is_table = _is(value, "pandas", "DataFrame") or _is(value, "xarray", "DataArray")
    return labels_of(value.T).rows if is_table and value.ndim == 2 else None


def row_order(wanted: Any, own: Any, names: tuple[str, str]) -> Any:
    """Return the positions in `own` of the `wanted` labels, or None if no row needs to move."""
    if wanted is None or own is None:
        return None
    if wanted.nlevels > 1 and None not in wanted.names and set(wanted.names) == set(own.names):
        own = own.reorder_levels(wanted.names)
    if wanted.equals(own):
        return None
    wanted, own = wanted.to_flat_index(), own.to_flat_index()
    differences = [
        f"only {name} has {_some(extra)}"
        for name, extra in zip(
            names, (wanted[~wanted.isin(own)], own[~own.isin(wanted)]), strict=True
        )
        if len(extra)
    ]
    if differences:
        raise ValueError(f"the row labels differ: {'; '.join(differences)}")
    for name, index in zip(names, (wanted, own), strict=True):
        if not index.is_unique:
            repeated = _some(index[index.duplicated()].unique())
            raise ValueError(f"rows cannot be joined by label, as {name} repeats {repeated}")
    return own.get_indexer(wanted)


def _some(index: Any) -> str:
    return listed(list(map(repr, index.tolist())), 3)


def like_table(original: Any, values: Any, labels: Labels) -> Any:
    """Return a matrix as a table of the kind that `original` is, or else as it is."""
    if _is(original, "pandas", "DataFrame", "Series"):
        return sys.modules["pandas"].DataFrame(values, labels.rows, labels.columns)
    if _is(original, "xarray", "DataArray") and original.ndim == 2:
        # Flat and renamed, as the labels may come from another library's axis.
        as_index, axes = sys.modules["pandas"].Index, zip(original.dims, labels, strict=True)
        coordinates = {
            axis: as_index(list(own), name=axis, tupleize_cols=False)
            for axis, own in axes
            if own is not None
        }
        return type(original)(values, coordinates, original.dims)
    return values


def cp_object_parts(value: Any) -> tuple[Any, Sequence[Any]] | None:
    """Return ``(weights, factors)`` if `value` is another library's CP model."""
    if _is(value, "tensorly.cp_tensor", "CPTensor"):
        return value.weights, value.factors
    if _is(value, "pyttb", "ktensor"):
        return value.weights, value.factor_matrices
    return None


def like_cp_object(original: Any, weights: Any, factors: list[Any]) -> Any:
    """Return a CP model of the class of `original`, which `cp_object_parts` knows."""
    if _is(original, "pyttb", "ktensor"):
        if any(array.dtype.kind == "c" for array in (weights, *factors)):
            raise TypeError(
                "the result is complex, which a ktensor cannot hold; pass (weights, factors)"
            )
        return type(original)(factors, weights)
    if _is(original.factors[0], "torch", "Tensor"):
        device, as_tensor = original.factors[0].device, sys.modules["torch"].as_tensor
        weights, *factors = (as_tensor(array, device=device) for array in (weights, *factors))
    return type(original)((weights, factors))
