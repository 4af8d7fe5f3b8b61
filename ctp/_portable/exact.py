"""Searching, subtracting and dividing operands, without changing either first.

Libraries convert both to a common dtype, which may round or wrap one: in float32, 2**24 + 1 equals
2**24, and a timestamp loses two minutes.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array
from ctp._portable import nested
from ctp._portable.toolkit import Toolkit, as_option, is_array

ROUNDS = "It rounds or wraps operands of two dtypes."
OFF_BY_ONE = "A large quotient can be off by one."


def common_dtype(kit: Toolkit, x1: Array, x2: Array) -> str | None:
    """Return a dtype that holds every value of both arrays, if their device has one."""
    first, second = kit.dtype(x1), kit.dtype(x2)
    for dtype in _dtypes.holding(first, second):
        if dtype in (first, second) or kit.holds(dtype, x1):
            return dtype
    return None


def nearest_in(kit: Toolkit, x: Array, dtype: str) -> tuple[Array, Array, Array]:
    """Return neighbours of real numbers in `dtype`; and which are above `x`, and which below.

    One of the two dtypes is an integer. A NaN counts as larger than every integer.
    """
    xp, x, own = kit.xp, kit.widened(kit.stop_gradient(x)), kit.dtype(x)
    if dtype not in _dtypes.INTEGER:
        nearest = kit.cast(x, dtype)
        back, too_low, too_high = nearest_in(kit, nearest, own)
        return nearest, too_high | (back > x), too_low | (back < x)
    low, high = _dtypes.INTEGER_RANGE[dtype]
    if own in _dtypes.INTEGER:
        ends = _dtypes.INTEGER_RANGE[own]
        inside = xp.clip(x, max(low, ends[0]), min(high, ends[1]))
        return kit.cast(inside, dtype), inside > x, inside < x
    under, over = x < float(low), ~(x < float(high + 1))
    whole = xp.trunc(xp.where(under | over, 0.0, x))
    nearest = xp.where(under, kit.constant(low, dtype, x), kit.cast(whole, dtype))
    return xp.where(over, kit.constant(high, dtype, x), nearest), whole > x, over | (whole < x)


def is_within(kit: Toolkit, x: Array, limit: float) -> bool:
    """Tell whether a cheap look shows that no element of real numbers is larger in size."""
    if not kit.is_readable(x) or (values := kit.values_of(x)) is None:
        return False
    if values.dtype.kind == "i":  # If none is negative, one pass is enough.
        largest = values.view(values.dtype.str.replace("i", "u")).max(initial=0).item()
        if largest <= np.iinfo(values.dtype).max:
            return bool(largest <= limit)
    return bool(-limit <= values.min(initial=0).item() and values.max(initial=0).item() <= limit)


def may_round(kit: Toolkit, x: Any, dtype: str) -> bool:
    """Tell whether an operand has integers that a real floating dtype is not known to hold."""
    if not is_array(x):
        # A data frame turns its columns of integers into floats, if it has others.
        columns = getattr(x, "dtypes", ()) if len(getattr(x, "shape", ())) == 2 else ()
        kinds = (int, float) if any("int" in str(d).lower() for d in columns) else (int,)
        numbers = [n for n in nested.contents(as_option(x))[0] if type(n) in kinds]
        return any(2**24 < abs(n) < math.inf and floor_in(n, dtype) != n for n in numbers)
    if kit.dtype(x) not in _dtypes.INTEGER or _dtypes.holds(dtype, kit.dtype(x)):
        return False
    if (values := kit.values_of(x)) is None:
        return True
    with np.errstate(invalid="ignore"):
        return bool((values.astype(dtype).astype(values.dtype) != values).any())


def as_floats(kit: Toolkit, *operands: Any, rounds_to_double: bool) -> tuple[list[Array], str]:
    """Return the operands in a floating dtype that holds their integers, and the result's dtype.

    If the device has none, that is an error, or in a trace gives NaN. With `rounds_to_double`, an
    integer may be rounded to float64.
    """
    given = kit.together(*operands)
    dtype, like = kit.common_dtype(*given, floating=True), next(filter(is_array, given))
    working = _dtypes.promote(dtype, "float32")
    if any(may_round(kit, x, _dtypes.REAL_PART[working]) for x in given):
        working = kit.widest(working, like)
    real, arrays = _dtypes.REAL_PART[working], [kit.converted(x, working, like) for x in given]
    for place, x in enumerate(given):
        if not (rounds_to_double and real == "float64") and may_round(kit, x, real):
            if not is_array(x) or kit.values_of(x) is not None:
                raise DTypeError(
                    f"{real} would round these integers. Subtract an origin from them."
                )
            _, raised, lowered = nearest_in(kit, x, real)
            arrays[place] = kit.xp.where(raised | lowered, math.nan, arrays[place])
    return arrays, dtype


def floor_in(value: float, dtype: str) -> Any:
    """Return the largest value of a real dtype that is at most a Python number, or `None`."""
    if dtype in _dtypes.INTEGER:
        low, high = _dtypes.INTEGER_RANGE[dtype]
        return None if value < low else math.floor(value) if value < high else high
    largest = _dtypes.largest(dtype)
    if not abs(value) <= largest:
        is_held = value != value or abs(value) == math.inf
        return value if is_held else largest if value > 0 else -math.inf
    size = max(2.0 ** (math.frexp(value)[1] - 1), _dtypes.smallest_normal(dtype))
    spacing = size * _dtypes.epsilon(dtype)
    return float(value - value % (int(spacing) if spacing >= 1 else spacing))


def ceil_in(value: float, dtype: str) -> Any:
    """Return the least value of a real dtype that is at least a Python number, or `None`."""
    if dtype in _dtypes.INTEGER:
        low, high = _dtypes.INTEGER_RANGE[dtype]
        return None if value > high else math.ceil(value) if value > low else low
    return -floor_in(-value, dtype)


def searchsorted(
    kit: Toolkit, search: Callable[[Array, Array, str], Array], table: Array, values: Any, side: str
) -> Array:
    """Place values in a table, given a `search(table, values, side)` for arrays of one dtype."""
    if side not in ("left", "right"):
        raise ValueError(f"side= is 'left' or 'right', not {side!r}.")
    table = kit.cast(table, "uint8") if kit.dtype(table) == "bool" else table
    dtype = kit.dtype(table)
    if not hasattr(values, "dtype"):
        if dtype in _dtypes.REAL and (floor := floor_in(values, dtype)) != values:
            lowest = _dtypes.INTEGER_RANGE.get(dtype, (None,))[0]
            is_nan = floor != floor
            values, side = (
                (lowest, "left") if floor is None else (floor, side if is_nan else "right")
            )
        values = kit.constant(values, dtype, table)
    if common := common_dtype(kit, table, values):
        return search(kit.cast(table, common), kit.cast(values, common), side)
    table = kit.widened(table)
    nearest, raised, lowered = nearest_in(kit, values, kit.dtype(table))
    left, right = search(table, nearest, "left"), search(table, nearest, "right")
    return kit.xp.where(raised if side == "right" else ~lowered, left, right)


def isin(
    kit: Toolkit,
    find: Callable[[Array, Array], Array],
    x1: Any,
    x2: Any,
    /,
    *,
    invert: bool = False,
) -> Array:
    """Tell which elements of `x1` are in `x2`, given a `find` that does so within one dtype."""
    x1, x2 = (x if getattr(x, "ndim", 0) else _number_or_own(kit, x) for x in (x1, x2))
    xp, like = kit.xp, x1 if hasattr(x1, "dtype") else x2
    x1, x2 = _beside(kit, x1, like), _beside(kit, x2, like)
    if common := common_dtype(kit, x1, x2):
        found = find(kit.cast(x1, common), kit.cast(x2, common))
    else:
        x1, x2 = (real_or_nan(kit, kit.widened(x)) for x in (x1, x2))
        x1, raised, lowered = nearest_in(kit, x1, kit.dtype(x2))
        found = xp.logical_and(find(x1, x2), ~(raised | lowered))
    return ~found if invert else found


def _number_or_own(kit: Toolkit, x: Any) -> Any:
    return x if kit.adapter.memory.is_numpy else as_option(x)


def _beside(kit: Toolkit, value: Any, like: Array) -> Array:
    """Return a Python scalar as an array. One that equals no element of `like` becomes NaN."""
    if hasattr(value, "dtype"):
        return value
    dtype = "uint8" if kit.dtype(like) == "bool" else kit.dtype(like)
    if dtype in _dtypes.REAL and isinstance(value, complex):
        value = value.real if value.imag == 0 else math.nan
    # As the standard says, a float takes the dtype of floats.
    if dtype in _dtypes.INTEGER or isinstance(value, int):
        if floor_in(value, _dtypes.REAL_PART.get(dtype, dtype)) != value:
            return kit.constant(math.nan, "float32", like)
        return kit.constant(value, dtype, like)
    return kit.xp.asarray(value, dtype=like.dtype, device=kit.device(like))


def real_or_nan(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    return xp.where(xp.imag(x) == 0, xp.real(x), math.nan) if kit.dtype(x) in _dtypes.COMPLEX else x


def _digits(kit: Toolkit, x: Array, dtype: str) -> list[Array]:
    """Cut integers into terms that float32 or float64 holds exactly, the largest first."""
    terms = []
    for bits in reversed(range(0, _dtypes.BITS[kit.dtype(x)], _dtypes.BITS[dtype] // 2)):
        rest = kit.xp.bitwise_and(x, 2**bits - 1) if bits else None
        terms.append(kit.cast(x if rest is None else x ^ rest, dtype))
        x = rest
    return terms


def split(kit: Toolkit, x: Any, dtype: str) -> tuple[Any, Any]:
    """Return real numbers rounded to float32 or float64, and what the rounding has taken away."""
    if type(x) in (int, float):
        head = floor_in(x, dtype)
        return (head, float(x - type(x)(head))) if math.isfinite(head) else (head, 0.0)
    head = kit.cast(x, dtype)
    if kit.dtype(x) in _dtypes.FLOATING or _dtypes.holds(dtype, kit.dtype(x)):
        return head, 0.0
    first, *others = _digits(kit, x, dtype)
    return head, reduce(kit.xp.add, others, first - head)


def difference(kit: Toolkit, x1: Any, x2: Any, dtype: str) -> Array:
    """Return `x1 - x2` of real numbers in float32 or float64, with neither rounded before."""
    xp, names = kit.xp, [kit.dtype(x) if hasattr(x, "dtype") else "float64" for x in (x1, x2)]
    if all(hasattr(x, "dtype") for x in (x1, x2)) and (common := common_dtype(kit, x1, x2)):
        if _dtypes.holds(dtype, common):
            return xp.subtract(kit.cast(x1, dtype), kit.cast(x2, dtype))
        x1, x2 = kit.cast(x1, common), kit.cast(x2, common)
        if common in _dtypes.FLOATING:
            return kit.cast(xp.subtract(x1, x2), dtype)
        return reduce(xp.add, map(xp.subtract, _digits(kit, x1, dtype), _digits(kit, x2, dtype)))
    if dtype == "float32" and "float64" in names and all(hasattr(x, "dtype") for x in (x1, x2)):
        return kit.cast(difference(kit, x1, x2, "float64"), dtype)
    (head1, tail1), (head2, tail2) = split(kit, x1, dtype), split(kit, x2, dtype)
    return xp.subtract(head1, head2) + (tail1 - tail2)


def floor_of_quotient(kit: Toolkit, x1: Array, x2: Array) -> Array:
    """Floor the exact quotient of floats. A division may round it up to an integer."""
    xp, x1, x2 = kit.xp, kit.stop_gradient(x1), kit.stop_gradient(x2)
    quotient = xp.divide(x1, x2)
    floor = xp.floor(quotient)
    whole = floor == quotient
    # A remainder is slow, except that of 0.
    rest = xp.remainder(xp.where(whole, x1, 0.0), x2)
    return floor - kit.cast(whole & (xp.divide(rest, x2) > 0.5), kit.dtype(floor))


def floor_divide(
    kit: Toolkit, native: Callable[..., Array], x1: Any, x2: Any, /, *args: Any, **kwargs: Any
) -> Array:
    """Mend Python's method, which rounds twice, so that a large quotient can be off by one."""
    xp = kit.xp
    places = {k: kwargs.pop(k) for k in ("out", "where") if k in kwargs}
    if args or places:
        with np.errstate(all="ignore" if "where" in places else None):
            result = floor_divide(kit, native, x1, x2, **kwargs)
        return kit.adapter.arrays.deliver(result, *args, **kwargs, **places)
    rough = native(x1, x2, **kwargs)
    if not is_array(rough) or rough.dtype not in (xp.float32, xp.float64):
        return rough
    dtype = kit.dtype(rough)
    if is_within(kit, rough, least := 1 / 8 / _dtypes.epsilon(dtype)):
        return rough
    size = xp.abs(rough)
    in_doubt = (size > least) & (size < 3 / _dtypes.epsilon(dtype))
    if kit.is_readable(rough) and not xp.any(in_doubt):
        return rough
    x1, x2 = (xp.where(in_doubt, kit.converted(x, dtype, rough), 1.0) for x in (x1, x2))
    return xp.where(in_doubt, floor_of_quotient(kit, x1, x2), rough)
