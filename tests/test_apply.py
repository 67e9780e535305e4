"""Using a match: its permutation, `apply`, and distances."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support import I2, I3, gaussian, polars, rngs

counts = st.integers(1, 9)


def test_the_permutation():
    assert_array_equal(ci.match(np.diag([0.0, 1, 1]), I3).permutation, [0, 1, 2])
    b = np.array([[0, 0, 0, 1], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]])
    assert_array_equal(ci.match(np.eye(4), b, threshold=0.9).permutation, [3, 0, 1, 2])
    with pytest.raises(ValueError, match="A has 3 components and B has 2"):
        _ = ci.match(I3, I3[:, :2]).permutation
    with pytest.raises(ValueError, match="one-to-one"):
        _ = ci.match(I3, I3, method="column_max").permutation


@given(
    rngs,
    counts,
    counts,
    st.booleans(),
    st.sampled_from(["cosine", "pearson", "euclidean", "sqeuclidean"]),
    st.booleans(),
    st.sampled_from([None, 0.5]),
)
def test_apply_is_align_without_scaling(rng, n, k, is_complex, metric, signed, threshold):
    a, b = gaussian(rng, (6, n + 1), is_complex), gaussian(rng, (6, k + 2))
    a[:, 0], b[:, 0], b[:, -1] = 0, 0, 3
    options = {"metric": metric, "signed": signed, "threshold": threshold}
    found, expected = ci.match(a, b, **options), ci.align(a, b, scale=False, **options)
    assert_allclose(found.apply(b), expected, atol=1e-14)
    assert_allclose(found.apply(b.T[:, None], axis=0)[:, 0].T, expected, atol=1e-14)
    assert_allclose(found.apply(da.from_array(b, 2)).compute(), expected, atol=1e-14)
    assert_allclose(abs(found.apply(b, flip=False)), abs(expected), atol=1e-14)
    assert_array_equal(found.apply(b, flip=False)[:, found.a], b[:, found.b])


@given(rngs, st.sampled_from(["f4", "f8", "c8", "c16"]), st.booleans(), st.integers(1, 4))
def test_apply_takes_any_layout_and_passes_on_missing_values(rng, dtype, is_complex, ndim):
    found = ci.match(gaussian(rng, (6, 5), is_complex), gaussian(rng, (6, 4)))
    shape, axis = rng.integers(1, 4, ndim), int(rng.integers(ndim))
    shape[axis] = 4
    given = gaussian(rng, shape, dtype[0] == "c").astype(dtype)
    given.flat[0] = np.nan
    given = [given, np.asfortranarray(given), np.flip(given)][rng.integers(3)]
    before, moved = given.copy(), found.apply(given, axis)

    expected = np.zeros((*np.delete(shape, axis), 5), complex)
    turns = abs(found.correlation) / found.correlation
    expected[..., found.a] = np.moveaxis(given, axis, -1)[..., found.b] * turns
    assert_allclose(
        moved, np.moveaxis(expected, -1, axis), rtol=1e-6 if dtype in "f4 c8" else 1e-14
    )
    assert moved.dtype == (np.result_type(dtype, "c8") if is_complex else dtype)
    assert_array_equal(given, before)


def test_long_rows_are_applied_in_several_bands():
    rng = np.random.default_rng(0)
    found, rows = ci.match(*gaussian(rng, (2, 60, 50))), gaussian(rng, (50, 2500))
    expected = rows[found.b] * np.sign(found.correlation)[:, None]
    assert_array_equal(found.apply(rows, axis=0), expected)


def test_scores_and_loadings_keep_their_product():
    rng = np.random.default_rng(0)
    a, b, scores = gaussian(rng, (9, 3)), gaussian(rng, (9, 5)), gaussian(rng, (5, 20))
    found = ci.match(a, b)
    assert_allclose(found.apply(b) @ found.apply(scores, axis=0), b @ scores)


def test_apply_keeps_types():
    found = ci.match(I2, [[0, -2], [3, 0]])
    assert found.apply(np.float32([1, 2])).dtype == np.float32
    assert found.apply(np.uint8([1, 200])).tolist() == [-200, 1]
    assert found.apply(np.int8([1, -128])).tolist() == [128, 1]
    assert found.apply(["x", "y"], flip=False).tolist() == ["y", "x"]
    assert found.apply(pd.Series(["x", "y"]), flip=False).tolist() == ["y", "x"]
    with pytest.raises(TypeError, match="flip=False"):
        found.apply(["x", "y"])
    with pytest.raises(ValueError, match=r"shape \(2, 3\), but B has 2 components: axis="):
        found.apply(np.ones((2, 3)))
    with pytest.raises(ValueError, match="axis=1 is out of range"):
        found.apply([1, 2], 1)


def test_a_table_stays_a_table_and_is_joined_by_name():
    a = pd.DataFrame(I3, columns=list("xyz"))
    b = pd.DataFrame([[0, -2], [0, 0], [3, 0]], columns=list("pq"), dtype=float)
    found = ci.match(a, b)
    pd.testing.assert_frame_equal(found.apply(b), ci.align(a, b, scale=False))
    pd.testing.assert_frame_equal(found.apply(b[["q", "p"]].T, 0), found.apply(b).T)
    biases = found.apply(pd.Series({"q": 1.0, "p": 2.0}, name="bias"))
    pd.testing.assert_series_equal(biases, pd.Series({"q": -1.0, "y": 0, "p": 2}, name="bias"))
    courses = xr.DataArray([[1.0, 2]], {"time": [5], "part": ["q", "p"]}, name="courses")
    expected = xr.DataArray([[-1.0, 0, 2]], {"time": [5], "part": list("qyp")}, name="courses")
    xr.testing.assert_identical(found.apply(courses), expected)
    with pytest.raises(ValueError, match="component labels differ"):
        found.apply(pd.Series({"q": 1, "r": 2}))


def test_a_data_array_keeps_its_other_coordinates():
    coords = {"run": [7], "part": ["p", "q"], "size": ("part", [10, 20]), "site": "north"}
    given = xr.DataArray([[[1.0, 2]]], coords, ("run", "time", "part"), attrs={"unit": "mV"})
    swapped = ci.match(I2, I2[:, ::-1]).apply(given)
    xr.testing.assert_identical(swapped, given[..., ::-1])
    padded = ci.match(I3, I3[:, [2, 0]]).apply(given)
    assert_array_equal(padded.coords["size"], [20, np.nan, 10])
    assert (padded.run.item(), padded.site.item(), padded.unit) == (7, "north", "mV")


def test_a_polars_frame_stays_one():
    pl = polars()
    a, b = (
        pl.DataFrame(I3, list("xyz")),
        pl.DataFrame([[0, -2], [0, 0], [3, 0]], ["x", "y"], orient="row"),
    )
    found = ci.match(a, b)
    assert found.apply(b).to_dict(as_series=False) == {
        "y": [2, 0, 0],
        "y_": [0] * 3,
        "x": [0, 0, 3],
    }
    rows = found.apply(pl.DataFrame({"bias": [1, 2], "gain": [3, 4]}), axis=0)
    assert rows.to_dict(as_series=False) == {"bias": [-2, 0, 1], "gain": [-4, 0, 3]}


def test_squared_distance_can_choose_other_pairs():
    a, b = [[2, 2], [1, 0]], [[2, 0], [1, 3]]
    squared, plain = (ci.match(a, b, metric=metric) for metric in ("sqeuclidean", "euclidean"))
    assert (squared.b.tolist(), plain.b.tolist()) == ([1, 0], [0, 1])
    assert_allclose([squared.distance, plain.distance], [[8**0.5, 1], [0, 13**0.5]])
    assert ci.match(a, b).distance is None


@given(rngs, counts, counts, st.sampled_from([1, 1e-200, 1e200]), st.sampled_from([0, 1e3, 1e9]))
def test_squared_distances_are_least(rng, n, k, scale, offset):
    a, b = gaussian(rng, (4, n)) + offset, gaussian(rng, (4, k)) + offset
    scale = 2.0 ** np.round(np.log2(scale))
    found, squares = ci.match(a * scale, b * scale, metric="sqeuclidean"), cdist(a.T, b.T) ** 2
    assert_array_equal((found.a, found.b), linear_sum_assignment(squares))
    assert_allclose(found.distance / scale, squares[found.a, found.b] ** 0.5, rtol=1e-13)


@pytest.mark.parametrize("lazy", [False, True])
def test_squared_distances_by_passes(lazy):
    a, b = gaussian(np.random.default_rng(0), (2, 200, 2600)) * np.linspace(1, 2, 2600)
    found = ci.match(da.from_array(a, (-1, 700)) if lazy else a, b, metric="sqeuclidean")
    assert_array_equal(found.b, ci.linear_sum_assignment(a.T @ b, maximize=True)[1])
    assert_allclose(found.distance, np.linalg.norm(a - b[:, found.b], axis=0), rtol=1e-13)


def test_distances_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match="too little to square"):
        ci.match(np.diag([1e200, 1, 1]), np.diag([1e200, 1, 1]), metric="sqeuclidean")


MIXED = {
    "count": [2**60 + 1, 7],
    "share": [0.5, 1.5],
    "name": ["x", "y"],
    "is_new": [True, True],
}
MIXED_MOVED = {
    "count": [7, 0, 2**60 + 1],
    "share": [1.5, 0, 0.5],
    "name": ["y", None, "x"],
    "is_new": [True, False, True],
}


def test_without_flips_each_column_of_a_polars_table_keeps_its_type():
    pl = polars()
    found = ci.match(I3, I3[:, [2, 0]])
    frame, expected = pl.DataFrame(MIXED), pl.DataFrame(MIXED_MOVED)
    assert found.apply(frame, 0, flip=False).schema == frame.schema
    assert found.apply(frame, 0, flip=False).equals(expected)
    assert found.apply(frame["name"], flip=False).equals(expected["name"], check_names=True)
    assert found.apply(frame["share"]).equals(expected["share"], check_names=True)
    columns = found.apply(frame["count", "name"], flip=False)
    assert columns.rows() == [("x", 0, 2**60 + 1), ("y", 0, 7)]


def test_without_flips_each_column_of_a_pandas_table_keeps_its_type():
    found = ci.match(I3, I3[:, [2, 0]])
    frame, expected = pd.DataFrame(MIXED), pd.DataFrame(MIXED_MOVED, [1, 1, 0])
    for table in (frame, expected):
        table["kind"] = table["name"].astype("category")
        table["day"] = pd.to_datetime(table["name"].map({"x": "2020-01-01", "y": "2021-01-01"}))
        table["maybe"] = table["count"].astype("Int64")
    pd.testing.assert_frame_equal(found.apply(frame, 0, flip=False), expected)
    for name in frame:
        pd.testing.assert_series_equal(found.apply(frame[name], flip=False), expected[name])
    columns = found.apply(frame[["count", "kind"]], flip=False)
    assert all(columns[name].equals(frame[name]) for name in ("count", "kind"))
    assert (columns.columns.tolist(), columns[1].tolist()) == (["kind", 1, "count"], [0, 0])


def test_an_axis_is_a_position():
    with pytest.raises(TypeError, match="axis must be a position"):
        ci.match(I2, I2).apply(pd.DataFrame(I2), "columns")
