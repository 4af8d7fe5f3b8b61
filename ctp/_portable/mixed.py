"""Corrections of the elementwise functions, for operands of two dtypes. See `exact` for why."""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array
from ctp._portable import exact, ranges, refusals
from ctp._portable.toolkit import Toolkit, is_array
from ctp._seam.table import Function, Row, on_top

COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")
#: A rounded integer would give them a result that is far off, and not merely rounded.
_SUMS, _DIVISIONS = ("add", "subtract"), ("remainder", "floor_divide")
ARITHMETIC = (*_SUMS, *_DIVISIONS)
#: To round an operand only rounds their result. It must stay in range, though.
SCALED = ("atan2", "divide", "multiply", "pow")

#: The kinds of operands that need care. "int" and "float" are Python's, and the others are arrays.
#: Beside floats a "float" takes their precision. NumPy's float64 keeps its own, as an "int" does.
_PAIRS = [*(("integer", kind) for kind in ("integer", "real", "complex", "float")), ("real", "int")]
_MIXED = {*_PAIRS, *(pair[::-1] for pair in _PAIRS)}
Careful = Callable[[str, Function], Function]


def with_exact_operands(
    kit: Toolkit, table: dict[str, Row], careful: Careful | None = None
) -> dict[str, Row]:
    """Return an adapter's table, with those functions corrected on top of their own rows.

    `careful(name, native)` is the adapter's own way with operands of two dtypes, if it has one.
    """
    careful = careful or partial(_careful, kit)
    rows = {
        name: on_top(kit.xp, table, name, partial(_binary, careful, name), reason)
        for names, reason in (((*COMPARISONS, *ARITHMETIC), exact.ROUNDS), (SCALED, ranges.REASON))
        for name in names
    }
    rows["diff"] = on_top(kit.xp, table, "diff", partial(_diff, kit), exact.ROUNDS)
    return refusals.with_checked_values(kit, table) | rows


def _binary(careful: Careful, name: str, native: Function) -> Function:
    other = careful(name, native)

    def function(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
        is_usual = type(x1) is type(x2) and getattr(x1, "dtype", 0) == getattr(x2, "dtype", 0)
        # Every floating dtype holds a small integer.
        call = native if is_usual or (type(x2) is int and -256 <= x2 <= 256) else other
        return call(x1, x2, *args, **kwargs) if args or kwargs else call(x1, x2)

    return function


def _careful(kit: Toolkit, name: str, native: Function) -> Function:
    function = native if name in SCALED else _unrounded(kit, name, native)
    if name in COMPARISONS:
        return function
    return ranges.kept_in_range(kit, function, or_below=name not in _SUMS)


def _unrounded(kit: Toolkit, name: str, native: Function) -> Function:
    def function(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
        is_double = np.float64 in (type(x1), type(x2))
        x1, x2 = _plain(kit, x1), _plain(kit, x2)
        if name in (*COMPARISONS, *_SUMS) and (is_unheld(kit, x1) or is_unheld(kit, x2)):
            return _in_two_parts(kit, name, x1, x2)
        kinds: Any = (_kind(kit, x1), _kind(kit, x2))
        if "real" in kinds and (is_double or (name in COMPARISONS and _is_lost(kit, x1, x2))):
            kinds = tuple(["int" if kind == "float" else kind for kind in kinds])
        if kinds not in _MIXED:
            result = native(x1, x2, *args, **kwargs)
            is_rough = name in ("equal", "not_equal", *_SUMS) and _needs_complex128(
                kit, x1, x2, kinds
            )
            return _with_real_parts_apart(kit, name, x1, x2, result) if is_rough else result
        x1, x2 = (x if type(x) in (int, float) else kit.xp.asarray(x) for x in (x1, x2))
        if name in COMPARISONS:
            if not ("real" in kinds and "integer" in kinds) or _rounding_dtype(kit, x1, x2, kinds):
                x1, x2 = _comparable(kit, x1, x2, kinds)
            return native(x1, x2, *args, **kwargs)
        if name in _DIVISIONS and (dtype := _if_number_rounds(kit, x1, x2, kinds)):
            compute = partial(_divided, kit, name)
            return ranges.widely(kit, compute, dtype, x1, x2, *args, **kwargs)
        matters = name in _SUMS or (kinds[0] == "integer" and kinds[1] in ("real", "float"))
        if not matters or (dtype := _rounding_dtype(kit, x1, x2, kinds)) is None:
            return native(x1, x2, *args, **kwargs)
        result = kit.cast(_computed(kit, name, x1, x2, _dtypes.promote(dtype, "float32")), dtype)
        return kit.adapter.arrays.deliver(result, *args, **kwargs) if args or kwargs else result

    return function


def _is_lost(kit: Toolkit, x1: Any, x2: Any) -> bool:
    """Tell whether the dtype of some floats would make a Python float infinite, or zero."""
    x, number = (x2, x1) if type(x1) is float else (x1, x2)
    is_extreme = type(number) is float and not 2**-24 <= abs(number) < 6e4
    return is_extreme and ranges.is_beyond(kit, number, kit.dtype(x))


def _if_number_rounds(kit: Toolkit, x1: Any, x2: Any, kinds: Any) -> str | None:
    """Return the dtype of a quotient or remainder, if it would round an integer or its divisor."""
    if kinds not in (("integer", "float"), ("int", "real")):
        return None
    dtype, number = ranges.result_dtype(kit, x1, x2), x1 if kinds[0] == "int" else x2
    return dtype if dtype != "float64" and exact.floor_in(number, dtype) != number else None


def _divided(kit: Toolkit, name: str, x1: Any, x2: Any, /, **kwargs: Any) -> Array:
    like = x1 if is_array(x1) else x2
    x2 = kit.converted(x2, kit.widest("float32", like), like)
    if kit.dtype(x2) != "float64":
        return _computed(kit, name, x1, x2, "float32")
    return getattr(kit.xp, name)(x1, x2, **kwargs)


def _diff(kit: Toolkit, native: Function) -> Function:
    @wraps(native, assigned=(), updated=())  # For its signature.
    def diff(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        ends = {k: _plain(kit, v) for k, v in kwargs.items() if k in ("prepend", "append")}
        parts = {k: v for k, v in {"x": x, **ends}.items() if v is not None}
        kinds = {_kind(kit, part) for part in parts.values()}
        if "integer" not in kinds or not kinds & {"real", "float"} or kinds & {"complex", None}:
            return native(x, *args, **kwargs)
        # Differences are linear, so those of what rounding takes away can be added.
        dtype = kit.common_dtype(*parts.values(), floating=True)
        wide, heads, tails = _dtypes.promote(dtype, "float32"), {}, {}
        for key, part in parts.items():
            head, tail = exact.split(kit, part, wide)
            heads[key] = kit.converted(head, wide, x)
            tails[key] = kit.xp.zeros_like(heads[key]) + tail
        rough, rest = (native(a.pop("x"), *args, **{**kwargs, **a}) for a in (heads, tails))
        return kit.cast(rough + rest, dtype)

    return diff


def is_unheld(kit: Toolkit, x: Any) -> bool:
    """Tell whether this is NumPy's array of float64, and the library has no such dtype."""
    return (
        type(x) is np.ndarray
        and x.dtype == np.float64
        and not kit.adapter.dtypes.holds("float64", None)
    )


def _in_two_parts(kit: Toolkit, name: str, x1: Any, x2: Any) -> Array:
    """Compare, add or subtract, with NumPy's float64 taken as the sum of two arrays of float32."""
    xp, function = kit.xp, getattr(kit.xp, name)

    @np.errstate(all="ignore")
    def split(x: Any) -> tuple[Any, Any]:
        if not is_unheld(kit, x):
            return x, 0.0
        return xp.asarray(x), xp.asarray(np.nan_to_num(x - x.astype(np.float32)))

    (head1, tail1), (head2, tail2) = split(x1), split(x2)
    if name in _SUMS:
        return function(head1, head2) + (tail1 + tail2 if name == "add" else tail1 - tail2)
    if "integer" in (_kind(kit, x1), _kind(kit, x2)):  # It may lie between a head and the whole.
        return function(xp.subtract(head1, head2), tail2 - tail1)
    return xp.where(xp.equal(head1, head2), function(tail1, tail2), function(head1, head2))


def _needs_complex128(kit: Toolkit, x1: Any, x2: Any, kinds: Any) -> bool:
    """Tell whether float64 meets a complex number, in a library that has only complex64."""
    x, z, other = (x1, x2, kinds[1]) if kinds[0] == "real" else (x2, x1, kinds[0])
    return (
        (other == "complex" or type(z) is complex)
        and "real" in kinds
        and find_adapter(x) is kit.adapter
        and kit.dtype(x) == "float64"
        and not kit.adapter.dtypes.holds("complex128", None)
    )


def _with_real_parts_apart(kit: Toolkit, name: str, x1: Any, x2: Any, rough: Array) -> Array:
    """Mend a result for which float64 was rounded to complex64."""
    xp = kit.xp
    real = getattr(xp, name)(*[x.real if type(x) is complex else xp.real(x) for x in (x1, x2)])
    if name not in _SUMS:
        return rough & real if name == "equal" else rough | real
    error = kit.cast(kit.stop_gradient(real - xp.real(rough)), "float32")
    return rough + xp.where(xp.isfinite(error), error, 0.0)


def _plain(kit: Toolkit, x: Any) -> Any:
    """Beside another library's arrays, one of NumPy's scalars counts as Python's."""
    owner = find_adapter(x)
    is_scalar = owner is not None and isinstance(x, owner.library.scalar_types)
    return x.item() if is_scalar and owner is not kit.adapter else x


def _kind(kit: Toolkit, x: Any) -> str | None:
    if type(x) in (int, float):
        return type(x).__name__ if abs(x) < 2**1023 else None
    if (owner := find_adapter(x)) is None or not owner.dtypes.knows(x.dtype):
        return None
    dtype = owner.dtypes.name(x.dtype)
    if dtype in _dtypes.FLOATING:
        return "complex" if dtype in _dtypes.COMPLEX else "real"
    return "integer" if dtype in _dtypes.INTEGER else None


def _comparable(kit: Toolkit, x1: Any, x2: Any, kinds: Any) -> tuple[Any, Any]:
    """Return operands that compare as these do, and that the library compares exactly."""
    xp = kit.xp
    if kinds[0] in ("float", "int") or (kinds[0] != "integer" and kinds[1] == "integer"):
        x2, x1 = _comparable(kit, x2, x1, kinds[::-1])
        return x1, x2
    if kinds[1] == "int":
        if (floor := exact.floor_in(x2, kit.dtype(x1))) == x2:
            return x1, floor
        # The neighbour nearer to zero, as the other may be subnormal, and so count as zero.
        ceiling = exact.ceil_in(x2, kit.dtype(x1))
        above = xp.greater(x1, floor) if x2 > 0 else xp.greater_equal(x1, ceiling)
        return xp.where(xp.isnan(x1), math.nan, kit.cast(above, "float32")), 0.5
    if type(x2) is float:
        if abs(x2) < 2**22:  # Float32 holds the half, and rounds no integer near it.
            return x1, x2 if x2.is_integer() else math.floor(x2) + 0.5
        floor = exact.floor_in(x2, kit.dtype(x1))
        if floor == x2:
            return x1, kit.constant(floor, kit.dtype(x1), x1)
        above = xp.ones_like(x1, dtype=xp.bool) if floor is None else xp.greater(x1, floor)
        return kit.cast(above, "float32"), 0.5
    if common := exact.common_dtype(kit, x1, x2):
        return kit.cast(x1, common), kit.cast(x2, common)
    x2 = exact.real_or_nan(kit, x2)
    nearest, raised, lowered = exact.nearest_in(kit, x2, kit.dtype(x1))
    is_tie = xp.equal(x1, nearest)
    above = xp.greater(x1, nearest) | (is_tie & raised)
    below = xp.less(x1, nearest) | (is_tie & lowered)
    order = kit.cast(above, "float32") - kit.cast(below, "float32")
    return xp.where(xp.isnan(x2), math.nan, order), 0.0


def _rounding_dtype(kit: Toolkit, x1: Any, x2: Any, kinds: Any) -> str | None:
    """Return the dtype of the result, if to convert the operands to that may change one."""
    if "complex" in kinds or (dtype := ranges.result_dtype(kit, x1, x2)) not in _dtypes.FLOATING:
        return None
    exact_up_to = 2 / _dtypes.epsilon(dtype)
    for x, kind in zip((x1, x2), kinds, strict=True):
        # Of a large Python float, the rounding shows beside integers.
        if kind == "float" and abs(x) > exact_up_to / 512:
            return dtype
        if kind == "int" and exact.floor_in(x, dtype) != x:
            return dtype
        is_wider = kind == "integer" and not _dtypes.holds(dtype, kit.dtype(x))
        if is_wider and not exact.is_within(kit, x, exact_up_to):
            return dtype
    return None


def _computed(kit: Toolkit, name: str, x1: Any, x2: Any, dtype: str) -> Array:
    if name == "subtract":
        return exact.difference(kit, x1, x2, dtype)
    xp, (head, tail) = kit.xp, exact.split(kit, x1, dtype)
    if name == "add":
        other_head, other_tail = exact.split(kit, x2, dtype)
        return xp.add(head, other_head) + (tail + other_tail)
    x2 = x2 if type(x2) is float else kit.cast(x2, dtype)
    rest = xp.remainder(head, x2)
    # The divisor may be 0 or infinite. The tail then makes no difference.
    is_regular = xp.isfinite(rest)
    if name == "remainder":
        return xp.where(is_regular, xp.remainder(rest + tail, x2), rest)
    return xp.floor_divide(head, x2) + xp.where(is_regular, xp.floor_divide(rest + tail, x2), 0.0)


def refuse_lossy_promotion(kit: Toolkit, *operands: Any) -> None:
    """Refuse integers of two dtypes, unless the library has a dtype that holds both."""
    arrays = [
        x
        for x in operands
        if find_adapter(x) is kit.adapter
        and _kind(kit, x) == "integer"
        and not getattr(x, "weak_type", 0)
    ]
    for x in arrays[1:]:
        if x.dtype != arrays[0].dtype and not exact.common_dtype(kit, arrays[0], x):
            raise DTypeError(
                f"{kit.adapter.name} has no dtype that holds both {kit.dtype(arrays[0])} and "
                f"{kit.dtype(x)}. Convert one with ctp.as_dtype."
            )
