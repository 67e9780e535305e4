"""Aligning by a rotation, in place of pairs."""

from typing import Any, Literal, TypeAlias, cast, get_args

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .._input.arrays import Array, check_choice
from .._input.components import broadcast
from .options import Options

Rotation: TypeAlias = Literal["orthogonal"]


def check_rotation(rotation: Rotation, options: Options) -> None:
    """Raise unless there is such a `rotation`, and none of the `options` is only for pairs."""
    check_choice("rotation", rotation, get_args(Rotation))
    for is_given, option in [
        (options.threshold is not None, "threshold"),
        (options.weight_penalty, "weight_penalty"),
        (options.given_method != "optimal", "method"),
    ]:
        if is_given:
            raise ValueError(f"a rotation makes no pairs, so {option}= would have no effect")
    if options.metric != "cosine":
        raise ValueError(
            f"a rotation takes the columns as they are, not under metric={options.metric!r}: "
            "centre or rank them first"
        )


def rotated(a: Argument, b: Argument, scale: bool) -> Any:
    """Return `b` rotated onto `a`, in its own form. Its columns are named as those of `a`."""
    if a.form or b.form:
        raise ValueError("a rotation is for matrices, as it would change the tensor of a CP model")
    shapes = a.modes[0].shape[-2:], b.modes[0].shape[-2:]
    if shapes[0] != shapes[1]:
        raise ValueError(
            f"a rotation needs matrices of one shape, but A is {shapes[0]} and B is {shapes[1]}"
        )
    whole = b.whole()
    *sides, stack = broadcast(a.components(), whole.components())
    left, right = cast(list[Array], sides)
    result = (_rust.rotate_batch if stack else _rust.rotate)(left, right, scale)
    return whole.like([result], None if a.names is None else list(a.names))
