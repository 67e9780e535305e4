"""A call ends with a result or an ordinary error if another thread spoils its input."""

import pytest
from support import run_python

# A panic is no ValueError, and so ends the process. A hang fails `run_python`.
RACE = '''
import contextlib, sys, threading, time, warnings, scipy.sparse
warnings.simplefilter("ignore")
sys.setswitchinterval(1e-5)

def race(matrix, call):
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
        with contextlib.suppress(ValueError):
            call()
    is_over.set()
    writer.join()

def race_during(matrix, call):
    """Spoil the matrix at moments all through the call, so also after it has been checked."""
    clean, start = matrix.copy(), time.monotonic()
    expected = call()
    duration = time.monotonic() - start
    for trial, share in enumerate(np.linspace(0, 0.9, 9)):
        cells = slice(rng.integers(100), None, rng.choice([1, 7, 1000]))
        value = [np.nan, np.inf, -np.inf][trial % 3]
        writer = threading.Timer(share * duration, matrix.__setitem__, [cells, value])
        writer.start()
        with contextlib.suppress(ValueError):
            call()
        writer.join()
        matrix[:] = clean
    # Nothing that a spoilt call has left behind may reach the next one.
    np.testing.assert_equal(call(), expected)

def matrices():
    for shape in [(90, 40), (300, 300), (100, 333), (333, 100), (600, 600)]:
        uniform = rng.random(shape)
        yield uniform
        yield np.round(3 * uniform)
        yield np.where(uniform < 0.02, uniform, 1e30)
        yield 10 ** (24 * uniform)
        yield np.outer(uniform[:, 0], uniform[0])
'''
METHODS = ["optimal", "greedy", "greedy_reverse", "greedy_global", "column_max", "auction"]


@pytest.mark.parametrize(
    "call",
    [
        "ci.linear_sum_assignment(m)",
        "ci.linear_sum_assignment(m, True, cost_limit=0.5)",
        "ci.linear_sum_assignment_batch([m, m.T])",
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


# Between them, these shapes are read in place, in bands and from a copy, with and without a screen.
SHAPES = {
    "small": (40, 12),
    "tall": (20_000, 8),
    "long": (9000, 70),
    "square": (300, 300),
    "wide": (64, 1500),
}
CORRELATIONS = ["cosine", "pearson", "spearman"]
EVERY_METRIC = [*CORRELATIONS, "euclidean", "sqeuclidean"]
COMPARISONS = {
    "corr_index": ("ci.corr_index(a, b, metric=metric)", CORRELATIONS),
    "nearest": ("ci.nearest(a, b, metric=metric)", CORRELATIONS),
    "neighbors": ("ci.neighbors(a, b, metric=metric).b", CORRELATIONS),
    "neighbors in one set": ("ci.neighbors(b, threshold=0.5, metric=metric).b", ["cosine"]),
    "match": ("ci.match(a, b, metric=metric).b", EVERY_METRIC),
    "greedy match": ("ci.match(a, b, metric=metric, method='greedy_global').b", ["cosine"]),
    "align": ("ci.align(a, b, metric=metric)", ["cosine", "pearson", "euclidean"]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons(name, shape):
    call, metrics = COMPARISONS[name]
    loop = f"""
for metric in {metrics}:
    for dtype in (np.float64, np.float32):
        a, b = sides = rng.standard_normal((2, *{SHAPES[shape]}), dtype)
        b[:, ::2] = a[:, ::2]
        race_during(sides.reshape(-1), lambda: {call})
        race(sides.reshape(-1), lambda: {call})
print("ended")
"""
    assert run_python(RACE + loop) == "ended"
