"""All that ctp uses of JAX that is private, or that has moved between its releases."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import jax
import jax.experimental
import jax.extend.core

enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64
#: The shape and dtype of an array, a tracer or a variable of a traced program.
abstract_value = attrgetter("aval")


def _reader(setting: Any, name: str) -> Callable[[], Any]:
    """Return a function that reads a setting. Its object answers sooner than `jax.config`."""
    if hasattr(setting, "value"):
        return lambda: setting.value
    return lambda: getattr(jax.config, name)


has_x64 = _reader(enable_x64, "jax_enable_x64")
matmul_precision = _reader(jax.default_matmul_precision, "jax_default_matmul_precision")


_top_trace = getattr(jax.extend.core, "find_top_trace", None) or getattr(
    jax.core, "find_top_trace", None
)
with jax.core.eval_context():
    _NO_TRACE = _top_trace and _top_trace(())


def current_trace() -> Any:
    return _top_trace and _top_trace(())


def is_outermost() -> bool:
    """Tell whether no transformation is under way. If JAX cannot say, `ctp.jit` runs eagerly."""
    return _top_trace is not None and _top_trace(()) is _NO_TRACE
