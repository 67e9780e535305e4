"""A correlation matrix that remembers which of its components are dead.

Zeros alone cannot tell a dead component, which the index leaves out, from a live one that is
orthogonal to the whole other set, which it counts. So what the components showed has to travel
with their correlations.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arrays import Array
from .._input.components import Components, selected


class MarkedCorrelations(np.ndarray[Any, Any]):
    """An array whose marks follow it through copies, arithmetic, indexing and transposing."""

    # True in the rows and columns of dead components; None once the array has lost its shape.
    _is_dead: Array | None

    def __array_finalize__(self, source: Any) -> None:
        marks = getattr(source, "_is_dead", None)
        self._is_dead = marks if marks is not None and marks.shape == self.shape else None

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # A sum or a maximum is no correlation matrix.
        if result.shape != self.shape:
            return np.asarray(result)[()]
        return result if result is self else _with_marks(result, self._is_dead)

    def __getitem__(self, key: Any) -> Any:
        values = np.asarray(self)[key]
        if self._is_dead is None or np.ndim(values) != 2:
            return values
        return _with_marks(values, self._is_dead[key])

    def transpose(self, *axes: Any) -> Any:
        """Transpose the marks along with the values."""
        marks = None if self._is_dead is None else self._is_dead.transpose(*axes)
        return _with_marks(np.asarray(self).transpose(*axes), marks)

    def swapaxes(self, first: Any, second: Any) -> Any:
        """Swap the axes of the marks along with those of the values."""
        marks = None if self._is_dead is None else self._is_dead.swapaxes(first, second)
        return _with_marks(np.asarray(self).swapaxes(first, second), marks)

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        """Round the values, and keep the marks."""
        rounded = np.asarray(self).round(decimals, out)
        return _with_marks(rounded, self._is_dead) if out is None else out

    def take(self, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
        """Take the marks along with the values."""
        values = np.asarray(self).take(indices, axis, out, mode)
        if self._is_dead is None or np.ndim(values) != 2 or out is not None:
            return values
        return _with_marks(values, self._is_dead.take(indices, axis, mode=mode))

    @property
    def T(self) -> Any:  # noqa: N802
        """The transposed array."""
        return self.transpose()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _with_marks, (np.asarray(self), self._is_dead)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _with_marks(values: Array, is_dead: Array | None) -> Array:
    result = values.view(MarkedCorrelations)
    result._is_dead = is_dead
    return result


def marked(correlations: Array, dead_rows: list[int], dead_columns: list[int]) -> Array:
    """Return `correlations` with these dead components marked, if there are any."""
    if not dead_rows and not dead_columns:
        return correlations
    is_dead = np.zeros(correlations.shape, bool)
    is_dead[dead_rows] = is_dead[:, dead_columns] = True
    return _with_marks(correlations, is_dead)


def marked_by_sides(correlations: Array, a: Components, b: Components, metric: str) -> Array:
    """Return the `correlations` of `a` and `b` with any dead components marked."""
    rows_in_use, columns_in_use = correlations.any(1), correlations.any(0)
    if not rows_in_use.any():
        # The index of these is 1, whichever are dead.
        return correlations
    dead_rows = _dead_among(a, np.flatnonzero(~rows_in_use), b, columns_in_use.argmax(), metric)
    dead_columns = _dead_among(b, np.flatnonzero(~columns_in_use), a, rows_in_use.argmax(), metric)
    return marked(correlations, dead_rows, dead_columns)


def _dead_among(
    side: Components, suspects: Array, other: Components, live: np.intp, metric: str
) -> list[int]:
    """Return the `suspects` that are dead: they get no partner, even beside a `live` component."""
    if not suspects.size:
        return []
    pair = selected(side, suspects), selected(other, np.array([live]))
    (partners, _), _ = _rust.nearest(*pair, metric, False, None)
    return [int(at) for at in suspects[partners < 0]]


def dead_lines(correlations: object) -> tuple[list[int], list[int]]:
    """Return the rows and the columns that are marked as dead, and have not been overwritten."""
    if not isinstance(correlations, MarkedCorrelations) or correlations._is_dead is None:
        return [], []
    is_dead = correlations._is_dead & (np.asarray(correlations) == 0)
    return np.flatnonzero(is_dead.all(1)).tolist(), np.flatnonzero(is_dead.all(0)).tolist()
