"""The search of `consensus`: where it ends, and that it ends there from any order of the runs."""

import itertools

import corrindex_rs as ci
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import gaussian, rngs


def unit(x):
    return x / np.linalg.norm(x, axis=-2, keepdims=True)


def noisy_runs(rng, shape, ranks, noise, is_complex=False):
    truth = gaussian(rng, shape, is_complex)
    return [
        (truth + noise * gaussian(rng, shape, is_complex))[:, rng.permutation(shape[1])[:rank]]
        * gaussian(rng, rank, is_complex)
        for rank in ranks
    ]


def assert_matches_give_partners(found, runs, **options):
    for run, partners in zip(runs, found.partners, strict=True):
        matched = ci.match(found.mean, run, **options)
        expected = np.full(len(partners), -1)
        expected[matched.a] = matched.b
        assert_array_equal(partners, expected)


def test_a_run_is_not_held_by_a_mean_that_contains_it():
    runs = [[[0, 3], [2, 0], [4, 1]], [[1, 0], [1, 0], [1, 4]], [[2, 4], [2, 1], [3, 4]]]
    for order in itertools.permutations(runs):
        assert ci.consensus(order).stability.mean() == pytest.approx(0.87, abs=0.005)


def test_very_noisy_runs_settle():
    runs = noisy_runs(np.random.default_rng(0), (20, 10), [10] * 300, 3)
    assert_matches_give_partners(ci.consensus(runs), runs)


@given(rngs, st.booleans(), st.booleans())
def test_no_run_can_lengthen_the_totals_by_moving(rng, is_complex, signed):
    runs = noisy_runs(rng, (6, 4), [4, 3, 4, 2, 4, 3], 1.5, is_complex)
    found = ci.consensus(runs, signed=signed)
    norms = np.linalg.norm(found.aligned, axis=1, keepdims=True)
    units = found.aligned / np.where(norms > 0, norms, 1)
    best = np.linalg.norm(units.sum(0), axis=0).sum()
    for run, aligned in zip(runs, units, strict=True):
        others = units.sum(0) - aligned
        lengths = np.linalg.norm(others, axis=0)
        products = others.conj().T @ unit(run)
        products = products.real if signed else abs(products)
        gains = np.sqrt(lengths[:, None] ** 2 + 2 * products + 1) - lengths[:, None]
        for slots in itertools.permutations(range(4), run.shape[1]):
            assert lengths.sum() + gains[slots, range(len(slots))].sum() <= best + 1e-8


@given(
    rngs,
    st.sampled_from(
        [
            {},
            {"signed": True},
            {"threshold": 0.6},
            {"metric": "pearson"},
            {"metric": "spearman"},
            {"metric": "sqeuclidean"},
        ]
    ),
    st.sampled_from([{}, {"average": "median"}, {"scale": False}]),
)
def test_matching_any_run_with_the_mean_gives_its_partners(rng, matching, averaging):
    runs = noisy_runs(rng, (40, 5), rng.integers(3, 6, 12), 0.9)
    assert_matches_give_partners(ci.consensus(runs, **matching, **averaging), runs, **matching)


def noisy_models(rng, noise):
    truth = gaussian(rng, (3, 9, 4))
    return [
        list((truth + noise * gaussian(rng, truth.shape))[..., rng.permutation(4)[:rank]])
        for rank in rng.integers(3, 5, 10)
    ]


@given(rngs, st.booleans())
def test_the_same_holds_for_cp_models(rng, signed):
    runs = noisy_models(rng, 0.5 if signed else 0.8)
    assert_matches_give_partners(ci.consensus(runs, signed=signed), runs, signed=signed)


def test_pairs_that_go_round_in_a_circle_draw_a_warning():
    # Where signs count, turning a mode that is mostly noise negates its term in the mean.
    with pytest.warns(RuntimeWarning, match="did not settle"):
        ci.consensus(noisy_models(np.random.default_rng(2094257), 0.8), signed=True)


@given(
    rngs,
    st.sampled_from([5, 20, 130]),
    st.sampled_from([{}, {"threshold": 0.5}, {"metric": "euclidean"}, {"average": "median"}]),
)
def test_the_order_of_the_runs_has_no_effect(rng, count, options):
    runs = noisy_runs(rng, (25, 6), rng.integers(3, 7, count), 1.2)
    order = rng.permutation(count)
    expected, found = (
        ci.consensus(runs, **options),
        ci.consensus([runs[at] for at in order], **options),
    )
    assert order[found.medoid] == expected.medoid
    assert_array_equal(found.partners, expected.partners[order])
    assert_array_equal(found.mean, expected.mean)
    assert_array_equal(found.silhouette, expected.silhouette)


# The correlations of so few ranks are often tied.
@given(rngs, st.sampled_from(["cosine", "pearson", "sqeuclidean"]))
def test_nor_has_that_of_the_rows(rng, metric):
    runs, order = noisy_runs(rng, (25, 6), [6] * 9, 3), rng.permutation(25)
    found = ci.consensus([run[order] for run in runs], metric=metric)
    assert_allclose(found.mean, ci.consensus(runs, metric=metric).mean[order], atol=1e-12)


@given(rngs)
def test_centred_runs_have_an_order_too(rng):
    runs = [run - run.mean(0) for run in noisy_runs(rng, (25, 6), [6] * 9, 3)]
    assert_array_equal(ci.consensus(runs[::-1]).mean, ci.consensus(runs).mean)


@given(rngs, st.sampled_from([0.05, 0.5, 2]), st.integers(3, 16), st.booleans())
def test_the_medoid_has_the_highest_mean_score(rng, noise, count, has_mixed_ranks):
    runs = noisy_runs(rng, (60, 5), rng.integers(3 if has_mixed_ranks else 5, 6, count), noise)
    assert ci.consensus(runs).medoid == ci.pairwise(runs, measure="score").sum(1).argmax()


def test_the_medoid_gives_the_order_signs_and_norms():
    runs = noisy_runs(np.random.default_rng(0), (30, 5), [5] * 40, 0.4)
    found = ci.consensus(runs)
    assert_array_equal(found.aligned[found.medoid], runs[found.medoid])
    assert_allclose(*np.linalg.norm([found.mean, runs[found.medoid]], axis=1))
    assert_allclose(unit(found.mean), unit(np.mean(found.aligned, 0)))


@pytest.mark.parametrize("options", [{}, {"average": "median"}, {"rotation": "orthogonal"}])
@pytest.mark.parametrize(("shape", "count"), [((9000, 6), 5), ((30, 6), 400)])
def test_the_threads_change_no_bit(set_threads, shape, count, options):
    runs = noisy_runs(np.random.default_rng(0), shape, [6] * count, 1)
    results = []
    for threads in (1, 3):
        set_threads(threads)
        found = ci.consensus(runs, **options)
        results.append([*found, found.silhouette, found.interval()])
    np.testing.assert_equal(*results)


def test_runs_too_wide_to_store_their_gains_settle_too():
    runs = noisy_runs(np.random.default_rng(0), (128, 1100), [1100] * 3, 1.2)
    assert_matches_give_partners(ci.consensus(runs), runs)
