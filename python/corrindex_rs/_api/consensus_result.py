"""The result of `consensus`."""

from __future__ import annotations

import functools
import reprlib
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _corrindex_rs as _rust
from .._html import Named, html_table
from .._input.arguments import SkipMode, read
from .._input.arrays import Array, Floats, Indices
from .._input.axis import AxisLike
from .._wording import counted, listed
from .apply_runs import RunsLayout, applied_to_runs
from .given_runs import Reading, gather, matrices

if TYPE_CHECKING:
    import pandas as pd

# What is known of each component.
_COLUMNS = "stability", "silhouette", "support"
# The most components that are printed.
_MOST_PRINTED = 10


class _Fields(NamedTuple):
    medoid: Any
    aligned: Any
    mean: Any
    stability: Floats


class Consensus(_Fields):
    """What `consensus` finds. It unpacks into ``medoid, aligned, mean, stability``.

    For stacked runs, `groups`, `similarities` and `partners` start with all the axes that count
    runs. The manual defines :doc:`the mean, the similarities, the silhouette and groups </runs>`.

    Attributes
    ----------
    medoid : int, key or tuple
        The position or key of the most central run of group 0. That is the one with the highest
        mean score against the others or, given a reference, against `mean`. Under a distance, it
        has the least mean distance. Of more than 16 runs, it may be only nearly the most central.
    aligned : list, dict or stacked array, as the runs were
        Every run in the order, signs and scales of `mean`, each in its own form. Zeros stand
        where a run lacks a component. A CP model still represents its own tensor, less any
        component that is dead or left out. What was sparse stays sparse.
    mean : ndarray, sparse matrix or CP model
        The average of the aligned runs of group 0, in the form of the reference or else the medoid.
        A component that group 0 lacks is averaged over the runs that have it.
    stability : ndarray
        For each component, the mean of its `similarities` over all the runs.
    silhouette : ndarray
        For each component, how distinct it is from the others: near 1 if it is, and near 0 for
        noise.
    support : ndarray
        For each component, the share of the runs that have it.
    groups : ndarray of shape (runs,)
        Which distinct solution each run has found, where 0 is the commonest.
    similarities : ndarray of shape (runs, components)
        How similar each run's component is to the mean of the *other* runs. It is 0 where the run
        lacks the component, or no other run has it.
    partners : ndarray of shape (runs, components)
        Which of its own components each run has there, or -1.
    """

    similarities: Floats
    partners: Indices
    # A pickle of an earlier release lacks the attributes from here on, and gets the class's.
    _axis: AxisLike = None
    _skip_mode: SkipMode = None
    _phases: Array | None = None
    _rotations: Floats | None = None
    # The number of components in each run, and their names.
    _ranks: Sequence[int] | None = None
    _names: Sequence[Any] | None = None

    @functools.cached_property
    def groups(self) -> Indices:
        """Which distinct solution each run has found. An earlier release averaged them all."""
        return np.zeros(len(self.partners), np.int64)

    @functools.cached_property
    def support(self) -> Floats:
        """For each component, the share of the runs that have it."""
        return np.asarray((self.partners >= 0).mean(0))

    @functools.cached_property
    def silhouette(self) -> Floats:
        """For each component, the mean silhouette of its members."""
        from .consensus import consensus

        return consensus(self.aligned, reference=self.mean).silhouette[: len(self.stability)]

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Find the range of each entry of `mean` among the aligned runs.

        Parameters
        ----------
        level : float, default 0.95
            The share of the runs that the range holds, with equal tails.

        Returns
        -------
        low, high
            In the form of `mean`: percentiles over the runs, of any group, that have the
            component. Real and imaginary parts each have their own.

        Examples
        --------
        >>> from corrindex_rs import consensus
        >>> consensus([[[1, 9]], [[8, 2]], [[3, 7]]], metric="sqeuclidean").interval(0.5)
        (array([[7.5, 1.5]]), array([[8.5, 2.5]]))
        """
        if not 0 <= level <= 1:
            raise ValueError(f"level is a share of the runs, from 0 to 1, not {level}")
        # No pairs are chosen, and a distance draws no warning about short columns.
        reading = Reading(self._skip_mode, "exact", "euclidean", self._axis)
        given = gather(self.aligned, self.mean, reading)
        mean, numbers = given.reference, given.reference_operand
        assert mean is not None
        assert numbers is not None
        is_present = self.partners.reshape(-1, len(self.stability)) >= 0
        names = None if mean.names is None else list(mean.names)

        def quantile(share: float) -> Any:
            arguments = given.operands, numbers, is_present, share, given.is_complex
            return mean.like(matrices(_rust.aligned_quantile(*arguments)), names)

        return quantile((1 - level) / 2), quantile((1 + level) / 2)

    def apply(self, X: Any, axis: int | Hashable = -1, *, flip: bool = True) -> Any:
        """Put what each run has for its components in the order of the consensus.

        This is `Match.apply` for each run: for its weights, covariances or time courses.

        Parameters
        ----------
        X : list, mapping or stacked array
            One item for each run, with one slice for each of that run's components.
        axis : int or dimension name, default -1
            The axis of an item that counts the components.
        flip : bool, default True
            Whether each slice also takes the sign or phase of its component, or its run's
            rotation. Pass False for what has no sign, such as weights and covariances.

        Returns
        -------
        list, dict or stacked array, as `X` was
            Zeros stand where a run lacks a component. No scale is applied.

        Examples
        --------
        >>> from corrindex_rs import consensus
        >>> found = consensus([[[1, 0], [0, 1]], [[0, -3], [2, 0]]])
        >>> found.apply(np.array([[10, 20], [30, 40]]))
        array([[ 10,  20],
               [-40,  30]])
        """
        if flip and self._ranks is None:
            raise ValueError(
                "an earlier release did not record the signs: pass flip=False, or find the "
                "consensus again"
            )
        if not flip and self._rotations is not None:
            raise ValueError("a rotation mixes the components, so flip=False has no order to give")
        partners = self.partners
        if self._rotations is not None:
            # A rotation takes in every slice, even that of a component which is zero.
            partners = np.broadcast_to(np.arange(partners.shape[-1]), partners.shape)
        layout = RunsLayout(
            partners=partners,
            phases=self._phases if flip else None,
            rotations=self._rotations,
            ranks=self._ranks,
            names=self._names,
            common_names=self._common_names(),
            aligned=self.aligned,
        )
        return applied_to_runs(layout, X, axis)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas DataFrame with one row for each component, by name if it has one.

        Examples
        --------
        >>> from corrindex_rs import consensus
        >>> consensus([[[1, 0], [0, 1]], [[0, -3], [2, 0]], [[5], [0]]]).to_frame().round(2)
           stability  silhouette  support
        0       1.00         1.0     1.00
        1       0.67         1.0     0.67
        """
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _COLUMNS}, self._common_names())

    def _common_names(self) -> Any:
        return read(self.mean, "the mean", axis=self._axis).names

    def _summary(self) -> list[str]:
        """Return a line on the runs, and another if they have found several solutions."""
        runs, components = (
            counted(self.groups.size, "run"),
            counted(len(self.stability), "component"),
        )
        lines = [f"Consensus of {runs}: {components}, medoid {reprlib.repr(self.medoid)}"]
        if len(sizes := np.bincount(self.groups.ravel())) > 1:
            lines.append(
                f"The runs form {len(sizes):,} groups, of sizes {listed(sizes.tolist(), 6)}; "
                "the mean is that of group 0"
            )
        return lines

    def __repr__(self) -> str:
        lines = self._summary()
        for name in _COLUMNS:
            values = getattr(self, name)
            shown = "".join(f"{value:7.3f}" for value in values[:_MOST_PRINTED])
            rest = f" ... least {values.min():.3f}" if len(values) > _MOST_PRINTED else ""
            lines.append(f"{name:10}{shown}{rest}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        columns = {name: getattr(self, name) for name in _COLUMNS}
        components = Named(range(len(self.stability)), self._common_names())
        title, *notes = self._summary()
        return html_table(title, {"component": components, **columns}, notes)

    def _replace(self, **changes: Any) -> Consensus:
        new = super()._replace(**changes)
        vars(new).update(vars(self))
        return new
