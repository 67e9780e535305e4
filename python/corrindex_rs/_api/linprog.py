"""Assignment as a linear program, through SciPy's HiGHS."""

import numpy as np

from .._input.arrays import Floats


def cheapest_pairs(cost: Floats) -> list[tuple[int, int]]:
    """Minimise over the doubly substochastic matrices that fill the shorter side."""
    try:
        from scipy import optimize, sparse
    except ImportError as error:
        raise ImportError("method='linprog' needs SciPy: pip install scipy") from error

    n, k = cost.shape
    row_sums = sparse.kron(sparse.identity(n), np.ones((1, k)))
    column_sums = sparse.kron(np.ones((1, n)), sparse.identity(k))
    filled, spare = (row_sums, column_sums) if n <= k else (column_sums, row_sums)
    # HiGHS's tolerances are absolute, so the costs are brought into [0, 1].
    spread = cost / 2 - cost.min() / 2
    tolerances = {"dual_feasibility_tolerance": 1e-10, "primal_feasibility_tolerance": 1e-10}
    result = optimize.linprog(
        (spread / (spread.max() or 1)).ravel(),
        A_eq=filled,
        b_eq=np.ones(min(n, k)),
        A_ub=spare,
        b_ub=np.ones(max(n, k)),
        # The simplex method ends at a vertex, which is a matching even among ties.
        method="highs-ds",
        options=tolerances,
    )
    if not result.success:
        raise RuntimeError(f"HiGHS failed: {result.message}")
    return [divmod(int(at), k) for at in np.flatnonzero(result.x > 0.5)]
