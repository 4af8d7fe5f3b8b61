"""All that ctp uses of JAX that is private, or that has moved between its releases."""

from collections.abc import Callable, Sequence
from functools import partial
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


def _trace_finder() -> Callable[[], Any] | None:
    """Return what names the innermost trace, if JAX has it and it does tell two apart."""
    find = getattr(jax.extend.core, "find_top_trace", None) or getattr(
        jax.core, "find_top_trace", None
    )
    if find is None:
        return None
    finder, seen = partial(find, ()), []
    with jax.core.eval_context():
        jax.eval_shape(lambda: seen.append(finder()))
        return finder if seen[0] is not finder() and finder() is finder() else None


_finder = _trace_finder()
#: Without this, `ctp.jit` warns and runs eagerly.
KNOWS_ITS_TRACE = _finder is not None
current_trace = _finder or (lambda: None)
with jax.core.eval_context():
    _NO_TRACE = current_trace()


def is_outermost() -> bool:
    """Tell whether it is certain that no transformation is under way."""
    return KNOWS_ITS_TRACE and current_trace() is _NO_TRACE


def mode_of(arrays: Sequence[Any]) -> str | None:
    """Name the mode of autodiff that is tracing the arrays, if their classes tell it.

    Without this, `jax.jvp` refuses a function that has only a rule for reverse mode.
    """
    classes = {type(x).__name__ for x in arrays if isinstance(x, jax.core.Tracer)}
    if classes == {"LinearizeTracer"}:
        return "reverse"
    # An older JAX uses this class for both modes.
    is_forward = "JVPTracer" in classes and getattr(jax.config, "jax_use_direct_linearize", False)
    return "forward" if is_forward else None
