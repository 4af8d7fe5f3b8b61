"""The kinds of hard input, as NumPy arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.host import numpy_dtype
from ctp._evidence import manifest

Shape = tuple[int, ...]

#: Functions that add many numbers up, and so can lose precision or overflow on the way.
SUMS = (
    *("sum", "mean", "var", "std", "cumulative_sum", "vecdot", "linalg.vecdot"),
    *("linalg.vector_norm", "linalg.matrix_norm", "extra.nanvar", "extra.nanstd"),
)
#: Their results leave a dtype's range as soon as their input is large or small.
_PRODUCTS = ("matmul", "tensordot", "vecdot", "prod", "det", "matrix_power", "cross")
_ORDERS = (
    "max",
    "min",
    "argmax",
    "argmin",
    "sort",
    "argsort",
    "count_nonzero",
    "nonzero",
    "take",
    "extra.top_k",
    "extra.cumulative_max",
    "extra.cumulative_min",
    "extra.median",
    "extra.bincount",
    "special.logsumexp",
)

#: The errors by which the libraries refuse a call that they may refuse. Any other is a crash.
REFUSALS = OverflowError, RuntimeError, TypeError, ValueError


def is_elementwise(name: str) -> bool:
    return manifest.CALLABLES[name].tier == "C" and not name.endswith(
        ("matmul", "dot", "transpose")
    )


def _computes(name: str) -> bool:
    """Tell whether the values matter to the function, and not only their places."""
    return manifest.CALLABLES[name].tier in "CEFG"


def _keeps_range(name: str) -> bool:
    return _computes(name) and not name.endswith(_PRODUCTS)


@dataclass(frozen=True)
class Call:
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    #: The operands' common dtype, if they have several.
    result: str | None = None
    #: The standard leaves this call open, so an error will do. A wrong value will not.
    may_refuse: bool = False
    #: If given, each element's error must be within this share of its own size.
    bound: float | None = None

    def map(self, function: Callable[[Any], Any]) -> "Call":
        """Replace each array and each dtype."""

        def convert(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(convert, value))
            return function(value) if isinstance(value, np.ndarray | np.dtype) else value

        kwargs = {key: convert(value) for key, value in self.kwargs.items()}
        return replace(self, args=convert(self.args), kwargs=kwargs)

    def arrays(self) -> list[Any]:
        found: list[Any] = []
        self.map(found.append)
        return [x for x in found if isinstance(x, np.ndarray)]

    def dtypes(self) -> set[str]:
        found: set[str] = set()
        self.map(lambda x: found.add(getattr(x, "dtype", x).name))
        return found

    def __str__(self) -> str:
        shown = self.map(lambda x: f"{x.dtype}{list(x.shape)}" if hasattr(x, "dtype") else str(x))
        parts = [*map(str, shown.args), *(f"{k}={v}" for k, v in shown.kwargs.items())]
        return ", ".join(parts).replace("'", "")


def call(*args: Any, **kwargs: Any) -> Call:
    return Call(args, kwargs)


@dataclass(frozen=True)
class Variation:
    #: Given a function's name, the shapes of its main operand.
    shapes: Callable[[str], list[Shape]]
    dtypes: tuple[str, ...] = ("float32", *(d for d in _dtypes.STANDARD if d != "float32"))
    #: Whether to try only the first dtype, and one more at random.
    sampled: bool = False
    values: Literal[
        "ties", "tenths", "offset", "large", "small", "ends", "smooth", "zeros", "repeated"
    ] = "ties"
    concerns: Callable[[str], bool] = lambda name: True
    views: bool = False
    #: The library whose data frames stand in for arrays.
    frames: str | None = None
    chunks: Literal["irregular", "empty", "unknown"] | None = None
    #: The highest order of derivative to check.
    derivatives: int = 0
    #: Whether to check the derivative by each element on its own.
    each_slope: bool = False

    def can_be_compiled(self) -> bool:
        return not (self.derivatives or self.frames)


def _shapes(*shapes: Shape, elementwise: list[Shape] | None = None) -> Callable[[str], list[Shape]]:
    return lambda name: (elementwise or [shapes[-1]]) if is_elementwise(name) else list(shapes)


def _long_shapes(name: str) -> list[Shape]:
    return [(700_001, 2), (2, 3, 70_001)] if name in SUMS else [(70_001, 2)]


def _sloped_shapes(name: str) -> list[Shape]:
    """Up to 3 x 3, libraries may expand by cofactors, which have other derivatives."""
    if name in ("linalg.det", "linalg.slogdet"):
        return [(4, 3), (6, 5)]
    return [(6, 5) if name.startswith(("linalg.", *_OF_MATRICES)) else (4, 3)]


_OF_MATRICES = ("extra.expm", "extra.l", "extra.matrix_function", "extra.solve_triangular")
#: They are smooth where elements, eigenvalues or singular values are equal.
_SMOOTH_AT_TIES = (
    *("atan2", "hypot", "logaddexp", "prod", "var", "special.logsumexp", "special.softmax"),
    *(f"linalg.{name}" for name in ("cholesky", "det", "inv", "matrix_norm", "slogdet", "solve")),
    *("extra.expm", "extra.matrix_function", "special.log_softmax"),
)
# 67 elements reach both the vectorised loop of a kernel and its remainder.
_WIDE = _shapes((5, 4), elementwise=[(67,)])
_REAL, _COMPLEX = ("float32", "float64"), _dtypes.COMPLEX
_HOMOGENEOUS = ("hypot", "mean", "std", "linalg.vector_norm", "linalg.matrix_norm")

VARIATIONS = {
    "empty": Variation(_shapes((0,), (2, 0), (0, 2, 3)), sampled=True),
    "size 1": Variation(_shapes((), (1,), (1, 3, 1), elementwise=[()]), sampled=True),
    "rank 5": Variation(_shapes((2, 1, 3, 2, 3)), sampled=True),
    "views": Variation(_shapes((4, 6)), sampled=True, views=True),
    "long axes": Variation(
        _long_shapes,
        ("float32", "complex64"),
        values="tenths",
        concerns=(SUMS + _ORDERS).__contains__,
    ),
    "far from zero": Variation(
        _shapes((30_000,), (20_001, 2)), _REAL, values="offset", concerns=SUMS.__contains__
    ),
    "large": Variation(_WIDE, _REAL, values="large", concerns=_keeps_range),
    "small": Variation(_WIDE, _REAL, values="small", concerns=_keeps_range),
    "large complex": Variation(_WIDE, _COMPLEX, values="large", concerns=_keeps_range),
    "small complex": Variation(_WIDE, _COMPLEX, values="small", concerns=_keeps_range),
    "half precision": Variation(
        lambda name: [(3000, 2) if name in SUMS else (3, 23)], _dtypes.HALF, values="ends"
    ),
    "integer ends": Variation(_WIDE, _dtypes.INTEGER, values="ends", concerns=_computes),
    "Python scalars": Variation(
        _shapes((5,)), (*_dtypes.INTEGER, "float16", "float32"), values="ends"
    ),
    "index dtypes": Variation(_shapes((300, 2)), ("float32",), values="smooth"),
    "mixed dtypes": Variation(_shapes((5,)), ("float32", "int32"), values="ends"),
    "large integers beside floats": Variation(_shapes((67,)), ("int32", "int64")),
    "one dominant term": Variation(_shapes((3, 5)), _REAL),
    "ill-scaled columns": Variation(_shapes((30, 3)), _REAL),
    "exact zeros": Variation(_shapes((20, 21)), ("float32",)),
    **{
        f"{name} frames": Variation(_shapes((5, 3)), ("float32",), frames=name)
        for name in ("pandas", "polars")
    },
    **{
        f"{kind} chunks": Variation(
            _shapes((1, 3), (7,), (7, 4), elementwise=[(7, 4)]), sampled=True, chunks=kind
        )
        for kind in ("irregular", "empty", "unknown")
    },
    "derivatives": Variation(_sloped_shapes, ("float32",), values="smooth", derivatives=2),
    "derivatives at zero": Variation(_sloped_shapes, ("float32",), values="zeros", derivatives=2),
    "derivatives at ties": Variation(
        _sloped_shapes,
        ("float32",),
        values="repeated",
        derivatives=2,
        concerns=_SMOOTH_AT_TIES.__contains__,
    ),
    "complex derivatives": Variation(
        _sloped_shapes, ("complex64",), values="smooth", derivatives=2, concerns=_computes
    ),
    **{
        f"derivatives {where}": Variation(_shapes(()), ("float32",), derivatives=1, each_slope=True)
        for where in ("in the tails", "at kinks")
    },
    **{
        f"{size} derivatives": Variation(
            _shapes((4, 3)),
            ("float32",),
            values=size,
            derivatives=1,
            concerns=_HOMOGENEOUS.__contains__,
        )
        for size in ("large", "small")
    },
}


@dataclass(frozen=True)
class Data:
    """Makes the operands of one call."""

    variation: Variation
    dtype: str
    shape: Shape
    random: np.random.Generator

    def __call__(self, shape: Shape | None = None, *, spread: bool = False) -> Any:
        """Return an array. With `spread`, large or small elements differ widely in magnitude."""
        shape = self.shape if shape is None else shape
        if self.dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        if self.dtype in _dtypes.INTEGER:
            return self._integers(shape)
        values = self._floats(shape)
        if self.dtype in _dtypes.COMPLEX:
            # Off the axes, where the branch cuts are.
            off = 0.125 if self.variation.values == "ties" else 0
            values = values + off + 1j * (self._floats(shape) + off)
        if spread and self.scale != 1:
            return self.cast(values * self.scale ** self.random.uniform(0.1, 1.4, shape))
        return self.cast(values * self.scale)

    @property
    def scale(self) -> float:
        """A magnitude that the dtype holds, though not its square."""
        sign = {"large": 1, "small": -1}.get(self.variation.values, 0)
        return 2.0 ** (sign * (600 if self.dtype in ("float64", "complex128") else 80))

    def cast(self, values: Any) -> Any:
        return np.asarray(values).astype(numpy_dtype(self.dtype))

    def _integers(self, shape: Shape) -> Any:
        low, high = _dtypes.INTEGER_RANGE[self.dtype]
        if self.variation.values != "ends":
            return self.cast(self.random.integers(max(low, -3), 4, shape))
        choices = [low, low + 1, low // 3, 0, 1, 2, high // 3, high - 1, high]
        return np.asarray(self.random.choice(np.array(choices, self.dtype), shape))

    def _floats(self, shape: Shape) -> Any:
        match self.variation.values:
            case "ties":
                return self.random.integers(-12, 13, shape) / 4
            case "repeated":  # Of a matrix, the eigenvalues and singular values.
                return np.eye(*shape) if len(shape) == 2 else np.ones(shape)
            case "tenths":  # Mostly equal values, whose roundings all lean the same way.
                return np.where(self.random.random(shape) < 0.15, 0.3, 0.1)
            case "offset":
                return (2e6 if self.dtype == "float32" else 1e15) + self.random.normal(0, 8, shape)
            case "ends":  # In half precision, squares and long sums of these overflow.
                return self.random.choice([0.25, 1, 3, 200, 1000], shape) * self.random.uniform(
                    0.5, 1, shape
                )
        values = self.random.uniform(0.2, 0.9, shape) * self.random.choice([-1, 1], shape)
        if self.variation.values == "zeros":
            return values * (np.arange(values.size).reshape(shape) % 3 != self.random.integers(3))
        return values

    def indices(self, length: int, shape: Shape) -> Any:
        return np.asarray(self.random.integers(-length, max(length, 1), shape), "int32")

    def axes(self) -> Iterator[int]:
        """Yield the first axis and, counted from the end, the last."""
        yield from [0, -1][: len(self.shape)]

    def square(self, *, definite: bool = False) -> Any:
        """Return well-conditioned matrices, with the batch and the last size of `shape`."""
        n = self.shape[-1]
        x = self((*self.shape[:-2], n, n)).astype(complex if "complex" in self.dtype else float)
        if self.dtype not in _dtypes.FLOATING:
            return self.cast(x % 3)
        if self.variation.values == "repeated":
            return self.cast(x)
        if definite:
            x = x + x.conj().swapaxes(-1, -2)
            x = x / 1024 if self.dtype == "float16" else x  # Or the diagonal would overflow.
        # Distinct and dominant, so that the eigenvalues are too.
        return self.cast(x + np.diag(np.arange(n) + n) * 2 * np.abs(x).max(initial=self.scale))
