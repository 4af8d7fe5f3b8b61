"""Putting a call's operands on the backend, as views or in odd chunks, and reading its results."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import ctp
from ctp._base.types import Array
from ctp._evidence import manifest, probing
from ctp._transfer.moves import transfer
from ctp_conformance._hard.variations import Call, Data


def on_backend(backend: ctp.Backend, value: Any) -> Any:
    """Return the backend's own version of a NumPy array or dtype."""
    if isinstance(value, np.dtype):
        return backend._adapter.dtypes.native(value.name, backend._device)
    return transfer(value, backend._adapter, backend._device, copy=True)


def operands(backend: ctp.Backend, call: Call, data: Data) -> Call:
    """Return the call with the backend's own arrays and dtypes, laid out as the variation asks."""

    def make(value: Any) -> Any:
        if isinstance(value, np.dtype) or not value.ndim:
            return on_backend(backend, value)
        if data.variation.chunks:
            return _in_chunks(backend, value, data.variation.chunks, data.random)
        return _as_view(backend, value) if data.variation.views else on_backend(backend, value)

    if library := data.variation.frames:
        frames = call.map(partial(_as_frame, import_module(library)))
        own = [make(x) for x in call.args[:1] if len(call.args) > 1]
        return replace(frames, args=(*own, *frames.args[len(own) :]))
    return call.map(make)


def _as_frame(library: Any, values: Any) -> Any:
    return library.Series(values) if values.ndim == 1 else library.DataFrame(values)


def perform(backend: ctp.Backend, name: str, call: Call) -> Any:
    return manifest.CALLABLES[name].function(backend._xp)(*call.args, **call.kwargs)


def read(backend: ctp.Backend, name: str, result: Any) -> list[Any]:
    """Return each part of a function's result as a NumPy array."""
    if name == "result_type":
        return [np.zeros((), backend._adapter.dtypes.name(result))]
    return [_read(backend, x) for x in (result if isinstance(result, tuple) else [result])]


def _read(backend: ctp.Backend, x: Array) -> Any:
    array, declared = np.asarray(probing.read(backend, x)), backend._adapter.arrays.shape(x)
    if any(n not in (None, m) for n, m in zip(declared, array.shape, strict=True)):
        raise AssertionError(
            f"the result says that its shape is {declared}, but it is {array.shape}"
        )
    return array


def _as_view(backend: ctp.Backend, values: Any) -> Array:
    """Return a transposed array with gaps, in the libraries that have such."""
    padded = on_backend(backend, np.repeat(values.T, 2, axis=0))
    return backend._xp.permute_dims(padded[::2, ...], tuple(range(values.ndim))[::-1])


def _in_chunks(backend: ctp.Backend, values: Any, kind: str, random: np.random.Generator) -> Array:
    def cut(n: int) -> tuple[int, ...]:
        return tuple(map(int, np.diff(np.unique([0, *random.integers(0, n + 1, 2), n])))) or (0,)

    if kind == "irregular":
        return on_backend(backend, values).rechunk(tuple(map(cut, values.shape)))
    # A filter drops rows that were put between the real ones, and so whole chunks too.
    rows = len(values)
    keep = random.permutation(np.arange(2 * rows + 2) < rows)
    padded = np.zeros((len(keep), *values.shape[1:]), values.dtype)
    padded[keep] = values
    first = 2 if kind == "empty" else len(keep) // 2
    x = on_backend(backend, padded).rechunk((first, *map(cut, values.shape[1:])))
    x = x[on_backend(backend, keep).rechunk(first)]
    return x.compute_chunk_sizes() if kind == "empty" else x
