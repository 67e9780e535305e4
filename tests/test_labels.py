"""Wherever both sides name an axis, the names decide, or an error says why they cannot."""

import corrindex_rs as ci
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import gaussian, polars, rngs

RNG = np.random.default_rng(0)
PLAIN = pd.DataFrame(gaussian(RNG, (6, 3)))
SQUARE = xr.DataArray(gaussian(RNG, (4, 4)), dims=("channel", "component"))
STACK = xr.DataArray(gaussian(RNG, (2, 4, 4)))


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def lazy_data_array(frame):
    table = xr.DataArray(frame)
    return table.copy(data=da.from_array(table.values, 2))


def dask_frame(frame):
    # Dask cannot hold a MultiIndex of rows.
    return frame if frame.index.nlevels > 1 else dd.from_pandas(frame, 2, sort=False)


TYPES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.astype("Float64"),
    "xarray": xr.DataArray,
    "xarray on Dask": lazy_data_array,
    "Dask": dask_frame,
}
LABELS = {
    "words": lambda axis, n: pd.Index([f"{axis}{at}" for at in range(n)]),
    "default": lambda axis, n: pd.RangeIndex(n),
    "named": lambda axis, n: pd.RangeIndex(1, n + 1, name=axis),
    "dates": lambda axis, n: pd.date_range("2020", periods=n),
    "levels": lambda axis, n: pd.MultiIndex.from_arrays(
        [np.arange(n) // 2, np.arange(n) % 2], names=[f"{axis} major", f"{axis} minor"]
    ),
}
SIZES = {"m": 6, "p": 5, "n": 3, "k": 3}


def frame_of(table):
    table = table.to_pandas() if isinstance(table, xr.DataArray) else table
    return table.sort_index().sort_index(axis=1).to_numpy(float)


def pairs_of(found):
    return [found.score, *found.to_frame().astype(str).sort_values("a").iloc[:, :2].to_numpy().flat]


def drawn(function, *arguments):
    ax = function(*arguments, ax=Figure().add_subplot())
    return sorted(np.round(ax.images[0].get_array(), 9).flat) if ax.images else ax


def bars(runs):
    return [bar.get_height() for bar in drawn(ci.plot.stability, runs).patches]


def captions(a, b):
    return sorted(label.get_text() for label in drawn(ci.plot.components, a, b).get_yticklabels())


def cp(weights, *factors):
    weights = weights.compute() if hasattr(weights, "compute") else weights
    return weights[0] if isinstance(weights, xr.DataArray) else weights.iloc[0], list(factors)


# Each call, and the axes of its arguments. A result that is laid out like an argument is sorted.
CALLS = {
    "corr_index": ("mn mk", ci.corr_index),
    "correlation": ("mn mk", lambda a, b: np.sort(ci.correlation(a, b), None)),
    "neighbors": ("mn mk", lambda a, b: np.sort(ci.neighbors(a, b, k=2).similarity)),
    "nearest": ("mn mk", lambda a, b: np.sort(ci.nearest(a, b)[1::2])),
    "match": ("mn mk", lambda a, b: pairs_of(ci.match(a, b, metric="euclidean"))),
    "align": ("mn mk", lambda a, b: frame_of(ci.align(a, b))),
    "amari": ("mn mk", ci.amari_index),
    "moreau_macchi": ("mn mk", ci.moreau_macchi_index),
    "comon": ("mn km", lambda a, w: ci.comon_index(a, unmixing=w)),
    "minimum_distance": ("mn km", lambda a, w: ci.minimum_distance_index(a, unmixing=w)),
    "residual": ("mp mn np mp", lambda x, w, h, by: ci.residual_error(x, w, h, weights=by)),
    "factorization": ("mp mn np mk kp", lambda *all: ci.factorization_errors(*all)[:4]),
    "pairwise": ("mn mk mk", lambda *runs: ci.pairwise(runs)),
    "consensus": ("mn mk mk", lambda *runs: np.sort(ci.consensus(runs).stability)),
    "cp index": ("mn pn mk pk", lambda a, b, c, d: ci.corr_index([a, b], [c, d])),
    "cp match": (
        "mn pn 1k mk pk",
        lambda a, b, *parts: pairs_of(ci.match([a, b], cp(*parts), weight_penalty=True)),
    ),
    "cp align": ("mn pn mk pk", lambda a, b, c, d: frame_of(ci.align([a, b], [c, d])[1])),
    "degeneracy": ("1n mn pn", lambda *parts: ci.degeneracy(cp(*parts))),
    "tensorly index": ("mn pn mk pk", lambda *f: ci.compat.correlation_index(f[:2], f[2:])),
    "congruence": ("mn mk", lambda a, b: ci.compat.congruence_coefficient(a, b)[0]),
    "tlviz": ("mn pn 1k mk pk", lambda *f: ci.compat.factor_match_score(f[:2], cp(*f[2:]))),
    "picard": ("km mn", ci.compat.amari_distance),
    "heat map": ("mn mk", lambda a, b: drawn(ci.plot.similarity, a, b)),
    "overlay": ("mn mk", captions),
    "bars": ("mn mk mk", lambda *runs: bars(runs)),
}


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=15)
@given(st.data(), rngs)
def test_shuffling_any_labelled_axis_changes_no_result(name, data, rng):
    axes, call = CALLS[name]
    labels = {a: data.draw(st.sampled_from(list(LABELS.values())))(a, n) for a, n in SIZES.items()}
    labels["1"] = [0]
    frames = [
        pd.DataFrame(gaussian(rng, (len(labels[r]), len(labels[c]))), labels[r], labels[c])
        for r, c in axes.split()
    ]
    expected = call(*frames)
    for at, frame in enumerate(frames):
        for axis in (0, 1):
            if data.draw(st.booleans()):
                frame = frame.take(rng.permutation(frame.shape[axis]), axis)
        frames[at] = TYPES[data.draw(st.sampled_from(list(TYPES)))](frame)
    found = call(*frames)
    if name in ("match", "cp match", "overlay"):
        assert found == pytest.approx(expected)
    else:
        assert_allclose(found, expected, rtol=1e-9)


def test_row_numbers_are_labels_only_where_they_can_be():
    shuffled = PLAIN.sample(frac=1, random_state=0)
    assert ci.corr_index(PLAIN, shuffled) == ci.corr_index(shuffled, PLAIN) == 0
    pd.testing.assert_frame_equal(ci.align(PLAIN, shuffled), PLAIN)
    for other in (list("fedcba"), range(12, 6, -1)):
        assert ci.corr_index(PLAIN, PLAIN.set_axis(other)) == 0
    with pytest.raises(ValueError, match="only A has 0; only B has 6"):
        ci.corr_index(PLAIN, PLAIN.set_axis(range(1, 7)))
    with pytest.raises(ValueError, match="none is shared"):
        ci.corr_index(PLAIN.rename_axis("id"), PLAIN.set_axis(range(6, 12)))
    with pytest.raises(ValueError, match="run 2 has no row labels"):
        ci.pairwise([PLAIN, shuffled, PLAIN.to_numpy()])


def test_a_dask_frame_is_a_table():
    table = PLAIN.set_axis(list("fbdace"))
    assert ci.corr_index(table, dd.from_pandas(table, 2)) == 0
    assert ci.corr_index(table[0], dd.from_pandas(table, 2)[0]) == 0
    pd.testing.assert_frame_equal(ci.align(table, dd.from_pandas(table, 2)), table)


@pytest.mark.parametrize("function", [ci.match, ci.align, ci.correlation, ci.amari_index])
def test_a_dask_array_keeps_its_mask(function):
    masked = da.ma.masked_equal(da.from_array(PLAIN.to_numpy(), 2), PLAIN.iloc[4, 1])
    with pytest.raises(ValueError, match="B has a masked value at row 4, column 1"):
        function(PLAIN, masked)


def test_component_names_join_a_models_parts():
    w, h = PLAIN.set_axis(list("xyz"), axis=1), PLAIN[::-1].set_axis(list("xyz"), axis=1)
    weights = pd.Series([1.0, 2, 3], list("xyz"))
    model = weights[::-1], [w, h[["z", "x", "y"]]]
    assert ci.match((weights, [w, h]), model, weight_penalty=True).score == 1
    pd.testing.assert_series_equal(ci.align((weights, [w, h]), model)[0], weights)
    assert ci.corr_index([w, h], ([1, 1, 1], model[1])) == 0
    with pytest.raises(ValueError, match="the weight vector of B has no component labels"):
        ci.corr_index([w, h], ([1, 2, 3], model[1]))
    with pytest.raises(ValueError, match="component labels differ: only mode 0 of B has 'x'"):
        ci.corr_index([w, h], [w, h.rename(columns={"x": "q"})])


@pytest.mark.parametrize("names", [list("xyz"), None])
def test_polars_has_only_column_names(names):
    pl = polars()
    w, h = (pl.DataFrame(gaussian(RNG, (5, 3)), names) for _ in "wh")
    assert ci.corr_index([w, h], [w, h[h.columns[::-1]]]) == 0
    x = pl.DataFrame(w.to_numpy() @ h[:3].to_numpy(), names)
    assert ci.residual_error(x[x.columns[::-1]], w, h[:3]) < 1e-14


def test_a_list_of_series_is_joined():
    rows = [PLAIN.set_axis(list("xyz"), axis=1).iloc[at] for at in range(6)]
    assert ci.corr_index(PLAIN, [rows[0], *(row[::-1] for row in rows[1:])]) == 0
    assert ci.corr_index(PLAIN, rows[::-1]) == 0


def test_weights_along_one_axis():
    x = PLAIN.set_axis(list("xyz"), axis=1)
    weights, zeros = pd.Series([0, 0, 2], list("zyx")), (np.zeros((6, 1)), np.zeros((1, 3)))
    assert ci.residual_error(x, *zeros, weights=weights) == pytest.approx(2 * np.linalg.norm(x.x))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ci.corr_index(SQUARE, SQUARE.T),
        lambda: ci.match(SQUARE.to_pandas(), SQUARE.to_pandas().T),
        lambda: ci.corr_index(xr.DataArray(SQUARE.values), xr.DataArray(SQUARE.values).T),
        lambda: ci.corr_index(STACK, STACK.transpose("dim_0", "dim_2", "dim_1")),
        lambda: ci.nearest(SQUARE.chunk(2), SQUARE.T.chunk(2)),
        lambda: ci.pairwise([SQUARE, SQUARE, SQUARE.T]),
        lambda: ci.corr_index([SQUARE, SQUARE.rename(channel="time").T], [SQUARE] * 2),
        lambda: ci.amari_index(SQUARE, unmixing=SQUARE),
        lambda: ci.residual_error(SQUARE, SQUARE, np.eye(4), weights=SQUARE.T),
    ],
)
def test_swapped_dimensions_are_refused(call):
    with pytest.raises(ValueError, match=r"dimension of .* transpose one"):
        call()


def test_swapped_modes_are_refused():
    with pytest.raises(ValueError, match="put the modes in one order"):
        ci.corr_index(*([SQUARE, SQUARE.rename(channel="time")][::step] for step in (1, -1)))


def test_made_up_dimension_names_do_not_count():
    assert ci.corr_index(xr.DataArray(PLAIN.values), xr.DataArray(PLAIN.values.T).T) == 0
    assert_array_equal(ci.corr_index(STACK, xr.DataArray(STACK.values[1])) == 0, [False, True])
    assert ci.align(STACK, STACK).dims == STACK.dims
    grid = xr.DataArray(gaussian(RNG, (2, 2, 5, 3)))
    assert not ci.corr_index(grid, grid.transpose("dim_1", ...)).any()


def test_any_index_along_a_dimension_labels_it():
    table = SQUARE.assign_coords(gene=("channel", list("abcd"))).set_xindex("gene")
    assert ci.corr_index(table, table[::-1]) == 0


GENES = SQUARE.assign_coords(gene=("channel", list("abcd")))
STATIONS = SQUARE.assign_coords(lat=("channel", [0, 0, 5, 5]), lon=("channel", [1, 2, 1, 2]))


@pytest.mark.parametrize(
    "table",
    [
        GENES,
        GENES.chunk(2),
        STATIONS,
        SQUARE.assign_coords(channel=[4, 2, 7, 1]).drop_indexes("channel"),
    ],
)
@settings(max_examples=10)
@given(order=st.permutations(range(4)))
def test_a_coordinate_without_an_index_labels_the_rows(table, order):
    assert ci.corr_index(table, table[order]) == 0
    assert ci.corr_index(table.T, [row[order] for row in table.T]) == 0
    xr.testing.assert_allclose(ci.align(table, -table[order]), table)
    xr.testing.assert_allclose(ci.consensus([table, table[order]]).mean, table)
    assert ci.corr_index(table, table[order[:3]], join="inner") == 0
    with pytest.raises(ValueError, match="row labels differ"):
        ci.corr_index(table[:3], table[1:])


def test_of_several_coordinates_those_that_both_sides_have_count():
    both = GENES.assign_coords(depth=("channel", [0.1, 0.2, 0.3, 0.4]))
    frame = pd.DataFrame(SQUARE.values, list("abcd"))
    assert ci.corr_index(both, GENES[::-1]) == ci.corr_index(frame, GENES[::-1]) == 0
    assert ci.corr_index(frame.rename_axis("gene"), both[::-1]) == 0
    assert ci.corr_index(SQUARE.values, both) == 0
    with pytest.raises(ValueError, match="coordinates 'depth', 'gene' and no index"):
        ci.corr_index(frame, both)
    with pytest.raises(ValueError, match="row labels differ"):
        ci.corr_index(both, both[::-1].assign_coords(depth=both.depth.variable))


def test_a_coordinate_joins_components_only_if_the_other_mode_has_it():
    named = SQUARE.assign_coords(source=("component", list("wxyz")))
    assert ci.corr_index([SQUARE.values] * 2, [named, named[:, ::-1]]) == 0
    w, h = (SQUARE.assign_coords({key: ("component", RNG.random(4))}) for key in ("norm", "mean"))
    assert ci.corr_index([SQUARE.values] * 2, [w, h]) == 0


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([1.0, np.nan, 2, 3, 4, 5]),
        pd.Index(["a", pd.NA, *"bcde"], dtype="string"),
        pd.Index(["a", pd.NA, *"bcde"], dtype="string[pyarrow]"),
        pd.Index([2**60, pd.NA, *range(2**60 + 1, 2**60 + 5)], dtype="Int64"),
        pd.DatetimeIndex(["2020", None, "2021", "2022", "2023", "2024"]),
        pd.MultiIndex.from_arrays([pd.array(["a", pd.NA, *"bcde"], "string"), [0] * 6]),
    ],
)
def test_a_missing_label_is_a_label(labels):
    table = PLAIN.set_axis(labels)
    for order in ([5, 4, 3, 2, 1, 0], [1, 0, 2, 3, 4, 5]):
        assert ci.corr_index(table, table.iloc[order]) == 0
    assert ci.corr_index(table, table.iloc[4:0:-1], join="inner") == 0
    aligned = ci.align(table.iloc[:5], table.iloc[::-1], join="inner")
    assert ci.corr_index(table, aligned) < 1e-28


@given(rngs, st.permutations(["run", "subject"]))
def test_batches_are_joined_by_dimension_and_coordinate(rng, order):
    labels = {"run": list("abc"), "subject": [7, 8, 9], "row": list("wxyz")}
    a = xr.DataArray(gaussian(rng, (3, 3, 4, 2)), labels, (*labels, "component"))
    b = a.isel({dim: rng.permutation(a.sizes[dim]) for dim in a.dims}).transpose(*order, ...)
    assert_array_equal(ci.corr_index(a, b), np.zeros((3, 3)))
    xr.testing.assert_allclose(ci.align(a, -b), a)
    one = b.sel(subject=8, drop=True)
    assert_array_equal(ci.corr_index(a, one) == 0, [[False, True, False]] * 3)
    assert ci.align(a, one).dims == a.dims
    assert_array_equal(ci.corr_index(a, a.isel(run=[1])).max(1) == 0, [False, True, False])
    with pytest.raises(ValueError, match="batch labels differ"):
        ci.corr_index(a, b.assign_coords(run=list("abd")))
    with pytest.raises(ValueError, match="the batches' dimensions differ"):
        ci.corr_index(a, b.rename(run="seed"))


@pytest.mark.parametrize("convert", [lambda frame: frame, xr.DataArray])
def test_align_keeps_the_levels_of_columns(convert):
    columns = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["run", "number"])
    table = PLAIN.set_axis(columns, axis=1)

    def names(a, b):
        aligned = ci.align(a, convert(b))
        return getattr(aligned, "to_pandas", lambda: aligned)().columns

    pd.testing.assert_index_equal(names(PLAIN, table.iloc[:, ::-1]), columns)
    assert list(names(PLAIN.add_prefix("c"), table.iloc[:, 1:])) == [("c0", ""), *columns[1:]]
