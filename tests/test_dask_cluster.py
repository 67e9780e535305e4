"""A real cluster, whose workers are processes of their own, gives the answer in memory."""

import contextlib
import itertools
import os
from unittest import mock

import corrindex_rs as ci
import dask
import dask.array as da
import numpy as np
import pytest
from cluster import LOOPBACK, spread
from corrindex_rs._dask import workers
from dask_support import assert_same, assert_same_nearest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import WorkerPlugin
from support import assert_certified, cosines, gaussian


@pytest.fixture(autouse=True)
def _one_task_at_a_time_without_a_client():
    with dask.config.set(scheduler="synchronous", num_workers=1):
        yield


@contextlib.contextmanager
def two_workers():
    # Starting workers sets OMP_NUM_THREADS in this process too.
    with (
        mock.patch.dict(os.environ),
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def shared_client():
    with two_workers() as client:
        yield client


@pytest.fixture
def client(shared_client):
    with dask.config.set(scheduler=shared_client):
        yield shared_client


def dictionaries(columns=1280):
    rng = da.random.default_rng(0)
    a, noise = (rng.standard_normal((64, columns), chunks=(-1, 160)) for _ in "ab")
    return a, (a + 0.3 * noise)[:, ::-1]


def test_a_cluster_gives_the_answer_in_memory(client):
    a, b = dictionaries()
    in_memory = dask.compute(a, b)
    assert_same((a, b), in_memory)
    assert_same((a.persist(), in_memory[1]), in_memory, metric="pearson")
    assert_same([side.T[:, :8].rechunk(300) for side in (a, b)], [x.T[:, :8] for x in in_memory])
    with pytest.raises(ValueError, match="B has a NaN or infinite value at row 0, column 1280"):
        ci.corr_index(a, da.concatenate([b, b[:, :1] * np.nan], 1))


def test_a_match_on_a_cluster_is_proved_and_no_component_reaches_the_caller(client, monkeypatch):
    rng, received, compute = np.random.default_rng(0), [], workers.compute
    a, b = gaussian(rng, (4096, 400)), gaussian(rng, (4096, 420))

    def spy(*tasks):
        received.extend(replies := compute(*tasks))
        return replies

    monkeypatch.setattr(workers, "compute", spy)
    found = ci.match(spread(client, a, 4), spread(client, b, 4))
    assert_certified(found, abs(cosines(a, b)))
    assert sum(map(len, received)) < a.nbytes / 8


def test_a_worker_does_not_hold_a_whole_side(client):
    class Census(WorkerPlugin):
        """Records the most blocks that a worker has had at once."""

        name = "census"

        def setup(self, worker):
            self.worker, self.most = worker, 0

        def transition(self, *_, **__):
            held = sum(type(value).__name__ == "Block" for value in self.worker.data.values())
            self.most = max(self.most, held)

    a, b = dictionaries(48 * 160)

    # The client's method for this has another name in older versions of Dask.
    async def register(dask_worker):
        await dask_worker.plugin_add(Census(), name="census")

    async def unregister(dask_worker):
        await dask_worker.plugin_remove("census")

    client.run(register)
    try:
        with dask.config.set({"array.chunk-size": a.blocks[0, 0].nbytes}):
            found = ci.corr_index(a, b[:, : 160 * 2])
        peaks = client.run(lambda dask_worker: dask_worker.plugins["census"].most)
    finally:
        client.run(unregister)
    assert found == pytest.approx(ci.corr_index(a.compute(), b[:, : 160 * 2].compute()), abs=1e-14)
    # A has three strips of 16 blocks. Dask frees one while it starts on the next.
    assert 0 < max(peaks.values()) < 2 * 16 + 4


@pytest.mark.parametrize("measure", ["corr_index", "score"])
def test_pairwise_takes_a_clients_executor(client, measure):
    rng = np.random.default_rng(0)
    runs = [(rng.random(3), [rng.random((6, 3)), rng.random((5, 3))]) for _ in range(9)]

    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_run()
    with client.get_executor() as executor:
        table = ci.pairwise(runs, measure=measure, executor=executor)
    np.testing.assert_array_equal(table, ci.pairwise(runs, measure=measure))
    assert tasks_run() > before
    with pytest.raises(TypeError, match=r"client\.get_executor\(\)"):
        ci.pairwise(runs, executor=client)


@pytest.mark.parametrize(("function", "fatal_task"), [(ci.nearest, 6), (ci.match, 25)])
def test_a_worker_killed_mid_run_changes_nothing(tmp_path, function, fatal_task):
    obituary = tmp_path / "pid"

    def arm():
        import signal

        from corrindex_rs._dask import workers

        answer, calls = workers._answer, itertools.count(1)

        def fatal(*arguments):
            # By now this worker holds blocks that the call still needs.
            if next(calls) == fatal_task:
                obituary.write_text(str(os.getpid()))
                # Windows has no SIGKILL, and there SIGTERM ends a process just as abruptly.
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return answer(*arguments)

        workers._answer = fatal
        return os.getpid()

    # Unrelated sets take several passes.
    a, b = (
        da.random.default_rng(seed).standard_normal((64, 1280), chunks=(-1, 160)) for seed in (1, 2)
    )
    in_memory = dask.compute(a, b)
    # Dask pickles its settings for the replacement worker, so they must hold no client.
    with two_workers() as client, client.as_current(), dask.config.set(scheduler="distributed"):
        ((address, victim),) = client.run(arm, workers=[min(client.nthreads())]).items()
        found = function(a, b)
        assert obituary.read_text() == str(victim)
        assert address not in client.nthreads()
        # Older versions of Dask cannot close a cluster while it replaces a worker.
        client.wait_for_workers(2)
    if function is ci.match:
        assert_certified(found, abs(cosines(*in_memory)))
    else:
        assert_same_nearest(found, ci.nearest(*in_memory))
