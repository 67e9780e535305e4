"""How a list of pairs is printed, or made a DataFrame, for every result that has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from .._input.arrays import Floats, Indices
    from .match import Match
    from .neighbors import Pairs

_PAIRS_IN_REPR = 6


def as_frame(found: Match | Pairs, **more: Any) -> pd.DataFrame:
    """Return the pairs and any `more` columns, by name where the components have names."""
    import pandas as pd

    a, b = (
        at if names is None else np.fromiter(names, object)[at].tolist()
        for at, names in ((found.a, found.names_a), (found.b, found.names_b))
    )
    return pd.DataFrame({"a": a, "b": b, "similarity": found.similarity, **more})


def mean_distance(distances: Floats) -> float:
    """Return the mean of some distances, whose sum may be too large for a float."""
    return float((distances / len(distances)).sum())


def first_few(found: Match | Pairs, distances: Floats | None = None) -> str:
    """List the first pairs with their similarities, or else these `distances`; count the rest."""
    values, style = (found.similarity, ".4f") if distances is None else (distances, ".4g")
    shown = zip(found.a[:_PAIRS_IN_REPR], found.b, values, strict=False)
    return _in_brackets([f"{a}-{b}: {value:{style}}" for a, b, value in shown], len(found.a))


def first_partners(partners: Indices, similarities: Floats) -> str:
    """List the first components with their `partners`, where -1 is none; count the rest."""
    shown = enumerate(zip(partners[:_PAIRS_IN_REPR], similarities, strict=False))
    pairs = [f"{a}-{b}: {value:.4f}" if b >= 0 else f"{a}: none" for a, (b, value) in shown]
    return _in_brackets(pairs, len(partners))


def first_values(values: Floats) -> str:
    """List the values of the first pairs; count the rest."""
    return _in_brackets([f"{value:.4g}" for value in values[:_PAIRS_IN_REPR]], len(values))


def _in_brackets(shown: list[str], count: int) -> str:
    rest = [f"... {count - len(shown)} more"] if count > len(shown) else []
    return f"[{', '.join([*shown, *rest])}]"
