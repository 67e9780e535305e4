"""Reference components, with their partners drawn over them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._api.match import Match
from .._api.options import DISTANCES
from .._input.arguments import Argument, ComponentsLike
from .._input.arrays import Array, Floats, Indices, phases, unit_columns, widened
from .._input.tables import Table, best_labels
from .._wording import counted
from ._canvas import (
    LITERAL,
    legend_above,
    name_of,
    new_figure,
    size_in_points,
)
from ._pairs import closeness, matched
from ._rows import place_rows, title_of

_MOST_LANES = 12
# In points. Rows that are closer together get no markers.
_MARKER_SPACING = 10
# The share of its lane that a component fills.
_FILL = 0.85
_STYLES: dict[str, dict[str, Any]] = {
    "A": {"color": "0.65", "linewidth": 2.6, "markersize": 5.5},
    "B, aligned": {"color": "C3", "linewidth": 1.0, "markersize": 2.5},
}
# In rows. The partner's bar stands within the reference's.
_BAR_WIDTHS = 0.85, 0.4
_ABSENT = -1


class _Lanes(NamedTuple):
    """What is drawn, from top to bottom: a component of each side, or of only one."""

    a: Indices
    b: Indices
    # As `closeness` gives it, and minus infinity for a component that is alone.
    closeness: Floats


def components(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    ax: Axes | Iterable[Axes] | None = None,
    which: int | Iterable[int] | None = None,
    match: Match | None = None,
    **options: Any,
) -> Any:
    """Draw each component of `A` with its partner in `B` over it, one pair above another.

    In every mode, the partner gets the sign or phase and the norm of the reference, and the pair
    is scaled to fit its lane. An unmatched component is drawn alone. Rows that are categories get
    bars, and others a curve. Imaginary parts are dotted, or pale bars.

    Parameters
    ----------
    A, B
        As in `corrindex_rs.match`.
    ax : matplotlib.axes.Axes or one for each mode, optional
        Where to draw. One Axes is divided among the modes. By default, a new figure.
    which : int or sequence of int, optional
        The components of `A` to draw. By default, all live ones of both sides; if that makes more
        than 12 lanes, 12 evenly spaced from the best to the worst.
    match : Match, optional
        The pairs, if they have been found already. Its own options then apply.
    **options
        Those of `corrindex_rs.match`. Under ``"pearson"`` and ``"spearman"`` means are removed, and
        where signs count a component keeps its overall sign. Under a distance, the two of a pair
        also keep their relative magnitudes, in the last mode. Skipped modes are not drawn.

    Returns
    -------
    matplotlib.axes.Axes, or for CP models an array with one for each mode

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = components([[1, 0], [0, 1]], [[0, -4], [2, -3]], ax=Figure().add_subplot())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['0 ↔ 1 (0.80)', '1 ↔ 0 (1.00)']
    """
    a, b, found = matched(A, B, match, options)
    every = _all_lanes(found)
    lanes = _spread(every) if which is None else _chosen(every, which, a.rank)
    references = [_curves(mode, lanes.a, found.metric) for mode in a.compared.values()]
    estimates = [_curves(mode, lanes.b, found.metric) for mode in b.compared.values()]
    signs_count = found.signed or found.metric in DISTANCES
    if signs_count:
        # The reference is drawn as it is, so the partner shows the signs of both weights.
        estimates[-1] = estimates[-1] * _weight_phases(b, lanes.b) / _weight_phases(a, lanes.a)
    estimates = _turned(estimates, references, signs_count)
    if found.metric in DISTANCES:
        # Magnitudes are what was compared, so the last mode shows how they differ.
        sizes = np.array([_log_magnitudes(a, lanes.a), _log_magnitudes(b, lanes.b)])
        shares = np.exp2(sizes - sizes.max(0, initial=-np.finfo(float).max))
        references[-1], estimates[-1] = references[-1] * shares[0], estimates[-1] * shares[1]

    axes = _axes_for(ax, len(references), len(lanes.a))
    for panel, mode, *sides in zip(axes, a.compared, references, estimates, strict=True):
        rows = [side.modes[mode].axes[0] for side in (a, b)]
        _draw_mode(panel, *place_rows(panel, best_labels(rows), len(sides[0])), lanes, sides)
        panel.set_xlabel(title_of(rows) or (f"mode {mode}" if a.form else "row"), **LITERAL)
    names = a.names, b.names
    captions = [_caption(names, found, *lane) for lane in zip(*lanes, strict=True)]
    axes[0].set_yticks(range(len(captions)), captions, **LITERAL)
    axes[0].set_ylabel(_what_is_shown(found, lanes, every, which is None), **LITERAL)
    legend_above(axes[-1], [Line2D([], [], **style) for style in _STYLES.values()], list(_STYLES))
    return np.array(axes, object) if a.form else axes[0]


def _all_lanes(found: Match) -> _Lanes:
    """Return the live components of A in order, and then the unmatched ones of B."""
    only_a, only_b = found.unmatched_a, found.unmatched_b
    a = np.concatenate([found.a, only_a, np.full_like(only_b, _ABSENT)])
    b = np.concatenate([found.b, np.full_like(only_a, _ABSENT), only_b])
    values = np.concatenate([closeness(found), np.full(len(only_a) + len(only_b), -np.inf)])
    order = np.lexsort((a, a == _ABSENT))
    return _Lanes(a[order], b[order], values[order])


def _spread(lanes: _Lanes) -> _Lanes:
    if len(lanes.a) <= _MOST_LANES:
        return lanes
    ranked = np.argsort(-lanes.closeness, kind="stable")
    pairs = int(np.isfinite(lanes.closeness).sum())
    # However many components are unmatched, they must not crowd out the pairs.
    alone = min(len(ranked) - pairs, max(2, _MOST_LANES - pairs))
    ranks = np.concatenate(
        [
            np.linspace(0, pairs - 1, _MOST_LANES - alone),
            np.linspace(pairs, len(ranked) - 1, alone),
        ]
    )
    kept = ranked[ranks.round().astype(int)]
    return _Lanes(lanes.a[kept], lanes.b[kept], lanes.closeness[kept])


def _chosen(lanes: _Lanes, which: Any, total: int) -> _Lanes:
    kept: list[int] = []
    for at in map(operator.index, which if np.iterable(which) else [which]):
        if not -total <= at < total:
            raise ValueError(f"which={at} is out of range: A has {counted(total, 'component')}")
        if not len(of_component := np.flatnonzero(lanes.a == at % total)):
            raise ValueError(f"component {at} of A is dead, so there is nothing to draw")
        kept.extend(of_component)
    if not kept:
        raise ValueError("which must name at least one component")
    return _Lanes(lanes.a[kept], lanes.b[kept], lanes.closeness[kept])


def _curves(mode: Table, chosen: Indices, metric: str) -> Array:
    """Return the chosen columns at unit length, with zeros for an absent one."""
    curves = unit_columns(widened(mode.numbers(metric)[:, chosen]) * (chosen != _ABSENT))[0]
    return unit_columns(curves - curves.mean(0))[0] if metric in ("pearson", "spearman") else curves


def _weight_phases(side: Argument, chosen: Indices) -> Array:
    """Return the sign or phase of each chosen component's weight, and 1 where there is none."""
    if side.weights is None:
        return np.ones(len(chosen))
    weights = widened(side.weights.numbers("cosine"))[0, chosen]
    return phases(np.where(chosen == _ABSENT, 1, weights))


def _log_magnitudes(side: Argument, chosen: Indices) -> Floats:
    """Return the base-2 logarithm of each chosen component's weight times its norms."""
    total = np.zeros(len(chosen))
    for part in side.arrays():
        _, norms, exponents = unit_columns(widened(part[:, chosen]) * (chosen != _ABSENT))
        with np.errstate(divide="ignore"):
            total += np.log2(norms) + exponents
    return total


def _turned(estimates: list[Array], references: list[Array], signed: bool) -> list[Array]:
    """Give each mode of the estimates the sign or phase of the references."""
    both = zip(estimates, references, strict=True)
    turns = [phases((estimate.conj() * reference).sum(0)) for estimate, reference in both]
    if signed:
        # The last mode undoes the others' turns, so that the component as a whole keeps its sign.
        turns[-1] = np.prod(turns[:-1], 0).conj()
    return [estimate * turn for estimate, turn in zip(estimates, turns, strict=True)]


def _axes_for(ax: Any, modes: int, lanes: int) -> list[Axes]:
    if ax is None:
        figure = new_figure((3.6 + 2.8 * modes, 1.4 + 0.55 * max(lanes, 2)))
        return list(figure.subplots(1, modes, squeeze=False)[0])
    if isinstance(ax, Axes) and modes > 1:
        ax.set_axis_off()
        return [ax.inset_axes((at / modes, 0, 0.92 / modes, 1)) for at in range(modes)]
    axes = list(np.ravel(ax))
    if not all(isinstance(panel, Axes) for panel in axes):
        raise TypeError(f"ax must be a matplotlib Axes or several, not {type(ax).__name__}")
    if len(axes) != modes:
        raise ValueError(f"ax holds {len(axes)} axes, for {counted(modes, 'mode')}")
    return axes


def _draw_mode(
    ax: Axes, rows: Array, are_categories: bool, lanes: _Lanes, sides: Sequence[Array]
) -> None:
    is_complex = any(map(np.iscomplexobj, sides))
    parts = {"-": np.real, ":": np.imag} if is_complex else {"-": np.real}
    values = np.concatenate([part(side) for side in sides for part in parts.values()])
    low, high = values.min(0, initial=0), values.max(0, initial=0)
    # The y axis points down, so that the first lane is at the top.
    scale = -_FILL / np.where(high > low, high - low, 1)
    zero = np.arange(len(lanes.a)) - scale * (high + low) / 2
    ax.hlines(zero, rows.min(), rows.max(), "0.88", linewidth=0.6, zorder=1)
    marker = "o" if len(rows) * _MARKER_SPACING <= size_in_points(ax)[0] else ""
    both = zip(sides, (lanes.a, lanes.b), _STYLES.values(), _BAR_WIDTHS, strict=True)
    for side, chosen, style, width in both:
        for at, (line, part) in enumerate(parts.items()):
            heights, bases = (scale * part(side))[:, chosen != _ABSENT], zero[chosen != _ABSENT]
            if are_categories:
                # An imaginary part stands beside its real one.
                places = rows + 0.45 * (at - 0.5) * is_complex
                _draw_bars(ax, places, bases, heights, width / len(parts), style["color"], at > 0)
            else:
                ax.plot(rows, bases + heights, linestyle=line, marker=marker, **style)
    ax.set_ylim(len(lanes.a) - 0.5, -0.5)
    ax.set_yticks([])
    ax.tick_params("y", length=0)
    ax.grid(False)
    ax.spines[["left", "top", "right"]].set_visible(False)


def _draw_bars(
    ax: Axes, places: Array, bases: Array, heights: Array, width: float, colour: str, is_pale: bool
) -> None:
    """Draw a bar for each row in each lane, as a line where it would be thinner than a point."""
    places, bases, heights = (
        grid.ravel() for grid in np.broadcast_arrays(places[:, None], bases, heights)
    )
    style: dict[str, Any] = {"color": colour, "alpha": 0.5 if is_pale else 1, "zorder": 2}
    if len(set(places)) <= size_in_points(ax)[0]:
        ax.bar(places, heights, width, bases, linewidth=0, **style)
    else:
        ax.vlines(places, bases, bases + heights, linewidth=1.5 * width, **style)


def _caption(
    names: Sequence[Sequence[Any] | None], found: Match, a: int, b: int, value: float
) -> str:
    if b == _ABSENT:
        return f"{name_of(names[0], a)} (only in A)"
    if a == _ABSENT:
        return f"{name_of(names[1], b)} (only in B)"
    measure = f"{value:.2f}" if found.distance is None else f"distance {-value:.3g}"
    return f"{name_of(names[0], a)} ↔ {name_of(names[1], b)} ({measure})"


def _what_is_shown(found: Match, lanes: _Lanes, every: _Lanes, is_ranked: bool) -> str:
    """Say what has been left out, if anything."""
    notes = []
    if len(lanes.a) < len(every.a):
        notes.append(f"{len(lanes.a)} of {len(every.a):,}{', best to worst' if is_ranked else ''}")
    if dead := len(found.dead_a) + len(found.dead_b):
        notes.append(f"{dead:,} dead not drawn")
    return "; ".join(notes)
