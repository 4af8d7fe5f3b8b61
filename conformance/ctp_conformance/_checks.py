"""ctp's own checks of the generics. Each runs for every dtype that the backend claims."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import ctp
from ctp import _dtypes, _generics, _probing, _protocol
from ctp._types import Array

SHAPES = ((), (5,), (2, 3), (2, 0), (2, 3, 4))


class Bench:
    """Makes a backend's arrays of one dtype, and holds its results against NumPy's."""

    def __init__(self, backend: ctp.Backend, dtype: str, seed: int) -> None:
        self.backend = backend
        self.dtype = dtype
        self._random = np.random.default_rng(seed)

    def data(self, *shape: int) -> Any:
        """Return values so small that every dtype holds them, and their products, exactly."""
        values = self._random.integers(0, 2 if self.dtype == "bool" else 5, shape)
        if self.dtype in _dtypes.COMPLEX:
            return np.asarray(values + 1j * self._random.integers(-3, 4, shape))
        return np.asarray(values - 2 if self.dtype in _dtypes.SIGNED + _dtypes.FLOATING else values)

    def make(self, data: Any, dtype: str | None = None) -> Array:
        adapter, device = self.backend._adapter, self.backend._device
        return _generics.tensor_from(
            adapter, np.asarray(data).tolist(), dtype or self.dtype, device
        )

    def run(self, generic: str, *arguments: Any) -> Any:
        return _protocol.run(getattr(_generics, generic), self.backend._adapter, *arguments)

    def expect(self, x: Array, expected: Any, dtype: str | None = None) -> None:
        name = self.backend._adapter.dtype_name(x.dtype)
        require(name, dtype or self.dtype, "dtype")
        require(tuple(x.shape), np.shape(expected), "shape")
        require(_probing.read(self.backend, x).tolist(), np.asarray(expected).tolist(), "values")

    def refuses(self, error: type[Exception], generic: str, *arguments: Any) -> None:
        try:
            self.run(generic, *arguments)
        except error:
            return
        raise AssertionError(f"expected a {error.__name__}")

    def overwrite(self, x: Array, data: Any) -> None:
        """Change the first element of `x`, if the backend lets arrays change."""
        with suppress(Exception):
            x[0] = self.make(not data[0])


def require(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise AssertionError(f"got {what} {actual}, expected {expected}")


def tensor_from(bench: Bench) -> None:
    device = bench.backend._device
    for shape in SHAPES:
        data = bench.data(*shape)
        bench.expect(bench.run("tensor_from", data.tolist(), bench.dtype, device), data)
    if bench.dtype in _dtypes.INTEGER:
        limits = list(_dtypes.INTEGER_RANGE[bench.dtype])
        x = bench.run("tensor_from", limits, bench.dtype, device)
        bench.expect(x, np.array(limits, bench.dtype))
    elif bench.dtype in _dtypes.FLOATING:
        # The next value after 1 shows a dtype that is narrower inside than its name says.
        values = [1 + _dtypes.epsilon(bench.dtype)]
        bench.expect(bench.run("tensor_from", values, bench.dtype, device), values)


def to_array(bench: Bench) -> None:
    for shape in SHAPES:
        data = bench.data(*shape)
        array = bench.run("to_array", bench.make(data), None, None)
        require(isinstance(array, np.ndarray if shape else np.generic), True, "a NumPy type")
        require((array.dtype.name, array.shape), (bench.dtype, shape), "dtype and shape")
        require(array.tolist(), data.tolist(), "values")
    data = bench.data(3)
    x = bench.make(data)
    bench.run("to_array", x, None, True)[0] = not data[0]
    bench.expect(x, data)


def shape(bench: Bench) -> None:
    for shape in SHAPES:
        sizes = bench.run("shape", bench.make(bench.data(*shape)))
        require([(type(n), n) for n in sizes], [(int, n) for n in shape], "sizes")


def reshape(bench: Bench) -> None:
    cases = [((2, 3, 4), (4, -1)), ((2, 3), (6,)), ((), (1, 1)), ((1,), ()), ((2, 0), (0, 5))]
    for old, new in cases:
        data = bench.data(*old)
        bench.expect(bench.run("reshape", bench.make(data), new, None), data.reshape(new))
    bench.refuses(ctp.ShapeError, "reshape", bench.make(bench.data(2, 3)), (4, 2), None)


def transpose(bench: Bench) -> None:
    for shape, axes in [((), None), ((2, 0), None), ((2, 3, 4), None), ((2, 3, 4), (1, -1, 0))]:
        data = bench.data(*shape)
        bench.expect(bench.run("transpose", bench.make(data), axes), data.transpose(axes))


def slice_(bench: Bench) -> None:
    data = bench.data(4, 5)
    x = bench.make(data)
    for spec in np.s_[1:3, ::2], np.s_[::-1, 3:0:-2], np.s_[-9:9, 4:2], np.s_[-1:, :-9:-3]:
        bench.expect(bench.run("slice", x, spec), data[spec])
    bench.expect(x, data)


def _arithmetic(generic: str, oracle: Callable[[Any, Any], Any]) -> Callable[[Bench], None]:
    def check(bench: Bench) -> None:
        for left, right in [((), ()), ((2, 3), (2, 3)), ((3, 1), (2, 1, 4)), ((2, 0), (1,))]:
            a, b = bench.data(*left), bench.data(*right)
            x, y = bench.make(a), bench.make(b)
            bench.expect(bench.run(generic, x, y), oracle(a, b))
            bench.expect(bench.run(generic, 3, x), oracle(3, a))
            bench.expect(x, a)
            bench.expect(y, b)
        bench.refuses(ctp.ShapeError, generic, bench.make([1, 2]), bench.make([1, 2, 3]))

    return check


def mm(bench: Bench) -> None:
    pairs = [((2, 3), (3, 4)), ((3,), (3,)), ((3,), (3, 2)), ((2, 1, 2, 3), (3, 3, 2))]
    for left, right in pairs:
        a, b = bench.data(*left), bench.data(*right)
        bench.expect(bench.run("mm", bench.make(a), bench.make(b)), a @ b)
    if bench.dtype in _dtypes.INTEGER:
        # Too large for a floating-point product to be exact.
        large = _dtypes.INTEGER_RANGE[bench.dtype][1] - 2
        row = bench.make(np.array([[large, 1]], bench.dtype))
        bench.expect(bench.run("mm", row, bench.make([[1], [1]])), [[large + 1]])
    bench.refuses(ctp.ShapeError, "mm", bench.make([[1, 2]]), bench.make([[1, 2]]))


def copy(bench: Bench) -> None:
    for shape in SHAPES:
        data = bench.data(*shape)
        bench.expect(bench.run("copy", bench.make(data)), data)
    _independent(bench, "copy")


def as_dtype(bench: Bench) -> None:
    data = np.array([0, 1, 1] if bench.dtype == "bool" else [0, 1, 100])
    x = bench.make(data)
    for target in itertools.filterfalse(_lacks(bench), _dtypes.ALL):
        if bench.dtype not in _dtypes.COMPLEX or target not in _dtypes.REAL:
            expected = data != 0 if target == "bool" else data
            bench.expect(bench.run("as_dtype", x, target), expected, target)
    _independent(bench, "as_dtype", bench.dtype)


def _lacks(bench: Bench) -> Callable[[str], bool]:
    return lambda dtype: not ctp.supports(bench.backend, "as_dtype", dtype=dtype)


def _independent(bench: Bench, generic: str, *arguments: Any) -> None:
    """Check that a write to the input does not show in the result."""
    data = bench.data(3)
    x = bench.make(data)
    result = bench.run(generic, x, *arguments)
    bench.overwrite(x, data)
    try:
        bench.expect(result, data)
    except AssertionError as error:
        raise AssertionError(f"the result aliases its input: {error}") from None


CHECKS = {
    "tensor_from": tensor_from,
    "to_array": to_array,
    "shape": shape,
    "reshape": reshape,
    "transpose": transpose,
    "slice": slice_,
    "add": _arithmetic("add", np.add),
    "mul": _arithmetic("mul", np.multiply),
    "mm": mm,
    "copy": copy,
    "as_dtype": as_dtype,
}
