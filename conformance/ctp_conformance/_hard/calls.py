"""How each function is called, given a source of data and the shape of its main operand."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.host import numpy_dtype
from ctp._evidence import manifest
from ctp_conformance._hard.variations import Call, Data, call, is_elementwise

Calls = Callable[[Data], Iterable[Call]]


def _rank(least: int, calls: Calls) -> Calls:
    return lambda d: calls(d) if len(d.shape) >= least else ()


def _unary(d: Data) -> list[Call]:
    return [call(d(spread=True))]


def _binary(d: Data) -> list[Call]:
    calls = [call(d(spread=True), d(d.shape[-1:], spread=True))]
    return (
        [*calls, call(d((1, *d.shape[1:])), d()), call(d(), d())] if d.variation.chunks else calls
    )


def _division(d: Data) -> Iterator[Call]:
    for x, y in (c.args for c in _binary(d)):
        yield call(x, np.where(y == 0, np.ones_like(y), y))
    if d.dtype in ("float32", "float64") and d.variation.values == "ties":
        # Quotients that round to a whole number, though they are just below it.
        yield call(d.cast(d() * 4), d.cast(np.full(d.shape, 0.1)))


def _power(d: Data) -> list[Call]:
    if d.dtype in _dtypes.INTEGER:
        return [call(d(), d.cast(d.random.integers(0, 5, d.shape)))]
    base = d(spread=True)
    base = base if "complex" in d.dtype else d.cast(abs(base))
    return [call(base, d.cast(d.random.uniform(-0.6, 0.6, d.shape)))]


def _shift(d: Data) -> list[Call]:
    return [call(d(), d.cast(d.random.integers(0, _dtypes.BITS[d.dtype], d.shape)))]


def _clip(d: Data) -> list[Call]:
    low, high = np.sort(d((2, *d.shape)).astype(float if "float" in d.dtype else d.dtype), axis=0)
    return [call(d(), d.cast(low), d.cast(high)), call(d(), max=d(d.shape[-1:])), call(d(), 1, 2)]


def _reduction(d: Data, **options: Any) -> Iterator[Call]:
    x = d()
    yield call(x, **options)
    yield from (call(x, axis=axis, keepdims=axis < 0, **options) for axis in d.axes())
    if x.size < 1000:
        yield call(x, axis=(), **options)
    if x.ndim > 2:
        yield call(x, axis=(-1, 0), **options)


def _spread(d: Data) -> Iterator[Call]:
    yield from _reduction(d)
    yield from (
        call(d(), axis=axis, correction=c)
        for axis in d.axes()
        for c in (1.5, 4)
        if d.shape[axis] < 99
    )


def _factors(d: Data) -> Any:
    """Return values whose product stays in range."""
    return d.cast(d.random.choice([1] * 9 + [2], d.shape)) if d.variation.values == "ends" else d()


def _product(d: Data) -> Iterator[Call]:
    return (call(_factors(d), **c.kwargs) for c in _reduction(d))


def _along(**options: Any) -> Calls:
    return lambda d: [call(d(), axis=axis, **options) for axis in d.axes()]


def _each_axis(function: Callable[[Data, int], Call]) -> Calls:
    return lambda d: [function(d, axis) for axis in d.axes()]


def _resized(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return tuple(size if a == axis % len(shape) else n for a, n in enumerate(shape))


def _take(d: Data, axis: int) -> Call:
    return call(d(), d.indices(d.shape[axis], (min(d.shape[axis], 5),)), axis=axis)


def _take_along_axis(d: Data, axis: int) -> Call:
    shape = _resized(d.shape, axis, min(d.shape[axis], 2))
    return call(d(), d.indices(d.shape[axis], shape), axis=axis)


def _repeat(d: Data) -> Iterator[Call]:
    yield call(d(), 2)
    for axis in () if d.variation.derivatives else d.axes():
        yield call(d(), abs(d.indices(2, (d.shape[axis],))), axis=axis)


def _roll(d: Data) -> Iterator[Call]:
    yield call(d(), -8)
    if len(d.shape) > 1:
        yield from (call(d(), shift, axis=(0, -1)) for shift in (1, (5, -1)))


def _search(d: Data) -> list[Call]:
    table = d((math.prod(d.shape),))
    table = table[np.argsort(table.astype(float) if "float" in d.dtype else table)]
    return [call(table, d(), side=side) for side in ("left", "right")]


def _matmul(d: Data) -> list[Call]:
    n = d.shape[-1]
    return [call(_modest(d), _modest(d, shape)) for shape in ((n, 2), (n,))]


def _modest(d: Data, shape: tuple[int, ...] | None = None) -> Any:
    """Return values whose products a half-precision dtype still holds."""
    return d.cast(d(shape).astype(float) / 512) if d.dtype in _dtypes.HALF else d(shape)


def _transform(d: Data) -> Iterator[Call]:
    for axis in d.axes():
        if d.shape[axis] > 1:
            yield call(_modest(d), axis=axis, norm="ortho")
            yield call(_modest(d), n=5, axis=axis)


def _transform_n(d: Data) -> Iterator[Call]:
    if len(d.shape) > 1 and min(d.shape[-2:]) > 1:
        yield call(_modest(d), axes=(-2, -1))
        yield call(_modest(d), s=(4, 3), axes=(-1, -2), norm="forward")


def _rectangles(d: Data, **options: Any) -> list[Call]:
    """Return tall and wide matrices of full rank."""
    x = d.square()
    tall = np.concat([x, d((*x.shape[:-2], 2, x.shape[-1]))], axis=-2)
    return [call(tall, **options), call(tall.swapaxes(-1, -2), **options)]


def _determinant(d: Data) -> Iterator[Call]:
    yield call(d.square())
    if d.variation.values == "zeros":
        singular = [[[1, 2], [2, 4]], [[1, 2, 3], [2, 4, 6], [1, 0, 1]]]
        singular += [np.diag([1, 2, 1, 0, rank]).tolist() for rank in (0, 1)]
        yield from (call(d.cast(matrix)) for matrix in singular if len(matrix) <= d.shape[-1])


def _vector_norm(d: Data) -> Iterator[Call]:
    yield from _reduction(d)
    # The standard does not define the largest or smallest of no elements.
    orders = (1, 3, 0, -2, *((math.inf, -math.inf) if math.prod(d.shape) else ()))
    yield from (call(d(), axis=0, ord=order) for order in orders if d.shape)


def _matrix_norm(d: Data) -> list[Call]:
    exact = (1, -math.inf) if min(d.shape[-2:]) else ()
    small = exact and d.dtype not in _dtypes.HALF and math.prod(d.shape) < 1000
    return [call(d(), ord=o) for o in ("fro", *exact, *((2, "nuc") if small else ()))]


def _group(names: str, calls: Calls) -> dict[str, Calls]:
    return dict.fromkeys(names.split(), calls)


def _new(*args: Any) -> Calls:
    return lambda d: [call(d.shape, *args, dtype=numpy_dtype(d.dtype))]


_MAIN: dict[str, Calls] = {
    **{
        name: _unary if len(operation.sample.args) == 1 else _binary
        for name, operation in manifest.FUNCTIONS.items()
        if is_elementwise(name)
    },
    **_group("divide floor_divide remainder", _division),
    **_group("bitwise_left_shift bitwise_right_shift", _shift),
    "pow": _power,
    "clip": _clip,
    "where": lambda d: [call(np.asarray(d.random.random(d.shape) < 0.5), d(), d(d.shape[-1:]))],
    **_group("all any count_nonzero max mean min sum", _reduction),
    **_group("std var", _spread),
    "prod": _product,
    "cumulative_prod": _each_axis(lambda d, a: call(_factors(d), axis=a, include_initial=a < 0)),
    "cumulative_sum": _each_axis(lambda d, a: call(d(), axis=a, include_initial=a < 0)),
    **_group("argmax argmin", lambda d: [call(d()), *_along(keepdims=True)(d), *_along()(d)]),
    **_group("argsort sort", _each_axis(lambda d, a: call(d(), axis=a, descending=a == 0))),
    **_group("unique_all unique_counts unique_inverse unique_values", lambda d: [call(d())]),
    **_group("asarray ones_like zeros_like", lambda d: [call(d())]),
    **_group("ones zeros", _new()),
    "full": _new(True),
    "full_like": lambda d: [call(d(), True)],
    "eye": _rank(
        2, lambda d: [call(*d.shape[-2:], k=k, dtype=numpy_dtype(d.dtype)) for k in (0, -9)]
    ),
    "astype": lambda d: [call(d() != 0 if d.shape else np.asarray(True), numpy_dtype(d.dtype))],
    "meshgrid": lambda d: [call(d(d.shape[:1] or (1,)), d((2,)))],
    **_group("tril triu", _rank(2, lambda d: [call(d(), k=k) for k in (1, -9)])),
    "broadcast_arrays": lambda d: [call(d(), d((2, *[1] * len(d.shape))))],
    "broadcast_to": lambda d: [call(d(), (2, *(3 if n == 1 else n for n in d.shape)))],
    "concat": lambda d: [call((d(), d()), axis=axis) for axis in (None, *d.axes())],
    "stack": lambda d: [call((d(), d()), axis=axis) for axis in (0, -1)],
    "unstack": _along(),
    "expand_dims": lambda d: [call(d(), axis=axis) for axis in (0, (-1, 0))],
    "squeeze": lambda d: [call(d((1, *d.shape, 1)), axis=axis) for axis in ((-1, 0), ())],
    "flip": lambda d: [call(d(), axis=axis) for axis in (None, (), *d.axes())],
    "moveaxis": _rank(1, lambda d: [call(d(), 0, -1)]),
    "permute_dims": lambda d: [call(d(), tuple(map(int, d.random.permutation(len(d.shape)))))],
    "reshape": lambda d: [call(d(), d.shape[::-1]), call(d(), (-1,))],
    "repeat": _repeat,
    "roll": _roll,
    "tile": lambda d: [call(d(), (2, 1)), call(d(), (0,))],
    "take": _each_axis(_take),
    "take_along_axis": _each_axis(_take_along_axis),
    "diff": _each_axis(lambda d, a: call(d(), axis=a, n=2, append=d(_resized(d.shape, a, 2)))),
    "nonzero": _rank(1, lambda d: [call(d())]),
    "searchsorted": _search,
    "isin": lambda d: [call(d(), d((3,))), call(d((80,)), d(), invert=True)],
}
_PRODUCTS: dict[str, Calls] = {
    "matmul": _rank(1, _matmul),
    "matrix_transpose": _rank(2, _unary),
    "tensordot": _rank(
        1, lambda d: [call(_modest(d), _modest(d, (2, d.shape[0])), axes=((0,), (-1,)))]
    ),
    "vecdot": _each_axis(lambda d, a: call(_modest(d), _modest(d), axis=a or -len(d.shape))),
}
_MATRICES: dict[str, Calls] = {
    **_group("cholesky eig eigh eigvals eigvalsh", lambda d: [call(d.square(definite=True))]),
    **_group("inv slogdet", lambda d: [call(d.square())]),
    **_group("matrix_rank pinv qr svdvals", _rectangles),
    **_group("diagonal trace", lambda d: [call(d(), offset=k) for k in (1, -9)]),
    "det": _determinant,
    "matrix_norm": _matrix_norm,
    "matrix_power": lambda d: [call(_modest(d, (*d.shape[:-2], 2, 2)), n) for n in (0, 3)],
    "solve": lambda d: [call(d.square(), d((d.shape[-1], *extra))) for extra in ((), (2,))],
    "svd": lambda d: _rectangles(d, full_matrices=False),
}

#: The others take no array, or return no values to compare.
CALLS: dict[str, Calls] = {
    **_MAIN,
    **_PRODUCTS,
    **{f"linalg.{name}": calls for name, calls in _PRODUCTS.items()},
    **{f"linalg.{name}": _rank(2, calls) for name, calls in _MATRICES.items()},
    "linalg.cross": lambda d: [
        call(_modest(d, (*d.shape, 3)), _modest(d, (*[1] * len(d.shape), 3)))
    ],
    "linalg.outer": lambda d: [call(_modest(d, (math.prod(d.shape),)), _modest(d, (2,)))],
    "linalg.vector_norm": _vector_norm,
    **_group("fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft", _transform),
    **_group("fft.fftn fft.ifftn fft.rfftn fft.irfftn", _transform_n),
    **_group("fft.fftshift fft.ifftshift", _rank(1, lambda d: [call(d()), call(d(), axes=(0,))])),
}
