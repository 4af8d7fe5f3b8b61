"""Patched MLX arrays as NumPy sees them, through `np.asarray`."""

import numpy as np
import pytest
from helpers import assert_same, held, python, skip_unless_patchable

import ctp

mx = pytest.importorskip("mlx.core")


@pytest.fixture(autouse=True)
def patch():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx") as patch, mx.stream(mx.cpu):
        yield patch


@pytest.fixture
def xp():
    return ctp.namespace("mlx")


@pytest.mark.parametrize("shape", [(), (1,), (0, 2), (2, 3)])
@pytest.mark.parametrize("dtype", [name for name in held("mlx") if name != "bfloat16"])
def test_numpy_gets_the_values_in_its_own_dtype(xp, dtype, shape):
    expected = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
    x = xp.asarray(expected)
    for ours, numpys in ((x, expected), (x.T, expected.T), (mx.transpose(x), expected.T)):
        assert_same(np.asarray(ours), numpys)
        assert np.asarray(ours).dtype.char == numpys.dtype.char
        assert memoryview(ours).tobytes() == numpys.tobytes()


def test_bfloat16_keeps_its_buffer():
    assert memoryview(mx.ones(3, mx.bfloat16)).nbytes == 6


@pytest.mark.parametrize("size", [1, 4, 100_000])
def test_a_write_through_numpy_changes_no_earlier_result(xp, size):
    x = xp.ones(size)
    for value in (1, 2):
        lazy, evaluated = x + 1, ctp.evaluate(mx.reshape(x, (1, -1)))
        copies = [xp.asarray(x, copy=True), ctp.to_backend(x, "numpy"), x.copy()]
        np.asarray(x)[...] = value + 1
        assert_same(x, np.full(size, value + 1, "float32"))
        assert [a[-1].item() for a in (lazy - 1, evaluated[0], *copies)] == [value] * 5


def test_it_reaches_the_base_and_the_views_at_once(xp):
    x = xp.zeros((2, 3))
    row, column = ctp.evaluate((x[1], x[:, 2]))
    first, second = np.asarray(column), np.asarray(x)
    ctp.evaluate((row, column))
    first[1], second[0, 2] = 5, 7
    assert x.tolist() == second.tolist() == [[0, 0, 7], [0, 0, 5]]
    assert (row.tolist(), column.tolist()) == ([0, 0, 5], [7, 5])


def test_a_copy_made_while_numpy_holds_the_memory_is_independent(xp):
    x = xp.ones((2, 2))
    memory = np.asarray(x)
    copies = [ctp.copy(x), x[0].copy(), ctp.as_dtype(x, "int8"), xp.reshape(x, (4,), copy=True)]
    memory[...] = 9
    assert [copy.max().item() for copy in copies] == [1] * 4


def test_a_write_through_mlx_parts_the_two(xp):
    x = xp.ones(5000)
    view, memory = x[:2], np.asarray(x)
    x[-1] = 2
    memory[0] = 3
    assert (x[0].item(), view[0].item(), memory[-1]) == (1, 1, 1)
    del x, view
    mx.eval([xp.zeros(5000) + 7 for _ in range(4)])
    assert memory.sum() == 5002


def test_a_broadcast_is_read_only(xp):
    assert not np.asarray(xp.broadcast_to(xp.ones(2), (2, 2))).flags.writeable


def test_memory_that_nothing_else_reads_is_not_copied(xp):
    x = xp.ones((200, 1000))
    addresses = [np.asarray(row).ctypes.data for row in x]
    assert set(np.diff(addresses)) == {4000}


def test_reading_keeps_a_gradient_and_fails_for_a_tracer(xp):
    def function(x):
        assert np.asarray(x[1:]).tolist() == [2]
        return xp.sum(x * x)

    x = xp.asarray([1.0, 2.0])
    assert mx.grad(function)(x).tolist() == [2, 4]
    with pytest.raises(ValueError, match="transformations"):
        mx.compile(function)(x)


@pytest.mark.parametrize("corrections", ["on", "off"])
def test_undoing_the_patch_gives_back_the_buffer_that_was_there(corrections):
    python(
        f"""
        import mlx.core as mx, ctp
        x = ctp.namespace("mlx").ones(2)
        with ctp.patch("mlx"):
            assert memoryview(x).obj is not x
        assert (memoryview(x).obj is x) == {corrections == "off"}
        """,
        CTP_PATCH=corrections,
    )
