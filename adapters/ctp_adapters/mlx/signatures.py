"""The signatures of MLX's compiled functions, for a Python that reads `(*args, **kwargs)`."""

import ast
import inspect
import re
from collections.abc import Callable
from inspect import Parameter, Signature
from types import ModuleType
from typing import Any

from ctp_adapters.shared import bind


def describe(module: ModuleType, *names: str) -> None:
    """Give these functions the signatures that MLX declares, if Python would misread them."""
    for name in names:
        function = getattr(module, name)
        try:
            inspect.signature(function)
            signature = declared(function)
        except (AttributeError, SyntaxError, ValueError):
            continue  # This Python does not guess, or this MLX declares them otherwise.
        described: Any = bind(function, like=function)
        described.__signature__ = signature
        setattr(module, name, described)


def declared(function: Callable[..., Any]) -> Signature:
    # nanobind keeps the head of a `def`, in which `\0` stands for the first of `defaults`.
    text, _, defaults = function.__nb_signature__[0]  # type: ignore[attr-defined]
    head = re.sub(r"\\(\d+)", lambda m: repr(defaults[int(m[1])]), text.rpartition(" -> ")[0])
    definition: Any = ast.parse(f"{head}: ...").body[0]
    args = definition.args
    padding = [None] * (len(args.posonlyargs) + len(args.args) - len(args.defaults))
    values = [*padding, *args.defaults, *([None] if args.vararg else []), *args.kw_defaults]
    named = [
        *((a, Parameter.POSITIONAL_ONLY) for a in args.posonlyargs),
        *((a, Parameter.POSITIONAL_OR_KEYWORD) for a in args.args),
        *([(args.vararg, Parameter.VAR_POSITIONAL)] if args.vararg else []),
        *((a, Parameter.KEYWORD_ONLY) for a in args.kwonlyargs),
    ]
    return Signature(
        [
            Parameter(a.arg, kind, default=Parameter.empty if v is None else ast.literal_eval(v))
            for (a, kind), v in zip(named, values, strict=True)
        ]
    )
