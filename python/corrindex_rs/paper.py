"""The CorrIndex paper's experiment. ``python -m corrindex_rs.paper`` recomputes its Table 2."""

import argparse
import importlib.util
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from . import amari_index, comon_index, corr_index, match, moreau_macchi_index
from ._api.assign import Method
from ._input.arrays import Floats

__all__ = ["Row", "coherent_pair", "table_2"]


def coherent_pair(
    m: int = 150,
    n: int = 100,
    coherence: float = 0.75,
    noise: float = 0.1,
    seed: int | np.random.Generator | None = None,
) -> tuple[Floats, Floats]:
    """Draw the paper's test matrices.

    Parameters
    ----------
    m, n : int
        The shape, with ``m >= n``.
    coherence : float
        The cosine between any two columns of ``A``.
    noise : float
        The standard deviation of the Gaussian noise on each entry of ``B``.
    seed : int or numpy.random.Generator, optional
        The source of the random numbers.

    Returns
    -------
    A, B : ndarray of shape (m, n)
        Unit columns. Those of ``B`` are those of ``A``, permuted and made noisy.

    Examples
    --------
    >>> A, B = coherent_pair(seed=0)
    >>> round(float(A[:, 0] @ A[:, 1]), 12)
    0.75
    """
    if not 1 <= n <= m:
        raise ValueError(f"the shape needs 1 <= n <= m, not m={m} and n={n}")
    if not -1 / max(n - 1, 1) < coherence < 1:
        raise ValueError(f"coherence must lie between -1/(n-1) and 1, not {coherence}")
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise must be finite and not negative, not {noise}")
    rng = np.random.default_rng(seed)
    gram = coherence + (1 - coherence) * np.eye(n)
    basis = np.linalg.svd(rng.random((m, n)), full_matrices=False)[0]
    a = basis @ np.linalg.cholesky(gram).T
    b = a[:, rng.permutation(n)] + noise * rng.standard_normal((m, n))
    return a / np.linalg.norm(a, axis=0), b / np.linalg.norm(b, axis=0)


class Row(NamedTuple):
    """One measure: its value in the paper, and its mean value and median time here."""

    measure: str
    printed: float
    value: float
    seconds: float


def _mean_error(method: Method, times: int, a: Floats, b: Floats) -> float:
    return times * match(a, b, method=method).error / int(a.shape[1])


_MEASURES: dict[str, tuple[float, Callable[[Floats, Floats], float]]] = {
    "CorrIndex": (0.72, corr_index),
    "Hungarian": (0.73, partial(_mean_error, "optimal", 2)),
    "Linprog": (0.73, partial(_mean_error, "linprog", 2)),
    "Column maximum": (0.36, partial(_mean_error, "column_max", 1)),
    "Greedy sweep": (1.04, partial(_mean_error, "greedy", 2)),
    "Maximum weight matching": (0.85, partial(_mean_error, "auction", 2)),
    "Comon": (1.8e4, comon_index),
    "Moreau-Macchi": (882.84, moreau_macchi_index),
    "Amari": (3.2e3, amari_index),
}

_NOTES = """
Hungarian, Linprog, the greedy sweep and maximum weight matching (by auction) are 2 * error / N;
the column maximum is error / N. The printed CorrIndex is twice the paper's own equation 5. The
printed greedy and maximum weight figures are not reproduced: an exact matching equals Hungarian."""


def table_2(draws: int = 50, seed: int = 0) -> Iterator[Row]:
    """Recompute the paper's Table 2. Without SciPy, the Linprog row is left out.

    Parameters
    ----------
    draws : int
        How many pairs to draw from `coherent_pair`.
    seed : int
        The seed of those draws.

    Yields
    ------
    Row

    Examples
    --------
    >>> row = next(table_2(draws=5))
    >>> row.measure, round(row.value, 1)
    ('CorrIndex', 0.4)
    """
    if draws < 1:
        raise ValueError(f"draws must be at least 1, not {draws}")
    rng = np.random.default_rng(seed)
    pairs = [coherent_pair(seed=rng) for _ in range(draws)]
    for name, (printed, measure) in _MEASURES.items():
        if name == "Linprog" and not importlib.util.find_spec("scipy"):
            continue
        values, times = [], []
        for a, b in pairs:
            started = timeit.default_timer()
            values.append(measure(a, b))
            times.append(timeit.default_timer() - started)
        yield Row(name, printed, float(np.mean(values)), float(np.median(times)))


def _main() -> None:
    parser = argparse.ArgumentParser(
        "python -m corrindex_rs.paper", description="Recompute Table 2."
    )
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.draws < 1 or options.seed < 0:
        parser.error("--draws must be positive, and --seed must not be negative")
    print(f"{'measure':<24}{'printed':>10}{'recomputed':>12}{'time (ms)':>11}")
    for row in table_2(options.draws, options.seed):
        value = float(f"{row.value:.4g}")
        print(f"{row.measure:<24}{row.printed:>10g}{value:>12g}{1e3 * row.seconds:>11.3f}")
    if not importlib.util.find_spec("scipy"):
        print("Linprog needs SciPy: pip install scipy")
    print(_NOTES)


if __name__ == "__main__":
    _main()
