"""No value is lost on the way to float64."""

from decimal import Decimal
from fractions import Fraction

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from support import gaussian, polars

BIG = 2**60
CLOSE = [[BIG + 1, BIG], [BIG, BIG + 1]]
A = gaussian(np.random.default_rng(0), (5, 3))
has_long_doubles = pytest.mark.skipif(np.finfo(np.longdouble).maxexp < 2000, reason="no wider type")


@pytest.mark.parametrize(
    "cost",
    [
        pd.DataFrame(CLOSE, dtype="Int64"),
        pd.DataFrame(CLOSE, dtype="int64[pyarrow]"),
        pd.DataFrame(CLOSE).astype({0: "int64", 1: "uint64"}),
        pd.DataFrame([[BIG + 1, BIG], [BIG, BIG]]).astype({1: float}),
        pd.DataFrame(CLOSE).astype("category"),
        pd.DataFrame(CLOSE, dtype=object),
        list(map(pd.Series, CLOSE)),
    ],
)
def test_large_integer_costs_stay_apart(cost):
    assert_stay_apart(cost)


def test_large_integer_costs_of_polars_stay_apart():
    pl = polars()
    assert_stay_apart(pl.DataFrame(CLOSE, {"a": pl.Int64, "b": pl.UInt64}, orient="row"))


def assert_stay_apart(cost):
    assert_array_equal(ci.linear_sum_assignment(cost)[1], [1, 0])
    assert_array_equal(ci.linear_sum_assignment(cost, True)[1], [0, 1])
    assert_array_equal(ci.assign(cost)[1], [0, 1])


@pytest.mark.parametrize(
    "cost",
    [
        pd.DataFrame(CLOSE).assign(last=np.inf),
        pd.DataFrame(CLOSE).assign(last=3.4e38),
        [[2**63 + 1, 2**63, 2**63 + 9], [2**63, 2**63 + 1, 2**63 + 9], [2**63, 2**63, 0]],
    ],
)
def test_large_integers_stay_apart_beside_other_numbers(cost):
    assert_array_equal(ci.linear_sum_assignment(cost)[1][:2], [1, 0])


def test_integers_beyond_64_bits_are_refused_where_floats_would_lose_the_answer():
    close = [[2**90 + 1, 2**90], [2**90, 2**90 + 1]]
    for call in (
        ci.linear_sum_assignment,
        ci.assign,
        lambda cost: ci.linear_sum_assignment(cost, cost_limit=2**90 + 1),
        lambda matrix: ci.corr_index(matrix, np.eye(2), metric="pearson"),
    ):
        with pytest.raises(ValueError, match=r"beyond 64 bits.*subtract"):
            call(close)
    assert ci.corr_index(close, np.ones((2, 2))) < 1e-28
    for cost in ([[10**30, 1], [2, 10**30]], [[2**91, 2**90], [2**90, 2**91]]):
        assert_array_equal(ci.linear_sum_assignment(cost)[1], [1, 0])
        assert_array_equal(ci.assign(cost)[1], [0, 1])


@pytest.mark.parametrize("method", ["optimal", "greedy", "greedy_global"])
def test_assign_keeps_integers_apart_beside_small_ones(method):
    s = np.array([[BIG, BIG + 1, 0], [BIG + 1, BIG, 0], [0, 0, 1]])
    assert_array_equal(ci.assign(np.stack([s, s]), method)[1], [[1, 0, 2]] * 2)


@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_a_large_integer_offset_does_not_make_a_column_constant(metric):
    assert ci.corr_index(BIG + np.array([1, 3, 2]), [1, 3, 2], metric=metric) < 1e-28
    mixed = pd.DataFrame({"t": BIG + np.array([1, 3, 2]), "f": [1.5, 0, 2]})
    assert ci.corr_index(mixed, [[1, 1.5], [3, 0], [2, 2]], metric=metric) < 1e-28


def scaled(kind, power):
    return np.array([[kind(x) * kind(10) ** power for x in row] for row in A.tolist()])


@pytest.mark.parametrize("power", [-400, -320, 400])
@pytest.mark.parametrize(
    "kind", [pytest.param(np.longdouble, marks=has_long_doubles), Fraction, Decimal]
)
def test_columns_outside_float64_are_compared_or_refused(kind, power):
    b = scaled(kind, power)
    assert ci.corr_index(A, b) < 1e-28
    assert ci.corr_index([A, A], (b[0], [b, b])) < 1e-28
    assert ci.match(A, b).score == pytest.approx(1)
    assert ci.amari_index(A, b) < 1e-12
    for call in (ci.align, lambda a, b: ci.match(a, b, metric="euclidean")):
        with pytest.raises(ValueError, match="column 0 of B is outside the range of float64"):
            call(A, b)


def decimals(rows):
    """Return an Arrow table with two columns of decimals, and one of floats."""
    first, second, third = zip(*rows, strict=True)
    exact = [[None if x is None else Decimal(f"{x:.2f}") for x in xs] for xs in (first, second)]
    return pa.table([*exact, third], list("xyz"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: polars().from_arrow(table),
    ],
)
def test_arrow_decimals_are_numbers(convert):
    rounded = A.round(2)
    table = convert(decimals(rounded.tolist()))
    for metric in ("cosine", "pearson", "spearman"):
        assert ci.corr_index(rounded, table, metric=metric) == 0
    assert_array_equal(ci.linear_sum_assignment(table), ci.linear_sum_assignment(rounded))
    applied = ci.match(-rounded[:, ::-1], table).apply(table)
    assert_array_equal(applied.to_numpy().astype(float), -rounded[:, ::-1])
    padded = ci.match(np.eye(6), np.eye(6, 5)).apply(table, axis=0, flip=False)
    assert_array_equal(padded.to_numpy().astype(float), [*rounded, [0, 0, 0]])
    with pytest.raises(ValueError, match=r"B has a NaN .* row 1, column 0"):
        ci.corr_index(np.eye(2), convert(decimals([[1, 2, 3.0], [None, 5, 6.0]])))


def test_integers_of_128_bits_stay_apart():
    pl = polars()
    if not hasattr(pl, "Int128"):
        pytest.skip("this polars has no such type")
    cost = pl.DataFrame(CLOSE, {"a": pl.Int128, "b": pl.Int128}, orient="row")
    assert_array_equal(ci.linear_sum_assignment(cost)[1], [1, 0])
