"""`neighbors`, against worked values and the stored matrix."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import short_columns

ANGLES = np.radians([0, 20, 170, 80])
FAN = np.array([np.cos(ANGLES), np.sin(ANGLES)])


def pairs(found):
    return ", ".join(f"{a}-{b}" for a, b in zip(found.a, found.b, strict=True))


@pytest.mark.parametrize(
    ("matrix", "options", "expected"),
    [
        (FAN, {"k": 1}, "0-2, 1-0, 2-0, 3-1"),
        (FAN, {"k": 1, "signed": True}, "0-1, 1-0, 2-3, 3-1"),
        (FAN, {"k": 1, "mutual": True}, "0-2, 2-0"),
        (FAN, {"threshold": 0.9}, "0-2, 0-1, 1-0, 2-0"),
        (np.eye(3)[:, [0, 0, 1]], {"threshold": 0.5}, "0-1, 1-0"),
        (np.eye(3), {"k": 10**30}, "0-1, 0-2, 1-0, 1-2, 2-0, 2-1"),
        (np.ones((3, 1)), {}, ""),
    ],
)
def test_worked_values(matrix, options, expected):
    assert pairs(ci.neighbors(matrix, **options)) == expected


@given(
    seed=st.integers(0, 999),
    k=st.none() | st.integers(1, 40),
    threshold=st.sampled_from([None, 0.2, 0.6]),
    signed=st.booleans(),
    kind=st.sampled_from(["cosine", "pearson", "complex", "cp"]),
)
def test_the_pairs_are_the_best_of_the_stored_matrix(seed, k, threshold, signed, kind):
    rng = np.random.default_rng(seed)

    def draw(count):
        x, y = rng.standard_normal((2, 7, count))
        return {"complex": x + 1j * y, "cp": [x, y[:3], y[3:]]}.get(kind, x)

    a, b = draw(9), draw(30)
    options = {"pearson": {"metric": kind}, "cp": {"skip_mode": 1}}.get(kind, {})
    matrix = ci.correlation(a, b, **options)
    similarity = matrix.real if signed else abs(matrix)
    order = np.argsort(-similarity)[:, : k or (30 if threshold else 5)]
    expected = [(i, j) for i in range(9) for j in order[i] if similarity[i, j] >= (threshold or -1)]
    found = ci.neighbors(a, b, k=k, threshold=threshold, signed=signed, **options)
    assert list(zip(found.a, found.b, strict=True)) == expected
    assert found.correlation.dtype == matrix.dtype
    np.testing.assert_allclose(found.correlation, matrix[found.a, found.b], rtol=0, atol=1e-14)
    np.testing.assert_allclose(found.similarity, similarity[found.a, found.b], rtol=0, atol=1e-14)


def test_a_pair_exactly_at_the_threshold_counts():
    for quarter in [*range(1, 750, 5), 2047, 25_000, 333_333]:
        a, b = np.repeat([[1.0, 1, 0, 0], [0, 1, 1, 0]], quarter, 1)[..., None]
        assert len(ci.neighbors(a, b, threshold=0.5)) == len(ci.match(a, b, threshold=0.5).a) == 1
        assert len(ci.neighbors(a, b, threshold=0.5 + 1e-12)) == 0


def test_tables_are_joined_by_label_and_named():
    a = pd.DataFrame(FAN, ["x", "y"], list("pqrs"))
    found = ci.neighbors(a[["p"]], a.iloc[::-1, 1:], k=1)
    close = pytest.approx(np.cos(np.radians(10)))
    assert found.to_frame().to_numpy().tolist() == [
        ["p", "r", close, pytest.approx(-close.expected)]
    ]
    assert found.to_sparse().toarray().tolist() == [[0, close, 0]]


def test_threads_change_no_bit():
    a, before = np.random.default_rng(0).standard_normal((128, 3000)), ci.get_num_threads()
    try:
        found = [ci.set_num_threads(count) or ci.neighbors(a, k=7).to_frame() for count in (1, 3)]
    finally:
        ci.set_num_threads(before)
    pd.testing.assert_frame_equal(*found, check_exact=True)


@short_columns
def test_a_result_past_memory_is_refused_with_advice():
    with pytest.raises(MemoryError, match=r"\bk\b"):
        ci.neighbors(np.random.default_rng(0).random((2, 500_000)), threshold=0.1)


@pytest.mark.parametrize(
    ("matrix", "options", "cause"),
    [
        (FAN, {"k": 0}, "k must be at least 1"),
        (FAN, {"threshold": np.nan}, "threshold is a similarity"),
        (FAN, {"metric": "euclidean"}, "metric"),
        (FAN[None], {}, "no batch"),
        (0 * FAN, {}, "zero"),
        (np.nan * FAN, {}, "NaN"),
    ],
)
def test_bad_input_is_named(matrix, options, cause):
    with pytest.raises(ValueError, match=cause):
        ci.neighbors(matrix, **options)
