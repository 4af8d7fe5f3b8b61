"""The public derivatives. Each imports its implementation, which keeps `import ctp` quick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def grad(
    function: Callable[..., Any],
    /,
    *,
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    engine: str | None = None,
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `function`.

    Parameters
    ----------
    function : callable
        It returns one real, floating number.
    argnums : int or sequence of int
        The positional arguments to differentiate by. Each is a tree of floating arrays or Python
        floats, and its gradient is a tree like it, with `None` for any other value.
    has_aux : bool
        Whether `function` returns a pair: that number, and any tree. The new function then returns
        `(gradient, tree)`.
    engine : {"jax", "torch"}, optional
        Whose autodiff NumPy's and CuPy's arrays borrow. By default, the first that is installed.

    Examples
    --------
    >>> import ctp
    >>> def loss(x):
    ...     return ctp.namespace(x).sum(x**3)
    >>> ctp.grad(loss)(ctp.tensor("numpy", [1.0, 2.0])).tolist()
    [3.0, 12.0]
    """
    from ctp._transforms import compiling, gradients

    again = partial(grad, argnums=argnums, has_aux=has_aux, engine=engine)
    return compiling.around_compiled(
        lambda f: gradients.Gradient(f, again, with_value=False), function
    )


def value_and_grad(
    function: Callable[..., Any],
    /,
    *,
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    engine: str | None = None,
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the new function returns the value too, from the same pass.

    It returns `(value, gradient)`, or with `has_aux=True`, `((value, tree), gradient)`.

    Examples
    --------
    >>> import ctp
    >>> value, slope = ctp.value_and_grad(lambda x: x * x)(3.0)
    >>> float(value), float(slope)
    (9.0, 6.0)
    """
    from ctp._transforms import compiling, gradients

    again = partial(value_and_grad, argnums=argnums, has_aux=has_aux, engine=engine)
    return compiling.around_compiled(
        lambda f: gradients.Gradient(f, again, with_value=True), function
    )


def stop_gradient(tree: T, /) -> T:
    """Return the same values, as constants for every gradient.

    Examples
    --------
    >>> import ctp
    >>> float(ctp.grad(lambda x: x * ctp.stop_gradient(x))(3.0))
    3.0
    """
    from ctp._transforms import gradients

    return gradients.stop_gradient(tree)


def jvp(
    function: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    /,
    *,
    engine: str | None = None,
) -> tuple[Any, Any]:
    """Return `function(*primals)`, and how it changes in the direction of `tangents`.

    This is forward mode. It takes one pass, however many results there are.

    Parameters
    ----------
    function : callable
        It takes and returns trees.
    primals, tangents : tuple
        The arguments, and for each a tree like it. A tangent of `None` stands for zeros.
    engine : {"jax", "torch"}, optional
        As for `grad`.

    Returns
    -------
    value, tangent : tree
        The tangent has `None` where the value is not floating.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [1.0, 2.0])
    >>> ctp.jvp(lambda x: x**3, (x,), (x / 2,))[1].tolist()
    [1.5, 12.0]
    """
    from ctp._transforms import linearising

    return linearising.jvp(function, primals, tangents, engine)


def vjp(
    function: Callable[..., Any], /, *primals: Any, engine: str | None = None
) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """Return `function(*primals)`, and its pullback.

    This is reverse mode. The pullback takes a cotangent, which is a tree of weights like the value.
    It returns the gradients of the weighted sum, as a tuple with one for each argument.

    Examples
    --------
    >>> import ctp
    >>> value, pullback = ctp.vjp(lambda x: x**3, ctp.tensor("numpy", [1.0, 2.0]))
    >>> pullback(ctp.tensor("numpy", [0.0, 1.0]))[0].tolist()
    [0.0, 12.0]
    """
    from ctp._transforms import linearising

    return linearising.vjp(function, primals, engine)


def jacobian(
    function: Callable[..., Any],
    /,
    *,
    argnums: int | Sequence[int] = 0,
    mode: str = "auto",
    engine: str | None = None,
) -> Callable[..., Any]:
    """Return a function that gives the derivative of each result by each element of an argument.

    A Jacobian has the result's axes, and then the argument's. For trees, it is a tree like the
    result, each of whose floating arrays is replaced by a tree like the argument.

    Parameters
    ----------
    function : callable
        It takes and returns trees.
    argnums, engine
        As for `grad`.
    mode : {"auto", "forward", "reverse"}
        The work is in proportion to the argument's size in forward mode, and to the result's in
        reverse mode. "auto" takes the smaller.

    Examples
    --------
    >>> import ctp
    >>> ctp.jacobian(lambda x: x * x[0])(ctp.tensor("numpy", [1.0, 2.0])).tolist()
    [[2.0, 0.0], [2.0, 1.0]]
    """
    from ctp._transforms import compiling, jacobians

    again = partial(jacobian, argnums=argnums, mode=mode, engine=engine)
    return compiling.around_compiled(lambda f: jacobians.Jacobian(f, again, mode), function)


def hessian(
    function: Callable[..., Any], /, *, argnums: int | Sequence[int] = 0, engine: str | None = None
) -> Callable[..., Any]:
    """Return a function that gives the second derivatives: the `jacobian` of the `jacobian`.

    Examples
    --------
    >>> import ctp
    >>> ctp.hessian(lambda x: x[0] * x[1] ** 2)(ctp.tensor("numpy", [1.0, 2.0])).tolist()
    [[0.0, 4.0], [4.0, 2.0]]
    """
    from ctp._transforms import compiling, jacobians

    again = partial(hessian, argnums=argnums, engine=engine)
    return compiling.around_compiled(lambda f: jacobians.hessian(f, again), function)


def custom_derivative(
    function: F,
    /,
    *,
    jvp: Callable[..., Any] | None = None,
    vjp: Callable[..., Any] | None = None,
) -> F:
    """Return a function that computes as `function` does, and has your rule for its derivative.

    Either rule is enough for both modes. Keywords go to the function and the rules, as constants.

    Parameters
    ----------
    function : callable
        It takes and returns trees. Autodiff does not look inside it.
    jvp : callable, optional
        `jvp(tangents, result, *args)` returns the result's tangent, given one for each argument.
    vjp : callable, optional
        `vjp(cotangent, result, *args)` returns a tuple with one gradient, or `None`, for each
        argument.

    Examples
    --------
    >>> import ctp
    >>> rounded = ctp.custom_derivative(
    ...     lambda x: ctp.namespace(x).round(x), jvp=lambda tangents, result, x: tangents[0]
    ... )
    >>> float(ctp.grad(lambda x: rounded(x) ** 2)(2.8))
    6.0
    """
    from ctp._transforms import custom

    return cast(F, custom.WithRule(function, partial(custom_derivative, jvp=jvp, vjp=vjp)))
