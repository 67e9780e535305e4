"""The options of `consensus`."""

import pickle

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import tensorly as tl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from support import I2, I3, gaussian, rngs, tensor
from tensorly.decomposition import parafac


def noisy_runs(rng, truth, count, noise=0.1):
    return [
        (truth + noise * gaussian(rng, truth.shape))[:, rng.permutation(truth.shape[1])]
        for _ in range(count)
    ]


def test_a_threshold_lets_new_components_appear():
    found = ci.consensus([I3[:, [0, 1]], I3[:, [0, 2]], I3[:, [1, 2]]], threshold=0.8)
    assert_array_equal(found.mean, I3)
    assert_allclose(found.stability, [2 / 3] * 3)
    assert found.partners.tolist() == [[0, 1, -1], [0, -1, 1], [-1, 0, 1]]


def test_a_plain_mean():
    found = ci.consensus([[[2, 10]], [[12, 4]], [[3, 11]]], metric="sqeuclidean", scale=False)
    assert_allclose(found.mean, [[3, 11]])
    assert (found.medoid, found.aligned[1].tolist()) == (2, [[4, 12]])
    rng = np.random.default_rng(0)
    runs = [abs(run[:, : 3 + at % 2]) for at, run in enumerate(noisy_runs(rng, np.eye(9, 4), 7))]
    found = ci.consensus([run / run.sum(0) for run in runs], scale=False, threshold=0.7)
    assert_allclose(found.mean.sum(0), 1)
    assert_allclose(found.mean, sum(found.aligned) / (found.partners >= 0).sum(0))


def test_under_a_distance_a_zero_component_is_averaged_too():
    found = ci.consensus([[[0, 9]], [[7, 2]], [[8, 1]]], metric="euclidean", scale=False)
    assert sorted(found.mean[0]) == pytest.approx([1, 8])


@pytest.mark.parametrize("as_model", [False, True])
def test_a_reference_sets_the_order_and_signs(as_model):
    rng = np.random.default_rng(0)
    truth = gaussian(rng, (30, 4))
    runs = [run * gaussian(rng, 4) for run in noisy_runs(rng, truth, 9, 0.3)]
    runs[5] = -truth
    reference = 3 * runs[2][:, ::-1] if as_model else runs[2]
    found = ci.consensus(runs, reference=reference if as_model else -7)
    assert np.diag(ci.correlation(reference, found.mean)).min() > 0.9
    assert found.medoid == 5
    for run, aligned in zip(runs, found.aligned, strict=True):
        assert_allclose(aligned, ci.align(reference, run))


def test_a_reference_keeps_its_places_and_names():
    reference = pd.DataFrame(np.eye(4)[:, :3] * [1, 0, 1], columns=list("abc"))
    run = pd.DataFrame(np.eye(4)[:, [3, 0]], columns=list("xy"))
    found = ci.consensus([run, run], reference=reference, threshold=0.5)
    assert found.mean.columns.tolist() == list("abcx")
    assert_array_equal(found.stability, [1, 0, 0, 1])


@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        (2, ValueError, "out of range: there are 2 runs"),
        (True, TypeError, "position or a model"),
        (I3, ValueError, "the reference as B.*row counts"),
        ([I2], ValueError, "all matrices or all CP"),
        (I2 * np.nan, ValueError, "the reference has a NaN"),
    ],
)
def test_a_bad_reference(reference, error, message):
    with pytest.raises(error, match=message):
        ci.consensus([I2, I2], reference=reference)


def test_signs_can_count():
    runs = [np.array([[1.0, -1], [0.1, 0]]), np.array([[-1.0, 1], [-0.1, 0]])]
    assert ci.consensus(runs).partners.tolist() == [[0, 1], [0, 1]]
    assert ci.consensus(runs, signed=True).partners.tolist() == [[0, 1], [1, 0]]
    opposite = [[[1], [0]], [[1], [0]], [[1], [0]], [[-1], [0]]]
    assert ci.consensus(opposite, signed=True).similarities.ravel().tolist() == [1, 1, 1, -1]
    assert ci.pairwise(opposite, measure="score", signed=True)[0, 3] == -1
    assert ci.pairwise(opposite, signed=True)[0, 3] == 2
    same_tensor = ci.consensus([[I2, I2], [-I2, -I2]], signed=True)
    assert_array_equal(tensor(same_tensor.mean), I2)
    assert_array_equal(same_tensor.stability, [1, 1])


@given(rngs, st.sampled_from(["cosine", "pearson", "spearman"]), st.booleans())
def test_the_stability_of_two_runs_is_their_similarity(rng, metric, signed):
    a, b = gaussian(rng, (2, 12, 4)) + 2
    options = {"metric": metric, "signed": signed}
    expected = np.sort(ci.match(a, b, **options).similarity)
    found = ci.consensus([a, b], reference=0, **options)
    assert_allclose(np.sort(found.stability), expected, atol=1e-14)
    score = ci.pairwise([a, b], measure="score", **options)[0, 1]
    assert score == pytest.approx(expected.mean(), abs=1e-14)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("lengths", [(5, 5, 5), (5, 7, 4)])
def test_a_skipped_mode(lengths, is_weighted):
    rng = np.random.default_rng(0)
    shared, subjects, runs = gaussian(rng, (2, 8, 3)), gaussian(rng, (7, 3)), []
    for length in lengths:
        order, signs = rng.permutation(3), rng.choice([-1, 1], 3)
        unit_subjects = subjects[:length] / np.linalg.norm(subjects[:length], axis=0)
        factors = [mode[:, order] for mode in (unit_subjects * signs, shared[0] * signs, shared[1])]
        runs.append((np.ones(3), factors) if is_weighted else factors)
    found = ci.consensus(runs, skip_mode=0)
    assert_allclose(found.stability, 1)
    assert ci.match(found.mean, runs[0], skip_mode=0, weight_penalty=True).score == pytest.approx(1)
    dense = (lambda model: tensor(model[1], model[0])) if is_weighted else tensor
    for run, aligned in zip(runs, found.aligned, strict=True):
        assert_allclose(dense(aligned), dense(run), atol=1e-14)
    if len(set(lengths)) == 1:
        assert_allclose(dense(found.mean), dense(runs[0]), atol=1e-14)


def test_results_lie_row_by_row_as_those_of_align_do():
    rng = np.random.default_rng(0)
    found = ci.consensus([[rng.random((6, 3)), rng.random((5, 3))] for _ in range(3)])
    assert all(part.flags.c_contiguous for run in [found.mean, *found.aligned] for part in run)


def test_it_unpacks_into_four_values_and_can_be_pickled():
    found = pickle.loads(pickle.dumps(ci.consensus([I2, I2])))
    medoid, *_, stability = found
    assert (len(found), medoid, stability.tolist()) == (4, 0, [1, 1])
    assert found._replace(medoid=1).similarities.shape == (2, 2)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_planted_components_come_out_of_nmf_fits_of_mixed_ranks():
    rng = np.random.default_rng(0)
    truth = rng.random((60, 4)) ** 8
    data = rng.random((300, 4)) ** 4 @ truth.T + 0.02 * rng.random((300, 60))
    ranks = [3, 4, 4, 4, 5, 5, 6, 4]
    fits = [NMF(rank, init="random", random_state=at).fit(data) for at, rank in enumerate(ranks)]
    found = ci.consensus(fits, threshold=0.9)
    assert ci.match(truth, found.mean[:, found.stability > 0.6]).score > 0.99


def test_planted_components_come_out_of_cp_fits_of_mixed_ranks():
    rng = np.random.default_rng(0)
    truth = [gaussian(rng, (m, 3)) for m in (12, 13, 14)]
    data = tensor(truth) + 0.3 * gaussian(rng, (12, 13, 14))
    ranks = [2, 3, 3, 4, 4, 5, 3]
    fits = [parafac(data, rank, init="random", random_state=at) for at, rank in enumerate(ranks)]
    found = ci.consensus(fits, threshold=0.8, scale=True)
    stable = found.stability > 0.6
    assert isinstance(found.mean, tl.cp_tensor.CPTensor)
    assert stable.sum() == 3 < len(stable)
    assert ci.match(truth, [mode[:, stable] for mode in found.mean.factors]).score > 0.99


def test_a_plain_mean_of_one_tensor_is_that_tensor():
    u = np.array([[1.0], [2], [4]])
    for runs in ([[u, u], [10 * u, u / 10]], [[u, u], (np.array([50.0]), [-u / 5, -u / 10])]):
        assert_allclose(tensor(ci.consensus(runs, scale=False).mean), u @ u.T)
    shares = np.random.default_rng(0).dirichlet([9, 3, 1], (4, 2))[..., None]
    mean = ci.consensus(map(list, shares), scale=False).mean
    assert_allclose(mean, shares.mean(0))


def test_runs_that_agree_on_the_origin_are_stable():
    found = ci.consensus([[[0, 10]]] * 3, metric="sqeuclidean", scale=False)
    assert_array_equal(found.stability, [1, 1])


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"reference": 0}, {"metric": "pearson"}])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("skipped", [(0,), (3,), (0, 2)])
def test_skipped_modes_that_are_unrelated_leave_the_others_whole(skipped, is_weighted, options):
    rng = np.random.default_rng(0)
    truth, runs = gaussian(rng, (4, 20, 2)), []
    for _ in range(10):
        factors = (truth + 0.3 * gaussian(rng, truth.shape)) * rng.choice([-1, 1], (4, 1, 2))
        factors[list(skipped)] = gaussian(rng, (len(skipped), 20, 2))
        runs.append((np.ones(2), list(factors)) if is_weighted else list(factors))
    mean = ci.consensus(runs, skip_mode=skipped, **options).mean
    weights, factors = mean if is_weighted else (np.ones(2), mean)
    for mode in {0, 1, 2, 3} - set(skipped):
        assert ci.match(truth[mode], factors[mode]).similarity.min() > 0.98
    assert_allclose(weights, 1, rtol=0.6)


@given(rngs, st.sampled_from([(), (0,), (2,), (0, 1)]), *[st.booleans()] * 4)
def test_any_models_of_one_tensor_give_that_tensor(
    rng, skipped, is_weighted, is_complex, scale, is_centred
):
    truth, runs = gaussian(rng, (3, 7, 2), is_complex), []
    for _ in range(3):
        gains = gaussian(rng, (3, 1, 2), is_complex)
        if not is_weighted:
            gains[2] = 1 / (gains[0] * gains[1])
        factors = list(truth * gains)
        runs.append((1 / gains.prod(0)[0], factors) if is_weighted else factors)
    metric = "pearson" if is_centred else "cosine"
    mean = ci.consensus(runs, skip_mode=skipped or None, scale=scale, metric=metric).mean
    assert_allclose(tensor(*(mean[::-1] if is_weighted else [mean])), tensor(truth), atol=1e-12)


@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_offsets_do_not_weigh_the_runs_of_a_centred_metric(metric):
    rng = np.random.default_rng(0)
    runs = gaussian(rng, (50, 2)) + gaussian(rng, (5, 50, 2)) / 3
    moved = runs + np.reshape([100, 100, -30, 0, 7], (5, 1, 1))
    centred = runs - runs.mean(1, keepdims=True)
    expected = (centred / np.linalg.norm(centred, axis=1, keepdims=True)).mean(0)
    mean = ci.consensus(moved, metric=metric).mean
    assert_allclose(np.diag(ci.correlation(mean, expected, metric="pearson")), 1, atol=1e-12)


@given(rngs, st.sampled_from([None, 0, 2]), st.booleans(), st.booleans())
def test_the_signed_stability_of_two_models_is_their_similarity(rng, skip, is_weighted, is_complex):
    runs = [list(run) for run in gaussian(rng, (2, 3, 6, 2), is_complex)]
    runs = [(np.ones(2), run) for run in runs] if is_weighted else runs
    expected = ci.match(*runs, signed=True, skip_mode=skip).similarity
    found = ci.consensus(runs, signed=True, skip_mode=skip, reference=0)
    assert_allclose(found.stability, expected, atol=1e-14)


def test_a_bad_first_run_is_named_once():
    with pytest.raises(ValueError, match=r"^with run 0 as B: B has a NaN"):
        ci.consensus([I2 * np.nan, I2])


@given(rngs)
def test_a_run_has_no_similarity_to_others_that_cancel(rng):
    column = gaussian(rng, (30, 1))
    found = ci.consensus([column, 3 * column, -0.7 * column], signed=True)
    assert_allclose(found.similarities.ravel(), [0, 0, -1], atol=1e-14)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_runs_with_a_negated_mode_do_not_cancel(is_weighted):
    rng = np.random.default_rng(0)
    truth = gaussian(rng, (3, 30, 4))
    runs = truth + 0.2 * gaussian(rng, (10, *truth.shape))
    runs[::2, 0] *= -1
    models = [(np.ones(4), list(run)) if is_weighted else list(run) for run in runs]
    assert ci.match(list(truth), ci.consensus(models).mean, weight_penalty=True).score > 0.9
    assert ci.match(list(truth), ci.consensus(models).mean).score > 0.99


@given(
    rngs,
    st.sampled_from([None, 0, 2, (0, 1)]),
    st.sampled_from(["cosine", "pearson"]),
    *[st.booleans()] * 3,
)
def test_no_scale_or_sign_of_a_run_turns_the_mean(
    rng, skip_mode, metric, is_complex, scale, signed
):
    truth = gaussian(rng, (3, 12, 3), is_complex)
    runs = truth + 0.2 * gaussian(rng, (5, *truth.shape), is_complex)
    rescaled = []
    for run in runs:
        gains = gaussian(rng, (4, 1, 3), is_complex) * 10 ** rng.uniform(-3, 3, (4, 1, 3))
        gains = abs(gains) if signed else gains
        factors = list(run * gains[:3])
        rescaled.append((gains[3, 0], factors) if rng.random() < 0.5 else factors)
    options = {"skip_mode": skip_mode, "metric": metric, "scale": scale, "signed": signed}
    expected = ci.consensus(map(list, runs), **options)
    found = ci.consensus(rescaled, **options)
    modes = found.mean[1] if isinstance(found.mean, tuple) else found.mean
    for mode, expected_mode in zip(modes, expected.mean, strict=True):
        assert_allclose(abs(np.diag(ci.correlation(mode, expected_mode))), 1, atol=1e-12)
    assert_allclose(found.stability, expected.stability, atol=1e-12)


def test_runs_of_very_unequal_sizes_have_a_mean():
    found = ci.consensus([[I2, 1e-200 * I2], [I2, 1e200 * I2]])
    assert_allclose(tensor(found.mean), 0.5e200 * I2)


def test_a_run_whose_components_are_all_dead_is_not_the_medoid():
    found = ci.consensus([0 * I2, I2])
    assert (found.medoid, found.partners.tolist()) == (1, [[-1, -1], [0, 1]])
    assert_array_equal(found.mean, I2)
