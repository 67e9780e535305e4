import corrindex_rs as ci
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from support import cosines, gaussian, index_of, rngs, tensor

METRICS = ["pearson", "spearman"]


def definition(a, b, metric):
    a, b = (
        rankdata(x, axis=-2) if metric == "spearman" else x.astype(np.result_type(x, float))
        for x in (a, b)
    )
    return cosines(a - a.mean(-2, keepdims=True), b - b.mean(-2, keepdims=True))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(30, 4), (40_000, 3), (300, 1100), (5, 30, 4)])
def test_every_function_follows_the_definition(metric, shape):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 9, shape), gaussian(rng, shape).astype(np.float32) + 3
    c = definition(a, b, metric)
    assert_allclose(ci.correlation(a, b, metric=metric), c, rtol=0, atol=1e-13)
    assert_allclose(ci.corr_index(a, b, metric=metric), index_of(c), rtol=0, atol=1e-13)
    if len(shape) == 2:
        assert_array_equal(ci.nearest(a, b, metric=metric).a_to_b, np.abs(c).argmax(1))
        assert_array_equal(ci.match(a, b, metric=metric).b, ci.assign(np.abs(c))[1])


@given(rngs, st.sampled_from([1e-310, 1, 1e307]))
def test_pearson_ignores_offsets_and_scales(rng, scale):
    a = rng.integers(-8, 9, (40, 3)).astype(float)
    assert ci.corr_index(a * scale, 2.0**50 - a, metric="pearson") < 1e-27
    z = gaussian(rng, (9, 3), True)
    assert_allclose(
        ci.correlation(z, a[:9] + np.eye(9, 3) / 2, metric="pearson"),
        definition(z, a[:9] + np.eye(9, 3) / 2, "pearson"),
        atol=1e-14,
    )


def test_spearman_sees_only_order():
    assert (
        ci.corr_index([1e-320, 1e-310, 0.0, -0.0, 1e308], [2, 3, 1, 1, 9], metric="spearman") == 0
    )
    with pytest.raises(ValueError, match="B is complex"):
        ci.corr_index([1, 2], [1j, 2], metric="spearman")


@pytest.mark.parametrize("metric", METRICS)
def test_a_constant_column_is_dead_but_not_lost(metric):
    a = gaussian(np.random.default_rng(0), (7, 2))
    b = np.column_stack([np.full(7, 0.1), 50 - a[:, ::-1]])
    found = ci.match(a, b, metric=metric)
    assert (list(found.dead_b), found.score) == ([0], pytest.approx(1))
    aligned = ci.align(a, b, metric=metric, scale=False)
    assert_allclose(aligned, np.column_stack([a - 50, b[:, 0]]))
    assert_allclose(tensor(ci.align([a, a], [b, b], metric=metric)), tensor([b, b]))
    with pytest.raises(ValueError, match=r"B has a NaN .* row 1, column 0"):
        ci.corr_index([1, 2], [1, np.nan], metric=metric)


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="metric must be one of"):
        ci.corr_index([1], [1], metric="euclidean")
