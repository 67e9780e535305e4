"""The sign or phase of a CP model's weight is part of its component's direction."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import cosines, gaussian, rngs, tensor

ONES = np.ones(4)


def one_tensor_twice(phase=-1):
    factors = list(gaussian(np.random.default_rng(0), (3, 20, 4)))
    return (ONES, factors), (phase * ONES, [factors[0] / phase, *factors[1:]])


def folded(model):
    weights, factors = model
    return [*factors[:-1], factors[-1] * weights]


@pytest.mark.parametrize("phase", [-1, 1j])
def test_two_models_of_one_tensor_are_the_same_where_signs_count(phase):
    a, b = one_tensor_twice(phase)
    assert ci.match(a, b, signed=True).error < 1e-28
    assert_allclose(np.diag(ci.correlation(a, b)), 1)
    assert_allclose(ci.nearest(a, b, signed=True).a_similarity, 1)
    assert_allclose(ci.neighbors(a, b, k=1, signed=True).correlation, 1)
    assert_allclose(ci.pairwise([a, b], measure="score", signed=True), 1)
    assert_allclose(ci.pairwise([a, b], signed=True), 0, atol=1e-28)
    assert ci.chance(a, b, signed=True).match.score == pytest.approx(1)
    assert_allclose(ci.consensus([a, b], signed=True).stability, 1)
    assert_allclose(ci.match(a, b, metric="euclidean").distance, 0, atol=1e-12)


@given(rngs, st.booleans(), st.booleans(), st.sampled_from(["cosine", "pearson", "sqeuclidean"]))
def test_weights_count_as_if_they_were_in_a_mode(rng, complex_weights, complex_modes, metric):
    a, b = (
        (gaussian(rng, rank, complex_weights), list(gaussian(rng, (3, 6, rank), complex_modes)))
        for rank in (4, 5)
    )
    options = {"signed": True, "metric": metric}
    found, expected = ci.match(a, b, **options), ci.match(folded(a), folded(b), **options)
    assert_array_equal(found.b, expected.b)
    assert_allclose(found.similarity, expected.similarity, atol=1e-14)
    assert_allclose(found.correlation, expected.correlation, atol=1e-14)

    correlations = np.prod(list(map(cosines, folded(a), folded(b))), 0)
    assert_allclose(ci.correlation(a, b), correlations, atol=1e-14)
    assert_array_equal(ci.nearest(a, b, signed=True).a_to_b, correlations.real.argmax(1))
    within = np.prod([cosines(mode, mode) for mode in folded(a)], 0).real
    assert ci.degeneracy(a) == pytest.approx(within.min(), abs=1e-14)
    closest = ci.neighbors(a, k=1, signed=True).similarity
    assert_allclose(closest, (within - 3 * np.eye(4)).max(1), atol=1e-14)


def test_single_precision_modes_keep_their_accuracy_under_complex_weights():
    rng = np.random.default_rng(0)
    factors = list(gaussian(rng, (3, 20, 4)).astype(np.float32))
    weights = gaussian(rng, 4, is_complex=True)
    found = ci.match(factors, (weights, factors))
    assert found.error < 1e-28
    assert_allclose(found.correlation, weights / abs(weights), rtol=1e-14)


@given(rngs, st.booleans())
def test_align_turns_each_mode_to_its_reference_whatever_the_weights(rng, is_complex):
    factors = gaussian(rng, (3, 6, 4))
    a = gaussian(rng, 4, is_complex), list(factors)
    b = gaussian(rng, 4, is_complex), list(factors * gaussian(rng, (3, 1, 4)))
    weights, aligned = ci.align(a, b)
    assert_allclose(aligned, factors, atol=1e-13)
    assert_allclose(tensor(aligned, weights), tensor(b[1], b[0]), atol=1e-12)


@pytest.mark.parametrize("phase", [-1, 1j])
def test_dask_blocks_count_the_weights(phase):
    a, (weights, factors) = one_tensor_twice(phase)
    b = weights, [da.from_array(factor, (20, 2)) for factor in factors]
    assert_allclose(ci.match(a, b, signed=True).correlation, 1)
    assert_allclose(ci.nearest(a, b, signed=True).a_similarity, 1)
    assert_allclose(ci.neighbors(a, b, k=1, signed=True).similarity, 1)


@pytest.mark.parametrize("options", [{"signed": True}, {"metric": "euclidean"}])
def test_plots_count_the_weights(options):
    a, b = one_tensor_twice()
    ax = ci.plot.similarity(a, b, ax=Figure().add_subplot(), **options | {"signed": True})
    assert_allclose(np.diag(ax.images[0].get_array()), 1)
    for ax in ci.plot.components(a, b, ax=Figure().subplots(1, 3), **options):
        references, partners = np.split(np.array([line.get_ydata() for line in ax.lines]), 2)
        assert_allclose(partners, references, atol=1e-12)


def test_compat_ignores_the_signs_of_weights_as_the_originals_do():
    a, b = one_tensor_twice()
    options = {"consider_weights": False, "absolute_value": False}
    expected = ci.match(a[1], b[1], signed=True).score
    assert expected < 0.5
    assert ci.compat.factor_match_score(a, b, **options) == pytest.approx(expected)
    assert ci.compat.congruence_coefficient(a, b, False)[0] == pytest.approx(expected)
