"""PyTorch's autodiff."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ctp._adapter_api import Array, Function, Paired, Pullback, Rule, Tracer, constant
from ctp._portable.derivatives.attaching import by_reverse_mode
from ctp_adapters.torch import _private as private
from ctp_adapters.torch._compiler import recordings
from ctp_adapters.torch._rules import Attached, Call, recording
from ctp_adapters.torch._values import KeepingGradients, gradients


def _watched(function: Paired, arrays: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    if torch.compiler.is_compiling():
        values, others = function(*arrays)
    else:
        with gradients, KeepingGradients():
            values, others = function(*arrays)
    return list(values), list(others)


class Autodiff(Tracer):
    def value_and_grad(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        def with_aux(arrays: list[Array]) -> tuple[Array, list[Array]]:
            (value,), others = _watched(function, arrays)
            return value, others

        slopes, (value, others) = torch.func.grad_and_value(with_aux, has_aux=True)(list(arrays))
        return value, slopes, others

    def jvp(
        self, function: Paired, arrays: Sequence[Array], tangents: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], Sequence[Array]]:
        if (
            recordings.count
        ):  # In PyTorch 2.13, forward mode fails on fake tensors beside a constant.
            values, others = _watched(function, arrays)
            zeros = [torch.zeros(x.shape, dtype=x.dtype, device=x.device) for x in values]
            changes = by_reverse_mode(self.pull_back, function, arrays, tangents, zeros)
            return values, changes, others
        private.load_forward_mode()
        # It refuses a tensor whose elements share memory.
        primals, given = ([x.contiguous() for x in part] for part in (arrays, tangents))
        watched = partial(_watched, function)
        values, changes, others = torch.func.jvp(watched, (primals,), (given,), has_aux=True)
        # Beside a Python float, a tangent of rank 0 becomes float64.
        return values, [t.to(x.dtype) for t, x in zip(changes, values, strict=True)], others

    def vjp(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Pullback, Sequence[Array]]:
        watched = partial(_watched, function)
        values, transpose, others = torch.func.vjp(watched, list(arrays), has_aux=True)
        return values, lambda cotangents: transpose(list(cotangents))[0], others

    def may_differentiate(self, values: Sequence[Any]) -> bool:
        for x in values:
            if isinstance(x, Tensor) and x.requires_grad:
                return True
        return bool(
            private.has_transformation()
            or private.has_forward_mode()
            or recording.calls is not None
        )

    wants_rules = may_differentiate

    def as_one_step(self, function: Function) -> Function:
        """`torch.compile` cannot read a rule for forward mode, but its later stages can run one."""

        # PyTorch 2.6 judges what a closure holds on entry, but an item when it is read.
        held = [function]

        @constant
        def allow() -> None:  # Not before it is needed, since it imports the compiler.
            torch.compiler.allow_in_graph(function)

        def step(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_dynamo_compiling():
                allow()
            return held[0](*args, **kwargs)

        return step

    def attach(
        self, rule: Rule, results: Sequence[Array], arrays: Sequence[Array], others: Sequence[Array]
    ) -> Sequence[Array]:
        if not self.may_differentiate(arrays):
            return results
        return Attached.apply(Call(rule, len(results), len(arrays)), *results, *arrays, *others)

    def stop_gradient(self, x: Array) -> Array:
        return x.detach()
