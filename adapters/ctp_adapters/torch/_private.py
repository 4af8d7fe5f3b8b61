"""All that ctp uses of PyTorch's private modules, each with what it costs to lose it."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import reduce
from importlib import import_module
from typing import Any

import torch

from ctp._adapter_api import CannotCompile, Function


def _find(module: str, path: str, otherwise: Any = None) -> Any:
    try:
        return reduce(getattr, path.split("."), import_module(module))
    except (AttributeError, ImportError):
        return otherwise


def _answering(answer: bool) -> Callable[..., bool]:
    return lambda *_: answer


# Without these, every tensor may be a tracer: corrections take their slower, traceable way, and
# `ctp.jit` does not compile.
has_dispatch_mode = _find("torch", "_C._len_torch_dispatch_stack", _answering(True))
has_transformation = _find("torch", "_C._are_functorch_transforms_active", _answering(True))
may_be_wrapped = _find("torch", "_C._functorch.is_functorch_wrapped_tensor", _answering(True))

# Without these, moving a tracer gives PyTorch's error instead of ctp's.
is_wrapped = _find("torch", "_C._functorch.is_functorch_wrapped_tensor", _answering(False))
is_fake = _find("torch._subclasses.fake_tensor", "is_fake", _answering(False))

# Without these, a call takes some microseconds more.
has_function_mode = _find("torch", "_C._len_torch_function_stack", _answering(True))
is_autocasting = _find(
    "torch",
    "_C._is_any_autocast_enabled",
    lambda: any(map(torch.is_autocast_enabled, ("cpu", "cuda", "mps"))),
)

# Without these, a probe cannot be first asked for inside a transformation or an autocast.
without_modes = _find("torch.utils._python_dispatch", "_disable_current_modes", nullcontext)
without_transformations = _find(
    "torch._functorch.pyfunctorch", "temporarily_clear_interpreter_stack", nullcontext
)
without_autocast = _find("torch", "_C._DisableAutocast", nullcontext)

#: The logger that repeats each error of a traced function.
TRACING_LOGGER = "torch._subclasses.fake_tensor"


def compiler() -> list[Function]:
    """Return the tracer and the compiler. Without one, `ctp.jit` warns and runs eagerly."""
    # They take seconds to import.
    places = ("torch.fx.experimental.proxy_tensor", "make_fx"), ("torch._inductor", "compile")
    found = [_find(module, name) for module, name in places]
    if None in found:
        missing = ".".join(places[found.index(None)])
        raise CannotCompile(f"PyTorch {torch.__version__} has no {missing}.")
    return found
