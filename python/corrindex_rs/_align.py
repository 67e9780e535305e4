"""An estimate in the order, signs and scales of its reference."""

from typing import Any

import numpy as np

from . import _corrindex_rs as _rust
from ._arrays import Array, Indices
from ._assign import Method
from ._inputs import (
    Components,
    ComponentsLike,
    Model,
    SkipMode,
    as_pair,
    compared_matrices,
    count,
    is_batch,
)
from ._match import Metric, Options, as_options
from ._outputs import aligned_names, like_input, names_of


def align(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    scale: bool = True,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
) -> Any:
    """Return `B` in the order of `A`, each component with its partner's sign or phase.

    A component of `A` with no partner faces zeros, and the unmatched components of `B` follow
    at the end. In a batch, zeros pad every item to the same width.

    A CP model comes back in the form it was given, and represents the same tensor: what its
    modes gain is taken out of the weights, or out of the last mode if there are none.

    A table comes back as a table, with its rows in the order of `A`. Each column keeps its own
    name, and a column of zeros has that of the component which it faces.

    Parameters
    ----------
    A, B, skip_mode
        As in `corr_index`.
    scale : bool, default True
        Whether each component also gets its partner's norm.
    method, metric, signed, threshold, weight_penalty
        As in `match`, but not ``method="column_max"``.

    Returns
    -------
    ndarray or CP model

    Examples
    --------
    >>> align([[1, 0], [0, 2]], [[0, 3], [-5, 0]]) + 0
    array([[1., 0.],
           [0., 2.]])
    >>> import numpy as np
    >>> W, H = np.array([[0.0, 4.0], [2.0, 0.0]]), np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> new_W, new_Ht = align([np.eye(2), H[::-1].T], [W, H.T])
    >>> np.allclose(new_W, np.eye(2)), np.allclose(new_W @ new_Ht.T, W @ H)
    (True, True)
    """
    options = as_options(method, metric, signed, threshold, weight_penalty)
    a, b, _ = as_pair(A, B, skip_mode)
    result, sources = aligned_to(a, b, options, bool(scale))
    return (
        result
        if is_batch(b)
        else like_input(B, result, A, aligned_names(names_of(A), names_of(B), sources))
    )


def aligned_to(
    a: Components, b: Components, options: Options, scale: bool = True
) -> tuple[Components, Indices]:
    """Return `b` aligned and, unless it is a batch, each component's index in `b`, or -1."""
    plan = _rust.Alignments.of_batch if is_batch(b) else _rust.Alignments.of_pair
    alignments = plan(a, b, options, scale)
    # The least type that holds the reference's norms and phases.
    common = np.result_type(*compared_matrices(a), *compared_matrices(b))

    def aligned(part: int, source: Array) -> Array:
        shape = (*source.shape[:-1], alignments.width or count(a))
        out = np.zeros(shape, np.result_type(common, source))
        alignments.apply(part, source, out)
        return out

    if not isinstance(b, Model):
        return aligned(0, b), alignments.sources
    factors = [aligned(mode, factor) for mode, factor in enumerate(b.factors)]
    weights = None if b.weights is None else aligned(len(factors), b.weights[None])[0]
    return Model(factors, weights, b.skipped), alignments.sources
