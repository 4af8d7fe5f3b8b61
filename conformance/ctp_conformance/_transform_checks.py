"""Tier G: `jit`, `grad` and `vmap`, alone, together and around loops, held against NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

import ctp
from ctp._base.types import Array
from ctp._evidence import probing
from ctp_conformance._checks import Case, require
from ctp_conformance._claims import claims

_NEEDED = (
    "matmul",
    "permute_dims",
    "stack",
    "sum",
    "unstack",
    "add",
    "multiply",
    "greater",
    "slice",
)


def _for_floats(check: Callable[[Case], None]) -> Callable[[Case], None]:
    """Leave other dtypes, and a partial backend, to the manifest's sample."""

    def guarded(case: Case) -> None:
        whole = all(claims(case.backend, name, case.dtype) for name in _NEEDED)
        if case.dtype in ("float32", "float64") and whole:
            check(case)

    return guarded


def _expect_close(case: Case, x: Array, expected: Any) -> None:
    require(case.backend._adapter.dtypes.name(x.dtype), case.dtype, "dtype")
    require(tuple(x.shape), np.shape(expected), "shape")
    wrong = ~np.isclose(probing.read(case.backend, x), expected, rtol=1e-4, atol=1e-5)
    require(int(wrong.sum()), 0, "this many wrong values:")


def _decay(x: Array) -> Array:
    """Return `x * 0.99**100`, in more steps than a compiler should unroll."""
    return ctp.scan(lambda x, _: (x * 0.99, None), x, length=100)[0]


def _halve(x: Array) -> Array:
    return ctp.while_loop(lambda x: x > 1, lambda x: x * 0.5, x)


def _root_or_size(x: Array) -> Array:
    return ctp.cond(x > 0, ctp.namespace(x).sqrt, lambda x: -x, x)


def _halve_twice(x: Array) -> Array:
    return ctp.while_loop(lambda x: x > 1, lambda x: x * 0.5, x, max_steps=2)


def _sums_after(x: Array) -> tuple[Array, Array]:
    one_by_one = ctp.scan(lambda s, v: (s + v, s + v), x[0] * 0, x, reverse=True)[1]
    return one_by_one, ctp.associative_scan(lambda a, b: a + b, x, reverse=True)


def jit(case: Case) -> None:
    def lengths(tree: dict[str, Array], power: int) -> tuple[Array, int]:
        xp = ctp.namespace(tree["m"])
        return xp.sum(xp.matmul(tree["m"], tree["x"].T) ** power, axis=0), power

    compiled = ctp.jit(lengths)
    # Long enough for a compiler's fusion of the product with the sum.
    for m, x in [(case.data(3, 3), case.data(40_001, 3)) for _ in range(2)]:
        result, power = compiled({"m": case.make(m), "x": case.make(x)}, 2)
        _expect_close(case, result, np.sum((m @ x.T) ** 2, axis=0))
        require(power, 2, "the constant")
    _expect_close(case, ctp.jit(lambda x: _halve(_decay(x)))(case.make(30)), 30 * 0.99**100 / 16)
    for start, expected in [(9, 3), (-9, 9)]:
        _expect_close(case, ctp.jit(_root_or_size)(case.make(start)), expected)
    x = case.data(9)
    for sums in ctp.jit(_sums_after)(case.make(x)):
        _expect_close(case, sums, np.cumsum(x[::-1])[::-1])


def grad(case: Case) -> None:
    def loss(tree: dict[str, Array], x: Array) -> Array:
        return ctp.namespace(x).sum(tree["w"] ** 3 * x * ctp.stop_gradient(tree["w"]))

    w, x = case.data(5), case.data(5)
    value, slopes = ctp.value_and_grad(loss)(
        {"w": case.make(w), "unused": case.make(w)}, case.make(x)
    )
    _expect_close(case, value, np.sum(w**4 * x))
    _expect_close(case, slopes["w"], 3 * w**3 * x)
    _expect_close(case, slopes["unused"], 0 * w)
    _expect_close(case, ctp.grad(ctp.grad(lambda x: x**3))(case.make(2)), 12)
    _expect_close(
        case, ctp.jit(ctp.grad(lambda x: _halve(_decay(x))))(case.make(30)), 0.99**100 / 16
    )


def vmap(case: Case) -> None:
    a, b = case.data(2, 4, 3), case.data(3)
    products = ctp.vmap(lambda a, b: ctp.namespace(a).matmul(a, b), in_axes=(1, None), out_axes=-1)
    _expect_close(case, products(case.make(a), case.make(b)), a @ b)
    _expect_close(case, ctp.jit(ctp.vmap(_halve))(case.make([1, 3, 40])), [1, 0.75, 0.625])
    _expect_close(case, ctp.vmap(_halve_twice)(case.make([1, 1.5, 40])), [1, 0.75, 10])
    if claims(case.backend, "grad", case.dtype):
        for function, slopes in [(_root_or_size, [-1, 0.25]), (_halve_twice, [1, 0.25])]:
            _expect_close(case, ctp.vmap(ctp.grad(function))(case.make([-1, 4])), slopes)
        _expect_close(case, ctp.vmap(ctp.grad(lambda x: x**3))(case.make(b)), 3 * b**2)


CHECKS = {check.__name__: _for_floats(check) for check in (jit, grad, vmap)}
