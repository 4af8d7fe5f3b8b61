"""Moved memory lives as long as it is used, and no longer."""

import gc
import weakref

import numpy as np
import pytest
from helpers import in_threads, needs, python
from transfer.natives import IN_MEMORY, LIBRARIES, Capsule, check, native, read

import ctp


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", IN_MEMORY)
@pytest.mark.slow
def test_the_result_outlives_its_source(source, target):
    values = np.arange(300_000, dtype="float32")
    x = native(source, values)
    result = ctp.to_backend(x, target)
    if source == "jax" != target:
        x.delete()
    if source == "mlx" != target:
        x += 1
        read(x)
    del x
    gc.collect()
    litter = [read(native(source, -values)) for _ in range(3)]
    check(result, target, values)
    del litter


@needs("torch")
def test_a_resize_cannot_free_memory_that_numpy_shares():
    import torch

    tensor = torch.ones(4)
    shared = ctp.to_array(tensor)
    with pytest.raises(RuntimeError, match="resize"):
        tensor.resize_(10**6)
    assert shared.tolist() == [1] * 4


@pytest.mark.parametrize("source", IN_MEMORY)
def test_what_is_handed_over_can_be_read_in_any_thread(xp, source):
    values = np.arange(8, dtype="int32")
    x = native(source, values) + 1
    here = [ctp.to_backend(x, xp), ctp.to_backend(x, xp, dtype="int8")]
    there = in_threads(lambda i: ctp.to_backend((values + 1)[::-1], xp))
    assert in_threads(lambda i: read(here[i % 2]).tolist()) == [list(range(1, 9))] * 8
    assert [read(y).tolist() for y in there] == [list(range(8, 0, -1))] * 8


@needs("jax", "torch", "mlx")
@pytest.mark.slow
def test_memory_does_not_grow_over_20000_moves():
    python("""
        import itertools, psutil, numpy as np, ctp

        names = ["numpy", "torch", "jax", "mlx"]
        pairs = itertools.cycle(itertools.product(names, names, [None, True]))

        def move(count):
            for source, target, copy in itertools.islice(pairs, count):
                x = ctp.to_backend(np.ones(16_384, "float32"), source)
                ctp.to_backend(x, target, copy=copy)
            return psutil.Process().memory_info().rss

        before = move(2_000)
        # One pair that leaked its 64 kB would add 40 MB.
        assert move(20_000) - before < 15e6
    """)


def test_the_source_is_released_with_the_result(xp):
    x = np.ones(4, "float32")
    alive = weakref.ref(x)
    ctp.to_array(ctp.to_backend(Capsule(x), xp))
    del x
    gc.collect()
    assert alive() is None
