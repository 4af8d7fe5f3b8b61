"""Which operations Inductor may compile. All others run as they do eagerly.

Inductor writes its own code for each operation, and for many that code is wrong. In PyTorch 2.13,
`erf(3e-9)` is 0, `2 // 0.2` is 10, the least of some bytes is 0, `argmax` of a transposed tensor
counts in the order of memory, and an index out of range ends the process. Which of these show
depends on the processor. So Inductor gets only what is listed here, in the usual dtypes. Any other
operation is replaced by a copy of its operator, which Inductor does not know and can only call.
"""

import re
from functools import cache, partial
from typing import Any

import torch

from ctp._portable.sums import LONGEST_RUN
from ctp_adapters.torch import _private as private

aten = torch.ops.aten


def _operators(names: str) -> frozenset[Any]:
    return frozenset(getattr(aten, name) for name in names.split())


_FUSED_DTYPES = frozenset({torch.bool, torch.int32, torch.int64, torch.float32, torch.float64})
_FILLS = _operators(
    "empty empty_like empty_permuted empty_strided fill full full_like new_empty new_full new_ones "
    "new_zeros ones ones_like scalar_tensor zeros zeros_like"
)
_MOVES = _operators(
    "_to_copy cat clone copy flip lift_fresh_copy select_backward slice_backward stack"
)
_EXACT = _operators(
    "__lshift__ __rshift__ abs add bitwise_and bitwise_left_shift bitwise_not bitwise_or "
    "bitwise_right_shift bitwise_xor ceil clamp clamp_max clamp_min eq floor ge gt isnan le "
    "logical_and logical_not logical_or lt masked_fill maximum minimum mul ne neg relu rsub sub "
    "threshold_backward trunc where"
)
#: On a CPU, Inductor calls the same functions for these as eager code does.
_ROUNDED = _operators("cos exp log log1p reciprocal sigmoid sigmoid_backward sin sqrt tanh")
_REDUCTIONS = _operators("amax amin any mean sum")
_FUSED = _FILLS | _MOVES | _EXACT | _ROUNDED | _REDUCTIONS | {aten.div, aten.pow}
#: C++ assumes that these never wrap an integer, so that `x + 1 > x` would always hold.
_WRAPPING = _operators("__lshift__ abs add bitwise_left_shift mul neg pow rsub sub sum")


def decompositions() -> dict[Any, Any]:
    """Return Inductor's ways to split an operation into simpler ones, for those that it gets."""
    # A conjugate is only a flag on a tensor, which Inductor's own views would lose.
    flags = {aten._conj.default: aten._conj_physical.default, aten._neg_view.default: aten.neg}
    return flags | {
        operator: split
        for operator, split in private.inductors_decompositions().items()
        if _is_built_in(operator) and (operator.overloadpacket in _FUSED or _is_view(operator))
    }


def confine(graph: Any) -> None:
    """In a graph with no side effects, hide from Inductor each operation that it must not get."""
    nodes = [node for node in graph.nodes if _is_built_in(node.target)]
    views = {node for node in nodes if _is_view(node.target)}
    fused = {node for node in nodes if node not in views and _is_fused(node)}
    # A kernel takes the C++ compiler a second or two, which one operation alone would never repay.
    fused = {
        n for node in fused for source in _sources(node, views) & fused for n in (node, source)
    }
    for node in nodes:
        if node not in fused and node not in views:
            numbers = [isinstance(x, (int, float, complex)) for x in node.args]
            node.target = _hidden(node.target, *numbers)


def _sources(node: Any, views: set[Any]) -> set[Any]:
    """Return the nodes that compute the operands of this one."""
    return set().union(*(_sources(n, views) if n in views else {n} for n in node.all_input_nodes))


def _is_built_in(operator: Any) -> bool:
    """Tell whether this is one of PyTorch's computations. Its tokens only order side effects."""
    is_token = str(operator).startswith(("prims._make_token", "prims._sink_tokens"))
    return getattr(operator, "namespace", None) in ("aten", "prims") and not is_token


def _is_view(operator: Any) -> bool:
    """Tell whether an operator returns memory that it was given, as a view or after a write."""
    returns = private.schema_of(operator).returns
    return operator is aten._unsafe_view.default or any(r.alias_info for r in returns)


def _is_fused(node: Any) -> bool:
    operator = node.target.overloadpacket
    values = [n.meta.get("val") for n in (*node.all_input_nodes, node)]
    tensors = [x for x in values if isinstance(x, torch.Tensor)]
    if not all(x.dtype in _FUSED_DTYPES and x.numel() for x in tensors):
        return False
    if operator in _WRAPPING and tensors[-1].dtype in (torch.int32, torch.int64):
        return False
    if operator in (aten.select_scatter, aten.slice_scatter):
        # Inductor updates a tensor in place while it still reads from it. A constant is safe.
        return getattr(node.args[0].target, "overloadpacket", None) in _FILLS
    if operator is aten.div:
        return node.kwargs.get("rounding_mode") is None
    if operator is aten.pow:
        return isinstance(node.args[1], (int, float)) and node.args[1] in (1, 2, 3)
    if operator in (aten.sum, aten.mean) and tensors[-1].dtype is torch.float32:
        # Inductor adds one by one.
        return bool(tensors[0].numel() <= LONGEST_RUN * tensors[-1].numel())
    return operator in _FUSED or operator is torch.ops.prims.convert_element_type


@cache
def _library() -> Any:
    return torch.library.Library("ctp", "DEF")


@cache
def _hidden(operator: Any, *are_numbers: bool) -> Any:
    """Define an operator that does the same under another name."""
    schema, name = private.schema_of(operator), str(operator).replace(".", "_")
    signature = "(" + str(schema).partition("(")[2]
    for argument, is_number in zip(schema.arguments, are_numbers, strict=False):
        name += "_n" if is_number else "_t"
        if is_number:  # Only PyTorch's own operators take a number in place of a tensor.
            signature = re.sub(rf"Tensor(?= {argument.name}\b)", "Scalar", signature)
    tags = [tag for tag in operator.tags if tag == torch.Tag.nondeterministic_seeded]
    _library().define(name + signature, tags=tags)
    _library().impl(name, partial(_in_row_order, operator), "CompositeExplicitAutograd")
    return getattr(torch.ops.ctp, name).default


def _in_row_order(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call an operator. Inductor must know the strides of a result, and may predict them wrongly.

    In PyTorch 2.13 it does for `copysign` of a transposed matrix and a vector.
    """
    result = operator(*args, **kwargs)
    if isinstance(result, tuple | list):
        return type(result)([x.contiguous() if isinstance(x, torch.Tensor) else x for x in result])
    return result.contiguous() if isinstance(result, torch.Tensor) else result
