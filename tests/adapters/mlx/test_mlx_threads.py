"""Threads that share arrays, under `ctp.patch("mlx")`."""

import sys

import numpy as np
import pytest
from helpers import assert_same, in_threads, skip_unless_patchable

import ctp

mx = pytest.importorskip("mlx.core")


@pytest.fixture
def xp():
    skip_unless_patchable("mlx")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ctp.patch("mlx"):
        yield ctp.namespace("mlx")
    sys.setswitchinterval(interval)


def test_threads_write_to_separate_parts_of_one_array(xp):
    x = xp.zeros((8, 3), dtype=xp.int32)
    columns = x.T

    def work(i):
        early = mx.array(i) * 2
        for step in range(30):
            row = x[i]
            row[0] += 1
            columns[1, i] = step
            assert np.asarray(row)[:2].tolist() == [step + 1, step]
        x.reshape(-1)[3 * i + 2] = early

    in_threads(work)
    assert_same(x, np.int32([[30, 29, 2 * i] for i in range(8)]))
    assert_same(columns, np.asarray(x).T)


@pytest.mark.parametrize(
    "read", [float, lambda x: x.item(), np.asarray, ctp.to_array, lambda x: mx.eval(x) or x]
)
def test_threads_evaluate_one_lazy_array_at_once(xp, read):
    for _ in range(5):
        x = xp.zeros(100)
        for _ in range(200):
            x = x + 1
        assert in_threads(lambda i, x=x: float(read(x.sum() + i))) == list(range(20000, 20008))


def test_a_thread_that_uses_the_namespace_may_return_a_lazy_result(xp):
    x = xp.ones(2)
    results = in_threads(lambda i: x.__array_namespace__().sum(x) * i)
    assert [result.item() for result in results] == list(range(0, 16, 2))


def test_undoing_the_patch_restores_the_stream_and_eval():
    skip_unless_patchable("mlx")
    before = mx.default_stream(mx.cpu), mx.eval, mx.async_eval
    with ctp.patch("mlx"):
        lazy = mx.ones(1) + 1
    assert (mx.default_stream(mx.cpu), mx.eval, mx.async_eval) == before
    assert lazy.item() == 2


def test_a_write_through_numpy_reaches_a_view_in_any_thread(xp):
    def work(i):
        imag = xp.zeros(2, dtype=xp.complex64).imag
        np.asarray(imag)[0] = i
        return imag.tolist()

    assert in_threads(work) == [[i, 0] for i in range(8)]


@pytest.mark.parametrize("transform", [mx.compile, mx.vmap, ctp.jit])
def test_a_thread_traces_a_write(xp, transform):
    def function(x):
        y = x * 1
        y.T[...] += 2
        return y

    x = xp.ones((2, 2))
    assert in_threads(lambda i: transform(function)(x).tolist(), 1) == [[[3, 3], [3, 3]]]
