"""On a cluster of worker processes, which these tests start on the loopback interface."""

import os
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Event, Queue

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


def test_the_example_runs_at_a_given_address(client, example, capsys):
    example["main"](["--scheduler", client.scheduler.address, "--rows", "40000"])
    workers, digits, generated = capsys.readouterr().out.splitlines()
    assert workers.startswith("2 workers at tcp://127.0.0.1")
    assert float(digits.split()[4]) < 1e-2
    assert "in 2 chunks" in generated


def fitted(example, backend, prepare=lambda X: X):
    X, y = example["generate"](backend, 2000, 500)
    return example["fit"](prepare(X.astype("float64")), y, 2)


def test_later_iterations_cost_no_more_tasks(client, example):
    X, _ = example["generate"]("dask", 2000, 500)
    tasks = []
    for n_iter in (1, 2, 6):
        before = executed(client)
        example["KMeans"](10, n_iter=n_iter).fit(X)
        tasks.append(executed(client) - before)
    # A task may run twice if a worker steals it. Redoing the history would cost 4.5 times as many.
    assert (tasks[2] - tasks[1]) / 4 < 1.5 * (tasks[1] - tasks[0])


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
