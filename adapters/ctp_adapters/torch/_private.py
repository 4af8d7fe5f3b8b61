"""All that ctp uses of PyTorch's private modules, each with what it costs to lose it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, reduce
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


def has_forward_mode() -> bool:
    return getattr(torch.autograd.forward_ad, "_current_level", 0) >= 0


@cache
def load_forward_mode() -> None:
    """Without this, the first use of forward mode warns about PyTorch's own `torch.jit.script`."""
    with warnings.catch_warnings(), without_modes(), without_transformations():
        warnings.simplefilter("ignore")
        zero = torch.zeros((), device="cpu")
        torch.func.jvp(torch.neg, (zero,), (zero,))


def with_forward_mode() -> Any:
    """Without this, forward mode refuses a function that has a rule."""
    return torch.autograd.forward_ad._set_fwd_grad_enabled(True)


# Without this, an index out of range is an error under `vmap`, and does not give NaN.
is_batched = _find("torch", "_C._functorch.is_batchedtensor", _answering(False))

# Without these, moving a tracer gives PyTorch's error instead of ctp's.
is_wrapped = _find("torch", "_C._functorch.is_functorch_wrapped_tensor", _answering(False))
is_fake = _find("torch._subclasses.fake_tensor", "is_fake", _answering(False))

# Without this, a gradient's variables look like constants, and `float` of one is no error.
_unwrap = _find("torch", "_C._functorch.get_unwrapped")
_level = _find("torch", "_C._functorch.maybe_get_level")
_interpreter = _find("torch._functorch.pyfunctorch", "retrieve_current_functorch_interpreter")


def wrappers(x: Any) -> Iterator[Any]:
    """Yield the tensor as each of `torch.func`'s transformations sees it, the innermost first."""
    while _unwrap and is_wrapped(x):
        yield x
        x = _unwrap(x)


def has_tangent(x: Any) -> bool:
    """Tell whether forward mode, at any level, has a tangent for the tensor."""
    if not (has_forward_mode() and _interpreter and has_transformation()):
        return False
    innermost = _interpreter()
    if _level(x) == innermost.level():
        if not is_batched(x) and torch.autograd.forward_ad.unpack_dual(x).tangent is not None:
            return True
        x = _unwrap(x)
    with innermost.lower():
        return has_tangent(x)


def unwrapped(x: Any) -> Any:
    for wrapper in wrappers(x):
        x = _unwrap(wrapper)
    return x


def count_of_writes(x: Any) -> int | None:
    """Without this, `ctp.jit` misses a write to a tensor whose values it has as constants."""
    return None if x.is_inference() else getattr(x, "_version", None)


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


def have_dynamo_trace(function: Function, *, in_place_of: Function) -> None:
    """Without this, a bare `torch.compile` raises where the other function would catch an error."""
    vars(in_place_of)["_torchdynamo_inline"] = function


#: The logger that repeats each error of a traced function.
TRACING_LOGGER = "torch._subclasses.fake_tensor"


def _needed(module: str, name: str) -> Any:
    """Find a part of the compiler, whose import takes seconds."""
    if (found := _find(module, name)) is None:
        raise CannotCompile(f"PyTorch {torch.__version__} has no {module}.{name}.")
    return found


# Without what follows, `ctp.jit` warns and runs eagerly.


def trace(function: Function, arrays: Sequence[Any]) -> Any:
    """Run `function` on fake tensors, and return its graph."""
    make_fx = _needed("torch.fx.experimental.proxy_tensor", "make_fx")
    # Without a table, PyTorch 2.14 would record `detach` as a view, which has a gradient.
    return make_fx(function, {}, tracing_mode="fake", _allow_non_fake_inputs=True)(*arrays)


def schema_of(operator: Any) -> Any:
    return operator._schema


def inductors_decompositions() -> dict[Any, Any]:
    return _needed("torch._inductor.decomposition", "select_decomp_table")()


def compile_graph(
    module: Any,
    examples: Sequence[Any],
    options: dict[str, Any],
    decompositions: dict[Any, Any],
    revise: Callable[[Any], None],
) -> Function:
    """Compile with Inductor. `revise` gets the final graphs, forward and backward, before it."""
    whole = _needed("torch._inductor.compile_fx", "compile_fx")
    inner = _needed("torch._inductor.compile_fx", "compile_fx_inner")

    def revised(final: Any, *args: Any, **kwargs: Any) -> Any:
        revise(final.graph)
        final.recompile()
        return inner(final, *args, **kwargs)

    # This cache would skip `revise`. Inductor's own, which saves the most time, stays on.
    with _needed("torch._functorch.config", "patch")(enable_autograd_cache=False):
        return whole(module, examples, revised, options, decompositions)
