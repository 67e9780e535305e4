"""The drop-in replacements against the installed originals."""

import inspect
import itertools
import warnings

import numpy as np
import pandas as pd
import picard
import pytest
import tensorly.metrics
import tlviz.factor_tools
from corrindex_rs import compat
from hypothesis import given
from hypothesis import strategies as st
from support import I2, gaussian, rngs

ORIGINALS = {
    "correlation_index": tensorly.metrics.correlation_index,
    "congruence_coefficient": tensorly.metrics.congruence_coefficient,
    "factor_match_score": tlviz.factor_tools.factor_match_score,
    "amari_distance": picard.amari_distance,
}


def factors(rng, rank, is_complex=False):
    return [gaussian(rng, (m, rank), is_complex) for m in (4, 5, 6)]


def outcome(function, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except ValueError:
            return 0.0, "ValueError"
    score, *rest = result if isinstance(result, tuple) else [result]
    return score, (rest, [warning.category for warning in caught])


def assert_same(name, *arguments):
    (score, rest), (expected, expected_rest) = (
        outcome(f, *arguments) for f in (getattr(compat, name), ORIGINALS[name])
    )
    assert rest == expected_rest
    assert score == pytest.approx(expected, rel=1e-10, abs=1e-13)


@pytest.mark.parametrize("name", ORIGINALS)
def test_signatures(name):
    ours, theirs = (
        inspect.signature(f).parameters.values() for f in (getattr(compat, name), ORIGINALS[name])
    )
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@given(
    rngs,
    st.sampled_from(["stacked", "max_score", "min_score", "avg_score", "other"]),
    st.sampled_from([5e-16, 0.35]),
    st.booleans(),
)
def test_correlation_index(rng, method, tol, is_complex):
    a, b = factors(rng, 3, is_complex), factors(rng, 3, is_complex)
    for other in (b, factors(rng, 2), [x * [1, 0, 1] for x in b]):
        assert_same("correlation_index", a, other, tol, method)


@given(rngs, st.booleans())
def test_congruence_coefficient(rng, absolute_value):
    a, b = factors(rng, 5), factors(rng, 5)
    for pair in [
        (a, b),
        (a[0], b[0]),
        (a, b[:2]),
        (a[0], b[1]),
        (a, factors(rng, 4)),
        (a[0], 0 * b[0]),
    ]:
        assert_same("congruence_coefficient", *pair, absolute_value)


@pytest.mark.parametrize("ranks", [(4, 4), (2, 5), (5, 2)])
@pytest.mark.parametrize("weights", [lambda rng, n: None, lambda rng, n: rng.random(n), gaussian])
def test_factor_match_score(ranks, weights):
    rng = np.random.default_rng(0)
    a, b = ((weights(rng, rank), factors(rng, rank)) for rank in ranks)
    for consider, skip, *flags in itertools.product(
        [True, False], [None, 1, -1], *[[True, False]] * 3
    ):
        assert_same("factor_match_score", a, b, consider, skip, *flags)
    b[1][0][:, 1] = 0
    assert_same("factor_match_score", a, b, False)


@given(rngs, st.integers(1, 6), st.booleans())
def test_amari_distance(rng, n, is_complex):
    assert_same("amari_distance", gaussian(rng, (n, 4), is_complex), gaussian(rng, (4, 3)))


def test_they_take_what_the_originals_rightly_take():
    rng = np.random.default_rng(0)
    a, b = factors(rng, 3), factors(rng, 3)
    assert_same("correlation_index", a, [np.vstack(b)])
    assert_same("factor_match_score", (None, [a[0] * np.nan, *a[1:]]), (None, b), False, 0)
    assert_same("factor_match_score", (None, a), (None, b[:2]), False, 2)
    assert_same("factor_match_score", *[(None, [0 * mode for mode in a])] * 2, False)


def test_they_refuse_what_the_originals_ignore():
    a = factors(np.random.default_rng(0), 3)
    with pytest.raises(ValueError, match="3 and 2 factor matrices"):
        compat.factor_match_score((None, a), (None, a[:2]))
    with pytest.raises(ValueError, match="row labels differ"):
        compat.congruence_coefficient(*(pd.DataFrame(a[0], list(row)) for row in ("abcd", "bcde")))


def test_they_stay_right_where_the_originals_do_not():
    rng = np.random.default_rng(0)
    z, image = factors(rng, 4, True), [rng.integers(0, 256, (30, 4)).astype(np.uint8)]
    table = pd.DataFrame(z[0].real, list("abcd"))
    pairs = [
        (z, [1j * x[:, ::-1] for x in z]),
        (image, [image[0][:, ::-1]]),
        ([1e200 * x.real for x in z], [1e200 * x.real[:, ::-1] for x in z]),
        ([table], [table.iloc[::-1, ::-1]]),
    ]
    for a, b in pairs:
        assert compat.correlation_index(a, b) == 0
        assert compat.congruence_coefficient(a, b) == (pytest.approx(1), [3, 2, 1, 0])
        assert compat.factor_match_score((None, a), (None, b), return_permutation=True) == (
            pytest.approx(1),
            [3, 2, 1, 0],
        )
    assert compat.amari_distance(np.diag([1e200, 1e-200]), np.diag([1e-200, 1e200])) == 0
    assert compat.amari_distance(1e200 * np.array([[1, 0.5], [0, 1]]), 1e200 * I2) == 0.125


def test_what_is_no_matrix_is_named():
    with pytest.raises(TypeError, match="second model must hold numbers, but it holds object"):
        compat.congruence_coefficient(np.eye(2), object())
