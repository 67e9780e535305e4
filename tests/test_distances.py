"""Under a distance, magnitudes are kept and distances are shown."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import gaussian

pytestmark = pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])

A, B = np.array([[1.0, 5, 9]]), np.array([[9.5, 1.4, 5.2]])


def test_align_does_not_rescale(metric):
    expected = [[1.4, 5.2, 9.5]]
    assert_array_equal(ci.align(A, B, metric=metric), expected)
    assert_array_equal(ci.align(A, np.stack([B, B]), metric=metric), [expected] * 2)
    assert_array_equal(ci.align(A, da.from_array(B, 2), metric=metric), expected)
    assert_array_equal(ci.align([A, A], [B, B], metric=metric), [expected] * 2)
    assert_allclose(ci.align(A, B, metric=metric, scale=True), A)


def test_consensus_keeps_the_spread_of_a_posterior(metric):
    rng = np.random.default_rng(0)
    draws = np.array([[1.0, 5, 9], [2, 0, 4]]) + 0.09 * gaussian(rng, (60, 2, 3))
    found = ci.consensus([draw[:, rng.permutation(3)] for draw in draws], metric=metric)
    order = np.argsort(found.mean[0])
    assert_array_equal(np.array(found.aligned)[..., order], draws)
    assert_allclose(found.mean[:, order], draws.mean(0))


def test_a_match_leads_with_its_distances(metric):
    found = ci.match(A, 10 * B, metric=metric, threshold=0.5)
    assert repr(found).startswith("Match(mean distance=48.67, distances=[0-")
    assert "score" not in repr(found)
    assert_array_equal(found.to_frame()["distance"], found.distance)
    without_pairs = ci.match([1, 0], [0, 1], metric=metric, threshold=0.5)
    assert repr(without_pairs) == "Match(distances=[], 1 unmatched_a, 1 unmatched_b)"


def test_plots_show_distances_and_magnitudes(metric):
    a, b = [[3.0], [4]], [[6.0], [8]]
    ax = ci.plot.similarity(a, b, ax=Figure().add_subplot(), metric=metric)
    assert ax.get_title() == "Mean distance 5"
    ax = ci.plot.components(a, b, ax=Figure().add_subplot(), metric=metric)
    assert ax.get_yticklabels()[0].get_text() == "0 ↔ 0 (distance 5)"
    reference, partner = (np.ptp(line.get_ydata()) for line in ax.lines)
    assert partner == pytest.approx(2 * reference)
