import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import corrindex_rs as ci
import numpy as np
import pytest
import tensorly as tl
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF
from support import I2, cosines, gaussian, short_columns, tensor
from tensorly.datasets import load_covid19_serology
from tensorly.decomposition import parafac

SINGLE = {
    "corr_index": ci.corr_index,
    "score": lambda a, b, **options: ci.match(a, b, **options).score,
}


def cp_runs(ranks):
    rng = np.random.default_rng(0)
    return [(gaussian(rng, rank), [gaussian(rng, (m, rank)) for m in (4, 5, 6)]) for rank in ranks]


@short_columns
@pytest.mark.parametrize("measure", SINGLE)
@pytest.mark.parametrize("options", [{}, {"metric": "pearson", "skip_mode": 1}])
def test_pairwise_is_the_table_of_single_calls(measure, options):
    runs = cp_runs([3, 1, 9, 200, 3])
    runs[2][0][4] = 0
    expected = [[SINGLE[measure](a, b, **options) for b in runs] for a in runs]
    assert_allclose(
        ci.pairwise(iter(runs), measure=measure, **options), expected, rtol=0, atol=1e-14
    )


def test_pairwise_keeps_the_digits_of_close_runs():
    a = gaussian(np.random.default_rng(0), (3, 50, 6))
    runs = a[0] + 1e-10 * a
    assert ci.pairwise(runs)[1, 2] == pytest.approx(
        ci.corr_index(runs[1], runs[2]), rel=1e-9, abs=0
    )
    assert ci.pairwise(runs[:1]).tolist() == [[0]]


@pytest.mark.parametrize(
    "make",
    [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))],
)
def test_an_executor_gives_the_same_bits(make):
    runs, calls = cp_runs([3, 4] * 10), []
    with make(2) as executor:
        table = ci.pairwise(runs, executor=executor, progress=lambda done, _: calls.append(done))
        assert_array_equal(table, ci.pairwise(runs))
        assert calls == sorted(calls)
        assert len(calls) > 2
        runs[17][1][2][0, 0] = np.nan
        with pytest.raises(ValueError, match=r"run 17 as B: mode 2 of B has a NaN"):
            ci.pairwise(runs, executor=executor)


@pytest.mark.parametrize("function", [ci.pairwise, ci.consensus])
@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([], "no runs"),
        ([I2, I2, np.eye(3)], r"run 2 as B.*\(3, 3\)"),
        ([I2, [I2, I2]], "modes"),
        ([0 * I2, 0 * I2], "every component"),
    ],
)
def test_bad_runs(function, runs, message):
    with pytest.raises(ValueError, match=message):
        function(runs)


def test_the_consensus_of_serology_fits_is_as_good_as_the_fits():
    data = load_covid19_serology().tensor
    runs = [
        parafac(data, 2, init="random", random_state=seed, n_iter_max=500, tol=1e-10)
        for seed in range(6)
    ]
    found = ci.consensus(runs)
    assert ci.pairwise(runs).max() < 1e-3
    assert found.stability.min() > 0.999
    assert tl.norm(data - found.mean.to_tensor()) / tl.norm(data) == pytest.approx(0.506, abs=1e-3)
    for run, aligned in zip(runs, found.aligned, strict=True):
        assert_allclose(aligned.to_tensor(), run.to_tensor(), atol=1e-10)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_nmf_runs_with_dead_parts_get_one_consistent_order():
    digits = load_digits().data[:400]
    models = [NMF(16, init="random", random_state=seed, alpha_W=2, l1_ratio=1) for seed in range(6)]
    runs = [model.fit(digits).components_.T for model in models]
    assert any(len(ci.match(run, run).dead_a) for run in runs)
    assert all(ci.match(run, run).score == 1 for run in runs)
    found = ci.consensus(runs)
    assert {run.shape for run in found.aligned} == {found.mean.shape}
    to_mean = [np.diag(ci.correlation(found.mean, run)) for run in found.aligned]
    others = [np.diag(ci.correlation(run, sum(found.aligned) - run)) for run in found.aligned]
    assert_allclose(found.stability, np.mean(others, 0))
    for run, similarity in zip(runs, to_mean, strict=True):
        assert similarity.sum() == pytest.approx(ci.match(found.mean, run).similarity.sum())


@pytest.mark.parametrize("is_complex", [False, True])
def test_consensus_of_runs_that_differ_in_rank_and_form(is_complex):
    rng = np.random.default_rng(0)
    truth = [gaussian(rng, (m, 4), is_complex) for m in (6, 7, 8)]
    runs = []
    for at, kept in enumerate([[0, 1], [2, 0, 1], [1, 2, 0], [3, 2, 1, 0], [0, 2, 1]]):
        scales = gaussian(rng, (2, len(kept)), is_complex)
        factors = [truth[0][:, kept] * scales[0], truth[1][:, kept] * scales[1], truth[2][:, kept]]
        weights = 1 / scales.prod(0)
        runs.append((weights, factors) if at % 2 else [*factors[:2], factors[2] * weights])
    calls = []
    found = ci.consensus(runs, progress=lambda done, _: calls.append(done))
    assert calls == sorted(calls)
    assert found.medoid in (1, 2, 4)
    order = ci.match(truth, found.mean).b
    assert_allclose(found.stability[order], [1, 1, 0.8, 0])
    weights, factors = found.mean if isinstance(found.mean, tuple) else (None, found.mean)
    assert_allclose(tensor(factors, weights), tensor(truth, np.array([1, 1, 0.8, 0.2])), atol=1e-12)


def test_the_consensus_averages_out_noise():
    rng = np.random.default_rng(0)
    truth = gaussian(rng, (30, 5))
    runs = [
        (truth + 0.4 * gaussian(rng, truth.shape))[:, rng.permutation(5)] * gaussian(rng, 5)
        for _ in range(30)
    ]
    assert (
        ci.corr_index(truth, ci.consensus([*runs, 0 * truth]).mean)
        < ci.corr_index(truth, runs[0]) / 10
    )


def test_a_run_does_not_vouch_for_itself():
    assert_array_equal(ci.consensus([I2[:, :1], I2[:, 1:]]).stability, [0])
    assert_array_equal(ci.consensus([I2]).stability, [0, 0])
    a, b = gaussian(np.random.default_rng(0), (2, 50, 30), True)
    expected = np.sort(ci.match(a, b).similarity)
    assert_allclose(np.sort(ci.consensus([a, b]).stability), expected)


def test_stability_ignores_each_runs_scale_and_sign():
    runs = gaussian(np.random.default_rng(0), (2, 9, 3)) + gaussian(
        np.random.default_rng(1), (4, 2, 9, 3)
    ) * np.float64(0.3)
    rescaled = [[w, h * scale] for (w, h), scale in zip(runs, [1, -1, 1e6, 1e-6], strict=True)]
    assert_allclose(ci.consensus(rescaled).stability, ci.consensus(map(list, runs)).stability)


def test_consensus_at_the_edges():
    with_a_negated_term = ci.consensus([[I2, I2], [I2, I2 * [1, -1]]])
    assert_array_equal(tensor(with_a_negated_term.mean), I2)
    huge = np.full((4, 1), 1e308)
    assert_allclose(ci.consensus([huge, -huge]).mean, huge)


def test_degeneracy():
    mode = [[1, 1], [0, 0.01]]
    assert ci.degeneracy(([1, -1], [mode] * 3)) == pytest.approx(-0.99985, abs=1e-5)
    assert ci.degeneracy(([1, 1], [mode] * 3)) == pytest.approx(0.99985, abs=1e-5)
    assert ci.degeneracy(([1, 0], [mode] * 3)) == 1
    weights, factors = cp_runs([7])[0]
    c = np.prod([cosines(x, x) for x in [*factors, weights[None]]], 0)
    assert ci.degeneracy((weights, factors)) == pytest.approx(
        min(c[pair] for pair in itertools.permutations(range(7), 2))
    )


def test_threadpoolctl_sees_and_limits_the_threads(set_threads):
    set_threads(3)
    assert [
        i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "corrindex"
    ] == [3]
    with threadpoolctl.threadpool_limits(1):
        assert ci.get_num_threads() == 1
    assert ci.get_num_threads() == 3


def test_pairwise_takes_the_values_of_a_mapping():
    runs = {"first": [[1], [0]], "second": [[3], [4]]}
    np.testing.assert_allclose(ci.pairwise(runs), [[0, 0.4], [0.4, 0]], rtol=0, atol=1e-15)
