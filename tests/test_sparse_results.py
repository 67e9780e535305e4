"""`align`, `Match.apply` and `consensus` keep sparse input sparse. Dense input is the oracle."""

import sys

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import tensorly as tl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import gaussian, rngs, run_python

FORMATS = ["csc", "csr", "coo", "lil", "dok", "bsr"]
KINDS = [getattr(sparse, f"{name}_{kind}") for name in FORMATS for kind in ("array", "matrix")]
kinds = st.sampled_from(KINDS)
metrics = st.sampled_from(["cosine", "pearson", "spearman", "euclidean", "sqeuclidean"])
# So many rows of zeros make the core keep only the non-zeros.
heights = st.sampled_from([30, 600])


def noisy_runs(rng, height, ranks, is_complex=False):
    """Return runs around the same components. All share two rows, so that no pairs are tied."""
    truth = gaussian(rng, (30, 6), is_complex) * (rng.random((30, 6)) < 0.4)
    rows, runs = rng.permutation(height)[:30], []
    for rank in ranks:
        run = truth * (rng.random(truth.shape) < 0.9) * (1 + 0.1 * gaussian(rng, truth.shape))
        run[:2] = 0.1 * gaussian(rng, (2, 6), is_complex)
        runs.append(np.zeros((height, rank), run.dtype))
        runs[-1][rows] = run[:, rng.permutation(6)[:rank]] * gaussian(rng, rank, is_complex)
    return runs


def assert_same(found, expected, kind):
    assert type(found) is kind
    assert found.dtype == expected.dtype
    assert_allclose(found.toarray(), expected, rtol=1e-9, atol=1e-12)


@given(rngs, heights, kinds, metrics, *[st.booleans()] * 5, st.sampled_from([None, 0.6]))
def test_align(rng, height, kind, metric, is_complex, is_a_sparse, signed, scale, has_dead, least):
    a, b = noisy_runs(rng, height, rng.integers(2, 7, 2), is_complex and metric != "spearman")
    b[:, 0] *= not has_dead
    options = {"metric": metric, "scale": scale}
    if "euclidean" not in metric:
        options |= {"signed": signed, "threshold": least}
    expected, given_b = ci.align(a, b, **options), kind(b)
    assert_same(ci.align(kind(a) if is_a_sparse else a, given_b, **options), expected, kind)
    assert_array_equal(given_b.toarray(), b)
    assert_allclose(ci.align(kind(a), b, **options), expected, rtol=1e-9)


@given(rngs, kinds, st.sampled_from([bool, np.int8, np.int64, np.float32]), *[st.booleans()] * 3)
def test_apply(rng, kind, dtype, is_complex, flip, is_by_rows):
    a, b = noisy_runs(rng, 30, rng.integers(2, 7, 2), is_complex)
    b[:, 0] = 0
    found = ci.match(a, b, threshold=0.5)
    scores = rng.choice([0, 0, 0, -128, 7], (9, b.shape[1])).astype(dtype)
    scores, axis = (scores.T, 0) if is_by_rows else (scores, -1)
    expected = found.apply(scores, axis, flip=flip)
    assert_same(found.apply(kind(scores), axis, flip=flip), expected, kind)


@pytest.mark.parametrize("shape", [(2,), (3, 4, 2)])
def test_apply_takes_any_number_of_axes(shape):
    pytest.importorskip("scipy", "1.15")
    found, scores = ci.match(np.eye(2), [[0, -2], [3, 0]]), np.arange(np.prod(shape)).reshape(shape)
    assert_same(found.apply(sparse.coo_array(scores)), found.apply(scores), sparse.coo_array)


@given(rngs, heights, metrics, *[st.booleans()] * 4, st.sampled_from([None, 1, "model"]))
def test_consensus(rng, height, metric, is_complex, signed, scale, has_threshold, reference):
    *runs, model = noisy_runs(rng, height, [4, 6, 5, 3, 6], is_complex and metric != "spearman")
    options = {"metric": metric, "scale": scale}
    if "euclidean" not in metric:
        options |= {"signed": signed, "threshold": 0.6 if has_threshold else None}
    as_dense, as_sparse = (model, KINDS[0](model)) if reference == "model" else [reference] * 2
    expected = ci.consensus(runs, reference=as_dense, **options)
    given_runs = [KINDS[at](run) for at, run in enumerate(runs)]
    found = ci.consensus(given_runs, reference=as_sparse, **options)
    assert found.medoid == expected.medoid
    assert_array_equal(found.partners, expected.partners)
    assert_allclose(found.similarities, expected.similarities, atol=1e-12)
    leader = {None: found.medoid, 1: 1, "model": 0}[reference]
    assert_same(found.mean, expected.mean, KINDS[leader])
    for at, aligned in enumerate(found.aligned):
        assert_same(aligned, expected.aligned[at], KINDS[at])


@given(rngs, heights, metrics, st.integers(0, 3))
def test_one_dense_run_or_reference_makes_only_the_mean_dense(rng, height, metric, dense_one):
    every = noisy_runs(rng, height, [4, 6, 5, 6])
    mixed = [run if at == dense_one else sparse.csr_array(run) for at, run in enumerate(every)]
    expected, found = (
        ci.consensus(runs[:3], metric=metric, reference=runs[3] if dense_one == 3 else None)
        for runs in (every, mixed)
    )
    assert type(found.mean) is np.ndarray
    assert_allclose(found.mean, expected.mean, atol=1e-12)
    assert_allclose(found.similarities, expected.similarities, atol=1e-12)
    assert list(map(type, found.aligned)) == list(map(type, mixed[:3]))


def models(rng, height, ranks, is_weighted, is_complex):
    """Return CP models in dense form, and with their first and last modes sparse."""
    runs = zip(*(noisy_runs(rng, m, ranks, is_complex) for m in (height, 30, height)), strict=True)
    as_dense, as_sparse = [], []
    for first, second, third in runs:
        weights = gaussian(rng, first.shape[1], is_complex)
        weights[0] *= rng.random() < 0.8
        mixed = [sparse.csr_array(first), second, sparse.csc_matrix(third)]
        as_dense.append(
            (weights, [first, second, third]) if is_weighted else [first, second, third]
        )
        as_sparse.append((weights, mixed) if is_weighted else mixed)
    return as_dense, as_sparse


def assert_same_model(found, expected):
    if isinstance(expected, tuple):
        assert_allclose(found[0], expected[0], rtol=1e-9)
        found, expected = found[1], expected[1]
    assert_same(found[0], expected[0], sparse.csr_array)
    assert_allclose(found[1], expected[1], rtol=1e-9, atol=1e-12)
    assert_same(found[2], expected[2], sparse.csc_matrix)


# Terms with random phases are unrelated as points, and their pairs can go round in a circle.
@pytest.mark.filterwarnings("ignore:the runs did not settle")
@given(rngs, heights, metrics, st.sampled_from([None, 0, 1]), *[st.booleans()] * 4)
def test_sparse_modes(rng, height, metric, skip_mode, is_weighted, is_complex, signed, scale):
    dense, mixed = models(rng, height, [5, 6, 4], is_weighted, is_complex and metric != "spearman")
    options = {"metric": metric, "skip_mode": skip_mode}
    options["signed"] = signed and "euclidean" not in metric
    expected, found = ci.match(*dense[:2], **options), ci.match(*mixed[:2], **options)
    assert_array_equal(found.b, expected.b)
    assert_allclose(found.correlation, expected.correlation, atol=1e-14)

    options["scale"] = scale
    assert_same_model(ci.align(*mixed[:2], **options), ci.align(*dense[:2], **options))
    expected, found = ci.consensus(dense, **options), ci.consensus(mixed, **options)
    assert_allclose(found.similarities, expected.similarities, atol=1e-12)
    for pair in zip([found.mean, *found.aligned], [expected.mean, *expected.aligned], strict=True):
        assert_same_model(*pair)


@given(rngs, st.sampled_from(["cosine", "pearson", "spearman"]), st.booleans())
def test_every_call_takes_sparse_modes(rng, metric, is_weighted):
    dense, mixed = models(rng, 600, [5, 6], is_weighted, False)
    for call in (
        lambda a, b: ci.correlation(a, b, metric=metric),
        lambda a, b: ci.corr_index(a, b, metric=metric),
        lambda a, b: ci.nearest(a, b, metric=metric).a_similarity,
        lambda a, b: ci.neighbors(a, b, k=2, metric=metric).correlation,
        lambda a, _: ci.neighbors(a, k=2, metric=metric).similarity,
        lambda a, b: ci.pairwise([a, b], measure="score", metric=metric),
        lambda a, b: ci.chance(a, b, metric=metric).match.score,
    ):
        assert_allclose(call(*mixed), call(*dense), atol=1e-14)
        assert_allclose(call(mixed[0], dense[1]), call(*dense), atol=1e-14)


def test_sparse_modes_keep_the_digits_of_a_tiny_error():
    rng = np.random.default_rng(0)
    (dense,), (mixed,) = models(rng, 600, [5], False, False)
    moved = dense[0] * (1 + 1e-9 * gaussian(rng, dense[0].shape))
    for error in (ci.corr_index, lambda a, b: ci.match(a, b).error):
        expected = error(dense, [moved, *dense[1:]])
        assert 0 < expected < 1e-16
        found = error(mixed, [sparse.csr_array(moved), *mixed[1:]])
        assert found == pytest.approx(expected, rel=1e-5, abs=0)


def test_a_tensorly_model_keeps_its_sparse_mode():
    dense, mixed = models(np.random.default_rng(0), 600, [5, 5], True, False)
    found = ci.align(*map(tl.cp_tensor.CPTensor, mixed))
    assert isinstance(found, tl.cp_tensor.CPTensor)
    assert_same_model(found, ci.align(*dense))


def test_a_skipped_mode_of_differing_lengths_has_a_dense_mean():
    runs = [
        [sparse.csc_array(np.eye(length, 2)), sparse.csc_array(np.eye(3, 2))] for length in (4, 9)
    ]
    found = ci.consensus(runs, skip_mode=0)
    assert_allclose(found.mean[0], np.full((4, 2), 0.5))
    assert all(map(sparse.issparse, [found.mean[1], *found.aligned[1]]))


def as_sparse_table(table):
    return table.astype(pd.SparseDtype(float, 0))


def assert_same_table(found, expected):
    assert set(found.dtypes) == {pd.SparseDtype(float, 0)}
    pd.testing.assert_frame_equal(found.sparse.to_dense(), expected)


@given(rngs, heights, st.sampled_from(["exact", "inner", "outer"]))
def test_sparse_tables_are_joined_by_label(rng, height, join):
    tables = []
    for at, run in enumerate(noisy_runs(rng, height, [4, 6, 5])):
        run += 0.01 * rng.random(run.shape) * (np.arange(height) < 5)[:, None]
        table = pd.DataFrame(run).rename(index="row {}".format, columns=f"{at}.{{}}".format)
        tables.append(table.iloc[rng.permutation(height)[: None if join == "exact" else -1]])
    given_tables = list(map(as_sparse_table, tables))
    assert_same_table(ci.align(*given_tables[:2], join=join), ci.align(*tables[:2], join=join))
    found, expected = ci.consensus(given_tables, join=join), ci.consensus(tables, join=join)
    for pair in zip([found.mean, *found.aligned], [expected.mean, *expected.aligned], strict=True):
        assert_same_table(*pair)
    match = ci.match(*given_tables[:2], join=join, threshold=0.7)
    for flip in (False, True):
        expected = match.apply(tables[1], flip=flip)
        assert_same_table(match.apply(given_tables[1].iloc[:, ::-1], flip=flip), expected)


def test_a_table_with_another_fill_value_is_read_as_a_dense_one():
    table = pd.DataFrame([[1.0, 2.0], [3.0, 1.0]])
    found = ci.align(table, table.astype(pd.SparseDtype(float, 1)))
    pd.testing.assert_frame_equal(found, table)


def test_blocks_keep_their_shape_and_diagonals_become_rows():
    blocks = sparse.bsr_array(np.eye(4), blocksize=(2, 2))
    assert ci.align(np.eye(4), blocks).blocksize == (2, 2)
    assert ci.align(np.eye(4)[:, [0, 1, 2, 3, 3]], blocks).blocksize == (2, 1)
    assert_same(
        ci.align(np.eye(4)[::-1], sparse.dia_matrix(np.eye(4))), np.eye(4)[::-1], sparse.csr_matrix
    )


def test_repeats_are_added_and_zeros_are_not_stored():
    b = sparse.coo_array(([1, 2**60, 0, -4], ([0, 0, 0, 1], [1, 1, 0, 0])))
    aligned = ci.align(np.eye(2), b, scale=False)
    assert aligned.data.tolist() == [2.0**60, 4]
    assert (b.nnz, aligned.row.dtype) == (4, np.int32)


def test_beside_a_batch_the_result_is_dense():
    assert_array_equal(
        ci.align(np.ones((3, 2, 1)), sparse.csc_array([[-1], [-1]])), np.ones((3, 2, 1))
    )


def test_errors_name_the_cell_or_the_component():
    eye, bad = np.eye(900, 2), np.eye(900, 2)
    bad[7, 1] = np.nan
    with pytest.raises(ValueError, match=r"run 1 as B: B has a NaN .* row 7, column 1"):
        ci.consensus([sparse.csr_array(eye), sparse.csr_array(bad)])
    with pytest.raises(ValueError, match=r"mode 1 of B has a NaN .* row 7, column 1"):
        ci.align([eye, sparse.csr_array(eye)], [eye, sparse.csr_array(bad)])
    a, b = (as_sparse_table(pd.DataFrame(values)) for values in (eye, bad))
    with pytest.raises(ValueError, match=r"B has a NaN .* row 7, column 1"):
        ci.align(a[::-1], b)
    huge, single = np.full((4, 1), 3e38, np.float32), np.eye(4, 1, dtype=np.float32)
    with pytest.raises(ValueError, match="aligned component 0 is too large"):
        ci.align(huge, sparse.csc_array(single))
    with pytest.raises(ValueError, match="aligned component 0 is too small"):
        ci.align([1e200 * eye, eye], [eye, sparse.csc_array(1e-200 * eye)])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("metric", ["cosine", "pearson", "spearman", "euclidean"])
def test_memory_follows_the_non_zeros(metric):
    """One dense run would take 160 GB."""
    code = f"""
        from scipy import sparse

        def peak():
            status = open("/proc/self/status").read()
            return int(status.split("VmHWM:")[1].split()[0]) * 1024

        shape = 10**8, 200
        rows, columns = rng.integers(shape[0], size=4000), np.arange(4000) % 200
        runs = [
            sparse.csc_array((1 + rng.random(4000), (rows, rng.permutation(200)[columns])), shape)
            for _ in range(5)
        ]
        models = [[run, np.ones((3, 200))] for run in runs]
        before = peak()
        for given, skip_mode in [(runs, None), (models, 1)]:
            options = dict(metric={metric!r}, skip_mode=skip_mode)
            assert ci.consensus(given, **options).stability.min() > 0.5
            ci.align(*given[:2], **options)
        assert ci.consensus([[run, run] for run in runs], skip_mode=0).mean[0].nnz == 4000
        assert ci.match(*runs[:2]).apply(runs[1]).nnz == 4000
        print(peak() - before)
    """
    assert int(run_python(code)) < 50e6
