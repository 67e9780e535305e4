"""The library as a guest in a process: threads, forks, signals, memory and settings."""

import sys
from concurrent.futures import ThreadPoolExecutor

import corrindex_rs as ci
import numpy as np
import pytest
from support import gaussian, run_python, short_columns

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's /proc")
PEAK_MB = "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1000)"


@linux_only
def test_a_forked_child_works_after_its_parent_used_threads():
    code = """
        import multiprocessing, joblib
        ci.set_num_threads(4)
        a, b = rng.standard_normal((2, 100, 2000))
        def job(_):
            return ci.corr_index(a, b), ci.match(a, b).score
        expected = job(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.map(job, range(2))
        results += joblib.Parallel(2)(joblib.delayed(job)(at) for at in range(2))
        print(results == [expected] * 4)
    """
    assert run_python(code) == "True"


def test_calls_from_several_threads():
    pairs = [gaussian(np.random.default_rng(n), (2, 60, n)) for n in [5, 100, 900, 1500] * 3]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda pair: ci.corr_index(*pair), pairs)) == [
            ci.corr_index(*pair) for pair in pairs
        ]


# Each would run for many minutes, so one that ignored the signal would fail by timing out. The
# signal comes from another Python thread, which also shows that the GIL is released.
ENDLESS = {
    "screen": "a, b = rng.random((2, 64, 2_000_000), 'f4'); call = lambda: ci.corr_index(a, b)",
    "dense": "a, b = rng.random((2, 3, 5_000_000)); call = lambda: ci.nearest([a, a], [b, b])",
    "neighbors": "a = rng.random((64, 2_000_000), 'f4'); call = lambda: ci.neighbors(a)",
    "cp neighbors": "a = rng.random((3, 2_000_000)); call = lambda: ci.neighbors([a, a])",
    "tall": "a = np.broadcast_to(1.0, (10**12, 4)); call = lambda: ci.corr_index(a, a)",
    "long": "a = np.broadcast_to(rng.random(300), (10**8, 300));"
    "call = lambda: ci.nearest(a, a, metric='pearson')",
    "sparse": "import scipy.sparse as sp; a = sp.random(2000, 10**6, 0.002, rng=rng);"
    "call = lambda: ci.neighbors(a)",
    "batch": "a = rng.random((99, 99)); b = np.broadcast_to(a.T, (10**8, 99, 99));"
    "call = lambda: ci.corr_index(a, b)",
    "match": "a, b = rng.random((2, 3, 1_000_000));"
    "call = lambda: ci.match(a, b, weight_penalty=True)",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_long_call(name):
    code = f"""
        import signal, threading
        {ENDLESS[name]}
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            call()
        except KeyboardInterrupt:
            print(ci.corr_index([1, 0], [0, 1]))
    """
    assert run_python(code) == "1.0"


@short_columns
def test_work_too_large_for_memory_is_refused():
    wide, huge = np.ones((1, 3_000_000)), np.broadcast_to(np.int8(1), (10**7, 10**7))
    calls = [
        lambda: ci.correlation(wide, wide),
        lambda: ci.corr_index(huge, huge),
        lambda: ci.match(wide, wide, method="auction"),
        lambda: ci.linear_sum_assignment(np.broadcast_to(1.0, huge.shape)),
        lambda: ci.assign(np.broadcast_to(1.0, huge.shape)),
        lambda: ci.corr_index(np.broadcast_to(1.0, (10**14, 2, 2)), np.eye(2)),
    ]
    for call in calls:
        with pytest.raises(MemoryError):
            call()


CAPPED = {
    "align": "a, b = rng.random((2, 40000, 6, 3)); call = lambda: ci.align(a, b)",
    "index": "a, b = rng.random((2, 300, 6000)); call = lambda: ci.nearest(a, b)[1]",
    "neighbors": "a = rng.random((200, 3000)); call = lambda: ci.neighbors(a, k=40).b",
    "match": "a, b = rng.random((2, 256, 1500)); call = lambda: ci.match(a, b).b",
    "passes": "a, b = rng.standard_normal((2, 128, 2600)); call = lambda: ci.match(a, b).b",
    "long": "a, b = rng.random((2, 9000, 300)); call = lambda: ci.nearest(a, b)[1]",
    "sparse": "a, b = rng.random((2, 900, 2100)) > 0.99; call = lambda: ci.match(a, b).b",
    "solver": "c = rng.random((1500, 1500)).T; c[0] = 1e30; call = lambda: ci.assign(c)",
    "small": "a, b = map(list, rng.random((2, 3, 30, 200))); call = lambda: ci.match(a, b).b",
    "reference": "r = rng.random((5000, 4, 2)); call = lambda: ci.consensus(r, reference=0).mean",
    "list": "r = [*rng.random((9000, 4, 2))]; call = lambda: ci.consensus(r, reference=0).mean",
    "consensus": "runs = rng.random((300, 99, 9)); call = lambda: ci.consensus(runs).mean",
}


@linux_only
@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("name", CAPPED)
def test_under_any_memory_cap_a_call_succeeds_or_raises(name, threads):
    code = f"""
        import os, resource, zlib
        ci.set_num_threads({threads})
        {CAPPED[name]}
        for megabytes in [*range(0, 72, 4), 100, 130, 200, 950, 1100, 4000]:
            if os.fork() == 0:
                used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
                try:
                    print(zlib.crc32(np.asarray(call())), flush=True)
                except MemoryError:
                    print("refused", flush=True)
                os._exit(0)
            assert os.wait()[1] == 0, megabytes
    """
    first, *others, last = run_python(code, OPENBLAS_NUM_THREADS="1").split()
    assert first == "refused" != last
    assert set(others) == {first, last}


def test_ctrl_c_can_reach_a_long_product(monkeypatch):
    heights, matmul = [], np.matmul
    monkeypatch.setattr("corrindex_rs._input.arrays._MOST_AT_ONCE", 200)
    monkeypatch.setattr(np, "matmul", lambda a, b, out: (heights.append(len(a)), matmul(a, b, out)))
    w, h = gaussian(np.random.default_rng(0), (25, 4)), np.ones((4, 5))
    assert ci.residual_error(w @ h, w, h, measure="spectral") < 1e-14
    assert heights == [10, 10, 5]


@linux_only
def test_the_index_never_stores_the_matrix():
    code = f"a, b = rng.standard_normal((2, 64, 60_000))\nci.corr_index(a, b)\n{PEAK_MB}"
    assert int(run_python(code)) < 400


@linux_only
def test_matching_more_than_2_to_the_31_pairs_stores_no_matrix():
    code = f"""
        n = 47_000
        a, order = rng.standard_normal((32, n)), rng.permutation(n)
        b = a[:, order] + 0.05 * rng.standard_normal((32, n))
        b[:, -300:] = rng.standard_normal((32, 300))
        found = ci.match(a, b)
        assert sorted(found.b) == list(range(n))
        assert (found.b[order[:-300]] == np.arange(n - 300)).all()
        u, v = found.duals
        assert abs(u.sum() + v.sum() - found.similarity.sum()) < 1e-8
        for rows in np.split(order[-400:], 8):
            assert (u[rows, None] + v >= abs(ci.correlation(a[:, rows], b)) - 1e-9).all()
        {PEAK_MB}
    """
    assert int(run_python(code)) < 600


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CORRINDEX_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3"),
        ({"OMP_NUM_THREADS": "5,2"}, "5"),
        ({"CORRINDEX_NUM_THREADS": "", "OMP_NUM_THREADS": "7"}, "7"),
    ],
)
def test_the_default_thread_count(variables, expected):
    assert run_python("print(ci.get_num_threads())", **variables) == expected


def test_setting_the_thread_count(set_threads):
    set_threads(np.int64(3))
    assert ci.get_num_threads() == 3
    with pytest.raises(ValueError, match="positive"):
        set_threads(0)
    with pytest.raises(TypeError):
        set_threads(1.5)


def test_a_back_end_can_be_forced():
    assert "back end: portable" in run_python("ci.show_config()", CORRINDEX_SIMD="portable")
    code = "try: ci.corr_index([1], [1])\nexcept ValueError as error: print(error)"
    assert "CORRINDEX_SIMD can be one of" in run_python(code, CORRINDEX_SIMD="abacus")


@pytest.mark.parametrize("function", [ci.corr_index, ci.nearest, ci.match, ci.neighbors])
def test_progress_rises_to_its_total(function, capsys):
    a, b = gaussian(np.random.default_rng(0), (2, 40, 1200))
    calls = []
    function(a, b, progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == ((0, 1000), (1000, 1000))
    function(a, b, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("function", [ci.corr_index, ci.nearest, ci.match, ci.neighbors])
def test_progress_is_reported_on_the_way_and_can_stop_the_call(function):
    def stop_once_under_way(done, total):
        if 30 < done < total:
            raise LookupError

    a, b = gaussian(np.random.default_rng(0), (2, 48, 100_000))
    with pytest.raises(LookupError):
        function(a, b, progress=stop_once_under_way)


def test_the_plan_is_printed_on_request():
    code = """
        import os
        os.dup2(1, 2)
        a = 1 + 5e-5 * rng.standard_normal((24, 30_000))
        ci.corr_index(a[:, :40], a[:, 40:])
    """
    assert "screen" in run_python(code, CORRINDEX_EXPLAIN="1")
    assert run_python(code) == ""
