"""Tables whose row labels differ."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from corrindex_rs._interop import shared_stretch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from support import gaussian, rngs

CALLS = {
    "corr_index": ci.corr_index,
    "correlation": ci.correlation,
    "nearest": lambda a, b, **join: ci.nearest(a, b, metric="pearson", **join).a_similarity,
    "neighbors": lambda a, b, **join: ci.neighbors(a, b, **join).similarity,
    "match": lambda a, b, **join: ci.match(a, b, metric="spearman", **join).score,
    "chance": lambda a, b, **join: ci.chance(a, b, draws=5, **join).expected,
    "pairwise": lambda a, b, **join: ci.pairwise([a, b], **join),
    "consensus": lambda a, b, **join: ci.consensus([a, b], **join).mean,
    "chunks": lambda a, b, **join: ci.correlation_from_chunks([(a, b)], **join),
    "amari": ci.amari_index,
    "unmixing": lambda a, b, **join: ci.comon_index(a, unmixing=b.T, **join),
}


def tables(seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.Index(list("abcdefghijkl"), name="gene")
    return [
        pd.DataFrame(gaussian(rng, (9, 3)), rng.permutation(genes)).rename_axis("gene")
        for genes in (rows[:9], rows[3:])
    ]


def by_pandas(a, b, how):
    rows = [row for row in a.index if how == "outer" or row in b.index]
    rows += [row for row in b.index if how == "outer" and row not in a.index]
    return [table.reindex(rows, fill_value=0) for table in (a, b)]


def test_the_worked_example():
    a, b = pd.Series({"w": 12, "x": 3, "y": 4}), pd.Series({"x": 3, "y": 4, "z": 12})
    assert ci.match(a, b, join="inner").score == 1
    assert ci.match(a, b, join="outer").score == pytest.approx(25 / 169)


@pytest.mark.parametrize("name", CALLS)
def test_every_call_joins_as_pandas_would(name):
    a, b = tables()
    for how in ("inner", "outer"):
        assert_allclose(CALLS[name](a, b, join=how), CALLS[name](*by_pandas(a, b, how)))
    with pytest.raises(ValueError, match=r'labels differ.*join="inner".*join="outer"'):
        CALLS[name](a, b)
    with pytest.raises(ValueError, match="join must be one of"):
        CALLS[name](a.to_numpy(), b.to_numpy(), join="left")


@given(rngs, st.sampled_from(["inner", "outer"]), st.booleans())
def test_align_drops_no_row_of_b(rng, how, lazy):
    a, b = tables(rng)
    left, right = by_pandas(a, b, how)
    found = ci.match(left, right)
    expected = ci.align(left, right)
    if lazy:
        sides = (xr.DataArray(side, dims=("gene", "part")).chunk(part=2) for side in (a, b))
        aligned = ci.align(*sides, join=how).compute().to_pandas().rename_axis(columns=None)
    else:
        aligned = ci.align(a, b, join=how)
    assert set(aligned.index) == set(b.index) | set(expected.index)
    assert (aligned.index.name, aligned.columns.tolist()) == ("gene", found.b.tolist())
    assert_allclose(aligned[: len(expected)], expected)
    factors = aligned.loc[b.index] / b[aligned.columns]
    assert_allclose(factors, np.broadcast_to(factors.iloc[0], factors.shape))


SERIES = [
    pd.RangeIndex(5, 95, 3),
    pd.Index(np.arange(30) ** 2),
    pd.date_range("2020", periods=30, freq="h", tz="UTC"),
    pd.timedelta_range("1s", periods=30, freq="s"),
]


@given(rngs, st.sampled_from(SERIES), st.sampled_from(["inner", "outer"]), st.booleans())
def test_stretches_of_one_series_are_joined_as_any_labels_are(rng, series, how, has_gap):
    spans = [series[rng.integers(3) * 4 : 30 - rng.integers(3) * 4] for _ in "ab"]
    if has_gap:
        spans[1] = spans[1].delete(12)
    assert (shared_stretch(*spans) is None) == has_gap
    a, b = (pd.DataFrame(gaussian(rng, (len(span), 3)), span) for span in spans)
    # Labels that are objects take the general way.
    as_objects = [table.set_axis(table.index.astype(object)) for table in (a, b)]
    assert_allclose(ci.correlation(a, b, join=how), ci.correlation(*as_objects, join=how))
    found, expected = ci.align(a, b, join=how), ci.align(*as_objects, join=how)
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected)
    assert not np.shares_memory(found, b)


def test_each_mode_of_a_cp_model_is_joined():
    (a, b), (c, d) = tables(), tables(1)
    (e, f), (g, h) = by_pandas(a, b, "inner"), by_pandas(c, d, "inner")
    assert ci.corr_index([a, c], [b, d], join="inner") == ci.corr_index([e, g], [f, h])
    aligned = ci.align([a, c], [b, d], join="inner")
    assert_allclose((aligned[0] @ aligned[1].T).loc[b.index, d.index], b @ d.T)


def test_many_runs_keep_what_all_share():
    a, b = tables()
    found = ci.consensus([a, b, b.drop("e")], join="inner")
    assert sorted(found.mean.index) == list("dfghi")
    assert len(ci.consensus([a, b], reference=a[:4], join="outer").mean) == 12


def test_row_numbers_are_labels_for_a_filtered_table():
    a = pd.DataFrame(gaussian(np.random.default_rng(0), (9, 3)))
    for part in (a[a[0] > 0], a[:5], a[4:]):
        assert ci.corr_index(a, part, join="inner") < 1e-30


def test_large_integers_are_not_shifted_before_they_gain_zeros():
    a, b = pd.Series({"x": 2**60, "y": 2**60}), pd.Series({"x": 1, "y": 1, "z": 0})
    assert ci.match(a, b, metric="pearson", join="outer").score == 1


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (lambda a, b: [a, b, b.drop(a.index, errors="ignore")], "no row label is in every table"),
        (lambda a, b: [a, pd.concat([b, b[:1]])], "run 1 repeats"),
        (lambda a, b: [a, b, da.ones((9, 3))], "run 2 has no row labels"),
    ],
)
def test_what_cannot_be_joined(runs, message):
    with pytest.raises(ValueError, match=message):
        ci.pairwise(runs(*tables()), join="inner")


def test_a_component_in_rows_that_are_not_shared_is_kept():
    a = pd.DataFrame({"u": [1.0, 2]}, list("xy"))
    b = pd.DataFrame({"only": [0, 0, 7.0], "p": [1.0, 2, 0]}, list("xyw"))
    pd.testing.assert_frame_equal(ci.align(a, b, join="inner"), b[["p", "only"]])
    pd.testing.assert_frame_equal(ci.match(a, b, join="inner").apply(b), b[["p", "only"]])
    lazy = xr.DataArray(b).chunk(dim_1=1)
    assert_allclose(ci.align(a, lazy, join="inner"), b[["p", "only"]])
    w, h = ci.align([a, np.ones((2, 1))], [b, np.eye(2)], join="inner")
    assert_allclose(w.to_numpy() @ h.T, b)


@pytest.mark.parametrize("how", ["exact", "inner", "outer"])
def test_missing_labels_are_equal_within_tuples_too(how):
    labels = pd.MultiIndex.from_tuples([("x", 1.5), ("y", 2.5), ("z", np.nan)])
    a = pd.Series([1.0, 2, 3], labels)
    b = a * [1, 1, -9]
    assert ci.match(a, b[::-1], join=how).score == pytest.approx(ci.match(a, b).score)


def test_whole_floats_join_row_numbers_and_other_levels_do_not():
    a, b = pd.Series([5.0, 1, 2, 3]), pd.Series([1.0, 2, 3, 9], [1.0, 2, 3, 4])
    assert ci.match(a, b, join="inner").score == 1
    with pytest.raises(ValueError, match="levels"):
        ci.align(a.set_axis(pd.MultiIndex.from_product([[1, 2]] * 2)), b, join="outer")


def test_an_outer_join_keeps_years_in_order():
    a, b = pd.Series([1, 2], [2001, 2002]), pd.Series([1, 2], [2000, 2001])
    assert ci.align(a, b, join="outer").index.tolist() == [2000, 2001, 2002]


@pytest.mark.parametrize("how", ["inner", "outer"])
def test_residuals(how):
    (x, w), h = tables(), pd.DataFrame(np.eye(3))
    joined = by_pandas(x, w, how)
    assert ci.residual_error(x, w, h, join=how) == pytest.approx(ci.residual_error(*joined, h))
    found = ci.factorization_errors(x, x, h, w, h, join=how)
    assert found[:4] == pytest.approx(
        ci.factorization_errors(joined[0], joined[0], h, joined[1], h)[:4]
    )


JOINS = ["exact", "inner", "outer"]


@pytest.mark.parametrize("name", CALLS)
def test_row_numbers_that_overlap_other_whole_numbers_are_labels(name):
    table = pd.DataFrame(gaussian(np.random.default_rng(0), (1000, 3)))
    head, tail = table.iloc[:900], table.iloc[100:]
    for a, b in [(head, tail), (tail, head), (head, tail.set_axis(tail.index.astype(float)))]:
        with pytest.raises(ValueError, match=r'labels differ.*join="inner".*\.to_numpy\(\)'):
            CALLS[name](a, b)
    shared = table.iloc[100:900]
    assert_allclose(CALLS[name](head, tail, join="inner"), CALLS[name](shared, shared), atol=1e-12)


@given(rngs, st.integers(0, 9), st.integers(0, 9))
def test_tables_never_go_by_position_after_dropna(rng, row_of_a, row_of_b):
    table = pd.DataFrame(gaussian(rng, (10, 3)))
    a, b = table.copy(), table.copy()
    a.iloc[row_of_a, 0] = b.iloc[row_of_b, 1] = np.nan
    a, b = a.dropna(), b.dropna()
    assert ci.corr_index(a, b, join="inner") < 1e-28
    if row_of_a != row_of_b:
        with pytest.raises(ValueError, match="row labels differ"):
            ci.corr_index(a, b)


@pytest.mark.parametrize("labels", [range(1990, 1996), np.arange(6) / 2, range(-6, 0)])
def test_years_and_times_beside_row_numbers_go_by_position(labels):
    table = pd.DataFrame(gaussian(np.random.default_rng(0), (6, 3)))
    assert ci.corr_index(table, table.set_axis(labels)) == 0


@pytest.mark.parametrize("how", JOINS)
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("spelling", ["E", " e", "e\t"])
def test_another_spelling_of_a_label_is_refused(name, how, spelling):
    a, b = tables()
    with pytest.raises(ValueError, match="only in letter case or surrounding spaces") as caught:
        CALLS[name](a, b.rename({"e": spelling}), join=how)
    assert repr(spelling) in str(caught.value)
    assert "join=" not in str(caught.value)


@pytest.mark.parametrize("how", JOINS)
def test_spellings_are_compared_in_levels_in_bytes_and_between_later_runs(how):
    a, b = tables()
    in_levels = [pd.concat({"EEG": table}) for table in (a, a.rename({"e": "E"}))]
    in_bytes = [table.rename(str.encode) for table in (a, a.rename({"e": "E"}))]
    for runs in (in_levels, in_bytes, [a, b, b.rename({"l": "L"})]):
        with pytest.raises(ValueError, match="letter case"):
            ci.pairwise(runs, join=how)


def test_vocabularies_that_tell_spellings_apart_are_joined_as_they_stand():
    a = pd.Series({"the": 1, "The": 2, " the": 3, "Apple": 9})
    b = pd.Series({"The": 2, "the": 1, " the": 3, "apple": 7})
    assert ci.corr_index(a, b, join="inner") == 0


@pytest.mark.parametrize("how", JOINS)
@pytest.mark.parametrize("name", CALLS)
def test_a_join_with_no_shared_label_is_refused(name, how):
    a, b = tables()
    with pytest.raises(ValueError, match="none is shared") as caught:
        CALLS[name](a, b.rename("gene {}".format), join=how)
    assert "join=" not in str(caught.value)


def test_an_outer_join_needs_only_a_chain_of_shared_labels():
    a, b = tables()
    only_in_b = b.drop(a.index, errors="ignore")
    assert ci.pairwise([a, only_in_b, b], join="outer")[0, 1] == 1
    renamed = a.rename("gene {}".format)
    with pytest.raises(ValueError, match=r"none is shared: run 0 .* run 2"):
        ci.pairwise([a, b, renamed, renamed], join="outer")


COMPARISONS = {
    "corr_index": ci.corr_index,
    "correlation": ci.correlation,
    "nearest": ci.nearest,
    "neighbors": ci.neighbors,
    "match": ci.match,
    "align": ci.align,
    "chance": ci.chance,
    "pairwise": lambda a, b, **options: ci.pairwise([a, b], **options),
    "consensus": lambda a, b, **options: ci.consensus([a, b], **options),
    "cp": lambda a, b, **options: ci.match([a, np.eye(3)], [b, np.eye(3)], **options),
    "plot": lambda a, b, **options: ci.plot.similarity(a, b, ax=Figure().add_subplot(), **options),
}


@pytest.mark.parametrize("name", COMPARISONS)
@pytest.mark.parametrize(("metric", "fewest"), [("cosine", 2), ("pearson", 3), ("spearman", 3)])
def test_a_join_must_leave_rows_enough_for_the_metric(name, metric, fewest):
    a, _ = tables()
    with pytest.raises(ValueError, match=rf"leaves {fewest - 1} rows? of the 9 in .* too few"):
        COMPARISONS[name](a, a[: fewest - 1], metric=metric, join="inner")
    two_components = a.iloc[:, :2]
    assert (
        ci.corr_index(two_components, two_components[:fewest], metric=metric, join="inner") < 1e-28
    )


@pytest.mark.parametrize("name", [name for name in [*COMPARISONS, "chunks"] if name != "cp"])
def test_a_join_that_leaves_rows_on_which_anything_matches_warns(name):
    a, _ = tables()
    call = COMPARISONS.get(name, CALLS["chunks"])
    with pytest.warns(UserWarning, match="join leaves only 2 rows of 9, and among 3 components"):
        call(a, a[:2], join="inner")


def test_one_shared_row_is_enough_for_a_distance():
    a, _ = tables()
    assert ci.match(a, a.iloc[:1, ::-1], metric="euclidean", join="inner").b.tolist() == [2, 1, 0]
