"""``axis=``: components in rows, and maps."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from corrindex_rs import plot
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from support import gaussian, rngs
from tensorly.cp_tensor import CPTensor

CALLS = {
    "corr_index": ci.corr_index,
    "correlation": ci.correlation,
    "nearest": lambda a, b, **options: ci.nearest(a, b, **options).a_similarity,
    "neighbors": lambda a, b, **options: ci.neighbors(a, b, k=2, **options).similarity,
    "neighbors within": lambda a, _, **options: ci.neighbors(a, k=2, **options).similarity,
    "match": lambda a, b, **options: ci.match(a, b, **options).similarity,
    "chance": lambda a, b, **options: ci.chance(a, b, draws=3, **options).expected,
    "pairwise": lambda a, b, **options: ci.pairwise([a, b, a], **options),
    "consensus": lambda a, b, **options: ci.consensus([a, b], reference=a, **options).stability,
    "chunks": lambda a, b, **options: ci.correlation_from_chunks([(a, b), (a, a)], **options),
    "amari": ci.amari_index,
    "moreau_macchi": ci.moreau_macchi_index,
    "comon": ci.comon_index,
    "minimum_distance": ci.minimum_distance_index,
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
RNG = np.random.default_rng(0)
MAPS, OTHER_MAPS = gaussian(RNG, (2, 3, 4, 5))
ROWS, OTHER_ROWS = gaussian(RNG, (2, 3, 7))


def columns(array, axis=0):
    return np.moveaxis(np.asarray(array), axis, -1).reshape(-1, array.shape[axis])


def labelled(maps):
    coords = {"mode": list("abc"), "lat": [10, 20, 30, 40], "lon": np.arange(5) * 1.5}
    return xr.DataArray(maps, coords, ("mode", "lat", "lon"))


def stacked(maps):
    return maps.stack(cell=("lat", "lon")).transpose("cell", "mode")


@every_call
@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 7), 0), ((7, 3), -1), ((3, 4, 5), 0), ((4, 3, 5), -2), ((4, 5, 3), 2)]
)
def test_the_other_axes_are_a_components_entries(call, shape, axis):
    a, b = gaussian(np.random.default_rng(0), (2, *shape))
    assert_allclose(call(a, b, axis=axis), call(columns(a, axis), columns(b, axis)), atol=1e-12)


@every_call
def test_maps_are_joined_by_dimension_and_label(call):
    shuffled = labelled(OTHER_MAPS).isel(lat=[2, 0, 3, 1]).transpose("lon", "mode", "lat")
    expected = call(columns(MAPS), columns(OTHER_MAPS))
    assert_allclose(call(labelled(MAPS), shuffled, axis="mode"), expected, atol=1e-12)


@given(rngs, st.sampled_from([(3, 7), (3, 4, 5), (3, 1, 2, 4)]), st.integers(0, 1), st.booleans())
def test_align_and_consensus_return_the_shape_that_they_were_given(rng, shape, axis, is_complex):
    a = gaussian(rng, shape, is_complex)
    b = -2 * a[rng.permutation(3)]
    a, b = np.moveaxis(a, 0, axis), np.moveaxis(b, 0, axis)
    assert_allclose(ci.align(a, b, axis=axis), a, atol=1e-12)
    found = ci.consensus([a, b, a], reference=0, axis=axis)
    assert_allclose([found.mean, *found.aligned], [a] * 4, atol=1e-12)
    applied = ci.match(a, b, axis=axis).apply(b, np.int64(axis))
    assert_allclose(applied, ci.align(a, b, axis=axis, scale=False), atol=1e-12)


def test_labelled_maps_come_back_with_their_dimensions_and_names():
    a = labelled(MAPS)
    b = -a.assign_coords(mode=list("xyz"))[[2, 0, 1], ::-1].transpose("lon", "mode", "lat")
    expected = a.assign_coords(mode=list("xyz")).transpose(*b.dims)
    xr.testing.assert_allclose(ci.align(a, b, axis="mode"), expected)
    found = ci.match(a, b, axis="mode")
    assert found.to_frame().b.tolist() == list("xyz")
    xr.testing.assert_allclose(found.apply(b, "mode").sortby("lat"), expected)
    common = ci.consensus([a, b], reference=0, axis="mode")
    xr.testing.assert_allclose(common.mean, a)
    xr.testing.assert_allclose(common.aligned[1], expected)


def test_a_single_map_keeps_its_name():
    a = labelled(MAPS)
    assert ci.match(a, a[1:2], axis="mode").to_frame().values.tolist() == [["b", "b", 1.0]]
    xr.testing.assert_allclose(ci.align(a[:1], -a[:1], axis="mode"), a[:1])


def test_dimensions_that_xarray_has_named():
    a, b = xr.DataArray(MAPS), xr.DataArray(MAPS[::-1])
    xr.testing.assert_allclose(ci.align(a, b, axis="dim_0"), a)


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_maps_on_different_grids(join):
    a, b = labelled(MAPS)[:, :3], labelled(OTHER_MAPS)[:, 1:, 1:]
    same = [stacked(maps) for maps in xr.align(a, b, join=join, fill_value=0)]
    assert_allclose(ci.correlation(a, b, axis="mode", join=join), ci.correlation(*same))
    assert ci.consensus([a, b], axis="mode", join=join).mean.size == same[0].size
    plot.components(a, b, axis="mode", join=join, ax=Figure().add_subplot())
    with pytest.raises(ValueError, match="labels differ"):
        ci.match(a, b, axis="mode")


def test_an_inner_join_drops_nothing_from_aligned_maps_and_counts_all_their_entries():
    b = labelled(MAPS)
    aligned = ci.align(b[:, 2:3, 1:], -b[::-1], axis="mode", join="inner")
    xr.testing.assert_allclose(aligned.sortby(["lat", "lon"]), b)
    with pytest.raises(ValueError, match="the join leaves 1 row of the 20"):
        ci.match(b[:, :1, :1], b, axis="mode", join="inner")


def test_a_stack_of_runs_has_the_axis_in_each_run():
    runs = xr.concat([labelled(MAPS), labelled(-MAPS[::-1])], "run")
    assert_allclose(ci.pairwise(runs, axis="mode"), 0, atol=1e-15)
    assert_allclose(ci.consensus(runs.values, axis=0, reference=0).mean, MAPS)


def test_tables_with_components_in_rows():
    a = pd.DataFrame(ROWS, pd.Index(list("xyz"), name="topic"), list("abcdefg"))
    for axis in (0, "topic"):
        pd.testing.assert_frame_equal(ci.align(a, -a.iloc[::-1, ::-1], axis=axis), a)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_rows_stay_sparse(kind):
    a, b = kind(ROWS), kind(-ROWS[::-1])
    for result in (ci.align(a, b, axis=0), ci.consensus([a, b], axis=0, reference=0).mean):
        assert type(result) is kind
        assert_allclose(result.toarray(), ROWS)


def test_dask_maps_stay_lazy():
    a, b = (da.from_array(maps, chunks=2) for maps in (MAPS, -MAPS[::-1]))
    assert ci.corr_index(a, b, axis=0) < 1e-20
    aligned = ci.align(a, b, axis=0)
    assert isinstance(aligned, da.Array)
    assert_allclose(aligned.compute(), MAPS)
    shuffled = labelled(-MAPS[::-1]).chunk(2)[:, ::-1].drop_vars("mode")
    assert_allclose(ci.align(labelled(MAPS), shuffled, axis="mode"), MAPS)


def test_each_factor_of_a_cp_model_has_the_axis():
    a, b = [ROWS, MAPS], [OTHER_ROWS, OTHER_MAPS]
    as_columns = [[columns(mode) for mode in model] for model in (a, b)]
    for skip_mode in (None, 1):
        found = ci.correlation(a, b, axis=0, skip_mode=skip_mode)
        assert_allclose(found, ci.correlation(*as_columns, skip_mode=skip_mode))
    weights, factors = ci.align(a, (np.ones(3), [mode[::-1] for mode in a]), axis=0)
    assert_allclose(weights, 1)
    assert ci.corr_index(a[::-1], (weights, factors[::-1]), axis=0) < 1e-20
    assert_allclose(factors[1], MAPS)
    assert ci.corr_index(a, CPTensor((np.ones(3), as_columns[0])), axis=0) < 1e-20


def test_an_estimator_knows_its_components():
    pca = PCA(3).fit(gaussian(np.random.default_rng(0), (30, 20)))
    assert_allclose(ci.align(-pca.components_, pca, axis=0), -pca.components_)
    assert ci.corr_index(pca.components_.reshape(3, 4, 5), pca, axis=0) < 1e-20


def test_a_vector_is_components_of_one_entry():
    assert_array_equal(ci.align([1, 5, 9], [8, 2, 4], axis=0, metric="euclidean"), [2, 4, 8])


def test_an_unmixing_matrix_keeps_its_components_first():
    expected = ci.amari_index(columns(MAPS), unmixing=columns(OTHER_MAPS).T)
    filters = labelled(OTHER_MAPS)[:, ::-1].transpose("lon", "lat", "mode")
    for a, w, axis in [
        (MAPS, OTHER_MAPS, 0),
        (MAPS, columns(OTHER_MAPS).T, 0),
        (columns(MAPS), columns(OTHER_MAPS).T, 1),
        (labelled(MAPS), filters, "mode"),
    ]:
        assert ci.amari_index(a, unmixing=w, axis=axis) == pytest.approx(expected)


def test_plots():
    def image(a, b, **options):
        return plot.similarity(a, b, ax=Figure().add_subplot(), **options).images[0].get_array()

    expected = image(columns(MAPS), columns(OTHER_MAPS))
    assert_allclose(image(MAPS, OTHER_MAPS, axis=0), expected)
    assert_allclose(image(MAPS, OTHER_MAPS, match=ci.match(MAPS, OTHER_MAPS, axis=0)), expected)
    ax = plot.stability([labelled(MAPS)] * 2, axis="mode", ax=Figure().add_subplot())
    assert {label.get_text() for label in ax.get_xticklabels()} == set("abc")


def test_the_warning_names_the_axis_that_silences_it():
    a, b = gaussian(np.random.default_rng(0), (2, 5, 200))
    with pytest.warns(UserWarning, match=r"axis=0.*A\.T"):
        ci.match(a, b)
    ci.match(a, b, axis=0)


def with_nan(array, cell):
    array = array.copy()
    array[cell] = np.nan
    return array


@pytest.mark.parametrize(
    ("a", "b", "axis", "message"),
    [
        (ROWS, ROWS, 2, r"axis=2 is out of range: A is 2-dimensional"),
        (ROWS, ROWS[:, :6], 0, r"A has shape \(7,\) and one of B has \(6,\)"),
        (MAPS, MAPS.swapaxes(1, 2), 0, r"A has shape \(4, 5\) and one of B has \(5, 4\)"),
        (MAPS, MAPS[..., None], 0, "must agree"),
        (labelled(MAPS), labelled(MAPS), "time", "its dimensions are 'mode', 'lat'"),
        (labelled(MAPS), labelled(MAPS).T, 0, "transpose one of them"),
        (labelled(MAPS), stacked(labelled(MAPS)), "mode", "stack or unstack"),
        (ROWS, with_nan(ROWS, (1, 5)), 0, "B has a NaN .* row 1, column 5"),
        (MAPS, with_nan(MAPS, (1, 2, 3)), 0, r"B has a NaN .* index \[1, 2, 3\]"),
        (MAPS[:0], MAPS, 0, "at least one row and one column"),
    ],
)
def test_what_does_not_fit_is_refused(a, b, axis, message):
    with pytest.raises(ValueError, match=message):
        ci.match(a, b, axis=axis)


def test_a_name_needs_named_dimensions():
    with pytest.raises(TypeError, match="the dimensions of B have no names"):
        ci.match(labelled(MAPS), MAPS, axis="mode")


@pytest.mark.parametrize("axis", [True, 0.0, (0, 1), [0]])
def test_an_axis_is_one_position_or_name(axis):
    with pytest.raises(TypeError, match="axis must be one position"):
        ci.corr_index(ROWS, ROWS, axis=axis)
