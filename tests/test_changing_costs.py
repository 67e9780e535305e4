"""A solver ends with a result or an ordinary error if another thread spoils its matrix."""

import pytest
from support import run_python

# A panic is no ValueError, and so ends the process. A hang fails `run_python`.
RACE = """
import sys, threading, time, warnings, scipy.sparse
warnings.simplefilter("ignore")
sys.setswitchinterval(1e-5)

def race(matrix, solve):
    clean, is_over = matrix.copy(), threading.Event()

    def spoil():
        rng = np.random.default_rng(1)
        while not is_over.is_set():
            cells = slice(rng.integers(len(matrix)), None, rng.choice([1, 7, 100]))
            matrix[cells] = rng.choice([np.nan, np.inf, -np.inf])
            time.sleep(rng.random() * 3e-4)
            matrix[cells] = clean[cells]
            time.sleep(rng.random() * 1e-3)

    writer = threading.Thread(target=spoil, daemon=True)
    writer.start()
    end = time.monotonic() + 0.15
    while time.monotonic() < end:
        try:
            rows, columns = solve()
        except ValueError:
            continue
        assert rows.shape == columns.shape
    is_over.set()
    writer.join()

def matrices():
    for shape in [(300, 300), (100, 333), (600, 600)]:
        uniform = rng.random(shape)
        yield uniform
        yield np.round(3 * uniform)
        yield np.where(uniform < 0.02, uniform, 1e30)
        yield 10 ** (24 * uniform)
        yield np.outer(uniform[:, 0], uniform[0])
"""
METHODS = ["optimal", "greedy", "greedy_reverse", "greedy_global", "column_max", "auction"]


@pytest.mark.parametrize(
    "call",
    [
        "ci.linear_sum_assignment(m)",
        "ci.linear_sum_assignment(m, True, cost_limit=0.5)",
        "ci.assign(m.reshape(2, -1, m.shape[1]), method='column_max')",
        *(f"ci.assign(m, method={method!r})" for method in METHODS),
    ],
)
def test_dense_solvers(call):
    loop = f"for m in matrices(): race(m.reshape(-1), lambda: {call})"
    assert run_python(f"{RACE}\n{loop}\nprint('ended')") == "ended"


@pytest.mark.parametrize("solver", ["ci.assign", "ci.compat.min_weight_full_bipartite_matching"])
def test_sparse_solvers(solver):
    graph = "m = scipy.sparse.csr_array(rng.random((300, 300)) * (rng.random((300, 300)) < 0.1))"
    code = f"{RACE}\n{graph}\nrace(m.data, lambda: {solver}(m))\nprint('ended')"
    assert run_python(code) == "ended"
