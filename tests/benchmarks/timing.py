"""Timing that survives a noisy machine: variants take short turns, and are compared by round."""

import ctypes
import random
import time
import timeit
import tracemalloc
from statistics import median
from typing import NamedTuple

#: Seconds of one turn: short, so that the machine is in the same state for a whole round.
TURN = 0.0003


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


def race(section, backend, case, variants, names=None, *, rounds=100, seconds=0.5):
    """Time statements, or functions, for at least so many rounds and seconds; a row for each."""
    timers = {name: timeit.Timer(code, globals=names) for name, code in variants.items()}
    counts = {}
    for name, timer in timers.items():
        timer.timeit(1)  # Warm up, and compile.
        once = timer.timeit(1)
        counts[name] = 1 if once > TURN else max(1, int(TURN * 10 / timer.timeit(10)))
    samples = {name: [] for name in timers}
    end = time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < end:
        for name in random.sample(list(timers), len(timers)):
            samples[name].append(timers[name].timeit(counts[name]) / counts[name])
        rounds -= 1
    return rows_of(section, backend, case, samples)


def rows_of(section, backend, case, samples):
    """Return a row for each variant, from its times by round."""
    times = typical(samples)
    reference = next(iter(times.values()))
    return [Row(section, backend, case, name, t, t / reference) for name, t in times.items()]


def typical(samples):
    """Return the first variant's median time, scaled for each by its median ratio in a round.

    Best times will not do: a library with threads has lucky rounds, which one variant may miss.
    """
    reference = next(iter(samples.values()))
    return {
        name: median(reference) * median(t / r for t, r in zip(times, reference, strict=True))
        for name, times in samples.items()
    }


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
