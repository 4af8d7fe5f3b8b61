"""Steps of `ctp.extra` that several libraries share."""

from collections.abc import Callable, Mapping

from ctp._base.types import XP, Array
from ctp._portable.arrays import device_keyword
from ctp._seam.table import Function, Row, native

OWN_KERNEL = "The library has a kernel for it."
#: `update(x, rows, values, operation)`, for rows that are in range. It leaves `x` as it is.
Update = Callable[[Array, Array, Array, str], Array]


def rows_for(functions: Mapping[str, Function]) -> dict[str, Row]:
    """Return the rows for steps that the library's own kernels do."""
    return {name: native(function, OWN_KERNEL) for name, function in functions.items()}


def replace_slices(xp: XP, x: Array, values: Array, *, slices: tuple[slice, ...]) -> Array:
    result = xp.asarray(x, copy=True)
    result[slices] = values
    return result


def scatter(
    xp: XP, update: Update, x: Array, rows: Array, values: Array, *, operation: str, drops: bool
) -> Array:
    """For a kernel that trusts its indices, and sets repeated ones in any order."""
    length, count = x.shape[0], rows.shape[0]
    if operation == "set" and count > 1:
        turns = xp.arange(count, dtype=xp.int32 if count < 2**31 else xp.int64, **device_keyword(x))
        none = xp.zeros((length + 1,), dtype=turns.dtype, **device_keyword(x))
        last = update(none, rows, turns, "maximum")
        rows, drops = xp.where(last[rows] == turns, rows, length), True
    if not drops:
        return update(x, rows, values, operation)
    # A spare row takes the updates that are left out.
    return update(xp.concat([x, x[:1]]), rows, values, operation)[:length]


def select(argpartition: Callable[..., Array], x: Array, *, k: int, largest: bool) -> Array:
    """For a partition that counts NaN as the largest."""
    start = x.shape[-1] - k if largest else 0
    return argpartition(x, start if largest else k - 1, axis=-1)[..., start : start + k]


def strided_windows(as_strided: Function, x: Array, *, axis: int, size: int, step: int) -> Array:
    """For NumPy's kind of `as_strided`."""
    shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return as_strided(x, tuple(shape), tuple(strides))
