"""Choosing by weights, in float32 and in a fixed order, so that all backends choose alike."""

import math
from collections.abc import Callable
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.dispatch import portable
from ctp._portable.toolkit import Toolkit
from ctp._transforms.reading import read
from ctp.extra._top_k import top_k

#: One uniform value decides so many levels of the tree, and there are four for each draw.
_LEVELS = 8


def choose(
    kit: Toolkit,
    uniform: Callable[[tuple[int, ...]], Array],
    p: Array,
    n: int,
    size: int,
    *,
    replace: bool,
) -> Array:
    """Return a vector of indices. If `p` is not valid, and cannot be read, they are all -1."""
    if len(p.shape) != 1 or arguments.known(kit.shape(p), "choice") != (n,):
        raise ShapeError(f"p needs a weight for each of {n} indices, not shape {kit.shape(p)}.")
    p = kit.stop_gradient(
        kit.widened(p) if kit.dtype(p) in _dtypes.FLOATING else kit.cast(p, "float32")
    )
    weights, usable = _prepared(kit, p)
    least = min(size, 1) if replace else size
    if (count := read(kit, usable)) is not None and count < max(least, 1):
        raise ArgumentError(
            f"p needs weights that are finite and not negative, at least {max(least, 1)} of them "
            "above zero."
        )
    if replace:
        indices = _descend(kit, weights, uniform((size, 4)))
    else:
        indices = top_k(_race(kit, weights, uniform((n, 2))), size)[1]
    return kit.xp.where(usable >= least, kit.cast(indices, "int32"), -1)


@portable("random.choice.weights")
def _prepared(kit: Toolkit, p: Array) -> tuple[Array, Array]:
    """Return weights whose sum is in range, and how many are positive: none if one is not valid."""
    xp = kit.xp
    valid = (p >= 0) & (p < math.inf)
    p = xp.where(valid, p, 0.0)
    largest = xp.max(p)
    # In two steps, since JAX multiplies by the inverse, which may underflow.
    root = xp.sqrt(
        xp.where((largest > 2.0**60) | ((largest < 2.0**-20) & (largest > 0)), largest, 1.0)
    )
    weights = kit.cast(p / root / root, "float32")
    # Some devices read subnormal numbers as zero.
    weights = xp.where(weights < 2.0**-100, 0.0, weights)
    return weights, xp.where(xp.all(valid), xp.count_nonzero(weights), 0)


@portable("random.choice.descend")
def _descend(kit: Toolkit, weights: Array, uniforms: Array) -> Array:
    """Walk down a tree of sums. A running sum would be rounded by more than a weight."""
    xp = kit.xp
    levels = []
    while weights.shape[0] > 1:
        if weights.shape[0] % 2:
            weights = xp.concat([weights, kit.full((1,), 0, weights)])
        levels.append((weights[::2], weights[1::2]))
        weights = weights[::2] + weights[1::2]
    nodes: Any = xp.zeros_like(uniforms[:, 0], dtype=xp.int32)
    for depth, level in enumerate(reversed(levels)):
        left, right = (xp.take(sums, nodes) for sums in level)
        if depth % _LEVELS == 0:
            rest = uniforms[:, depth // _LEVELS] * (left + right)
        goes_right = (rest >= left) & (right > 0)
        nodes = 2 * nodes + kit.cast(goes_right, "int32")
        rest = xp.where(goes_right, rest - left, rest)
    return nodes


@portable("random.choice.race")
def _race(kit: Toolkit, weights: Array, uniforms: Array) -> Array:
    """Give each index an exponential time at the rate of its weight. The least scores highest."""
    xp = kit.xp
    # The second value refines the first near zero, where the race is decided.
    u = xp.minimum(uniforms[:, 0] + (uniforms[:, 1] + 2.0**-25) * 2.0**-24, 1 - 2.0**-24)
    scores = xp.log(xp.where(weights > 0, weights, 1.0)) - xp.log(-xp.log1p(-u))
    return xp.where(weights > 0, scores, -math.inf)
