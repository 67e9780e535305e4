"""`linear_sum_assignment` with `cost_limit`."""

import corrindex_rs as ci
import numpy as np
import pytest
import scipy.optimize
from families import FAMILIES
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph, csr_array
from support import rngs


def pairs(cost, limit, maximize=False):
    found = ci.linear_sum_assignment(cost, maximize, cost_limit=limit)
    return list(zip(*(side.tolist() for side in found), strict=True))


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(3.5, [(0, 0)]), (5, [(0, 1), (1, 0)]), (1, []), (-np.inf, []), (np.inf, [(0, 1), (1, 0)])],
)
@pytest.mark.parametrize("dtype", [int, float, np.float32])
def test_the_worked_example(limit, expected, dtype):
    cost = np.array([[1, 2], [3, 9]], dtype)
    assert pairs(cost, limit) == pairs(-cost, -limit, maximize=True) == expected


@given(
    rngs,
    st.sampled_from(["uniform", "ten_levels", "plane", "plane_shifted", "gated", "tardiness"]),
    st.sampled_from([(2, 9), (30, 30), (45, 30), (130, 140), (60, 600)]),
    st.sampled_from([0.002, 0.05, 0.5, 1]),
)
def test_equals_lap(rng, family, shape, share):
    lap = pytest.importorskip("lap")
    cost = FAMILIES[family](rng, *shape)
    limit = np.quantile(cost, share, method="higher")
    rows, columns = ci.linear_sum_assignment(cost, cost_limit=limit)
    assert (np.diff(rows) > 0).all()
    assert len(set(columns)) == len(rows)
    assert (cost[rows, columns] < limit).all()
    theirs = lap.lapjv(cost, extend_cost=True, cost_limit=limit)[1]
    expected = (cost[theirs >= 0, theirs[theirs >= 0]] - limit).sum()
    assert (cost[rows, columns] - limit).sum() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("limit", [1e9, 1e308, np.inf, pytest.param(10**400, id="10**400")])
@given(rngs, st.integers(1, 40), st.integers(1, 40))
def test_a_huge_limit_gives_the_cheapest_of_the_largest_matchings(limit, rng, n, k):
    cost = np.where(rng.random((n, k)) < 0.06, rng.integers(1, 9, (n, k)), np.inf)
    found, modest = pairs(cost, limit), pairs(cost, 1000)
    assert len(found) == (csgraph.maximum_bipartite_matching(csr_array(cost < 9)) >= 0).sum()
    assert sum(cost[pair] for pair in found) == sum(cost[pair] for pair in modest)


@pytest.mark.parametrize("offset", [2**60, -(2**62), 2**60 + 1, 2**64 - 20])
@given(rngs, st.integers(1, 6), st.integers(1, 6), st.integers(-1, 10), st.booleans())
def test_large_integers_and_limits_are_exact(offset, rng, n, k, limit, maximize):
    small = rng.integers(0, 9, (n, k))
    found = pairs((small.astype(object) + offset).tolist(), offset + limit, maximize)
    gains = (small - limit) * (1 if maximize else -1)
    assert all(gains[pair] > 0 for pair in found)
    assert sum(gains[p] for p in found) == sum(gains[p] for p in pairs(small, limit, maximize))


def test_a_limit_just_outside_the_integers():
    assert (
        pairs([[-(2**63)]], -(2**63) - 1, maximize=True) == pairs([[2**63 - 1]], 2**63) == [(0, 0)]
    )
    assert pairs(np.zeros((1, 1), np.uint64), -1, maximize=True) == [(0, 0)]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_a_frame_may_be_empty(shape):
    assert pairs(np.zeros(shape), 1) == pairs(np.zeros(shape, int), 2**60 + 1) == []


@pytest.mark.parametrize(
    ("cost", "limit", "error", "message"),
    [
        ([[1]], np.nan, ValueError, "limit must not be NaN"),
        ([[1]], "1", TypeError, "cost_limit must be a real number, not str"),
        ([[1]], [1, 2], TypeError, "cost_limit must be a real number, not list"),
        ([[np.nan]], 1, ValueError, "invalid numeric entries"),
    ],
)
def test_bad_input(cost, limit, error, message):
    with pytest.raises(error, match=message):
        pairs(cost, limit)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(2.5, [(0, 0)]), (5, [(0, 1), (1, 0)]), (None, [(0, 1), (1, 0), (2, 2)])],
)
def test_the_worked_example_of_the_docs(limit, expected):
    assert pairs([[1, 2, 9], [2, 8, 9], [7, 6, 8]], limit) == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_equals_scipy_on_capped_costs_of_every_family(family):
    for shape in [(200, 200), (260, 200)]:
        cost = FAMILIES[family](np.random.default_rng(0), *sorted(shape))
        cost = np.ascontiguousarray(cost if cost.shape == shape else cost.T)
        for limit in np.quantile(cost[np.isfinite(cost)], [0.3, 0.7, 0.98]):
            capped = np.minimum(cost, limit)
            expected = capped[scipy.optimize.linear_sum_assignment(capped)]
            rows, columns = ci.linear_sum_assignment(cost, cost_limit=limit)
            assert len(set(columns)) == len(rows)
            assert (cost[rows, columns] < limit).all()
            found = cost[rows, columns].sum() + (len(expected) - len(rows)) * limit
            assert found - expected.sum() <= 1e-13 * np.abs(expected).sum()
