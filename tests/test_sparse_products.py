"""Very sparse columns, most pairs of which share no row, against their dense copies."""

import corrindex_rs as ci
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment
from support import cosines

ROWS = 700
METRICS = ["cosine", "pearson", "spearman"]
VALUES = ["ones", "positive", "either sign"]


def words(rng, count, values):
    """Columns of up to six words, of which a few are common. Some columns are empty."""
    frequencies = 1 / np.arange(3, ROWS + 3) ** 0.8
    matrix = np.zeros((ROWS, count))
    for column in matrix.T:
        rows = rng.choice(ROWS, rng.integers(0, 7), p=frequencies / frequencies.sum())
        column[rows] = 1
    if values == "positive":
        matrix *= rng.random(matrix.shape)
    if values == "either sign":
        matrix *= rng.standard_normal(matrix.shape)
    return matrix


def similarities(a, b, metric, signed):
    """The whole matrix, with minus infinity for the pairs of a dead column."""
    if metric == "spearman":
        a, b = stats.rankdata(a, axis=0), stats.rankdata(b, axis=0)
    if metric != "cosine":
        a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    live_a, live_b = a.any(axis=0), b.any(axis=0)
    matrix = np.full((a.shape[1], b.shape[1]), -np.inf)
    correlations = cosines(a[:, live_a], b[:, live_b])
    matrix[np.ix_(live_a, live_b)] = correlations if signed else abs(correlations)
    return matrix


def ranked(row):
    """The live partners of a row: the best first, and the lowest of tied ones."""
    live = np.flatnonzero(np.isfinite(row))
    order = live[np.argsort(-row[live])]
    # The dense product adds up all the rows, and so rounds tied similarities apart.
    levels = np.cumsum(np.diff(row[order], prepend=2) < -1e-13)
    return order[np.lexsort((order, levels))]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("is_one_set", [False, True])
def test_neighbors_are_the_best_and_the_lowest_of_tied_ones(is_one_set, values, metric, signed):
    rng = np.random.default_rng(0)
    b = words(rng, 900, values)
    a = b if is_one_set else words(rng, 200, values)
    expected = similarities(a, b, metric, signed)
    if is_one_set:
        np.fill_diagonal(expected, -np.inf)
    order = [ranked(row) for row in expected]
    sets = [sparse.csc_array(side) for side in ([a] if is_one_set else [a, b])]
    for k, threshold in [(1, None), (10, None), (70, None), (None, 0.317), (3, 0.317)]:
        found = ci.neighbors(*sets, k=k, threshold=threshold, metric=metric, signed=signed)
        least = -1.1 if threshold is None else threshold
        kept = [row[expected[at, row] >= least][:k] for at, row in enumerate(order)]
        assert_array_equal(found.a, np.repeat(np.arange(len(kept)), [len(row) for row in kept]))
        assert_array_equal(found.b, np.concatenate(kept))
        assert_allclose(found.similarity, expected[found.a, found.b], rtol=0, atol=1e-13)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("values", VALUES)
def test_a_matching_by_passes_has_the_best_total(values, metric):
    rng = np.random.default_rng(1)
    a, b = (words(rng, 2600, values) for _ in "ab")
    a, b = a[:, a.any(axis=0)], b[:, b.any(axis=0)]
    expected = similarities(a, b, metric, signed=False)
    found = ci.match(sparse.csc_array(a), sparse.csc_array(b), metric=metric)
    best = expected[linear_sum_assignment(expected, maximize=True)].sum()
    assert expected[found.a, found.b].sum() == pytest.approx(best, rel=1e-12)


def test_columns_that_share_no_row_get_the_lowest_live_partners():
    count = 200_000
    a = sparse.eye_array(2 * count, count, format="csc")
    b = sparse.diags_array([np.arange(count) % 2.0], offsets=[-count], shape=a.shape, format="csc")
    found = ci.neighbors(a, b, k=3)
    assert_array_equal(found.b, np.tile([1, 3, 5], count))
    assert not found.similarity.any()


def test_threads_change_no_bit():
    rng = np.random.default_rng(2)
    a, b = (sparse.random_array((9000, 9000), density=1e-3, rng=rng) for _ in "ab")
    threads, results = ci.get_num_threads(), set()
    try:
        for count in [1, 2, 5]:
            ci.set_num_threads(count)
            found = ci.neighbors(a, b, k=7, metric="pearson")
            results.add(found.b.tobytes() + found.correlation.tobytes())
    finally:
        ci.set_num_threads(threads)
    assert len(results) == 1
