"""What each result of comparing two sets shows in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._html import Column, Figures, Named, html_table
from .._wording import counted
from .pairs import mean_distance

if TYPE_CHECKING:
    from .chance import Chance
    from .index import Nearest
    from .match import Match
    from .matches import Matches
    from .neighbors import Pairs
    from .residual import FactorizationErrors

_MOST_LISTED = 10


def match_html(found: Match) -> str:
    """Return the pairs, and the components that are in none."""
    return html_table(_match_title(found), _match_columns(found), _left_out(found))


def chance_html(tested: Chance, caveats: list[str]) -> str:
    """Return the pairs with their p-values, the test of the whole match, and its `caveats`."""
    columns = {**_match_columns(tested.match), "p-value": Figures(tested.pair_p_values)}
    whole = (
        f"By chance the score is {tested.expected:.4f}; adjusted, {tested.adjusted:.4f}; "
        f"p-value {tested.p_value:.4g}"
    )
    notes = [whole, *caveats, *_left_out(tested.match)]
    return html_table(_match_title(tested.match), columns, notes)


def matches_html(found: Matches) -> str:
    """Return each item's score and partners."""
    title = f"Matches of a batch of shape {found.score.shape}"
    if found.score.size:
        title += f", mean score {found.score.mean():.4f}"
    columns: dict[str, Column] = {
        "item": _Items(found),
        "score": found.score.ravel(),
        "partners in B": _Partners(found),
    }
    return html_table(title, columns)


def pairs_html(found: Pairs) -> str:
    """Return the pairs of neighbors."""
    columns = {**_pair_columns(found), "correlation": found.correlation}
    return html_table(f"{counted(len(found), 'pair')} of neighbors", columns)


def nearest_html(found: Nearest) -> str:
    """Return one table for each side."""
    sides = [
        ("A", "B", found.a_to_b, found.a_similarity),
        ("B", "A", found.b_to_a, found.b_similarity),
    ]
    return "\n".join(
        html_table(
            f"The nearest in {other} to each component of {side}",
            {side: range(len(partners)), other: Named(partners), "similarity": similarities},
        )
        for side, other, partners, similarities in sides
    )


def errors_html(errors: FactorizationErrors) -> str:
    """Return the four norms, and then the match."""
    names = ["residual", "clean_residual", "w_error", "h_error"]
    norms = Figures([getattr(errors, name) for name in names])
    columns: dict[str, Column] = {"error": names, "norm": norms}
    return f"{html_table('Errors of a factorization', columns)}\n{match_html(errors.match)}"


def _match_title(found: Match) -> str:
    title = f"Match of {counted(len(found.a), 'pair')}"
    if found.distance is None:
        return f"{title}, score {found.score:.4f}"
    if len(found.distance) == 0:
        return title
    # The score is made of cosines, and can be 1 for points that lie far apart.
    return f"{title}, mean distance {mean_distance(found.distance):.4g}"


def _pair_columns(found: Match | Pairs) -> dict[str, Column]:
    a, b = Named(found.a, found.names_a), Named(found.b, found.names_b)
    return {"A": a, "B": b, "similarity": found.similarity}


def _match_columns(found: Match) -> dict[str, Column]:
    columns = _pair_columns(found)
    if found.distance is not None:
        columns["distance"] = Figures(found.distance)
    return columns


def _left_out(found: Match) -> list[str]:
    kinds = {
        "Unmatched in A": Named(found.unmatched_a, found.names_a),
        "Unmatched in B": Named(found.unmatched_b, found.names_b),
        "Dead in A": Named(found.dead_a, found.names_a),
        "Dead in B": Named(found.dead_b, found.names_b),
    }
    return [f"{kind}: {_first_names(names)}" for kind, names in kinds.items() if len(names)]


def _first_names(names: Named) -> str:
    shown = ", ".join(names[at] or "-" for at in range(min(len(names), _MOST_LISTED)))
    rest = len(names) - _MOST_LISTED
    return f"{shown} and {rest:,} more" if rest > 0 else shown


class _Items:
    """The column that names each item of a batch, by its labels or else its index."""

    def __init__(self, found: Matches) -> None:
        self._found = found

    def __len__(self) -> int:
        return self._found.score.size

    def __getitem__(self, row: int) -> str:
        index = np.unravel_index(row, self._found.score.shape)
        labelled = zip(index, self._found._batch_labels, strict=True)
        return ", ".join(Named([at], labels)[0] for at, labels in labelled)


class _Partners(_Items):
    """The column that lists the first partners of each item of a batch."""

    def __getitem__(self, row: int) -> str:
        partners = self._found.partners[np.unravel_index(row, self._found.score.shape)]
        return _first_names(Named(partners, self._found._layout.names_b))
