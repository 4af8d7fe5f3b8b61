"""One backend for POT (Python Optimal Transport), in place of its five.

    python docs/examples/pot_backend.py [BACKEND ...]

POT calls a backend with NumPy's names and conventions. Most methods are therefore the standard's
function of the same or another name, and only the rest are written out.
"""

import inspect
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import ot

import ctp
from ctp import Tensor, extra, sparse, special

SAME = (
    "abs any argmax argmin argsort atan2 conj exp flip floor imag isfinite isinf isnan log matmul "
    "max maximum mean min minimum real repeat sign sort sqrt stack std sum "
    "take_along_axis"
)
RENAMED = {"arccos": "acos", "concatenate": "concat", "power": "pow", "unsqueeze": "expand_dims"}
NARROWER = {"complex128": "complex64", "float64": "float32", "int64": "int32"}
LINALG = "det eigh inv qr slogdet solve trace"


def forward(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a method that, as in NumPy, takes the function's options by position too."""
    parameters = inspect.signature(function).parameters.values()
    count = sum(p.kind < p.VAR_POSITIONAL for p in parameters)
    names = [p.name for p in parameters if p.name in ("axis", "keepdims", "side")]

    def method(self: Any, *args: Any, **options: Any) -> Any:
        return function(*args[:count], **dict(zip(names, args[count:], strict=False)), **options)

    return method


class Backend(ot.backend.Backend):
    """`register` makes a subclass for each backend, which has these two attributes."""

    xp: ctp.Namespace
    backend: ctp.Backend

    def __init__(self) -> None:
        self.__name__ = self.backend.name
        held = self.xp.__array_namespace_info__().dtypes(kind="real floating")
        self.__type_list__ = [ctp.tensor(self.backend, [1.0], dtype=name) for name in held]
        self.rng_ = ctp.random.Generator(self.backend, None)

    # Making and moving arrays. POT's default dtype is NumPy's, where the device holds that.

    def _like(self, type_as: Any) -> dict[str, Any]:
        type_as = self.__type_list__[-1] if type_as is None else self._array(type_as)
        return {"dtype": type_as.dtype, "device": ctp.device(type_as)}

    def _array(self, a: Any) -> Tensor:
        return sparse.asmatrix(a).values if self.issparse(a) else self.xp.asarray(a)

    def _to_numpy(self, a: Any) -> Any:
        return np.require(ctp.to_array(self._detach(a)), requirements="W")

    def _from_numpy(self, a: Any, type_as: Any = None) -> Tensor:
        a = np.asarray(a)
        dtype = a.dtype.name if type_as is None else self._like(type_as)["dtype"]
        if dtype in NARROWER and not ctp.supports(self.backend, "asarray", dtype=dtype):
            dtype = NARROWER[dtype]
        return ctp.to_backend(a, self.backend, dtype=dtype)

    def zeros(self, shape: Any, type_as: Any = None) -> Tensor:
        return self.xp.zeros(shape, **self._like(type_as))

    def ones(self, shape: Any, type_as: Any = None) -> Tensor:
        return self.xp.ones(shape, **self._like(type_as))

    def full(self, shape: Any, fill_value: Any, type_as: Any = None) -> Tensor:
        like = self._like(type_as)
        return self.xp.zeros(shape, **like) + self.xp.asarray(fill_value, **like)

    def eye(self, N: int, M: int | None = None, type_as: Any = None, k: int = 0) -> Tensor:
        return self.xp.eye(N, M, k=k, **self._like(type_as))

    def arange(self, stop: int, start: int = 0, step: int = 1, type_as: Any = None) -> Tensor:
        return self.xp.arange(start, stop, step, device=self._like(type_as)["device"])

    def linspace(self, start: Any, stop: Any, num: int, type_as: Any = None) -> Tensor:
        return self.xp.linspace(float(start), float(stop), num, **self._like(type_as))

    def copy(self, a: Tensor) -> Tensor:
        return ctp.copy(a)

    def dtype_device(self, a: Any) -> tuple[Any, Any]:
        return self._array(a).dtype, ctp.device(self._array(a))

    def assert_same_dtype_device(self, a: Any, b: Any) -> None:
        assert self.dtype_device(a) == self.dtype_device(b), "Dtype or device discrepancy"

    def bitsize(self, type_as: Tensor) -> int:
        return self.xp.finfo(type_as.dtype).bits

    def device_type(self, type_as: Tensor) -> str:
        return "CPU" if ctp.backend_of(type_as).device_type == "cpu" else "GPU"

    def is_floating_point(self, a: Tensor) -> bool:
        return self.xp.isdtype(a.dtype, "real floating")

    # Gradients.

    def _detach(self, a: Any) -> Any:
        return ctp.stop_gradient(a)

    def set_gradients(self, val: Tensor, inputs: Any, grads: Any) -> Tensor:
        val, grads = ctp.stop_gradient((val, grads))

        def vjp(cotangent: Tensor, *_: Any) -> tuple[Tensor, ...]:
            return tuple(grad * cotangent for grad in grads)

        return ctp.custom_derivative(lambda *_: val, vjp=vjp)(*inputs)

    # NumPy's conventions.

    def einsum(self, subscripts: str, *operands: Tensor) -> Tensor:
        return extra.einsum(subscripts, *operands)

    def dot(self, a: Any, b: Any) -> Tensor:
        return a @ b

    def outer(self, a: Tensor, b: Tensor) -> Tensor:
        return self.reshape(a, (-1, 1)) * self.reshape(b, (-1,))

    def reshape(self, a: Tensor, shape: Any) -> Tensor:
        return ctp.reshape(a, shape)

    def transpose(self, a: Tensor, axes: Any = None) -> Tensor:
        return ctp.transpose(a, axes)

    def squeeze(self, a: Tensor, axis: Any = None) -> Tensor:
        ones = tuple(i for i, n in enumerate(a.shape) if n == 1)
        return self.xp.squeeze(a, axis=ones if axis is None else axis)

    def tile(self, a: Tensor, reps: Any) -> Tensor:
        return self.xp.tile(a, tuple(np.atleast_1d(reps).tolist()))

    def prod(self, a: Tensor, axis: int | None = 0) -> Tensor:
        return self.xp.prod(a, axis=axis)

    def cumsum(self, a: Tensor, axis: int | None = None) -> Tensor:
        return self.xp.cumulative_sum(self.reshape(a, (-1,)) if axis is None else a, axis=axis)

    def clip(self, a: Tensor, a_min: Any = None, a_max: Any = None) -> Tensor:
        return self.xp.clip(a, a_min, a_max)

    def where(self, condition: Tensor, x: Any = None, y: Any = None) -> Any:
        return self.xp.nonzero(condition) if x is None else self.xp.where(condition, x, y)

    def norm(self, a: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
        return self.xp.linalg.vector_norm(a, axis=axis, keepdims=keepdims)

    def meshgrid(self, a: Tensor, b: Tensor) -> Any:
        return self.xp.meshgrid(a, b)

    def searchsorted(self, a: Tensor, v: Tensor, side: str = "left") -> Tensor:
        if a.ndim == 1:
            return self.xp.searchsorted(a, v, side=side)
        return ctp.vmap(lambda a, v: self.searchsorted(a, v, side))(a, v)

    def sort2(self, a: Tensor, axis: int = -1) -> tuple[Tensor, Tensor]:
        order = self.xp.argsort(a, axis=axis)
        return self.xp.take_along_axis(a, order, axis=axis), order

    def unique(self, a: Tensor, return_inverse: bool = False) -> Any:
        values = self.xp.sort(self.xp.unique_values(a))
        return (values, self.xp.searchsorted(values, a)) if return_inverse else values

    def diag(self, a: Tensor, k: int = 0) -> Tensor:
        if a.ndim == 2:
            return self.xp.linalg.diagonal(a, offset=k)
        a = self.zero_pad(a, [(max(-k, 0), max(k, 0))]) if k else a
        return self.xp.where(self.eye(a.shape[0], type_as=a, k=k) != 0, a[:, None], 0)

    def zero_pad(self, a: Tensor, pad_width: Any, value: float = 0) -> Tensor:
        pairs = list(zip(a.shape, pad_width, strict=True))
        padded = self.full(tuple(n + sum(widths) for n, widths in pairs), value, a)
        return extra.at(padded)[tuple(slice(w[0], w[0] + n) for n, w in pairs)].set(a)

    def nan_to_num(
        self, x: Tensor, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
    ) -> Tensor:
        xp, most = self.xp, float(self.xp.finfo(x.dtype).max)
        x = xp.where(x == np.inf, most if posinf is None else posinf, x)
        x = xp.where(x == -np.inf, -most if neginf is None else neginf, x)
        return xp.where(xp.isnan(x), nan, x)

    def allclose(
        self, a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        return np.allclose(self._to_numpy(a), self._to_numpy(b), rtol, atol, equal_nan)

    def array_equal(self, a: Tensor, b: Tensor) -> bool:
        return a.shape == b.shape and bool(self.xp.all(a == b))

    def pinv(self, a: Tensor, hermitian: bool = False) -> Tensor:
        return self.xp.linalg.pinv(a)

    def sqrtm(self, a: Tensor) -> Tensor:
        return extra.matrix_function(a, lambda values: self.xp.sqrt(self.xp.maximum(values, 0.0)))

    def kl_div(
        self, p: Tensor, q: Tensor, mass: bool = False, eps: float = 1e-16, axis: Any = None
    ) -> Tensor:
        terms = p * self.xp.log(p / q + eps)
        return self.xp.sum(terms + q - p if mass else terms, axis=axis)

    # Random numbers.

    def seed(self, seed: Any = None) -> None:
        if seed is not None:
            self.rng_ = ctp.random.Generator(self.backend, seed)

    def rand(self, *size: int, type_as: Any = None) -> Tensor:
        return self.rng_.uniform(size, dtype=self._like(type_as)["dtype"])

    def randn(self, *size: int, type_as: Any = None) -> Tensor:
        return self.rng_.normal(size, dtype=self._like(type_as)["dtype"])

    def randperm(self, size: int, type_as: Any = None) -> Tensor:
        if not isinstance(size, int):
            raise ValueError("size must be an integer")
        return self.rng_.permutation(size)

    # Sparse matrices.

    def coo_matrix(
        self, data: Tensor, rows: Tensor, cols: Tensor, shape: Any = None, type_as: Any = None
    ) -> sparse.Matrix:
        data = self.xp.asarray(data, dtype=None if type_as is None else type_as.dtype)
        rows, cols = (ctp.as_dtype(index, "int32") for index in (rows, cols))
        shape = shape or [int(self.xp.max(index)) + 1 for index in (rows, cols)]
        return sparse.Matrix(data, rows, cols, shape=shape)

    def issparse(self, a: Any) -> bool:
        is_foreign = hasattr(a, "tocoo") or "sparse" in str(getattr(a, "layout", ""))
        is_sparse = is_foreign or isinstance(a, sparse.Matrix)
        return is_sparse and isinstance(sparse.asmatrix(a).values, self.__type__)

    def tocsr(self, a: Any) -> sparse.Matrix:
        return sparse.asmatrix(a)

    def todense(self, a: Any) -> Tensor:
        return sparse.asmatrix(a).to_dense() if self.issparse(a) else a

    def eliminate_zeros(self, a: Any, threshold: float = 0.0) -> Any:
        if not self.issparse(a):
            return self.xp.where(abs(a) <= threshold, 0.0, a)
        a = sparse.asmatrix(a)
        kept = abs(a.values) > threshold
        return sparse.Matrix(a.values[kept], a.rows[kept], a.columns[kept], shape=a.shape)

    def sparse_coo_data(self, a: Any) -> tuple[Any, ...]:
        a = ctp.stop_gradient(sparse.asmatrix(a)).to_scipy().tocoo()
        return a.row, a.col, a.data, a.shape

    def _bench(self, callable: Any, *args: Any, n_runs: int = 1, warmup_runs: int = 1) -> Any:
        seconds = {}
        for type_as in self.__type_list__:
            inputs, starts = [self._from_numpy(arg, type_as) for arg in args], []
            for _ in range(warmup_runs + n_runs):
                starts.append(time.perf_counter())
                ctp.evaluate(callable(*inputs))
            key = self.__name__, self.device_type(type_as), self.bitsize(type_as)
            seconds[key] = (time.perf_counter() - starts[warmup_runs]) / n_runs
        return seconds


def register(key: str) -> Backend:
    """Have POT use ctp for the arrays of one backend, before any backend of its own."""
    xp = ctp.namespace(key)
    functions = {name: getattr(xp, RENAMED.get(name, name)) for name in [*SAME.split(), *RENAMED]}
    functions |= {name: getattr(xp.linalg, name) for name in LINALG.split()}
    functions |= {"logsumexp": special.logsumexp, "median": extra.median}
    members = {name: forward(function) for name, function in functions.items()}
    members |= {"xp": xp, "backend": ctp.find_backend(key), "__type__": type(xp.ones(1))}
    subclass = type(f"Ctp{key.title()}Backend", (Backend,), members)
    ot.backend.get_available_backend_implementations().insert(0, subclass)
    return ot.backend.get_backend(xp.ones(1))


if __name__ == "__main__":
    for key in sys.argv[1:] or ["numpy"]:
        register(key)
        generator = ctp.random.Generator(key, 0)
        x, y = generator.normal((50, 2)), generator.normal((60, 2), loc=3.0)
        print(f"{key}: the cost of transport is {float(ot.solve_sample(x, y, reg=1).value):.4f}")
