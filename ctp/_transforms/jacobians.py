"""`jacobian` and `hessian`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.toolkit import Toolkit
from ctp._seam.tracer import NeedsValues, Tracer
from ctp._transforms.operands import explaining_reads, refuse_to_unroll
from ctp._transforms.variables import Derivative, Variables

#: Maps one array for each of its inputs to one for each of its outputs.
Linear = Callable[[Sequence[Array]], Sequence[Array]]


class Jacobian(Derivative):
    def __init__(self, function: Callable[..., Any], again: partial[Any], mode: str) -> None:
        super().__init__(function, again)
        self._mode = arguments.choice(mode, "mode=", ("auto", "forward", "reverse"))

    def _differentiate(self, variables: Variables) -> Any:
        kit, inputs, tracer = variables.kit, variables.arrays, variables.adapter.transforms.tracer
        assert tracer is not None

        def push(tangents: Sequence[Array]) -> Sequence[Array]:
            return tracer.jvp(variables.paired, inputs, tangents)[1]

        is_forward = self._mode == "forward"
        with explaining_reads("grad", variables.adapter):
            if not is_forward:
                outputs, pullback, _ = tracer.vjp(variables.paired, inputs)
                is_forward = self._mode == "auto" and _count(kit, inputs) < _count(kit, outputs)
            if is_forward:
                columns = _matrices(kit, tracer, push, inputs)
                blocks = [
                    [_last(kit, x, like.ndim) for x, like in zip(row, inputs, strict=True)]
                    for row in zip(*columns, strict=True)
                ]
            else:
                blocks = _matrices(kit, tracer, pullback, outputs)
        return variables.outline.derivatives([self._by_argument(variables, row) for row in blocks])


def hessian(function: Callable[..., Any], again: partial[Any]) -> Jacobian:
    """Forward mode over reverse mode, which needs the least memory."""
    outer = Jacobian(Jacobian(function, again, "reverse"), again, "forward")
    outer._recipe = again, function
    return outer


def _units(kit: Toolkit, x: Array) -> tuple[complex, ...]:
    """A complex number has two directions."""
    return (1, 1j) if kit.dtype(x) in _dtypes.COMPLEX else (1,)


def _count(kit: Toolkit, arrays: Sequence[Array]) -> int:
    return sum(math.prod(x.shape) * len(_units(kit, x)) for x in arrays)


def _matrices(
    kit: Toolkit, tracer: Tracer, linear: Linear, inputs: Sequence[Array]
) -> list[list[Array]]:
    """Return the matrix for each input and each output, with the input's axes first."""
    xp, count, start = kit.xp, _count(kit, inputs), 0
    bases, places = [], []
    for x in inputs:
        size, units = math.prod(x.shape), _units(kit, x)
        places.append([start + i * size for i in range(len(units))])
        # One row at least, from which to learn the outputs' shapes.
        eye = partial(xp.eye, max(count, 1), size, dtype=x.dtype, device=kit.device(x))
        basis = eye(k=-start) if len(units) == 1 else eye(k=-start) + 1j * eye(k=-start - size)
        bases.append(xp.reshape(basis, (max(count, 1), *x.shape)))
        start += size * len(units)
    images = _for_each(kit, tracer, linear, bases)
    return [
        [_block(kit, x, starts, y) for y in images]
        for x, starts in zip(inputs, places, strict=False)
    ]


def _for_each(
    kit: Toolkit, tracer: Tracer, linear: Linear, bases: Sequence[Array]
) -> Sequence[Array]:
    """Apply the function to each row. Only the rows are mapped, so it may read other values."""
    if len(bases[0]) > 1:
        try:
            if (images := tracer.vmap(lambda *rows: list(linear(rows)), bases)) is not None:
                return images
        except NeedsValues:
            pass
        except Exception as error:
            if not tracer.reads_a_value(error):  # A custom rule may read its cotangent.
                raise
    refuse_to_unroll(len(bases[0]), "rows of a Jacobian")
    each = [linear(rows) for rows in zip(*map(kit.xp.unstack, bases), strict=True)]
    return [kit.xp.stack(column) for column in zip(*each, strict=True)]


def _block(kit: Toolkit, x: Array, starts: Sequence[int], image: Array) -> Array:
    dtype, size = _dtypes.promote(kit.dtype(x), kit.dtype(image)), math.prod(x.shape)
    real, *imaginary = (kit.cast(image[start : start + size, ...], dtype) for start in starts)
    if imaginary and kit.dtype(image) in _dtypes.COMPLEX:
        raise DTypeError(
            "No one matrix holds the derivative of a complex result by a complex argument. Return "
            "the real and imaginary parts, or use ctp.jvp."
        )
    block = real + 1j * imaginary[0] if imaginary else real
    return kit.xp.reshape(block, (*x.shape, *image.shape[1:]))


def _last(kit: Toolkit, x: Array, count: int) -> Array:
    """Move the first axes to the end."""
    return kit.xp.permute_dims(x, (*range(count, x.ndim), *range(count)))
