"""Moves between devices."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import cpu_devices, needs, python
from transfer.natives import check, layouts, native, read

import ctp
from ctp._base import dlpack as _dlpack
from ctp._transfer import routes


def test_between_the_devices_of_array_api_strict():
    x = ctp.tensor("array_api_strict:cpu:1", [0.5], dtype="float64")
    assert ctp.to_backend(x, "array_api_strict") is x
    home = ctp.find_backend("array_api_strict")
    assert ctp.backend_of(ctp.to_backend(x, home)) is home
    with pytest.raises(ctp.BackendError, match="device changes"):
        ctp.to_backend(x, home, copy=False)
    single = "array_api_strict:cpu:3"
    with pytest.raises(ctp.DTypeError, match="no_float64"):
        ctp.to_backend(x, single)
    y = ctp.to_backend(x, single, dtype="float32")
    assert (ctp.backend_of(y), ctp.to_array(y).tolist()) == (ctp.find_backend(single), [0.5])
    assert ctp.dtype(ctp.to_backend(y, home, dtype="float64")) == "float64"


@needs("jax")
def test_between_several_jax_devices():
    python(
        """
        import jax, numpy as np, pytest, ctp

        values, keys = np.arange(6, dtype="int32")[::-1], ["jax:cpu:0", "jax:cpu:1", "jax:cpu:2"]
        for source, here in zip(keys, jax.devices()):
            x = ctp.to_backend(values, source)
            assert x.device == here and ctp.to_backend(x, "jax") is x
            assert np.shares_memory(ctp.to_array(x), np.asarray(x))
            for target, there in zip(keys, jax.devices()):
                y = ctp.to_backend(x, target)
                assert y.device == there and y.tolist() == values.tolist()
                assert ctp.to_backend(x, ctp.backend_of(y), dtype="int8").device == there
                if here != there:
                    with pytest.raises(ctp.BackendError, match="copy=False"):
                        ctp.to_backend(x, target, copy=False)
                    with pytest.raises(ctp.BackendError, match="two devices"):
                        ctp.add(x, y)
        """,
        **cpu_devices(3),
    )


@needs("jax", "torch")
class TestTheRouteBetweenAccelerators:
    """The real libraries' DLPack exchange, on the CPU. It shows nothing about streams."""

    def move(self, x, target, dtype=None, copy=None):
        adapters = ctp.backend_of(x)._adapter, ctp.find_backend(target)._adapter
        return routes.on_accelerator(x, *adapters, None, dtype, copy)

    @pytest.mark.parametrize("source, target", [("torch", "jax"), ("jax", "torch")])
    def test_layouts(self, source, target, tmp_path):
        for dtype in ("complex64", "bfloat16", "bool"):
            for x, values in layouts(source, dtype, tmp_path):
                check(self.move(x, target), target, values)

    def test_immutable_memory_is_copied(self):
        x = native("jax", np.ones(4, "float32"))
        self.move(x, "torch")[0] = 9
        assert x.tolist() == [1] * 4
        with pytest.raises(ctp.BackendError, match="copy=False"):
            self.move(x, "torch", copy=False)

    def test_jax_gets_a_copy_of_memory_that_a_gpu_would_find_misaligned(self, monkeypatch):
        x, offered = native("torch", np.arange(40, dtype="float32")), []
        exchange = ctp.find_backend("jax")._adapter.exchange
        adopt = exchange.adopt
        # On the CPU, JAX would make that copy itself.
        monkeypatch.setattr(exchange, "adopt", lambda y: offered.append(y) or adopt(y))
        for start in (1, 4):
            assert self.move(x[start:], "jax").tolist() == list(range(start, 40))
        assert offered[0].data_ptr() % 16 == 0
        assert offered[1].data_ptr() == x[4:].data_ptr()
        with pytest.raises(ctp.BackendError, match="copy=False"):
            self.move(x[1:], "jax", copy=False)

    def test_sharing_copying_and_converting(self):
        x = native("torch", np.ones(4, "float32"))
        shared, copied = self.move(x, "jax", copy=False), self.move(x, "jax", copy=True)
        assert np.shares_memory(read(x), read(shared))
        assert not np.shares_memory(read(x), read(copied))
        check(self.move(x.double(), "jax", "float16"), "jax", np.ones(4, "float16"))
        with pytest.raises(ctp.DTypeError):
            self.move(x.double(), "jax")


def test_reading_the_layout_from_a_capsule():
    x = np.ones((3, 4), "complex64")
    writable = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    assert _dlpack.layout(x) == ("complex64", True, writable)
    assert _dlpack.layout(x[:1, :2] != 0) == ("bool", True, writable)
    assert [_dlpack.layout(view).compact for view in (x.T, x[::-1], x[:, :2])] == [False] * 3
    assert [_dlpack.layout(x[0, i:], alignment=16).compact for i in (1, 2)] == [False, True]
    assert not _dlpack.layout(pa.array([1])).writable
