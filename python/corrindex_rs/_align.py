"""An estimate in the order, signs and scales of its reference."""

from typing import Any

import numpy as np

from . import _corrindex_rs as _rust
from ._arrays import Array
from ._assign import Method
from ._inputs import ComponentsLike, Model, SkipMode, as_pair, compared_matrices, like_model
from ._match import Metric, as_options, for_metric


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
    a, b, stack = as_pair(A, B, skip_mode)
    a, b = for_metric(a, metric), for_metric(b, metric)
    plan = _rust.Alignments.of_batch if stack else _rust.Alignments.of_pair
    alignments = plan(a, b, options, bool(scale))
    width = alignments.width or compared_matrices(a)[0].shape[-1]
    # The least type that holds the reference's norms and phases.
    common = np.result_type(*compared_matrices(a), *compared_matrices(b))

    def aligned(part: int, source: Array) -> Array:
        out = np.zeros((*source.shape[:-1], width), np.result_type(common, source))
        alignments.apply(part, source, out)
        return out

    if not isinstance(b, Model):
        return aligned(0, b)
    factors = [aligned(mode, factor) for mode, factor in enumerate(b.factors)]
    weights = None if b.weights is None else aligned(len(factors), b.weights[None])[0]
    return like_model(B, weights, factors)
