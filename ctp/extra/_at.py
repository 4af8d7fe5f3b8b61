"""`at`: from a key to the three kinds of update, by a mask, by slices and by rows."""

import math
from typing import Any

from ctp._backends.lookup import adapter_of
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import XP, Array
from ctp._extensions.arguments import Shape, broadcast, known
from ctp._extensions.dispatch import on_its_device, portable
from ctp._extensions.operands import (
    assignable,
    cast,
    dtype_of,
    require_dtype,
    shape_of,
    together,
    widened,
)
from ctp.extra._keys import Key, flat_rows, parse
from ctp.extra._updates import assign, combine, scatter


def at(x: Array, /) -> "_Selector":
    """Update elements of an array, and return the result as a new array.

    `at(x)[key]` has the methods `set`, `add`, `multiply`, `min` and `max`. Each takes values that
    broadcast to the shape of `x[key]`, and returns an array with the shape and dtype of `x`.

    Parameters
    ----------
    x : array
        It is never changed.

    Notes
    -----
    The key holds integers, slices, `...`, `None` and integer arrays, as in NumPy; or a mask,
    whose value is then a scalar. Repeated indices accumulate, and with `set` the last one wins.

    An index that is out of range is a `ctp.ShapeError` and an `IndexError`. Where it cannot be read
    cheaply (in a trace, on a GPU and on MLX), its update is dropped.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [0, 0, 0])
    >>> ctp.extra.at(x)[ctp.tensor("numpy", [2, 0, 2])].add(5)
    array([ 5,  0, 10])
    >>> ctp.extra.at(x)[::-2].set([1, 2])
    array([2, 0, 1])
    """
    return _Selector(*together(x))


class _Selector:
    def __init__(self, x: Array) -> None:
        self._x = x

    def __getitem__(self, key: Any) -> "_Selection":
        return _Selection(self._x, key if isinstance(key, tuple) else (key,))

    __iter__ = None  # Or Python would iterate through `__getitem__`, for ever.


class _Selection:
    def __init__(self, x: Array, key: tuple[Any, ...]) -> None:
        self._x, self._key = x, key

    def set(self, values: Any, /) -> Array:
        """Replace the elements."""
        return _update(self._x, self._key, values, "set", _dtypes.ALL)

    def add(self, values: Any, /) -> Array:
        """Add to the elements."""
        return _update(self._x, self._key, values, "add", _dtypes.NUMERIC)

    def multiply(self, values: Any, /) -> Array:
        """Multiply the elements."""
        return _update(self._x, self._key, values, "multiply", _dtypes.NUMERIC)

    def min(self, values: Any, /) -> Array:
        """Keep the lesser of each element and its values. A NaN in either wins."""
        return _update(self._x, self._key, values, "minimum", _dtypes.REAL)

    def max(self, values: Any, /) -> Array:
        """Keep the greater of each element and its values. A NaN in either wins."""
        return _update(self._x, self._key, values, "maximum", _dtypes.REAL)


@on_its_device
def _update(
    x: Array, key_entries: Any, values: Any, operation: str, dtypes: tuple[str, ...]
) -> Array:
    x, values, *entries = together(x, values, *key_entries)
    dtype, xp = dtype_of(x), adapter_of(x).xp
    require_dtype(dtype, dtypes, "The array")
    key, values = parse(x, entries), assignable(values, x)
    if key.mask is not None:
        _require_fit(values, key.shape, "With a mask, the value is a scalar.")
        return _masked(x, key.mask, values, operation=operation)
    _require_fit(values, key.shape)
    if 0 in key.shape:
        return xp.asarray(x, copy=True)
    values = _laid_out(xp, values, key)
    if not key.indices:
        return assign(x, values, ranges=key.ranges, operation=operation)
    if all(r is None for r in key.ranges):
        return _indexed(xp, x, values, key, operation)
    part = x[(*[slice(None) if r is None else slice(*r) for r in key.ranges], ...)]
    part = _indexed(xp, part, values, key, operation)
    return assign(x, part, ranges=key.ranges, operation="set")


def _require_fit(values: Array, shape: Shape, hint: str = "") -> None:
    given = shape_of(values)
    padded = (1,) * (len(given) - len(shape)) + shape
    pairs = zip(given[::-1], padded[::-1], strict=False)
    if not all(m in (1, n) or None in (m, n) for m, n in pairs):
        raise ShapeError(f"Values of shape {given} do not fit a selection of shape {shape}. {hint}")


def _laid_out(xp: XP, values: Array, key: Key) -> Array:
    """Give the values the axes of the index arrays, and then one for each other axis of `x`."""
    if len(values.shape) > len(key.shape):
        values = xp.squeeze(values, axis=tuple(range(len(values.shape) - len(key.shape))))
    if missing := len(key.shape) - len(values.shape):
        values = values[(*[None] * missing, ...)]
    if key.flipped:
        values = xp.flip(values, axis=key.flipped)
    if key.order != tuple(range(len(key.shape))):
        values = xp.permute_dims(values, (*key.added, *key.order))
        values = values[(*[0] * len(key.added), ...)]
    return values


@portable("extra.at.mask")
def _masked(xp: XP, x: Array, mask: Array, values: Array, *, operation: str) -> Array:
    if len(values.shape) > len(x.shape):
        values = xp.squeeze(values, axis=tuple(range(len(values.shape) - len(x.shape))))
    return xp.where(mask, combine(xp, operation, x, values), x)


def _indexed(xp: XP, x: Array, values: Array, key: Key, operation: str) -> Array:
    """Update by index arrays: bring their axes to the front, and join them into one of rows."""
    dtype, shape = dtype_of(x), known(shape_of(x), "at")
    order = (*key.indices, *[a for a in range(len(shape)) if a not in key.indices])
    lengths, rest = [shape[a] for a in key.indices], [shape[a] for a in order[len(key.indices) :]]
    rows = flat_rows(*key.indices.values(), lengths=tuple(lengths), signs=key.signs)
    rank, own = len(values.shape) - len(rest), shape_of(values)
    if rank != 1:
        indexed = broadcast(*map(shape_of, key.indices.values()))
        if math.prod(own[:rank]) != 1:
            values = xp.broadcast_to(values, known((*indexed, *own[rank:]), "at"))
        values = xp.reshape(values, (math.prod(values.shape[:rank]), *own[rank:]))
    moved = order != tuple(range(len(shape)))
    x = xp.permute_dims(x, order) if moved else x
    x = xp.reshape(x, (math.prod(lengths), *rest)) if len(lengths) > 1 else x
    x = scatter(widened(x), rows, widened(values), operation=operation, drops=None in key.signs)
    x = xp.reshape(x, (*lengths, *rest)) if len(lengths) > 1 else x
    return cast(
        xp.permute_dims(x, tuple(map(order.index, range(len(shape))))) if moved else x, dtype
    )
