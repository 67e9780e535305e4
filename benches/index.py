"""`corr_index` beside tensorly and a bare matrix product."""

import corrindex_rs as ci
import numpy as np
from tensorly.metrics import correlation_index
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS, unit

# These are too large for tensorly, and have tables of their own.
LARGE = {"gpt2_all", "activations", "sparse_codes", "dictionary"}
NAMES = [name for name in PAIRS if name not in LARGE]


def numpy_index(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the definition in NumPy, for a matrix or a batch."""
    c = np.abs(unit(a).conj().swapaxes(-1, -2) @ unit(b))
    return ((1 - c.max(-1)).sum(-1) + (1 - c.max(-2)).sum(-1)) / sum(c.shape[-2:])


def row(name: str, rounds: int) -> list[str]:
    a, b = PAIRS[name](np.random.default_rng(0))
    times = race(
        {
            "ours": lambda: ci.corr_index(a, b),
            "peer": lambda: numpy_index(a, b) if a.ndim > 2 else correlation_index([a], [b]),
            "product": lambda: (a.swapaxes(-1, -2) @ b).shape,
        },
        rounds,
    )
    ours, peer, product = times.values()
    wide = np.result_type(a, np.float64)
    exact = numpy_index(a.astype(wide), b.astype(wide))
    require(np.allclose(ours.answer, exact, rtol=0, atol=1e-12), name, ours.answer, exact)
    require(np.allclose(peer.answer, exact, rtol=0, atol=1e-5), name, exact, peer.answer)
    if a.ndim == 2:
        c, found = np.abs(unit(a.astype(wide)).conj().T @ unit(b.astype(wide))), ci.nearest(a, b)
        for lines, partners in ((c, found.a_to_b), (c.T, found.b_to_a)):
            first = (lines >= lines.max(1, keepdims=True) - 1e-14).argmax(1)
            # NumPy's own rounding cannot rank columns that are all but equal.
            is_same = (partners == first) | (lines[np.arange(len(lines)), partners] > 1 - 1e-9)
            require(is_same.all(), name, partners, first)
    shape = f"{' x '.join(map(str, a.shape))} {a.dtype}"
    return [name, shape, *(duration(t.seconds) for t in (ours, peer, product)), ratio(peer, ours)]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "shape", "`corr_index`", "tensorly", "bare `A.T @ B`", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))
