"""Plain arrays go straight to the core, and give just what the full reading gives."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from corrindex_rs._input.plain import plain_pair
from corrindex_rs._input.plain_frames import plain_frames
from corrindex_rs._interop import unwrap_plain_frame
from hypothesis import given
from hypothesis import strategies as st
from support import fields_of, gaussian, rngs
from tensorly.cp_tensor import CPTensor

FORMS = {
    "matrix": lambda weights, modes: modes[0],
    "list": lambda weights, modes: modes,
    "tuple": lambda weights, modes: tuple(modes),
    "no weights": lambda weights, modes: (None, modes),
    "weights": lambda weights, modes: [weights, tuple(modes)],
    "tensorly": lambda weights, modes: CPTensor((weights, modes)),
}
CALLS = [ci.match, ci.align, ci.correlation, ci.nearest, ci.neighbors, ci.corr_index]


def numbers(rng, shape):
    dtype = np.dtype(rng.choice(["f4", "f8", "c8", "c16"], p=[0.6, 0.2, 0.1, 0.1]))
    return gaussian(rng, shape, dtype.kind == "c").astype(dtype)


def model(rng, form):
    rank = rng.integers(2, 6)
    modes = [numbers(rng, (length, rank)) for length in (7, 5)]
    modes[0][:, 0] *= rng.integers(2)
    return FORMS[form](numbers(rng, (1, rank))[0], modes)


def assert_identical(found, expected):
    assert type(found) is type(expected)
    if isinstance(found, ci.Pairs):
        np.testing.assert_equal(vars(found), vars(expected))
    elif isinstance(found, list | tuple | CPTensor):
        for one, other in zip(found, expected, strict=True):
            assert_identical(one, other)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("form", FORMS)
@given(rngs, st.sampled_from(["cosine", "pearson"]))
def test_they_give_what_the_full_reading_gives(form, rng, metric):
    a, b = model(rng, form), model(rng, form)
    assert plain_pair(a, b)
    # There are no labels, so another join changes nothing but the way in.
    assert plain_pair(a, b, join="outer") is None
    for call in CALLS:
        found, expected = call(a, b, metric=metric), call(a, b, metric=metric, join="outer")
        if call is ci.match:
            np.testing.assert_equal(fields_of(found), fields_of(expected) | {"join": "exact"})
        else:
            assert_identical(found, expected)


@given(rngs, st.sampled_from([{"axis": 0}, {"skip_mode": 0}, {"skip_mode": -1}]))
def test_so_they_do_in_rows_and_with_a_skipped_mode(rng, options):
    if "axis" in options:
        a, b = model(rng, "matrix").T, model(rng, "matrix").T
    else:
        a, b = model(rng, "tensorly"), model(rng, "weights")
    assert plain_pair(a, b, **options)
    for call in CALLS:
        found, expected = call(a, b, **options), call(a, b, **options, join="outer")
        if call is ci.match:
            np.testing.assert_equal(fields_of(found), fields_of(expected) | {"join": "exact"})
        else:
            assert_identical(found, expected)


@pytest.mark.parametrize(
    "call",
    [
        *CALLS,
        ci.compat.correlation_index,
        ci.compat.congruence_coefficient,
        ci.compat.factor_match_score,
    ],
)
def test_components_in_rows_still_draw_the_warning(call):
    a, b = np.random.default_rng(0).standard_normal((2, 2, 2, 400))
    with pytest.warns(UserWarning, match="components are columns") as caught:
        call(list(a), list(b))
    assert caught[0].filename == __file__


@given(rngs, st.sampled_from(["fro", "l1", 2]), st.booleans())
def test_the_other_measures_give_what_the_full_reading_gives(rng, measure, has_weights):
    a, b, x = (numbers(rng, (4, 4)) for _ in range(3))
    options = {"measure": measure, "weights": rng.random((4, 4)) if has_weights else None}
    for call in [
        lambda join: ci.residual_error(x, a, b, join=join, **options),
        lambda join: ci.amari_index(a, unmixing=b, normalize=True, join=join),
        lambda join: ci.correlation_from_chunks([(a, b), (x, a)], metric="pearson", join=join),
    ]:
        assert_identical(call("exact"), call("outer"))


LABELS = [
    pd.RangeIndex(6),
    pd.Index(list("abcdef"), name="gene"),
    pd.Index(list("abcdef"), object),
    pd.date_range("2020", periods=6),
    pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]]),
]


@given(rngs, st.sampled_from(LABELS), st.booleans())
def test_frames_with_the_same_rows_give_what_the_full_reading_gives(rng, labels, is_shuffled):
    a, b = (pd.DataFrame(numbers(rng, (6, 3)), labels, list(names)) for names in ("pqr", "stu"))
    b = b.iloc[rng.permutation(6)] if is_shuffled else b
    assert plain_frames(a, b, None, "exact", None)
    for call in (ci.corr_index, ci.correlation):
        assert_identical(call(a, b), call(a, b, join="inner"))
    found, expected = ci.match(a, b), ci.match(a, b, join="inner")
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)


def test_only_a_frame_of_one_numpy_type_is_plain():
    whole = pd.DataFrame(np.arange(12.0).reshape(4, 3))
    for frame in (whole, whole[[0]], pd.concat([whole[at] for at in whole], axis=1)):
        np.testing.assert_array_equal(unwrap_plain_frame(frame).values, frame)
    two_fills = {0: pd.SparseDtype(float, 0), 1: pd.SparseDtype(float, 1)}
    for types in ({0: int}, "category", "Float64", pd.SparseDtype(float, 0), two_fills, object):
        assert unwrap_plain_frame(whole.astype(types)) is None
    assert unwrap_plain_frame(whole[[0]].astype("Float64")) is None


def test_a_bad_cell_of_a_shuffled_frame_is_named_where_the_caller_has_it():
    a = pd.DataFrame(np.eye(3), list("xyz"))
    with pytest.raises(ValueError, match=r"B has a NaN .* row 0, column 2"):
        ci.match(a, a[::-1].mask(np.eye(3, k=2, dtype=bool)))


def test_an_option_that_cannot_be_hashed_is_still_checked():
    assert ci.match(np.eye(2), np.eye(2), threshold=np.array(0.5)).threshold == 0.5
    with pytest.raises(ValueError, match="method must be one of"):
        ci.match(np.eye(2), np.eye(2), method=["optimal"])
