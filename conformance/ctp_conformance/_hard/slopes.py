"""First derivatives, each held to its own size: in the tails, and at kinks.

A sum over many elements, as in `derivatives`, would hide a small slope that has cancelled to 0.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import ctp
from ctp._base.types import Array
from ctp._evidence import manifest, probing
from ctp_conformance._hard import oracle
from ctp_conformance._hard.arrays import on_backend
from ctp_conformance._hard.variations import Call, Data, call, is_elementwise

_TAILS = np.array([1e-20, 1e-4, 9, 20, 35, 1e10, 1e20, 3e25], "float32")
_POINTS = np.concat([_TAILS, -_TAILS])
_STEPPED = ("ceil", "floor", "floor_divide", "nextafter", "remainder", "round", "sign", "trunc")
_SPECIAL = ("digamma", "erf", "erfc", "erfinv", "expit", "gammaln", "log_ndtr", "logit", "ndtr")
_ALONG = ("special.log_softmax", "special.logsumexp", "special.softmax")


def _in_tails(name: str) -> Callable[[Data], list[Call]]:
    if name in _ALONG:
        return lambda d: [call(d.cast([0, -25, -30]))]
    if name == "pow":  # For a negative base, the slope in the exponent is NaN.
        return lambda d: [call(_TAILS, d.cast(np.full(8, power))) for power in (-0.5, 0, 0.5, 2)]
    if len(manifest.CALLABLES[name].sample.args) == 1:
        return lambda d: [call(_POINTS)]
    return lambda d: [call(_POINTS, np.roll(_POINTS, shift)) for shift in (0, 1, 7)]


TAILS = {
    name: _in_tails(name)
    for name in (
        *(n for n in manifest.FUNCTIONS if is_elementwise(n) and n not in (*_STEPPED, "clip")),
        *(f"special.{n}" for n in (*_SPECIAL, "ndtri")),
        *_ALONG,
    )
}


def _kinked(*args: Any, **options: Any) -> Callable[[Data], list[Call]]:
    return lambda d: [call(*[d.cast(x) if type(x) is list else x for x in args], **options)]


#: The contract's slope at each of these is the mean of those on either side, except for `clip`.
KINKS: dict[str, Callable[[Data], list[Call]]] = {
    "abs": _kinked([0, -2]),
    "clip": lambda d: [
        call(d.cast([0, 1, 2]), 0.0, 1.0),
        call(d.cast([0, 1]), -1.0, d.cast([0, 2])),
    ],
    "hypot": _kinked([0, 3], [0, 0]),
    "maximum": _kinked([0, 1], [0, 1]),
    "minimum": _kinked([0, 1], 0.0),
    "max": _kinked([2, 1, 2]),
    "min": _kinked([1, 2, 1]),
    "std": _kinked([3, 3, 3]),
    "linalg.vector_norm": lambda d: [call(d.cast([0, 0]), ord=p) for p in (1, 2, 3, math.inf)],
    "linalg.matrix_norm": lambda d: [
        call(d.cast([[0, 0], [0, 0]]), ord=p) for p in ("fro", "nuc", 1, 2)
    ],
}


def _bell(x: Any) -> Any:
    return 0.25 / np.cosh(x / 2) ** 2


def _softmax_matrix(x: Any) -> Any:
    shares = np.exp(x) / np.exp(x).sum()
    rest = np.array([np.delete(shares, i).sum() for i in range(len(x))])
    return np.where(np.eye(len(x), dtype=bool), rest, -shares)


#: Where a function levels off, its differences cancel in float64 too. These are its derivatives.
_FORMULAS: dict[str, Callable[..., Any]] = {
    "atan": lambda x: [1 / (1 + x * x)],
    "clip": lambda x, min, max: [(min <= x) & (x <= max), x > max],
    "expm1": lambda x: [np.exp(x)],
    "logaddexp": lambda a, b: [1 / (1 + np.exp(b - a)), 1 / (1 + np.exp(a - b))],
    "tanh": lambda x: [4 * _bell(2 * x)],
    "special.erf": lambda x: [2 * np.exp(-x * x) / math.sqrt(math.pi)],
    "special.erfc": lambda x: [-2 * np.exp(-x * x) / math.sqrt(math.pi)],
    "special.expit": lambda x: [_bell(x)],
    "special.ndtr": lambda x: [np.exp(-x * x / 2) / math.sqrt(math.tau)],
    # Of the first result.
    "special.log_softmax": lambda x: [_softmax_matrix(x)[0]],
    "special.softmax": lambda x: [_softmax_matrix(x)[0] / np.exp(x - x[0]).sum()],
}


def check(backend: ctp.Backend, name: str, given: Call) -> bool:
    """Compare the derivative by each element, in both modes, or raise `AssertionError`."""
    operands = given.arrays()
    if oracle.expect(name, given)[0].dtype.kind != "f":
        return False

    def total(*arrays: Array) -> Array:
        rest = iter(arrays)
        moved = given.map(lambda _: next(rest))
        result = manifest.CALLABLES[name].function(backend._xp)(*moved.args, **moved.kwargs)
        return result[0] if name.endswith("softmax") else result

    def both_modes(*arrays: Array) -> Any:
        argnums = tuple(range(len(arrays)))
        return [
            ctp.jacobian(total, argnums=argnums, mode=m)(*arrays) for m in ("forward", "reverse")
        ]

    whole = ctp.jit(both_modes) if backend.name == "jax" else both_modes
    modes = whole(*[on_backend(backend, x) for x in operands])
    for mode, matrices in zip(("forward", "reverse"), modes, strict=True):
        for x, matrix, wanted in zip(operands, matrices, _expected(name, given), strict=False):
            got = np.asarray(probing.read(backend, matrix))
            got = got if got.shape == x.shape else np.diagonal(got)
            wrong = ~(abs(got - wanted) <= 1e-3 * abs(wanted)) & ~np.isnan(wanted)
            if wrong.any():
                at = [float(y[wrong][0]) for y in operands]
                raise AssertionError(
                    f"got {got[wrong][0]} in {mode} mode at {at}, expected {wanted[wrong][0]}"
                )
    return True


def _expected(name: str, given: Call) -> list[Any]:
    """Return the slopes, with NaN for each that is in doubt or that float32 does not hold."""
    wide, (value,) = given.map(oracle.widen), oracle.expect(name, given)
    if name in _FORMULAS:
        slopes = [np.asarray(x, float) for x in _FORMULAS[name](*wide.args, **wide.kwargs)]
    else:
        slopes = [_differences(name, wide, x) for x in wide.arrays()]
    is_held = (abs(value) < 1e37).all() if name in _ALONG else abs(value) < 1e37
    is_held &= (abs(value) > 1e-37) | (value == 0) if is_elementwise(name) else True
    has_size = [((abs(x) > 1e-36) | (x == 0)) & (abs(x) < 1e37) for x in slopes]
    return [np.where(is_held & ok, x, np.nan) for x, ok in zip(slopes, has_size, strict=True)]


def _differences(name: str, wide: Call, operand: Any) -> Any:
    slopes = np.full(operand.shape, np.nan)
    for place in np.ndindex(operand.shape):

        def value(step: float, place: Any = place) -> Any:
            moved = operand.copy()
            moved[place] += step
            (result,) = oracle.expect(name, wide.map(lambda x: moved if x is operand else x))
            return result[place] if result.ndim else result

        step = 1e-5 * (abs(operand[place]) or 1)
        coarse, fine = ((value(h) - value(-h)) / (2 * h) for h in (step, step / 3))
        is_resolved = abs(fine) * step > 1e-11 * abs(value(0)) or (
            name in KINKS and not fine and not value(0)
        )
        if is_resolved and abs(coarse - fine) <= 1e-4 * abs(fine):
            slopes[place] = fine
    return slopes
