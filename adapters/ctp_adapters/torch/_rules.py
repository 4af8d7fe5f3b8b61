"""Tensors that have a derivative rule, eagerly and in a compiled graph."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch.autograd import forward_ad

from ctp._adapter_api import Array, Rule
from ctp_adapters.torch import _private as private


class Call:
    """A rule, and how to tell its results, arrays and other tensors apart in one list."""

    def __init__(self, rule: Rule, results: int, arrays: int) -> None:
        self.rule, self.results, self._end = rule, results, results + arrays

    def parts(self, tensors: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        first, second, tensors = self.results, self._end, list(tensors)
        return tensors[:first], tensors[first:second], tensors[second:]

    def backward(self, cotangents: Sequence[Any], saved: Sequence[Array]) -> list[Any]:
        results, arrays, others = self.parts(saved)
        slopes = self.rule.backward(cotangents, results, arrays, others)
        return [*[None] * len(results), *slopes, *[None] * len(others)]


class _Thread(threading.local):
    #: While a function is compiled that `backward()` may go through, the calls that its graph has.
    calls: list[Call] | None = None


recording = _Thread()


class Attached(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(call: Call, *tensors: Array) -> tuple[Array, ...]:
        if recording.calls is None:
            return tuple(x.detach() for x in tensors[: call.results])  # Or they would be views.
        recording.calls.append(call)
        with torch.enable_grad():
            return tuple(_operator()(list(tensors), call.results, len(recording.calls) - 1))

    @staticmethod
    def setup_context(context: Any, inputs: Any, results: Any) -> None:
        context.call, saved = inputs[0], (*results, *inputs[1 + len(results) :])
        context.save_for_backward(*saved)
        context.save_for_forward(*saved)
        context.set_materialize_grads(False)

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
        return None, *context.call.backward(cotangents, context.saved_tensors)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> tuple[Array, ...]:
        call = context.call
        # PyTorch switches forward mode off here, which would make an outer one give 0.
        with private.with_forward_mode():
            primals = [forward_ad.unpack_dual(x).primal for x in context.saved_tensors]
            changes = call.rule.forward(call.parts(tangents)[1], *call.parts(primals))
            return tuple(x.clone() for x in changes)  # It may be an input's, or a lazy conjugate.


@cache
def _operator() -> Any:
    """A graph keeps no `autograd.Function`. This operator stands for one, by its call's number."""

    def copies(tensors: list[Array], results: int, number: int) -> list[Array]:
        return [x.clone() for x in tensors[:results]]

    def setup_context(ctx: Any, inputs: Any, output: list[Array]) -> None:
        ctx.call = (recording.calls or [])[inputs[2]]
        ctx.save_for_backward(*output, *inputs[0][len(output) :])

    def backward(ctx: Any, cotangents: list[Array]) -> tuple[Any, ...]:
        return ctx.call.backward(cotangents, ctx.saved_tensors), None, None

    schema = "(Tensor[] tensors, int results, int number) -> Tensor[]"
    operator = torch.library.custom_op("ctp_rules::attach", copies, mutates_args=(), schema=schema)
    operator.register_fake(copies)
    operator.register_autograd(backward, setup_context=setup_context)
    return operator
