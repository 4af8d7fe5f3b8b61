"""The standard's elementwise functions. Python's own arithmetic gives the expected values."""

import cmath
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ctp._base.dtypes import ALL, BOOL, FLOATING, INTEGER, NUMERIC, REAL, REAL_FLOATING
from ctp._evidence.manifest.model import Operation, Sample, define

Oracle = Callable[..., Any]
# Every dtype of a category holds its samples exactly.
FRACTIONS, WHOLE, BITS = (0.25, 0.75), (3, 0, 2), ([1, 1, 0, 0], [1, 0, 1, 0])
# Without these, a function that does nothing would pass.
HALVES, SPECIAL = (-1.5, 0.25, 2.5, 2.75), (1.0, math.inf, math.nan)
PAIRS = ([7, 2, 3], [2, 3, 3])
COMPLEX = ([0.5 + 0.25j, -1.5 - 2j], [2 - 1j, -1.5 - 2j])


def _define(
    name: str,
    dtypes: tuple[str, ...],
    inputs: Sequence[Sequence[Any]],
    oracle: Oracle,
    complex_oracle: Oracle | None = None,
    result: str = "same",
    floats: Sequence[float] | None = None,
) -> Operation:
    def sample(inputs: Sequence[Sequence[Any]], oracle: Oracle) -> Sample:
        return Sample(tuple(map(list, inputs)), list(map(oracle, *inputs)))

    special = {}
    if floats is not None:
        special["real floating"] = sample([floats], oracle)
    if "complex64" in dtypes:
        special["complex floating"] = sample(COMPLEX[: len(inputs)], complex_oracle or oracle)
    return Operation(name, "C", dtypes, sample(inputs, oracle), special, result)


def _from_math(name: str, values: Sequence[float] = FRACTIONS) -> Operation:
    return _define(name, FLOATING, [values], getattr(math, name), getattr(cmath, name))


def _round(z: complex) -> complex:
    return complex(round(z.real), round(z.imag))


def _is_toward(x: Any, xp: Any) -> Any:
    return xp.logical_and(x > 1, x < 1.02)


OPERATIONS = (
    *map(_from_math, ("acos", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log")),
    *map(_from_math, ("log10", "sin", "sinh", "sqrt", "tan", "tanh")),
    _from_math("acosh", (1.5, 3.0)),
    _define("expm1", FLOATING, [FRACTIONS], math.expm1, lambda z: cmath.exp(z) - 1),
    _define("log1p", FLOATING, [FRACTIONS], math.log1p, lambda z: cmath.log(1 + z)),
    _define("log2", FLOATING, [FRACTIONS], math.log2, lambda z: cmath.log(z, 2)),
    _define("reciprocal", FLOATING, [FRACTIONS], lambda x: 1 / x),
    _define("abs", NUMERIC, [WHOLE], abs, result="real", floats=HALVES),
    _define("positive", NUMERIC, [WHOLE], operator.pos),
    define("negative", "C", NUMERIC, ([3, 0],), [3, 0], degree=1, pick=lambda x, xp: 0 - x),
    _define("square", NUMERIC, [WHOLE], lambda x: x * x),
    _define("sign", NUMERIC, [WHOLE], lambda x: x and x / abs(x), floats=HALVES),
    _define("conj", NUMERIC, [WHOLE], lambda x: x.conjugate()),
    _define("real", NUMERIC, [WHOLE], lambda x: x.real, result="real"),
    _define("imag", ("complex64", "complex128"), [WHOLE], lambda x: x.imag, result="real"),
    _define("ceil", REAL, [WHOLE], math.ceil, floats=HALVES),
    _define("floor", REAL, [WHOLE], math.floor, floats=HALVES),
    _define("trunc", REAL, [WHOLE], math.trunc, floats=HALVES),
    _define("round", NUMERIC, [WHOLE], round, _round, floats=HALVES),
    _define("isfinite", NUMERIC, [WHOLE], cmath.isfinite, result="bool", floats=SPECIAL),
    _define("isinf", NUMERIC, [WHOLE], cmath.isinf, result="bool", floats=SPECIAL),
    _define("isnan", NUMERIC, [WHOLE], cmath.isnan, result="bool", floats=SPECIAL),
    define("signbit", "C", REAL_FLOATING, ([-0.0, 0.0, -2.0],), [1, 0, 1], result="bool"),
    define("clip", "C", REAL, ([1, 5, 9], 2, 7), [2, 5, 7]),
    _define("add", NUMERIC, PAIRS, operator.add),
    _define("subtract", NUMERIC, ([7, 3], [2, 3]), operator.sub),
    _define("multiply", NUMERIC, PAIRS, operator.mul),
    _define("pow", NUMERIC, PAIRS, operator.pow),
    _define("divide", FLOATING, PAIRS, operator.truediv),
    _define("floor_divide", REAL, PAIRS, operator.floordiv),
    _define("remainder", REAL, PAIRS, operator.mod),
    _define("maximum", REAL, PAIRS, max),
    _define("minimum", REAL, PAIRS, min),
    _define("atan2", REAL_FLOATING, PAIRS, math.atan2),
    _define("hypot", REAL_FLOATING, PAIRS, math.hypot),
    _define("logaddexp", REAL_FLOATING, PAIRS, lambda a, b: math.log(math.exp(a) + math.exp(b))),
    _define("copysign", REAL_FLOATING, ([2, -3], [-0.0, 1]), math.copysign),
    define(
        "nextafter", "C", REAL_FLOATING, ([1, 1], [2, 0]), [1, 0], result="bool", pick=_is_toward
    ),
    _define("equal", ALL, BITS, operator.eq, result="bool"),
    _define("not_equal", ALL, BITS, operator.ne, result="bool"),
    _define("greater", REAL, PAIRS, operator.gt, result="bool"),
    _define("greater_equal", REAL, PAIRS, operator.ge, result="bool"),
    _define("less", REAL, PAIRS, operator.lt, result="bool"),
    _define("less_equal", REAL, PAIRS, operator.le, result="bool"),
    _define("logical_and", BOOL, BITS, operator.and_),
    _define("logical_or", BOOL, BITS, operator.or_),
    _define("logical_xor", BOOL, BITS, operator.xor),
    _define("logical_not", BOOL, BITS[:1], operator.not_),
    _define("bitwise_and", BOOL + INTEGER, BITS, operator.and_),
    _define("bitwise_or", BOOL + INTEGER, BITS, operator.or_),
    _define("bitwise_xor", BOOL + INTEGER, BITS, operator.xor),
    define(
        "bitwise_invert",
        "C",
        BOOL + INTEGER,
        ([1, 0],),
        [0, 1],
        pick=lambda x, xp: xp.bitwise_and(x, xp.ones_like(x)),
    ),
    _define("bitwise_left_shift", INTEGER, PAIRS, operator.lshift),
    _define("bitwise_right_shift", INTEGER, PAIRS, operator.rshift),
)
