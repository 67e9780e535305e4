"""`match` on batches: every item is what a single call finds, to the last bit."""

import copy
import pickle

import corrindex_rs as ci
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import gaussian, rngs

OPTIONS = [
    {},
    {"signed": True},
    {"threshold": 0.4},
    {"threshold": -0.2, "signed": True},
    {"metric": "pearson"},
    {"metric": "sqeuclidean"},
    {"metric": "euclidean"},
    {"metric": "euclidean", "signed": True},
    {"metric": "spearman"},
    {"weight_penalty": True},
    {"method": "greedy"},
]


def assert_equals_the_loop(a, b, **options):
    found = ci.match(a, b, **options)
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(side, stack + side.shape[-2:]) for side in (a, b))
    assert found.score.shape == stack
    applied = found.apply(b)
    for at in np.ndindex(stack):
        one = ci.match(a[at], b[at], **options)
        for name, values, absent in [
            ("partners", one.b, -1),
            ("similarity", one.similarity, 0),
            ("correlation", one.correlation, 0),
        ]:
            expected = np.full(a.shape[-1], absent, values.dtype)
            expected[one.a] = values
            np.testing.assert_array_equal(getattr(found, name)[at], expected, strict=True)
        assert found.score[at] == one.score
        single = one.apply(b[at])
        padded = np.pad(single, [(0, 0), (0, applied.shape[-1] - single.shape[-1])])
        np.testing.assert_array_equal(applied[at], padded, strict=True)


@given(rngs, st.sampled_from(OPTIONS), st.sampled_from(["f4", "f8", "c16"]))
def test_it_equals_the_loop_with_dead_components(rng, options, dtype):
    rows, (n, k) = rng.choice([3, 4, 7, 30, 128, 129, 1100]), rng.integers(1, 10, 2)
    # Complex numbers have no ranks.
    dtype = "f8" if options.get("metric") == "spearman" else dtype
    a, b = (gaussian(rng, (11, rows, count), dtype == "c16").astype(dtype) for count in (n, k))
    b *= rng.random((11, 1, k)) > 0.1
    b[0, :, 0] = 1
    assert_equals_the_loop(a, b, **options)


@pytest.mark.parametrize("metric", ["cosine", "pearson", "euclidean"])
@given(rngs, st.booleans(), st.sampled_from([4, 4, 140]))
def test_ties_copies_and_extremes_go_as_in_the_loop(metric, rng, signed, rows):
    a, b = rng.integers(-1, 2, (2, 20, rows, rng.integers(2, 6))).astype(float)
    a[:, 1] = 0
    a[:, 0] = 1
    b[:4] = a[:4, :, ::-1] + 1e-7 * rng.standard_normal(a[:4].shape)
    b[4:8] = rng.standard_normal(b[4:8].shape) * np.reshape([1e-200, 1e-99, 1e99, 1e200], (4, 1, 1))
    assert_equals_the_loop(a, b, signed=signed, metric=metric)


def test_batches_are_broadcast_in_any_layout():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((3, 1, 6, 4)), rng.standard_normal((3, 6, 500)).T
    assert_equals_the_loop(a, b)
    assert_equals_the_loop(a[0, 0], b[:3], method="linprog")
    empty = ci.match(a[0, 0], b[:0])
    assert (empty.partners.shape, repr(empty)) == ((0, 4), "Matches(shape=(0,))")


def test_apply_takes_an_axis_of_each_item():
    eye = np.eye(3)
    found = ci.match(eye, np.stack([eye, -eye[:, [1, 2, 0]]]))
    assert repr(found) == "Matches(shape=(2,), mean score=1.0000)"
    rows = np.arange(1, 7).reshape(1, 3, 2)
    assert found.apply(rows, axis=0)[1].tolist() == [[-5, -6], [-1, -2], [-3, -4]]
    assert found.apply([["x", "y", "z"]], flip=False).tolist() == [list("xyz"), list("zxy")]
    with pytest.raises(ValueError, match="must start with the batch's shape"):
        found.apply(np.ones((3, 3)))
    with pytest.raises(ValueError, match=r"each item of X has shape \(3, 2\), but B has 3"):
        found.apply(rows)
    for duplicate in (copy.deepcopy(found), pickle.loads(pickle.dumps(found))):
        np.testing.assert_equal(vars(duplicate), vars(found))


@given(rngs, st.integers(-3, 2), st.booleans())
def test_the_core_moves_floats_as_numpy_moves_integers(rng, axis, is_shared):
    found = ci.match(gaussian(rng, (2, 3, 5, 3)), gaussian(rng, (2, 3, 5, 4)), threshold=0.5)
    shape = [2, 1, 3]
    shape[axis] = 4
    given = rng.integers(-9, 9, (2, 1 if is_shared else 3, *shape))
    moved = found.apply(given.astype(np.float32), axis)
    np.testing.assert_array_equal(moved, found.apply(given, axis).astype(np.float32), strict=True)
    np.testing.assert_array_equal(abs(moved), abs(found.apply(given, axis, flip=False)))


def test_labels_are_joined():
    rng = np.random.default_rng(0)
    coordinates = {"trial": list("pqr"), "row": list("abcde"), "source": list("xyz")}
    a, b = (xr.DataArray(x, coordinates) for x in rng.standard_normal((2, 3, 5, 3)))
    found, expected = ci.match(a, b[::-1, ::-1]), ci.match(a.values, b.values)
    assert found.partners.tolist() == expected.partners.tolist()
    applied = found.apply(b[[1, 2, 0], :, ::-1])
    assert (applied.dims, list(applied.trial)) == (b.dims, list("pqr"))
    np.testing.assert_array_equal(applied, expected.apply(b.values))
    with pytest.raises(ValueError, match="put the batch's dimensions first"):
        found.apply(b.rename(trial="subject"))

    b[0, :4, 1] = 0
    shared = ci.match(a[:, :4], b, join="inner")
    np.testing.assert_allclose(shared.apply(b), ci.align(a[:, :4], b, scale=False, join="inner"))


def test_errors_name_the_item():
    b = np.random.default_rng(0).standard_normal((2, 9, 4, 3))
    b[1, 5, 2, 0] = np.nan
    with pytest.raises(ValueError, match=r"item \[1, 5\]: B has a NaN .* row 2, column 0"):
        ci.match(b[0], b)
    with pytest.raises(ValueError, match="one-to-one"):
        ci.match(b[0], b[0], method="column_max")
    with pytest.raises(ValueError, match="CP model cannot be compared with a batch"):
        ci.match(list(b[0]), b[0])
