import itertools
import tracemalloc
from fractions import Fraction

import corrindex_rs as ci
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import workloads
from families import FAMILIES
from hard_inputs import ASSIGNMENT, optimum, total
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import C0, rngs, run_python

ERRORS_ON_C0 = {
    "optimal": 0.60,
    "greedy": 1.15,
    "greedy_reverse": 0.60,
    "greedy_global": 0.60,
    "column_max": 0.55,
    "auction": 0.60,
    "linprog": 0.60,
}


def assert_optimal(cost, rows, cols, expected):
    cost = np.asarray(cost)
    assert rows.dtype == cols.dtype == np.int64
    assert len(set(rows)) == len(set(cols)) == len(rows) == min(cost.shape)
    assert (np.diff(rows) > 0).all()
    is_float = cost.dtype.kind == "f"
    rounding = 4 * Fraction(2) ** -52 * total(np.abs(cost), rows, cols) if is_float else 0
    assert abs(total(cost, rows, cols) - expected) <= rounding


@pytest.mark.parametrize("name", ASSIGNMENT)
def test_hard_inputs(name):
    arguments, expected = ASSIGNMENT[name]()
    if isinstance(expected, type):
        with pytest.raises(expected):
            ci.linear_sum_assignment(**arguments)
    else:
        assert_optimal(arguments["cost_matrix"], *ci.linear_sum_assignment(**arguments), expected)


def can_be_tiled(name):
    arguments, expected = ASSIGNMENT[name]()
    return not isinstance(expected, type) and np.size(arguments["cost_matrix"]) > 0


@pytest.mark.parametrize("name", list(filter(can_be_tiled, ASSIGNMENT)))
def test_hard_inputs_tiled_until_lists_are_used(name):
    arguments, expected = ASSIGNMENT[name]()
    times = 600 // min(np.shape(arguments["cost_matrix"])) + 1
    cost = np.tile(arguments["cost_matrix"], (times, times))
    assert_optimal(cost, *ci.linear_sum_assignment(cost, arguments["maximize"]), times * expected)


@pytest.mark.parametrize(
    ("cost", "error", "phrase"),
    [
        ([1, 2], ValueError, "expected a matrix"),
        ([[np.nan]], ValueError, "contains invalid numeric entries"),
        ([[-np.inf, 1]], ValueError, "contains invalid numeric entries"),
        ([[np.inf, 1], [np.inf, 2]], ValueError, "cost matrix is infeasible"),
        (np.ones((2, 2), complex), TypeError, "Cannot cast array data"),
        (np.array([["1"]]), TypeError, "Cannot cast array data"),
    ],
)
def test_errors_have_scipys_phrases(cost, error, phrase):
    for solve in (ci.linear_sum_assignment, scipy.optimize.linear_sum_assignment):
        with pytest.raises(error, match=phrase):
            solve(cost)


@given(rngs, st.integers(1, 6), st.integers(1, 6), st.booleans())
def test_equals_brute_force(rng, n, k, maximize):
    cost = rng.integers(-3, 4, (n, k))
    short = cost if n <= k else cost.T
    totals = [
        short[range(len(short)), p].sum()
        for p in itertools.permutations(range(max(n, k)), min(n, k))
    ]
    assert_optimal(
        cost, *ci.linear_sum_assignment(cost, maximize), (max if maximize else min)(totals)
    )


@given(
    rngs,
    st.integers(1, 600),
    st.sampled_from([0, 0, 1, -1, 150]),
    st.sampled_from([2, 50, 10**9]),
    st.sampled_from([0, 0.5, 0.99]),
)
def test_equals_scipy_with_ties_rectangles_and_infinities(rng, n, extra, values, forbidden):
    cost = rng.integers(0, values, (n, n + extra)).astype(float)
    cost[rng.random(cost.shape) < forbidden] = np.inf
    try:
        expected = total(cost, *scipy.optimize.linear_sum_assignment(cost))
    except ValueError:
        with pytest.raises(ValueError, match="infeasible"):
            ci.linear_sum_assignment(cost)
    else:
        assert_optimal(cost, *ci.linear_sum_assignment(cost), expected)
        assert_optimal(-cost.T, *ci.linear_sum_assignment(-cost.T, maximize=True), -expected)


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda cost: np.repeat(cost, 2, axis=1)[:, ::2],
    "reversed": lambda cost: cost[::-1].copy()[::-1],
}
# On both sides of a vector's width, of the tiny solver's largest size, and of the least with lists.
SHAPES = [(1, 1), (3, 2), (7, 9), (10, 10), (100, 7), (33, 70), (128, 120), (129, 129), (900, 30)]
SHAPES += [(30, 900), (700, 520), (530, 530)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_float32_costs_that_differ_in_their_last_bits_have_scipys_total(shape, layout):
    rng = np.random.default_rng(0)
    # Offsets of rows and columns make the prices large, so float32 prices would lose these steps.
    offsets = rng.choice([1, 3, 100], (shape[0], 1)) + rng.choice([0, 0.3, 900], shape[1])
    bits = offsets.astype(np.float32).view(np.int32) + rng.integers(0, 40, shape, np.int32)
    cost = LAYOUTS[layout](bits.view(np.float32))
    wide, before = cost.astype(np.float64), cost.copy()
    for maximize in (False, True):
        expected = wide[scipy.optimize.linear_sum_assignment(wide, maximize)].sum()
        rows, columns = ci.linear_sum_assignment(cost, maximize)
        assert len(set(rows)) == len(set(columns)) == min(shape)
        # These sums are exact in float64.
        assert wide[rows, columns].sum() == expected
    limit = float(np.median(wide)) + 2.0**-30
    gains = np.minimum(wide - limit, 0)
    pairs = ci.linear_sum_assignment(cost, cost_limit=limit)
    assert (wide[pairs] < limit).all()
    assert gains[pairs].sum() == gains[scipy.optimize.linear_sum_assignment(gains)].sum()
    assert_array_equal(cost, before)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_an_invalid_float32_cost_is_found_and_named(shape, layout, value):
    for row, column in [(0, 0), (shape[0] - 1, shape[1] - 1), (shape[0] // 2, shape[1] - 1)]:
        cost = 1 - np.eye(*shape, dtype=np.float32)
        cost[row, column] = value
        for limit in (None, 0.5):
            with pytest.raises(ValueError, match=f"at row {row}, column {column}$"):
                ci.linear_sum_assignment(LAYOUTS[layout](cost), cost_limit=limit)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(2000, 600), (600, 2000)])
def test_float32_is_not_converted(shape, order):
    cost = np.random.default_rng(0).random(shape).astype(np.float32, order)
    tracemalloc.start()
    ci.linear_sum_assignment(cost)
    ci.linear_sum_assignment(cost, cost_limit=np.float32(0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cost.nbytes / 10


def test_a_tall_matrix_is_copied_only_if_many_columns_compete():
    def plan(shape):
        code = f"import os; os.dup2(1, 2); ci.linear_sum_assignment(rng.random({shape}, 'f4'))"
        return run_python(code, CORRINDEX_EXPLAIN="1")

    assert "a copy" not in plan((20_000, 100))
    assert "a copy" in plan((210, 200))


STRUCTURED = {
    "plane": lambda rng: workloads.plane_cost(rng, 1500),
    "nearly_square": lambda rng: workloads.plane_cost(rng, 1500)[:1490] + rng.random(1500),
    "squared_plane": lambda rng: workloads.plane_cost(rng, 900) ** 2,
    "rank_one": lambda rng: np.outer(*rng.random((2, 500))),
    "rank_three": lambda rng: rng.standard_normal((700, 3)) @ rng.standard_normal((3, 720)),
    "non_negative": lambda rng: workloads.cosine_cost(rng.random((2, 16, 1000))),
    "duplicates": lambda rng: workloads.cosine_cost(workloads.clustered(rng, 9, 800, 7, 0)),
    "sentinels": lambda rng: np.where(
        rng.random((800, 800)) < 0.99, 1e15, workloads.plane_cost(rng, 800)
    ),
}


@pytest.mark.parametrize("name", STRUCTURED)
def test_equals_scipy_on_structured_costs(name):
    cost = STRUCTURED[name](np.random.default_rng(0))
    expected = cost[scipy.optimize.linear_sum_assignment(cost)].sum()
    assert cost[ci.linear_sum_assignment(cost)].sum() == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("name", FAMILIES)
def test_equals_scipy_on_every_family(name):
    for shape in [(30, 30), (30, 45), (120, 120), (120, 124), (120, 180), (530, 530), (360, 540)]:
        cost = FAMILIES[name](np.random.default_rng(0), *shape)
        expected = total(cost, *scipy.optimize.linear_sum_assignment(cost))
        pairs = ci.linear_sum_assignment(cost)
        assert len(set(pairs[1])) == len(cost)
        # SciPy's own rounding can leave its total a little too high.
        assert total(cost, *pairs) - expected <= 1e-14 * np.abs(cost[pairs]).sum()


@given(
    rngs,
    st.sampled_from([(5, 5), (3, 7), (7, 3)]),
    st.sampled_from([np.int64, np.uint64]),
    st.booleans(),
)
def test_integers_near_the_ends_of_their_range_are_exact(rng, shape, dtype, maximize):
    limits, small = np.iinfo(dtype), rng.integers(0, 9, shape).astype(dtype)
    for cost in (limits.max - small, limits.min + small):
        assert_optimal(cost, *ci.linear_sum_assignment(cost, maximize), optimum(cost, maximize))


@pytest.mark.parametrize("method", ERRORS_ON_C0)
def test_the_papers_example(method):
    rows, cols = ci.assign(C0, method)
    assert 3 - C0[rows, cols].sum() == pytest.approx(ERRORS_ON_C0[method])
    assert (np.diff(rows) >= 0).all()


def test_the_auction_ends_on_a_tied_rectangle():
    rng = np.random.default_rng(0)
    s = np.outer(rng.integers(0, 5, 400), rng.integers(0, 5, 600))
    assert s[ci.assign(s, "auction")].sum() == s[ci.assign(s)].sum()


def test_small_differences_survive_beside_large_values():
    assert_array_equal(ci.linear_sum_assignment([[1e300, 2e-300, 1e-300]])[1], [2])
    assert_array_equal(ci.assign(np.array([[0, 1], [1, 0]]) + 2**60)[1], [1, 0])


@pytest.mark.parametrize("huge", [1e17, 3.4e38, -3.4e38, 1e308])
@pytest.mark.parametrize("shape", [(8, 8), (20, 20), (20, 26), (400, 400)])
@pytest.mark.parametrize("lines", [1, 6])
def test_constant_rows_or_columns_do_not_change_the_other_pairs(huge, shape, lines):
    for seed in range(2 if shape[0] > 100 else 20):
        cost = np.random.default_rng(seed).integers(1, 100, shape).astype(float)
        expected = cost[lines:][scipy.optimize.linear_sum_assignment(cost[lines:])].sum()
        cost[:lines] = huge / 7.0 ** np.arange(lines)[:, None]
        answers = ci.linear_sum_assignment(cost), ci.assign(-cost)
        for rows, columns in (*answers, ci.linear_sum_assignment(cost.T.copy())[::-1]):
            assert cost[rows, columns][rows >= lines].sum() == expected


@given(rngs, st.sampled_from([(20, 20), (21, 20), (20, 24)]), st.integers(0, 15), st.integers(0, 4))
def test_constant_lines_of_many_sizes_are_solved_exactly(rng, shape, rows, columns):
    cost = rng.integers(1, 100, shape).astype(float)
    sizes = rng.choice([-1, 1, 1], 19) * 10 ** rng.choice([20.5, 30, 30.3, 38.5, 300, 308], 19)
    cost[:rows], cost[:, :columns] = sizes[:rows, None], sizes[15 : 15 + columns]
    rows, columns = ci.linear_sum_assignment(cost)
    # In exact arithmetic, no cycle or path of exchanges may lower the total.
    whole = np.frompyfunc(int, 1, 1)(cost)
    if shape[0] > shape[1]:
        whole, rows, columns = whole.T, columns, rows
    prices = (
        np.isin(range(whole.shape[1]), columns).astype(object) * 10**400 * (shape[0] != shape[1])
    )
    for _ in range(30):
        before, prices = prices, prices.astype(object)
        prices[columns] = np.minimum(
            prices[columns], (whole[rows] + prices).min(1) - whole[rows, columns]
        )
    assert (before == prices).all()
    assert shape[0] == shape[1] or prices.min() >= 0


def test_sparse_costs_are_refused():
    with pytest.raises(
        ValueError, match=r"min_weight_full_bipartite_matching.*corrindex_rs.assign"
    ):
        ci.linear_sum_assignment(scipy.sparse.csr_array([[1.0, 0], [2, 3]]))


def test_the_best_pair_need_not_be_in_the_best_matching():
    s = np.array([[0.7, 0.6], [0.6, 0.1]])
    assert s[ci.assign(s)].sum() == pytest.approx(1.2)
    assert s[ci.assign(s, "greedy_global")].sum() == pytest.approx(0.8)


@given(rngs, st.integers(1, 25), st.integers(1, 25), st.sampled_from([3, 10**6]))
def test_the_methods_are_ordered(rng, n, k, values):
    s = rng.integers(0, values, (n, k))
    totals = {method: s[ci.assign(s, method)].sum() for method in ERRORS_ON_C0}
    best = totals["optimal"]
    assert totals["column_max"] >= best == totals["linprog"]
    assert best >= max(totals["greedy"], totals["greedy_reverse"], totals["greedy_global"])
    assert totals["greedy_global"] >= best / 2
    assert best >= totals["auction"] >= best - 1e-6 * min(n, k) * np.ptp(s)


@pytest.mark.parametrize("method", ERRORS_ON_C0)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (2, 0, 3)])
def test_an_empty_matrix_has_no_pairs(method, shape):
    for side in ci.assign(np.zeros(shape, int), method):
        assert (side.shape, side.dtype) == ((*shape[:-2], 0), np.int64)


@pytest.mark.parametrize("method", ["greedy", "greedy_reverse"])
@given(rngs, st.integers(1, 150), st.integers(1, 150), st.sampled_from([3, 10**6]))
def test_a_sweep_follows_its_definition_in_any_layout(method, rng, n, k, values):
    s = rng.integers(0, values, (n, k)).astype(float)
    left, expected = s.copy(), {}
    for column in range(k)[:: 1 if method == "greedy" else -1][:n]:
        row = left[:, column].argmax()
        expected[row], left[row] = column, -np.inf
    for layout in (s, np.asfortranarray(s), s[::-1].copy()[::-1], np.repeat(s, 2, 1)[:, ::2]):
        assert dict(zip(*ci.assign(layout, method), strict=True)) == expected


@pytest.mark.parametrize("method", ERRORS_ON_C0)
def test_a_batch_gives_each_items_pairs(method):
    s = np.random.default_rng(0).random((2, 3, 4, 6))
    rows, cols = ci.assign(s, method)
    for item in np.ndindex(2, 3):
        assert_array_equal((rows[item], cols[item]), ci.assign(s[item], method))


@pytest.mark.parametrize(
    ("s", "method", "error", "message"),
    [
        (C0, "hungarian", ValueError, "method must be one of 'optimal'"),
        (C0 + 0j, "optimal", TypeError, "complex"),
        ([[1, -np.inf]], "greedy", ValueError, "S has .* row 0, column 1"),
        ([[[1.0]], [[np.nan]]], "linprog", ValueError, r"item \[1\]"),
        (scipy.sparse.csr_array([[1j]]), "optimal", TypeError, "complex"),
        (scipy.sparse.csr_array([[0, -np.inf]]), "optimal", ValueError, "S has .* row 0, column 1"),
    ],
)
def test_bad_similarities(s, method, error, message):
    with pytest.raises(error, match=message):
        ci.assign(s, method)
