"""Refusing to read a tensor's value where that would lose a part of the computation."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ctp._adapter_api import Array, Depth, trees
from ctp_adapters.torch import _private as private


def _members(owner: Any, names: str) -> frozenset[Any]:
    return frozenset(getattr(owner, name) for name in names.split())


#: These give a tensor's values as Python's floats, or as another library's array.
_CONVERTERS = _members(torch.Tensor, "__array__ __complex__ __dlpack__ __float__ item numpy tolist")
READERS = _CONVERTERS | _members(torch.Tensor, "__bool__ __index__ __int__")
#: These read the tensors among their arguments as plain numbers, but for one that is a template.
_MAKERS = _members(torch, "arange as_tensor asarray full linspace logspace scalar_tensor tensor")
_MAKERS_LIKE = _members(torch.Tensor, "new new_full new_tensor") | {torch.full_like}


class ValueRead(RuntimeError):
    pass


def _is_variable(x: Any) -> bool:
    """Tell whether this is a tensor that depends on the variables of a gradient, at any level."""
    if not isinstance(x, torch.Tensor):
        return False
    return any(y.requires_grad for y in private.wrappers(x)) or private.has_tangent(x)


#: Is entered while one of ctp's derivatives runs the user's function.
gradients = Depth()


def as_constant(x: Array) -> Array | None:
    """Under `ctp.grad`, return the plain tensor that `x` stands for, if it is a constant."""
    plain = private.unwrapped(x)
    # If it is mapped or traced too, it has no one value.
    has_value = plain.shape == x.shape and not private.is_fake(plain)
    return plain if gradients.count and has_value and not _is_variable(x) else None


class KeepingGradients(TorchFunctionMode):  # type: ignore[misc]
    """Under a gradient, lets a value be read just if it has no gradient to lose."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in _CONVERTERS:
            return _converted(function, args[0], *args[1:], **kwargs)
        result = function(*args, **kwargs)
        if (is_like := function in _MAKERS_LIKE) or function in _MAKERS:
            given = trees.flatten((args[is_like:], kwargs))[0]
            is_floating = result.is_floating_point() or result.is_complex()
            if is_floating and not _is_variable(result) and any(map(_is_variable, given)):
                raise ValueRead(function.__name__)
        return result


def _converted(function: Any, x: Array, /, *args: Any, **kwargs: Any) -> Any:
    if _is_variable(x):
        raise ValueRead(function.__name__)
    if (plain := as_constant(x)) is None:
        return function(x, *args, **kwargs)
    with private.without_transformations():
        return function(plain, *args, **kwargs)
