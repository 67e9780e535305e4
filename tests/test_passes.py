"""Matchings that are too large to store their costs."""

import corrindex_rs as ci
import numpy as np
import pytest
import workloads
from numpy.testing import assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support import assert_certified, cosines, fields_of, gaussian, run_python

# Just over the 2**25 pairs that may be stored.
N = 5800

HARD = {
    "half_shared": lambda rng: workloads.single(workloads.half_shared(rng, 64, N)),
    "rectangle": lambda rng: (gaussian(rng, (48, 2 * N)), gaussian(rng, (48, N // 2))),
    "nearly_square": lambda rng: (
        rng.random((64, N)) ** 9,
        rng.random((64, N - 3)) ** np.linspace(1, 9, N - 3),
    ),
    "complex": lambda rng: gaussian(rng, (2, 24, N), True),
    "low_rank": lambda rng: gaussian(rng, (64, 4)) @ gaussian(rng, (2, 4, N)),
    "duplicates": lambda rng: workloads.clustered(rng, 64, N, 20, 0),
    "one_hot": lambda rng: workloads.one_hot(rng, 500, N),
    "bumps": lambda rng: workloads.bumps(rng, 64, N),
    "all_parallel": lambda rng: gaussian(rng, (64, 1)) * gaussian(rng, (2, 1, N)),
}


@pytest.fixture(scope="module")
def pair():
    a, b = workloads.half_shared(np.random.default_rng(0), 64, N + 50)
    return a, b[:, :N] * np.linspace(0.5, 2, N)


def least_total(costs):
    return costs[linear_sum_assignment(costs)].sum()


def test_this_size_is_matched_by_passes():
    code = f"import os; os.dup2(1, 2); ci.match(*rng.random((2, 4, {N})), method='greedy')"
    plan = run_python(code, CORRINDEX_EXPLAIN="1")
    assert "by passes" in plan
    assert "stores its costs" not in plan


@pytest.mark.parametrize("name", HARD)
def test_the_result_is_certified_and_the_same_on_any_threads(name, set_threads):
    a, b = HARD[name](np.random.default_rng(0))
    set_threads(2)
    found = ci.match(a, b)
    assert_certified(found, np.abs(cosines(a, b)))
    set_threads(3)
    np.testing.assert_equal(fields_of(ci.match(a, b)), fields_of(found))


def test_signed(pair):
    assert_certified(ci.match(*pair, signed=True), cosines(*pair))


def test_weight_penalty(pair):
    a, b = (np.linalg.norm(side, axis=0) for side in pair)
    kept = np.minimum.outer(a, b) / np.maximum.outer(a, b)
    assert_certified(ci.match(*pair, weight_penalty=True), kept * np.abs(cosines(*pair)))


def test_cp_models(pair):
    a, b = ([side[:20], side[20:30]] for side in pair)
    assert_certified(ci.match(a, b), np.abs(cosines(a[0], b[0]) * cosines(a[1], b[1])))


def test_threshold(pair):
    s = np.abs(cosines(*pair))
    found = ci.match(*pair, threshold=0.42)
    assert N / 2 < len(found.a) < N
    assert found.similarity.sum() == pytest.approx(-least_total(-s * (s >= 0.42)), abs=1e-9)


@pytest.mark.parametrize("change", ["none", "origins", "shared coordinate"])
def test_distances(pair, change):
    a, b = (side[:16].copy() for side in pair)
    if change == "origins":
        a[:, :2] = b[:, 4] = 0
    if change == "shared coordinate":
        a[0] = b[0] = 100
    found, distances = ci.match(a, b, metric="euclidean"), cdist(a.T, b.T)
    assert len(set(found.a)) == len(set(found.b)) == N
    assert distances[found.a, found.b].sum() == pytest.approx(least_total(distances), rel=1e-12)


@pytest.mark.parametrize("method", ["greedy", "greedy_reverse", "greedy_global", "column_max"])
def test_greedy_methods(pair, method):
    found = ci.match(*pair, method=method)
    assert_array_equal((found.a, found.b), ci.assign(np.abs(cosines(*pair)), method))
