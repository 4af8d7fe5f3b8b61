"""Changes to a traced graph, so that its compiled form does what the eager one does."""

import cmath
from typing import Any

import torch

from ctp._adapter_api import Array

#: Compiled, a longer float32 sum on the CPU can be further off than 1e-5.
_LONGEST_SUM = 4096
_SUMS = (torch.ops.aten.sum, torch.ops.aten.mean)


def correct(graph: Any) -> int:
    """Change `graph`. Return how many flags now precede its results: are indices in range?"""
    flags: list[Any] = []
    for node in list(graph.nodes):
        if node.op == "call_function" and hasattr(node.target, "_schema"):
            with graph.inserting_before(node):
                _join_constant(graph, node)
                node.args = torch.fx.node.map_aggregate(node.args, lambda v: _printable(graph, v))
                flags += _clamp_indices(graph, node)
            _widen_sum(graph, node)
        elif node.op == "output":
            node.args = ((*flags, *node.args[0]),)
    return len(flags)


def lift_constants(module: Any) -> list[Array]:
    """Make the tensors that were closed over the first inputs, so that they get gradients too."""
    graph, constants = module.graph, list[Array]()
    for node in list(graph.nodes):
        if node.op == "get_attr" and isinstance(x := getattr(module, node.target), torch.Tensor):
            with graph.inserting_before(None):
                node.replace_all_uses_with(graph.placeholder(f"constant_{len(constants)}"))
            graph.erase_node(node)
            constants.insert(0, x)
    # The code that `make_fx` attaches would lay the arguments out as they were.
    graph.set_codegen(torch.fx.graph.CodeGen())
    return constants


def _printable(graph: Any, value: Any) -> Any:
    """The graph becomes source code, in which `nanj` and `infj` mean nothing."""
    if type(value) is complex and not cmath.isfinite(value):
        return graph.call_function(complex, (value.real, value.imag))
    return value


def _join_constant(graph: Any, node: Any) -> None:
    """PyTorch 2.6 spells such a tensor's value in its source code too, so make it of two parts."""
    if node.target is torch.ops.aten.scalar_tensor.default and type(z := node.args[0]) is complex:
        options = dict(node.kwargs) | {"dtype": node.meta["val"].dtype.to_real()}
        parts = tuple(graph.call_function(node.target, (x,), options) for x in (z.real, z.imag))
        node.target, node.args, node.kwargs = torch.ops.aten.complex.default, parts, {}


def _widen_sum(graph: Any, node: Any) -> None:
    if node.target.overloadpacket in _SUMS:
        x, total = node.args[0].meta["val"], node.meta["val"]
        if total.dtype is torch.float32 and x.is_cpu and x.numel() > _LONGEST_SUM * total.numel():
            node.update_kwarg("dtype", torch.float64)
            with graph.inserting_after(node):
                narrowed = graph.call_method("float", (node,))
            node.replace_all_uses_with(narrowed, lambda user: user is not narrowed)


def _clamp_indices(graph: Any, node: Any) -> list[Any]:
    """On the CPU, a compiled kernel ends the process at an index that is out of range."""
    names = [argument.name for argument in node.target._schema.arguments]
    flags = []

    def clamped(index: Any, axis: int, *, wraps: bool) -> Any:
        x = node.args[0].meta["val"]
        length = x.shape[axis] if x.ndim else 1
        if not (x.is_cpu and length):
            return index
        safe = graph.call_function(torch.clamp, (index, -length if wraps else 0, length - 1))
        flags.append(graph.call_function(_agree, (safe, index)))
        return safe

    if names[:3] == ["self", "dim", "index"] and isinstance(node.args[2], torch.fx.Node):
        wraps = "index_fill" in node.target.name()
        node.update_arg(2, clamped(node.args[2], node.args[1], wraps=wraps))
    elif names[:2] == ["self", "indices"] and isinstance(node.args[1], (list, tuple)):
        axis, indices = 0, []
        for index in node.args[1]:
            value = index.meta["val"] if isinstance(index, torch.fx.Node) else None
            is_mask = value is not None and value.dtype in (torch.bool, torch.uint8)
            indices.append(index if value is None or is_mask else clamped(index, axis, wraps=True))
            axis += value.ndim if value is not None and is_mask else 1
        node.update_arg(1, indices)
    return flags


def _agree(a: Array, b: Array) -> Array:
    return (a == b).all()
