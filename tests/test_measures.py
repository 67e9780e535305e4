"""The indices built on the inverse, the factorization errors, and the paper's Table 2."""

import subprocess
import sys

import corrindex_rs as ci
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import khatri_rao
from scipy.special import kl_div
from support import I2, I3, gaussian, rngs

INDICES = {
    ci.amari_index: 1.0,
    ci.moreau_macchi_index: 0.5,
    ci.comon_index: 1.0,
    ci.minimum_distance_index: 0.447214,
}


@pytest.mark.parametrize("index", INDICES)
def test_worked_examples(index):
    assert index(I2, unmixing=[[1, 0.5], [0, 1]]) == pytest.approx(INDICES[index], abs=1e-6)
    assert index([[2], [1]], [[-4], [-2]]) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("index", [ci.amari_index, ci.moreau_macchi_index, ci.comon_index])
@given(rng=rngs, is_complex=st.booleans())
def test_indices_use_the_inverse_of_unit_columns(index, rng, is_complex):
    a, b = gaussian(rng, (2, 9, 4), is_complex)
    units = [x / np.linalg.norm(x, axis=0) for x in (a, b)]
    expected = index(np.eye(4), unmixing=np.linalg.pinv(units[0]) @ units[1])
    assert index(a * [1e-300, 1, 1e300, -2], b) == pytest.approx(expected)
    assert index(a, a[:, ::-1] * gaussian(rng, 4, is_complex)) < 1e-12


@given(rngs, st.booleans(), st.sampled_from([4, 9]))
def test_the_minimum_distance_index_of_an_estimate_is_that_of_its_inverse(rng, is_complex, rows):
    a, b = gaussian(rng, (2, rows, 4), is_complex) * 10 ** rng.uniform(-1, 1, (2, 1, 4))
    expected = ci.minimum_distance_index(a, unmixing=np.linalg.pinv(b))
    assert ci.minimum_distance_index(a, b) == pytest.approx(expected, rel=1e-9)
    extremes = np.array([1e-300, 1, 1e300, -2])
    assert ci.minimum_distance_index(1e300 * a, b * extremes) == pytest.approx(expected, rel=1e-9)
    assert ci.minimum_distance_index(a * extremes, a[:, ::-1] * gaussian(rng, 4)) < 1e-12


def test_the_minimum_distance_index_counts_a_models_weights_and_needs_an_inverse():
    a, b = gaussian(np.random.default_rng(0), (2, 2, 5, 3))
    weights = np.array([1, -20, 0.3])
    expected = ci.minimum_distance_index(khatri_rao(*a) * weights, khatri_rao(*b))
    assert ci.minimum_distance_index((weights, list(a)), list(b)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="B has 2 components but rank 1"):
        ci.minimum_distance_index(I2, [[1, 2], [1, 2]])


@pytest.mark.parametrize("index", INDICES)
def test_indices_of_cp_models_are_those_of_their_terms(index):
    a, b = gaussian(np.random.default_rng(0), (2, 2, 5, 3))
    assert index(list(a), list(b)) == pytest.approx(index(khatri_rao(*a), khatri_rao(*b)))


def test_normalized_indices_reach_one():
    for index in (ci.amari_index, ci.moreau_macchi_index):
        assert index(I3, unmixing=np.ones((3, 3)), normalize=True) == 1
        assert index(I3, unmixing=np.ones((2, 3)), normalize=True) == 1
        assert index(I2, unmixing=[[1, 1e-20], [0, 1]]) > 0


@pytest.mark.parametrize("index", INDICES)
def test_meaningless_indices_are_refused(index):
    rotated = np.linalg.qr(gaussian(np.random.default_rng(0), (3, 3)))[0]
    cases = [
        {"A": [[1, 2], [1, 2]], "B": I2},
        {"A": np.ones((2, 3)) + np.eye(2, 3), "B": np.eye(2, 3)},
        {"A": I2, "B": [[1, 0], [1, 0]]},
        {"A": rotated[:, :2], "B": rotated[:, 1:]},
        {"A": I2, "unmixing": [[1, 0], [1, 0]]},
        {"A": [[1, 2], [1, 2]], "unmixing": I2},
    ]
    for arguments in cases:
        with pytest.raises(ValueError, match="corr_index"):
            index(**arguments)
    with pytest.raises(TypeError, match="either B or unmixing"):
        index(I2)


def nmf(seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((7, 9)), rng.random((7, 3)), rng.random((3, 9))


def beta_terms(x, y, beta):
    return (x**beta + (beta - 1) * y**beta - beta * x * y ** (beta - 1)) / (beta * (beta - 1))


DEFINITIONS = {
    "fro": lambda x, y, w: np.linalg.norm(w * (x - y)),
    "l1": lambda x, y, w: np.abs(w * (x - y)).sum(),
    "spectral": lambda x, y, w: np.linalg.norm(w * (x - y), 2),
    "nuclear": lambda x, y, w: np.linalg.norm(w * (x - y), "nuc"),
    "kl": lambda x, y, w: (w * kl_div(x, y)).sum(),
    "itakura_saito": lambda x, y, w: (w * (x / y - np.log(x / y) - 1)).sum(),
    1: lambda x, y, w: (w * kl_div(x, y)).sum(),
    2: lambda x, y, w: (w * (x - y) ** 2).sum() / 2,
    0.5: lambda x, y, w: (w * beta_terms(x, y, 0.5)).sum(),
    -1: lambda x, y, w: (w * beta_terms(x, y, -1)).sum(),
}


@pytest.mark.parametrize("measure", DEFINITIONS)
def test_residual_error_and_its_weights(measure):
    x, w, h = nmf()
    assert ci.residual_error(x, w, h, measure=measure) == pytest.approx(
        DEFINITIONS[measure](x, w @ h, 1)
    )
    weights = np.arange(63.0).reshape(7, 9)
    expected = DEFINITIONS[measure](x, w @ h, weights)
    x[0, 0] = np.nan
    assert ci.residual_error(x, w, h, measure=measure, weights=weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"X has a NaN .* row 0, column 0"):
        ci.residual_error(x, w, h, measure=measure)


@pytest.mark.parametrize("x", [0.2, 1.1, 3])
def test_the_divergence_is_continuous_in_beta(x):
    for beta, offset in [(0, -2e-16), (0, 1e-12), (1, 4e-16), (1, -1e-12)]:
        at, near = (
            ci.residual_error([[x]], [[1]], [[1]], measure=b) for b in (beta, beta + offset)
        )
        assert near == pytest.approx(at, rel=1e-11)


def test_residual_error_at_the_edges():
    assert ci.residual_error([[3e200, 4e200j]], [[0]], [[0, 0]]) == pytest.approx(5e200)
    assert ci.residual_error(np.uint8([[0]]), np.uint8([[200]]), np.uint8([[200]])) == 40_000
    assert ci.residual_error([[0, 0]], [[1]], [[2, 0]], measure="kl") == 2
    assert ci.residual_error([[1]], [[0]], [[1]], measure="kl") == np.inf
    assert ci.residual_error([[1 + 2**-30]], [[1]], [[1]], measure="kl") == pytest.approx(
        2**-61, rel=1e-5, abs=0
    )
    x, w, h = nmf()
    for arguments, message in [
        ((-x, w, h), "non-negative"),
        ((x, w, h.T), r"H\.T"),
        ((x.T, w, h), "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            ci.residual_error(*arguments, measure="kl")


@given(rngs)
def test_factorization_errors_ignore_order_and_scale(rng):
    x, w0, h0 = nmf()
    order, scales = rng.permutation(3), gaussian(rng, 3)
    errors = ci.factorization_errors(x, w0[:, order] * scales, h0[order] / scales[:, None], w0, h0)
    assert errors.residual == pytest.approx(np.linalg.norm(x - w0 @ h0))
    assert max(errors.clean_residual, errors.w_error, errors.h_error) < 1e-13
    assert np.array_equal(order[errors.match.b], range(3))


def test_a_missing_or_extra_component_counts_in_full():
    x, w, h = nmf()
    for arguments in [(w[:, :2], h[:2], w, h), (w, h, w[:, :2], h[:2])]:
        errors = ci.factorization_errors(x, *arguments)
        assert errors[2:4] == pytest.approx((np.linalg.norm(w[:, 2]), np.linalg.norm(h[2])))


def test_the_papers_generator():
    a, b = ci.paper.coherent_pair(30, 10, coherence=0.4, noise=0, seed=1)
    assert np.allclose(a.T @ a, 0.4 + 0.6 * np.eye(10))
    assert ci.corr_index(a, b) < 1e-28
    assert np.array_equal(b, ci.paper.coherent_pair(30, 10, coherence=0.4, noise=0, seed=1)[1])
    with pytest.raises(ValueError, match="n <= m"):
        ci.paper.coherent_pair(5, 10)


def test_table_2_is_recomputed():
    command = [sys.executable, "-W", "error", "-m", "corrindex_rs.paper", "--draws", "10"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    values = [float(line.split()[-2]) for line in lines[1:10]]
    assert values == pytest.approx(
        [0.363, 0.734, 0.734, 0.367, 0.738, 0.734, 1.87e4, 886, 3275], rel=0.03
    )
