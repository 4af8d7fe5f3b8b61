"""What ctp replaces in `mlx.core`, or adds to it."""

from functools import partial

import mlx.core as mx

from ctp._adapter_api import FUNCTIONS, Function, Row, build, composed, native, through_host
from ctp._portable import (
    complex_limits,
    exact,
    mixed,
    moments,
    products,
    refusals,
    sets,
    sums,
)
from ctp._portable import elementwise as portable_elementwise
from ctp._portable import fft as portable_fft
from ctp._portable import linalg as portable_linalg
from ctp._portable import manipulation as portable_manipulation
from ctp._portable.arguments import broadcast
from ctp._portable.creation import from_dlpack
from ctp._portable.derivatives import rules
from ctp._portable.options import with_python_options
from ctp_adapters.mlx import _creation as creation
from ctp_adapters.mlx import _dtypes as dtypes
from ctp_adapters.mlx import _elementwise as elementwise
from ctp_adapters.mlx import _extra as extra
from ctp_adapters.mlx import _fft as fft
from ctp_adapters.mlx import _fusion as fusion
from ctp_adapters.mlx import _linalg as linalg
from ctp_adapters.mlx import _manipulation as manipulation
from ctp_adapters.mlx import _numpy_names as numpy_names
from ctp_adapters.mlx import _scipy_special as scipy_special
from ctp_adapters.mlx import _statistics as statistics
from ctp_adapters.mlx import _streams as streams
from ctp_adapters.mlx._adapter import adapter, kit, xp
from ctp_adapters.mlx._operands import with_numpy_operands, with_operands
from ctp_adapters.mlx.patch import views
from ctp_adapters.mlx.patch.threads import EVALUATING_FUNCTIONS, one_at_a_time

_BINARY = (
    *("add", "subtract", "multiply", "divide", "atan2", "logaddexp", "maximum", "minimum"),
    *("equal", "not_equal", "greater", "greater_equal", "less", "less_equal", "where"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
)
_CREATION = ("full", "full_like", "ones", "ones_like", "zeros", "zeros_like")
_VIEWS = (
    *("broadcast_to", "expand_dims", "flip", "imag", "matrix_transpose", "permute_dims", "real"),
    *("squeeze", "unstack"),
)
_COMPLEX_FORMULAS = (
    *("sqrt", "acos", "asin", "atan", "log", "log1p", "log2", "log10"),
    *("cos", "cosh", "sin", "sinh"),
)
_BY_FORMULA = "For complex input, Apple's GPU uses a formula that cancels or overflows."
_NO_VIEW = "A write to its result never reaches its argument, as under ctp.patch it must."
_ABSENT = "MLX has none."
_ARGUMENTS = "MLX has none that takes the standard's arguments and dtypes."
_OPERANDS = (
    "It casts an operand from NumPy to the other operand's dtype, and misreads large integers."
)
_STREAM = "It takes `stream` for `device`, and wraps or rounds large integers."
_TRAPS = "The smallest integer over -1 ends the process."
_INDEX_DTYPE = "It returns 32 bits, and not the index dtype."
_ANY_ADDRESS = "It reads any address that it is given."
_ONE_BY_ONE = "It adds one by one, and loses precision."
_SMALL_INTEGERS = "It keeps small integers small, and has no dtype=."
_OVERFLOWS = f"{_ONE_BY_ONE} Its sums and squares overflow."
_CPU_ONLY = "It runs only on the CPU, and mostly only for real matrices."
_SINGULAR = "For a singular matrix it fails late, and then hands out what memory holds."
_COFACTORS = "Up to 3 x 3 it expands by cofactors, which cancel; and it is only for real matrices."
_FFT = "It lacks the standard's keywords, and narrows float64 silently."


def _portable(function: Function, reason: str) -> Row:
    return composed(partial(function, xp), reason)


def _portable_binary(function: Function) -> Row:
    return composed(with_numpy_operands(partial(function, xp)), _ABSENT)


def _guarded(function: Function) -> Function:
    return portable_linalg.nan_unless_finite(xp, function)


TABLE = {
    "__array_namespace_info__": native(
        dtypes.Info, "It ignores the device, and does not know what ctp adds."
    ),
    **{name: native(getattr(creation, name), _STREAM) for name in _CREATION},
    "empty": native(creation.zeros, _STREAM),
    "empty_like": native(creation.zeros_like, _STREAM),
    "arange": native(
        creation.arange, "It adds the steps in the result's dtype, so float32 stalls at 2**24."
    ),
    "asarray": native(creation.asarray, _STREAM),
    "eye": composed(creation.eye, "It scatters, which a GPU cannot do for 64-bit dtypes."),
    "from_dlpack": native(
        partial(from_dlpack, kit), "It narrows float64, and refuses negative strides."
    ),
    "linspace": composed(creation.linspace, "It takes no complex ends, and works in float32."),
    "astype": native(
        creation.astype, "It has no copy=, and asks for the gradient of indices made by it."
    ),
    "result_type": native(
        dtypes.result_type,
        "It takes no Python scalars, and lets float64 with complex64 be complex64.",
    ),
    **{name: native(with_operands(getattr(mx, name)), _OPERANDS) for name in _BINARY},
    "pow": native(with_operands(elementwise.pow), f"{_OPERANDS} It gives NaN for 0j ** 0."),
    "clip": native(
        with_numpy_operands(elementwise.clip),
        "It has other keywords, and lets the bounds widen the result.",
    ),
    "copysign": _portable_binary(portable_elementwise.copysign),
    "hypot": _portable_binary(portable_elementwise.hypot),
    "nextafter": composed(with_numpy_operands(elementwise.nextafter), _ABSENT),
    "signbit": composed(elementwise.signbit, _ABSENT),
    "exp": native(elementwise.exp, "In single precision it overflows from 88.4, not 88.7."),
    "expm1": native(
        complex_limits.corrected(
            kit, "expm1", mx.expm1, partial(portable_elementwise.complex_expm1, kit)
        ),
        "It refuses complex input.",
    ),
    **{
        name: native(streams.complex_on_cpu(getattr(mx, name)), "A GPU has no complex kernel.")
        for name in ("acosh", "asinh", "atanh")
    },
    **{
        name: native(streams.complex_on_cpu(getattr(mx, name)), _BY_FORMULA)
        for name in _COMPLEX_FORMULAS
    },
    "tan": native(complex_limits.corrected(kit, "tan", mx.tan), complex_limits.REASON),
    "tanh": native(complex_limits.corrected(kit, "tanh", mx.tanh), complex_limits.REASON),
    "floor_divide": native(
        with_operands(elementwise.floor_divide),
        f"{_TRAPS} It floors a rounded quotient: 1 // 0.1 is 10.",
    ),
    "remainder": native(
        with_operands(elementwise.remainder), f"{_TRAPS} {portable_elementwise.ZERO_REMAINDER}"
    ),
    "sign": native(partial(portable_elementwise.sign, kit, mx.sign), "It gives 0 for NaN."),
    "matmul": native(
        with_numpy_operands(statistics.matmul), f"It refuses integers. {products.ONE_BY_ONE}"
    ),
    "tensordot": _portable(products.tensordot, _ARGUMENTS),
    "vecdot": _portable(sums.vecdot, _ONE_BY_ONE),
    "broadcast_arrays": native(views.broadcast_arrays, f"It returns a list. {_NO_VIEW}"),
    "broadcast_shapes": composed(broadcast, "It refuses to be given no shapes."),
    "diff": _portable(portable_manipulation.diff, _ARGUMENTS),
    "moveaxis": _portable(portable_manipulation.moveaxis, _ARGUMENTS),
    "repeat": native(
        manipulation.repeat, "It takes only one count, and loses the shape if that is 0."
    ),
    "reshape": native(views.reshape, f"It has no copy=. {_NO_VIEW}"),
    **{name: native(views.FUNCTIONS[name], _NO_VIEW) for name in _VIEWS},
    "tile": native(manipulation.tile, "A result beyond memory ends the process."),
    **{
        name: native(partial(manipulation.triangle, getattr(mx, name)), "A large offset wraps.")
        for name in ("tril", "triu")
    },
    "take": native(manipulation.take, _ANY_ADDRESS),
    "take_along_axis": native(manipulation.take_along_axis, _ANY_ADDRESS),
    **{
        name: native(
            partial(manipulation.arg_extreme, getattr(mx, name)),
            f"{_INDEX_DTYPE} It refuses an empty batch.",
        )
        for name in ("argmax", "argmin")
    },
    "argsort": native(manipulation.argsort, _INDEX_DTYPE),
    "count_nonzero": native(manipulation.count_nonzero, _INDEX_DTYPE),
    "searchsorted": native(
        with_numpy_operands(manipulation.searchsorted),
        f"{_INDEX_DTYPE} It rounds integers beside floats.",
    ),
    "sort": native(manipulation.sort, "It only ascends."),
    "isin": composed(
        with_numpy_operands(partial(exact.isin, kit, partial(sets.find_by_sorting, xp))), _ABSENT
    ),
    "nonzero": _portable(sets.nonzero, _ABSENT),
    "unique_all": _portable(sets.unique_all, _ABSENT),
    "unique_counts": _portable(sets.unique_counts, _ABSENT),
    "unique_inverse": _portable(sets.unique_inverse, _ABSENT),
    "unique_values": _portable(sets.unique_values, _ABSENT),
    "cumulative_prod": native(partial(sums.cumulative, xp, statistics.cumprod, 1), _SMALL_INTEGERS),
    "cumulative_sum": native(
        partial(sums.cumulative, xp, statistics.cumsum, 0), f"{_ONE_BY_ONE} {_SMALL_INTEGERS}"
    ),
    "prod": native(statistics.prod, _SMALL_INTEGERS),
    "sum": native(statistics.sum, f"{_ONE_BY_ONE} {_SMALL_INTEGERS}"),
    "mean": composed(partial(statistics.moment, moments.mean, mx.mean), _OVERFLOWS),
    "std": composed(
        partial(statistics.moment, partial(moments.variance, root=True), mx.std), _OVERFLOWS
    ),
    "var": composed(partial(statistics.moment, moments.variance, mx.var), _OVERFLOWS),
    "linalg.cholesky": native(linalg.cholesky, _CPU_ONLY),
    "linalg.det": native(linalg.det, _COFACTORS),
    "linalg.slogdet": native(linalg.slogdet, _COFACTORS),
    "linalg.diagonal": native(linalg.diagonal, _ARGUMENTS),
    "linalg.inv": native(linalg.inv, _SINGULAR),
    "linalg.solve": native(linalg.solve, _SINGULAR),
    **{
        f"linalg.{name}": native(_guarded(getattr(linalg, name)), portable_linalg.NOT_FINITE)
        for name in ("eig", "eigh", "eigvals", "eigvalsh", "svdvals")
    },
    "linalg.qr": through_host(linalg.qr, "It has only the reduced form, for real matrices."),
    "linalg.svd": through_host(
        _guarded(linalg.svd), "It always computes the square factors: 40 GB for 100,000 rows."
    ),
    "linalg.matrix_rank": composed(_guarded(partial(portable_linalg.matrix_rank, xp)), _ABSENT),
    "linalg.pinv": composed(_guarded(partial(portable_linalg.pinv, xp)), _ARGUMENTS),
    **{
        f"linalg.{name}": _portable(getattr(portable_linalg, name), _ARGUMENTS)
        for name in ("cross", "matrix_norm", "matrix_power", "outer", "trace")
    },
    "linalg.vector_norm": composed(partial(moments.vector_norm, kit), f"{_ARGUMENTS} {_OVERFLOWS}"),
    **{
        f"fft.{name}": native(partial(fft.along_axis, getattr(mx.fft, name)), _FFT)
        for name in ("fft", "ifft", "rfft", "irfft")
    },
    **{
        f"fft.{name}": native(partial(fft.along_axes, getattr(mx.fft, name)), _FFT)
        for name in ("fftn", "ifftn", "rfftn", "irfftn")
    },
    **{
        f"fft.{name}": _portable(getattr(portable_fft, name), _ARGUMENTS)
        for name in ("fftfreq", "rfftfreq", "hfft", "ihfft")
    },
    **extra.ROWS,
}
_WRONG_DERIVATIVES = {
    rules.KINK: "clip max maximum min minimum",
    rules.TAIL: "acosh asinh atan2 divide expm1 hypot logaddexp tanh special.expit",
    "Its derivatives of complex input are wrong.": "abs sign",
    "Its derivatives at 0 are NaN.": "cumulative_prod pow prod",
    "Its derivative keeps a NaN of the operand that is not chosen.": "where",
    rules.MISSING: (
        "linalg.cholesky linalg.det linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh "
        "linalg.inv linalg.matrix_norm linalg.pinv linalg.qr linalg.slogdet linalg.solve "
        "linalg.svd linalg.svdvals extra.lu_factor"
    ),
}


def _around(name: str, function: Function) -> Function:
    function = with_numpy_operands(function) if name in mixed.SCALED else function
    return streams.routed(fusion.unfused(function) if name in fusion.WRAPPING else function)


_ROWS = refusals.with_checked_integers(kit, mixed.with_exact_operands(kit, TABLE))
_ROWS = rules.with_rules(kit, _ROWS, _WRONG_DERIVATIVES)
build(adapter, with_python_options(xp, _ROWS), around=_around)

#: What ctp replaces of the functions that MLX has beyond the standard.
_BEYOND_THE_STANDARD: dict[str, Function] = {
    **{name: function for name, function in views.FUNCTIONS.items() if name not in FUNCTIONS},
    "convolve": numpy_names.convolve,
    "divmod": numpy_names.divmod,
    "put_along_axis": numpy_names.put_along_axis,
    **{name: one_at_a_time(getattr(mx, name)) for name in EVALUATING_FUNCTIONS},
}
_UNTOUCHED = {name: f for name, f in vars(xp).items() if type(f) is type(mx.add)}
vars(xp).update(streams.routed_members(_UNTOUCHED))
vars(xp).update({name: streams.routed(f) for name, f in _BEYOND_THE_STANDARD.items()})
vars(xp).update(special=scipy_special.module)
