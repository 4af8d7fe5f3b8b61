"""Moving arrays. Sources are built, and results are read, with each library's own means."""

import array
import gc
import itertools
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import CANNOT_HOLD, DTYPES, cpu_devices, each, in_threads, needs, numpy_dtype, python

import ctp
from ctp._base import dlpack as _dlpack
from ctp._transfer import routes

LIBRARIES = each("numpy", "torch", "jax", "mlx", "dask", "array_api_strict")
IN_MEMORY = each("numpy", "torch", "jax", "mlx")
UNSIGNED = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64"}


def aligned(values):
    memory = np.zeros(values.nbytes + 64, "uint8")
    start = -memory.ctypes.data % 64
    result = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


def noise(dtype, shape=(4, 6)):
    """Random bit patterns: extremes, subnormals and NaNs with payloads among them."""
    rng, dtype = np.random.default_rng(0), numpy_dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    return (
        np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape).copy()
    )


def native(library, values):
    values = aligned(values)
    if library == "torch":
        import torch

        if values.dtype.name == "bfloat16":
            return torch.from_numpy(values.view("int16")).view(torch.bfloat16)
        return torch.from_numpy(values)
    if library == "jax":
        import jax.numpy as jnp

        return jnp.array(values)
    if library == "mlx":
        import mlx.core as mx

        if values.dtype.name == "bfloat16":
            return mx.array(values.view("uint16")).view(mx.bfloat16)
        return mx.array(values, mx.float64 if values.dtype == float else None)
    if library == "dask":
        import dask.array as da

        return da.from_array(values, chunks=3 if values.size < 100 else "auto")
    if library == "array_api_strict":
        import array_api_strict

        return array_api_strict.asarray(values)
    return values


def read(x):
    """Return a NumPy view of the array's memory, where there is one."""
    library = type(x).__module__.partition(".")[0]
    if library == "torch":
        import torch

        if x.dtype == torch.bfloat16:
            return x.view(torch.int16).numpy().view(numpy_dtype("bfloat16"))
        return x.numpy()
    if library == "mlx":
        import mlx.core as mx

        if x.dtype == mx.bfloat16:
            return np.from_dlpack(x.view(mx.uint16)).view(numpy_dtype("bfloat16"))
    return np.from_dlpack(x) if library in ("mlx", "array_api_strict") else np.asarray(x)


def check(result, target, expected):
    assert ctp.backend_of(result).name == target
    actual, expected = read(result), np.asarray(expected)
    expected = (
        expected.byteswap().view(expected.dtype.newbyteorder())
        if not expected.dtype.isnative
        else expected
    )
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def layouts(library, dtype, folder):
    """Yield pairs: an array of the library in some layout, and its values."""
    values = noise(dtype)
    x = native(library, values)
    yield x, values
    yield x.T, values.T
    for key in (np.s_[::2, ::3], np.s_[1:, 1:], np.s_[:0, :]):
        yield x[key], values[key]
    yield native(library, np.asarray(values[0, 0])), values[0, 0]
    yield ctp.namespace(library).broadcast_to(x[:1, :], (3, 6)), np.broadcast_to(values[:1], (3, 6))
    if library != "torch":
        yield x[::-1, ::-2], values[::-1, ::-2]
    if library == "numpy":
        yield x[0, 0], values[0, 0]
        yield np.frombuffer(values.tobytes(), values.dtype), values.ravel()
        yield (
            np.frombuffer(bytearray(b"\0" + values.tobytes()), values.dtype, offset=1),
            values.ravel(),
        )
        records = np.zeros(6, [("value", values.dtype), ("gap", "uint8")])
        records["value"] = values[0]
        yield records["value"], values[0]
        values.tofile(folder / dtype)
        yield np.memmap(folder / dtype, values.dtype, "r"), values.ravel()
        if dtype != "bfloat16":
            yield values.byteswap().view(values.dtype.newbyteorder(">")), values
    if library == "torch" and "complex" in dtype:
        values = (np.arange(3) + 2j).astype(dtype)
        yield native(library, values).conj(), values.conj()
        yield native(library, values).conj().imag, -values.imag
    if library == "torch" and "float" in dtype:
        yield x.clone().requires_grad_(), values
    if library == "mlx" and dtype == "int32":
        yield x + 1, values + 1


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", LIBRARIES)
def test_every_dtype_and_layout_arrives_bit_for_bit(source, target, tmp_path):
    for dtype in sorted(set(DTYPES) - CANNOT_HOLD[source]):
        for x, values in layouts(source, dtype, tmp_path):
            if values.dtype.name in CANNOT_HOLD[target]:
                with pytest.raises(
                    ctp.DTypeError, match=f'cannot hold {values.dtype.name}.*dtype="'
                ):
                    ctp.to_backend(x, target)
                continue
            for copy in (None, True, False):
                try:
                    result = ctp.to_backend(x, target, copy=copy)
                except ctp.BackendError as error:
                    assert copy is False
                    assert "copy=False" in str(error)
                    continue
                if source == target == "torch":
                    result = result.detach().resolve_conj().resolve_neg()
                check(result, target, values)


#: The pairs that share compact, aligned memory. The docs have the same table.
SHARING = {
    "numpy": {"numpy", "torch", "jax"},
    "torch": {"numpy", "torch", "jax"},
    "jax": {"numpy", "jax"},
    "mlx": {"numpy", "mlx"},
}


@pytest.mark.parametrize("target", IN_MEMORY)
@pytest.mark.parametrize("source", IN_MEMORY)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_memory_is_shared_exactly_where_that_is_safe(source, target, dtype):
    x = native(source, noise(dtype))
    # MLX does not align its memory, except by chance.
    by_chance = (source, target) == ("mlx", "jax") and read(x).ctypes.data % 64 == 0
    shares = target in SHARING[source] or by_chance
    result = ctp.to_backend(x, target)
    assert np.shares_memory(read(x), read(result)) == shares
    if target == "numpy":
        assert result.flags.writeable == (source in ("numpy", "torch"))
    if shares:
        assert np.shares_memory(read(x), read(ctp.to_backend(x, target, copy=False)))
    else:
        with pytest.raises(ValueError, match="copy=False") as caught:
            ctp.to_backend(x, target, copy=False)
        assert isinstance(caught.value, BufferError)


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", each("numpy", "torch", "mlx", "dask"))
def test_a_copy_is_independent_at_once_and_both_ways(source, target):
    ones = np.ones(500_000, "float32")
    x = native(source, ones) if source != "dask" else ctp.tensor(source, ones)
    result = ctp.to_backend(x, target, copy=True)
    x[-1] = 9
    check(result, target, ones)
    if target != "jax":
        result[0] = 7
        assert read(x)[0] == 1


@needs("torch")
def test_shared_strided_memory_shows_writes_both_ways():
    x = np.zeros((4, 4))
    tensor = ctp.to_backend(x[::2].T, "torch")
    tensor[3, 1], x[0, 1] = 5, 6
    assert (x[2, 3], tensor[1, 0]) == (5, 6)


@pytest.mark.parametrize("target", each("torch", "array_api_strict"))
def test_read_only_memory_never_ends_up_under_a_writable_array(target, tmp_path):
    np.ones(4).tofile(tmp_path / "data")
    for x in (
        np.memmap(tmp_path / "data", float, "r"),
        pa.array([1.0] * 4),
        np.broadcast_to(1.0, 4),
    ):
        for move in (
            lambda x: ctp.to_backend(x, target),
            ctp.namespace(target).asarray,
            ctp.namespace(target).from_dlpack,
        ):
            move(x)[0] = 9
            assert np.asarray(x).tolist() == [1] * 4


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", IN_MEMORY)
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


@pytest.mark.parametrize("source", LIBRARIES)
def test_buffers_that_ctp_allocates_are_aligned_and_writable(source):
    for n in [*range(1, 20), 100_003]:
        result = ctp.to_backend(native(source, np.ones(n, "int8")), "numpy", copy=True)
        assert result.ctypes.data % 64 == 0
        assert result.flags.writeable


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", LIBRARIES)
def test_dtype_converts_on_purpose(source, target):
    x = native(source, np.float32([1.5, -2]))
    check(ctp.to_backend(x, target, dtype="int16"), target, np.int16([1, -2]))
    with pytest.raises(ctp.BackendError, match="copy=False"):
        ctp.to_backend(x, target, dtype="int16", copy=False)
    with pytest.raises(ctp.DTypeError, match="imaginary"):
        ctp.to_backend(native(source, np.complex64([1j])), target, dtype="float32")


class Capsule:
    """An array of a library that ctp has never heard of."""

    def __init__(self, x):
        self._x = x

    def __dlpack__(self, **options):
        return self._x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._x.__dlpack_device__()


@pytest.mark.parametrize("target", LIBRARIES)
def test_objects_from_outside(target):
    xp, values = ctp.namespace(target), np.int32([3, 2, 1])
    sources = [pa.array(np.int32([4, 3, 2, 1]))[1:], Capsule(np.int32([1, 2, 3])[::-1])]
    for x in sources:
        check(xp.from_dlpack(x), target, values)
    for x in [*sources, array.array("i", values), memoryview(values), pd.Series(values)]:
        for result in (ctp.to_backend(x, target), ctp.tensor(target, x), xp.asarray(x)):
            check(result, target, values)


@pytest.mark.parametrize("target", each("torch", "mlx", "array_api_strict"))
def test_numpys_other_name_for_uint64(target):
    check(ctp.to_backend(np.array([2**63], np.ulonglong), target), target, np.uint64([2**63]))


@pytest.mark.parametrize("source", each("torch", "jax", "mlx"))
def test_bfloat16_from_outside(source):
    check(
        ctp.to_backend(Capsule(native(source, noise("bfloat16"))), "numpy"),
        "numpy",
        noise("bfloat16"),
    )


@pytest.mark.parametrize("target", LIBRARIES)
@pytest.mark.parametrize("source", each("numpy", "torch", "jax", "mlx", "array_api_strict"))
def test_asarray_and_from_dlpack_use_the_same_mechanism(source, target, tmp_path):
    xp = ctp.namespace(target)
    for x, values in itertools.chain(
        *(layouts(source, d, tmp_path) for d in ("int16", "complex64"))
    ):
        if source != target:
            check(xp.asarray(x), target, values)
            check(xp.from_dlpack(x, copy=True), target, values)


@needs("jax")
def test_only_jaxs_asarray_narrows():
    xp, wide = ctp.namespace("jax"), np.array([2**40 + 5])
    check(xp.asarray(np.array([0.5])), "jax", np.float32([0.5]))
    for move in (xp.from_dlpack, lambda x: ctp.tensor("jax", x)):
        with pytest.raises(ctp.DTypeError, match="jax_enable_x64 is off. Enable it"):
            move(wide)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_what_cannot_move_is_refused_with_the_reason():
    with pytest.raises(TypeError, match="ctp.tensor"):
        ctp.to_backend([1, 2], "numpy")
    with pytest.raises(ctp.DTypeError, match="U1"):
        ctp.to_backend(np.array(["a"]), "dask")
    with pytest.raises(ctp.BackendError, match="null") as caught:
        ctp.to_backend(pa.array([1, None]), "numpy")
    assert caught.value.__cause__ is not None
    with pytest.raises(ValueError, match="copy="):
        ctp.to_backend(np.ones(1), "numpy", copy="yes")


@needs("jax", "torch", "mlx")
def test_tracers_and_arrays_without_values_are_refused_by_name():
    import jax
    import mlx.core as mx
    import torch

    transformations = {
        "jax": [jax.jit, jax.grad],
        "torch": [torch.vmap, torch.func.grad],
        "mlx": [mx.compile, mx.vmap],
    }
    for library, transform in [(k, t) for k, ts in transformations.items() for t in ts]:
        with pytest.raises(ctp.BackendError, match="tracer"):
            transform(ctp.to_array)(ctp.tensor(library, [1.0]))
    deleted = jax.numpy.ones(2)
    deleted.delete()
    for target in ("jax", "numpy"):
        with pytest.raises(ctp.BackendError, match="deleted"):
            ctp.to_backend(deleted, target)
    for x, name in [(torch.ones(2, device="meta"), "meta"), (torch.ones(2).to_sparse(), "sparse")]:
        with pytest.raises(ctp.BackendError, match=name):
            ctp.to_array(x)


@needs("torch")
def test_the_autograd_graph_is_kept_within_a_library_only():
    import torch

    x = torch.ones(2, requires_grad=True)
    assert ctp.to_backend(x, "torch", dtype="float64").requires_grad
    assert not ctp.to_backend(ctp.to_backend(x, "numpy"), "torch").requires_grad


@pytest.mark.parametrize("source", IN_MEMORY)
def test_what_is_handed_over_can_be_read_in_any_thread(xp, source):
    values = np.arange(8, dtype="int32")
    x = native(source, values) + 1
    here = [ctp.to_backend(x, xp), ctp.to_backend(x, xp, dtype="int8")]
    there = in_threads(lambda i: ctp.to_backend((values + 1)[::-1], xp))
    assert in_threads(lambda i: read(here[i % 2]).tolist()) == [list(range(1, 9))] * 8
    assert [read(y).tolist() for y in there] == [list(range(8, 0, -1))] * 8


@needs("jax", "torch", "mlx")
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
    assert not _dlpack.layout(pa.array([1])).writable
