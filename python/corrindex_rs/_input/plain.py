"""Arguments that the core can take as they are, which spares a small call most of its time.

An argument is *plain* if it is a NumPy matrix of one of the core's four types, or a CP model made
of such arrays. It has no labels to join and nothing to convert. Anything else, and anything in
doubt, is left to the full reading in `arguments`, which also words the errors and the warnings.
"""

from typing import Any, TypeAlias

import numpy as np

from .._interop import is_cp_tensor
from .arrays import NATIVE, Array
from .components import Model
from .orientation import COLUMNS_PER_ROW, may_warn

Plain: TypeAlias = Array | Model

_SEQUENCES = (list, tuple)


def plain_pair(
    A: object, B: object, skip_mode: object = None, join: object = "exact"
) -> tuple[Plain, Plain] | None:
    """Return both sides for the binding, if they are plain and the options change nothing."""
    if skip_mode is not None or join != "exact":
        return None
    a = _plain(A)
    if a is None:
        return None
    # Any other mode only lengthens the components, and so makes the warning less likely.
    rows, count = (a.factors[0] if isinstance(a, Model) else a).shape
    # The first test spares a tiny call the second.
    if count >= COLUMNS_PER_ROW * rows and (rows == 0 or may_warn(rows, count)):
        return None
    b = _plain(B)
    return None if b is None else (a, b)


def _plain(value: Any) -> Plain | None:
    if type(value) is np.ndarray:
        return value if value.ndim == 2 and value.dtype in NATIVE else None
    if type(value) not in _SEQUENCES:
        return _plain_model(value.weights, value.factors) if is_cp_tensor(value) else None
    if len(value) == 2 and type(value[1]) in _SEQUENCES:
        return _plain_model(value[0], value[1])
    return _plain_model(None, value)


def _plain_model(weights: Any, factors: Any) -> Model | None:
    if type(factors) not in _SEQUENCES or not factors:
        return None
    for factor in factors:
        if type(factor) is not np.ndarray or factor.ndim != 2 or factor.dtype not in NATIVE:
            return None
    if weights is not None and (
        type(weights) is not np.ndarray or weights.ndim != 1 or weights.dtype not in NATIVE
    ):
        return None
    return Model(factors, weights, [])
