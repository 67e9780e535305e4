"""`align` and `consensus` by a rotation, against SciPy."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from support import I2, I3, gaussian, rngs


def align(a, b, **options):
    return ci.align(a, b, rotation="orthogonal", **options)


def consensus(runs, **options):
    return ci.consensus(runs, rotation="orthogonal", **options)


def by_scipy(a, b):
    return b @ orthogonal_procrustes(b, a)[0]


def rotated_runs(rng, truth, count, noise):
    rank = truth.shape[1]
    rotations = np.linalg.qr(gaussian(rng, (count, rank, rank)))[0]
    return (truth + noise * gaussian(rng, (count, *truth.shape))) @ rotations


@given(rngs, st.integers(1, 40), st.sampled_from([1, 1e-250, 1e250]))
def test_align(rng, count, size):
    a, b = gaussian(rng, (2, 50, count)) * 10 ** rng.uniform(-1, 1, (2, 1, count))
    assert_allclose(align(a * size, b * size) / size, by_scipy(a, b), atol=1e-10)


@given(rngs, st.integers(2, 9), st.sampled_from([0.1, 0.01, 1e-5]))
def test_orthonormal_loadings_keep_their_digits(rng, count, noise):
    a = np.linalg.qr(gaussian(rng, (13, count)))[0]
    for b in np.linalg.qr(rotated_runs(rng, a, 10, noise))[0]:
        assert_allclose(align(a, b), by_scipy(a, b), rtol=0, atol=1e-14)


@given(rngs, st.integers(2, 12), st.integers(0, 11), st.booleans())
def test_a_rotation_is_optimal_however_degenerate(rng, count, rank, is_whole):
    a, b = gaussian(rng, (2, 15, rank)) @ gaussian(rng, (2, rank, count))
    a, b = (np.sign(a) * (abs(a) > 1), np.sign(b) * (abs(b) > 1)) if is_whole else (a, b)
    found = align(a, b)
    assert_allclose(found @ found.T, b @ b.T, atol=1e-11)
    assert np.linalg.norm(found - a) == pytest.approx(np.linalg.norm(by_scipy(a, b) - a), abs=1e-11)


def test_batches_types_and_scales():
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, (9, 3)), gaussian(rng, (2, 4, 9, 3))
    expected = np.array([[by_scipy(a, item) for item in items] for items in b])
    assert_allclose(align(a, b), expected, atol=1e-13)
    single = align(a.astype("f4"), b.astype("f4"))
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=1e-5)
    norms = np.linalg.norm(a, axis=0) / np.linalg.norm(expected, axis=-2, keepdims=True)
    assert_allclose(align(a, b, scale=True), expected * norms, atol=1e-13)
    assert_allclose(align(a.T, b[0, 0].T, axis=0), expected[0, 0].T, atol=1e-13)
    assert_allclose(align(a, sparse.csr_array(b[0, 0])), expected[0, 0], atol=1e-13)
    assert align(a, b[:0]).shape == (0, 4, 9, 3)


def test_rows_that_a_join_leaves_out_are_rotated_too():
    a, b = gaussian(np.random.default_rng(0), (2, 9, 2))
    first = pd.DataFrame(a, list("abcdefghi"), ["p", "q"])
    found = align(first[:6], pd.DataFrame(b, first.index, ["x", "y"])[::-1], join="inner")
    assert found.columns.tolist() == ["p", "q"]
    assert_allclose(found.loc[first.index], b @ orthogonal_procrustes(b[:6], a[:6])[0], atol=1e-13)


@pytest.mark.parametrize("call", [align, lambda a, b, **options: consensus([a, b], **options)])
@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (I3, I3[:, :2], {}, "a rotation needs"),
        (I2, I3[:, :2], {}, "one shape|row counts"),
        (I2, 1j * I2, {}, "real matrices"),
        ([I2, I2], [I2, I2], {}, "CP model"),
        (I2, I2 * np.nan, {}, "B has a NaN"),
        (I2, I2, {"threshold": 0.5}, "threshold= would have no effect"),
        (I2, I2, {"metric": "pearson"}, "centre or rank them first"),
    ],
)
def test_what_cannot_be_rotated(call, a, b, options, message):
    with pytest.raises(ValueError, match=message):
        call(a, b, **options)


@given(rngs, st.sampled_from([0.1, 1]))
def test_each_run_is_rotated_onto_the_mean(rng, noise):
    runs = rotated_runs(rng, gaussian(rng, (20, 4)), 9, noise)
    found = consensus(runs)
    assert_allclose(found.mean, found.aligned.mean(0), atol=1e-14)
    assert_allclose(found.aligned, [by_scipy(found.mean, run) for run in runs], atol=1e-8)
    assert_array_equal(found.aligned[found.medoid], runs[found.medoid])
    assert found.medoid == np.linalg.norm(found.aligned - found.mean, axis=(1, 2)).argmin()
    assert_allclose(consensus(runs[::-1]).mean, found.mean, atol=1e-12)
    assert_allclose(found.apply(runs), found.aligned, atol=1e-14)
    assert_allclose(
        found.apply([run.T for run in runs], 0), found.aligned.swapaxes(1, 2), atol=1e-14
    )


def test_a_reference_is_the_target_of_every_run():
    rng = np.random.default_rng(0)
    truth = gaussian(rng, (20, 4))
    runs = rotated_runs(rng, truth, 9, 0.2)
    for reference, target in [(truth, truth), (2, runs[2])]:
        found = consensus(list(runs), reference=reference)
        assert_allclose(found.aligned, [by_scipy(target, run) for run in runs], atol=1e-13)
    assert found.stability.min() > 0.9
    with pytest.raises(ValueError, match="a rotation mixes the components"):
        found.apply(runs, flip=False)


def test_distinct_solutions_are_not_blended():
    rng = np.random.default_rng(0)
    first, second = (rotated_runs(rng, gaussian(rng, (20, 3)), count, 0.03) for count in (3, 5))
    found = consensus([*first, *second])
    assert found.groups.tolist() == [1] * 3 + [0] * 5
    assert_allclose(found.mean, consensus(second).mean, atol=1e-9)
