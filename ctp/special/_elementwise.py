"""What the elementwise functions share.

Each body computes every branch, and chooses with `where`. A branch is given a harmless argument
wherever it does not apply, since an infinity in it would make the gradient NaN.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable import arguments, ranges
from ctp._portable.toolkit import Toolkit, is_array, require_dtype


def apply(kit: Toolkit, function: Callable[..., Array], *operands: Any) -> Array:
    """Call `function` on arrays of float32 or float64 that broadcast."""
    if len(operands) == 1:
        (x,) = kit.promoted(*operands, within=_dtypes.REAL, floating=True)
        return kit.in_single_at_least(function, x)
    given = kit.together(*operands)
    dtype = kit.common_dtype(*given, floating=True)
    require_dtype(dtype, _dtypes.REAL)
    single = _dtypes.promote(dtype, "float32")

    def compute(*given: Any) -> Array:
        working, like = ranges.roomy_dtype(kit, single, given), next(filter(is_array, given))
        arrays = [kit.converted(x, working, like) for x in given]
        arguments.broadcast(*map(kit.shape, arrays))
        return kit.cast(function(kit, *arrays), dtype)

    is_beyond = any(ranges.is_beyond(kit, x, single) for x in given)
    return kit.in_double(compute, *given) if is_beyond else compute(*given)


def by_precision(kit: Toolkit, x: Array, single: Any, double: Any) -> Any:
    return double if kit.dtype(x) == "float64" else single


def polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """Evaluate a polynomial of degree 1 or more, whose constant term comes first."""
    result = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result
