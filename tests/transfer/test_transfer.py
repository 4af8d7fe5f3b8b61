"""Moving arrays: their values, their sharing, and what is refused."""

import array
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import CANNOT_HOLD, DTYPES, each, needs
from transfer.natives import IN_MEMORY, LIBRARIES, Capsule, check, layouts, native, noise, read

import ctp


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
