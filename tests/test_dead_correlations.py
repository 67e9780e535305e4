"""The index of computed correlations leaves out dead columns, as `corr_index` does."""

import pickle

import corrindex_rs as ci
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from support import gaussian, rngs


def from_chunks(a, b, metric="cosine", convert=np.asarray):
    chunks = ((convert(a[at : at + 4]), convert(b[at : at + 4])) for at in range(0, len(a), 4))
    return ci.correlation_from_chunks(chunks, metric=metric)


def test_a_zero_column_counts_only_in_a_plain_matrix():
    a = gaussian(np.random.default_rng(0), (20, 4)) * [1, 1, 0, 1]
    assert ci.corr_index_from_correlation(from_chunks(a, a)) < 1e-15
    assert ci.corr_index_from_correlation(np.asarray(from_chunks(a, a))) == pytest.approx(0.25)
    assert ci.corr_index_from_correlation(np.diag([1, 1, 0, 1])) == 0.25


@given(rngs, st.sampled_from(["cosine", "pearson"]), st.booleans(), st.booleans())
def test_the_index_of_chunks_is_that_of_the_whole(rng, metric, is_complex, is_sparse):
    # Few entries make some live columns orthogonal to all the others, and some columns zero.
    a, b = (gaussian(rng, (10, n), is_complex) * (rng.random((10, n)) < 0.1) for n in (4, 5))
    a[0, 0], b[:, 1] = 1, 0.1 * rng.integers(2)
    found = from_chunks(a, b, metric, scipy.sparse.csr_array if is_sparse else np.asarray)
    expected = pytest.approx(ci.corr_index(a, b, metric=metric), abs=1e-14)
    copies = found.copy(), found.astype(complex), pickle.loads(pickle.dumps(found))
    for same in (found, abs(found), found.T, np.transpose(found), found[::-1], *copies):
        assert ci.corr_index_from_correlation(same) == expected
    moved = found.swapaxes(0, 1), found.take([3, 0, 1, 2], 0), np.round(found, 15)
    assert [ci.corr_index_from_correlation(same) for same in moved] == [expected] * 3
    part = ci.corr_index_from_correlation(found.T[1:, :3])
    assert part == pytest.approx(ci.corr_index(b[:, 1:], a[:, :3], metric=metric), abs=1e-14)


FORMS = {
    "dense": np.asarray,
    "sparse": scipy.sparse.csr_array,
    "model": lambda matrix: [matrix, matrix[::-1]],
    "weights": lambda matrix: (np.arange(matrix.shape[1]) - 2, [matrix, matrix]),
}


@pytest.mark.parametrize("form", FORMS)
@given(rng=rngs, metric=st.sampled_from(["cosine", "pearson", "spearman"]))
def test_the_index_of_correlation_is_that_of_its_sides(form, rng, metric):
    a, b = (gaussian(rng, (10, n)) * (rng.random((10, n)) < 0.1) for n in (4, 5))
    a[0, 0], b[:, 1] = 1, 0.1 * rng.integers(2)
    a, b = FORMS[form](a), FORMS[form](b)
    found = ci.corr_index_from_correlation(ci.correlation(a, b, metric=metric))
    assert found == pytest.approx(ci.corr_index(a, b, metric=metric), abs=1e-14)


def test_without_dead_components_the_array_is_a_plain_one():
    assert type(ci.correlation(np.eye(3), np.eye(3, 2))) is np.ndarray


def test_a_side_that_is_all_dead():
    assert ci.corr_index_from_correlation(from_chunks(np.eye(3), np.zeros((3, 2)))) == 1


def test_the_result_behaves_as_an_array():
    a = np.diag([1.0, 0])
    found = from_chunks(a, a)
    assert repr(found) == repr(a)
    assert (type(found.max()), type(found.sum(0)), type(found[0])) == (
        np.float64,
        *[np.ndarray] * 2,
    )
    assert ci.assign(abs(found))[1].tolist() == [0, 1]
    assert ci.linear_sum_assignment(-found)[1].tolist() == [0, 1]
    found[1, 1] = 0.5
    assert ci.corr_index_from_correlation(found) == 0.25
