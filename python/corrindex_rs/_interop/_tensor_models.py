"""The tensor models of tensorly and pyttb."""

import sys
from functools import partial
from typing import Any

from ._common import CpParts, is_instance
from ._torch import is_tensor

TUCKER = (
    "a Tucker model cannot be matched: its factors are not unique up to order and scale, as any "
    "invertible mixing of them can be undone in the core. Compare the subspaces that they span"
)


def is_cp_tensor(value: Any) -> bool:
    """Return whether `value` is tensorly's CP model, which has `weights` and `factors`."""
    # This is `is_instance` written out, as a small call would notice its time.
    module = sys.modules.get("tensorly.cp_tensor")
    return module is not None and isinstance(value, getattr(module, "CPTensor", ()))


def unwrap_model(value: Any) -> CpParts | None:
    """Take another library's CP model apart, or return None if `value` is no tensor model."""
    if is_cp_tensor(value):
        device = value.factors[0].device if is_tensor(value.factors[0]) else None
        return CpParts(value.weights, value.factors, partial(_as_cp_tensor, type(value), device))
    if is_instance(value, "pyttb", "ktensor"):
        return CpParts(value.weights, value.factor_matrices, partial(_as_ktensor, type(value)))
    if is_instance(value, "tensorly.parafac2_tensor", "Parafac2Tensor"):
        return unwrap_model(_parafac2_as_cp(value))
    is_tucker = is_instance(value, "tensorly.tucker_tensor", "TuckerTensor")
    if is_tucker or is_instance(value, "pyttb", "ttensor"):
        raise TypeError(TUCKER)
    return None


def _parafac2_as_cp(model: Any) -> Any:
    """Return a PARAFAC2 model as a CP model whose second mode has the slices stacked.

    A slice stays the same if an entry of the first mode changes sign together with its column of
    the evolving mode, so a fit leaves those signs to chance. They are all moved to the evolving
    mode, where the data determine them. Where the entry is zero, the data say nothing of the
    column, and it becomes zero too.
    """
    tensorly = sys.modules["tensorly"]
    first, shared, last = model.factors
    sizes = abs(first)
    signs = first / (sizes + (sizes == 0))
    slices = [
        tensorly.dot(projection, shared) * slice_signs
        for projection, slice_signs in zip(model.projections, signs, strict=True)
    ]
    return tensorly.cp_tensor.CPTensor((model.weights, [sizes, tensorly.concatenate(slices), last]))


def _as_ktensor(kind: Any, weights: Any, factors: list[Any]) -> Any:
    if any(array.dtype.kind == "c" for array in (weights, *factors)):
        raise TypeError("a ktensor cannot hold the complex result; pass (weights, factors)")
    return kind(factors, weights)


def _as_cp_tensor(kind: Any, device: Any, weights: Any, factors: list[Any]) -> Any:
    if device is not None:
        as_tensor = sys.modules["torch"].as_tensor
        weights, *factors = (as_tensor(array, device=device) for array in (weights, *factors))
    return kind((weights, factors))
