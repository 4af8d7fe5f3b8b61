"""`inv`, `solve` and `pinv` with derivatives, which MLX's factorisations lack."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Function
from ctp._portable import linalg as portable_linalg
from ctp_adapters.mlx import _linalg as linalg
from ctp_adapters.mlx._adapter import xp


def _with_tangent(function: Function, linearise: Callable[..., Function]) -> Function:
    """Give derivatives to a function of matrices with one batch.

    `linearise(result, *matrices)` returns the map from their tangents to that of the result.
    """
    custom = mx.custom_function(function)

    def listed(values: Any) -> list[Any]:
        return list(values) if isinstance(values, tuple | list) else [values]

    def tangent_map(primals: Any) -> Function:
        return linearise(custom(*listed(primals)), *listed(primals))

    def jvp(primals: Any, tangents: Any) -> Array:
        pairs = zip(listed(primals), listed(tangents), strict=True)
        return tangent_map(primals)(*[mx.zeros_like(x) if t is None else t for x, t in pairs])

    def vjp(primals: Any, cotangent: Array, result: Array) -> Any:
        zeros = [mx.zeros(x.shape, x.dtype) for x in listed(primals)]
        return tuple(mx.vjp(tangent_map(primals), zeros, [cotangent])[1])

    def vmap(inputs: Any, axes: Any) -> tuple[Array, int]:
        pairs = zip(listed(inputs), listed(axes), strict=True)
        moved = [x[None] if axis is None else mx.moveaxis(x, axis, 0) for x, axis in pairs]
        count = max(x.shape[0] for x in moved)
        return custom(*[mx.broadcast_to(x, (count, *x.shape[1:])) for x in moved]), 0

    custom.jvp(jvp)
    custom.vjp(vjp)
    custom.vmap(vmap)
    return custom


def _linear_solve(x: Array, a: Array, b: Array) -> Function:
    inverse = _inv(a)
    return lambda da, db: inverse @ (db - da @ x)


def _adjoint(x: Array) -> Array:
    return linalg.transposed(x.conj())


def _linear_pinv(p: Array, a: Array) -> Function:
    """Golub and Pereyra's formula, for a constant rank. It forms no matrix of the longer side."""

    def tangent(da: Array) -> Array:
        if a.shape[-2] < a.shape[-1]:
            return _adjoint(_linear_pinv(_adjoint(p), _adjoint(a))(_adjoint(da)))
        left, right = (p @ _adjoint(p)) @ _adjoint(da), (_adjoint(da) @ _adjoint(p)) @ p
        return left - (left @ a) @ p + right - (p @ a) @ right - (p @ da) @ p

    return tangent


_inv = _with_tangent(linalg.inv, lambda inverse, a: lambda da: -(inverse @ da @ inverse))
solve = partial(portable_linalg.broadcast_solve, xp, _with_tangent(linalg.solve, _linear_solve))


def inv(x: Array, /) -> Array:
    return _inv(x)


def pinv(x: Array, /, *, rtol: Array = None) -> Array:
    if isinstance(rtol, mx.array):  # A function with its own derivatives cannot close over one.
        return portable_linalg.pinv(xp, x, rtol=rtol)
    return _with_tangent(partial(portable_linalg.pinv, xp, rtol=rtol), _linear_pinv)(x)
