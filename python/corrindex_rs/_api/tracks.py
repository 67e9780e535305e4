"""What `track` finds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._html import Column, Named, html_table
from .._input.arrays import Array, Floats, Indices
from .._input.components import Csc, Matrix
from .._wording import counted

if TYPE_CHECKING:
    import pandas as pd

# Makes a step in the caller's form from its parts: the matrix, or the modes and any weights.
StepForm: TypeAlias = Callable[[Sequence[Matrix]], Any]
# As the binding gives it: an array, or the fields of a `Csc`.
_Part: TypeAlias = Array | dict[str, Any]


class Members(NamedTuple):
    """One entry for each step of each track, by step and then by track."""

    step: Indices
    track: Indices
    component: Indices
    similarity: Floats


class Tracks:
    """What `track` finds. Tracks are numbered as they start.

    Many short tracks make the first three attributes large, so each is built when it is first
    read. `to_frame` and the plot need none of them.

    Attributes
    ----------
    partners : ndarray of shape (steps, tracks)
        Which of the step's components the track is, or -1.
    similarities : ndarray of shape (steps, tracks)
        The similarity to the track's component in the step before, or 0 where either is absent.
        Under a distance it is a cosine.
    aligned : list, or dict if the steps were a mapping
        Each step in its own form and at its own scale, with one column a track and zeros where a
        track is absent. Signs or phases are continuous along a track, unless they count, under
        ``signed`` or a distance. A CP model keeps its terms, and what was sparse stays sparse.
        All steps get the least dtype that holds them, and a table's columns lose their names.
    parents : ndarray of shape (tracks,)
        For each track, the most similar track in the step before its first, or under a distance
        the nearest. It shows what split. It is -1 if there is no such step, or if that step has no
        live component.
    """

    def __init__(
        self,
        members: Members,
        *,
        parents: Indices,
        parent_similarities: Floats,
        labels: list[Hashable] | None,
        names: list[Sequence[Any] | None],
        parts: Array | list[list[_Part]],
        forms: list[StepForm],
        is_mapping: bool,
    ) -> None:
        self.parents = parents
        self._parent_similarities = parent_similarities
        self._members = members
        # The labels of the steps, if they have any, and the names of each step's components.
        self._labels = labels
        self._names = names
        # Each step's aligned parts, or one array of matrices. They may still lack their zeros.
        self._parts = parts
        self._forms = forms
        self._is_mapping = is_mapping

    @cached_property
    def partners(self) -> Indices:
        """For each step and track, which of the step's components the track is, or -1."""
        table = np.full(self._shape, -1, np.int64)
        table[self._members.step, self._members.track] = self._members.component
        return table

    @cached_property
    def similarities(self) -> Floats:
        """For each step and track, the similarity to the track's component in the step before."""
        table = np.zeros(self._shape)
        table[self._members.step, self._members.track] = self._members.similarity
        return table

    @cached_property
    def aligned(self) -> Any:
        """Each step with one column a track, continuous signs, and its own scale."""
        steps = self._aligned_steps()
        return dict(zip(self._labels or (), steps, strict=True)) if self._is_mapping else steps

    def _aligned_steps(self) -> list[Any]:
        step_count, track_count = self._shape
        if isinstance(self._parts, np.ndarray):
            stack = _stack_with_zeros(self._parts, self._members, track_count)
            return [form([matrix]) for form, matrix in zip(self._forms, stack, strict=True)]
        starts = np.searchsorted(self._members.step, np.arange(step_count + 1)).tolist()
        aligned = []
        for at, (parts, form) in enumerate(zip(self._parts, self._forms, strict=True)):
            present = self._members.track[starts[at] : starts[at + 1]]
            aligned.append(form([_with_zeros(part, present, track_count) for part in parts]))
        return aligned

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each step of each track, by label and name where there are any.

        Examples
        --------
        >>> track({2: [[3], [4]], 3: [[0, 1], [1, 0]]}).to_frame()
           step  track  component  similarity
        0     2      0          0         0.0
        1     3      0          0         0.8
        2     3      1          1         0.0
        """
        import pandas as pd

        columns: dict[str, Any] = self._members._asdict()
        steps, components = self._members.step.tolist(), self._members.component.tolist()
        if self._labels is not None:
            columns["step"] = [self._labels[step] for step in steps]
        if any(names is not None for names in self._names):
            names = [None if names is None else list(names) for names in self._names]
            columns["component"] = [
                at if (of_step := names[step]) is None else of_step[at]
                for step, at in zip(steps, components, strict=True)
            ]
        return pd.DataFrame(columns)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._names), len(self.parents)

    def _spans(self) -> tuple[Indices, Indices]:
        """Return the first and the last step of each track."""
        _, first_members, lengths = np.unique(
            self._members.track, return_index=True, return_counts=True
        )
        first = self._members.step[first_members]
        return first, first + lengths - 1

    def _continued(self) -> Members:
        """Return the members that have a partner in the step before."""
        first, _ = self._spans()
        is_continued = self._members.step > first[self._members.track]
        return Members._make(field[is_continued] for field in self._members)

    def __repr__(self) -> str:
        step_count, track_count = self._shape
        first, last = self._spans()
        throughout = np.count_nonzero(last - first + 1 == step_count)
        fields = [counted(step_count, "step"), counted(track_count, "track")]
        fields.append(f"{throughout:,} in every step")
        if len(similarities := self._continued().similarity):
            fields.append(f"least similarity={similarities.min():.4f}")
        return f"Tracks({', '.join(fields)})"

    def _repr_html_(self) -> str:
        first, last = self._spans()
        continued = self._continued()
        # A track of one step has no similarity.
        least = np.full(len(first), np.nan)
        np.fmin.at(least, continued.track, continued.similarity)
        columns: dict[str, Column] = {
            "track": range(len(first)),
            "first step": Named(first, self._labels),
            "last step": Named(last, self._labels),
            "parent": Named(self.parents),
            "similarity to parent": np.where(self.parents < 0, np.nan, self._parent_similarities),
            "least similarity": least,
        }
        step_count, track_count = self._shape
        title = f"{counted(track_count, 'track')} through {counted(step_count, 'step')}"
        return html_table(title, columns)

    def __getstate__(self) -> dict[str, Any]:
        # The forms are closures, which cannot be pickled, so the steps are put in them now.
        return {
            **self._members._asdict(),
            "parents": self.parents,
            "parent_similarities": self._parent_similarities,
            "aligned": self.aligned,
            "labels": self._labels,
            "names": self._names,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._members = Members(**{name: state[name] for name in Members._fields})
        self.parents, self.aligned = state["parents"], state["aligned"]
        self._parent_similarities = state["parent_similarities"]
        self._labels, self._names = state["labels"], state["names"]


def _with_zeros(part: _Part, present: Indices, track_count: int) -> Matrix:
    """Return a `part` with a column for every track, if it has only those that are `present`."""
    matrix = Csc(**part) if isinstance(part, dict) else part
    rows, width = matrix.shape
    if width == track_count:
        return matrix
    if isinstance(matrix, Csc):
        starts = matrix.starts[np.searchsorted(present, np.arange(track_count + 1))]
        return Csc((rows, track_count), starts, matrix.indices, matrix.values)
    widened = np.zeros((rows, track_count), matrix.dtype, order="F")
    widened[:, present] = matrix
    return widened


def _stack_with_zeros(stack: Array, members: Members, track_count: int) -> Array:
    """Like `_with_zeros`, for a `stack` of matrices that each start with their step's members."""
    step_count, rows, width = stack.shape
    if width == track_count:
        return stack
    columns = np.arange(len(members.step)) - np.searchsorted(members.step, members.step)
    # Each column lies in one piece, and so is quick to write.
    widened = np.zeros((step_count, track_count, rows), stack.dtype)
    widened[members.step, members.track] = stack[members.step, :, columns]
    return widened.swapaxes(1, 2)
