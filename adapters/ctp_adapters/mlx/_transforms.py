"""MLX's transformations."""

import shutil
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import mlx.core as mx

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Flat, Function
from ctp_adapters.mlx import _fusion as fusion
from ctp_adapters.mlx import _values as values
from ctp_adapters.mlx._autodiff import Autodiff
from ctp_adapters.mlx._batching import drawing, vmap
from ctp_adapters.mlx._dtypes import FLOATS
from ctp_adapters.mlx._protection import MlxProtection
from ctp_adapters.mlx._streams import has_float64
from ctp_adapters.mlx._tracing import evaluate, has_no_values, is_shapeless


class _Tracer(Autodiff):
    vmap = staticmethod(vmap)
    sees_writes = False

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return False  # `mx.compile` itself calls the function when it is given a tracer.

    def layouts(self, arrays: Sequence[Array]) -> Hashable:
        return tuple([(x.shape, x.dtype) for x in arrays])

    def compile(self, function: Flat, arguments: int) -> Flat:
        # MLX would fail only when the result is evaluated.
        if mx.default_device() == mx.cpu and sys.platform == "linux" and not shutil.which("g++"):
            raise api.CannotCompile("there is no g++.")
        if api.is_immutable(mx.array):
            raise api.CannotCompile(
                "from Python 3.15, its operators cannot be kept from overflows."
            )

        def watched(*arrays: Array) -> list[Array]:
            before = list(map(drawing, arrays[arguments:]))
            with fusion.tracing():
                results = function(*arrays)
            if before != list(map(drawing, arrays[arguments:])):
                raise api.NeedsValues("it writes to an array that it reads by name")
            return results

        compiled = mx.compile(watched)

        def call(*arrays: Array) -> list[Array]:
            try:
                return compiled(*arrays)
            except ValueError as error:
                if "uncaptured inputs" not in str(error):
                    raise
            return watched(*arrays)  # It closes over a tracer of MLX's own transformation.

        return call

    def reads_a_value(self, error: Exception) -> bool:
        if isinstance(error, values.ValueRead):
            return True
        return isinstance(error, ValueError | RuntimeError) and has_no_values(error)


class MlxTransforms(api.Transforms):
    tracer = _Tracer()
    is_lazy = True

    def protection(self, words: api.Words) -> api.Protection:
        return MlxProtection(self.adapter, words)

    def values_of(self, x: Array) -> Any:
        stream = mx.cpu if x.dtype == mx.float64 else None  # A GPU refuses it.
        x = mx.stop_gradient(x, stream=stream) if x.dtype in FLOATS else x
        is_at_hand = has_float64() and evaluate(x)
        return self.adapter.memory.to_host(x).array if is_at_hand else None

    def unless_doubtful(self, quick: Function, careful: Function, x: Array, least: float) -> Array:
        # For a small array, to be careful takes less time than to evaluate.
        if x.size >= 2**16 and has_float64():
            result = quick(x)
            is_sure = mx.all(mx.isfinite(result) & (mx.abs(mx.stop_gradient(result)) >= least))
            if evaluate(is_sure) and is_sure:
                return result
        return careful(x)

    def length(self, x: Array, axis: int) -> Any:
        if not (x.size and is_shapeless()):
            return x.shape[axis]
        return mx.max(mx.sum(mx.stop_gradient(x).astype(mx.bool_) | True, axis))

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        evaluate(*arrays)
        return arrays
