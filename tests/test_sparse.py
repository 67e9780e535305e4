"""Assignment on sparse matrices."""

import corrindex_rs as ci
import numpy as np
import pytest
import scipy.optimize
from corrindex_rs.compat import min_weight_full_bipartite_matching as full_matching
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph
from support import rngs

shapes = st.sampled_from([(1, 1), (4, 9), (9, 4), (40, 40), (300, 300), (600, 610), (700, 500)])
formats = st.sampled_from(["csr", "csc", "coo", "lil"])


def random_matrix(rng, shape, per_row, values):
    kept = rng.random(shape) < per_row / shape[1]
    return np.where(kept, rng.choice(values, shape), 0)


def test_the_worked_example():
    assert_array_equal(full_matching(sparse.csr_array([[1.0, 0], [2, 3]]))[1], [0, 1])


@given(
    rngs, shapes, formats, st.sampled_from([2, 9, 200]), st.sampled_from([2, 1000]), st.booleans()
)
def test_a_full_matching_has_the_dense_optimum(rng, shape, form, per_row, most, maximize):
    dense = random_matrix(rng, shape, per_row, [-1, *range(1, most)])
    graph, forbidden = sparse.coo_array(dense).asformat(form), -np.inf if maximize else np.inf
    try:
        best = scipy.optimize.linear_sum_assignment(np.where(dense, dense, forbidden), maximize)
    except ValueError:
        with pytest.raises(ValueError, match="no full matching exists"):
            full_matching(graph, maximize)
    else:
        rows, columns = full_matching(graph, maximize)
        assert (np.diff(rows) > 0).all()
        assert len(set(columns)) == np.count_nonzero(dense[rows, columns]) == min(shape)
        assert dense[rows, columns].sum() == dense[best].sum()


@pytest.mark.parametrize("width", [5000, 5050])
def test_a_large_graph_has_scipys_total(width):
    rng = np.random.default_rng(0)
    graph = sparse.csr_array(
        sparse.random(5000, width, 6 / width, random_state=rng) + sparse.eye(5000, width)
    )
    expected = graph[csgraph.min_weight_full_bipartite_matching(graph)].sum()
    # Indexing a sparse array also shows that the result is an array which SciPy takes.
    assert graph[full_matching(graph)].sum() == pytest.approx(expected, rel=1e-13)


def test_a_stored_zero_is_absent_as_in_scipy():
    graph = sparse.csr_array(([0.0, 5, 5, 1], [0, 1, 0, 1], [0, 2, 4]))
    for solve in (full_matching, csgraph.min_weight_full_bipartite_matching):
        with pytest.warns(UserWarning, match="explicit zero weights"):
            assert_array_equal(solve(graph.copy())[1], [1, 0])


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (np.eye(2), TypeError, "graph must be sparse"),
        (sparse.csr_array([[np.nan, 1]]), ValueError, "NaN at row 0, column 0"),
        (sparse.csr_array([[1], [-np.inf]]), ValueError, "-inf at row 1, column 0"),
        (sparse.csr_array([[1j]]), TypeError, "complex"),
        (sparse.csr_array((2, 2)), ValueError, "no full matching exists"),
    ],
)
def test_bad_graphs(graph, error, message):
    with pytest.raises(error, match=message):
        full_matching(graph)


@given(
    rngs,
    shapes,
    formats,
    st.sampled_from([0, 2, 30, 1000]),
    st.sampled_from([[1], [1, 2, 70], [-3, -1, 2], [-2, -1]]),
)
def test_assign_takes_absent_entries_for_zero(rng, shape, form, per_row, values):
    dense = random_matrix(rng, shape, per_row, values)
    dense[0] -= rng.integers(0, 2) * 5
    rows, columns = ci.assign(sparse.coo_array(dense).asformat(form))
    assert (np.diff(rows) > 0).all()
    assert len(set(columns)) == min(shape)
    best = scipy.optimize.linear_sum_assignment(dense, maximize=True)
    assert dense[rows, columns].sum() == dense[best].sum()


def test_a_matrix_too_large_to_make_dense():
    n, rng = 500_000, np.random.default_rng(0)
    planted = rng.permutation(n)
    rows, columns = np.tile(np.arange(n), 2), np.append(planted, rng.integers(0, n, n))
    # Each row prefers a random column, but every detour from the planted pairs loses more.
    bonus = rng.random(n)
    matrix = sparse.csr_array((np.repeat([3.0, 1.0], n) + bonus[columns] * 5, (rows, columns)))
    assert_array_equal(full_matching(matrix, maximize=True)[1], planted)
    assert_array_equal(ci.assign(matrix)[1], planted)
    half = sparse.vstack([matrix[: n // 2], sparse.csr_array((n // 2, n))])
    assert len(set(ci.assign(half)[1])) == n


def test_repeated_entries_are_added_up_and_left_as_they_are():
    values, columns = np.array([2.0, 3, 2]), np.array([0, 1, 0])
    matrix = sparse.csr_array((values, columns, [0, 3]))
    assert ci.assign(matrix)[1] == 0
    assert full_matching(matrix)[1] == 1
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([2, 3, 2], [0, 1, 0])


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@given(rngs, st.integers(1, 7), st.integers(1, 7))
def test_large_integers_are_exact(dtype, rng, n, k):
    small = random_matrix(rng, (n, k), 3, range(1000, 1009))
    large = np.where(small, small + 2**62, 0).astype(dtype)
    assert small[ci.assign(sparse.csr_array(large))].sum() == small[ci.assign(small)].sum()


@pytest.mark.parametrize(("a", "b"), [(1e20, 2e20), (3.4e38, 1e308)])
def test_two_huge_values_hide_no_others(a, b):
    matrix = np.array([[a, 0, 81, 0], [0, 0, a, 0], [0, 0, b, b], [0, 240, a, 259]])
    assert_array_equal(ci.assign(sparse.csr_array(matrix))[1], [0, 2, 3, 1])


@pytest.mark.parametrize("layout", ["to_sparse", "to_sparse_csr", "to_sparse_csc"])
@pytest.mark.filterwarnings("ignore:Sparse .* beta")
def test_torch(layout):
    torch = pytest.importorskip("torch")
    matrix = getattr(torch.tensor([[0, 2], [1, 9]], dtype=torch.bfloat16), layout)()
    assert_array_equal(ci.assign(matrix)[1], [0, 1])
    assert_array_equal(full_matching(matrix, maximize=True)[1], [1, 0])
