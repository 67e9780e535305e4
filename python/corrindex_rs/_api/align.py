"""An estimate in the order, signs and scales of its reference."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, model_parts, read_pair
from .._input.arrays import Array
from .._input.axis import AxisLike
from .._input.components import Csc, Matrix, broadcast, compared_matrices
from .._input.operands import is_batch, stored_parts
from .._input.plain import plain_pair
from .._input.tables import Join
from .assign import Method
from .engine import aligns_on_workers, on_workers
from .options import Metric, Options, as_options, rescales
from .rotation import Rotation, check_rotation, rotated


def align(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    scale: bool | None = None,
    rotation: Rotation | None = None,
    method: Method = "optimal",
    metric: Metric = "cosine",
    signed: bool = False,
    threshold: float | None = None,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    weight_penalty: bool = False,
    join: Join = "exact",
) -> Any:
    """Return `B` in the order of `A`, each component with its partner's sign or phase.

    A component of `A` with no partner faces zeros, and the unmatched components of `B` follow
    at the end. In a batch, zeros pad every item to the same width.

    Parameters
    ----------
    A, B, axis, skip_mode, join
        As in `corr_index`.
    scale : bool, optional
        Whether each component also gets its partner's norm. By default it does, except under a
        distance or a rotation.
    rotation : {"orthogonal"}, optional
        For real matrices of one shape, or batches of them: `B` is multiplied by the orthogonal
        matrix that brings it nearest to `A`, which is
        ``scipy.linalg.orthogonal_procrustes(B, A)[0]``. No pairs are made. The result is dense, and
        its columns have the names of those of `A`.
    method, metric, signed, threshold, weight_penalty
        As in `match`, but not ``method="column_max"``. Where signs count, under `signed` or a
        distance, no column of any mode is flipped.

    Returns
    -------
    ndarray, sparse matrix or CP model
        `B` in the form that it was given. The notes have each case.

    Notes
    -----
    - **A CP model** represents the same tensor as before. What its modes gain is taken out of the
      weights, or else a skipped mode, or else the last mode.
    - **A table** has its rows in the order of `A`. Each column keeps its own name, and a column of
      zeros has the name of the component that it faces.
    - **An inner join** drops no row of `B`. Those that `A` lacks follow the others, and take the
      signs and scales that the shared rows have set. Components that are zero in the shared rows
      come last.
    - **Rows or maps** under `axis` keep their components on that axis.
    - **A sparse matrix, table or mode** :doc:`stays sparse </activations>`.
    - **A scikit-learn estimator** gives the matrix that it stands for, with its rows in the order
      of `A`. Under ``axis=0``, its components are rows.
    - **A PARAFAC2 model** gives a tensorly ``CPTensor`` whose second mode is the evolving one, with
      its slices stacked.
    - **Dask arrays** give Dask arrays, if `B` has one, or if `A` has one and `B` is a bare matrix
      of columns. The pairs are found at once, and the rest when the result is computed.

    Examples
    --------
    >>> align([[1, 0], [0, 2]], [[0, 3], [-5, 0]]) + 0
    array([[1., 0.],
           [0., 2.]])
    >>> align([[1, 5, 9]], [[9.5, 1.4, 5.2]], metric="sqeuclidean")
    array([[1.4, 5.2, 9.5]])
    >>> align([[5, 0], [0, 5]], [[3, -4], [4, 3]], rotation="orthogonal").round(12) + 0
    array([[5., 0.],
           [0., 5.]])
    >>> import numpy as np
    >>> W, H = np.array([[0.0, 4.0], [2.0, 0.0]]), np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> new_W, new_Ht = align([np.eye(2), H[::-1].T], [W, H.T])
    >>> np.allclose(new_W, np.eye(2)), np.allclose(new_W @ new_Ht.T, W @ H)
    (True, True)
    >>> from scipy.sparse import csr_array
    >>> aligned = align(np.eye(2), csr_array([[0.0, -3.0], [5.0, 0.0]]), scale=False)
    >>> aligned.format, aligned.data
    ('csr', array([3., 5.]))
    """
    options = as_options(method, metric, signed, threshold, weight_penalty)
    if rotation is not None:
        check_rotation(rotation, options)
        a, b = read_pair(A, B, skip_mode, join=join, axis=axis)
        return rotated(a, b, rescales(scale, options, is_rotated=True))
    scale = rescales(scale, options)
    if plain := plain_pair(A, B, skip_mode, join, axis):
        parts = _rust.align(plain[0], plain[1], options, scale)
        return _in_form_of(B, parts) if axis is None else parts[0].T
    a, b = read_pair(A, B, skip_mode, join=join, metric=metric, axis=axis)
    if aligns_on_workers(a, b):
        return _align_on_workers(a, b, options, scale)
    return _align_in_process(a, b, options, scale)


def _in_form_of(plain: object, parts: list[Array]) -> Any:
    """Return aligned modes, and any weights as one row, in the form of a `plain` argument."""
    model = None if type(plain) is np.ndarray else model_parts(plain)
    if model is None:
        return parts[0]
    if model.weights is None:
        return model.form(None, parts)
    return model.form(parts[-1][0], parts[:-1])


def _align_on_workers(a: Argument, b: Argument, options: Options, scale: bool) -> Any:
    from .. import _dask

    cluster = on_workers(a, b, options.given_metric, needs_sizes=True)
    sources = cluster.aligned_sources(options, b.rank if b.lacks_rows else None)
    blocks = _dask.aligned(a, b, sources, options, scale)
    return b.whole().like(blocks, b.aligned_names(a.names, sources))


def _align_in_process(a: Argument, b: Argument, options: Options, scale: bool) -> Any:
    whole = b.whole()
    # There are no sparse batches, so a sparse matrix that faces a batch is made dense.
    read_parts = Argument.arrays if is_batch(a, b) else stored_parts
    parts = read_parts(b)
    left, right, stack = broadcast(a.assembled(read_parts(a)), b.assembled(parts))
    plan = _rust.Alignments.of_batch if stack else _rust.Alignments.of_pair
    alignments = plan(left, right, options, scale)
    if b.lacks_rows:
        parts, alignments = read_parts(whole), alignments.keeping_all(b.rank)
    # The least type that holds the reference's norms and phases.
    common = np.result_type(*compared_matrices(left), *compared_matrices(right))
    aligned: list[Matrix] = []
    for at, part in enumerate(parts):
        dtype = np.result_type(common, part.dtype)
        if isinstance(part, Csc):
            aligned.append(Csc(**alignments.apply_sparse(at, part, np.empty(0, dtype))))
        else:
            out = np.zeros((*stack, part.shape[-2], alignments.width or a.rank), dtype)
            alignments.apply(at, np.broadcast_to(part, stack + part.shape[-2:]), out)
            aligned.append(out)
    # Each item of a batch has its own order, so its columns get no names.
    return whole.like(aligned, None if stack else b.aligned_names(a.names, alignments.sources))
