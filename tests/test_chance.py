import corrindex_rs as ci
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.stats import binom
from support import gaussian

UNRELATED = {
    "positive": (lambda rng: rng.random((96, 10)), {}),
    "skewed": (lambda rng: rng.random((30, 4)) ** 6, {"metric": "pearson", "signed": True}),
    "cp": (lambda rng: [rng.random((m, 3)) for m in (12, 9, 15)], {"weight_penalty": True}),
}


@pytest.mark.parametrize("name", UNRELATED)
def test_p_values_are_calibrated(name):
    (draw, options), rng, trials = UNRELATED[name], np.random.default_rng(0), 1000
    found = [ci.chance(draw(rng), draw(rng), draws=19, seed=at, **options) for at in range(trials)]
    for values in ([own.p_value for own in found], [own.pair_p_values.min() for own in found]):
        for level in (0.05, 0.25, 0.5):
            least, most = binom.interval(0.999, trials, level)
            assert least <= np.sum(np.array(values) <= level) <= most
    assert abs(np.mean([own.adjusted for own in found])) < 0.01


def test_shared_components_stand_out():
    a, b = np.random.default_rng(0).random((2, 96, 10))
    assert ci.chance(a, b).expected == pytest.approx(0.78, abs=0.02)
    b[:, :3] = a[:, 4:7]
    found = ci.chance(a, b)
    np.testing.assert_equal(vars(found.match), vars(ci.match(a, b)))
    assert found.adjusted == (found.match.score - found.expected) / (1 - found.expected)
    assert found.p_value == 0.01
    assert_array_equal(np.flatnonzero(found.pair_p_values <= 0.05), [4, 5, 6])
    assert ci.chance(a, -a, draws=9)[2:4] == (1, 0.1)


def test_one_shuffle_serves_all_columns_and_each_mode_has_its_own():
    # With one shuffle, one column of B stays at right angles to the other.
    assert ci.chance(np.eye(2), np.eye(2)).expected == 1
    unit = np.eye(2)[:, :1]
    assert ci.chance([unit] * 2, [unit] * 2, draws=4000).expected == pytest.approx(0.25, abs=0.02)
    skipping = ci.chance([unit] * 2, [unit] * 2, draws=4000, skip_mode=0)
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
