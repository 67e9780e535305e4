"""The peers of `linear_sum_assignment`, each at its best setting and with SciPy's signature."""

from collections.abc import Callable
from typing import Any

import lapcpp
import laprust
import numpy as np

Pairs = tuple[np.ndarray, np.ndarray]
MODULES = {"lapcpp": lapcpp, "laprust": laprust}


def peer_calls(cost: np.ndarray, limit: float = np.inf) -> dict[str, Callable[[], Pairs]]:
    """Return each peer's call on `cost`. It allows a rectangle, and does not add up the total."""
    return {
        name: lambda solve=module.lapjv: solve(cost, True, limit, False)
        for name, module in MODULES.items()
    }


def total(cost: np.ndarray, pairs: Any, limit: float = np.inf) -> float:
    """Return what the solvers minimise, in float64."""
    chosen = cost[tuple(pairs)].astype(np.float64)
    return float((chosen if limit == np.inf else chosen - limit).sum())
