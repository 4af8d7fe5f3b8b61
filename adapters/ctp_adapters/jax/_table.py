"""What ctp replaces in `jax.numpy`."""

from functools import partial

import jax
import jax.numpy as jnp

from ctp._adapter_api import Function, Row, build, composed, native
from ctp._portable import complex_limits, exact, limits, mixed, products, refusals
from ctp._portable import elementwise as portable_elementwise
from ctp._portable import linalg as portable_linalg
from ctp._portable.creation import MISCOUNTS, SPACES_BADLY, checked_linspace, from_dlpack
from ctp._portable.derivatives import rules
from ctp._portable.options import with_python_options
from ctp_adapters.jax import _creation as creation
from ctp_adapters.jax import _elementwise as elementwise
from ctp_adapters.jax import _extra as extra
from ctp_adapters.jax import _functions as functions
from ctp_adapters.jax import _linalg as linalg
from ctp_adapters.jax import _older as older
from ctp_adapters.jax import _operands as operands
from ctp_adapters.jax import _precision as precision
from ctp_adapters.jax import _statistics as statistics
from ctp_adapters.jax._adapter import adapter, kit, xp
from ctp_adapters.jax._devices import on_own_device

_ANY_INDEX = "It gives a value for an index that is out of range."
_LIST = "It returns a list."
_IMAGINARY = "It overlooks an imaginary part."
_MISSES_NAN = "On the CPU it overlooks a NaN in a long array."
_HALF = "It computes in half precision if `dtype` names that."
_COUNTS_IN_HALF = "It counts in half precision, which rounds and overflows."
_SPREAD = "Its squares overflow, and it is inaccurate for data far from zero."
_SQUARES = "Its powers overflow or underflow, and it overlooks a NaN."
_CANCELS = "Complex values cancel near zero."
_UNSCALED = "The eigenvalues of a large or small matrix have the wrong scale."
_LARGE_INTEGER = "It refuses a Python integer beyond int32."
_ARITHMETIC = (
    "add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign "
    "logical_and logical_or logical_xor maximum minimum multiply nextafter subtract"
)
_LOSSY = "Without jax_enable_x64, it wraps uint32 beside a signed dtype."


def _binary(name: str, function: Function, reason: str) -> Row:
    return native(operands.binary(name, function), reason)


def _with_complex_limits(name: str, finite: Function | None = None, fault: str = "") -> Row:
    own = getattr(jnp, name)
    at_limits = jax.jit(partial(complex_limits.at_limits, kit, name, finite or own))
    reason = f"{complex_limits.REASON} {fault}".strip()
    return native(complex_limits.if_complex(kit, at_limits, own), reason)


def _nan_unless_finite(function: Function, fault: str = "") -> Row:
    guarded = portable_linalg.nan_unless_finite(xp, function, jax.jit)
    return native(guarded, f"{portable_linalg.NOT_FINITE} {fault}".strip())


TABLE = {
    "__array_namespace_info__": native(functions.Info, "Its `devices` returns a list."),
    "arange": native(creation.arange, MISCOUNTS),
    "asarray": native(
        creation.asarray, "It misreads some libraries, and copies later than it promises."
    ),
    "from_dlpack": native(
        partial(from_dlpack, kit),
        "It narrows 64-bit values, refuses most layouts, and ignores copy=True.",
    ),
    "full": native(partial(limits.checked_fill, jnp.full), limits.WRAPS),
    "full_like": native(partial(limits.checked_fill, jnp.full_like), limits.WRAPS),
    "linspace": native(
        partial(checked_linspace, kit, partial(creation.spaced, jnp.linspace)),
        f"{_COUNTS_IN_HALF} {SPACES_BADLY}",
    ),
    "meshgrid": native(functions.meshgrid, _LIST),
    "astype": native(functions.astype, "It may return `x` itself, which donating it then deletes."),
    "finfo": native(partial(limits.finfo, xp, jnp.finfo), limits.FIELDS),
    **{name: _with_complex_limits(name) for name in complex_limits.FORMULAS},
    "cosh": _with_complex_limits("cosh", elementwise.complex_cosh, _CANCELS),
    "sinh": _with_complex_limits("sinh", elementwise.complex_sinh, _CANCELS),
    **{name: _binary(name, getattr(jnp, name), limits.WRAPS) for name in _ARITHMETIC.split()},
    **{name: _binary(name, getattr(jnp, name), limits.WRAPS) for name in mixed.COMPARISONS},
    **{
        name: native(partial(functions.join, getattr(jnp, name)), _LOSSY)
        for name in ("concat", "stack")
    },
    "clip": native(elementwise.clip, "It lets the bounds widen the result."),
    "divide": _binary(
        "divide", elementwise.divide, "It multiplies by the reciprocal of a broadcast divisor."
    ),
    "floor_divide": _binary(
        "floor_divide",
        partial(exact.floor_divide, kit, elementwise.floor_divide),
        f"It gives a zero the wrong sign. {exact.OFF_BY_ONE}",
    ),
    "hypot": _binary("hypot", jnp.hypot, _LARGE_INTEGER),
    "logaddexp": _binary("logaddexp", jnp.logaddexp, _LARGE_INTEGER),
    "pow": native(elementwise.pow, f"{limits.WRAPS} It reads six bits of an integer exponent."),
    "remainder": _binary(
        "remainder",
        jax.jit(partial(portable_elementwise.remainder, xp, jnp.remainder)),
        portable_elementwise.ZERO_REMAINDER,
    ),
    "sign": native(
        elementwise.sign,
        "It keeps the sign of a zero. For complex input it overflows.",
    ),
    "vecdot": native(
        operands.product(precision.with_precision(jnp.vecdot)), f"{precision.REASON} {_LOSSY}"
    ),
    "tensordot": native(
        operands.product(linalg.tensordot), f"{precision.REASON} {products.ONE_BY_ONE} {_LOSSY}"
    ),
    **{
        f"linalg.{name}": native(operands.product(getattr(jnp.linalg, name)), _LOSSY)
        for name in ("cross", "outer")
    },
    "matmul": native(linalg.matmul, f"{precision.REASON} {products.ONE_BY_ONE}"),
    "broadcast_arrays": native(functions.broadcast_arrays, _LIST),
    "expand_dims": native(functions.expand_dims, "It raises ValueError for an IndexError."),
    "permute_dims": native(functions.permute_dims, "It takes no negative axes."),
    "repeat": native(functions.repeat, "It adds the counts up in their own dtype."),
    "reshape": native(functions.reshape, "It ignores copy=True."),
    "take": native(functions.take, f"{_ANY_INDEX} It wraps a negative one of a small dtype."),
    "take_along_axis": native(functions.take_along_axis, _ANY_INDEX),
    "isin": native(
        functions.isin, "It compares every pair of elements, and may keep all the answers."
    ),
    "searchsorted": native(functions.searchsorted, "It returns int32 even if indices are int64."),
    "where": native(functions.where, limits.WRAPS),
    "all": native(partial(statistics.any_or_all, jnp.all), _IMAGINARY),
    "any": native(partial(statistics.any_or_all, jnp.any), _IMAGINARY),
    "diff": native(functions.diff, limits.WRAPS),
    "max": native(partial(statistics.extreme, jnp.max), _MISSES_NAN),
    "min": native(partial(statistics.extreme, jnp.min), _MISSES_NAN),
    "mean": composed(statistics.mean, "Its sum overflows."),
    "prod": native(statistics.total(jnp.prod), _HALF),
    "sum": native(statistics.total(jnp.sum), _HALF),
    "std": composed(statistics.std, _SPREAD),
    "var": composed(statistics.var, _SPREAD),
    "cumulative_prod": native(
        partial(statistics.cumulative, jnp.cumulative_prod),
        "It keeps small integers small, and multiplies in half precision.",
    ),
    "cumulative_sum": native(
        partial(statistics.cumulative, jnp.cumulative_sum), "It adds in half precision."
    ),
    "fft.fftfreq": native(partial(creation.spaced, jnp.fft.fftfreq), _COUNTS_IN_HALF),
    "fft.rfftfreq": native(partial(creation.spaced, jnp.fft.rfftfreq), _COUNTS_IN_HALF),
    "linalg.det": native(linalg.det, "Up to 3 x 3 its cofactors cancel."),
    "linalg.slogdet": native(linalg.slogdet, "For 2 x 2 its products overflow or underflow."),
    "linalg.matrix_norm": composed(linalg.matrix_norm, _SQUARES),
    "linalg.vector_norm": composed(statistics.vector_norm, _SQUARES),
    **{
        f"linalg.{name}": _nan_unless_finite(getattr(jnp.linalg, name))
        for name in portable_linalg.ITERATIVE
    },
    "linalg.eig": _nan_unless_finite(linalg.eig, _UNSCALED),
    "linalg.eigvals": _nan_unless_finite(linalg.eigvals, _UNSCALED),
    "linalg.matrix_rank": _nan_unless_finite(linalg.matrix_rank, "It refuses an empty matrix."),
    "linalg.pinv": _nan_unless_finite(linalg.pinv, "Its tolerance is ten times the standard's."),
    "linalg.svdvals": _nan_unless_finite(linalg.svdvals, "It allocates the full singular vectors."),
    **extra.ROWS,
    **older.ROWS,
}

_WRONG_DERIVATIVES = {
    rules.KINK: "abs clip",
    rules.TAIL: "acosh asinh atan2 divide expm1 hypot logaddexp tanh special.expit",
    rules.TIES: "linalg.eigh linalg.eigvalsh linalg.matrix_norm linalg.svd linalg.svdvals",
    rules.SINGULAR: "linalg.det",
    rules.MISSING: "sign linalg.eig linalg.eigvals linalg.qr",
}
_MULTIPLYING = ("det", "eigh", "eigvalsh", "matrix_power", "pinv", "qr", "slogdet", "svd")
_ALLOCATING = (
    *("arange", "asarray", "empty", "eye", "full", "linspace", "ones", "zeros", "fft.fftfreq"),
    *("fft.rfftfreq", "nonzero", "repeat", "unique"),
)


def _around(name: str, function: Function) -> Function:
    function = operands.checking_numpys(name, function)
    if name.removeprefix("linalg.") in _MULTIPLYING:  # They, or their derivatives, have products.
        return precision.in_full_precision(function)
    return on_own_device(function) if name.startswith(_ALLOCATING) else function


_ROWS = refusals.with_checked_integers(kit, mixed.with_exact_operands(kit, TABLE), "vecdot")
_ROWS = rules.with_rules(kit, _ROWS, _WRONG_DERIVATIVES)
build(adapter, with_python_options(xp, _ROWS), around=_around)
