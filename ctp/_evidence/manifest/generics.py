"""The protocol's generics, and the features that are not functions."""

from contextlib import suppress
from typing import Any

from ctp._backends.backend import Backend
from ctp._backends.lookup import namespace
from ctp._base.dtypes import ALL, FLOATING, NUMERIC, STANDARD
from ctp._base.types import Array
from ctp._evidence.manifest.model import Mask, Operation, define, with_all_digits
from ctp._generics import rules
from ctp._transforms.derivative_functions import grad
from ctp._transforms.functions import jit, vmap

M = [[1, 0, 3], [4, 5, 0]]


def _generic(name: str, tier: str, dtypes: tuple[str, ...], *sample: Any, **more: Any) -> Operation:
    def call(backend: Backend, dtype: str, *args: Any) -> Any:
        return getattr(rules, name)(backend._adapter, *args)

    return define(name, tier, dtypes, *sample, call=call, **more)


def _to_array(backend: Backend, dtype: str, x: Array) -> Any:
    array = rules.to_array(backend._adapter, x, None, None)
    return array.dtype.name == dtype, array.tolist()


def _copy(backend: Backend, dtype: str, x: Array) -> Array:
    result = rules.copy(backend._adapter, x)
    # An array that cannot be written to cannot change its copy.
    with suppress(Exception):
        x[0] = x[1]
    return result


def _as_dtype(backend: Backend, dtype: str, x: Array) -> Array:
    adapter = backend._adapter
    other = "bool" if dtype != "bool" and "bool" in adapter.dtypes.known else dtype
    return rules.as_dtype(adapter, rules.as_dtype(adapter, x, other), dtype)


def _mutation(backend: Backend, dtype: str, x: Array) -> Array:
    x[0] = x[1]
    return x


def _dlpack(backend: Backend, dtype: str, x: Array) -> Array:
    x.__dlpack_device__()
    x.__dlpack__()
    return backend._xp.from_dlpack(x)


def _data_dependent_shape(backend: Backend, dtype: str, x: Array) -> Any:
    shape = backend._adapter.arrays.shape(backend._xp.nonzero(x)[0])
    if None in shape:
        raise NotImplementedError("the size is unknown until it is computed")
    return shape


GENERICS = (
    define("tensor_from", "A", ALL, (M,), M, degree=1, call=lambda backend, dtype, x: x),
    define("to_array", "A", ALL, ([1, 0, 1],), (True, [1, 0, 1]), result="python", call=_to_array),
    _generic("shape", "A", ALL, (M,), (2, 3), result="python"),
    _generic("reshape", "B", ALL, (M, (3, -1), None), [[1, 0], [3, 4], [5, 0]], degree=1),
    _generic("transpose", "B", ALL, (M, None), [[1, 4], [0, 5], [3, 0]], degree=1),
    _generic("slice", "B", ALL, (M, (slice(1, 2), slice(None, None, -2))), [[0, 4]], degree=1),
    _generic("add", "C", NUMERIC, (M, [2, 3, 4]), [[3, 3, 7], [6, 8, 4]], degree=1),
    _generic("mul", "C", NUMERIC, (M, [2, 3, 4]), [[2, 0, 12], [8, 15, 0]], degree=2),
    with_all_digits(
        _generic("mm", "C", NUMERIC, (M, [[1, 2], [3, 4], [5, 6]]), [[16, 20], [19, 28]], degree=2)
    ),
    define("copy", "D", ALL, ([1, 0, 3],), [1, 0, 3], degree=1, call=_copy),
    define("as_dtype", "D", ALL, ([1, 0, 1],), [1, 0, 1], call=_as_dtype),
)


def _jit(backend: Backend, dtype: str, x: Array) -> Array:
    # A slice needs no kernel, which would take a C++ compiler seconds.
    return jit(lambda x, start: x[start:])(x, 1)


def _grad(backend: Backend, dtype: str, x: Array) -> Array:
    return grad(lambda x: namespace(x).real(x[0] * x[1]))(x)


FEATURES = (
    define("jit", "G", ALL, ([1, 0, 3],), [0, 3], degree=1, call=_jit),
    define("grad", "G", FLOATING, ([2, 3, 4],), [3, 2, 0], degree=3, call=_grad),
    define(
        "vmap",
        "G",
        ALL,
        (M,),
        [3, 0],
        degree=1,
        call=lambda _, dtype, x: vmap(lambda row: row[2])(x),
    ),
    define("dlpack", "A", STANDARD, (M,), M, degree=1, call=_dlpack),
    define("mutation", "B", ALL, ([1, 0, 3],), [0, 0, 3], degree=1, call=_mutation),
    define(
        "boolean indexing",
        "B",
        ALL,
        ([1, 2, 0], Mask([True, False, True])),
        [1, 0],
        degree=1,
        call=lambda backend, dtype, x, mask: x[mask],
    ),
    define(
        "data-dependent shapes",
        "E",
        ALL,
        ([1, 0, 3],),
        (2,),
        result="python",
        call=_data_dependent_shape,
    ),
)
