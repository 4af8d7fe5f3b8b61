"""`convolve`."""

import itertools
import math
from functools import partial

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import XP, Array
from ctp._portable import arguments
from ctp._portable.arrays import along
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit

#: For each axis, how many zeros go before and after it. A negative number cuts elements off.
Margins = tuple[tuple[int, int], ...]


@public
def convolve(kit: Toolkit, x: Array, kernel: Array, /, *, mode: str = "full") -> Array:
    """Convolve two arrays of one rank, as `scipy.signal.convolve` does.

    The sums are direct, so integers are exact, a NaN stays local, and the time
    is the product of the sizes. If both are large, multiply their `xp.fft.rfftn` instead.

    Parameters
    ----------
    x, kernel : array
        To convolve a batch of signals, give the kernel size 1 along the batch's axes.
    mode : {"full", "same", "valid"}
        Every overlap; the middle of that, with the shape of `x`; or only the complete overlaps.

    Returns
    -------
    array
        Empty if an operand is, except that "same" keeps the shape of `x`.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.convolve(ctp.tensor("numpy", [1, 2, 3]), ctp.tensor("numpy", [1, 10]))
    array([ 1, 12, 23, 30])
    """
    x, kernel = kit.promoted(x, kernel, within=_dtypes.NUMERIC)
    arguments.choice(mode, "mode=", ("full", "same", "valid"))
    own, other = (arguments.known(kit.shape(a), "convolve") for a in (x, kernel))
    if len(own) != len(other):
        raise ShapeError(f"convolve needs arrays of one rank, not shapes {own} and {other}.")
    pairs = list(zip(own, other, strict=True))
    if 0 in own + other:
        sizes = [m + n - 1 if mode == "full" else abs(m - n) + 1 for m, n in pairs]
        shape = tuple(size if m and n else 0 for size, (m, n) in zip(sizes, pairs, strict=True))
        return kit.full(own if mode == "same" else shape, 0, x)
    if mode == "valid" and len({m > n for m, n in pairs if m != n}) > 1:
        raise ShapeError(f"With mode='valid', one of shapes {own} and {other} must hold the other.")
    if not own:
        return kit.xp.multiply(x, kernel)
    if math.prod(other) > math.prod(own):
        x, kernel = kernel, x
    margins = tuple(map(partial(_margins, mode), own, other, x.shape, kernel.shape))
    return kit.in_single_at_least(_padded, x, kernel, margins=margins)


def _margins(mode: str, first: int, second: int, length: int, taps: int) -> tuple[int, int]:
    if mode == "valid":
        return 0, 0
    start, size = ((second - 1) // 2, first) if mode == "same" else (0, first + second - 1)
    return taps - 1 - start, start + size - length


@portable("extra.convolve.pad", compiled=False)
def _padded(kit: Toolkit, x: Array, kernel: Array, *, margins: Margins) -> Array:
    if kit.fails(np.isfinite, kernel):
        # The margins hold nothing, and not zeros, which a NaN or an infinity would make NaN.
        inside = _with_margins(kit, kit.xp.ones_like(x, dtype=kit.xp.bool), margins=margins)
        return _by_taps(kit.xp, _with_margins(kit, x, margins=margins), kernel, inside)
    return _convolve(kit, _with_margins(kit, x, margins=margins), kernel)


@portable("extra.convolve.margins")
def _with_margins(kit: Toolkit, x: Array, *, margins: Margins) -> Array:
    for axis, (before, after) in enumerate(margins):
        if before or after:
            ends = [(*x.shape[:axis], max(n, 0), *x.shape[axis + 1 :]) for n in (before, after)]
            middle = along(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
            x = kit.xp.concat([kit.full(ends[0], 0, x), middle, kit.full(ends[1], 0, x)], axis=axis)
    return x


@portable("extra.convolve")
def _convolve(kit: Toolkit, x: Array, kernel: Array) -> Array:
    """Return the complete overlaps. The kernel is no longer than `x` along any axis."""
    return _by_taps(kit.xp, x, kernel, None)


def _by_taps(xp: XP, x: Array, kernel: Array, inside: Array | None) -> Array:
    total = None
    for tap in itertools.product(*map(range, kernel.shape)):
        bounds = zip(tap, x.shape, kernel.shape, strict=True)
        window = tuple(slice(k - 1 - i, n - i) for i, n, k in bounds)
        term = x[window] * kernel[tap]
        term = term if inside is None else xp.where(inside[window], term, 0)
        total = term if total is None else total + term
    return total
