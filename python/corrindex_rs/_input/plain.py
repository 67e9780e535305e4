"""Arguments that the core can take as they are, which spares a small call most of its time.

An argument is *plain* if it is a NumPy matrix of one of the core's four types, or a CP model made
of such arrays. It has no labels to join and nothing to convert. Anything else, and anything in
doubt, is left to the full reading in `arguments`, which also words the errors and the warnings.
"""

import cmath
from typing import Any, TypeAlias

import numpy as np

from .._interop import is_cp_tensor
from .arrays import NATIVE, Array
from .components import Model
from .orientation import COLUMNS_PER_ROW, may_warn

Plain: TypeAlias = Array | Model

_SEQUENCES = (list, tuple)
# Beyond this, the full reading is a small part of a call, and BLAS would wake its own threads.
_MOST_ENTRIES_IN_ROWS = 10_000


def is_plain_matrix(value: Any) -> bool:
    """Return whether `value` is a NumPy matrix of a type that the core reads."""
    return type(value) is np.ndarray and value.ndim == 2 and value.dtype in NATIVE


def plain_pair(
    A: Any, B: Any, skip_mode: object = None, join: object = "exact", axis: object = None
) -> tuple[Plain, Plain] | None:
    """Return both sides for the binding, if they are plain and the options are simple."""
    if join != "exact":
        return None
    if axis is not None:
        return _plain_rows(A, B) if type(axis) is int and axis == 0 and skip_mode is None else None
    if skip_mode is not None:
        return _plain_without_mode(A, B, skip_mode) if type(skip_mode) is int else None
    if is_plain_matrix(A):
        a, (rows, count) = A, A.shape
    elif a := _plain_model(A):
        # Any other mode only lengthens the components, and so makes the warning less likely.
        rows, count = a.factors[0].shape
    else:
        return None
    # The first test spares a tiny call the second.
    if count >= COLUMNS_PER_ROW * rows and (rows == 0 or may_warn(rows, count)):
        return None
    b = B if is_plain_matrix(B) else _plain_model(B)
    return None if b is None else (a, b)


def _plain_rows(A: Any, B: Any) -> tuple[Plain, Plain] | None:
    """Return the transposes of two small matrices whose components are their rows.

    They are checked here, as the core's errors would be about the transposes.
    """
    for side in (A, B):
        # Unlike a sum, `vdot` does not warn if it overflows.
        is_small = is_plain_matrix(side) and 0 < side.size <= _MOST_ENTRIES_IN_ROWS
        if not (is_small and cmath.isfinite(np.vdot(side, side))):
            return None
    return plain_pair(A.T, B.T) if A.shape[1] == B.shape[1] else None


def _plain_without_mode(A: Any, B: Any, skip_mode: int) -> tuple[Plain, Plain] | None:
    """Return two CP models of which one mode is not compared."""
    a, b = _plain_model(A), _plain_model(B)
    if a is None or b is None:
        return None
    modes = len(a.factors)
    if modes < 2 or len(b.factors) != modes or not -modes <= skip_mode < modes:
        return None
    skipped = skip_mode % modes
    rows, count = a.factors[1 if skipped == 0 else 0].shape
    if rows == 0 or may_warn(rows, count):
        return None
    return Model(a.factors, a.weights, [skipped]), Model(b.factors, b.weights, [skipped])


def _plain_model(value: Any) -> Model | None:
    if type(value) in _SEQUENCES:
        has_weights = len(value) == 2 and type(value[1]) in _SEQUENCES
        weights, factors = value if has_weights else (None, value)
    elif is_cp_tensor(value):
        weights, factors = value.weights, value.factors
    else:
        return None
    if type(factors) not in _SEQUENCES or not factors or not all(map(is_plain_matrix, factors)):
        return None
    if weights is not None and (
        type(weights) is not np.ndarray or weights.ndim != 1 or weights.dtype not in NATIVE
    ):
        return None
    return Model(factors, weights, [])
