"""The control for MLX: a namespace whose defaults are float64 and int64, as SciPy's tests assume.

SciPy's conftest gives PyTorch and JAX these defaults, but MLX has no such setting. A test that
fails on MLX and passes here has no other fault. Where NumPy would give complex128, this raises.
"""

import operator
import re
import threading

import mlx.core as mx
import numpy as np

import ctp
from ctp._seam.standard import FUNCTIONS

xp = ctp.namespace("mlx")

DOUBLE = {"b": mx.bool_, "i": mx.int64, "u": mx.uint64, "f": mx.float64}
#: The creation functions whose dtype follows from Python data, and where they take that data.
DATA = {"arange": slice(0, 3), "asarray": slice(0, 1), "full": slice(1, 2)}
REAL = ("empty", "eye", "linspace", "ones", "zeros", "fft.fftfreq", "fft.rfftfreq")
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")

calls = threading.local()


def double(dtype):
    if np.dtype(dtype).kind == "c":
        raise TypeError("With double defaults, this is complex128.")
    return DOUBLE[np.dtype(dtype).kind]


def leaves(value):
    return (
        [x for part in value for x in leaves(part)] if isinstance(value, list | tuple) else [value]
    )


def is_inexact(dtype):
    return mx.issubdtype(dtype, mx.inexact)


def create(name, function, args, kwargs):
    data = leaves([*args[DATA[name]], kwargs.get("fill_value", False)]) if name in DATA else [0.0]
    if isinstance(kwargs.get("dtype"), type):
        kwargs["dtype"] = double(kwargs["dtype"])
    elif kwargs.get("dtype") is None and all(type(x) in (bool, int, float, complex) for x in data):
        kwargs["dtype"] = double(np.asarray(data[:-1] if name == "asarray" else data).dtype)
    return function(*args, **kwargs)


def compute(name, function, args, kwargs):
    result = function(*args, **kwargs)
    given = [getattr(x, "dtype", x) for x in leaves([*args, *kwargs.values()])]
    dtypes = {dtype for dtype in given if isinstance(dtype, mx.Dtype) and is_inexact(dtype)}
    dtype = getattr(result, "dtype", result)
    if not isinstance(dtype, mx.Dtype) or name == "astype":
        return result
    needs_complex = dtype == mx.complex64 or re.fullmatch(r"fft\.i?[rh]fftn?", name)
    if needs_complex and (mx.float64 in dtypes or not dtypes):
        double(complex)
    if dtype != mx.float32 or dtypes:
        return result
    if name == "result_type":
        return mx.float64
    first = int(name == "where")
    widened = [
        xp.asarray(x, dtype=mx.float64) if isinstance(x, mx.array | float) else x
        for x in args[first:]
    ]
    return function(*args[:first], *widened, **kwargs)


def with_double_defaults(name, function):
    route = create if name in DATA or name in REAL else compute

    def call(*args, **kwargs):
        # ctp's own functions call one another, and stay as they are.
        if getattr(calls, "inside", False):
            return function(*args, **kwargs)
        calls.inside = True
        try:
            return route(name, function, args, kwargs)
        finally:
            calls.inside = False

    call.__wrapped__, call.__name__ = function, name.rpartition(".")[2]
    return call


def install():
    special = [f"special.{name}" for name in xp.special.__all__]
    for name in (*FUNCTIONS, *special):
        extension, _, member = name.rpartition(".")
        module = getattr(xp, extension) if extension else xp
        setattr(module, member, with_double_defaults(name, operator.attrgetter(name)(xp)))
    for name in (f"__{side}{name}__" for name in ARITHMETIC for side in ("", "r")):
        setattr(mx.array, name, with_double_defaults(name, getattr(mx.array, name)))
    info = type(xp.__array_namespace_info__())
    defaults = info.default_dtypes
    doubles = {"integral": mx.int64, "real floating": mx.float64}
    info.default_dtypes = lambda self, **options: defaults(self, **options) | doubles
