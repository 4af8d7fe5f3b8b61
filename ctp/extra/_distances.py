"""`cdist`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import XP, Array
from ctp._portable import arguments, exact
from ctp._portable.derivatives.attaching import call_with_rule, may_differentiate
from ctp._portable.derivatives.elementwise import ratio
from ctp._portable.dispatch import portable, public
from ctp._portable.moments import root, safe_scale
from ctp._portable.toolkit import Toolkit, require_dtype
from ctp._transforms.loop_functions import map_blocks
from ctp._transforms.operands import hides_values
from ctp._transforms.reading import read
from ctp.extra._at import at

_METRICS = ("euclidean", "sqeuclidean", "cityblock", "cosine")
#: The most differences that are held at once, unless one point has more with all the others.
_DIFFERENCES = 2**20
#: The expansion is trusted for a square above this share of the point's own, from the centre. Its
#: relative error is then at most about 3 / share roundings.
_TRUSTED = {"float32": 2.0**-5, "float64": 2.0**-10}


@public
def cdist(kit: Toolkit, x: Array, y: Array, /, *, metric: str = "euclidean") -> Array:
    """Find the distance from each row of `x` to each row of `y`.

    Parameters
    ----------
    x, y : array
        Of shapes `(..., n, d)` and `(..., m, d)`. Leading axes are a batch, and broadcast.
    metric : {"euclidean", "sqeuclidean", "cityblock", "cosine"}

    Returns
    -------
    array
        Of shape `(..., n, m)`. It is accurate for close points too, wherever they lie. Where two
        points coincide, the distance and its derivative are 0. The cosine distance from the origin
        is NaN.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [[0.0, 0.0], [3.0, 4.0]])
    >>> ctp.extra.cdist(x, x)
    array([[0., 5.],
           [5., 0.]])
    """
    arguments.choice(metric, "metric", _METRICS)
    (x, y), dtype = exact.as_floats(kit, x, y, rounds_to_double=metric == "cosine")
    require_dtype(dtype, _dtypes.REAL_FLOATING)
    first, second = kit.shape(x), kit.shape(y)
    if min(x.ndim, y.ndim) < 2 or arguments.differ(first[-1], second[-1]):
        raise ShapeError(f"cdist needs shapes (..., n, d) and (..., m, d), not {first}, {second}.")
    batch = arguments.broadcast(first[:-2], second[:-2])
    if 0 in (*first, *second):
        shape = arguments.known((*batch, first[-2], second[-2]), "cdist")
        return kit.full(shape, math.nan if metric == "cosine" else 0, x, dtype)
    return kit.cast(_distances(kit, x, y, metric=metric), dtype)


@portable("extra.cdist", compiled=False)
def _distances(kit: Toolkit, x: Array, y: Array, *, metric: str) -> Array:
    xp, batch = kit.xp, arguments.broadcast(x.shape[:-2], y.shape[:-2])
    x, y = (xp.broadcast_to(a, (*batch, *a.shape[-2:])) for a in (x, y))
    if metric == "cityblock":
        return _with_rule(kit, partial(_directly, kit, _city_blocks), xp.sign, x, y)
    squares = partial(_with_rule, kit, partial(_squares, kit), lambda gaps: 2 * gaps)
    if metric == "sqeuclidean":
        return squares(x, y)
    if metric == "cosine":
        return squares(_directions(kit, x), _directions(kit, y)) / 2
    if _has_squares(kit, x, y):
        result = squares(x, y)
        return root(xp, result) if may_differentiate(kit, result) else xp.sqrt(result)
    return _with_rule(kit, partial(_directly, kit, _length), partial(_heading, xp), x, y)


def _directions(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    x = x * safe_scale(xp, xp.max(xp.abs(kit.stop_gradient(x)), axis=-1, keepdims=True))
    return x / xp.linalg.vector_norm(x, axis=-1, keepdims=True)


def _has_squares(kit: Toolkit, x: Array, y: Array) -> bool:
    """Tell whether the points are known to be of a size whose square is well within range."""
    xp, limit = kit.xp, 2.0 ** (40 if kit.dtype(x) == "float32" else 400)
    sizes = [xp.abs(kit.stop_gradient(a)) for a in (x, y)]
    largest = read(kit, xp.maximum(*[xp.max(xp.where(a < math.inf, a, 0.0)) for a in sizes]))
    return largest is not None and 1 / limit < largest < limit


def _length(xp: XP, gaps: Array) -> Array:
    return xp.linalg.vector_norm(gaps, axis=-1)


def _square(xp: XP, gaps: Array) -> Array:
    return xp.sum(xp.square(gaps), axis=-1)


def _city_blocks(xp: XP, gaps: Array) -> Array:
    return xp.sum(xp.abs(gaps), axis=-1)


def _heading(xp: XP, gaps: Array) -> Array:
    return ratio(xp, gaps, _length(xp, gaps)[..., None])


def _squares(kit: Toolkit, x: Array, y: Array) -> Array:
    """Expand |x - y|**2 into one matrix product, and redo the pairs in which that cancels."""
    xp, (*_, n, d), m = kit.xp, x.shape, y.shape[-2]
    if hides_values() or n * m * d <= 2**12:
        return _directly(kit, _square, x, y)
    fewer = x if n < m else y
    centre = xp.mean(xp.where(xp.isfinite(fewer), fewer, 0.0), axis=-2, keepdims=True)
    a, b = x - centre, y - centre
    aa, bb = xp.vecdot(a, a)[..., None], xp.vecdot(b, b)[..., None]
    left = xp.concat([-2 * a, aa, xp.ones_like(aa)], axis=-1)
    squares = xp.matmul(left, xp.matrix_transpose(xp.concat([b, xp.ones_like(bb), bb], axis=-1)))
    is_trusted = squares > _TRUSTED[kit.dtype(x)] * aa
    size, trusted = math.prod(squares.shape), read(kit, xp.count_nonzero(is_trusted))
    overflows = read(kit, xp.count_nonzero(bb > xp.finfo(bb.dtype).max / 4))
    if trusted is None or trusted < size / 2 or overflows:
        return _directly(kit, _square, x, y)
    if trusted == size:
        return squares
    (places,) = xp.nonzero(xp.reshape(~is_trusted, (-1,)))
    points = xp.reshape(x, (-1, d)), xp.reshape(y, (-1, d))
    pairs = places // m, places // (n * m) * m + places % m
    redone = map_blocks(partial(_of_pairs, xp), pairs, *points, rows=max(1, _DIFFERENCES // d))
    return xp.reshape(at(xp.reshape(squares, (-1,)))[places].set(redone), squares.shape)


def _of_pairs(xp: XP, pairs: Sequence[Array], x: Array, y: Array) -> Array:
    return _square(xp, xp.take(x, pairs[0], axis=0) - xp.take(y, pairs[1], axis=0))


def _by_points(kit: Toolkit, function: Any, own: Sequence[Array], others: Sequence[Array]) -> Array:
    """Call a function on a few rows of `own` at a time, which come first, and all `others`."""
    xp, rows = kit.xp, max(1, _DIFFERENCES // math.prod(others[0].shape))
    blocks = [xp.moveaxis(a, -2, 0) for a in own]
    if rows >= blocks[0].shape[0]:
        return xp.moveaxis(function(blocks, *others), 0, -2)
    return xp.moveaxis(map_blocks(function, blocks, *others, rows=rows), 0, -2)


def _directly(kit: Toolkit, measure: Callable[[XP, Array], Array], x: Array, y: Array) -> Array:
    def sums(own: Sequence[Array], y: Array) -> Array:
        return measure(kit.xp, own[0][..., None, :] - y)

    return _by_points(kit, sums, [x], [y])


def _with_rule(
    kit: Toolkit, sums: Any, slope: Callable[[Array], Array], x: Array, y: Array
) -> Array:
    """Derivatives come from the differences again, which autodiff would otherwise keep."""
    xp = kit.xp

    def push(own: Sequence[Array], y: Array, dy: Array) -> Array:
        x, dx = (a[..., None, :] for a in own)
        return xp.sum(slope(x - y) * (dx - dy), axis=-1)

    def pull(own: Sequence[Array], y: Array) -> Array:
        return xp.sum(own[1][..., None] * slope(own[0][..., None, :] - y), axis=-2)

    def jvp(tangents: Any, _: Array, x: Array, y: Array) -> Array:
        dx, dy = (
            xp.zeros_like(a) if t is None else t for t, a in zip(tangents, (x, y), strict=True)
        )
        return _by_points(kit, push, [x, dx], [y, dy])

    def vjp(cotangent: Array, _: Array, x: Array, y: Array) -> tuple[Array, Array]:
        flipped = xp.matrix_transpose(cotangent)
        return _by_points(kit, pull, [x, cotangent], [y]), _by_points(kit, pull, [y, flipped], [x])

    return call_with_rule(kit, sums, (x, y), jvp=jvp, vjp=vjp)
