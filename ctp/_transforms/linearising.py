"""`jvp` and `vjp`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._base.errors import ArgumentError, RefusedError
from ctp._portable.derivatives.floats import Outline
from ctp._transforms.constants import is_constant
from ctp._transforms.engines import ANY, borrowing, check_engine
from ctp._transforms.operands import Operands, explaining_reads
from ctp._transforms.variables import Variables


def _all_variables(function: Callable[..., Any], primals: Sequence[Any]) -> Variables:
    if not callable(function):
        raise RefusedError(f"Expected a function, not {function!r:.60}.")
    return Variables(function, tuple(primals), {}, range(len(primals)))


def jvp(
    function: Callable[..., Any], primals: Any, tangents: Any, engine: str | None
) -> tuple[Any, Any]:
    if not (type(primals) in (tuple, list) and type(tangents) in (tuple, list)):
        raise ArgumentError("jvp takes two tuples: the arguments, and a tangent for each.")
    engine, variables = check_engine(engine) or ANY, _all_variables(function, primals)
    adapter, primals = variables.adapter, variables.arguments(variables.arrays)[0]
    given = Operands(tangents, adapter)
    outline = Outline.split(variables.kit, primals)[0]
    changes = outline.read(given.with_arrays(given.arrays), variables.arrays, "tangents")
    if (tracer := adapter.transforms.tracer) is None:
        call = Operands(((primals, variables.arranged(changes)), {}), None, is_constant)
        engine = engine if adapter.transforms.borrows else ANY
        return borrowing(engine, partial(jvp, function, engine=None), call)
    with explaining_reads("grad", adapter):
        parts = tracer.jvp(variables.paired, variables.arrays, changes)
    values, changes, others = map(variables.copies, parts)
    return variables.outline.filled(values, others), variables.outline.derivatives(changes)


def vjp(
    function: Callable[..., Any], primals: Sequence[Any], engine: str | None
) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    engine, variables = check_engine(engine) or ANY, _all_variables(function, primals)
    # The caller may write to an argument before it calls the pullback.
    variables.arrays = variables.copies(variables.arrays)
    if (tracer := (adapter := variables.adapter).transforms.tracer) is None:
        return _borrowed_vjp(function, variables, engine)
    values, transpose, others = tracer.vjp(variables.paired, variables.arrays)
    outline = variables.outline

    def pullback(cotangent: Any, /) -> tuple[Any, ...]:
        given = Operands(cotangent, adapter)
        cotangents = outline.read(given.with_arrays(given.arrays), values, "The cotangent")
        with explaining_reads("grad", adapter):
            return variables.arranged(transpose(cotangents))

    return outline.filled(variables.copies(values), variables.copies(others)), pullback


def _borrowed_vjp(function: Callable[..., Any], variables: Variables, engine: str) -> Any:
    value, lent = variables.borrowing(engine, lambda *primals: vjp(function, primals, None))
    anchor = variables.kit.full((), 0, variables.arrays[0])  # A cotangent may be Python's float.

    def pullback(cotangent: Any, /) -> tuple[Any, ...]:
        call = Operands(((anchor, cotangent), {}), None, is_constant)
        return borrowing(engine, lambda _, cotangent: lent(cotangent), call)

    return value, pullback
