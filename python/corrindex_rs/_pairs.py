"""How a list of pairs is shown, for `Match` and `Pairs` alike."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from ._match import Match
    from ._neighbors import Pairs

_PAIRS_IN_REPR = 6


def as_frame(found: Match | Pairs, **more: Any) -> pd.DataFrame:
    """Return the pairs and any `more` columns, by name where the components have names."""
    import pandas as pd

    a, b = (
        at if names is None else np.fromiter(names, object)[at].tolist()
        for at, names in ((found.a, found.names_a), (found.b, found.names_b))
    )
    return pd.DataFrame({"a": a, "b": b, "similarity": found.similarity, **more})


def first_few(found: Match | Pairs) -> str:
    """List the first pairs, and count the rest."""
    shown = zip(found.a[:_PAIRS_IN_REPR], found.b, found.similarity, strict=False)
    pairs = [f"{a}-{b}: {similarity:.4f}" for a, b, similarity in shown]
    if len(found.a) > _PAIRS_IN_REPR:
        pairs.append(f"... {len(found.a) - _PAIRS_IN_REPR} more")
    return f"[{', '.join(pairs)}]"
