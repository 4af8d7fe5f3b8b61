"""NumPy's dtypes and memory, and the array-like classes that ctp refuses."""

from typing import Any

import numpy as np

from ctp import _dtypes, _host
from ctp._adapter import Host
from ctp._types import Array, Device, DType
from ctp_adapters.shared.adapter import BuiltInAdapter

# By package and class name, so that recognising one imports nothing.
_REFUSED = {
    ("numpy", "matrix"): "np.matrix is refused: its * is a matrix product. Use np.asarray(x).",
    ("numpy", "MaskedArray"): "A masked array is refused: the mask would be lost. Use x.filled().",
    ("scipy", "spmatrix"): "A SciPy sparse matrix is refused: it is not dense. Use x.toarray().",
    ("scipy", "sparray"): "A SciPy sparse array is refused: it is not dense. Use x.toarray().",
}
_DEFAULTS = {
    "integral": np.dtype(int).name,
    "real floating": "float64",
    "complex floating": "complex128",
}
NATIVE_DTYPES = {name: np.dtype(name) for name in (*_dtypes.STANDARD, "float16")}
#: NumPy promotes one of these with float32 to float64.
WIDEN_FLOAT32 = ("int32", "int64", "uint32", "uint64")


class NumPyDTypes(BuiltInAdapter):
    """For the libraries whose dtypes are NumPy's."""

    def dtype(self, name: str, device: Device = None) -> DType:
        native = self.dtypes.get(name)
        return _host.numpy_dtype(name) if native is None else native

    def dtype_name(self, dtype: DType) -> str:
        if isinstance(dtype, np.dtype):
            return _dtypes.numpy_name(dtype)
        return super().dtype_name(dtype)

    def default_dtype(self, kind: str, device: Device = None) -> str:
        return _DEFAULTS[kind]

    def matmul(self, a: Array, b: Array) -> Array:
        product = self.xp.matmul(a, b)
        # ml_dtypes gives the product of two bfloat16 matrices as float32.
        return product if product.dtype == a.dtype else product.astype(self.dtype_of(a))

    def dtype_of(self, x: Array) -> DType:
        return self.dtype(self.dtype_name(x.dtype))


class NumPyAdapter(NumPyDTypes):
    is_numpy = True
    array_types = (np.ndarray, np.generic)

    def refusal(self, cls: type) -> str | None:
        keys = ((base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__)
        return next(filter(None, map(_REFUSED.get, keys)), None)

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        return np.array(data, self.dtype(dtype))

    def arrange(self, x: Array, order: str) -> Array:
        return np.asarray(x, order="F" if order == "f" else "C")

    def to_host(self, x: Array) -> Host:
        array = np.asarray(x)
        return Host(array, isinstance(x, np.generic))

    def obstacle(self, host: Any, device: Device) -> str | None:
        return None if host.dtype.isnative else "the memory is byte-swapped"

    def share(self, host: Any, device: Device) -> Array:
        return host
