"""`consensus` on real fits: distinct solutions are told apart, and a cloud of fits is not split."""

import corrindex_rs as ci
import numpy as np
import pytest
import tensorly as tl
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.decomposition import NMF
from support import gaussian, rngs
from tensorly.datasets import load_covid19_serology
from tensorly.decomposition import parafac


def shuffled(rng, matrix):
    return matrix[:, rng.permutation(matrix.shape[1])]


def test_the_three_solutions_of_the_serology_data_are_not_blended():
    data = load_covid19_serology().tensor
    runs = [parafac(data, 3, init="random", random_state=seed, n_iter_max=500) for seed in range(8)]

    def error(model):
        return tl.norm(data - tl.cp_to_tensor(model)) / tl.norm(data)

    assert_allclose(list(map(error, runs)), 0.47, atol=0.005)
    found = ci.consensus(runs)
    assert found.groups.max() == 2
    assert_array_equal(
        found.groups[:, None] == found.groups, ci.pairwise(runs, measure="score") > 0.9
    )
    assert error(found.mean) == pytest.approx(0.47, abs=0.01)
    assert found.stability.min() < 0.9
    assert "3 groups" in repr(found)
    for options in [{"average": "median"}, {"scale": False}, {"threshold": 0.9}]:
        assert error(ci.consensus(runs, **options).mean) == pytest.approx(0.47, abs=0.01)


def test_nor_are_they_where_the_fits_have_not_quite_converged():
    data = load_covid19_serology().tensor
    runs = [parafac(data, 3, init="random", random_state=seed) for seed in range(20)]
    for count in (8, 12, 20):
        found = ci.consensus(runs[:count])
        is_alike = ci.pairwise(runs[:count], measure="score") > 0.75
        assert_array_equal(found.groups[:, None] == found.groups, is_alike)
        error = tl.norm(data - tl.cp_to_tensor(found.mean)) / tl.norm(data)
        assert error == pytest.approx(0.47, abs=0.01)


@pytest.mark.parametrize("copies", [[4] * 11, [6] + [1] * 14, [20] * 12])
def test_copies_of_many_solutions_are_not_blended(copies):
    solutions = gaussian(np.random.default_rng(0), (len(copies), 30, 3))
    found = ci.consensus(np.repeat(solutions, copies, axis=0))
    assert np.bincount(found.groups).tolist() == copies
    assert min(ci.corr_index(found.mean, solution) for solution in solutions) < 1e-15


@pytest.mark.parametrize("factor", [-1, 2, -0.5j])
def test_an_interval_ignores_how_a_skipped_mode_and_the_weights_share_a_term(factor):
    u, v, w = np.random.default_rng(0).random((3, 4, 2))
    runs = [(np.ones(2), [u, v, w]), (np.ones(2), [u * factor, v / factor, w])] * 2
    found = ci.consensus(runs, skip_mode=0)
    for weights, modes in found.interval():
        assert_allclose(weights, found.mean[0], atol=1e-12)
        assert_allclose(modes, found.mean[1], atol=1e-12)


def test_chains_and_draws_are_not_taken_for_entries():
    values = gaussian(np.random.default_rng(0), (8, 3, 2, 5))
    draws = xr.DataArray(values, dims=["feature", "k", "chain", "draw"])
    with pytest.raises(ValueError, match="count the runs must come first"):
        ci.consensus(draws, axis="k")
    assert ci.consensus(draws.transpose("draw", "chain", ...), axis="k").groups.shape == (5, 2)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_the_median_recovers_planted_programs_among_junk():
    rng = np.random.default_rng(0)
    truth = rng.random((200, 8)) ** 8
    data = rng.poisson(50 * rng.dirichlet(np.full(8, 0.2), 1500) @ truth.T).astype(float)
    runs = []
    for seed in range(20):
        cells = data[rng.choice(1500, 700, replace=False)]
        runs.append(
            NMF(8, init="nndsvdar", random_state=seed, max_iter=80).fit(cells).components_.T
        )
    junk = rng.permutation(160)[:48]
    for run, component in zip(*np.divmod(junk, 8), strict=True):
        runs[run][:, component] = rng.random(200) ** 2
    by_median, by_mean = (ci.consensus(runs, average=average) for average in ("median", "mean"))
    assert not by_median.groups.any()
    assert ci.match(truth, by_median.mean).score > 0.998 > ci.match(truth, by_mean.mean).score


@pytest.mark.parametrize("count", [10, 30, 300])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_bootstraps_of_principal_components_are_one_group(load, count):
    data, rng = load().data[:300], np.random.default_rng(0)
    data = data / np.maximum(data.std(0), 1e-9)

    def axes(rank):
        sample = data[rng.integers(len(data), size=len(data))]
        return np.linalg.eigh(np.cov(sample.T))[1][:, -rank:]

    for rank in [1, 2, 3, 4] * (1 if count > 100 else 3):
        runs = [axes(rank) for _ in range(count)]
        assert not ci.consensus(runs).groups.any()
        assert not ci.consensus(runs, rotation="orthogonal").groups.any()


def gibbs_draws(rng, data, count, components):
    """Draw the means of a mixture of unit Gaussians with equal weights, switching their labels."""
    means, draws = np.quantile(data, (np.arange(components) + 0.5) / components, axis=0), []
    for _ in range(count + 50):
        closeness = -((data[:, None] - means) ** 2).sum(2) / 2
        labels = np.eye(components)[(closeness + rng.gumbel(size=closeness.shape)).argmax(1)]
        precisions = labels.sum(0)[:, None] + 0.01
        means = (labels.T @ data + np.sqrt(precisions) * gaussian(rng, means.shape)) / precisions
        draws.append(shuffled(rng, means.T))
    return np.array(draws[50:])


@pytest.mark.parametrize("dimensions", [1, 2, 5])
@pytest.mark.parametrize("spacing", [2.5, 6])
def test_posterior_draws_are_one_group(dimensions, spacing):
    rng = np.random.default_rng(0)
    data = spacing * rng.integers(3, size=(90, 1)) + gaussian(rng, (90, dimensions))
    draws = np.array([gibbs_draws(rng, data, 250, 3) for _ in range(2)])
    # A Metropolis sampler repeats a draw whenever it rejects a step.
    repeating = np.repeat(draws[0], rng.geometric(0.25, 250), axis=0)
    for runs in (draws, draws[0, :20], draws[1, :100], repeating):
        assert not ci.consensus(runs, metric="sqeuclidean").groups.any()


@given(rngs, st.integers(3, 40), st.sampled_from([0, 1e-9, 0.03, 0.3, 1, 10]))
def test_noisy_copies_are_one_group(rng, count, noise):
    truth = gaussian(rng, (12, 3))
    runs = [shuffled(rng, truth + noise * gaussian(rng, truth.shape)) for _ in range(count)]
    assert not ci.consensus(runs).groups.any()


@given(
    rngs,
    st.sampled_from([(5, 3), (4, 2, 1), (6, 1, 1, 1, 1, 1), (90, 50, 30, 2)]),
    st.sampled_from([{}, {"metric": "sqeuclidean"}, {"average": "median"}, {"metric": "pearson"}]),
)
def test_the_mean_is_that_of_the_commonest_solution(rng, sizes, options):
    solutions = gaussian(rng, (len(sizes), 30, 4))
    solutions[:, :, :2] = solutions[0, :, :2]
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    runs = [shuffled(rng, solutions[at] + 0.03 * gaussian(rng, (30, 4))) for at in labels]
    found = ci.consensus(runs, **options)
    assert np.bincount(found.groups).tolist() == list(sizes)
    assert_array_equal(found.groups[:, None] == found.groups, labels[:, None] == labels)
    alone = ci.consensus(
        [run for run, label in zip(runs, labels, strict=True) if label == 0], **options
    )
    assert_allclose(found.mean, alone.mean, atol=1e-12)
    assert found.stability.min() < 0.9 < alone.stability.min()


def test_a_lower_rank_is_no_other_solution():
    truth = gaussian(np.random.default_rng(0), (30, 4))
    assert not ci.consensus([truth] * 5 + [truth[:, :2]] * 3).groups.any()


def test_the_local_optima_of_k_means_are_groups():
    data = load_iris().data
    fits = [KMeans(3, init="random", n_init=1, random_state=seed).fit(data) for seed in range(30)]
    is_poor = np.array([fit.inertia_ > 100 for fit in fits])
    assert is_poor.any()
    assert_array_equal(ci.consensus(fits, metric="sqeuclidean").groups > 0, is_poor)
