"""What the tests of Dask arrays and of a real cluster both assert."""

import corrindex_rs as ci
import numpy as np
import pytest


def assert_same_nearest(found, expected):
    np.testing.assert_array_equal(found.a_to_b, expected.a_to_b, strict=True)
    np.testing.assert_array_equal(found.b_to_a, expected.b_to_a, strict=True)
    np.testing.assert_allclose(found.a_similarity, expected.a_similarity, rtol=0, atol=1e-14)
    np.testing.assert_allclose(found.b_similarity, expected.b_similarity, rtol=0, atol=1e-14)


def assert_same_pairs(found, expected):
    np.testing.assert_array_equal(found.a, expected.a, strict=True)
    np.testing.assert_array_equal(found.b, expected.b, strict=True)
    np.testing.assert_allclose(found.correlation, expected.correlation, rtol=0, atol=1e-14)
    assert found.correlation.dtype == expected.correlation.dtype


def assert_same(given, in_memory, signed=False, **options):
    index = ci.corr_index(*given, **options)
    assert type(index) is float
    assert index == pytest.approx(ci.corr_index(*in_memory, **options), rel=0, abs=1e-14)
    assert_same_nearest(
        ci.nearest(*given, signed, **options), ci.nearest(*in_memory, signed, **options)
    )
    options["signed"] = signed
    assert_same_pairs(*(ci.neighbors(*sides, k=3, **options) for sides in (given, in_memory)))
    # Of several optimal matchings, the two may find different ones.
    found, expected = (ci.match(*sides, **options) for sides in (given, in_memory))
    assert found.score == pytest.approx(expected.score, rel=0, abs=1e-13)
    assert (found.dead_a.tolist(), found.dead_b.tolist()) == (
        expected.dead_a.tolist(),
        expected.dead_b.tolist(),
    )
