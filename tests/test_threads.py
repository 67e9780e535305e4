"""Calls from many threads at once, on shared inputs and results, give what one thread gives."""

import pickle
import sys
import sysconfig
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from matplotlib.figure import Figure
from support import gaussian, run_python

THREADS = 8
ROUNDS = 3
# By default, a thread keeps the GIL for 5 ms, which is longer than most of these calls take.
SWITCH_SECONDS = 1e-5

RNG = np.random.default_rng(0)
A = gaussian(RNG, (30, 6))
B = -A[:, ::-1] + 0.1 * gaussian(RNG, A.shape)
RUNS = [A, B, A + 0.2 * gaussian(RNG, A.shape)]
BATCH = np.stack(RUNS)
# These are large enough for a call to screen its pairs, and to start helper threads.
WIDE_A, WIDE_B = gaussian(RNG, (2, 64, 700))
COST = RNG.random((150, 150))
GRAPH = scipy.sparse.csr_array(COST * (COST < 0.2))
LABELS = [f"row {at}" for at in range(len(A))]
TABLE_A, TABLE_B = pd.DataFrame(A, LABELS), pd.DataFrame(B, LABELS)[::-1]
PAIRS = {
    "small": (A, B),
    "wide": (WIDE_A, WIDE_B),
    "float32": (WIDE_A.astype(np.float32), WIDE_B.astype(np.float32)),
    "complex": (A + 1j * B, B - 1j * A),
    "lists": (A.tolist(), B.tolist()),
    "models": ([A, B], [B, A]),
    "sparse": (GRAPH[:, ::2], GRAPH[:, 1::2]),
    "pandas": (TABLE_A, TABLE_B),
    "xarray": (xr.DataArray(TABLE_A), xr.DataArray(TABLE_B)),
}
COMPARISONS = ["align", "corr_index", "correlation", "match", "nearest", "neighbors"]
ARGUMENTS = {
    "amari_index": (A, B),
    "assign": (COST,),
    "chance": (A, B),
    "comon_index": (A, B),
    "consensus": (RUNS,),
    "corr_index_from_correlation": (COST,),
    "correlation_from_chunks": ([(A[:9], B[:9]), (A[9:], B[9:])],),
    "degeneracy": ([A, B, A],),
    "factorization_errors": (A @ B.T, B, A.T, A, B.T),
    "linear_sum_assignment": (COST,),
    "linear_sum_assignment_batch": ([COST, COST.T, A],),
    "minimum_distance_index": (A, B),
    "moreau_macchi_index": (A, B),
    "pairwise": (RUNS,),
    "residual_error": (A @ B.T, B, A.T),
    "track": (RUNS,),
    "compat.amari_distance": (A.T, B),
    "compat.congruence_coefficient": (A, B),
    "compat.correlation_index": ([A, B], [B, A]),
    "compat.factor_match_score": ((None, [A, B]), (None, [B, A])),
    "compat.min_weight_full_bipartite_matching": (GRAPH,),
}
PLOTS = {
    "components": (A, B),
    "ranks": ({2: BATCH[..., :2], 6: BATCH},),
    "similarity": (A, B),
    "stability": (RUNS,),
    "tracks": (RUNS,),
}
RESULTS = {
    "Chance": lambda: ci.chance(A, B),
    "Consensus": lambda: ci.consensus(RUNS),
    "FactorizationErrors": lambda: ci.factorization_errors(*ARGUMENTS["factorization_errors"]),
    "Match": lambda: ci.match(TABLE_A, TABLE_B),
    "Matches": lambda: ci.match(A, BATCH),
    "Nearest": lambda: ci.nearest(A, B),
    "Pairs": lambda: ci.neighbors(A, B, k=2),
    "Tracks": lambda: ci.track(RUNS),
}
# What a result's `apply` is given. Its other methods need no arguments.
APPLIED_TO = {
    "Consensus": lambda found: RUNS,
    "Match": lambda found: np.arange(len(found.b) + len(found.unmatched_b) + len(found.dead_b)),
    "Matches": lambda found: BATCH,
}


@pytest.fixture(autouse=True)
def _switch_threads_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    yield
    sys.setswitchinterval(before)


def at_once(job):
    """Start `job(thread)` on every thread at the same moment, and return what each returns."""
    start = threading.Barrier(THREADS)

    def run(thread):
        start.wait()
        return job(thread)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def contents(value):
    """Return all that can be read from a result, as lists and arrays that can be compared."""
    kind = type(value).__name__
    if kind in RESULTS:
        # A named tuple also has the methods of any tuple.
        names = [name for name in dir(value) if name[0] != "_" and not hasattr(tuple, name)]
        parts = {"repr": repr(value)}
        for name in names:
            part = getattr(value, name)
            arguments = [APPLIED_TO[kind](value)] if name == "apply" else []
            parts[name] = contents(part(*arguments) if callable(part) else part)
        return parts
    if isinstance(value, list | tuple):
        return [contents(part) for part in value]
    if isinstance(value, pd.DataFrame):
        return [value.index.to_numpy(), value.columns.to_numpy(), value.to_numpy()]
    if isinstance(value, pd.Index | xr.DataArray):
        return value.to_numpy()
    return value.toarray() if scipy.sparse.issparse(value) else value


def assert_same_on_every_thread(call, set_threads):
    """Compare every bit, while the threads also keep changing the limit on helper threads."""

    def job(thread):
        set_threads(1 + thread % 3)
        return call()

    set_threads(1)
    expected = contents(call())
    for _ in range(ROUNDS):
        for found in at_once(job):
            np.testing.assert_equal(contents(found), expected)


def test_no_public_name_is_left_out():
    settings = {"__version__", "get_num_threads", "set_num_threads", "show_config"}
    assert set(ci.plot.__all__) == set(PLOTS)
    public = {*ci.__all__, *(f"compat.{name}" for name in ci.compat.__all__)}
    assert public == {*COMPARISONS, *ARGUMENTS, *RESULTS, *settings, "compat.NO_COLUMN"}


@pytest.mark.parametrize("kind", PAIRS)
@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_of_shared_inputs(name, kind, set_threads):
    assert_same_on_every_thread(lambda: getattr(ci, name)(*PAIRS[kind]), set_threads)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_other_calls(name, set_threads):
    function = getattr(ci.compat if "." in name else ci, name.removeprefix("compat."))
    assert_same_on_every_thread(lambda: function(*ARGUMENTS[name]), set_threads)


@pytest.mark.parametrize("name", PLOTS)
def test_each_thread_plots_on_its_own_figure(name):
    def plotted(axes):
        getattr(ci.plot, name)(*PLOTS[name], ax=axes)
        return [
            [line.get_xydata() for line in axes.lines],
            [image.get_array() for image in axes.images],
            [marks.get_offsets() for marks in axes.collections],
            [text.get_text() for text in axes.texts],
        ]

    alone, *others = (Figure().add_subplot() for _ in range(1 + THREADS))
    np.testing.assert_equal(at_once(lambda at: plotted(others[at])), [plotted(alone)] * THREADS)


@pytest.mark.parametrize("name", RESULTS)
def test_a_shared_result_is_first_read_by_all_at_once(name):
    def read(shared):
        return at_once(
            lambda at: contents(pickle.loads(pickle.dumps(shared)) if at % 2 else shared)
        )

    expected = contents(RESULTS[name]())
    for _ in range(ROUNDS):
        np.testing.assert_equal(read(RESULTS[name]()), [expected] * THREADS)


def test_an_error_in_a_progress_callback_reaches_only_its_own_thread():
    def job(thread):
        def report(done, total):
            if thread % 2 and done > 0:
                raise LookupError(thread)

        try:
            return ci.corr_index(WIDE_A, WIDE_B, progress=report)
        except LookupError as error:
            return error.args[0]

    index = ci.corr_index(WIDE_A, WIDE_B)
    assert at_once(job) == [thread if thread % 2 else index for thread in range(THREADS)]


def test_every_thread_is_warned():
    def job(thread):
        # The suite turns each warning into an error, in the thread that draws it.
        with pytest.raises(UserWarning, match="components are columns"):
            ci.corr_index(WIDE_A[:3], WIDE_B[:3])

    at_once(job)


def test_the_filters_of_warnings_are_left_alone():
    before = list(warnings.filters)
    at_once(lambda _: [ci.corr_index(TABLE_A, TABLE_A) for _ in range(200)])
    assert warnings.filters == before


def test_calls_work_while_another_thread_is_importing_a_library():
    # A module is in `sys.modules`, and empty, from the moment that its import starts.
    code = """
        import sys, types
        for name in (
            "dask.array dask.array.core dask.dataframe pandas polars pyttb scipy.sparse "
            "sklearn.base tensorly.cp_tensor torch torch.nn xarray"
        ).split():
            sys.modules[name] = types.ModuleType(name)
        a = [[1, 0], [0, 1]]
        print(ci.corr_index(a, a), ci.match(a, a).apply(a).shape, ci.consensus([a, a]).support)
    """
    assert run_python(code) == "0.0 (2, 2) [1. 1.]"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_importing_the_package_leaves_the_gil_off():
    # With PYTHON_GIL=0, it would stay off whatever the extension declares.
    assert run_python("import sys; print(sys._is_gil_enabled())", PYTHON_GIL="") == "False"
