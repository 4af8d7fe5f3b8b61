"""Keeping MLX's transformations working where a kernel has no rule for them, or a wrong one."""

from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Function


def batched(function: Function) -> Any:
    """Let `mx.vmap` map a function of one array, by giving it a leading axis."""
    custom = mx.custom_function(function)

    def vmap(x: Array, axis: int) -> tuple[Any, Any]:
        result = custom(mx.moveaxis(x, axis, 0))
        return result, 0 if isinstance(result, mx.array) else type(result)([0] * len(result))

    custom.vmap(vmap)
    return custom


def with_derivatives_of(smooth: Function, function: Function) -> Function:
    """Take values from `function`, and every derivative from `smooth`, which is equal to it.

    Both take one array, with any leading axes, and return an array or a list of arrays.
    """

    def vjp(x: Array, cotangents: Any, outputs: Any) -> Array:
        listed = [cotangents] if isinstance(cotangents, mx.array) else list(cotangents)
        return mx.vjp(smooth, [x], listed)[1][0]

    def jvp(x: Array, tangent: Array) -> Any:
        tangents = mx.jvp(smooth, [x], [tangent])[1]
        return tangents[0] if len(tangents) == 1 else tangents

    custom = batched(function)
    custom.vjp(vjp)
    custom.jvp(jvp)
    return custom


@mx.custom_function  # type: ignore[untyped-decorator]
def join(real: Array, imag: Array) -> Array:
    """Put a complex array together. Arithmetic would turn an infinite part into a NaN."""
    return mx.stack([real, imag], axis=-1).view(mx.complex64)[..., 0]


@join.vjp  # type: ignore[untyped-decorator]
def _join_backward(primals: Any, cotangent: Array, output: Array) -> tuple[Array, Array]:
    return cotangent.real, cotangent.imag


@join.jvp  # type: ignore[untyped-decorator]
def _join_forward(primals: Any, tangents: Any) -> Array:
    real, imag = (mx.zeros_like(primals[0]) if t is None else t for t in tangents)
    return real + 1j * imag


@join.vmap  # type: ignore[untyped-decorator]
def _join_batched(inputs: Any, axes: Any) -> tuple[Array, int]:
    parts = [
        x[None] if a is None else mx.moveaxis(x, a, 0) for x, a in zip(inputs, axes, strict=True)
    ]
    return join(*mx.broadcast_arrays(*parts)), 0
