"""What ctp replaces in array-api-compat's Dask namespace, or adds to it."""

from functools import partial

import dask.array as da
import numpy as np

from ctp._adapter_api import Function, Row, build, composed, native
from ctp._portable import complex_limits, exact, limits, mixed
from ctp._portable import elementwise as portable_elementwise
from ctp._portable import fft as portable_fft
from ctp._portable import linalg as portable_linalg
from ctp._portable.arguments import broadcast
from ctp._portable.creation import from_dlpack
from ctp._portable.options import with_python_options
from ctp_adapters.dask import _creation as creation
from ctp_adapters.dask import _elementwise as elementwise
from ctp_adapters.dask import _extra as extra
from ctp_adapters.dask import _fft as fft
from ctp_adapters.dask import _linalg as linalg
from ctp_adapters.dask import _manipulation as manipulation
from ctp_adapters.dask import _moments as moments
from ctp_adapters.dask import _multiplying as multiplying
from ctp_adapters.dask import _products as products
from ctp_adapters.dask import _searching as searching
from ctp_adapters.dask import _sets as sets
from ctp_adapters.dask import _statistics as statistics
from ctp_adapters.dask._adapter import adapter, kit, xp
from ctp_adapters.dask._calls import around
from ctp_adapters.numpy import _functions as numpy_functions

_STRAY = ("expm1", "sign", "tan", "tanh", *(["acosh"] if numpy_functions.ACOSH_STRAYS else []))
_ABSENT = "Dask has none."
_SHAPES = "It cannot choose chunks for every empty shape, and accepts negative sizes."
_FILL = "It finds that the value does not fit only when computing, and computes a lazy value."
_EMPTY = "It fails on empty arrays and chunks."
_GATHERS = "array-api-compat's gathers an axis of any size into one chunk."
_TIES = "Of equal values it takes the one in the first chunk, which need not be the first."
_UNIQUE = "It takes NaNs for equal, and quadratic time."
_PRECISION = "It loses float32's precision within a chunk."
_VARIANCE = "It loses precision, overflows needlessly, and gives NaN if any chunk is empty."
_EXTREME = "It gives an array of the wrong shape if a chunk or a kept axis is empty."
_PRODUCT = "It broadcasts an inner size of 1, and widens integers when it adds up chunks."
_PIVOTING = "It pivots only within a chunk, so it fails on invertible matrices or loses precision."
_LAYOUT = "It takes no batches, and only one layout of chunks."
_BATCHES = "Dask has none with batches and the standard's dtypes."
_FFT = "It refuses an axis with several chunks, and widens single precision."
_DEVICE = "array-api-compat's passes on a `device` that Dask does not take."


def _portable(function: Function, reason: str) -> Row:
    return composed(partial(function, xp), reason)


TABLE = {
    "__array_namespace_info__": native(
        creation.Info, "It lists a placeholder device, on which no array can be made."
    ),
    "arange": composed(
        creation.arange,
        "It finds the length and the chunks' bounds in floating point, and loses elements.",
    ),
    "asarray": native(
        creation.asarray,
        "array-api-compat's reads with NumPy, which loads lazy sources and misreads others.",
    ),
    "empty": native(creation.empty, _SHAPES),
    "ones": native(partial(creation.filled, da.ones), _SHAPES),
    "zeros": native(partial(creation.filled, da.zeros), _SHAPES),
    "full": native(creation.full, _FILL),
    "full_like": native(creation.full_like, _FILL),
    "eye": composed(creation.eye, "It declares square chunks, whatever the shape."),
    "from_dlpack": composed(partial(from_dlpack, kit), _ABSENT),
    "linspace": composed(
        creation.linspace,
        "It drifts from chunk to chunk, misses `stop`, and has no complex default.",
    ),
    "tril": composed(partial(creation.triangle, np.less_equal), _EMPTY),
    "triu": composed(partial(creation.triangle, np.greater_equal), _EMPTY),
    "astype": native(elementwise.astype, "array-api-compat's builds the array twice."),
    "can_cast": native(elementwise.can_cast, "NumPy's computes an array to read its dtype."),
    "finfo": native(numpy_functions.finfo, limits.FIELDS),
    "isdtype": native(
        numpy_functions.isdtype, "It takes microseconds, and does not know bfloat16."
    ),
    **{name: native(elementwise.numpys_if_complex(name), complex_limits.REASON) for name in _STRAY},
    "log1p": native(elementwise.numpys_if_complex("log1p"), portable_elementwise.ADDS_ONE),
    "pow": native(partial(elementwise.numpys_binary, "pow"), portable_elementwise.TAKES_ROOT),
    "floor_divide": native(partial(elementwise.numpys_binary, "floor_divide"), exact.OFF_BY_ONE),
    "clip": composed(
        elementwise.clip, "array-api-compat's rounds large integers, and needs known sizes."
    ),
    "matmul": native(products.matmul, _PRODUCT),
    "tensordot": native(products.tensordot, f"{_PRODUCT} It misreads negative axes."),
    "vecdot": composed(
        products.vecdot, "array-api-compat's makes a matrix of each vector, and needs known sizes."
    ),
    "broadcast_arrays": native(manipulation.broadcast_arrays, "It may return a list."),
    "broadcast_shapes": composed(broadcast, _ABSENT),
    "concat": native(
        manipulation.concat, "It takes no axis=None, and does not promote as the standard does."
    ),
    "diff": composed(manipulation.diff, "It subtracts booleans."),
    "expand_dims": composed(manipulation.expand_dims, "It reshapes, so it needs known sizes."),
    "repeat": composed(
        manipulation.repeat, "It takes neither a count for each element, nor axis=None."
    ),
    "reshape": native(
        manipulation.reshape,
        "It only merges or splits whole axes, and fails on empty arrays and chunks.",
    ),
    "roll": composed(
        manipulation.roll,
        "It does not use one shift for several axes, and has the limits of `reshape`.",
    ),
    "tile": composed(manipulation.tile, "It makes a chunk for each repetition, however small."),
    "take": native(
        searching.take, "It does not check the bounds of lazy indices, and needs known sizes."
    ),
    "take_along_axis": composed(searching.take_along_axis, _ABSENT),
    "argmax": native(partial(searching.arg_extreme, "argmax"), _TIES),
    "argmin": native(partial(searching.arg_extreme, "argmin"), _TIES),
    "argsort": composed(partial(searching.sort, "argsort"), _GATHERS),
    "sort": composed(partial(searching.sort, "sort"), _GATHERS),
    "nonzero": composed(
        searching.nonzero, "It needs the number of rows, and fails on empty arrays."
    ),
    "searchsorted": composed(
        searching.searchsorted, "It takes neither `sorter`, a scalar, nor unknown sizes."
    ),
    "isin": native(searching.isin, exact.ROUNDS),
    "unique_all": composed(sets.unique_all, _UNIQUE),
    "unique_counts": composed(sets.unique_counts, _UNIQUE),
    "unique_inverse": composed(sets.unique_inverse, _UNIQUE),
    "unique_values": composed(sets.unique_values, _UNIQUE),
    "count_nonzero": composed(
        statistics.count_nonzero, "array-api-compat's `keepdims` needs known sizes."
    ),
    "cumulative_prod": composed(
        partial(statistics.running, np.multiply), "It fails after an empty chunk."
    ),
    "cumulative_sum": composed(
        partial(statistics.running, np.add),
        "It loses float32's precision, and fails after an empty chunk.",
    ),
    "prod": composed(
        multiplying.prod, "The product of a chunk may leave the range, though the whole does not."
    ),
    "max": composed(partial(statistics.extreme, "max"), _EXTREME),
    "min": composed(partial(statistics.extreme, "min"), _EXTREME),
    "mean": composed(moments.mean, f"{_PRECISION} Its sum may overflow."),
    "sum": composed(statistics.sum, _PRECISION),
    "std": composed(partial(moments.variance, True, False), _VARIANCE),
    "var": composed(partial(moments.variance, False, False), _VARIANCE),
    **{
        f"linalg.{name}": composed(partial(linalg.of_square, name), _ABSENT)
        for name in ("det", "eig", "eigh", "eigvals", "eigvalsh", "slogdet")
    },
    **{
        f"linalg.{name}": composed(getattr(linalg, name), _LAYOUT)
        for name in ("cholesky", "qr", "svd", "svdvals")
    },
    "linalg.inv": composed(partial(linalg.of_square, "inv"), _PIVOTING),
    "linalg.solve": composed(linalg.solve, _PIVOTING),
    **{
        f"linalg.{name}": _portable(getattr(portable_linalg, name), _BATCHES)
        for name in ("cross", "matrix_norm", "matrix_power", "outer", "trace")
    },
    "linalg.matrix_rank": composed(
        partial(linalg.with_known_sizes, portable_linalg.matrix_rank), _BATCHES
    ),
    "linalg.pinv": composed(partial(linalg.with_known_sizes, portable_linalg.pinv), _ABSENT),
    "linalg.vector_norm": composed(moments.vector_norm, "Its powers overflow and underflow."),
    **{
        f"fft.{name}": composed(partial(fft.transform, name), _FFT)
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    },
    **{
        f"fft.{name}": composed(partial(fft.transform_axes, name), _FFT)
        for name in ("fftn", "ifftn", "rfftn", "irfftn")
    },
    "fft.fftfreq": _portable(portable_fft.fftfreq, _DEVICE),
    "fft.rfftfreq": _portable(portable_fft.rfftfreq, _DEVICE),
    **extra.ROWS,
}

_ROWS = mixed.with_exact_operands(kit, TABLE, elementwise.of_two_dtypes)
build(adapter, with_python_options(xp, _ROWS, "broadcast_to"), around=around)
