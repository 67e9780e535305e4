"""The warning for components that were passed as rows."""

import inspect
import re
import warnings

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from corrindex_rs._input.orientation import unrelated_score
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from support import gaussian, rngs

A, B = gaussian(np.random.default_rng(0), (2, 5, 200))
CALLS = {
    "corr_index": lambda: ci.corr_index(A, B),
    "pearson": lambda: ci.corr_index(A, B, metric="pearson"),
    "correlation": lambda: ci.correlation(A, B),
    "nearest": lambda: ci.nearest(A, B),
    "neighbors": lambda: ci.neighbors(A, B),
    "match": lambda: ci.match(A, B),
    "align": lambda: ci.align(A, B),
    "chance": lambda: ci.chance(A, B, draws=2),
    "pairwise": lambda: ci.pairwise([A, B, A]),
    "consensus": lambda: ci.consensus([A, B, A]),
    "plot": lambda: ci.plot.similarity(A, B, ax=Figure().add_subplot()),
    "chunks": lambda: ci.correlation_from_chunks([(A[:2], B[:2]), (A[2:], B[2:])]),
    "row vectors": lambda: ci.match(A[:1], B[:1]),
    "lists": lambda: ci.match(A.tolist(), B.tolist()),
    "tables": lambda: ci.match(pd.DataFrame(A), pd.DataFrame(B)),
    "sparse": lambda: ci.match(scipy.sparse.csr_array(A), B),
    "Dask": lambda: ci.corr_index(da.from_array(A), B),
    "batch": lambda: ci.corr_index(np.stack([A, B]), B),
    "CP model": lambda: ci.match([A[:3], A[3:]], [B[:3], B[3:]]),
}


def warnings_of(call, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments, **options)
    return caught


@pytest.mark.parametrize("name", CALLS)
def test_every_call_warns_once_at_the_callers_line(name):
    (warning,) = warnings_of(CALLS[name])
    assert warning.category is UserWarning
    assert "A.T" in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, inspect.getsourcelines(CALLS[name])[1])


def test_the_score_is_still_that_of_what_was_passed():
    a, b = gaussian(np.random.default_rng(0), (2, 5, 2000))
    with pytest.warns(UserWarning, match=r"2,000 columns of only 5 rows.* about 0\.99"):
        assert ci.match(a, b).score == pytest.approx(0.98, abs=0.005)
    assert ci.match(a.T, b.T).score < 0.1


@pytest.mark.parametrize(
    ("shape_a", "shape_b"),
    [
        ((32, 8192), (32, 8192)),
        ((16, 256), (16, 256)),
        ((2, 8), (2, 8)),
        ((5, 3), (5, 2000)),
        ((5, 2000), (5, 20)),
        ((2000, 5), (2000, 5)),
    ],
)
@pytest.mark.parametrize("metric", ["cosine", "pearson"])
def test_dictionaries_small_examples_and_lookups_draw_no_warning(shape_a, shape_b, metric):
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, shape_a), gaussian(rng, shape_b)
    assert warnings_of(ci.corr_index, a, b, metric=metric) == []


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_a_distance_draws_no_warning(metric):
    assert warnings_of(ci.match, A, B, metric=metric) == []
    assert warnings_of(ci.align, A, B, metric=metric) == []
    assert warnings_of(ci.consensus, [A, B], metric=metric) == []


def test_a_long_mode_tells_components_apart_unless_it_is_skipped():
    long = gaussian(np.random.default_rng(0), (60, 200))
    assert warnings_of(ci.match, [A, long], [B, long]) == []
    assert len(warnings_of(ci.match, [A, long], [B, long], skip_mode=1)) == 1


def test_a_chunk_may_have_few_rows():
    assert warnings_of(ci.correlation_from_chunks, [(A, B), (B, A)]) == []


def test_errors_name_the_transpose_without_a_warning():
    with pytest.raises(ValueError, match=r"\(5, 200\).*\(4, 200\)"):
        ci.match(A, B[:4])
    with pytest.raises(ValueError, match=r"rank 5.* pass A\.T"):
        ci.amari_index(A, B)


@given(rngs, st.integers(2, 32), st.integers(10, 30))
def test_the_estimate_is_near_what_unrelated_sets_score(rng, rows, columns_per_row):
    a, b = gaussian(rng, (2, rows, rows * columns_per_row))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "components are columns")
        measured = 1 - ci.corr_index(a, b)
    assert unrelated_score(rows - 1, a.shape[1]) == pytest.approx(measured, abs=0.05)


def test_complex_columns_have_twice_the_dimensions():
    a, b = gaussian(np.random.default_rng(0), (2, 4, 500), is_complex=True)
    with pytest.warns(UserWarning, match="about") as caught:
        measured = 1 - ci.corr_index(a, b)
    estimate = float(re.search(r"about (0\.\d+)", str(caught[0].message))[1])
    assert estimate == pytest.approx(measured, abs=0.05)
