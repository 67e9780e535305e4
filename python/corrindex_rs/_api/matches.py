"""What `match` finds for a batch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .._input.arrays import Array, Floats, Indices
from .._input.components import broadcast
from .._input.tables import best_labels
from .._interop import NO_LABELS, Axis
from .._progress import Progress, with_progress
from .apply import Layout
from .apply_batch import applied_to_batch
from .display import matches_html
from .options import Options


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """What `match` finds for a batch. Every item is what a single call finds, to the last bit.

    Attributes
    ----------
    partners : ndarray of shape (..., N)
        For each component of ``A``, its partner in ``B``, or -1.
    similarity, correlation : ndarray of shape (..., N)
        Those of each component with its partner, or 0 where it has none.
    score : ndarray of the batch's shape
        As in `Match`.

    Examples
    --------
    >>> import numpy as np
    >>> eye = np.eye(3)
    >>> found = match(eye, np.stack([eye, eye[:, [1, 2, 0]]]))
    >>> found.partners
    array([[0, 1, 2],
           [2, 0, 1]])
    >>> found.score
    array([1., 1.])
    """

    partners: Indices
    similarity: Floats
    correlation: Array
    score: Floats
    _layout: Layout
    # The labels and the name of each axis of the batch. Both may be None.
    _batch_labels: list[Any]
    _batch_names: list[Any]

    def apply(self, X: Any, axis: int = -1, *, flip: bool = True) -> Any:
        """Do what `Match.apply` does for each item.

        Parameters
        ----------
        X : array_like or DataArray
            It starts with the axes of the batch, of which any may have length 1. Where both have
            labels, the items and the components are joined by them.
        axis : int, default -1
            The axis of each item that has one slice for each component of ``B``.
        flip : bool, default True
            As in `Match.apply`.

        Returns
        -------
        ndarray or DataArray
            Zeros pad every item to the same width, as in `align`.

        Notes
        -----
        The result has no gradient. To train through a match, gather by ``partners`` in your own
        framework, as :doc:`this example </gallery/train_separator>` does.

        Examples
        --------
        >>> import numpy as np
        >>> found = match(np.eye(2), np.array([[[1, 0], [0, 1]], [[0, -2], [3, 0]]]))
        >>> found.apply([[10, 20], [10, 20]])
        array([[ 10,  20],
               [-20,  10]])
        """
        layout = self._layout if flip else self._layout._replace(phases=None)
        return applied_to_batch(layout, self._batch_labels, self._batch_names, X, axis)

    def __repr__(self) -> str:
        mean = f", mean score={self.score.mean():.4f}" if self.score.size else ""
        return f"Matches(shape={self.score.shape}{mean})"

    def _repr_html_(self) -> str:
        return matches_html(self)


def match_batch(a: Argument, b: Argument, options: Options, progress: Progress) -> Matches:
    """Match two sides of which at least one is a batch."""
    read_for = None if options.needs_sizes else options.metric
    left, right, stack = broadcast(a.components(read_for), b.components(read_for))
    found = with_progress(progress, _rust.match_batch, left, right, options, b.lacks_rows)
    phases = None if options.keeps_signs else found.phases
    layout = Layout(found.sources, phases, b.rank, a.names, b.names)
    axes = [_batch_axis(a, b, at - len(stack) - 2, length) for at, length in enumerate(stack)]
    return Matches(
        partners=found.partners,
        similarity=found.similarity,
        correlation=found.correlation,
        score=found.score,
        _layout=layout,
        _batch_labels=[axis.labels for axis in axes],
        _batch_names=[axis.name for axis in axes],
    )


def _batch_axis(a: Argument, b: Argument, at: int, length: int) -> Axis:
    """Return the labels and the name that two sides give to an axis, counted from the end."""
    labelling, names = [], []
    for side in (a, b):
        axes = side.modes[0].axes
        axis = axes[at] if -at <= len(axes) else NO_LABELS
        # An axis of length 1 that has been broadcast does not label the items.
        if axis.labels is not None and len(axis.labels) == length:
            labelling.append(axis)
        if axis.name is not None:
            names.append(axis.name)
    return Axis(best_labels(labelling) if labelling else None, names[0] if names else None)
