"""Sorts, medians and gradients of data that two workers cannot hold. Linux only.

    python tests/benchmarks/past_the_limit.py [--worker-memory MIB] [TASK ...]

Only the sorts may spill to disk. The exit status is 1 if a target is missed.
"""

import argparse
import os
import runpy
import signal
import sys
import threading
import time
from contextlib import contextmanager
from types import ModuleType

import cloudpickle
import dask
import numpy as np
from cluster import ALLOCATOR, EXAMPLES, MIB, NO_RELIEF, measure

import ctp

CHUNK = 8 * MIB
#: For the shuffle of `sort_values`. At their usual size they fill a small worker.
SMALL_BUFFERS = {f"distributed.p2p.{part}.buffer": 2 * CHUNK for part in ("comm", "storage")}
xp = ctp.namespace("dask")


def values(size):
    with dask.config.set({"array.chunk-size": CHUNK}):
        return ctp.random.Generator("dask", 0).uniform(size // 8, dtype="float64")


def sort(example, size):
    return float(xp.sum(xp.sort(values(size))))


def sort_values(example, size):
    frame = values(size).to_dask_dataframe(columns="x").to_frame().sort_values("x")
    return frame.map_partitions(lambda part: part.iloc[:1]).compute()


def median(example, size):
    return float(ctp.extra.median(values(size)))


def regression(example, size):
    X, y = example["generate"]("dask", size // (4 * example["FEATURES"]))
    return example["models"].LogisticRegression(10, batch_size=X.shape[0], n_epochs=10).fit(X, y)


#: With each, the most by which its time may grow for ten times the data.
TASKS = {"sort": (sort, 15), "sort_values": (sort_values, None)}
TASKS |= {"median": (median, 12), "regression": (regression, 12)}


@contextmanager
def workers(example, memory, may_spill):
    config = (SMALL_BUFFERS if may_spill else NO_RELIEF | ALLOCATOR) | {"ctp.max-chunk-size": CHUNK}
    with dask.config.set(config), example["connect"](memory_limit=memory) as client:
        yield client


def scale(example, memory, name, sizes):
    (task, most), usages = TASKS[name], []
    for size in sizes:
        with workers(example, memory, may_spill=name.startswith("sort")) as client:
            task(example, 3 * CHUNK)  # Imports, and compiles.
            usages.append(usage := measure(client, task, example, size)[1])
        figures = f"{usage.seconds:7.1f} s{usage.tasks:8} tasks{usage.peak_bytes / MIB:6.0f} MiB"
        print(f"{name:<12}{size / MIB:6.0f} MiB{figures}", flush=True)
    growth = usages[1].seconds / usages[0].seconds, usages[1].peak_bytes / usages[0].peak_bytes
    is_met = most is None or (growth[0] <= most and growth[1] <= 1.5)
    print(f"    time {growth[0]:.1f}x, memory {growth[1]:.2f}x{'' if is_met else ': MISSED'}")
    return is_met


def survives_a_kill(example, memory, size):
    with workers(example, memory, may_spill=True) as client:
        expected = np.sort(ctp.random.Generator("numpy", 0).uniform(size // 8, dtype="float64"))
        result, killed = xp.sort(values(size)), []
        address, victim = client.run(os.getpid).popitem()

        def kill_midway():
            def executed(dask_worker):
                return dask_worker.state.executed_count

            while client.run(executed, workers=[address])[address] < 3 * result.npartitions:
                time.sleep(0.02)
            os.kill(victim, signal.SIGKILL)
            killed.append(True)

        threading.Thread(target=kill_midway, daemon=True).start()
        # Chunk by chunk, since `compute` would join them on a worker.
        parts = client.gather(client.compute(list(result.to_delayed())))
        is_same = np.array_equal(np.concat(parts), expected) and bool(killed)
    print(f"a sort in which a worker is killed is {'right' if is_same else 'WRONG'}")
    return is_same


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--worker-memory", type=int, default=700, metavar="MIB")
    parser.add_argument("tasks", nargs="*", default=[*TASKS, "kill"])
    options = parser.parse_args()
    sys.path.append(str(EXAMPLES))  # Last, since two of the benchmarks have examples' names.
    example, memory = runpy.run_path(str(EXAMPLES / "cluster.py")), options.worker_memory * MIB
    example["models"] = module = ModuleType("example_models")
    sys.modules[module.__name__] = module
    exec((EXAMPLES / "models.py").read_text(), vars(module))
    cloudpickle.register_pickle_by_value(module)
    sizes = 8 * memory // 10, 8 * memory
    return not all(
        survives_a_kill(example, memory, sizes[0])
        if name == "kill"
        else scale(example, memory, name, sizes)
        for name in options.tasks
    )


if __name__ == "__main__":
    sys.exit(main())
