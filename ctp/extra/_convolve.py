"""`convolve`."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._portable import arguments, exact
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
    arguments.choice(mode, "mode=", ("full", "same", "valid"))
    given = kit.together(x, kernel)
    if (dtype := kit.common_dtype(*given)) not in _dtypes.FLOATING:
        return _of_one_dtype(kit, *kit.promoted(*given, within=_dtypes.NUMERIC), mode=mode)

    def of_floats(*given: Any) -> Array:
        pair = exact.as_floats(kit, *given, rounds_to_double=True)[0]
        return kit.cast(_of_one_dtype(kit, *pair, mode=mode), dtype)

    # A kernel such as [1, -1] would leave nothing but what float32 has rounded away.
    is_single = _dtypes.REAL_PART[dtype] != "float64"
    may_round = is_single and any(exact.may_round(kit, x, "float32") for x in given)
    return kit.in_double(of_floats, *given) if may_round else of_floats(*given)


def _of_one_dtype(kit: Toolkit, x: Array, kernel: Array, *, mode: str) -> Array:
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
    return _padded(kit, x, kernel, margins=margins)


def _margins(mode: str, first: int, second: int, length: int, taps: int) -> tuple[int, int]:
    if mode == "valid":
        return 0, 0
    start, size = ((second - 1) // 2, first) if mode == "same" else (0, first + second - 1)
    return taps - 1 - start, start + size - length


@portable("extra.convolve.pad", compiled=False)
def _padded(kit: Toolkit, x: Array, kernel: Array, *, margins: Margins) -> Array:
    def plain(x: Array) -> Array:
        return _with_finite_kernel(kit, x, kernel, margins=margins)

    careful = partial(_with_any_kernel, kit, kernel=kernel, margins=margins)
    if kit.dtype(x) not in _dtypes.FLOATING or max(map(max, margins)) <= 0:
        return plain(x)
    if (taps := kit.values_of(kernel)) is None:
        return kit.adapter.transforms.unless_doubtful(plain, careful, x, 0)
    return plain(x) if np.isfinite(taps).all() else careful(x)


@portable("extra.convolve.finite")
def _with_finite_kernel(kit: Toolkit, x: Array, kernel: Array, *, margins: Margins) -> Array:
    return _convolve(kit, _with_margins(kit, x, margins=margins), kernel)


def _with_any_kernel(kit: Toolkit, x: Array, *, kernel: Array, margins: Margins) -> Array:
    """Keep the taps that are not finite from the zeros of the margins, which they would make NaN.

    Where such taps meet `x`, the sum is an infinity if all their terms have one sign, or else NaN.
    """
    xp, padded, is_finite = kit.xp, _with_margins(kit, x, margins=margins), kit.xp.isfinite(kernel)
    counts = _count_within(kit, ~is_finite, x, margins)
    if kit.dtype(x) in _dtypes.COMPLEX:
        result = _convolve(kit, padded, xp.where(is_finite, kernel, 0.0))
        return xp.where(counts > 0, complex(math.nan, math.nan), result)
    signs = xp.where(xp.isinf(kernel), xp.sign(kit.stop_gradient(kernel)), 0.0)
    result = _convolve(kit, padded, xp.where(is_finite, kernel, signs))
    votes = xp.round(_convolve(kit, xp.sign(kit.stop_gradient(padded)), signs))
    is_infinite = xp.abs(votes) == kit.cast(counts, kit.dtype(votes))
    return result + xp.where(counts > 0, xp.where(is_infinite, votes * math.inf, math.nan), 0.0)


def _count_within(kit: Toolkit, marks: Array, x: Array, margins: Margins) -> Array:
    """Count for each result the marked taps that meet `x`, and not its margins."""
    xp, counts = kit.xp, kit.cast(marks, "int32")
    for axis, (before, after) in enumerate(margins):
        length, taps = x.shape[axis], marks.shape[axis]
        sums = xp.cumulative_sum(counts, axis=axis, include_initial=True)
        stops = kit.arange(before + length + after - taps + 1, x) + (taps - before)
        first, last = (
            xp.take(sums, xp.clip(i, 0, taps), axis=axis) for i in (stops - length, stops)
        )
        counts = last - first
    return counts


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
    total = None
    for tap in itertools.product(*map(range, kernel.shape)):
        bounds = zip(tap, x.shape, kernel.shape, strict=True)
        term = x[tuple(slice(k - 1 - i, n - i) for i, n, k in bounds)] * kernel[tap]
        total = term if total is None else total + term
    return total
