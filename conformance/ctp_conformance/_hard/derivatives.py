"""Derivatives by the library's autodiff, held against finite differences of the oracle.

The call becomes a function of one number, `t`: each floating operand moves along a random direction
by `t`, and the results are weighed at random and added up.
"""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

import ctp
from ctp._base.types import Array
from ctp._evidence import manifest
from ctp_conformance._hard import oracle
from ctp_conformance._hard.arrays import on_backend
from ctp_conformance._hard.variations import Call, Variation

_STEP = 2.0**-10
_TOLERANCE = 2e-3
_HERMITIAN = ("linalg.cholesky", "linalg.eigh", "linalg.eigvalsh", "extra.matrix_function")
#: Only the magnitudes of their factors are unique.
_FACTORS = ("linalg.eigh", "linalg.qr", "linalg.svd")
#: Their results are in no order.
_UNORDERED = ("linalg.eig", "linalg.eigvals")
#: Ordinary real numbers lie outside their domain.
_OF_POSITIVES = ("acosh", "log", "log2", "log10", "sqrt")


def _is_floating(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "fc"


def check(
    backend: ctp.Backend,
    name: str,
    call: Call,
    variation: Variation,
    random: np.random.Generator,
    *,
    orders: int = 2,
) -> bool:
    """Return whether there was a derivative to check, or raise `AssertionError`."""
    if name in _OF_POSITIVES and variation.values == "smooth":
        call = call.map(lambda x: abs(x) + 1.25 if x.dtype.kind == "f" else x)
    operands = [x for x in call.arrays() if _is_floating(x)]
    results = oracle.expect(name, call)
    if (
        not operands
        or not any(map(_is_floating, results))
        or "unique" in name
        or name == "nextafter"
    ):
        return False
    if name == "copysign" and not call.args[1].all():
        return False  # It is linear along each line through the origin, yet has no derivative.
    size = 1.0 if variation.derivatives > 1 else float(np.abs(operands[0]).max())
    directions = {id(x): _direction(name, x, random) * x.dtype.type(size) for x in operands}
    weights = [random.uniform(0.5, 1.5, x.shape).astype("float32") for x in results]

    def total(xp: Any, results: Any, convert: Callable[[Any], Array]) -> Array:
        terms = []
        for x, weight, expected in zip(results, weights, floating, strict=True):
            if name in _UNORDERED:
                return xp.sum(xp.real(x * x))
            if expected:
                x = xp.abs(x) if name in _FACTORS and x.ndim > 1 else x
                if xp.isdtype(x.dtype, "complex floating"):
                    x = xp.real(x) + 2 * xp.imag(x)
                terms.append(xp.sum(x * convert(weight)))
        return sum(terms[1:], terms[0])

    def reference(t: float) -> float:
        moved = call.map(
            lambda x: (
                oracle.widen(x) + t * oracle.widen(directions[id(x)]) if id(x) in directions else x
            )
        )
        return float(total(np, oracle.expect(name, moved), lambda x: x))

    def own(t: Array) -> Array:
        def move(x: Any) -> Any:
            start = on_backend(backend, x)
            return (
                start + t * on_backend(backend, directions[id(x)]) if id(x) in directions else start
            )

        moved = call.map(move)
        result = manifest.CALLABLES[name].function(backend._xp)(*moved.args, **moved.kwargs)
        parts = result if isinstance(result, tuple) else [result]
        return total(backend._xp, parts, lambda x: on_backend(backend, x))

    floating = [_is_floating(x) for x in results]
    expected = _differences(reference, size)
    if expected is None:
        return False
    ways = [way for way in _WAYS if len(way) <= min(orders, variation.derivatives)]

    def each_way(t: Array) -> list[Array]:
        return [reduce(lambda f, mode: _MODES[mode](f), way, own)(t) for way in ways]

    # Eagerly, JAX would compile each operation on its own.
    whole = ctp.jit(each_way) if backend.name == "jax" else each_way
    for way, result in zip(ways, whole(on_backend(backend, np.zeros((), "float32"))), strict=True):
        got, wanted = float(result), expected[len(way) - 1]
        if not abs(got - wanted) <= _TOLERANCE * (abs(wanted) + size):
            modes = " and then ".join(way)
            raise AssertionError(f"got {got:.6g} in {modes} mode, expected {wanted:.6g}")
    return True


def _forward(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda t: ctp.jvp(function, (t,), (1.0,))[1]


_MODES: dict[str, Any] = {"forward": _forward, "reverse": ctp.grad}
#: The first derivative in each mode, and the second in each pair of modes.
_WAYS = [*product(_MODES, repeat=1), *product(_MODES, repeat=2)]


def _direction(name: str, x: Any, random: np.random.Generator) -> Any:
    real, imag = random.uniform(-1, 1, (2, *x.shape))
    direction = real + 1j * imag if x.dtype.kind == "c" else real
    if name in _HERMITIAN:
        direction = direction + direction.conj().swapaxes(-1, -2)
    return np.asarray(direction, x.dtype)


def _differences(function: Callable[[float], float], size: float) -> tuple[float, float] | None:
    """Return the first two derivatives at 0, or `None` if the function is not smooth there."""
    centre = function(0)
    coarse, fine = (
        np.array([(right - left) / (2 * h), (right - 2 * centre + left) / h**2])
        for h in (_STEP, _STEP / 2)
        for left, right in [(function(-h), function(h))]
    )
    smooth = np.all(abs(coarse - fine) <= _TOLERANCE / 8 * (abs(fine) + size))
    return (fine[0], fine[1]) if smooth else None
