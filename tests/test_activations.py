"""Long columns, sparse matrices and chunks of rows give the dense float64 answer."""

import itertools
import sys

import corrindex_rs as ci
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import workloads
from corrindex_rs._input import operands
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from support import assert_certified, cosines, gaussian, index_of, rngs, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc")
METRICS = ["cosine", "pearson", "spearman"]


def definition(a, b, metric, precision=float):
    """The correlations, with NaN for a dead column."""
    a, b = (x.astype(np.result_type(float, x)) for x in (a, b))
    if metric == "spearman":
        a, b = (rankdata(x, axis=0) for x in (a, b))
    a, b = (x.astype(np.result_type(precision, x), copy=False) for x in (a, b))
    if metric != "cosine":
        a, b = (x - x[0] - (x - x[0]).mean(0) for x in (a, b))
    with np.errstate(invalid="ignore"):
        return cosines(a, b)


def assert_all_calls_agree(given, dense, metric):
    c = definition(*dense, metric)
    rows, columns = (np.flatnonzero(~np.isnan(c).all(axis)) for axis in (1, 0))
    s = abs(c[np.ix_(rows, columns)])
    assert ci.corr_index(*given, metric=metric) == pytest.approx(index_of(s), abs=1e-12)
    found = ci.nearest(*given, metric=metric)
    assert_allclose(found.a_similarity[rows], s.max(1), rtol=0, atol=1e-12)
    # Nearer to 1, distances decide, which this product cannot show.
    is_far = s.max(0) < 1 - 1e-9
    first_best = rows[(s >= s.max(0) - 1e-14).argmax(0)]
    # NumPy's own rounding can span more than a tie does, so more digits settle any disagreement.
    for at in np.flatnonzero(is_far & (found.b_to_a[columns] != first_best)):
        sides = dense[0][:, rows], dense[1][:, columns[[at]]]
        precise = abs(definition(*sides, metric, np.longdouble))[:, 0]
        first_best[at] = rows[(precise >= precise.max() - 1e-14).argmax()]
    assert_array_equal(found.b_to_a[columns[is_far]], first_best[is_far])
    assert_allclose(found.b_similarity[columns], s.max(0), rtol=0, atol=1e-12)
    pairs = ci.neighbors(*given, k=3, metric=metric)
    assert_allclose(pairs.similarity, -np.sort(-s)[:, :3].ravel(), rtol=0, atol=1e-12)
    assert_allclose(pairs.correlation, c[pairs.a, pairs.b], rtol=0, atol=1e-12)
    matched = ci.match(*given, metric=metric)
    assert matched.similarity.sum() == pytest.approx(s[ci.assign(s)].sum(), abs=1e-10)
    assert_allclose(matched.correlation, c[matched.a, matched.b], rtol=0, atol=1e-12)


def with_odd_columns(matrix):
    """Make its first columns empty, constant and nearly constant."""
    matrix[:, 0], matrix[:, 1], matrix[:, 2] = 0, 3, 3
    matrix[1::7, 2] += 2.0**-20
    return matrix


@pytest.fixture(scope="module")
def long_pair():
    return list(map(with_odd_columns, workloads.activations(np.random.default_rng(0), 8200, 300)))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("layout", ["rows", "columns", "mapped", "strided", "sparse"])
def test_long_columns(long_pair, tmp_path, layout, metric):
    def laid_out(matrix, name):
        np.save(tmp_path / name, matrix)
        return {
            "rows": lambda: matrix,
            "columns": lambda: np.asfortranarray(matrix),
            "mapped": lambda: np.load(tmp_path / name, mmap_mode="r"),
            "strided": lambda: matrix[::-1].repeat(2, 1)[::-1, ::2],
            "sparse": lambda: sp.csr_array(matrix),
        }[layout]()

    assert_all_calls_agree(list(map(laid_out, long_pair, ["a.npy", "b.npy"])), long_pair, metric)


def test_long_columns_keep_a_tiny_index_and_can_be_aligned(long_pair):
    a = long_pair[0][:, 3:].astype(float)
    unit = workloads.unit(a - a.mean(0))
    b = -(unit + 1e-10 * workloads.gaussian(np.random.default_rng(0), *a.shape))[:, ::-1]
    assert ci.corr_index(a, b, metric="pearson") == pytest.approx(0.5e-20, rel=1e-2)
    assert ci.corr_index(a, 2 * a[:, ::-1], metric="pearson") < 1e-30
    assert_allclose(ci.align(a, -3 * a[:, ::-1]), a, rtol=1e-14)
    assert ci.pairwise([a, b], metric="pearson")[0, 1] == pytest.approx(0.5e-20, rel=1e-2)


def test_many_long_columns_are_matched_by_passes():
    a, b = workloads.activations(np.random.default_rng(0), 8192, 1100)
    assert_certified(ci.match(a, b, metric="pearson"), abs(definition(a, b, "pearson")))
    found = ci.match(a, b, metric="euclidean")
    a, b = a.astype(float), b.astype(float)
    distances = np.sqrt((a * a).sum(0)[:, None] + (b * b).sum(0) - 2 * a.T @ b)
    assert_array_equal(found.b, ci.linear_sum_assignment(distances)[1])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.coo_array])
@pytest.mark.parametrize("metric", METRICS)
def test_a_nan_is_named(form, metric):
    a = np.zeros((9000, 300))
    a[0], a[8500, 277] = 1, np.nan
    with pytest.raises(ValueError, match="B has a NaN or infinite value at row 8500, column 277"):
        ci.nearest(form(np.eye(9000, 300)), form(a), metric=metric)


@pytest.mark.parametrize("kind", ["dask", "float16"])
def test_streamed_input_is_read_a_few_times(long_pair, monkeypatch, kind):
    dense, reads = [side.astype(np.float16) for side in long_pair], []
    monkeypatch.setattr(operands, "LARGE", 1)

    def counted(block):
        reads.append(len(block))
        return block

    lazy = [da.from_array(side, (700, 128)).map_blocks(counted, meta=side[:0]) for side in dense]
    # So small that blocks of whole columns would go in many strips.
    with dask.config.set({"array.chunk-size": "64kB"}):
        assert_all_calls_agree(lazy if kind == "dask" else dense, dense, "pearson")
        for function in (ci.nearest, ci.neighbors, ci.match):
            reads.clear()
            function(lazy[0], dense[1], metric="pearson")
            assert 0 < sum(reads) <= 4 * 3 * len(dense[0])


def test_an_error_in_a_stream_reaches_the_caller():
    failing = da.ones((9000, 2), chunks=(100, 2)).map_blocks(lambda _: 1 / 0, meta=np.ones((0, 0)))
    with pytest.raises(ZeroDivisionError):
        ci.nearest(failing, failing)
    assert ci.corr_index([1, 0], [0, 1]) == 1


@pytest.mark.parametrize("change", [lambda x: 1j * x, lambda x: x[1:], lambda x: x.repeat(2, 0)])
def test_chunks_that_are_not_what_a_dask_array_says_are_refused(change):
    values = gaussian(np.random.default_rng(0), (90, 3))
    lazy = da.from_array(values, (30, 3))
    with pytest.raises(ValueError, match="but it says that it is float64 of shape"):
        ci.corr_index(lazy.map_blocks(change, dtype=float), values)
    assert ci.corr_index(lazy.map_blocks(abs, dtype=complex), abs(values)) < 1e-30


def test_a_sparse_matrix_beside_a_tall_dense_one_stays_sparse():
    code = """
        import os, scipy.sparse as sp
        os.dup2(1, 2)
        places = rng.integers(700_000, size=280_000), rng.integers(20_000, size=280_000)
        a = sp.coo_array((rng.random(280_000), places), (700_000, 20_000))
        ci.corr_index(a, rng.random((700_000, 20), "f4"))
    """
    assert "non-zeros times the other's dense rows" in run_python(code, CORRINDEX_EXPLAIN="1")


@pytest.mark.parametrize("metric", ["cosine", "pearson"])
@pytest.mark.parametrize("order", [1, -1])
def test_sparse_codes_against_dense_units(metric, order):
    rng = np.random.default_rng(0)
    codes = workloads.sparse_codes(rng, 9000, 700, 2)[0].toarray().astype(float)
    units = rng.standard_normal((9000, 45)) + 100
    codes[:, 0], codes[:, 1], codes[:, 2], units[:, 0] = 0, 3, units[:, 1] + 1e9, 0
    units[:, 2:5] = -3 * codes[:, 5:8]
    sides = (sp.csr_array(codes), units)[::order]
    assert_all_calls_agree(sides, (codes, units)[::order], metric)
    distances = ci.match(*sides, metric="euclidean")
    assert_array_equal(distances.b, ci.match(*(codes, units)[::order], metric="euclidean").b)
    chunks = [[side[top : top + 4500] for side in sides] for top in (0, 4500)]
    assert_allclose(
        ci.correlation_from_chunks(chunks, metric=metric),
        np.nan_to_num(definition(*(codes, units)[::order], metric)),
        atol=1e-13,
    )


@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**1020])
def test_sparse_codes_of_any_size_find_their_dense_copies(scale):
    rng = np.random.default_rng(0)
    codes = sp.csr_array(rng.integers(1, 8, (9000, 700)) * (rng.random((9000, 700)) < 0.002))
    units = np.hstack([codes[:, :3].toarray(), rng.random((9000, 40))])
    found = ci.match(codes * scale, units, metric="pearson")
    assert found.b[:3].tolist() == [0, 1, 2]
    assert_allclose(found.similarity, ci.match(codes, units, metric="pearson").similarity, 1e-13)


def untidy(rng, dense, form):
    """`dense` with its entries split in two and shuffled, and with stored zeros."""
    rows, columns = np.nonzero((dense != 0) | (rng.random(dense.shape) < 0.02))
    halves = dense[rows, columns] / 2
    order = rng.permutation(2 * len(rows))
    values, rows, columns = (np.tile(x, 2)[order] for x in (halves, rows, columns))
    if form == "coo":
        return sp.coo_array((values, (rows, columns)), dense.shape)
    major, minor = (rows, columns) if form == "csr" else (columns, rows)
    order = np.argsort(major, kind="stable")
    starts = np.searchsorted(major[order], np.arange(dense.shape[form == "csc"] + 1))
    return getattr(sp, f"{form}_array")((values[order], minor[order], starts), dense.shape)


@given(rngs, st.sampled_from(["coo", "csr", "csc"]), st.sampled_from(METRICS), st.booleans())
def test_sparse_input_means_what_scipy_means(rng, form, metric, is_complex):
    shapes = [(400, n) for n in rng.integers(60, 200, 2)]
    is_complex &= metric != "spearman"
    dense = [gaussian(rng, shape, is_complex) * (rng.random(shape) < 0.006) for shape in shapes]
    dense = list(map(with_odd_columns, dense))
    given = [untidy(rng, side, form) for side in dense]
    before = given[0].data.copy()
    assert_all_calls_agree(given, dense, metric)
    assert_all_calls_agree([given[0], dense[1]], dense, metric)
    assert_array_equal(given[0].data, before)
    expected = np.nan_to_num(definition(*dense, metric))
    assert_allclose(ci.correlation(*given, metric=metric), expected, rtol=0, atol=1e-12)
    table = ci.pairwise([*given, dense[0]], metric=metric)
    assert_allclose(table, ci.pairwise([*dense, dense[0]], metric=metric), rtol=0, atol=1e-12)
    # Columns of one entry tie, and a dense product may choose other ones of them.
    found = ci.match(*given, threshold=0.9)
    assert found.score == pytest.approx(ci.match(*dense, threshold=0.9).score, abs=1e-12)
    aligned = ci.align(*given, threshold=0.9, scale=False).toarray()
    expected = found.apply(dense[1])
    assert (aligned.shape, aligned.dtype) == (expected.shape, expected.dtype)
    assert_allclose(aligned, expected)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.longdouble])
def test_sparse_types(dtype):
    dense = (np.random.default_rng(0).random((2, 500, 90)) < 0.01).astype(dtype)
    assert_all_calls_agree(list(map(sp.csr_matrix, dense)), dense.astype(float), "pearson")


def test_sparse_integers_that_float64_cannot_tell_apart():
    column = np.array([[0], [1], [3]])
    assert ci.corr_index(sp.csc_array(column + 2**60), column, metric="pearson") == 0


@pytest.mark.parametrize("metric", ["cosine", "pearson"])
@pytest.mark.parametrize("active", [1, 6])
def test_large_sparse_matchings_are_optimal(metric, active):
    a, b = workloads.sparse_codes(np.random.default_rng(0), 3000, 2400, active)
    sides = sp.hstack([a, a[::-1]]).tocsc(), b.tocsc()
    a, b = (side[:, np.flatnonzero(side.sum(0))] for side in sides)
    b = sp.hstack([b, sp.csc_array(sp.eye(3000, 900))])
    c = definition(a.toarray(), b.toarray(), metric)
    assert_certified(ci.match(a, b, metric=metric), abs(c))
    assert_certified(ci.match(a, b, metric=metric, signed=True), c)
    greedy = ci.match(a, b, metric=metric, method="greedy")
    assert_array_equal(
        greedy.b, ci.match(a.toarray(), b.toarray(), metric=metric, method="greedy").b
    )


def test_sparse_distances():
    a, b = workloads.sparse_codes(np.random.default_rng(0), 300, 2100, 20)
    distances = cdist(a.toarray().T, b.toarray().T)
    total = distances[range(2100), ci.match(a, b, metric="euclidean").b].sum()
    assert total == pytest.approx(distances[ci.linear_sum_assignment(distances)].sum(), rel=1e-13)


def test_long_sums_of_equal_entries_keep_their_digits():
    column = sp.csc_array(np.where(np.arange(3_000_000) < 1_000_000, 0.1, 0)[:, None])
    other = sp.csc_array(np.where(np.arange(3_000_000) < 810_000, 0.3, 0)[:, None])
    a, b = (sp.hstack([first, sp.csc_array((3_000_000, 999))]) for first in (column, other))
    assert ci.nearest(a, b).a_similarity[0] == pytest.approx(0.9, abs=1e-13)


@linux_only
def test_sparse_input_of_a_huge_shape_takes_little_memory():
    code = """
        import scipy.sparse as sp
        n = 100_000
        at = rng.integers(2 * 10**9, size=3 * n), np.arange(n).repeat(3)
        a = sp.coo_array((rng.random(3 * n), at), (2 * 10**9, n))
        b = a.tocsc()[:, ::-1]
        for metric in ("cosine", "pearson", "spearman"):
            assert ci.corr_index(a, b, metric=metric) < 1e-28
            assert len(ci.neighbors(a, k=2, metric=metric)) == 2 * n
            assert (ci.match(a, b, metric=metric).b == np.arange(n)[::-1]).all()
        print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1000)
    """
    assert int(run_python(code)) < 600


@linux_only
def test_long_columns_are_not_copied():
    code = """
        def peak(): return int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
        a, b = rng.random((2, 200_000, 300), 'f4')
        before = peak()
        ci.nearest(a, b, metric="pearson"), ci.match(a, b), ci.neighbors(a, metric="pearson")
        print((peak() - before) * 1024 / (a.nbytes + b.nbytes))
    """
    assert float(run_python(code)) < 0.2


@pytest.mark.parametrize("offset", [0, 1e9, 2**60])
def test_the_worked_example_of_chunks(offset):
    a, b = np.array([[1], [2], [3], [4]]) + offset, np.array([[2], [1], [4], [3]]) + offset
    found = ci.correlation_from_chunks([(a[:2], b[:2]), (a[2:], b[2:])], metric="pearson")
    assert (found.shape, found.dtype) == ((1, 1), np.float64)
    assert_allclose(found, [[0.6]], rtol=1e-15)


@given(rngs, st.sampled_from(["cosine", "pearson"]), st.booleans())
def test_chunks_of_any_kind(rng, metric, is_complex):
    a = gaussian(rng, (300, 70)) * (rng.random((300, 70)) < 0.02)
    a, b = map(with_odd_columns, (a, gaussian(rng, (300, 5), is_complex) + 1e6))
    b[:100] = b[:100].real
    edges = [0, *sorted(rng.integers(0, 300, 5)), 300]
    forms = [np.asarray, sp.csr_array, pd.DataFrame, np.real_if_close]
    chunks = (
        [forms[rng.integers(4)](side[top:bottom]) for side in (a, b)]
        for top, bottom in itertools.pairwise(edges)
    )
    expected = np.nan_to_num(definition(a, b, metric))
    assert_allclose(ci.correlation_from_chunks(chunks, metric=metric), expected, atol=1e-13)


def test_named_columns_are_joined_across_chunks():
    a = pd.DataFrame(gaussian(np.random.default_rng(0), (8, 3)), columns=list("xyz"))
    chunks = [(a[:4], a[:4]), (a[4:][list("zxy")], a[4:][::-1])]
    assert_allclose(ci.correlation_from_chunks(chunks, metric="pearson"), a.corr())
    for unnamed in (a[:2].to_numpy(), pd.DataFrame(a[:2].to_numpy())):
        chunks[:-1] = [(unnamed, unnamed), (a[2:4], a[2:4])]
        assert_allclose(ci.correlation_from_chunks(chunks, metric="pearson"), a.corr())


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        ((np.eye(3), np.ones((3, 4))), ValueError, "B has 4 columns, but earlier chunks have 3"),
        ((np.eye(3), np.eye(3) * [1, np.nan, 1]), ValueError, "B has a NaN .* row 0, column 1"),
        ((np.eye(3), np.ones((2, 3))), ValueError, "row counts must agree"),
        ((np.ones((2, 3, 3)), np.ones((2, 3, 3))), ValueError, "reshape"),
        (np.eye(3), TypeError, "must be a pair"),
        ((np.eye(3), [["x"] * 3] * 3), TypeError, "must hold numbers"),
    ],
)
def test_a_bad_chunk_is_refused_with_its_number(last, error, message):
    with pytest.raises(error, match=f"in chunk 2: .*{message}"):
        ci.correlation_from_chunks([(np.eye(3), np.eye(3))] * 2 + [last])


def test_chunks_need_rows_and_a_metric_that_can_be_summed():
    with pytest.raises(ValueError, match="no rows"):
        ci.correlation_from_chunks([])
    with pytest.raises(ValueError, match="metric must be one of 'cosine', 'pearson'"):
        ci.correlation_from_chunks([], metric="spearman")


def test_progress_counts_chunks(capsys):
    chunks, calls = [(np.eye(2), np.eye(2))] * 2, []
    for source in (chunks, (chunk for chunk in chunks)):
        ci.correlation_from_chunks(source, progress=lambda *counts: calls.append(counts))
    assert calls == [(0, 2), (1, 2), (2, 2), (2, 2), (0, 1), (1, 2), (2, 3), (2, 2)]
    ci.correlation_from_chunks(chunks, progress=True)
    assert "2/2" in capsys.readouterr().err
