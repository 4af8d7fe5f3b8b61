"""MLX's namespace: `mlx.core`, completed to the standard."""

import mlx.core as mx

from ctp._namespace import API_VERSION, NamespaceModule
from ctp_adapters.mlx import (
    creation,
    dtypes,
    elementwise,
    fft,
    linalg,
    manipulation,
    signatures,
    statistics,
    streams,
)
from ctp_adapters.shared import bind, complex_limits, compose, install, products, reductions, sets
from ctp_adapters.shared import elementwise as shared_elementwise
from ctp_adapters.shared import fft as shared_fft
from ctp_adapters.shared import linalg as shared_linalg
from ctp_adapters.shared import manipulation as shared_manipulation

#: Right as MLX has them, and with a keyword that `inspect` should show.
_TAKE_KEYWORDS = (
    *("all", "any", "max", "min", "isdtype", "meshgrid", "tril", "triu", "broadcast_to"),
    *("concat", "expand_dims", "flip", "roll", "squeeze", "stack", "unstack"),
)
_TAKE_SCALARS = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "atan2"),
    *("copysign", "hypot", "logaddexp", "maximum", "minimum", "nextafter"),
    *("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
    *("clip", "isin", "matmul", "searchsorted", "where"),
)

xp = NamespaceModule("mlx.core", mx, "mlx")
xp.extend("linalg", mx.linalg)
xp.extend("fft", mx.fft)
signatures.describe(xp, *_TAKE_KEYWORDS, "where")
signatures.describe(xp.fft, "fftshift", "ifftshift")

install(xp, creation, dtypes, elementwise, manipulation, statistics)
compose(
    xp,
    elementwise.nextafter,
    products.tensordot,
    *(shared_elementwise.copysign, shared_elementwise.hypot),
    *(shared_manipulation.diff, shared_manipulation.moveaxis),
    *(reductions.mean, reductions.std, reductions.var, reductions.vecdot),
    *(sets.isin, sets.nonzero, sets.unique_all, sets.unique_counts),
    *(sets.unique_inverse, sets.unique_values),
)
vars(xp).update(
    __array_api_version__=API_VERSION,
    bool=mx.bool_,
    # MLX's refuses to be given no shapes.
    broadcast_shapes=shared_manipulation.broadcast_shapes,
    clip=bind(elementwise.clip, xp),
    cumulative_prod=bind(reductions.cumulative, xp, statistics.cumprod, 1, name="cumulative_prod"),
    cumulative_sum=bind(
        reductions.cumulative, xp, bind(statistics.cumsum, xp), 0, name="cumulative_sum"
    ),
    expm1=bind(elementwise.expm1, xp),
    remainder=bind(shared_elementwise.remainder, xp, elementwise.safe_remainder),
    repeat=bind(manipulation.repeat, xp),
    sign=bind(shared_elementwise.sign, xp, mx.sign),
)
for name in _TAKE_SCALARS:
    function = getattr(xp, name)
    setattr(xp, name, bind(creation.with_operands, function, like=function, name=name))
complex_limits.correct(xp, elementwise.join, elementwise.is_complex, "expm1", "tan", "tanh")

vars(xp.linalg).update({function.__name__: bind(function, xp) for function in linalg.FUNCTIONS})
vars(xp.linalg).update(
    {name: getattr(xp, name) for name in ("matmul", "matrix_transpose", "tensordot", "vecdot")}
)
compose(
    xp,
    reductions.vector_norm,
    *(shared_linalg.cross, shared_linalg.matrix_norm, shared_linalg.matrix_power),
    *(shared_linalg.matrix_rank, shared_linalg.outer, shared_linalg.pinv, shared_linalg.trace),
    into=xp.linalg,
)
shared_linalg.guard(xp, *shared_linalg.ITERATIVE)

for name in ("fft", "ifft", "rfft", "irfft"):
    setattr(xp.fft, name, bind(fft.along_axis, getattr(mx.fft, name), name=name))
    setattr(xp.fft, f"{name}n", bind(fft.along_axes, getattr(mx.fft, f"{name}n"), name=f"{name}n"))
compose(xp, shared_fft.fftfreq, shared_fft.hfft, shared_fft.ihfft, shared_fft.rfftfreq, into=xp.fft)

if len(streams.DEVICES) > 1:
    streams.wrap_all(xp, streams.by_dtype, streams.CPU)
