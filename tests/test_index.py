import corrindex_rs as ci
import numpy as np
import pytest
import workloads
from hard_inputs import INDEX, exact_index
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import C0, I2, cosines, gaussian, index_of, rngs, short_columns
from tensorly.metrics import correlation_index

Z = np.array([[1], [1j]])
depths, counts = st.integers(2, 40), st.integers(1, 30)


def assert_index(found, expected):
    assert abs(found - expected) <= (1e-12 if expected >= 1e-8 else max(1e-4 * expected, 1e-28))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (I2, [[1, 1], [0, 0]], 0.25),
        (I2, [[1, 0, 0], [0, 0, 1]], 0),
        (I2, [[1, 0], [0, 0]], 1 / 3),
        (I2, np.zeros((2, 3)), 1),
        (Z, Z, 0),
        (Z, Z.conj(), 1),
        ([3, 4], [4, 3], 0.04),
        ([I2, I2, I2], [-I2, -I2, I2], 0),
        ([I2, I2, I2], [10 * I2, I2 / 10, I2], 0),
        ([I2, I2, I2], [I2, I2, I2[:, ::-1]], 1),
        (I2[:, [0, 0, 1]], I2[:, [0, 1, 1]], 0),
    ],
)
def test_worked_examples(a, b, expected):
    index = ci.corr_index(a, b)
    assert type(index) is float
    assert_index(index, expected)


def test_index_of_a_given_correlation():
    assert ci.corr_index_from_correlation(C0) == pytest.approx(0.1916667, abs=1e-7)
    assert ci.corr_index_from_correlation(-1j * C0.T) == pytest.approx(0.1916667, abs=1e-7)
    assert ci.corr_index_from_correlation([[1.5, 0]]) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match=r"C has a NaN .* row 0, column 1"):
        ci.corr_index_from_correlation(np.asfortranarray([[0, np.nan], [0, 0]]))


@pytest.mark.parametrize("name", INDEX)
def test_hard_inputs(name):
    (a, b), expected = INDEX[name]()
    if isinstance(expected, type):
        for function in (ci.corr_index, ci.correlation, ci.nearest, ci.match, ci.align):
            with pytest.raises(expected):
                function(a, b)
    else:
        assert_index(ci.corr_index(a, b), expected)
        assert_index(ci.corr_index(b, a), expected)


@short_columns
@pytest.mark.parametrize("name", [name for name in INDEX if isinstance(INDEX[name]()[1], float)])
def test_hard_inputs_repeated_past_the_direct_path(name):
    (a, b), expected = INDEX[name]()
    assert_index(ci.corr_index(np.tile(a, 200), np.tile(b, 200)), expected)


@short_columns
@given(rngs, depths, counts, counts, st.booleans())
def test_bounds_symmetry_and_theorem_1(rng, m, n, k, is_complex):
    a, b = gaussian(rng, (m, n), is_complex), gaussian(rng, (m, k), is_complex)
    index = ci.corr_index(a, b)
    assert 0 <= index <= 1
    assert index == pytest.approx(index_of(cosines(a, b)), abs=1e-12)
    assert ci.corr_index(b, a) == pytest.approx(index, abs=1e-14)
    moved = b[:, rng.permutation(k)] * gaussian(rng, k, is_complex)
    assert ci.corr_index(a[:, rng.permutation(n)], moved) == pytest.approx(index, abs=1e-14)


@short_columns
@given(rngs, depths, counts, st.booleans())
def test_theorem_2_zero_only_for_a_permuted_rescaled_copy(rng, m, n, is_complex):
    a = gaussian(rng, (m, n), is_complex)
    b = a[:, rng.permutation(n)] * gaussian(rng, n, is_complex) * 10.0 ** rng.integers(-300, 300, n)
    assert ci.corr_index(a, b) <= 1e-28
    b[:, 0] += 1e-6 * np.abs(b[:, 0]).max() * gaussian(rng, m)
    assert ci.corr_index(a, b) > 1e-24


@short_columns
@given(rngs, depths, counts)
def test_agrees_with_tensorly(rng, m, n):
    a, b = gaussian(rng, (2, m, n))
    assert ci.corr_index(a, b) == pytest.approx(correlation_index([a], [b]), abs=1e-12)


@pytest.mark.parametrize("noise", [1e-3, 1e-5, 1e-7, 1e-10])
def test_a_tiny_index_keeps_its_digits_beside_near_duplicates(noise):
    rng = np.random.default_rng(0)
    a = np.repeat(gaussian(rng, (12, 3)), 3, axis=1) + 30 * noise * gaussian(rng, (12, 9))
    b = a + noise * gaussian(rng, a.shape)
    assert ci.corr_index(a, b) == pytest.approx(exact_index(a, b), rel=1e-5, abs=0)


def test_an_index_near_1e_minus_20_on_large_input():
    a, b = workloads.planted(np.random.default_rng(0), 200, 2000, noise=1e-10)
    assert ci.corr_index(a, b) == pytest.approx(0.5e-20, rel=0.01, abs=0)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("clusters", [2, 8])
def test_tight_clusters_against_themselves(clusters, is_complex):
    rng = np.random.default_rng(0)
    x = gaussian(rng, (256, clusters), is_complex)[:, np.arange(1100) % clusters]
    x += 1e-12 * gaussian(rng, x.shape)
    assert ci.corr_index(x, x) == ci.match(x, x).error == 0
    assert_array_equal(ci.nearest(x, x).a_to_b, np.arange(1100))


def test_long_constant_columns_do_not_pile_up_rounding():
    a = np.full((3_000_000, 2), 0.1)
    a[::2, 1] = 0.3
    assert ci.corr_index(a[:, :1], a[:, 1:]) == pytest.approx(1 - 2 / np.sqrt(5), abs=1e-13)


LARGE = {
    "planted": lambda rng: workloads.planted(rng, 300, 2100),
    "unrelated": lambda rng: workloads.unrelated(rng, 300, 2100),
    "shallow": lambda rng: workloads.planted(rng, 32, 3000),
    "coherent": lambda rng: workloads.coherent(rng, 300, 2100, 0.75, 1.22),
    "collinear": lambda rng: workloads.coherent(rng, 300, 2100, 0.9999, 0.02),
    "complex": lambda rng: workloads.complex_planted(rng, 128, 1500),
    "half_shared": lambda rng: workloads.single(workloads.half_shared(rng, 300, 2100)),
    "sparse": lambda rng: workloads.sparse(rng, 300, 2100, 0.02),
    "clustered": lambda rng: workloads.clustered(rng, 300, 2100, 5, 1e-3),
    "binary": lambda rng: tuple(1.0 + (rng.random((2, 24, 2100)) < 0.3)),
    "tall": lambda rng: workloads.planted(rng, 50_000, 20),
    "thin": lambda rng: (gaussian(rng, (40, 3)), gaussian(rng, (40, 30_000))),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_input_gives_numpys_partners_and_the_same_bits_on_any_threads(name, set_threads):
    a, b = LARGE[name](np.random.default_rng(1))
    c = np.abs(cosines(a, b))
    results = []
    for threads in (1, 2, 5):
        set_threads(threads)
        results.append((ci.corr_index(a, b), *ci.nearest(a, b)))
    index, a_to_b, a_similarity, b_to_a, b_similarity = results[0]
    assert index == pytest.approx(index_of(c), abs=1e-12)
    for partners, similarity, lines in ((a_to_b, a_similarity, c), (b_to_a, b_similarity, c.T)):
        assert_allclose(similarity, lines.max(1), rtol=0, atol=1e-12)
        assert_array_equal(partners, (lines >= lines.max(1, keepdims=True) - 5e-15).argmax(1))
    for other in results[1:]:
        np.testing.assert_equal(other, results[0])


def test_nearest_reports_dead_columns_ties_and_signs():
    found = ci.nearest([[1, 0, 0], [0, 0, 1]], [[0, -3, 7, 0], [0, 0, 0, -1]])
    np.testing.assert_equal(found, ([1, -1, 3], [1, 0, 1], [-1, 0, 0, 2], [0, 1, 1, 1]))
    assert found.a_to_b.dtype == np.int64
    signed = ci.nearest([[1], [0]], [[0, -3, -1], [0, 4, 0]], signed=True)
    assert_array_equal(signed.a_to_b, [1])
    assert_allclose(signed.b_similarity, [0, -0.6, -1])


@short_columns
@given(rngs, depths, counts, counts, st.booleans())
def test_correlation_is_the_product_of_unit_columns(rng, m, n, k, is_complex):
    a, b = gaussian(rng, (m, n), is_complex), gaussian(rng, (m, k + 1))
    expected = cosines(a, b)
    b[:, 0] = expected[:, 0] = 0
    assert_allclose(ci.correlation(a, b), expected, rtol=0, atol=1e-14)
    assert np.abs(ci.correlation(b, b)).max() <= 1


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("f4", "f2", "f4"),
        ("f4", "f8", "f8"),
        ("f4", "c8", "c8"),
        ("c8", "f8", "c16"),
        ("i8", "f4", "f8"),
    ],
)
def test_correlation_dtype(left, right, result):
    assert ci.correlation(I2.astype(left), I2.astype(right)).dtype == result


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((900, 8, 4), (900, 8, 4)),
        ((3, 1, 6, 2), (5, 6, 3)),
        ((7, 4), (9, 7, 4)),
        ((2, 90, 200), (2, 90, 210)),
    ],
)
def test_batches_broadcast_as_in_matmul(a_shape, b_shape, is_complex):
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, a_shape, is_complex), gaussian(rng, b_shape).astype(np.float32)
    assert_allclose(ci.correlation(a, b), cosines(a, b), rtol=0, atol=1e-14)
    assert_allclose(ci.corr_index(a, b), index_of(cosines(a, b)), rtol=0, atol=1e-14)


def test_batch_items_keep_every_promise():
    a = gaussian(np.random.default_rng(0), (4, 5, 3))
    b = a * np.array([1, 1e-315, 1e300, 0])[:, None, None]
    assert_allclose(ci.corr_index(a, b), [0, 0, 0, 1], atol=1e-16)
    assert ci.corr_index(a, 3 * a).max() <= 1e-28
    assert ci.corr_index(a[:0], b[:0]).shape == (0,)
    assert ci.correlation(a[:0], b[:0]).shape == (0, 3, 3)


def test_cp_correlation_is_the_product_over_the_modes():
    rng = np.random.default_rng(0)
    a = [gaussian(rng, (m, 4), m == 5) for m in (5, 6, 7)]
    b = [gaussian(rng, (m, 3)) for m in (5, 6, 9)]
    expected = cosines(a[0], b[0]) * cosines(a[1], b[1])
    assert_allclose(ci.correlation(a, (np.full(3, 2.0), b), skip_mode=-1), expected, atol=1e-15)
    assert ci.corr_index(tuple(a), (None, b), skip_mode=[2]) == pytest.approx(index_of(expected))
    assert_array_equal(ci.nearest(a, b, skip_mode=2).a_to_b, np.abs(expected).argmax(1))

    # A zero weight kills a component, and so does a zero column in a skipped mode.
    a[2][:, 1] = 0
    live = np.ix_([0, 2, 3], [0, 1])
    assert ci.corr_index(a, ([1, 1, 0], b), skip_mode=2) == pytest.approx(index_of(expected[live]))
    assert np.count_nonzero(ci.correlation(a, ([1, 1, 0], b), skip_mode=2)) == 6
