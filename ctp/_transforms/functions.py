"""The public transformations. Each imports its implementation, which keeps `import ctp` quick."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


@overload
def jit(function: F, /, *, engine: str | None = None) -> F: ...
@overload
def jit(function: None = None, /, *, engine: str | None = None) -> Callable[[F], F]: ...
def jit(function: F | None = None, /, *, engine: str | None = None) -> Any:
    """Compile a function with the compiler of the arrays that it is called with.

    That is `jax.jit`, `torch.compile` or `mx.compile`. On other backends the function is called
    as it is. `jit` is also a decorator, with or without arguments.

    Parameters
    ----------
    function : callable
        It takes and returns trees. Their arrays are traced, so it cannot read their values. Any
        other argument is a constant, which must be immutable. What it reads by name, such as a
        global or an attribute of its object, is checked at each call.
    engine : {"jax", "torch"}, optional
        Run NumPy's or CuPy's arrays through this library's compiler.

    Examples
    --------
    >>> import ctp
    >>> @ctp.jit
    ... def softplus(x):
    ...     xp = ctp.namespace(x)
    ...     return xp.logaddexp(x, 0.0)
    >>> round(float(softplus(ctp.tensor("numpy", 0.0))), 4)
    0.6931
    """
    from ctp._transforms import compiling, engines

    again, engine = partial(jit, engine=engine), engines.check_engine(engine)
    return again if function is None else compiling.Compiled(function, again, engine)


def vmap(
    function: Callable[..., Any], /, *, in_axes: Any = 0, out_axes: Any = 0
) -> Callable[..., Any]:
    """Return a function that maps `function` over an axis, and stacks the results.

    Parameters
    ----------
    function : callable
        It takes and returns trees. Only arrays among the positional arguments are mapped.
    in_axes : int, None or tuple
        The axis to map over, or one entry for each positional argument. `None` passes an argument
        whole. An entry may be a tree, which gives each branch of the argument its own axis.
    out_axes : int or tree of int
        Where the mapped axis goes in the results.

    Examples
    --------
    >>> import ctp
    >>> rows, v = ctp.tensor("numpy", [[1, 2], [3, 4]]), ctp.tensor("numpy", [1, 1])
    >>> ctp.vmap(ctp.mm, in_axes=(0, None))(rows, v).tolist()
    [3, 7]
    """
    from ctp._transforms import batching, compiling

    again = partial(vmap, in_axes=in_axes, out_axes=out_axes)
    return compiling.around_compiled(lambda f: batching.Mapped(f, again), function)


def tree_map(function: Callable[..., Any], tree: Any, /, *others: Any) -> Any:
    """Return a tree like this one, with `function` applied to each array. Other values stay.

    The function also gets what each of the `others` has in that place.

    Examples
    --------
    >>> import ctp
    >>> model = {"w": ctp.tensor("numpy", [1.0, 2.0]), "name": "line"}
    >>> ctp.tree_map(lambda x, y: x + y, model, model)
    {'w': array([2., 4.]), 'name': 'line'}
    """
    from ctp._transforms import operands

    return operands.tree_map(function, tree, others)


def evaluate(tree: T, /) -> T:
    """Return the same values, computed now and in one pass, on their device or their cluster.

    A lazy backend otherwise redoes an array's history at each use. Gradients pass through, and
    inside a compiled function nothing happens.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [1.0, 3.0])
    >>> xp = ctp.namespace(x)
    >>> mean, spread = ctp.evaluate((xp.mean(x), xp.std(x)))
    """
    from ctp._transforms import loops

    return loops.evaluate(tree)
