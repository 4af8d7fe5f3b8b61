"""NumPy's dtypes and memory, and the array-like classes that ctp refuses."""

from collections.abc import Sequence
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, DType, Function, Gap, Host, host_memory
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import with_borrowed_autodiff
from ctp_adapters.numpy._deviations import DEVIATIONS, GAPS

# By package and class name, so that recognising one imports nothing.
_REFUSED = {
    ("numpy", "matrix"): "np.matrix is refused: its * is a matrix product. Use np.asarray(x).",
    ("numpy", "MaskedArray"): "A masked array is refused: the mask would be lost. Use x.filled().",
    ("scipy", "spmatrix"): "A SciPy sparse matrix is not dense. Use ctp.sparse.asmatrix(x).",
    ("scipy", "sparray"): "A SciPy sparse array is not dense. Use ctp.sparse.asmatrix(x).",
}
_DTYPE = np.dtype  # Looking it up in NumPy each time shows in the generics' timings.
_ARRAYS = (np.ndarray, np.generic)
_NAMES = {np.dtype(name): name for name in _dtypes.STANDARD}
_DEFAULTS = {
    "integral": np.dtype(int).name,
    "real floating": "float64",
    "complex floating": "complex128",
}


class NumPyDTypes(api.DTypes):
    """For the libraries whose dtypes are NumPy's, on every device."""

    def native(self, name: str, device: Device = None) -> DType:
        known = self.known.get(name)
        return host_memory.numpy_dtype(name) if known is None else known

    def native_for(self, name: str, x: Array) -> DType:
        return self.native(name)

    def name(self, dtype: DType) -> str:
        if not isinstance(dtype, _DTYPE):
            return super().name(dtype)
        return _NAMES.get(dtype) or _dtypes.numpy_name(dtype)

    def default(self, kind: str, device: Device = None) -> str:
        return _DEFAULTS[kind]


class NumPyLikeArrays(api.Arrays):
    takes_scalars = api.USUAL_SCALARS

    def is_complex(self, x: Any) -> bool:
        return getattr(getattr(x, "dtype", None), "kind", "") == "c"

    def join(self, real: Array, imag: Array) -> Array:
        result = self.xp.empty_like(real, dtype=np.result_type(real.dtype, np.complex64))
        result.real, result.imag = real, imag
        return result

    def matmul(self, a: Array, b: Array) -> Array:
        product = self.xp.matmul(a, b)
        if product.dtype == a.dtype:
            return product
        # ml_dtypes gives the product of two bfloat16 matrices as float32.
        return product.astype(self.adapter.dtypes.native(self.adapter.dtypes.name(a.dtype)))


class _Arrays(NumPyLikeArrays):
    def is_complex(self, x: Any) -> bool:
        if isinstance(x, _ARRAYS):
            return x.dtype.kind == "c"
        return isinstance(x, complex | list | tuple) and np.iscomplexobj(self.xp.asarray(x))

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        return np.array(data, self.adapter.dtypes.native(dtype))

    def arrange(self, x: Array, order: str) -> Array:
        return np.asarray(x, order="F" if order == "f" else "C")


class _Library(api.Library):
    array_types = _ARRAYS
    deviations = DEVIATIONS
    scalar_types = (np.generic,)

    def refusal(self, cls: type) -> str | None:
        keys = ((base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__)
        return next(filter(None, map(_REFUSED.get, keys)), None)

    def gaps(self, device: Device) -> Sequence[Gap]:
        return with_borrowed_autodiff(GAPS)


class _Memory(api.Memory):
    is_numpy = True

    def to_host(self, x: Array) -> Host:
        return Host(np.asarray(x), isinstance(x, np.generic))

    def obstacle(self, host: Any, device: Device) -> str | None:
        return None if host.dtype.isnative else "the memory is byte-swapped"

    def share(self, host: Any, device: Device) -> Array:
        return host


class _Transforms(api.Transforms):
    def unless_doubtful(self, quick: Function, careful: Function, x: Array, least: float) -> Array:
        try:
            return _strictly(quick, x)
        except FloatingPointError:
            with np.errstate(all="ignore"):
                return careful(x)


@np.errstate(over="raise", under="raise", invalid="raise")
def _strictly(function: Function, x: Array) -> Array:
    return function(x)


xp = api.NamespaceModule("numpy", "numpy", compat, np)
adapter = api.Adapter(
    "numpy",
    xp,
    library=_Library,
    devices=api.OneCpu,
    dtypes=NumPyDTypes,
    arrays=_Arrays,
    memory=_Memory,
    transforms=_Transforms,
)
kit = api.toolkit_of(adapter)
