"""Residuals of every kind of storage, against the product multiplied out."""

import tracemalloc
from fractions import Fraction

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import gaussian, rngs
from test_measures import DEFINITIONS

STORAGES = [
    np.asarray,
    np.asfortranarray,
    lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    lambda x: x.astype(np.float32),
    sparse.csr_array,
    sparse.csc_matrix,
    sparse.coo_array,
]
storages = st.sampled_from(STORAGES)


def counts(rng, shape, share):
    return rng.integers(1, 9, shape) * (rng.random(shape) < share).astype(float)


@pytest.mark.parametrize("measure", ["fro", "l1", "kl", "nuclear", 2, 0.5])
@given(rngs, storages, st.none() | storages, st.sampled_from([(1, 9), (70, 3), (90, 530)]))
def test_every_storage_gives_the_definition(measure, rng, store, store_weights, shape):
    rank = rng.integers(1, 12)
    x, w, h = counts(rng, shape, 0.05), rng.random((shape[0], rank)), rng.random((rank, shape[1]))
    weights = counts(rng, shape, 0.1) if store_weights else 1
    options = {"weights": store_weights(weights)} if store_weights else {}
    found = ci.residual_error(store(x), w, h, measure=measure, **options)
    assert found == pytest.approx(DEFINITIONS[measure](x, w @ h, weights), rel=1e-12)


@pytest.mark.parametrize("measure", ["fro", "l1"])
@given(rngs, storages, st.booleans())
def test_signed_and_complex_factors(measure, rng, store, is_complex):
    x, w, h = (
        counts(rng, (80, 60), 0.02),
        gaussian(rng, (80, 3), is_complex),
        gaussian(rng, (3, 60)),
    )
    found = ci.residual_error(store(x), w, h, measure=measure)
    assert found == pytest.approx(DEFINITIONS[measure](x, w @ h, 1), rel=1e-13)


def test_a_negative_model_is_refused_where_sparse_data_are_zero():
    w, h = np.ones((50, 1)), np.ones((1, 50))
    w[7] = -1
    with pytest.raises(ValueError, match=r"non-negative.* row 7, column 0"):
        ci.residual_error(sparse.csr_array((50, 50)), w, h, measure="kl")


@pytest.mark.parametrize("measure", ["fro", "kl"])
def test_a_huge_sparse_fit_is_quick_small_and_keeps_its_digits(measure):
    rng, size = np.random.default_rng(0), 200_000
    w, h = np.zeros((size, 4)), np.zeros((4, size))
    for component in range(4):
        block = slice(50 * component, 50 * component + 50)
        w[block, component], h[component, block] = rng.random((2, 50))
    x = sparse.csr_array(w) @ sparse.csr_array(h)
    w[-1, 0] = 1e-8
    tracemalloc.start()
    found = ci.residual_error(x, w, h, measure=measure)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = 1e-8 * np.linalg.norm(h[0], 2 if measure == "fro" else 1)
    assert found == pytest.approx(expected, rel=1e-12, abs=0)
    assert peak < 2 * w.nbytes


def test_a_close_fit_keeps_every_digit_of_its_divergence():
    change = Fraction(1, 2**30)
    for measure, expected in [
        ("kl", change**2 / 2 - change**3 / 6),
        ("itakura_saito", change**2 / 2 - change**3 / 3),
    ]:
        found = ci.residual_error([[float(1 + change)]], [[1]], [[1]], measure=measure)
        assert found == pytest.approx(float(expected), rel=1e-15, abs=0)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("w_scale", "h_scale"), [(1e200, 1e-200), (1e-170, 1e-100), (1e150, 1e150)]
)
def test_extreme_scales(store, w_scale, h_scale):
    rng = np.random.default_rng(0)
    x, w, h = counts(rng, (60, 70), 0.02), rng.random((60, 2)), rng.random((2, 70))
    scale = w_scale * h_scale
    for measure in ("fro", "kl"):
        found = ci.residual_error(store(x * scale), w * w_scale, h * h_scale, measure=measure)
        assert found / scale == pytest.approx(DEFINITIONS[measure](x, w @ h, 1), rel=1e-12)


def test_a_sparse_table_is_joined_by_label():
    rng = np.random.default_rng(0)
    x, w, h = counts(rng, (60, 70), 0.05), rng.random((60, 2)), rng.random((2, 70))
    names = [f"gene{at}" for at in range(60)]
    table = pd.DataFrame(x, names).astype(pd.SparseDtype(float, 0))
    found = ci.residual_error(table, pd.DataFrame(w, names)[::-1], h)
    assert found == pytest.approx(np.linalg.norm(x - w @ h), rel=1e-13)


@given(rngs, st.booleans(), st.integers(1, 5), storages)
def test_factorization_errors_are_those_of_match_and_align(rng, is_complex, rank, store):
    w0, h0 = gaussian(rng, (40, 3)), gaussian(rng, (3, 30))
    w, h = gaussian(rng, (40, rank), is_complex), gaussian(rng, (rank, 30))
    x = counts(rng, (40, 30), 0.05)
    errors = ci.factorization_errors(store(x), w, h, w0, h0)
    truth, estimate = [w0, h0.T], [w, h.T]
    differences = [x - w @ h, w0 @ h0 - w @ h] + [
        np.pad(mode, ((0, 0), (0, max(rank - 3, 0)))) - aligned
        for mode, aligned in zip(truth, ci.align(truth, estimate), strict=True)
    ]
    assert errors[:4] == pytest.approx(list(map(np.linalg.norm, differences)), rel=1e-13)
    assert repr(errors.match) == repr(ci.match(truth, estimate))
