"""Input that is too large or too deep is refused at once, here under a cap on memory and time."""

import sys

import pytest
from helpers import each, python

import ctp

REFUSALS = """
import resource, signal, collections, numpy as np, pytest, ctp

xp = ctp.namespace(LIBRARY)
xp.asarray([1.0])
generator = ctp.random.Generator(xp, 0)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
signal.alarm(60)

itself, twice, doubled, queue = [], [], [1.0], collections.deque()
itself.append(itself)
twice += [twice, twice]
queue += [queue, queue]
for _ in range(50):
    doubled = [doubled, doubled]
huge = [range(10**12), range(10**30), [range(10**7)] * 10**6, [[0.0] * 10**6] * 10**6, doubled]

for make in (lambda d: ctp.tensor(xp, d), xp.asarray, lambda d: xp.asarray(d, dtype=xp.uint8)):
    for data in (itself, twice, queue):
        with pytest.raises(ctp.ShapeError, match="nested more than 64"):
            make(data)
    for data in huge:
        with pytest.raises(ctp.ShapeError, match="GiB"):
            make(data)
with pytest.raises(ctp.ShapeError, match="GiB"):
    ctp.tensor(xp, [np.zeros(10**6)] * 10**6)
for draw in (generator.uniform, generator.normal, generator.bits):
    with pytest.raises(ctp.ShapeError):
        draw((2**40, 2**10))
assert generator.counter == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize(
    "library", each("numpy", "torch", "jax", "mlx", "dask", "array_api_strict")
)
@pytest.mark.slow
def test_what_cannot_fit_is_refused_at_once(library):
    python(REFUSALS.replace("LIBRARY", repr(library)))


def test_nesting_up_to_the_limit_is_read():
    data = 1.0
    for _ in range(64):
        data = [data]
    assert ctp.tensor("numpy", data).shape == (1,) * 64
    with pytest.raises(ctp.ShapeError, match="nested"):
        ctp.tensor("numpy", [data])
