"""ctp's own checks of the generics. Each runs for every dtype that the backend claims."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import ctp
from ctp._base import dtypes as _dtypes
from ctp._base.errors import summary
from ctp._base.types import Array
from ctp._evidence import probing
from ctp._generics import functions, rules
from ctp_conformance._claims import claims

SHAPES = ((), (5,), (2, 3), (2, 0), (2, 3, 4))


class Case:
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
        return rules.tensor_from(adapter, np.asarray(data).tolist(), dtype or self.dtype, device)

    def run(self, generic: str, *arguments: Any) -> Any:
        return functions.run(getattr(rules, generic), self.backend._adapter, *arguments)

    def expect(self, x: Array, expected: Any, dtype: str | None = None) -> None:
        name = self.backend._adapter.dtypes.name(x.dtype)
        require(name, dtype or self.dtype, "dtype")
        require(tuple(x.shape), np.shape(expected), "shape")
        require(probing.read(self.backend, x).tolist(), np.asarray(expected).tolist(), "values")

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


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, AssertionError) else summary(error)


def tensor_from(case: Case) -> None:
    device = case.backend._device
    for shape in SHAPES:
        data = case.data(*shape)
        case.expect(case.run("tensor_from", data.tolist(), case.dtype, device), data)
    if case.dtype in _dtypes.INTEGER:
        limits = list(_dtypes.INTEGER_RANGE[case.dtype])
        x = case.run("tensor_from", limits, case.dtype, device)
        case.expect(x, np.array(limits, case.dtype))
    elif case.dtype in _dtypes.FLOATING:
        # The next value after 1 shows a dtype that is narrower inside than its name says.
        values = [1 + _dtypes.epsilon(case.dtype)]
        case.expect(case.run("tensor_from", values, case.dtype, device), values)


def to_array(case: Case) -> None:
    for shape in SHAPES:
        data = case.data(*shape)
        array = case.run("to_array", case.make(data), None, None)
        require(isinstance(array, np.ndarray if shape else np.generic), True, "a NumPy type")
        require((array.dtype.name, array.shape), (case.dtype, shape), "dtype and shape")
        require(array.tolist(), data.tolist(), "values")
    data = case.data(3)
    x = case.make(data)
    case.run("to_array", x, None, True)[0] = not data[0]
    case.expect(x, data)


def shape(case: Case) -> None:
    for shape in SHAPES:
        sizes = case.run("shape", case.make(case.data(*shape)))
        require([(type(n), n) for n in sizes], [(int, n) for n in shape], "sizes")


def reshape(case: Case) -> None:
    cases = [((2, 3, 4), (4, -1)), ((2, 3), (6,)), ((), (1, 1)), ((1,), ()), ((2, 0), (0, 5))]
    for old, new in cases:
        data = case.data(*old)
        case.expect(case.run("reshape", case.make(data), new, None), data.reshape(new))
    case.refuses(ctp.ShapeError, "reshape", case.make(case.data(2, 3)), (4, 2), None)


def transpose(case: Case) -> None:
    for shape, axes in [((), None), ((2, 0), None), ((2, 3, 4), None), ((2, 3, 4), (1, -1, 0))]:
        data = case.data(*shape)
        case.expect(case.run("transpose", case.make(data), axes), data.transpose(axes))


def slice_(case: Case) -> None:
    data = case.data(4, 5)
    x = case.make(data)
    for spec in np.s_[1:3, ::2], np.s_[::-1, 3:0:-2], np.s_[-9:9, 4:2], np.s_[-1:, :-9:-3]:
        case.expect(case.run("slice", x, spec), data[spec])
    case.expect(x, data)


def _arithmetic(generic: str, oracle: Callable[[Any, Any], Any]) -> Callable[[Case], None]:
    def check(case: Case) -> None:
        for left, right in [((), ()), ((2, 3), (2, 3)), ((3, 1), (2, 1, 4)), ((2, 0), (1,))]:
            a, b = case.data(*left), case.data(*right)
            x, y = case.make(a), case.make(b)
            case.expect(case.run(generic, x, y), oracle(a, b))
            case.expect(case.run(generic, 3, x), oracle(3, a))
            case.expect(x, a)
            case.expect(y, b)
        case.refuses(ctp.ShapeError, generic, case.make([1, 2]), case.make([1, 2, 3]))

    return check


def mm(case: Case) -> None:
    pairs = [((2, 3), (3, 4)), ((3,), (3,)), ((3,), (3, 2)), ((2, 1, 2, 3), (3, 3, 2))]
    for left, right in pairs:
        a, b = case.data(*left), case.data(*right)
        case.expect(case.run("mm", case.make(a), case.make(b)), a @ b)
    if case.dtype == "float32":
        # Large enough for a GPU's matrix units, whose TF32 would drop the last bit.
        x = np.eye(64) * (1 + 2**-12)
        product = probing.read(case.backend, case.run("mm", case.make(x), case.make(np.eye(64))))
        require(float(product[0, 0]), 1 + 2**-12, "the precision of TF32,")
    if case.dtype in _dtypes.INTEGER:
        # Too large for a floating-point product to be exact.
        large = _dtypes.INTEGER_RANGE[case.dtype][1] - 2
        row = case.make(np.array([[large, 1]], case.dtype))
        case.expect(case.run("mm", row, case.make([[1], [1]])), [[large + 1]])
    case.refuses(ctp.ShapeError, "mm", case.make([[1, 2]]), case.make([[1, 2]]))


def copy(case: Case) -> None:
    for shape in SHAPES:
        data = case.data(*shape)
        case.expect(case.run("copy", case.make(data)), data)
    _independent(case, "copy")


def as_dtype(case: Case) -> None:
    data = np.array([0, 1, 1] if case.dtype == "bool" else [0, 1, 100])
    x = case.make(data)
    for target in (d for d in _dtypes.ALL if claims(case.backend, "as_dtype", d)):
        if case.dtype not in _dtypes.COMPLEX or target not in _dtypes.REAL:
            expected = data != 0 if target == "bool" else data
            case.expect(case.run("as_dtype", x, target), expected, target)
    _independent(case, "as_dtype", case.dtype)


def _independent(case: Case, generic: str, *arguments: Any) -> None:
    """Check that a write to the input does not show in the result."""
    data = case.data(3)
    x = case.make(data)
    result = case.run(generic, x, *arguments)
    case.overwrite(x, data)
    try:
        case.expect(result, data)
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
