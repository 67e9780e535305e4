"""What a `Consensus` holds and does, against NumPy and scikit-learn."""

import pickle
import sys

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import silhouette_samples
from support import I2, I3, gaussian, rngs, run_python, tensor


def noisy_runs(rng, truth, ranks, noise=0.2):
    return [
        (truth + noise * rng.random(truth.shape))[:, rng.permutation(truth.shape[1])[:rank]]
        for rank in ranks
    ]


def present_only(found):
    """Return the aligned runs with NaN where one lacks a component."""
    return np.where(found.partners[:, None] >= 0, found.aligned, np.nan)


def silhouettes(found, metric):
    runs, components = np.nonzero(found.partners >= 0)
    members = np.array(found.aligned)[runs, :, components]
    each = silhouette_samples(members, components, metric=metric)
    return np.bincount(components, each) / np.bincount(components)


@given(rngs, st.sampled_from(["cosine", "sqeuclidean", "euclidean"]), st.sampled_from([0.3, 3]))
def test_silhouettes_are_those_of_scikit_learn(rng, metric, noise):
    runs = noisy_runs(rng, rng.random((15, 5)) ** 3, [5, *rng.integers(2, 5, 6)], noise)
    found = ci.consensus(runs, metric=metric)
    expected = silhouettes(found, "cosine" if metric == "cosine" else "sqeuclidean")
    assert_allclose(found.silhouette, expected, atol=1e-12)
    assert_array_equal(found.support, (found.partners >= 0).mean(0))


def test_positive_noise_is_stable_but_has_no_silhouette():
    found = ci.consensus(np.random.default_rng(0).random((30, 200, 6)))
    assert found.stability.min() > 0.8
    assert abs(found.silhouette).max() < 0.1


@given(rngs)
def test_a_silhouette_ignores_signs_and_scales(rng):
    runs = noisy_runs(rng, rng.random((15, 4)) ** 3, [4] * 6)
    turned = [run * gaussian(rng, 4, True) for run in runs]
    assert_allclose(ci.consensus(turned).silhouette, ci.consensus(runs).silhouette, atol=1e-9)


def test_a_silhouette_needs_two_members_and_two_components():
    assert_array_equal(ci.consensus([I2]).silhouette, [0, 0])
    assert_array_equal(ci.consensus([I2[:, :1]] * 3).silhouette, [0])
    assert_array_equal(ci.consensus([np.ones((3, 2))] * 3).silhouette, [0, 0])


@given(rngs, st.sampled_from([0, 1e3, 1e9]), st.sampled_from([1, 1e-200, 1e200]))
def test_stability_under_a_distance_depends_only_on_the_shape_of_the_cloud(rng, offset, scale):
    centres = np.array([[0.0, 4, 9], [0, 1, -2]])
    draws = np.round(64 * (centres + 0.5 * gaussian(rng, (12, 2, 3)))) / 64
    found = ci.consensus((draws + offset) * scale, metric="euclidean", reference=0)
    others = (draws.sum(0) - draws) / 11
    between = ((draws.mean(0)[:, None] - draws.mean(0)[..., None]) ** 2).sum(0)
    expected = 1 - ((draws - others) ** 2).sum(1) / np.sort(between)[:, 1]
    assert_allclose(found.similarities, expected, atol=1e-13 + 1e-15 * offset)


def test_under_a_distance_lengths_count_and_the_origin_is_a_place_like_any_other():
    runs = [[[-0.01, 10, 20]], [[0.01, 14, 20]], [[0, 6, 20]]]
    found = ci.consensus(runs, metric="sqeuclidean", reference=0)
    assert_allclose(found.stability, [1, 0.76, 1], atol=1e-5)
    assert_allclose(ci.consensus([[[3], [4]], [[4], [3]]], metric="euclidean").stability, 0.96)


@given(rngs, st.integers(3, 9), st.sampled_from([np.asarray, sparse.csc_array]), st.booleans())
def test_the_median_and_intervals_are_over_the_runs_that_have_a_component(
    rng, count, kind, is_thin
):
    truth = np.zeros((400 if is_thin else 12, 4))
    truth[:12] = np.repeat(np.eye(4), 3, axis=0)
    runs = noisy_runs(rng, truth, [4, *rng.integers(2, 5, count)])
    for run in runs:
        run[12:] = run[rng.integers(12, size=2)] = 0
    dense = ci.consensus(runs, average="median", scale=False)
    found = ci.consensus(list(map(kind, runs)), average="median", scale=False)
    results = [found.mean, *found.interval(0.8)]
    assert all(sparse.issparse(result) == (kind is not np.asarray) for result in results)
    results = [sparse.csc_array(result).toarray() for result in results]
    in_solution = present_only(dense)[dense.groups == 0]
    has = ~np.isnan(in_solution).all((0, 1))
    assert_allclose(results[0][:, has], np.nanmedian(in_solution[..., has], 0), atol=1e-15)
    assert_allclose(results[1:], np.nanpercentile(present_only(dense), [10, 90], 0), atol=1e-15)


def test_a_scaled_median_has_the_norms_of_the_medoid():
    rng = np.random.default_rng(0)
    runs = [run * gaussian(rng, 4) for run in noisy_runs(rng, np.eye(9, 4), [4] * 7)]
    found = ci.consensus(runs, average="median")
    median = np.median(found.aligned, 0)
    norms = np.linalg.norm([runs[found.medoid], median], axis=1)
    assert_allclose(found.mean, median * norms[0] / norms[1])


@pytest.mark.parametrize("reference", [0, 1])
def test_the_interval_of_cp_models_has_the_form_of_the_mean(reference):
    modes = list(gaussian(np.random.default_rng(0), (3, 6, 2)))
    runs = [modes, (np.array([2.0, 4]), [modes[0] / [2, 4], *modes[1:]]), modes]
    found = ci.consensus(runs, reference=reference)
    for bound in found.interval():
        assert type(bound) is type(found.mean)
        assert_allclose(tensor(*bound[::-1]) if reference else tensor(bound), tensor(modes))


def test_an_interval_keeps_labels_and_takes_complex_numbers():
    table = pd.DataFrame(I2 + 0j, ["x", "y"], ["p", "q"])
    low, high = ci.consensus([table, table + 0.1j * I2[::-1]], reference=0).interval(1)
    pd.testing.assert_frame_equal(low, table / [1, 1] * np.where(I2, 1 / np.hypot(1, 0.1), 1))
    assert high.loc["x", "q"] == pytest.approx(0.1j / np.hypot(1, 0.1))


def test_min_support_leaves_out_rare_components():
    rng = np.random.default_rng(0)
    truth = gaussian(rng, (80, 3))
    runs = [np.c_[run, gaussian(rng, 80)] for run in noisy_runs(rng, truth, [3] * 7 + [2] * 3)]
    every, found = (ci.consensus(runs, threshold=0.8, min_support=least) for least in (0, 0.7))
    kept = every.support >= 0.7
    assert (len(kept), kept.sum()) == (13, 3)
    assert_array_equal(found.partners, every.partners[:, kept])
    assert_array_equal(found.aligned, np.array(every.aligned)[..., kept])
    assert_allclose(found.mean, every.mean[:, kept])
    assert_allclose(found.stability, every.stability[kept])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("average", ["mean", "median"])
def test_memory_follows_the_components_that_are_kept(average):
    """With all their junk, the aligned runs would take 230 MB."""
    code = f"""
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

        runs = rng.standard_normal((120, 1000, 4))
        runs[..., :2] = runs[0, :, :2] + 0.1 * runs[..., :2]
        before = peak()
        found = ci.consensus(runs, threshold=0.8, min_support=0.5, average={average!r})
        assert found.aligned.shape == (120, 1000, 2)
        print(peak() - before)
    """
    assert int(run_python(code)) < 50e6


def test_min_support_keeps_the_names_of_a_reference():
    reference = pd.DataFrame(I3, columns=list("abc"))
    found = ci.consensus([I3[:, 1:]] * 2, reference=reference, min_support=0.5)
    assert found.to_frame().index.tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 2}, "from 0 to 1, not 2"),
        ({"min_support": np.nan}, "from 0 to 1, not NaN"),
        ({"min_support": 0.9, "threshold": 0.5}, "leaves no component: the commonest is in 1 of 2"),
        ({"average": "mode"}, "average"),
        ({"reference": "first"}, "not the name of a run"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        ci.consensus([I2[:, :1], I2[:, 1:]], **options)


@pytest.mark.parametrize("level", [95, -0.1, np.nan])
def test_a_bad_level(level):
    with pytest.raises(ValueError, match="from 0 to 1"):
        ci.consensus([I2]).interval(level)


@given(rngs, st.booleans(), st.booleans(), st.booleans())
def test_apply_is_that_of_each_match_with_the_mean(rng, is_complex, is_model, flip):
    truth, runs = gaussian(rng, (2, 20, 4), is_complex), []
    for rank in [4, 3, 4, 2]:
        modes = truth[..., rng.permutation(4)[:rank]] * gaussian(rng, (2, 1, rank), is_complex)
        runs.append((gaussian(rng, rank, is_complex), list(modes)) if is_model else modes[0])
    found = ci.consensus(runs)
    courses = [gaussian(rng, (rank, 5)) for rank in [4, 3, 4, 2]]
    for run, course, result in zip(runs, courses, found.apply(courses, 0, flip=flip), strict=True):
        assert_allclose(result, ci.match(found.mean, run).apply(course, 0, flip=flip), atol=1e-12)


def test_apply_says_what_does_not_fit():
    found = ci.consensus([I2, I2])
    with pytest.raises(ValueError, match="X has 1 item, but it needs one for each of 2 runs"):
        found.apply([[1, 2]])
    with pytest.raises(ValueError, match=r"with run 1 as B: X has shape \(3,\)"):
        found.apply([[1, 2], [1, 2, 3]])
    with pytest.raises(TypeError, match="the runs have no names"):
        found.apply({"a": [1, 2]})


def test_named_runs():
    runs = {"poor": I3[:, :2], "good": I3, "other": -I3[:, ::-1]}
    found = ci.consensus(runs)
    assert (list(found.aligned), found.medoid) == (list(runs), "good")
    assert_array_equal(ci.consensus(runs, reference="other").mean, runs["other"])
    weights = found.apply({"other": [1, 2, 3], "good": [4, 5, 6], "poor": [7, 8]}, flip=False)
    np.testing.assert_equal(weights, {"poor": [7, 8, 0], "good": [4, 5, 6], "other": [3, 2, 1]})
    assert_array_equal(found.interval(), [I3, I3])
    with pytest.raises(ValueError, match="only one of them has 'poor'"):
        found.apply({"good": [1, 2, 3], "other": [1, 2, 3]})
    assert ci.consensus({7: I2, 0: I2[::-1]}, reference=0).mean.tolist() == I2[::-1].tolist()


def posterior():
    rng = np.random.default_rng(0)
    means = np.array([[0.0, 5, 9], [2, 0, 4]]) + 0.1 * gaussian(rng, (2, 6, 2, 3))
    orders = rng.permuted(np.broadcast_to([0, 1, 2], (2, 6, 3)), axis=-1)
    return np.take_along_axis(means, orders[:, :, None], -1), orders


def test_stacked_runs():
    draws, orders = posterior()
    found = ci.consensus(draws, metric="sqeuclidean")
    listed = ci.consensus(list(draws.reshape(12, 2, 3)), metric="sqeuclidean")
    assert_array_equal(found.aligned, np.reshape(listed.aligned, draws.shape))
    assert_array_equal(found.aligned[found.medoid], draws[found.medoid])
    assert (found.groups.shape, found.partners.shape) == ((2, 6), (2, 6, 3))
    assert_array_equal(found.apply(draws), found.aligned)
    assert (found.apply(orders) == orders[found.medoid]).all()
    covariances = orders[..., None, None] * I2
    assert (found.apply(covariances, axis=0) == covariances[found.medoid]).all()
    assert_allclose(found.interval(0.5), np.percentile(found.aligned, [25, 75], (0, 1)))
    by_rows = ci.consensus(draws.swapaxes(2, 3), metric="sqeuclidean", axis=-2, reference=(1, -1))
    assert (by_rows.apply(orders) == orders[1, -1]).all()
    assert_array_equal(by_rows.aligned[1, -1], draws[1, -1].T)


@pytest.mark.parametrize("axis", [None, "k"])
@pytest.mark.parametrize("last", [("x", "k"), ("k", "x")])
def test_a_labelled_stack(axis, last):
    draws, orders = posterior()
    coordinates = {"chain": ["a", "b"], "x": ["east", "north"], "k": [10, 20, 30]}
    array = xr.DataArray(draws, coordinates, ("chain", "draw", "x", "k"))
    array = array.transpose(..., *last) if axis else array
    found = ci.consensus(array, metric="sqeuclidean", axis=axis)
    expected = ci.consensus(draws, metric="sqeuclidean")
    xr.testing.assert_equal(found.aligned, array.copy(data=found.aligned.values))
    assert_array_equal(found.aligned.transpose(..., "x", "k"), expected.aligned)
    xr.testing.assert_allclose(found.mean, found.aligned.mean(["chain", "draw"]))
    xr.testing.assert_allclose(found.interval(1)[0], found.aligned.min(["chain", "draw"]))
    weights = xr.DataArray(orders, dims=("chain", "draw", "k"), coords={"chain": ["a", "b"]})
    assert (found.apply(weights[::-1], "k") == orders[found.medoid]).all()
    reference = array[0, 0].drop_vars("chain").sel(x=["north", "east"])
    placed = ci.consensus(array, metric="sqeuclidean", axis=axis, reference=reference)
    xr.testing.assert_equal(placed.aligned[0, 0], array[0, 0])
    xr.testing.assert_allclose(placed.mean, placed.aligned.mean(["chain", "draw"]))


def test_a_stack_of_any_kind():
    torch, da = pytest.importorskip("torch"), pytest.importorskip("dask.array")
    stack = np.random.default_rng(0).integers(9, size=(5, 7, 3))
    expected = ci.consensus(list(stack.astype(float)))
    tensor = torch.tensor(stack, dtype=torch.float32, requires_grad=True)
    for runs in (stack, np.asfortranarray(stack), np.ma.array(stack), tensor, da.from_array(stack)):
        assert_allclose(ci.consensus(runs).aligned, expected.aligned)


def test_draws_of_numbers_are_counted_by_chain_and_draw():
    draws = xr.DataArray(posterior()[0][:, :, 0], dims=("chain", "draw", "k"))
    found = ci.consensus(draws, metric="sqeuclidean", axis="k")
    assert (found.aligned.dims, found.mean.dims) == (draws.dims, ("k",))
    assert found.aligned.std(["chain", "draw"]).max() < 0.2


@pytest.mark.parametrize("runs", [np.zeros((0, 3, 2)), np.zeros((2, 0, 3, 2)), {}])
def test_no_runs(runs):
    with pytest.raises(ValueError, match="there are no runs"):
        ci.consensus(runs)


def test_it_prints_briefly_however_large():
    rng = np.random.default_rng(0)
    for runs in (rng.random((4000, 4, 3)), rng.random((3, 400, 300))):
        found = ci.consensus(runs)
        assert str(found) == repr(found)
        assert len(repr(found)) < 400
        assert len(found._repr_html_()) < 3000


def test_names_stay_text():
    name = "<script>\x1b[2J"
    found = ci.consensus({name: pd.DataFrame(I2, columns=[name, "b"])})
    assert "\x1b" not in repr(found)
    assert "<script" not in found._repr_html_()
    assert found._repr_html_().count("&lt;script&gt;") == 2
    assert found.to_frame().index.tolist() == [name, "b"]
    assert found.to_frame().columns.tolist() == ["stability", "silhouette", "support"]


def test_a_pickle_keeps_every_method():
    runs = {"a": pd.DataFrame(I2, columns=["p", "q"]), "b": pd.DataFrame(-I2, columns=["r", "s"])}
    found = pickle.loads(pickle.dumps(ci.consensus(runs)))
    weights = found.apply({"a": [1, 2], "b": pd.Series({"s": 4, "r": 3})})
    assert weights["b"].to_dict() == {"r": -3, "s": -4}
    pd.testing.assert_frame_equal(found.interval()[0], runs["a"])
