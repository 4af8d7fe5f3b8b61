"""`quantile` and `median`."""

import math
from typing import Any

import numpy as np

from ctp._backends.lookup import adapter_of
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import XP, Array, Axes
from ctp._extensions import arguments
from ctp._extensions.dispatch import on_its_device, portable
from ctp._extensions.operands import (
    as_option,
    cast,
    constant,
    default_dtype,
    device_of,
    dtype_of,
    fails,
    full,
    is_array,
    require_dtype,
    shape_of,
    together,
    widened,
    widest,
)
from ctp._generics import rules
from ctp._transfer.moves import transfer
from ctp._transforms.gradients import stop_gradient

_INTERPOLATING = ("linear", "midpoint")
_METHODS = (*_INTERPOLATING, "lower", "higher", "nearest", "inverted_cdf")
#: The most places that are worked out on the host, for a device with no double precision.
_LARGEST_TABLE = 2**22


@on_its_device
def median(
    x: Array, /, *, axis: Axes = None, keepdims: bool = False, nan_policy: str = "propagate"
) -> Array:
    """Find the middle element, or the mean of the two in the middle.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int or tuple of ints, optional
        By default, all.
    keepdims : bool
    nan_policy : {"propagate", "omit"}

    Returns
    -------
    array
        Floating. The median of no elements is NaN.

    Examples
    --------
    >>> import ctp
    >>> float(ctp.extra.median(ctp.tensor("numpy", [1, 2, 3, 10])))
    2.5
    """
    return quantile(x, 0.5, axis=axis, keepdims=keepdims, nan_policy=nan_policy)


@on_its_device
def quantile(
    x: Array,
    q: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    method: str = "linear",
    weights: Array | None = None,
    nan_policy: str = "propagate",
) -> Array:
    """Find the values below which given shares of the elements lie.

    Parameters
    ----------
    x : array
        Real numbers.
    q : float, sequence or array
        Shares from 0 to 1. Their axes come first in the result.
    axis : int or tuple of ints, optional
        By default, all.
    keepdims : bool
    method : {"linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"}
        As in NumPy. Only "linear" and "midpoint" turn integers into floats.
    weights : array, optional
        For "inverted_cdf": none negative, with the shape of `x` or the sizes of its `axis`.
    nan_policy : {"propagate", "omit"}

    Returns
    -------
    array
        NaN where there are no elements. Also NaN for a `q` or for weights that are not valid, and
        that cannot be read cheaply enough to raise an error.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [4.0, float("nan"), 1.0, 2.0])
    >>> ctp.extra.quantile(x, [0.25, 1], nan_policy="omit")
    array([1.5, 4. ])
    """
    x, q, weights = together(*together(x), as_option(q), weights)
    require_dtype(dtype_of(x), (*_dtypes.BOOL, *_dtypes.REAL))
    arguments.choice(method, "method=", _METHODS)
    omit = arguments.choice(nan_policy, "nan_policy=", ("propagate", "omit")) == "omit"
    axes, xp = arguments.axes_of(axis, x), adapter_of(x).xp
    shares, q_shape = _shares(q, x)
    if weights is not None:
        weights = _flattened(xp, _weights(xp, weights, x, axes, method), axes)
    dtype = dtype_of(x)
    if dtype == "bool" or (dtype in _dtypes.INTEGER and method in _INTERPOLATING):
        dtype = default_dtype("real floating", x)
    flat = _flattened(xp, widened(cast(x, dtype)), axes)
    if flat.shape[-1] == 0 and dtype in _dtypes.INTEGER:
        raise ShapeError(f"No integer is a quantile of no elements: shape {shape_of(x)}.")
    given = (shares, None) if is_array(shares) else (None, shares)
    result = _quantile(flat, weights, given[0], q=given[1], method=method, omit=omit)
    result = xp.moveaxis(cast(result, dtype), -1, 0)
    if len(q_shape) != 1:
        result = xp.reshape(result, (*q_shape, *result.shape[1:])) if q_shape else result[0, ...]
    for a in sorted(axes) if keepdims else ():
        result = xp.expand_dims(result, axis=len(q_shape) + a)
    return result


def _shares(q: Any, x: Array) -> tuple[Any, tuple[int, ...]]:
    """Return `q` as a vector or a tuple of floats, and its shape."""
    if is_array(q):
        require_dtype(dtype_of(q), _dtypes.REAL, "q")
        shape = arguments.known(shape_of(q), "quantile")
        shares = adapter_of(q).xp.reshape(cast(q, widest("float32", x)), (math.prod(shape),))
    else:
        host = rules.tensor_from(adapter_of(np.zeros(())), q, "float64", None)
        shares, shape = tuple(host.ravel().tolist()), host.shape
    if fails(lambda shares: (shares >= 0) & (shares <= 1), shares):
        raise ArgumentError(f"q holds shares from 0 to 1, not {q!r:.60}.")
    return shares, shape


def _weights(xp: XP, weights: Any, x: Array, axes: tuple[int, ...], method: str) -> Array:
    if method != "inverted_cdf":
        raise ArgumentError(f"weights= needs method='inverted_cdf', not {method!r}.")
    dtype, shape = widest("float32", x), shape_of(x)
    if is_array(weights):
        require_dtype(dtype_of(weights), (*_dtypes.BOOL, *_dtypes.REAL), "The weights")
        weights = cast(weights, dtype)
    given, weights = weights, weights if is_array(weights) else constant(weights, dtype, x)
    if fails(lambda weights: (weights >= 0) & (weights < math.inf), given):
        raise ArgumentError("The weights must be finite, and none negative.")
    own = shape_of(weights)
    if len(own) == len(shape) and not any(map(arguments.differ, own, shape)):
        return weights
    if own != tuple(shape[a] for a in axes):
        raise ShapeError(f"Weights of shape {own} fit neither shape {shape} nor its axes {axes}.")
    weights = xp.permute_dims(weights, tuple(map(axes.index, sorted(axes))))
    spread = tuple(slice(None) if a in axes else None for a in range(len(shape)))
    return xp.broadcast_to(weights[spread], arguments.known(shape, "quantile"))


def _flattened(xp: XP, x: Array, axes: tuple[int, ...]) -> Array:
    """Join the axes into a last one."""
    shape = shape_of(x)
    kept = [a for a in range(len(shape)) if a not in axes]
    x = xp.permute_dims(x, (*kept, *sorted(axes)))
    if len(axes) == 1:
        return x
    if not kept and None in shape:
        return xp.reshape(x, (-1,))
    arguments.known(shape, "quantile")
    return xp.reshape(x, (*[shape[a] for a in kept], math.prod(shape[a] for a in axes)))


@portable("extra.quantile", compiled=False)
def _quantile(
    xp: XP,
    x: Array,
    weights: Array | None,
    shares: Array | None,
    *,
    q: tuple[float, ...] | None,
    method: str,
    omit: bool,
) -> Array:
    """Replace the last axis by one for the shares, which are either an array or `q`."""
    n, precise = x.shape[-1], widest("float32", x)
    omit = omit and dtype_of(x) in _dtypes.FLOATING
    if shares is None:  # A GPU fills in a single number, and would wait for an upload.
        shares = full((1,), q[0], x, precise) if q and len(q) == 1 else constant(q, precise, x)
    if 0 in x.shape or shares.shape[0] == 0:
        return full((*x.shape[:-1], shares.shape[0]), math.nan if n == 0 else 0, x)
    if weights is not None:
        return _weighted(x, weights, shares, omit=omit)
    places = None
    if precise == "float32" and q and (not omit or n * len(q) <= _LARGEST_TABLE):
        # In float32 a place may round to the other side of a whole number than it does in NumPy.
        counts = np.arange(n + 1.0)[:, None] if omit else np.array([[float(n)]])
        lower, part = _places(np, counts, np.array(q), method)
        tables = lower.astype("int32"), part.astype("float32")
        places = [transfer(table, adapter_of(x), device_of(x)) for table in tables]
    return _unweighted(x, shares, *places or (), method=method, omit=omit)


def _places(xp: XP, counts: Array, shares: Array, method: str) -> tuple[Array, Array]:
    """Return the place among sorted elements of each share, as a whole number and a fraction."""
    exact = counts * shares - 1 if method == "inverted_cdf" else (counts - 1) * shares
    rounding = {"higher": xp.ceil, "inverted_cdf": xp.ceil, "nearest": xp.round}
    lower = xp.maximum(rounding.get(method, xp.floor)(exact), 0.0)
    return lower, xp.ceil(exact - lower) / 2 if method == "midpoint" else exact - lower


def _without_nans(xp: XP, x: Array) -> tuple[Array, Array]:
    """Return `x` with infinity for NaN, which then sorts last in any library; and where that is."""
    is_nan = xp.isnan(x)
    return xp.where(is_nan, math.inf, x) if dtype_of(x) in _dtypes.FLOATING else x, is_nan


def _where_valid(xp: XP, valid: Array, shares: Array, result: Array) -> Array:
    if dtype_of(result) not in _dtypes.FLOATING:
        return result
    return xp.where(valid & (shares >= 0) & (shares <= 1), result, math.nan)


@portable("extra.quantile.unweighted")
def _unweighted(xp: XP, x: Array, shares: Array, *tables: Array, method: str, omit: bool) -> Array:
    n, shape = x.shape[-1], (*x.shape[:-1], shares.shape[0])
    x, is_nan = _without_nans(xp, x)
    if omit:
        counts = n - xp.count_nonzero(is_nan, axis=-1, keepdims=True)
        valid = counts > 0
    else:
        counts = full((1,), n, x, default_dtype("integral", x))
        valid = ~xp.any(is_nan, axis=-1, keepdims=True)
    if not tables:
        lower, part = _places(xp, cast(counts, dtype_of(shares)), shares, method)
    elif omit:
        rows = xp.reshape(counts, (-1,))
        lower, part = (xp.reshape(xp.take(table, rows, axis=0), shape) for table in tables)
    else:
        lower, part = (table[0, :] for table in tables)
    x, last = xp.sort(x, axis=-1, stable=False), xp.maximum(counts - 1, 0)
    lower = cast(stop_gradient(lower), dtype_of(counts))

    def element(places: Array) -> Array:
        places = xp.minimum(xp.maximum(places, 0), last)
        return xp.take_along_axis(x, xp.broadcast_to(places, shape), axis=-1)

    result = element(lower)
    if method in _INTERPOLATING:
        result = _between(xp, result, element(lower + 1), cast(part, dtype_of(x)))
    return _where_valid(xp, valid, shares, result)


def _between(xp: XP, low: Array, high: Array, part: Array) -> Array:
    """Interpolate from the nearer end. An infinite end wins, unless its weight is zero."""
    finite = xp.isfinite(low) & xp.isfinite(high)
    a, b = xp.where(finite, low, 0.0), xp.where(finite, high, 0.0)
    half = b / 2 - a / 2  # The whole gap could overflow.
    inner = xp.where(part < 0.5, a + half * (2 * part), b - half * (2 - 2 * part))
    return xp.where(finite, inner, xp.where(part == 0, low, low + high))


@portable("extra.quantile.weighted")
def _weighted(xp: XP, x: Array, weights: Array, shares: Array, *, omit: bool) -> Array:
    x, is_nan = _without_nans(xp, x)
    weights = stop_gradient(weights)
    valid = xp.all((weights >= 0) & (omit or ~is_nan), axis=-1, keepdims=True)
    order = xp.argsort(x, axis=-1, stable=False)
    weights = xp.take_along_axis(xp.where(is_nan, 0.0, weights), order, axis=-1)
    sums = xp.cumulative_sum(weights, axis=-1)
    total = sums[..., -1:]
    # In float32, a share that equals a level could round to above it.
    wanted = shares * (1 - 2.0**-22) if dtype_of(shares) == "float32" else shares
    # Bisect for how many elements have a level below each share. The standard's search is for 1-D.
    n = x.shape[-1]
    places = full((*x.shape[:-1], shares.shape[0]), 0, order)
    for bit in reversed(range((n - 1).bit_length())):
        trial = xp.minimum(places + 2**bit, n - 1)
        reached = xp.take_along_axis(sums, trial - 1, axis=-1)
        places = xp.where((reached / total < wanted) | (reached == 0), trial, places)
    result = xp.take_along_axis(x, xp.take_along_axis(order, places, axis=-1), axis=-1)
    return _where_valid(xp, valid & (total > 0) & xp.isfinite(total), shares, result)
