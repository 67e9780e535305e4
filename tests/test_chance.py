import itertools
import pickle

import corrindex_rs as ci
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from support import fields_of, gaussian, rngs
from unrelated import FAMILIES, error_rates, orthonormal_walks, random_walks

UNRELATED = {
    "positive": (lambda rng: rng.random((96, 10)), {}),
    "skewed": (lambda rng: rng.random((30, 4)) ** 6, {"metric": "pearson", "signed": True}),
    "cp": (lambda rng: [rng.random((m, 3)) for m in (12, 9, 15)], {"weight_penalty": True}),
}


@pytest.mark.parametrize("name", UNRELATED)
def test_shuffled_rows_are_calibrated_where_rows_are_exchangeable(name):
    (draw, options), rng, trials = UNRELATED[name], np.random.default_rng(0), 1000
    options = {**options, "null": "rows", "draws": 19}
    found = [ci.chance(draw(rng), draw(rng), seed=at, **options) for at in range(trials)]
    for values in (
        [tested.p_value for tested in found],
        [tested.pair_p_values.min() for tested in found],
    ):
        for level in (0.05, 0.25, 0.5):
            least, most = binom.interval(0.999, trials, level)
            assert least <= np.sum(np.array(values) <= level) <= most
    assert abs(np.mean([tested.adjusted for tested in found])) < 0.01


def test_shuffled_rows_find_a_few_shared_components():
    a, b = np.random.default_rng(0).random((2, 96, 10))
    assert ci.chance(a, b).expected == pytest.approx(0.78, abs=0.02)
    b[:, :3] = a[:, 4:7]
    found = ci.chance(a, b, null="rows")
    np.testing.assert_equal(fields_of(found.match), fields_of(ci.match(a, b)))
    assert found.adjusted == (found.match.score - found.expected) / (1 - found.expected)
    assert found.p_value == 0.01
    assert_array_equal(np.flatnonzero(found.pair_p_values <= 0.05), [4, 5, 6])
    assert ci.chance(a, -a, draws=9)[2:4] == (1, 0.1)


def test_one_shuffle_serves_all_columns_and_each_mode_has_its_own():
    # With one shuffle, one column of B stays at right angles to the other.
    assert ci.chance(np.eye(2), np.eye(2), null="rows").expected == 1
    unit = np.eye(2)[:, :1]
    whole = ci.chance([unit] * 2, [unit] * 2, null="rows", draws=4000)
    assert whole.expected == pytest.approx(0.25, abs=0.02)
    skipping = ci.chance([unit] * 2, [unit] * 2, null="rows", draws=4000, skip_mode=0)
    assert skipping.expected == pytest.approx(0.5, abs=0.02)


def test_where_shuffles_change_nothing():
    found = ci.chance(np.full((7, 2), 0.1), np.full((7, 2), 0.3))
    assert (found.adjusted, found.p_value, found.pair_p_values.tolist()) == (0, 1, [1, 1])
    assert ci.chance([1, 0], [0, 1], threshold=0.5).pair_p_values.size == 0


@pytest.mark.parametrize("options", [{}, {"method": "linprog"}, {"metric": "sqeuclidean"}])
def test_the_seed_alone_decides_the_draws(set_threads, options):
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, (2, 400, 6)) * (rng.random((2, 400, 6)) < 0.1)
    set_threads(1)
    found = ci.chance(a, b, draws=20, **options)
    set_threads(3)
    np.testing.assert_equal(ci.chance(a, b, draws=20, **options)[1:], found[1:])
    for other in (np.asfortranarray(b), scipy.sparse.csr_array(b)):
        assert ci.chance(a, other, draws=20, **options).expected == pytest.approx(found.expected)
    assert ci.chance(a, b, draws=20, seed=1, **options).expected != found.expected


@pytest.mark.parametrize("options", [{"draws": 0}, {"draws": 10**30}, {"seed": -1}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be from"):
        ci.chance(np.eye(2), np.eye(2), **options)


def test_an_unknown_null():
    with pytest.raises(ValueError, match="null must be one of 'both', 'rows', 'similarities'"):
        ci.chance(np.eye(2), np.eye(2), null="columns")


# Each family of walks meets only one of the two marks. The manual has the figures.
@pytest.mark.parametrize("count", [6, 10])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_unrelated_sets_are_not_significant_and_noisy_copies_are(family, count):
    rates = error_rates(family, count, trials=100)
    if family is not orthonormal_walks:
        assert rates.false_matches <= 0.1
        assert rates.false_pairs <= 0.1
    if family is not random_walks:
        assert rates.power >= 0.9


@given(rngs, st.sampled_from([{}, {"threshold": 0.2}, {"metric": "euclidean"}]))
def test_both_nulls_give_the_larger_of_each_value(rng, options):
    a = gaussian(rng, (12, 5))
    b = np.hstack([a + gaussian(rng, a.shape), gaussian(rng, (12, 2))])
    both = ci.chance(a, b, draws=19, **options)
    each = [ci.chance(a, b, null=null, draws=19, **options) for null in ("rows", "similarities")]
    for name in ("expected", "p_value", "pair_p_values"):
        assert_array_equal(getattr(both, name), np.maximum(*(getattr(one, name) for one in each)))


@pytest.mark.parametrize("shape", [(2, 3), (3, 2)])
@pytest.mark.parametrize("method", ["optimal", "greedy", "greedy_global", "column_max"])
def test_shuffled_similarities_agree_with_all_their_permutations(method, shape):
    rng = np.random.default_rng(1)
    a, b = (gaussian(rng, (5, count)) for count in shape)
    every = np.reshape(list(itertools.permutations(abs(ci.correlation(a, b)).flat)), (-1, *shape))
    scores = every[(np.arange(720)[:, None], *ci.assign(every, method=method))].sum(1) / 3
    found = ci.chance(a, b, null="similarities", draws=20_000, method=method)
    assert found.expected == pytest.approx(scores.mean(), abs=0.005)
    assert found.p_value == pytest.approx(np.mean(scores >= scores[0] - 1e-12), abs=0.015)


@given(rngs, st.integers(4, 8), st.integers(4, 8))
def test_a_pair_is_held_against_the_unmatched_pairs(rng, n, k):
    a, b = gaussian(rng, (30, n)), gaussian(rng, (30, k))
    b[:, :4] += 2 * a[:, :4]
    found = ci.chance(np.hstack([0 * a[:, :1], a]), b, null="similarities", draws=19)
    similarities = abs(ci.correlation(a, b))
    is_matched = np.zeros((n, k), bool)
    is_matched[found.match.a - 1, found.match.b] = True
    shares = (similarities[~is_matched] >= similarities[is_matched][:, None]).mean(1)
    assert_allclose(found.pair_p_values, np.maximum(shares, found.p_value))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_under_a_distance_the_distances_are_tested(metric):
    # On a line, every cosine is 1.
    points = np.arange(1.0, 9)[None]
    options = {"null": "similarities", "metric": metric}
    assert ci.chance(points, points + 0.01, **options).pair_p_values.max() == 0.01
    assert ci.chance(points, points + 50, **options).p_value > 0.5


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_shuffled_rows_test_distances_too(metric):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((30, 2))
    a -= a.mean(0)
    # The long column is unrelated to either of A's, and decides the distance.
    long = rng.standard_normal(30)
    long -= a @ np.linalg.lstsq(a, long, rcond=None)[0]
    b = np.column_stack([1e-6 * a[:, 0], 1e3 * long])
    assert ci.chance(a, b, null="rows").p_value == 0.01
    assert ci.chance(a, b, null="rows", metric=metric).p_value > 0.2
    assert ci.chance(a, a + 0.1, null="rows", metric=metric).p_value == 0.01


@pytest.mark.parametrize(("n", "k"), [(1, 9), (2, 2), (3, 3), (3, 20), (4, 20)])
def test_with_too_few_components_the_result_says_so(n, k):
    a, b = np.eye(40, n), np.eye(40, k)
    assert min(ci.chance(a, b, seed=seed).p_value for seed in range(30)) > 0.05
    assert 'pass null="rows"' in repr(pickle.loads(pickle.dumps(ci.chance(a, b))))
    assert "null" not in repr(ci.chance(a, b, null="rows"))


def test_four_components_are_enough():
    found = ci.chance(np.eye(40, 4), np.eye(40, 4), draws=999)
    assert found.p_value <= 0.05
    assert "null" not in repr(found)


def test_a_side_that_is_all_dead():
    found = ci.chance(np.eye(4), np.zeros((4, 4)))
    assert (found.expected, found.p_value, found.pair_p_values.size) == (0, 1, 0)


def test_with_too_few_rows_the_result_says_so():
    points = gaussian(np.random.default_rng(0), (3, 12))
    tested = ci.chance(points, points, metric="euclidean")
    assert tested.p_value > 0.05
    assert 'pass null="similarities"' in repr(pickle.loads(pickle.dumps(tested)))
    advised = ci.chance(points, points, metric="euclidean", null="similarities")
    assert advised.p_value == 0.01
    assert "null" not in repr(advised)
    assert "null" not in repr(ci.chance([points] * 2, [points] * 2))
