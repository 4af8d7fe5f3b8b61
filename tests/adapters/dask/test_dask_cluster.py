"""On a cluster of worker processes, which these tests start on the loopback interface."""

import os
import runpy
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Event, Queue, SchedulerPlugin, futures_of

import ctp

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
#: Only so that a failure does not hang.
PATIENCE = 120

xp = ctp.namespace("dask")
DATA = np.random.default_rng(0).normal(size=(60, 6))


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        return runpy.run_path(str(EXAMPLES / "cluster.py"))


@pytest.fixture(scope="module")
def client(example):
    with example["connect"]() as client:
        yield client


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_cluster_is_other_processes_and_listens_only_on_loopback(client):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    sockets = [s for pid in (*workers, os.getpid()) for s in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.std(x, axis=0, correction=1),
        lambda xp, x: xp.cumulative_sum(x, axis=0, include_initial=True),
        lambda xp, x: xp.take_along_axis(x, xp.argsort(x, axis=0), axis=0),
        lambda xp, x: xp.take(x, xp.argmax(x, axis=0), axis=0),
        lambda xp, x: xp.unique_inverse(xp.round(x)).inverse_indices,
        lambda xp, x: xp.sort(x[x > 1]),
        lambda xp, x: xp.tanh(xp.fft.rfftn(x) / 50),
        lambda xp, x: xp.linalg.pinv(x),
        lambda xp, x: xp.linalg.solve(x.T @ x + xp.eye(6), x.T),
        lambda xp, x: xp.linalg.slogdet(xp.reshape(x, (10, 6, 6))).logabsdet,
    ],
)
@pytest.mark.slow
def test_results_equal_numpy(client, function):
    before = executed(client)
    result = ctp.to_array(function(xp, da.from_array(DATA, chunks=(20, 3))))
    np.testing.assert_allclose(result, function(np, DATA), atol=1e-10, strict=True)
    assert executed(client) > before


def test_a_late_refusal_reaches_the_caller(client):
    x = da.arange(1000, chunks=100)
    with dask.config.set({"ctp.max-chunk-size": 1000}):
        ordered = xp.sort(x[x > 10])
    with pytest.raises(ctp.ShapeError, match="max-chunk-size"):
        ordered.compute()


def remembered(client):
    """Return the keys of the scheduler's tasks, once it has read all that the client sent."""
    client.submit(os.getpid, key=(last := uuid.uuid4().hex)).result(PATIENCE)
    keys = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
    return set(keys) - {last}


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.mean(x, axis=0),
        lambda xp, x: xp.sum(x),
        lambda xp, x: x[x > 1],
        lambda xp, x: x[:0],
        lambda xp, x: x.T > 0,
    ],
)
def test_a_small_evaluated_result_leaves_no_history(client, function):
    """A task that the scheduler remembers keeps its old priority, and so runs too early."""
    before, lazy = remembered(client), function(xp, da.from_array(DATA, chunks=(20, 3)))
    result = ctp.evaluate(lazy)
    assert remembered(client) <= before
    assert str(result.chunks) == str(lazy.chunks)
    np.testing.assert_allclose(ctp.to_array(result), function(np, DATA), strict=True)


@pytest.mark.parametrize(
    "function",
    [lambda xp, x: x, lambda xp, x: x[x > 5], lambda xp, x: xp.broadcast_to(x[7], (2**18,))],
)
def test_a_large_evaluated_result_stays_on_the_workers(client, function):
    x = xp.arange(2**18, chunks=2**16)
    large, small = ctp.evaluate((function(xp, x), xp.max(x)))
    assert (len(futures_of(large)), len(futures_of(small))) == (large.npartitions, 0)
    expected = function(np, np.arange(2**18)) + 2**18 - 1
    np.testing.assert_array_equal(ctp.to_array(large + small), expected)


def test_the_history_is_gone_before_the_next_pass_arrives(client):
    class Counts(SchedulerPlugin):
        def update_graph(self, scheduler, *, tasks, **others):
            older.append(len(scheduler.tasks.keys() - set(tasks)))

    older, totals = [], [xp.sum(xp.ones(100, chunks=10) + i) for i in range(20)]
    client.cluster.scheduler.add_plugin(Counts(), name="counts")
    found = [ctp.evaluate(total) for total in totals]
    client.cluster.scheduler.remove_plugin("counts")
    assert max(older[1:]) <= older[0]
    assert float(found[-1]) == 2000


def test_evaluate_raises_what_a_worker_raised(client):
    with pytest.raises(IndexError, match="out of range"):
        ctp.evaluate(xp.take(xp.arange(4), xp.asarray([9])))


@pytest.mark.parametrize("name", ["numpy", "dask"])
def test_namespaces_and_backends_travel(client, name):
    def on_worker(xp, linalg, backend):
        same = xp is ctp.namespace(name) and linalg is xp.linalg
        return same and backend == ctp.find_backend(name), os.getpid(), xp, backend

    xp, backend = ctp.namespace(name), ctp.find_backend(name)
    same, pid, *returned = client.submit(on_worker, xp, xp.linalg, backend).result(PATIENCE)
    assert same
    assert pid != os.getpid()
    assert returned[0] is xp
    assert returned[1] == backend


def test_a_namespace_travels_inside_a_graph(client):
    host = ctp.namespace("numpy")
    x = da.from_array(DATA, chunks=(20, 6)).map_blocks(lambda block: host.sort(block), dtype=float)
    np.testing.assert_array_equal(x.compute(), np.sort(DATA))


def test_workers_draw_the_same_random_numbers(client):
    with dask.config.set({"array.chunk-size": "1 KiB"}):
        there, here = (ctp.random.Generator(name, 7) for name in ("dask", "numpy"))
        for draw in (lambda rng: rng.uniform((99, 7)), lambda rng: rng.permutation(500)):
            np.testing.assert_array_equal(draw(there).compute(), draw(here), strict=True)


@pytest.mark.slow
def test_the_example_runs_at_a_given_address(client, example, capsys):
    example["main"](["--scheduler", client.scheduler.address, "--rows", "40000"])
    workers, digits, generated = capsys.readouterr().out.splitlines()
    assert workers.startswith("2 workers at tcp://127.0.0.1")
    assert float(digits.split()[4]) < 1e-2
    assert "in 2 chunks" in generated


def fitted(example, backend, prepare=lambda X: X):
    X, y = example["generate"](backend, 2000, 500)
    return example["fit"](prepare(X.astype("float64")), y, 2)


@pytest.mark.slow
def test_later_iterations_cost_no_more_tasks(client, example):
    X, _ = example["generate"]("dask", 2000, 500)
    tasks = []
    for n_iter in (1, 2, 6):
        before = executed(client)
        example["KMeans"](10, n_iter=n_iter).fit(X)
        tasks.append(executed(client) - before)
    # A task may run twice if a worker steals it. Redoing the history would cost 4.5 times as many.
    assert (tasks[2] - tasks[1]) / 4 < 1.5 * (tasks[1] - tasks[0])


@pytest.mark.slow
def test_killing_a_worker_changes_no_result(client, example):
    def gate(block, block_id=None):
        if block_id[0] == 2 and not Event("killed").is_set():
            Queue("waiting").put(os.getpid())
            Event("killed").wait(PATIENCE)
        return block

    workers = set(client.run(os.getpid).values())
    waiting, killed = Queue("waiting", client), Event("killed", client)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(fitted, example, "dask", lambda X: X.map_blocks(gate, meta=X._meta))
        try:
            victim = waiting.get(timeout=PATIENCE)
            assert victim in workers
            psutil.Process(victim).kill()
        finally:
            killed.set()
        centres, accuracy = run.result(PATIENCE)
    client.wait_for_workers(2, PATIENCE)
    assert victim not in client.run(os.getpid).values()
    expected_centres, expected_accuracy = fitted(example, "numpy")
    np.testing.assert_allclose(centres, expected_centres, atol=1e-5)
    assert accuracy == expected_accuracy
