"""`quantile` and `median`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import XP, Array, Axes
from ctp._portable import arguments, nested
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, as_option, is_array, require_dtype
from ctp._transfer.moves import transfer

_AVERAGED = "averaged_inverted_cdf"
_INTERPOLATING = ("linear", "midpoint", _AVERAGED)
_METHODS = (*_INTERPOLATING, "lower", "higher", "nearest", "inverted_cdf")
#: The most places that are worked out on the host, for a device with no double precision.
_LARGEST_TABLE = 2**22


@public
def median(
    kit: Toolkit,
    x: Array,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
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


@public
def quantile(
    kit: Toolkit,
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
    method : {"linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", \
"averaged_inverted_cdf"}
        As in NumPy. Only "linear", "midpoint" and the last turn integers into floats.
    weights : array, optional
        For the last two methods: none negative, with the shape of `x` or the sizes of its `axis`.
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
    x, q, weights = kit.together(*kit.together(x), as_option(q), weights)
    require_dtype(kit.dtype(x), (*_dtypes.BOOL, *_dtypes.REAL))
    arguments.choice(method, "method=", _METHODS)
    omit = arguments.choice(nan_policy, "nan_policy=", ("propagate", "omit")) == "omit"
    axes, xp = arguments.axes_of(axis, len(x.shape)), kit.xp
    shares, q_shape = _shares(kit, q, x)
    if weights is not None:
        weights = _flattened(kit, _weights(kit, weights, x, axes, method), axes)
    dtype = kit.dtype(x)
    if dtype == "bool" or (dtype in _dtypes.INTEGER and method in _INTERPOLATING):
        dtype = kit.default_dtype("real floating", x)
    flat = _flattened(kit, kit.widened(kit.cast(x, dtype)), axes)
    if flat.shape[-1] == 0 and dtype in _dtypes.INTEGER:
        raise ShapeError(f"No integer is a quantile of no elements: shape {kit.shape(x)}.")
    if weights is not None and dtype in _dtypes.INTEGER:
        totals = kit.adapter.transforms.checked(
            xp.sum(weights, axis=-1, keepdims=True), _check_totals
        )
        weights = xp.where(totals > 0, weights, 0.0)  # A lazy check runs only if it is needed.
    given = (shares, None) if is_array(shares) else (None, shares)
    result = _quantile(kit, flat, weights, given[0], q=given[1], method=method, omit=omit)
    result = xp.moveaxis(kit.cast(result, dtype), -1, 0)
    if len(q_shape) != 1:
        result = xp.reshape(result, (*q_shape, *result.shape[1:])) if q_shape else result[0, ...]
    for a in sorted(axes) if keepdims else ():
        result = xp.expand_dims(result, axis=len(q_shape) + a)
    return result


def _shares(kit: Toolkit, q: Any, x: Array) -> tuple[Any, tuple[int, ...]]:
    """Return `q` as a vector or a tuple of floats, and its shape."""
    if is_array(q):
        require_dtype(kit.dtype(q), _dtypes.REAL, "q")
        shape = arguments.known(kit.shape(q), "quantile")
        shares = kit.xp.reshape(kit.cast(q, kit.widest("float32", x)), (math.prod(shape),))
    else:
        host = nested.tensor_from(resolve("numpy")._adapter, q, "float64", None)
        shares, shape = tuple(host.ravel().tolist()), host.shape
    if is_array(shares):
        return kit.adapter.transforms.checked(shares, _check_shares), shape
    _check_shares(np.array(shares))
    return shares, shape


def _check_shares(shares: Any) -> None:
    if (wrong := shares[~((shares >= 0) & (shares <= 1))]).size:
        raise ArgumentError(f"q holds shares from 0 to 1, not {wrong[0]}.")


def _check_weights(weights: Any) -> None:
    if not np.all((weights >= 0) & (weights < math.inf)):
        raise ArgumentError("The weights must be finite, and none negative.")


def _check_totals(totals: Any) -> None:
    if not np.all(totals):
        raise ArgumentError("No integer is a quantile of elements whose weights are all 0.")


def _weights(kit: Toolkit, weights: Any, x: Array, axes: tuple[int, ...], method: str) -> Array:
    xp = kit.xp
    if method not in ("inverted_cdf", _AVERAGED):
        raise ArgumentError(
            f"weights= needs method='inverted_cdf' or {_AVERAGED!r}, not {method!r}."
        )
    dtype, shape = kit.widest("float32", x), kit.shape(x)
    if is_array(weights):
        require_dtype(kit.dtype(weights), (*_dtypes.BOOL, *_dtypes.REAL), "The weights")
        weights = kit.adapter.transforms.checked(kit.cast(weights, dtype), _check_weights)
    else:
        weights, given = kit.constant(weights, dtype, x), weights
        _check_weights(np.asarray(given))
    own = kit.shape(weights)
    if len(own) == len(shape) and not any(map(arguments.differ, own, shape)):
        return weights
    if own != tuple(shape[a] for a in axes):
        raise ShapeError(f"Weights of shape {own} fit neither shape {shape} nor its axes {axes}.")
    weights = xp.permute_dims(weights, tuple(map(axes.index, sorted(axes))))
    spread = tuple(slice(None) if a in axes else None for a in range(len(shape)))
    return xp.broadcast_to(weights[spread], arguments.known(shape, "quantile"))


def _flattened(kit: Toolkit, x: Array, axes: tuple[int, ...]) -> Array:
    """Join the axes into a last one."""
    xp = kit.xp
    shape = kit.shape(x)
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
    kit: Toolkit,
    x: Array,
    weights: Array | None,
    shares: Array | None,
    *,
    q: tuple[float, ...] | None,
    method: str,
    omit: bool,
) -> Array:
    """Replace the last axis by one for the shares, which are either an array or `q`."""
    n, precise = x.shape[-1], kit.widest("float32", x)
    omit = omit and kit.dtype(x) in _dtypes.FLOATING
    if shares is None:  # A GPU fills in a single number, and would wait for an upload.
        shares = (
            kit.full((1,), q[0], x, precise) if q and len(q) == 1 else kit.constant(q, precise, x)
        )
    shares = kit.cast(shares, precise)
    if 0 in x.shape or shares.shape[0] == 0:
        return kit.full((*x.shape[:-1], shares.shape[0]), math.nan if n == 0 else 0, x)
    if weights is not None:
        weights = kit.cast(weights, precise)
        return _weighted(kit, x, weights, shares, omit=omit, averages=method == _AVERAGED)
    places = None
    if precise == "float32" and q and (not omit or n * len(q) <= _LARGEST_TABLE):
        # In float32 a place may round to the other side of a whole number than it does in NumPy.
        counts = np.arange(n + 1.0)[:, None] if omit else np.array([[float(n)]])
        lower, part = _places(np, counts, np.array(q), method)
        tables = lower.astype("int32"), part.astype("float32")
        places = [transfer(table, kit.adapter, kit.device(x)) for table in tables]
    return _unweighted(kit, x, shares, *places or (), method=method, omit=omit)


def _places(xp: XP, counts: Array, shares: Array, method: str) -> tuple[Array, Array]:
    """Return the place among sorted elements of each share, as a whole number and a fraction."""
    if method == _AVERAGED:
        exact = counts * shares
        is_between = (exact == xp.ceil(exact)) & (exact > 0)
        return xp.maximum(xp.ceil(exact) - 1, 0.0), xp.astype(is_between, exact.dtype) / 2
    exact = counts * shares - 1 if method == "inverted_cdf" else (counts - 1) * shares
    rounding = {"higher": xp.ceil, "inverted_cdf": xp.ceil, "nearest": xp.round}
    lower = xp.maximum(rounding.get(method, xp.floor)(exact), 0.0)
    return lower, xp.ceil(exact - lower) / 2 if method == "midpoint" else exact - lower


def _without_nans(kit: Toolkit, x: Array) -> tuple[Array, Array]:
    """Return `x` with infinity for NaN, which then sorts last in any library; and where that is."""
    xp = kit.xp
    is_nan = xp.isnan(x)
    return xp.where(is_nan, math.inf, x) if kit.dtype(x) in _dtypes.FLOATING else x, is_nan


def _where_valid(kit: Toolkit, valid: Array, shares: Array, result: Array) -> Array:
    if kit.dtype(result) not in _dtypes.FLOATING:
        return result
    return kit.xp.where(valid & (shares >= 0) & (shares <= 1), result, math.nan)


@portable("extra.quantile.unweighted")
def _unweighted(
    kit: Toolkit, x: Array, shares: Array, *tables: Array, method: str, omit: bool
) -> Array:
    xp = kit.xp
    n, shape = x.shape[-1], (*x.shape[:-1], shares.shape[0])
    x, is_nan = _without_nans(kit, x)
    if omit or kit.shape(x)[-1] is None:
        counts = xp.count_nonzero(~is_nan, axis=-1, keepdims=True)
        valid = (counts > 0) & (omit or ~xp.any(is_nan, axis=-1, keepdims=True))
    else:
        counts = kit.full((1,), n, x, kit.default_dtype("integral", x))
        valid = ~xp.any(is_nan, axis=-1, keepdims=True)
    if not tables:
        lower, part = _places(xp, kit.cast(counts, kit.dtype(shares)), shares, method)
    elif omit:
        rows = xp.reshape(counts, (-1,))
        lower, part = (xp.reshape(xp.take(table, rows, axis=0), shape) for table in tables)
    else:
        lower, part = (table[0, :] for table in tables)
    lower, last = kit.cast(kit.stop_gradient(lower), kit.dtype(counts)), xp.maximum(counts - 1, 0)
    places = [lower, lower + 1] if method in _INTERPOLATING else [lower]
    places = [xp.broadcast_to(xp.minimum(xp.maximum(p, 0), last), shape) for p in places]
    result = _ranked(kit, x, xp.concat(places, axis=-1))
    if method in _INTERPOLATING:
        low, high = result[..., : shape[-1]], result[..., shape[-1] :]
        result = _between(xp, low, high, kit.cast(part, kit.dtype(x)))
    return _where_valid(kit, valid, shares, result)


@portable("extra.quantile.ranked")
def _ranked(kit: Toolkit, x: Array, places: Array) -> Array:
    return kit.xp.take_along_axis(kit.xp.sort(x, axis=-1, stable=False), places, axis=-1)


def _between(xp: XP, low: Array, high: Array, part: Array) -> Array:
    """Interpolate from the nearer end. An infinite end wins, unless its weight is zero."""
    finite = xp.isfinite(low) & xp.isfinite(high)
    a, b = xp.where(finite, low, 0.0), xp.where(finite, high, 0.0)
    half = b / 2 - a / 2  # The whole gap could overflow.
    inner = xp.where(part < 0.5, a + half * (2 * part), b - half * (2 - 2 * part))
    return xp.where(finite, inner, xp.where(part == 0, low, low + high))


@portable("extra.quantile.weighted")
def _weighted(
    kit: Toolkit, x: Array, weights: Array, shares: Array, *, omit: bool, averages: bool
) -> Array:
    xp = kit.xp
    x, is_nan = _without_nans(kit, x)
    weights = kit.stop_gradient(weights)
    valid = xp.all((weights >= 0) & (omit or ~is_nan), axis=-1, keepdims=True)
    weights = xp.where(is_nan, 0.0, weights)
    total = xp.sum(weights, axis=-1, keepdims=True)
    # In float32, a share that equals a level could round to above it.
    slack = 2.0**-22 * (kit.dtype(shares) == "float32")
    if averages:
        # As in scikit-learn: if a level is met exactly, the next element with weight counts too.
        above = shares * (1 + max(slack, 2.0**-51)) + _dtypes.smallest_normal("float32")
        both = xp.concat([shares * (1 - slack), above])
        found = _reaching(kit, x, weights, both, is_short=_is_below_weight)
        low, high = found[..., : shares.shape[0]], found[..., shares.shape[0] :]
        result = _between(xp, low, high, xp.full_like(low, 0.5))
    else:
        result = _reaching(kit, x, weights, shares * (1 - slack), is_short=_is_below_share)
    if slack:  # A float32 total may have lost the last weights.
        counted = xp.where(weights > 0, x, xp.min(x, axis=-1, keepdims=True))
        result = xp.where(shares == 1, xp.max(counted, axis=-1, keepdims=True), result)
    return _where_valid(kit, valid & (total > 0) & xp.isfinite(total), shares, result)


# NumPy divides the weights, and scikit-learn multiplies the share. Each rounds in its own way.


def _is_below_share(reached: Array, total: Array, shares: Array) -> Array:
    return (reached / total < shares) | (reached == 0)


def _is_below_weight(reached: Array, total: Array, shares: Array) -> Array:
    return ((reached < shares * total) & (reached < total)) | (reached == 0)


@portable("extra.quantile.reaching")
def _reaching(
    kit: Toolkit, x: Array, weights: Array, shares: Array, *, is_short: Callable[..., Array]
) -> Array:
    """Return for each share the first element, in order, whose running weight reaches it."""
    xp, n = kit.xp, x.shape[-1]
    order = xp.argsort(x, axis=-1, stable=False)
    sums = xp.cumulative_sum(xp.take_along_axis(weights, order, axis=-1), axis=-1)
    # By bisection, as the standard's search is only for vectors.
    places = kit.full((*x.shape[:-1], shares.shape[0]), 0, order)
    for bit in reversed(range((n - 1).bit_length())):
        trial = xp.minimum(places + 2**bit, n - 1)
        reached = xp.take_along_axis(sums, trial - 1, axis=-1)
        places = xp.where(is_short(reached, sums[..., -1:], shares), trial, places)
    return xp.take_along_axis(x, xp.take_along_axis(order, places, axis=-1), axis=-1)
