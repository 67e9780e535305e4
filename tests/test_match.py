import corrindex_rs as ci
import numpy as np
import pytest
import workloads
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support import I2, I3, assert_certified, cosines, fields_of, gaussian, rngs, tensor

METHODS = [
    "optimal",
    "greedy",
    "greedy_reverse",
    "greedy_global",
    "column_max",
    "auction",
    "linprog",
]
counts = st.integers(1, 12)


def directions(*degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def best_total(s):
    return s[linear_sum_assignment(s, maximize=True)].sum()


def test_worked_examples():
    assert_array_equal(ci.match(I3, I3[:, [1, 2, 0]]).b, [2, 0, 1])
    one = ci.match(I3, I3[:, :1])
    assert (one.score, one.precision, one.recall, one.error) == (1 / 3, 1, 1 / 3, 0)
    assert_array_equal(one.unmatched_a, [1, 2])
    assert ci.match(I2[:, [0, 0, 1]], I2[:, [0, 1, 1]]).score == 2 / 3


@pytest.mark.parametrize("method", ["optimal", "auction", "linprog", "greedy_global"])
def test_the_threshold_applies_before_solving(method):
    a, b = directions(0, 56), directions(18, -38)
    assert ci.match(a, b).similarity.max() < 0.8
    found = ci.match(a, b, threshold=0.8, method=method)
    assert_allclose(found.similarity, [0.951], atol=1e-3)
    assert found.duals is None
    assert len(ci.match(a, 3 * a, threshold=1, method=method).a) == 2


@pytest.mark.parametrize("method", METHODS)
def test_dead_components_are_left_out(method):
    found = ci.match([[1, 0, 0], [0, 0, 1]], [[0, 0, 1, 1], [0, 1, 0, 9]], method=method)
    assert (list(found.dead_a), list(found.dead_b)) == ([1], [0])
    assert 1 not in [*found.a, *found.unmatched_a]
    assert 0 not in [*found.b, *found.unmatched_b]
    none = ci.match(I2, 0 * I2, method=method)
    assert (none.score, none.precision, none.recall, len(none.a)) == (0, 0, 0, 0)


def test_dead_components_have_zero_duals():
    found = ci.match([[1, 0, 0], [0, 0, 1]], [[0, 0, 1, 1], [0, 1, 0, 9]])
    assert (found.score, found.duals[0][1], found.duals[1][0]) == (2 / 3, 0, 0)


@given(rngs, counts, counts, st.booleans(), st.booleans())
def test_the_duals_certify_the_optimum(rng, n, k, is_complex, signed):
    a, b = gaussian(rng, (5, n), is_complex), gaussian(rng, (5, k), is_complex)
    s = cosines(a, b).real if signed else np.abs(cosines(a, b))
    found = ci.match(a, b, signed=signed)
    assert_certified(found, s)
    assert found.score == pytest.approx(best_total(s) / max(n, k), abs=1e-12)
    assert found.error == pytest.approx(min(n, k) - best_total(s), abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_that_of_assign(method):
    rng = np.random.default_rng(0)
    for n, k in [(7, 7), (5, 9), (9, 5)]:
        a, b = gaussian(rng, (6, n)), gaussian(rng, (6, k))
        found = ci.match(a, b, method=method)
        assert_array_equal((found.a, found.b), ci.assign(np.abs(cosines(a, b)), method))
        assert (found.duals is None) == (method != "optimal")


def test_a_tiny_error_keeps_its_digits():
    a, b = workloads.planted(np.random.default_rng(0), 500, 20, noise=1e-10)
    assert ci.match(a, b).error == pytest.approx(20 * 0.5e-20, rel=0.01, abs=0)


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_euclidean_pairs_by_distance_and_reports_the_cosine(scale):
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, (4, 9)) * rng.random(9), gaussian(rng, (4, 12))
    found = ci.match(a * scale, b * scale, metric="euclidean")
    assert_array_equal((found.a, found.b), linear_sum_assignment(cdist(a.T, b.T)))
    assert_allclose(found.similarity, np.abs(cosines(a, b))[found.a, found.b])
    assert found.duals is None


def test_euclidean_on_cp_models_is_the_distance_between_terms():
    rng = np.random.default_rng(0)
    models = [(gaussian(rng, 8), [gaussian(rng, (m, 8)) for m in (2, 3)]) for _ in "ab"]
    terms = [np.einsum("r,ir,jr->rij", w, *f).reshape(8, -1) for w, f in models]
    assert_array_equal(
        ci.match(*models, metric="euclidean").b, linear_sum_assignment(cdist(*terms))[1]
    )


def test_the_factor_match_score_with_and_without_its_penalty():
    rng = np.random.default_rng(0)
    a, b = ([gaussian(rng, (m, 4)) for m in (3, 4, 5)] for _ in "ab")
    weights = gaussian(rng, 4)
    s = np.abs(np.prod([cosines(x, y) for x, y in zip(a, b, strict=True)], axis=0))
    assert ci.match(a, (weights, b)).score == pytest.approx(best_total(s) / 4)
    wa, wb = (np.prod([np.linalg.norm(x, axis=0) for x in model], axis=0) for model in (a, b))
    wa, wb = wa[:, None], wb * np.abs(weights)
    penalised = s * (1 - np.abs(wa - wb) / np.maximum(wa, wb))
    assert_certified(ci.match(a, (weights, b), weight_penalty=True), penalised)
    huge = ci.match([x * 1e200 for x in a], (weights, [x * 1e200 for x in b]), weight_penalty=True)
    assert_certified(huge, penalised)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_copy_of_nearly_parallel_columns_is_matched_exactly(metric):
    rng = np.random.default_rng(0)
    x = gaussian(rng, (20, 1)) + 1e-9 * gaussian(rng, (20, 300))
    assert_array_equal(ci.match(x, x[:, ::-1], metric=metric).b, np.arange(300)[::-1])


def test_euclidean_across_scales():
    found = ci.match(
        np.diag([1e200, 1, 1]), np.diag([1e200, 1, 1])[:, [0, 2, 1]], metric="euclidean"
    )
    assert found.score == 1
    a, b = gaussian(np.random.default_rng(0), (2, 256, 1100))
    expected = linear_sum_assignment(cdist(a.T, 100 * b.T))[1]
    assert_array_equal(ci.match(a, 100 * b, metric="euclidean").b, expected)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_weight_signs_change_no_unsigned_similarity_and_no_mode(metric):
    model = (np.array([-1.0, 1.0]), [I2, I2])
    np.testing.assert_equal(ci.align(model, model, metric=metric), model)
    assert (
        ci.match([I2[:, :1]] * 2, ([-1], [I2[:, :1]] * 2), metric=metric, signed=True).score == -1
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_at_a_threshold_of_zero_is_kept(method):
    assert len(ci.match([1, 0], [0, 1], threshold=0, method=method).a) == 1


@pytest.mark.parametrize(("scale", "message"), [(1e200, "too small"), (1e-300, "too large")])
def test_align_refuses_to_lose_the_tensor(scale, message):
    size = 1e-100 if scale > 1 else 1e100
    with pytest.raises(ValueError, match=message):
        ci.align([I2 * scale, I2], [I2 * size, I2 * size])


def test_a_match_reads_well():
    found = ci.match(np.eye(9), np.eye(9)[:, :0:-1])
    assert repr(found).startswith("Match(score=0.8889, pairs=[1-7: 1.0000, 2-6")
    assert repr(found).endswith("... 2 more], 1 unmatched_a)")
    assert found.to_frame().iloc[0].to_dict() == {"a": 1, "b": 7, "similarity": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method"),
        ({"metric": "l7"}, "metric"),
        ({"threshold": np.nan}, "threshold"),
        ({"threshold": 80}, "threshold"),
    ],
)
def test_bad_options(options, message):
    for function in (ci.match, ci.align):
        with pytest.raises(ValueError, match=message):
            function(I2, I2, **options)


@given(rngs, counts, st.booleans())
def test_align_undoes_order_scale_and_phase(rng, n, is_complex):
    a = gaussian(rng, (5, n), is_complex)
    factors, order = gaussian(rng, n, is_complex), rng.permutation(n)
    b = (a * factors)[:, order]
    assert_allclose(ci.align(a, b), a, atol=1e-13)
    assert_allclose(ci.align(a, b, scale=False), a * np.abs(factors), atol=1e-13)
    assert_allclose(ci.align(a * 1e300, b * 1e-300) / 1e300, a, atol=1e-13)


def test_align_loses_nothing():
    b = np.array([[0, 0, 1], [0, -2, 0], [0, 0, 3]], np.float32)
    aligned = ci.align(I3[:, :2].astype(np.float32), b, threshold=0.9)
    assert_array_equal(aligned, [[0, 0, 1], [0, 1, 0], [0, 0, 3]])
    assert aligned.dtype == np.float32
    with pytest.raises(ValueError, match="one-to-one"):
        ci.align(I2, I2, method="column_max")


@given(
    rngs,
    counts,
    counts,
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["cosine", "euclidean"]),
)
def test_align_never_changes_the_tensor(rng, n, k, is_complex, is_weighted, skip_mode, metric):
    a = [gaussian(rng, (m, n), is_complex) for m in (3, 4, 5)]
    b = [gaussian(rng, (m, k)) for m in (3, 4, 5)]
    weights = gaussian(rng, k) if is_weighted else None
    new_weights, factors = ci.align(a, (weights, b), skip_mode=skip_mode, metric=metric)
    assert (new_weights is not None) == is_weighted
    assert_allclose(tensor(factors, new_weights), tensor(b, weights), atol=1e-11)
    found = ci.match(a, (weights, b), skip_mode=skip_mode, metric=metric)
    paired = found.a
    overlaps = (a[1][:, paired].conj() * factors[1][:, paired]).sum(0)
    if metric == "cosine":
        assert_allclose(overlaps, np.abs(overlaps), atol=1e-12)
    # Under a distance, each component keeps its own norm.
    wanted = a[1][:, found.a] if metric == "cosine" else b[1][:, found.b]
    assert_allclose(np.linalg.norm(factors[1][:, paired], axis=0), np.linalg.norm(wanted, axis=0))


@given(rngs, counts, counts)
def test_align_keeps_the_product_and_the_form(rng, n, k):
    w0, h0, w, h = (gaussian(rng, shape) for shape in [(6, n), (n, 7), (6, k), (k, 7)])
    aligned = ci.align([w0, h0.T], [w, h.T])
    assert type(aligned) is list
    assert type(ci.align([w0, h0.T], (w, h.T))) is tuple
    assert_allclose(aligned[0] @ aligned[1].T, w @ h, atol=1e-12)


@pytest.mark.parametrize("skip_mode", [0, 1, 2])
def test_what_is_left_over_goes_to_a_skipped_mode(skip_mode):
    a = list(gaussian(np.random.default_rng(0), (3, 4, 2)))
    b = [-5 * mode for mode in a]
    expected = [mode * (-125 if at == skip_mode else 1) for at, mode in enumerate(a)]
    assert_allclose(ci.align(a, b, skip_mode=skip_mode), expected)


@pytest.mark.parametrize("options", [{"signed": True}, {"metric": "euclidean"}])
def test_nothing_is_flipped_where_signs_count(options):
    assert_array_equal(ci.align([[1.0], [0]], [[-1.0], [0]], scale=False, **options), [[-1], [0]])
    assert_array_equal(ci.align([[2.0], [0]], [[1j], [0]], scale=True, **options), [[2j], [0]])
    (w, v), (other_w, other_v), (x, _) = gaussian(np.random.default_rng(0), (3, 2, 4, 9))
    new_w, new_v = ci.align([other_w, other_v], [w, v], **options)
    assert_allclose(new_v @ np.maximum(new_w.T @ x, 0), v @ np.maximum(w.T @ x, 0), atol=1e-12)


def test_under_a_distance_the_origin_is_a_point():
    found = ci.match([[0, 3]], [[5, 2]], metric="euclidean")
    assert (list(found.b), list(found.similarity), len(found.dead_a)) == ([1, 0], [0, 1], 0)
    assert_array_equal(ci.align([[0, 3]], [[5, 2]], metric="euclidean", scale=True), [[2, 3]])
    assert_array_equal(ci.align([[5, 2]], [[0, 3]], metric="euclidean", scale=True), [[5, 0]])
    for points in ([[0, 3]], [[0, 0]], ([0, 1], [I2, I2])):
        for options in ({}, {"threshold": 0.5}, {"weight_penalty": True}):
            found = ci.match(points, points, metric="euclidean", **options)
            assert (len(found.a), found.score) == (2, 1)


@pytest.mark.parametrize("shape", [(3, 9), (256, 1100)])
def test_distances_with_the_origin_on_both_sides(shape):
    a, b = gaussian(np.random.default_rng(0), (2, *shape))
    a[:, :2] = b[:, 4] = 0
    found, distances = ci.match(a, b, metric="euclidean"), cdist(a.T, b.T)
    assert distances[found.a, found.b].sum() == pytest.approx(-best_total(-distances), rel=1e-13)


@pytest.mark.parametrize("threshold", [None, 0])
@pytest.mark.parametrize("shape", [(3, 20), (256, 1100)])
def test_a_point_far_out_does_not_disturb_the_other_pairs(shape, threshold):
    a, b = gaussian(np.random.default_rng(0), (2, *shape))
    a[:, 0] = 3.4e38
    found, distances = ci.match(a, b, metric="euclidean", threshold=threshold), cdist(a.T, b.T)
    total = distances[found.a[1:], found.b[1:]].sum()
    assert total == pytest.approx(-best_total(-distances[1:]), rel=1e-13)


@pytest.mark.parametrize("offset", [1e9, 3.4e38, 1e300])
@pytest.mark.parametrize("shape", [(2, 20), (256, 1030)])
def test_a_large_shared_coordinate_does_not_hide_the_distances(shape, offset):
    a, b = gaussian(np.random.default_rng(0), (2, *shape))
    expected = linear_sum_assignment(cdist(a[1:].T, b[1:].T))[1]
    a[0] = b[0] = offset
    distances = cdist(a[1:].T, b[1:].T)
    total = distances[range(shape[1]), ci.match(a, b, metric="euclidean").b].sum()
    assert total == pytest.approx(distances[range(shape[1]), expected].sum(), rel=1e-13)


def test_a_match_records_its_options():
    options = {"metric": "pearson", "signed": True, "threshold": 0.5, "weight_penalty": True}
    found = ci.match([I3] * 3, [I3] * 3, method="greedy", skip_mode=-1, **options)
    assert fields_of(found).items() >= {**options, "method": "greedy", "skip_mode": (2,)}.items()


@pytest.mark.parametrize("method", ["optimal", "linprog"])
def test_align_pads_a_batch_to_one_width(method):
    a, b = I3[:, :2], np.array([-2 * I3[:, [1, 0]], I3[:, [2, 0]]])
    expected = [[[1, 0, 0], [0, 1, 0], [0, 0, 0]], [[1, 0, 0], [0, 0, 0], [0, 0, 1]]]
    assert_array_equal(ci.align(a, b, threshold=0.5, method=method), expected)
    assert ci.align(a, b[:0]).shape == (0, 3, 2)
