"""The ICA indices take a solve where that is safe and an SVD where it is not, and take batches."""

import corrindex_rs as ci
import numpy as np
import pytest
import xarray as xr
from corrindex_rs._api import solving
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import I2, I3, gaussian, rngs

INDICES = [ci.amari_index, ci.moreau_macchi_index, ci.comon_index, ci.minimum_distance_index]
every_index = pytest.mark.parametrize("index", INDICES)


def outcome(index, *arguments, **options):
    try:
        return index(*arguments, **options)
    except ValueError as error:
        return str(error)


def by_svd(index, *arguments, **options):
    def refuse(*_):
        raise np.linalg.LinAlgError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solving, "_solve", refuse)
        return outcome(index, *arguments, **options)


@every_index
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (9, 4), (120, 120)])
@pytest.mark.parametrize("is_complex", [False, True])
def test_ordinary_input_takes_no_svd(index, shape, is_complex, monkeypatch):
    a, b, c, d = gaussian(np.random.default_rng(0), (4, *shape), is_complex)
    calls = [{"A": a, "B": b}, {"A": a, "unmixing": b.T}, {"A": [a, c], "B": [b, d]}]
    expected = [by_svd(index, **call) for call in calls]
    for name in ("lstsq", "matrix_rank", "svd"):
        monkeypatch.delattr(np.linalg, name)
    assert [index(**call) for call in calls] == pytest.approx(expected, rel=1e-10, abs=1e-14)


@every_index
@given(rng=rngs, rows=st.sampled_from([5, 8]), digits=st.integers(0, 18), is_complex=st.booleans())
def test_the_solve_and_the_svd_agree_up_to_a_singular_matrix(index, rng, rows, digits, is_complex):
    a, b = gaussian(rng, (2, rows, 5), is_complex)
    a[:, 0] = a[:, 1:] @ gaussian(rng, 4) + 10.0**-digits * a[:, 0]
    tolerance = min(1e-11 * 10.0**digits, 1e-2)
    for call in [{"B": b}, {"unmixing": b.T}]:
        expected = by_svd(index, a, **call)
        if not isinstance(expected, str):
            expected = pytest.approx(expected, rel=tolerance)
        assert outcome(index, a, **call) == expected


@every_index
def test_a_matrix_on_which_elimination_is_unstable(index):
    # Wilkinson's matrix is well conditioned, but its last column doubles at each step.
    rng = np.random.default_rng(0)
    a = np.eye(70) - np.tril(np.ones((70, 70)), -1)
    a[:, -1] = rng.uniform(0.5, 1, 70)
    b = gaussian(rng, (70, 70))
    assert index(a, b) == pytest.approx(by_svd(index, a, b), rel=1e-11)


def test_the_sums_follow_their_definitions_with_ties():
    s = np.random.default_rng(0).integers(-3, 4, (21, 19)).astype(float)
    p = abs(s)

    def both_ways(term):
        return term(p).sum() + term(p.T).sum()

    assert [index(np.eye(19), unmixing=s) for index in INDICES[:3]] == pytest.approx(
        [
            both_ways(lambda p: p.sum(1) / p.max(1) - 1),
            both_ways(lambda p: (p**2).sum(1) / p.max(1) ** 2 - 1),
            both_ways(lambda p: (p.sum(1) - 1) ** 2 + abs((p**2).sum(1) - 1)),
        ],
        rel=1e-14,
    )


@every_index
@given(
    rng=rngs,
    rows=st.sampled_from([3, 11]),
    dtype=st.sampled_from(["f4", "f8", "c16"]),
    order=st.sampled_from("CF"),
)
def test_each_item_of_a_batch_equals_the_single_call(index, rng, rows, dtype, order):
    a, b = (
        gaussian(rng, (*stack, rows, 3), dtype == "c16").astype(dtype, order)
        for stack in [(2, 1), (3,)]
    )
    if dtype != "f4":
        # Only the SVD takes this item.
        b[1, :, 0] *= 1e-200
    w = gaussian(rng, (3, 3, rows))
    assert_array_equal(index(a, b), [[index(x, y) for y in b] for x in a[:, 0]])
    assert_array_equal(index(a[0, 0], b), [index(a[0, 0], y) for y in b])
    expected = [[index(x, unmixing=y) for y in w] for x in a[:, 0]]
    assert_array_equal(index(a, unmixing=w), expected)


def test_batches_that_are_normalized_empty_or_large():
    ones = np.ones((4, 2, 3))
    assert_array_equal(ci.amari_index(I3, unmixing=ones, normalize=True), np.ones(4))
    assert ci.amari_index(np.ones((0, 3, 3)), I3).shape == (0,)
    a, b = gaussian(np.random.default_rng(0), (2, 2, 256, 256))
    assert_array_equal(ci.amari_index(a, b), list(map(ci.amari_index, a, b)))


@every_index
@pytest.mark.parametrize("side", ["B", "unmixing"])
def test_an_error_names_the_item(index, side):
    def with_item(matrix):
        stack = np.tile(I2, (2, 3, 1, 1))
        stack[1, 2] = matrix
        return stack

    for a, other, message in [
        (with_item([[1, 2], [1, 2]]), I2, "A has 2 components but rank 1"),
        (with_item([[1, np.inf], [0, 1]]), I2, "A has a NaN .* row 0, column 1"),
        (I2, with_item([[1, 0], [np.nan, 1]]), f"{side} has a NaN .* row 1, column 0"),
        (I2, with_item([[1, 0], [1, 0]]), "S has a zero row or column"),
    ]:
        with pytest.raises(ValueError, match=rf"in batch item \[1, 2\]: {message}"):
            index(a, **{side: other})
    with pytest.raises(ValueError, match=f"batches A .* and {side} .* cannot be broadcast"):
        index(np.ones((2, 2, 2)), **{side: np.ones((3, 2, 2))})


def test_a_model_cannot_face_a_batch():
    with pytest.raises(ValueError, match="CP model cannot be compared with a batch"):
        ci.amari_index([I2, I2], np.ones((3, 2, 2)))


def test_labelled_batches_are_joined():
    a, w = gaussian(np.random.default_rng(0), (2, 4, 3, 3))
    coords = {"trial": list("wxyz"), "sensor": list("abc")}
    mixing = xr.DataArray(a, coords, ("trial", "sensor", "source"))
    unmixing = xr.DataArray(w, coords, ("trial", "found", "sensor"))[::-1, :, ::-1]
    assert_array_equal(ci.amari_index(mixing, unmixing=unmixing), ci.amari_index(a, unmixing=w))
