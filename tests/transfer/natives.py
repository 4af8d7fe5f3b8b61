"""Building sources and reading results with each library's own means."""

import numpy as np
from helpers import each, numpy_dtype

import ctp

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
        return np.from_dlpack(x)
    if library == "cupy":
        return x.get()
    return np.from_dlpack(x) if library == "array_api_strict" else np.asarray(x)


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


class Capsule:
    """An array of a library that ctp has never heard of."""

    def __init__(self, x):
        self._x = x

    def __dlpack__(self, **options):
        return self._x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._x.__dlpack_device__()
