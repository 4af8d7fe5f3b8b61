"""`at`: from a key to the three kinds of update, by a mask, by slices and by rows."""

import math
from functools import partial
from typing import Any

from ctp._backends.lookup import borrower_of, find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BoundsError
from ctp._base.types import Array
from ctp._portable import keys
from ctp._portable.arguments import known
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, require_dtype
from ctp._transfer.moves import transfer
from ctp._transforms.as_numpy import in_range
from ctp.extra._additions import add_to_rows
from ctp.extra._updates import assign, combine, flat_rows, scatter

_DTYPES = {
    "set": _dtypes.ALL,
    **dict.fromkeys(("add", "multiply"), _dtypes.NUMERIC),
    **dict.fromkeys(("minimum", "maximum"), _dtypes.REAL),
}


@public
def at(kit: Toolkit, x: Array, /) -> "_Selector":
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

    An index that is out of range is a `ctp.ShapeError` and an `IndexError`. In a trace and on a
    GPU, where it cannot be read, its update is dropped.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [0, 0, 0])
    >>> ctp.extra.at(x)[ctp.tensor("numpy", [2, 0, 2])].add(5)
    array([ 5,  0, 10])
    >>> ctp.extra.at(x)[::-2].set([1, 2])
    array([2, 0, 1])
    """
    return _Selector(kit, *kit.together(x))


class _Selector:
    def __init__(self, kit: Toolkit, x: Array) -> None:
        self._kit, self._x = kit, x

    def __getitem__(self, key: Any) -> "_Selection":
        return _Selection(self._kit, self._x, key if isinstance(key, tuple) else (key,))

    __iter__ = None  # Or Python would iterate through `__getitem__`, for ever.


class _Selection:
    def __init__(self, kit: Toolkit, x: Array, key: tuple[Any, ...]) -> None:
        self._kit, self._x, self._key = kit, x, key

    def _apply(self, operation: str, values: Any) -> Array:
        update = self._kit.adapter.devices.routed(_update)
        return update(self._kit, self._x, self._key, values, operation)

    def set(self, values: Any, /) -> Array:
        """Replace the elements."""
        return self._apply("set", values)

    def add(self, values: Any, /) -> Array:
        """Add to the elements."""
        return self._apply("add", values)

    def multiply(self, values: Any, /) -> Array:
        """Multiply the elements."""
        return self._apply("multiply", values)

    def min(self, values: Any, /) -> Array:
        """Keep the lesser of each element and its values. A NaN in either wins."""
        return self._apply("minimum", values)

    def max(self, values: Any, /) -> Array:
        """Keep the greater of each element and its values. A NaN in either wins."""
        return self._apply("maximum", values)


def _update(kit: Toolkit, x: Array, key: tuple[Any, ...], values: Any, operation: str) -> Array:
    x, values, *given = kit.together(x, values, *key)
    require_dtype(kit.dtype(x), _DTYPES[operation], "The array")
    shape = kit.shape(x)
    entries, values = keys.parse(kit, tuple(given), shape), kit.assignable(values, x)
    if "mask" in [entry.kind for entry in entries]:
        return _update_by_mask(kit, x, entries, values, operation)
    selection = keys.Selection(entries, shape)
    indices = selection.indices.items()
    signs = tuple([keys.check_range(kit, index, shape[axis], axis) for axis, index in indices])
    if len(values.shape):
        keys.require_fit(kit.shape(values), selection.shape)
    if 0 in selection.shape:
        return kit.xp.asarray(x, copy=True)
    slices = tuple(selection.slices)
    if len(values.shape) or selection.indices:
        values = selection.laid_out(kit.xp, values)
    if not selection.indices:
        return assign(kit, x, values, slices=slices, operation=operation)
    if slices.count(keys.WHOLE) == len(slices):
        return _update_by_indices(kit, x, selection, signs, values, operation)
    part = _update_by_indices(kit, x[(*slices, ...)], selection, signs, values, operation)
    return assign(kit, x, part, slices=slices, operation="set")


def _own(kit: Toolkit, index: Array, dtype: str, x: Array) -> Array:
    """Move an index that is on the host to the backend."""
    if find_adapter(index) is kit.adapter:
        return index
    return transfer(index, kit.adapter, kit.device(x), dtype)


def _update_by_mask(
    kit: Toolkit, x: Array, entries: list[keys.Entry], values: Array, operation: str
) -> Array:
    shape, mask = kit.shape(x), next(entry for entry in entries if entry.kind == "mask")
    for entry in entries:
        is_whole = entry.kind == "slice" and keys.is_whole(entry.value, shape[entry.axes[0]])
        if not (entry is mask or entry.kind == "ellipsis" or is_whole):
            raise BoundsError("Beside a mask, a key can hold only `:` and `...`. Use xp.nonzero.")
    after = shape[mask.axes.stop :]
    keys.require_fit(kit.shape(values), after, "With a mask, the value is a scalar.")
    if 0 in mask.value.shape:
        return kit.xp.asarray(x, copy=True)
    where = _own(kit, mask.value, "bool", x)[(..., *[None] * len(after))]
    return _masked(kit, x, where, values, operation=operation)


@portable("extra.at.mask")
def _masked(kit: Toolkit, x: Array, mask: Array, values: Array, *, operation: str) -> Array:
    xp = kit.xp
    if len(values.shape) > len(x.shape):
        values = xp.squeeze(values, axis=tuple(range(len(values.shape) - len(x.shape))))
    return xp.where(mask, combine(xp, operation, x, values), x)


def _update_by_indices(
    kit: Toolkit,
    x: Array,
    selection: keys.Selection,
    signs: tuple[bool | None, ...],
    values: Array,
    operation: str,
) -> Array:
    """Bring the axes of the index arrays to the front, and join them into one of rows."""
    xp, dtype, shape = kit.xp, kit.dtype(x), known(kit.shape(x), "at")
    axes, integer = list(selection.indices), kit.default_dtype("integral", x)
    order = (*axes, *[a for a in range(len(shape)) if a not in axes])
    lengths, rest = [shape[a] for a in axes], [shape[a] for a in order[len(axes) :]]
    indices = [_own(kit, index, integer, x) for index in selection.indices.values()]
    if None in signs and borrower_of(kit.adapter) is not kit.adapter:
        indices = list(map(in_range, indices, lengths))
    rows = flat_rows(kit, *indices, lengths=tuple(lengths), signs=signs)
    rank, own = len(selection.indexed), kit.shape(values)
    if rank != 1:
        if math.prod(own[:rank]) != 1:
            values = xp.broadcast_to(values, known((*selection.indexed, *own[rank:]), "at"))
        values = xp.reshape(values, (math.prod(values.shape[:rank]), *own[rank:]))
    moved = order != tuple(range(len(shape)))
    x = xp.permute_dims(x, order) if moved else x
    x = xp.reshape(x, (math.prod(lengths), *rest)) if len(lengths) > 1 else x
    x, values = kit.widened(x), kit.widened(values)
    update = add_to_rows if operation == "add" else partial(scatter, operation=operation)
    x = update(kit, x, rows, values, drops=None in signs)
    x = xp.reshape(x, (*lengths, *rest)) if len(lengths) > 1 else x
    x = xp.permute_dims(x, tuple(map(order.index, range(len(shape))))) if moved else x
    return kit.cast(x, dtype)
