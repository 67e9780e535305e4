"""The plots show the right numbers, in the right places, under the right names."""

import doctest
import importlib
import itertools
import re
import tracemalloc

import corrindex_rs as ci
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from corrindex_rs import plot
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import I3, cosines, gaussian, rngs, run_python

NAMES = ["$x$", "_a", r"$\nonsense{$", "tab\there\n\0", "start" + "-" * 200 + "end", "50% & #1"]
WRITTEN = ["$x$", "_a", r"$\nonsense{$", r"tab\there\n\x00", "start------…-------end", "50% & #1"]
# A figure takes far longer to make than the numbers in it.
few = settings(max_examples=20)


def axes(**options):
    return Figure(**options).add_subplot()


def pixels(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def heat(ax):
    return ax.images[0].get_array().filled(np.nan)


def texts(labels):
    return [label.get_text() for label in labels]


def curves(ax):
    """The heights of the lines of A and then of B, each with its mean removed and up positive."""
    heights = -np.array([line.get_ydata() for line in ax.lines])
    return heights - heights.mean(1, keepdims=True)


def noisy_pair(rows=40, n=4, k=4, noise=0.1, is_complex=False):
    rng = np.random.default_rng(0)
    both = gaussian(rng, (rows, max(n, k)), is_complex)
    return both[:, :n], (noise * gaussian(rng, both.shape) - both)[:, :k][:, rng.permutation(k)]


@pytest.mark.parametrize("name", ["similarity", "components", "stability"])
def test_docstring(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"corrindex_rs.plot._{name}"))
    assert failed == 0 < attempted


@few
@given(rngs, st.booleans(), st.booleans(), st.sampled_from([None, 0.4]))
def test_the_heat_map_is_the_similarity_in_matched_order(rng, is_complex, signed, threshold):
    a, b = (gaussian(rng, (6, rng.integers(1, 9)), is_complex) for _ in "ab")
    m = ci.match(a, b, signed=signed, threshold=threshold)
    ax = axes()
    assert plot.similarity(a, b, ax=ax, signed=signed, threshold=threshold) is ax
    rows, columns = [*m.a, *m.unmatched_a], [*m.b, *m.unmatched_b]
    expected = cosines(a, b).real if signed else abs(cosines(a, b))
    assert_allclose(heat(ax), expected[np.ix_(rows, columns)], rtol=0, atol=1e-12)
    assert texts(ax.get_yticklabels()) == list(map(str, rows))
    assert texts(ax.get_xticklabels()) == list(map(str, columns))


def test_dead_components_come_last_and_are_counted():
    ax = plot.similarity(I3 * [0, 1, 1], I3[:, ::-1], ax=axes())
    assert_array_equal(heat(ax), [[1, 0, 0], [0, 1, 0], [np.nan] * 3])
    assert ax.get_ylabel() == "A: 2 matched, 1 dead"
    assert ax.get_xlabel() == "B: 2 matched, 1 unmatched"
    assert np.isnan(heat(plot.similarity(I3, 0 * I3, ax=axes()))).all()


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "spearman"},
        {"metric": "euclidean"},
        {"method": "column_max"},
        {"skip_mode": 1},
    ],
)
def test_the_diagonal_is_the_match_of_cp_models(options):
    rng = np.random.default_rng(0)
    a, b = ((np.arange(rank), list(gaussian(rng, (3, 8, rank)))) for rank in (5, 7))
    diagonal = heat(plot.similarity(a, b, ax=axes(), **options)).diagonal()
    expected = ci.match(a, b, **options).similarity
    assert_allclose(diagonal[: len(expected)], expected, rtol=0, atol=1e-12)


def test_a_given_match_is_used_and_must_fit():
    a, b = noisy_pair()
    swapped = ci.match(a, b[:, ::-1])
    ax = plot.similarity(a, b, ax=axes(), match=swapped, colorbar=False)
    assert_allclose(heat(ax), abs(cosines(a, b))[:, swapped.b])
    assert ax.figure.axes == [ax]
    for function in (plot.similarity, plot.components):
        with pytest.raises(ValueError, match="B has 3 components, but the match is of 4"):
            function(a, b[:, :3], ax=axes(), match=swapped)
        with pytest.raises(ValueError, match="row counts of A and B must agree"):
            function(a, b[1:], ax=axes(), match=swapped)
        with pytest.raises(ValueError, match="B has a NaN or infinite value at row 0, column 2"):
            function(a, b * [1, 1, np.nan, 1], ax=axes(), match=swapped)
        with pytest.raises(TypeError, match="threshold= has no effect"):
            function(a, b, ax=axes(), match=swapped, threshold=0.5)


@pytest.mark.parametrize(
    "options", [{"metric": "pearson"}, {"signed": True}, {"skip_mode": 0}, {"metric": "euclidean"}]
)
def test_a_given_match_brings_its_options(options):
    a, b = ([mode * [0, 1, 1, 1], mode + 20] for mode in noisy_pair())
    m = ci.match(a, b, **options)
    for again in ({}, options):
        image = heat(plot.similarity(a, b, ax=axes(), match=m, **again))
        assert_allclose(image.diagonal()[: len(m.a)], m.similarity, atol=1e-12)
    given, fresh = (
        plot.components(a, b, ax=axes(), **keywords)[0] for keywords in ({"match": m}, options)
    )
    assert_array_equal(curves(given), curves(fresh))
    with pytest.raises(ValueError, match=r"made with metric='\w+', not 'spearman'"):
        plot.similarity(a, b, ax=axes(), match=m, metric="spearman")


def test_a_given_match_is_joined_by_name():
    a, b = (pd.DataFrame(side, columns=list("wxyz")) for side in noisy_pair())
    m = ci.match(a, b)
    ax = plot.similarity(a, b.iloc[:, ::-1], ax=axes(), match=m)
    assert_allclose(heat(ax).diagonal(), m.similarity)
    assert texts(ax.get_xticklabels()) == list(m.to_frame().b)


@pytest.mark.parametrize(("n", "k"), [(1300, 1300), (1100, 2500), (2500, 3)])
def test_a_pooled_cell_is_the_largest_of_its_block(n, k):
    a, b = noisy_pair(12, n, k)
    m, ax = ci.match(a, b), axes()
    image = heat(plot.similarity(a, b, ax=ax, match=m))
    assert max(image.shape) < min(ax.figure.bbox.size) / 2
    best_first = np.argsort(-m.similarity, kind="stable") if k > 3 else slice(None)
    order = np.ix_([*m.a[best_first], *m.unmatched_a], [*m.b[best_first], *m.unmatched_b])
    whole = abs(cosines(a, b))[order]
    # Every value is a real entry, and not a blend of several.
    entries = np.sort(whole, None)
    assert_allclose(entries[entries.searchsorted(image - 1e-13)], image, rtol=0, atol=1e-12)
    assert image.max() == pytest.approx(whole.max(), abs=1e-12)
    if n == k:
        starts = np.arange(0, n, -(-n // len(image)))
        expected = np.maximum.reduceat(np.maximum.reduceat(whole, starts, 0), starts, 1)
        assert_allclose(image, expected, rtol=0, atol=1e-12)
    if k == 3:
        assert_allclose(image.max(0), whole.max(0), rtol=0, atol=1e-12)


@pytest.mark.parametrize("dpi", [50, 100])
def test_a_large_map_is_not_stored_and_hides_nothing(dpi):
    a, b = noisy_pair(128, 5000, 5000, noise=0)
    rng = np.random.default_rng(1)
    b[:, :300] = gaussian(rng, (128, 300))
    # One stray copy, far from the diagonal once the 300 poor pairs are last.
    b = np.column_stack([b, b[:, 2000]])
    tracemalloc.start()
    ax = plot.similarity(a, b, ax=axes(dpi=dpi, layout="constrained"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 5

    image, drawn = heat(ax), pixels(ax)
    diagonal = image.diagonal()
    assert (diagonal[: int(0.93 * len(diagonal))] > 0.999).all()
    assert (diagonal[int(0.95 * len(diagonal)) :] < 0.6).all()
    strong = np.argwhere(image > 0.999)
    assert sum(row != column for row, column in strong) >= 1
    yellow = mpl.colormaps["viridis"](1.0, bytes=True)[:3]
    for x, y in ax.transData.transform(strong[:, ::-1]).astype(int):
        around = drawn[::-1][y - 1 : y + 2, x - 1 : x + 2]
        assert (around == yellow).all(-1).any()


def name_labels():
    a = pd.DataFrame(noisy_pair(6, 6)[0], NAMES, NAMES)
    b = -a.iloc[::-1, ::-1]
    grid = plot.similarity(a, b, ax=axes())
    lanes = plot.components(a, b, ax=axes())
    bars = plot.stability([a, b], ax=axes())
    assert_allclose(heat(grid).diagonal(), 1)
    return [
        grid.get_xticklabels(),
        grid.get_yticklabels(),
        lanes.get_xticklabels(),
        bars.get_xticklabels(),
        lanes.get_yticklabels(),
    ]


@pytest.mark.parametrize("usetex", [False, True])
def test_names_stay_text(usetex):
    with mpl.rc_context({"text.usetex": usetex}):
        *plain, captions = groups = name_labels()
    for labels in plain:
        assert sorted(texts(labels)) == sorted(WRITTEN)
    assert texts(captions) == [f"{name} ↔ {name} (1.00)" for name in WRITTEN]
    for label in itertools.chain(*groups):
        assert not label.get_usetex()
        assert not label.get_parse_math()
        # Laying it out would raise for a broken formula, and warn for a control character.
        assert label.get_window_extent().width > 0


@pytest.mark.parametrize("count", [1, 16, 27, 28, 150])
def test_long_names_do_not_overlap(count):
    names = [f"a rather long name for number {at}" for at in range(count)]
    table = pd.DataFrame(noisy_pair(n=count)[0], columns=names)
    ax = plot.similarity(table, table, ax=axes(layout="constrained"))
    pixels(ax)
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) == count or count > 27
        assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))


@pytest.mark.parametrize("scale", [1e-300, -3, 1e300])
def test_a_rescaled_copy_lies_on_its_reference(scale):
    a, b = noisy_pair(noise=0)
    ax = axes()
    assert plot.components(a, scale * b, ax=ax) is ax
    references, estimates = np.split(curves(ax), 2)
    assert_allclose(estimates, references, atol=1e-12)
    assert_allclose(cosines(references.T, a - a.mean(0)).diagonal(), 1)
    for lane, line in enumerate(ax.lines[:4]):
        assert abs(line.get_ydata() - lane).max() < 0.5


def test_the_overlay_is_what_align_returns():
    a, b = noisy_pair(noise=0.5, is_complex=True)
    drawn = curves(plot.components(a, 1j * b, ax=axes())).reshape(2, 2, 4, -1)
    references, estimates = (drawn[:, 0] + 1j * drawn[:, 1]).swapaxes(1, 2)
    aligned = ci.align(a, 1j * b)
    scales = np.linalg.norm(references, axis=0) / np.linalg.norm(a - a.mean(0), axis=0)
    assert_allclose(estimates, (aligned - aligned.mean(0)) * scales, atol=1e-12)


def test_signs_and_offsets_follow_the_options():
    a = noisy_pair(n=1)[0]
    reference, estimate = curves(plot.components(a, -a, ax=axes(), signed=True))
    assert_allclose(estimate, -reference, atol=1e-12)
    shifted = plot.components(a, 50 - a, ax=axes(), metric="pearson")
    assert_allclose(*(line.get_ydata() for line in shifted.lines), atol=1e-12)
    for ax in plot.components([a, a], [-a, -a], ax=axes(), signed=True):
        assert_allclose(*curves(ax), atol=1e-12)


def test_each_mode_has_its_own_axes():
    a = [noisy_pair(rows, 3)[0] for rows in (5, 6, 7)]
    b = [-mode[:, ::-1] for mode in a]
    supplied = Figure().subplots(1, 3)
    assert list(plot.components(a, b, ax=supplied)) == list(supplied)
    divided = plot.components(a, b, ax=axes(), skip_mode=1)
    assert [ax.get_xlabel() for ax in divided] == ["mode 0", "mode 2"]
    for ax, rows in zip([*supplied, *divided], (5, 6, 7, 5, 7), strict=True):
        assert curves(ax).shape == (6, rows)
        assert_allclose(*np.split(curves(ax), 2), atol=1e-12)
    with pytest.raises(ValueError, match="ax holds 2 axes, for 3 modes"):
        plot.components(a, b, ax=supplied[:2])


def test_numbered_rows_give_the_x_axis():
    table = pd.DataFrame(I3, [700.0, 550.0, 400.0])
    ax = plot.components(table, table.iloc[::-1], ax=axes())
    assert_array_equal(ax.lines[0].get_xdata(), table.index)
    assert_allclose(*np.split(curves(ax), 2))


def test_what_is_not_paired_or_not_drawn_is_said():
    a, b = np.eye(4)[:, :3] * [1, 1, 0], np.eye(4)[:, [3, 1]]
    ax = plot.components(a, b, ax=axes(), threshold=0.5)
    assert texts(ax.get_yticklabels()) == ["0 (only in A)", "1 ↔ 1 (1.00)", "0 (only in B)"]
    assert (len(ax.lines), ax.get_ylabel()) == (4, "1 dead not drawn")

    a, b = noisy_pair(n=50, k=900, noise=0.5)
    m, ax = ci.match(a, b), plot.components(a, b, ax=axes())
    captions = texts(ax.get_yticklabels())
    assert (len(captions), ax.get_ylabel()) == (12, "12 of 900, best to worst")
    assert captions[0].startswith(f"{m.similarity.argmax()} ↔")
    assert captions[9].startswith(f"{m.similarity.argmin()} ↔")


def test_which_chooses_the_components():
    a = I3 * [1, 0, 1]
    ax = plot.components(a, I3, ax=axes(), which=[-1, 0])
    assert texts(ax.get_yticklabels()) == ["2 ↔ 2 (1.00)", "0 ↔ 0 (1.00)"]
    for which, message in ((3, "out of range"), (1, "is dead"), ([], "at least one")):
        with pytest.raises(ValueError, match=message):
            plot.components(a, I3, ax=axes(), which=which)


@few
@given(rngs, st.booleans(), st.booleans())
def test_each_bar_is_the_stability_and_the_mean_of_its_dots(rng, is_complex, is_model):
    def run(rank):
        modes = [gaussian(rng, (rows, rank), is_complex) for rows in (7, 5)]
        return (np.append(1, rng.integers(-1, 2, rank - 1)), modes) if is_model else modes[0]

    runs = [run(rank) for rank in rng.integers(1, 6, rng.integers(1, 5))]
    found, ax = ci.consensus(runs), axes()
    assert plot.stability(found if is_complex else iter(runs), ax=ax) is ax
    expected = found.stability[list(map(int, texts(ax.get_xticklabels())))]
    assert_array_equal(expected, np.sort(found.stability)[::-1])
    assert_array_equal([bar.get_height() for bar in ax.patches], expected)
    dots = ax.collections[0].get_offsets()[:, 1].reshape(len(runs), -1)
    assert_allclose(dots.mean(0), expected, rtol=0, atol=1e-12)


def test_many_components_become_a_curve_whose_band_keeps_one_lapse():
    a, b = noisy_pair(64, 900, 900)
    found = ci.consensus([a, b, a[:, 1:]])
    ax = plot.stability(found, ax=axes())
    assert_array_equal(ax.lines[0].get_ydata(), np.sort(found.stability)[::-1])
    lowest = ax.patches[0].get_data().baseline
    assert lowest[-1] == 0
    assert lowest[:-1].min() > 0.9


def test_bad_axes_and_batches_are_refused():
    with pytest.raises(TypeError, match="one matplotlib Axes, not Figure"):
        plot.stability([I3], ax=Figure())
    with pytest.raises(TypeError, match="Axes or several, not Figure"):
        plot.components(I3, I3, ax=Figure())
    with pytest.raises(ValueError, match="takes no batch"):
        plot.similarity(np.ones((2, 3, 3)), I3, ax=axes())


def test_pyplot_is_loaded_only_for_a_new_figure_and_no_setting_changes():
    code = """
        import io, sys
        assert "matplotlib" not in sys.modules
        import matplotlib as mpl
        from matplotlib.figure import Figure

        def draw(new_axes):
            one = [[1.0]]
            return [
                ci.plot.similarity(one, one, ax=new_axes()),
                ci.plot.components([one, one], [one, one], ax=new_axes())[0],
                ci.plot.stability([one], ax=new_axes()),
            ]

        before = mpl.rcParams.copy()
        for ax in draw(lambda: Figure().add_subplot()):
            ax.figure.savefig(io.BytesIO())
        print("matplotlib.pyplot" in sys.modules, mpl.rcParams == before)
        print([ax.figure.number for ax in draw(lambda: None)])
    """
    # An old matplotlib draws deprecation warnings from a new pyparsing.
    warnings = "error,ignore::DeprecationWarning"
    printed = run_python(code, MPLBACKEND="agg", PYTHONWARNINGS=warnings)
    assert printed.splitlines() == ["False True", "[1, 2, 3]"]


@pytest.mark.parametrize("size", [86, 5000])
@pytest.mark.parametrize("pairs", [1, 5, 14, 26])
def test_the_matched_names_of_a_catalogue_stay_legible(size, pairs):
    values = np.random.default_rng(0).random((96, size)) ** 4
    catalogue = pd.DataFrame(values, columns=[f"SBS{at}" for at in range(size)])
    found = catalogue.iloc[:, -3 * pairs :: 3].add_prefix("my ")
    for sides, axis in (((catalogue, found), "yaxis"), ((found, catalogue), "xaxis")):
        figure = Figure(layout="constrained")
        labels = getattr(ci.plot.similarity(*sides, ax=figure.add_subplot()), axis).get_ticklabels()
        figure.draw_without_rendering()
        assert [f"my {label.get_text()}" for label in labels] == found.columns.tolist()
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_categories_get_bars_and_the_axis_gets_its_name():
    table = pd.DataFrame({"f": [1, 2, -1]}, pd.Index(list("abc"), name="$mutation$"))
    ax = ci.plot.components(table, -2 * table, ax=Figure().add_subplot())
    heights = np.reshape([bar.get_height() for bar in ax.patches], (2, 3))
    np.testing.assert_allclose(heights / heights[0, 0], [[1, 2, -1]] * 2)
    assert (ax.get_xlabel(), len(ax.lines)) == ("$mutation$", 0)


@pytest.mark.parametrize(
    "years",
    [[2020, 2021], [2020.0, 2021.0, 2022.0], pd.period_range("2015", periods=8, freq="Y")],
)
def test_years_are_ticked_as_years(years):
    table = pd.DataFrame({"f": np.arange(len(years)) + 1}, pd.Index(years, name="year"))
    ax = ci.plot.components(table, table, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert all(re.fullmatch(r"20\d\d", label.get_text()) for label in ax.get_xticklabels())
    assert (ax.get_xlabel(), len(ax.patches)) == ("year", 0)


def test_plots_take_a_join_and_the_options_of_a_consensus():
    a, b = pd.Series({"x": 3, "y": 4}), pd.Series({"y": 4, "z": 3})
    found = ci.match(a, b, join="outer")
    image = ci.plot.similarity(a, b, match=found, ax=Figure().add_subplot()).images[0]
    assert image.get_array()[0, 0] == pytest.approx(0.64)
    assert len(ci.plot.components(a, b, join="outer", ax=Figure().add_subplot()).patches) == 6
    ax = ci.plot.stability([a, b], join="outer", ax=Figure().add_subplot())
    assert ax.patches[0].get_height() == pytest.approx(0.64)


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-11"]).astype("timestamp[ns][pyarrow]"),
        pd.Index(pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-11"]).date),
        pd.to_timedelta([0, 1, 10], "s"),
    ],
)
def test_times_are_spaced_as_they_fall(times):
    table = pd.DataFrame({"f": [1, 2, 3]}, times)
    ax = ci.plot.components(table, table, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert np.diff(ax.lines[0].get_xdata()).tolist() == [1, 9]
