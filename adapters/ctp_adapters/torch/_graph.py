"""Changes to a traced graph, so that its compiled form does what the eager one does."""

import cmath
from typing import Any

import torch

from ctp._adapter_api import Array


def spell_complex_numbers(graph: Any) -> None:
    for node in list(graph.nodes):
        if node.op == "call_function":
            with graph.inserting_before(node):
                _join_constant(graph, node)
                node.args = torch.fx.node.map_aggregate(node.args, lambda v: _printable(graph, v))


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
