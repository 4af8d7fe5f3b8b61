"""Timing that survives a noisy machine: variants take turns, and each keeps its best round."""

import ctypes
import timeit
import tracemalloc
from typing import NamedTuple

ROUNDS = 15


class Row(NamedTuple):
    section: str
    backend: str
    case: str
    variant: str
    #: Of one call.
    seconds: float
    #: To the first variant of the case, in the same run.
    ratio: float
    gflops: float | str = ""
    gbytes_per_second: float | str = ""
    #: Peak memory, as a multiple of what the case says.
    memory: float | str = ""


def race(section, backend, case, variants, names=None, *, rounds=None, window=0.004):
    """Time statements, or functions, and return a row for each."""
    timers = {name: timeit.Timer(code, globals=names) for name, code in variants.items()}
    counts = {}
    for name, timer in timers.items():
        timer.timeit(1)  # Warm up, and compile.
        once = timer.timeit(1)
        counts[name] = 1 if once > window else max(1, int(window * 10 / timer.timeit(10)))
    best = dict.fromkeys(timers, float("inf"))
    for turn in range(rounds or ROUNDS):
        for name in list(timers)[:: 1 if turn % 2 else -1]:
            best[name] = min(best[name], timers[name].timeit(counts[name]) / counts[name])
    reference = next(iter(best.values()))
    return [Row(section, backend, case, name, t, t / reference) for name, t in best.items()]


def peak_memory(function):
    """Return the peak of what Python and NumPy allocate during a call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def resident_growth(function):
    """Return by how much a call raises the peak resident memory, for any library. Linux only."""

    def status(field):
        with open("/proc/self/status") as file:
            return next(1024 * int(line.split()[1]) for line in file if line.startswith(field))

    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # Resets the peak.
    except OSError:
        return float("nan")
    ctypes.CDLL(None).malloc_trim(0)  # Or the call would reuse memory that is already counted.
    before = status("VmRSS")
    function()
    return status("VmHWM") - before
