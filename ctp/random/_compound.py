"""`beta`, `dirichlet`, `poisson` and `binomial`, which are made of the generator's other draws."""

import math
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.toolkit import Toolkit, is_array
from ctp._transforms.reading import require
from ctp.random import _counts as counts
from ctp.random import _gamma as gamma

Shape = tuple[int, ...]


def beta(generator: Any, shape: Shape, dtype: str, a: Any, b: Any) -> Array:
    xp, working = generator._kit.xp, "float64" if dtype == "float64" else "float32"
    pair = [_fitting(generator, x, working, name, shape) for x, name in ((a, "a"), (b, "b"))]
    both = xp.stack(xp.broadcast_arrays(*pair), axis=-1)
    return xp.asarray(dirichlet(generator, shape, dtype, both, "a and b")[..., 0], copy=True)


def dirichlet(generator: Any, shape: Shape, dtype: str, a: Any, what: str = "a") -> Array:
    """Share out 1 in proportion to gamma values, which for a small `a` are far below any float.

    Each is gamma(a + 1) * u ** (1 / a). The powers are taken relative to the largest of a row.
    """
    kit, working = generator._kit, "float64" if dtype == "float64" else "float32"
    xp, a = kit.xp, generator._operand(a, working, "a")
    if not a.ndim or not arguments.known(kit.shape(a), "dirichlet")[-1]:
        raise ShapeError("a needs a last axis, with one value for each share.")
    shape = (*shape, a.shape[-1])
    a = _fitting(generator, a, working, "a", shape)
    require(kit, gamma.is_valid(a), f"{what} must be positive and finite.")
    sizes = generator.gamma(shape, a=a + 1, dtype=working)
    least = kit.stop_gradient(xp.min(a, axis=-1, keepdims=True))
    logs = xp.log1p(-generator.uniform(shape, dtype=working)) * (least / a)
    lags = logs - kit.stop_gradient(xp.max(logs, axis=-1, keepdims=True))
    weights = sizes * xp.exp(xp.maximum(lags, -800 * least) / least)
    weights = weights / kit.stop_gradient(xp.max(weights, axis=-1, keepdims=True))
    shares = weights / xp.sum(weights, axis=-1, keepdims=True)
    is_valid = xp.all(gamma.is_valid(a), axis=-1, keepdims=True)
    return kit.cast(xp.where(is_valid, shares, math.nan), dtype)


def poisson(generator: Any, shape: Shape, dtype: str, rate: Any) -> Array:
    kit, working, most = generator._kit, _working(dtype), 2.0 ** (_dtypes.BITS[dtype] - 1) * 0.999
    rate = kit.stop_gradient(_fitting(generator, rate, working, "rate", shape))
    is_valid = (rate >= 0) & (rate <= most)
    require(kit, is_valid, f"For {dtype}, rate must be from 0 to {most:.3g}.")
    mean = kit.xp.where(is_valid, rate, 0.0)
    return kit.xp.where(
        is_valid, counts.draw(kit, _source(generator, shape, dtype), dtype, mean), -1
    )


def binomial(generator: Any, shape: Shape, dtype: str, n: Any, p: Any) -> Array:
    kit, working = generator._kit, _working(dtype)
    xp, (n, is_whole) = kit.xp, _trials(kit, generator, n, dtype, shape)
    # The chance of failure is taken before `p` is rounded, which near 1 would lose it.
    p = p if is_array(p) or isinstance(p, int | float) else _on_host(p, "p")
    p, q = (kit.stop_gradient(_fitting(generator, x, working, "p", shape)) for x in (p, 1.0 - p))
    is_valid = is_whole & (p >= 0) & (q >= 0)
    require(kit, is_valid, f"n must be a count that fits {dtype}, and p from 0 to 1.")
    trials, rarer = (xp.where(is_valid, x, 0.0) for x in (kit.cast(n, working), xp.minimum(p, q)))
    source = _source(generator, shape, dtype)
    k = counts.draw(kit, source, dtype, trials * rarer, trials, rarer)
    return xp.where(is_valid, xp.where(p > q, n - k, k), -1)


def _trials(kit: Toolkit, generator: Any, n: Any, dtype: str, shape: Shape) -> tuple[Array, Array]:
    """Return `n` in the result's dtype, and where that has kept its value, which is a count."""
    if not is_array(n) or isinstance(n, np.ndarray | np.generic):
        n = _on_host(n, "n")
        if not np.all((n >= 0) & (n < 2 ** (_dtypes.BITS[dtype] - 1)) & (np.floor(n) == n)):
            raise ArgumentError(f"n must be a count that fits {dtype}.")
        n = n.astype(dtype)
    given = kit.stop_gradient(_fitting(generator, n, None, "n", shape))
    n = kit.cast(given, dtype)
    return n, (n >= 0) & (kit.cast(n, kit.dtype(given)) == given)


def _on_host(value: Any, what: str) -> Any:
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise ArgumentError(f"{what} must be real numbers, not {value!r:.40}.")
    return array


def _working(dtype: str) -> str:
    return "float64" if dtype == "int64" else "float32"


def _source(generator: Any, shape: Shape, dtype: str) -> counts.Source:
    blocks = math.prod(shape) if dtype == "int64" else -(-math.prod(shape) // 2)
    uniform = partial(generator.uniform, shape, dtype=_working(dtype))
    return counts.Source(uniform, lambda draws: generator._reserve(draws * blocks))


def _fitting(generator: Any, value: Any, dtype: str | None, what: str, shape: Shape) -> Array:
    x = generator._operand(value, dtype, what)
    gamma.require_fit(generator._kit, x, shape, what)
    return x
