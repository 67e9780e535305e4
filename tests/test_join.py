"""Tables whose row labels differ."""

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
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
        pd.DataFrame(gaussian(rng, (9, 3)), rng.permutation(own)).rename_axis("gene")
        for own in (rows[:9], rows[3:])
    ]


def by_pandas(a, b, how):
    rows = [row for row in a.index if how == "outer" or row in b.index]
    rows += [row for row in b.index if how == "outer" and row not in a.index]
    return [table.reindex(rows, fill_value=0) for table in (a, b)]


def test_the_worked_example():
    a, b = pd.Series({"x": 3, "y": 4}), pd.Series({"y": 4, "z": 3})
    assert ci.match(a, b, join="inner").score == 1
    assert ci.match(a, b, join="outer").score == pytest.approx(0.64)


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
        sides = (xr.DataArray(own, dims=("gene", "part")).chunk(part=2) for own in (a, b))
        aligned = ci.align(*sides, join=how).compute().to_pandas().rename_axis(columns=None)
    else:
        aligned = ci.align(a, b, join=how)
    assert set(aligned.index) == set(b.index) | set(expected.index)
    assert (aligned.index.name, aligned.columns.tolist()) == ("gene", found.b.tolist())
    assert_allclose(aligned[: len(expected)], expected)
    factors = aligned.loc[b.index] / b[aligned.columns]
    assert_allclose(factors, np.broadcast_to(factors.iloc[0], factors.shape))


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
        (lambda a, b: [a, b.rename(str.upper)], "no row label is in every table"),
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
