"""Dask arrays give the answer that the same numbers give in memory."""

import re
import time

import corrindex_rs as ci
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from corrindex_rs._dask import workers
from dask_support import assert_same, assert_same_nearest, assert_same_pairs
from hypothesis import given
from hypothesis import strategies as st
from support import cosines, gaussian, index_of, rngs, run_python


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous", num_workers=1):
        yield


@pytest.fixture
def blocks_read(monkeypatch):
    """The name of the side, and the width, of each block that is read."""
    calls, read = [], workers.read_block

    def spy(side, first, *columns, metric):
        calls.append((side.name, columns[0].shape[1]))
        return read(side, first, *columns, metric=metric)

    monkeypatch.setattr(workers, "read_block", spy)
    return calls


@pytest.fixture
def waves(monkeypatch):
    """The number of tasks in each wave."""
    sizes, compute = [], workers.compute

    def spy(*tasks):
        sizes.append(len(tasks))
        return compute(*tasks)

    monkeypatch.setattr(workers, "compute", spy)
    return sizes


def lazy(array, columns=3, rows=-1):
    return da.from_array(np.asanyarray(array), (rows, columns), asarray=False)


def pair(seed=0, rows=9, n=12, k=14):
    rng = np.random.default_rng(seed)
    return gaussian(rng, (rows, n)), gaussian(rng, (rows, k))


def assert_same_error(given, in_memory, **options):
    for function in (ci.corr_index, ci.nearest, ci.neighbors, ci.match, ci.align):
        with pytest.raises((ValueError, TypeError)) as expected:
            function(*in_memory, **options)
        with pytest.raises(expected.type, match=f"(?m)^{re.escape(str(expected.value))}$"):
            function(*given, **options)


@st.composite
def chunked(draw, array):
    """`array` with any chunks, empty ones included."""
    cuts = [sorted(draw(st.lists(st.integers(0, size), max_size=4))) for size in array.shape]
    chunks = [
        np.diff([0, *cut, size]).tolist() for cut, size in zip(cuts, array.shape, strict=True)
    ]
    return da.from_array(array, tuple(map(tuple, chunks)))


@given(
    st.data(),
    rngs,
    st.sampled_from(["float64", "float32", "complex128", "int8"]),
    st.sampled_from(["cosine", "pearson", "spearman"]),
    st.booleans(),
)
def test_any_chunking_gives_the_answer_in_memory(data, rng, dtype, metric, signed):
    rows, n, k = rng.integers(2, 9, 3)
    # Drawn from a small pool with a zero in it, columns are often tied or dead.
    pool = 3 * gaussian(rng, (rows, 8), dtype == "complex128" and metric != "spearman")
    pool[:, 0], pool[:2, 1] = 0, [1, 2]
    a, b = (pool[:, rng.integers(8, size=size)] * rng.choice([-2, 1], size) for size in (n, k))
    a[:, -1] = pool[:, 1]
    a, b = (side.astype(dtype) if dtype != "complex128" else side for side in (a, b))
    left, right = data.draw(chunked(a)), data.draw(chunked(b))
    sides = data.draw(st.sampled_from([(left, right), (a, right), (left, b)]))
    assert_same(sides, (a, b), signed, metric=metric)


@given(st.data(), rngs, st.sampled_from([1e-4, 1e-7, 1e-10, 1e-13]), st.booleans())
def test_a_tiny_index_keeps_its_relative_accuracy(data, rng, noise, is_complex):
    a = gaussian(rng, (20, 6), is_complex)
    b = (a + noise * gaussian(rng, a.shape))[:, rng.permutation(6)]
    found = ci.corr_index(data.draw(chunked(a)), data.draw(chunked(b)))
    assert found == pytest.approx(ci.corr_index(a, b), rel=1e-12, abs=0)
    assert noise**2 / 100 < found < noise**2 * 10
    error = ci.match(data.draw(chunked(a)), data.draw(chunked(b))).error
    assert error == pytest.approx(ci.match(a, b).error, rel=1e-12, abs=0)


@pytest.mark.parametrize("function", [ci.corr_index, ci.neighbors, ci.match])
def test_each_block_is_prepared_once_if_they_all_fit(blocks_read, function):
    a, b = pair(n=40, k=100)
    function(lazy(a, 10), lazy(b, 25))
    assert sorted(blocks_read) == [("A", 10)] * 4 + [("B", 25)] * 4


def test_larger_sets_go_strip_by_strip_and_meet_once(blocks_read, waves):
    a, b = pair(n=40, k=100)
    with dask.config.set({"array.chunk-size": "144B"}):
        found = ci.corr_index(lazy(a, 2), lazy(b, 2))
        assert sum(waves) == 20 * 50
        # A has two strips, and the second goes back over B from where the first ended.
        assert sorted(blocks_read) == [("A", 2)] * 20 + [("B", 2)] * (50 + 48)
        assert ci.match(lazy(a, 2), lazy(b, 2)).b.tolist() == ci.match(a, b).b.tolist()
    assert found == pytest.approx(index_of(cosines(a, b)), abs=1e-14)


def test_a_wave_has_a_task_for_every_slot(waves):
    a, b = pair(n=120, k=120)
    with dask.config.set({"num_workers": 300, "array.chunk-size": "360B"}):
        found = ci.nearest(lazy(a, 5), lazy(b, 5))
    assert_same_nearest(found, ci.nearest(a, b))
    assert waves[0] == 300


OPTIONS = st.fixed_dictionaries(
    {
        "method": st.sampled_from(
            ["optimal", "optimal", "greedy", "greedy_global", "auction", "linprog"]
        ),
        "metric": st.sampled_from(["cosine", "pearson", "euclidean"]),
        "signed": st.booleans(),
        "threshold": st.sampled_from([None, 0.3]),
        "weight_penalty": st.booleans(),
    }
)


@given(st.data(), rngs, OPTIONS, st.booleans(), st.booleans())
def test_match_and_align_take_every_option(data, rng, options, is_complex, scale):
    n, k = rng.integers(2, 30, 2)
    a, b = gaussian(rng, (7, n), is_complex), gaussian(rng, (7, k))
    a[:, 0], b[:, -1] = 0, 3
    given = data.draw(st.sampled_from([(lazy(a, 4), lazy(b, 7, 3)), (lazy(a), b), (a, lazy(b))]))
    assert_same_pairs(ci.match(*given, **options), ci.match(a, b, **options))
    found, expected = (ci.align(*sides, scale=scale, **options) for sides in (given, (a, b)))
    assert isinstance(found, da.Array)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found.compute(), expected, strict=True)


def test_align_keeps_the_form_of_models_and_tables():
    a, b = pair()
    weights, rows = np.arange(1.0, 15), list("abcdefghi")
    found = ci.align([lazy(a), a[:4]], (weights, [lazy(b), b[:4]]))
    expected = ci.align([a, a[:4]], (weights, [b, b[:4]]))
    for part, wanted in zip([found[0], *found[1]], [expected[0], *expected[1]], strict=True):
        np.testing.assert_array_equal(part.compute(), wanted)

    left, right = (
        xr.DataArray(lazy(values), {"row": labels}, ("row", "component"))
        for values, labels in ((a, rows), (b, rows[::-1]))
    )
    table = ci.align(left, right)
    assert isinstance(table.data, da.Array)
    xr.testing.assert_identical(table.compute(), ci.align(left.compute(), right.compute()))
    frame = pd.DataFrame(b, rows[::-1])
    pd.testing.assert_frame_equal(ci.align(left, frame), ci.align(left.compute(), frame))


def test_align_names_a_component_by_its_place_in_the_whole():
    a = np.eye(8, dtype=np.float32)
    a[:, 6] *= 3e38
    a[7, 6] = 3e38
    with pytest.raises(ValueError, match="aligned component 6 is too large"):
        ci.align(lazy(a, 2), lazy(np.eye(8, dtype=np.float32), 2)).compute()


@given(
    rngs, st.sampled_from([None, 1, 4]), st.sampled_from([None, 0.6]), st.booleans(), st.booleans()
)
def test_neighbors_take_every_option(rng, k, threshold, mutual, is_one_set):
    # Columns repeat, so that partners are tied across blocks.
    a, b = (gaussian(rng, (5, 12))[:, rng.integers(12, size=size)] for size in (17, 20))
    sides = [a] if is_one_set else [a, b]
    options = {"k": k, "threshold": threshold, "mutual": mutual}
    assert_same_pairs(ci.neighbors(*map(lazy, sides), **options), ci.neighbors(*sides, **options))


@pytest.mark.parametrize(
    ("chunks", "limit", "widths"),
    [
        ((-1, 16), "1MB", [16] * 4),
        ((-1, 1), "1MB", [8] * 8),
        ((2, -1), "1MB", [16] * 4),
        ((-1, -1), "1MB", [64]),
        ((-1, -1), "2304B", [32] * 2),
        ((-1, (0, 2, 10, 0, 48, 4, 0)), "1MB", [12, 16, 16, 16, 4]),
    ],
)
def test_narrow_chunks_are_joined_and_wide_ones_split(blocks_read, chunks, limit, widths):
    a, b = pair(n=64, k=2)
    with dask.config.set({"array.chunk-size": limit}):
        found = ci.nearest(da.from_array(a, chunks), b)
    assert_same_nearest(found, ci.nearest(a, b))
    assert sorted(width for side, width in blocks_read if side == "A") == sorted(widths)


@pytest.mark.parametrize("signed", [False, True])
def test_ties_and_near_ties_across_blocks(signed):
    a, b = pair(n=2, k=12)
    # Rescaled copies tie up to rounding; of two near copies, the later is closer.
    b[:, [2, 5, 7, 11]] = np.outer(a[:, 0] + 0.01 * b[:, 0], [3, 0.7, 1e9, 1.1])
    b[:, [1, 9]] = a[:, [1]] + b[:, [0]] * [2e-11, 1e-11]
    assert ci.nearest(a, lazy(b), signed).a_to_b.tolist() == [2, 9]
    assert ci.nearest(lazy(b), a, signed).b_to_a.tolist() == [2, 9]


def test_a_small_phase_decides_between_signed_partners():
    a = pair()[0][:, :1]
    b = a * np.exp(1j * np.array([3e-10, 2e-10, 1e-10, 4e-10]))
    assert ci.nearest(a, lazy(b, 1), True).a_to_b.tolist() == [2]
    assert ci.nearest(a, lazy(b, 1), False).a_to_b.tolist() == [0]


def test_dead_blocks():
    a, b = pair()
    a[:, :6] = b[:, 3:9] = 0
    assert_same((lazy(a), lazy(b)), (a, b))
    assert_same((lazy(a), lazy(0 * b)), (a, 0 * b))
    assert ci.corr_index(lazy(0 * a), lazy(b)) == 1
    assert_same_error((lazy(0 * a), lazy(0 * b)), (0 * a, 0 * b))


@pytest.mark.parametrize("value", [np.nan, -np.inf, np.ma.masked])
@pytest.mark.parametrize("side", [0, 1])
def test_a_bad_cell_is_named_by_its_place_in_the_whole(side, value):
    sides = [np.ma.array(matrix) for matrix in pair()]
    sides[side][7, 10] = value
    assert_same_error([lazy(matrix, rows=4) for matrix in sides], sides)
    with pytest.raises(ValueError, match=f"{'AB'[side]} has a .* at row 7, column 10"):
        ci.corr_index(lazy(sides[0]), sides[1])


@pytest.mark.parametrize(
    ("a", "b", "options"),
    [
        (np.ones((4, 9)), np.ones((9, 4)), {}),
        (np.ones((4, 9)), np.ones((5, 9)), {}),
        (np.ones((4, 0)), np.ones((4, 9)), {}),
        (np.ones((0, 9)), np.ones((0, 9)), {}),
        (np.ones(()), np.ones((4, 9)), {}),
        (np.full((4, 9), "1"), np.ones((4, 9)), {}),
        (np.eye(4), np.eye(4), {"metric": "manhattan"}),
        (np.eye(4), np.eye(4), {"skip_mode": 0}),
        (np.eye(4), 1j * np.eye(4), {"metric": "spearman"}),
    ],
)
def test_bad_input_gets_the_usual_error(a, b, options):
    assert_same_error((da.from_array(a, 2), da.from_array(b, 2)), (a, b), **options)


def test_shapes_are_refused_before_anything_is_computed():
    def never(block):
        raise AssertionError("a block was computed")

    huge = da.ones((768, 10**8), chunks=(-1, 10**6)).map_blocks(never, meta=np.ones((0, 0)))
    with pytest.raises(ValueError, match=r"\(768, 100000000\) and B has \(100000000, 768\).*B\.T"):
        ci.corr_index(huge, huge.T)
    with pytest.raises(ValueError, match="nearest takes no batch"):
        ci.nearest(huge[None], huge)


def test_unknown_chunk_sizes_are_found_without_changing_the_input():
    a, b = pair()
    filtered = lazy(a)[:, lazy(a)[0] > 0]
    assert_same((filtered, b), (a[:, a[0] > 0], b))
    assert np.isnan(filtered.shape[1])


def test_vectors_and_batches():
    a, b = pair()
    assert_same((lazy(a, rows=2)[:, 0], lazy(b)), (a[:, 0], b))
    stack = np.stack([a, a[::-1]])
    for batch in (stack, da.from_array(stack, 2)):
        np.testing.assert_array_equal(ci.corr_index(batch, lazy(b)), ci.corr_index(stack, b))


def test_xarray_rows_are_joined_by_label(blocks_read):
    a, b = pair()
    rows, order = np.array(list("abcdefghi")), np.random.default_rng(0).permutation(9)

    def table(values, labels):
        return xr.DataArray(lazy(values), {"row": labels}, ("row", "component"))

    assert_same((table(a, rows), table(b[order], rows[order])), (a, b))
    assert_same((pd.DataFrame(a, rows), table(b[order], rows[order])), (a, b))
    assert_same((table(a, rows), pd.DataFrame(b[order], rows[order])), (a, b))
    assert len(blocks_read) > 12
    b[2, 11] = np.nan
    for other in (table(b, rows[order]), table(b, list("abcdefghz"))[:, :5]):
        assert_same_error((table(a, rows), other), (table(a, rows).compute(), other.compute()))


@pytest.mark.parametrize("skip_mode", [None, -1])
def test_cp_models(blocks_read, skip_mode):
    rng = np.random.default_rng(0)
    a = [gaussian(rng, (rows, 12), rows == 5) for rows in (9, 5, 4)]
    b = [(mode + 1e-9 * gaussian(rng, mode.shape))[:, ::-1] for mode in a]
    weights = np.arange(12.0)
    given = (da.from_array(weights, 5), a), [lazy(b[0], 4, 2), b[1], lazy(b[2], 1)]
    assert_same(given, ((weights, a), b), signed=True, skip_mode=skip_mode)
    tiny = ci.corr_index(a, given[1], skip_mode=skip_mode)
    assert tiny == pytest.approx(ci.corr_index(a, b, skip_mode=skip_mode), rel=1e-12, abs=0)
    assert max(width for side, width in blocks_read if side == "B") < 12


def test_bad_cp_models_get_the_usual_error():
    a, b = pair(k=12)
    holed = np.where(np.arange(12) == 8, np.nan, 1)
    for model in ([a], [a, a[:, :7]], [a, a[:4]], [a, a * holed]):
        assert_same_error((list(map(lazy, model)), [b, b]), (model, [b, b]))
    for weights in (holed, holed[:7], a):
        model = [weights, [a, a]]
        assert_same_error(([da.from_array(weights, 5), [a, a]], [b, b]), (model, [b, b]))


@pytest.mark.parametrize("function", [ci.corr_index, ci.match])
def test_progress_follows_the_waves_and_can_stop_the_call(monkeypatch, waves, function):
    compute, shares = workers.compute, []
    # Progress is reported at most every 50 ms.
    monkeypatch.setattr(workers, "compute", lambda *tasks: time.sleep(0.06) or compute(*tasks))
    a, b = (lazy(side, 50) for side in pair(rows=16, n=400, k=400))
    function(a, b, progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert max(np.diff(shares)) < 0.4
    whole = len(waves)
    waves.clear()
    with pytest.raises(ZeroDivisionError):
        function(a, b, progress=lambda done, _: 1 / (done < 300))
    assert 0 < len(waves) < whole


def test_dask_is_not_imported_for_other_input():
    code = """
        import sys
        ci.corr_index([[1.0]], [np.eye(1)]), ci.nearest(np.eye(2), [1, 0])
        print([name for name in sys.modules if name.startswith(("dask", "corrindex_rs._dask"))])
    """
    assert run_python(code) == "[]"


@pytest.mark.skipif(not hasattr(da, "array_expr_enabled"), reason="this Dask plans no queries")
def test_query_planning():
    # Dask reads the setting once, when it is imported.
    code = """
        import warnings, dask.array as da, xarray as xr
        from numpy.testing import assert_allclose
        warnings.simplefilter("error")
        a, b = rng.standard_normal((2, 12, 9))
        for chunks in [(12, 4), (5, 4)]:
            x, y = da.from_array(a, chunks), (2 * da.from_array(b / 2, chunks))[:, :7]
            assert_allclose(ci.corr_index(x, y), ci.corr_index(a, b[:, :7]))
            assert_allclose(ci.correlation(x, y), ci.correlation(a, b[:, :7]))
            assert_allclose(ci.nearest(x, y).a_to_b, ci.nearest(a, b[:, :7]).a_to_b)
            assert_allclose(ci.neighbors(x, y).b, ci.neighbors(a, b[:, :7]).b)
            assert_allclose(ci.match(x, y).b, ci.match(a, b[:, :7]).b)
            aligned = ci.align(x, y)
            assert isinstance(aligned, da.Array)
            assert_allclose(aligned.sum(0).compute(), ci.align(a, b[:, :7]).sum(0))
            for lazy, expected in zip(ci.align([x, x], [y, y]), ci.align([a, a], [b[:, :7]] * 2)):
                assert_allclose((lazy + 1).compute(), expected + 1)
        table = xr.DataArray(a, {"row": list("abcdefghijkl")}, ("row", "part"))
        assert_allclose(ci.align(table, table[::-1, ::-1].chunk(part=4)).compute(), a)
        print(da.array_expr_enabled())
    """
    assert run_python(code, DASK_ARRAY__QUERY_PLANNING="True") == "True"
