"""How the example's estimators scale on a local Dask cluster. Linux only.

    python tests/benchmarks/cluster.py [--worker-memory MIB]

Workers may not spill to disk or pause, so a fit that held on to its data would get them killed.
The exit status is 1 if a target is missed.
"""

import argparse
import math
import runpy
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import dask

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
MIB = 2**20
NO_RELIEF = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}
# With Dask's own setting, glibc maps every temporary array afresh, and page faults take over.
ALLOCATOR = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 * MIB,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * MIB,
}


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    tasks: int
    peak_bytes: int


def counters(dask_worker):
    # `getrusage` would count the memory of the process that started this one.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) * 1024
    return time.process_time(), dask_worker.state.executed_count, peak


def measure(client, function, *args):
    """Return the result of the call, and what it took on the workers."""
    before, start = client.run(counters), time.perf_counter()
    result = function(*args)
    seconds, after = time.perf_counter() - start, client.run(counters)
    if after.keys() != before.keys():
        sys.exit("A worker died.")
    cpu, tasks = (sum(after[w][i] - before[w][i] for w in after) for i in (0, 1))
    return result, Usage(seconds, cpu, tasks, max(row[2] for row in after.values()))


@contextmanager
def warm_cluster(example, memory):
    """Start new workers, whose peak memory is their own, and have them do their imports."""
    with dask.config.set(NO_RELIEF | ALLOCATOR), example["connect"](memory_limit=memory) as client:
        example["fit"](*example["generate"]("dask", 65_536), 1)
        yield client


def scale(example, memory, rows):
    with warm_cluster(example, memory) as client:
        X, y = example["generate"]("dask", rows)
        (_, accuracy), usage = measure(client, example["fit"], X, y, 3)
    print(
        f"{rows:>12,}{X.nbytes / MIB:>10.0f}{usage.seconds:>9.1f}{usage.cpu_seconds:>9.1f}"
        f"{usage.peak_bytes / MIB:>10.0f}{accuracy:>10.2%}",
        flush=True,
    )
    return X.nbytes, usage


def iterate(example, memory, counts):
    """Return the tasks that each further iteration of k-means runs, between these counts."""
    tasks = []
    with warm_cluster(example, memory) as client:
        X, _ = example["generate"]("dask", 2**18)
        for count in counts:
            _, usage = measure(client, example["KMeans"](10, n_iter=count).fit, X)
            print(f"{count:>12}{usage.tasks:>10}{usage.seconds:>9.1f}", flush=True)
            tasks.append(usage.tasks)
    return [(tasks[i] - tasks[i - 1]) / (counts[i] - counts[i - 1]) for i in range(1, len(counts))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--worker-memory", type=int, default=300, metavar="MIB")
    memory = parser.parse_args().worker_memory * MIB
    # By path: this file has the example's name.
    sys.path.insert(0, str(EXAMPLES))
    example = runpy.run_path(str(EXAMPLES / "cluster.py"))

    combined = 2 * memory
    rows = math.ceil(4 * combined / (4 * example["FEATURES"]) / 100_000) * 10_000
    print(f"{'rows':>12}{'data MiB':>10}{'time s':>9}{'CPU s':>9}{'peak MiB':>10}{'accuracy':>10}")
    _, small = scale(example, memory, rows)
    size, large = scale(example, memory, 10 * rows)
    print(f"\n{'iterations':>12}{'tasks':>10}{'time s':>9}")
    early, late = iterate(example, memory, (2, 4, 16))

    results = [
        ("data / combined memory limit", size / combined, 4, math.inf),
        ("time, 10x the rows", large.seconds / small.seconds, 0, 12),
        ("peak worker memory, 10x the rows", large.peak_bytes / small.peak_bytes, 0, 1.2),
        ("tasks per iteration, late / early", late / early, 0, 1.05),
    ]
    print()
    for label, ratio, low, high in results:
        target = f"at least {low}" if low else f"at most {high}"
        print(f"{label:<36}{ratio:>6.2f}  {target}: {'met' if low <= ratio <= high else 'MISSED'}")
    return not all(low <= ratio <= high for _, ratio, low, high in results)


if __name__ == "__main__":
    sys.exit(main())
