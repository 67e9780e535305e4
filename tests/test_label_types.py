"""Whatever the type of an index, a join finds the labels that are equal in Python."""

import datetime

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import rngs

NUMBERS = np.arange(12)
WORDS = [f"w{number:02}" for number in NUMBERS]
DATES = pd.date_range("2020", periods=12)
# Within a family, the labels at one position are equal.
FAMILIES = [
    [pd.Index(NUMBERS + 1, kind) for kind in ("int64", "int32", "uint8", "Int64", float, object)],
    [pd.Index(NUMBERS + 2**60, kind) for kind in ("int64", "uint64", object)],
    [pd.Index(WORDS, kind) for kind in (None, object, "string", "category")],
    [pd.Index([None, *WORDS[1:]], kind) for kind in (None, object, "string", "category")],
    [DATES, DATES.as_unit("s"), DATES.astype(object), pd.CategoricalIndex(DATES)],
    [DATES.tz_localize("UTC"), DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")],
    [pd.Index([datetime.date(2020, 1, day + 1) for day in NUMBERS])],
    [DATES.to_period()],
    [pd.IntervalIndex.from_arrays(NUMBERS, NUMBERS + 3)],
    [pd.MultiIndex.from_arrays([NUMBERS // 3, pd.Index(WORDS, kind)]) for kind in (None, object)],
    [pd.MultiIndex.from_arrays([[None, *WORDS[1:]], NUMBERS])],
    [pd.Index([*WORDS[:6], *range(6)], object)],
]


@pytest.mark.parametrize("family", FAMILIES)
@given(rngs, st.sampled_from(["exact", "inner", "outer"]), st.booleans())
def test_a_join_pairs_equal_labels(family, rng, how, is_sorted):
    values = rng.random((2, 12, 2))
    spans = [NUMBERS] * 2 if how == "exact" else rng.permutation([NUMBERS[:9], NUMBERS[3:]])
    kept = spans if is_sorted else [rng.permutation(span) for span in spans]
    tables = [
        pd.DataFrame(side[rows], family[rng.integers(len(family))][rows])
        for side, rows in zip(values, kept, strict=True)
    ]
    padded = [
        side * np.isin(NUMBERS, rows)[:, None] for side, rows in zip(values, kept, strict=True)
    ]
    expected = values[:, 3:9] if how == "inner" else padded
    assert np.allclose(ci.correlation(*tables, join=how), ci.correlation(*expected), rtol=1e-13)
    assert len(ci.align(*tables, join=how)) == (9 if how == "inner" else 12)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DATES, DATES.astype(str)),
        (DATES, DATES.tz_localize("UTC")),
        (pd.IntervalIndex.from_breaks(range(13)), pd.Index(NUMBERS + 0.5)),
        (pd.Index(2 * NUMBERS + 2**60 + 1), pd.Index(2 * NUMBERS + 2**60, "uint64")),
    ],
)
def test_labels_that_pandas_would_convert_stay_different(first, second):
    with pytest.raises(ValueError, match="none is shared"):
        ci.match(pd.DataFrame(np.eye(12), first), pd.DataFrame(np.eye(12), second), join="inner")
