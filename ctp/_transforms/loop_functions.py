"""The public branches and loops. Each imports its implementation, to keep `import ctp` quick."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cond(
    predicate: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], /, *operands: Any
) -> Any:
    """Return `if_true(*operands)` if the predicate holds, and otherwise `if_false(*operands)`.

    Unlike `if`, this works in a trace. Both branches must give trees of the same structure, shapes
    and dtypes, in which Python's numbers become arrays. The branch that is not taken never puts a
    NaN into the result or its derivatives.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", -4.0)
    >>> float(ctp.cond(x > 0, ctp.namespace(x).sqrt, abs, x))
    4.0
    """
    from ctp._transforms import branching

    return branching.cond(predicate, if_true, if_false, operands)


def while_loop(
    condition: Callable[[Any], Any],
    body: Callable[[Any], Any],
    state: Any,
    /,
    *,
    max_steps: int | None = None,
) -> Any:
    """Repeat `state = body(state)` while `condition(state)`, and return the last state.

    The state is a tree that keeps its structure, shapes and dtypes. Its Python numbers become
    arrays. The functions may be traced, so they cannot read values. With `max_steps`, the loop
    also ends after so many steps, and JAX can compile its gradient.

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", 100.0)
    >>> steps, x = ctp.while_loop(lambda s: s[1] > 1, lambda s: (s[0] + 1, s[1] / 2), (0, x))
    >>> int(steps), float(x)
    (7, 0.78125)
    """
    from ctp._transforms import loops

    return loops.while_loop(condition, body, state, max_steps)


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    xs: Any = None,
    /,
    *,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Run `state, y = step(state, x)` for each `x` along the first axis of `xs`.

    Returns the last state, and the `y`s stacked. All are trees, and `y` may be `None`. With no
    `xs`, there are `length` steps and `x` is `None`. The state is as in `while_loop`. With
    `reverse`, the steps go from the last `x` to the first, and each `y` is in the place of its `x`.

    Examples
    --------
    >>> import ctp
    >>> xs = ctp.tensor("numpy", [1.0, 2.0, 3.0])
    >>> total, running = ctp.scan(lambda total, x: (total + x, total), 0.0, xs)
    >>> float(total), running.tolist()
    (6.0, [0.0, 1.0, 3.0])
    """
    from ctp._transforms import loops

    return loops.scan(step, state, xs, length=length, reverse=bool(reverse))


def associative_scan(
    combine: Callable[[Any, Any], Any], xs: Any, /, *, axis: int = 0, reverse: bool = False
) -> Any:
    """Combine each element of `xs` with all those before it, in a logarithmic number of rounds.

    Parameters
    ----------
    combine : callable
        `combine(earlier, later)` must be associative. It takes and returns trees like `xs`, and
        works on many elements along `axis` at once.
    xs : tree of arrays
    axis : int
    reverse : bool
        Whether to start from the end. `earlier` then is nearer to the end.

    Examples
    --------
    >>> import ctp
    >>> ctp.associative_scan(lambda a, b: a + b, ctp.tensor("numpy", [1, 2, 3])).tolist()
    [1, 3, 6]
    """
    from ctp._transforms import associative

    return associative.associative_scan(combine, xs, axis, bool(reverse))


def map_blocks(
    function: Callable[..., Any], data: Any, /, *args: Any, rows: int | None = None
) -> Any:
    """Call `function(block, *args)` for each block of rows of `data`, and join the results.

    Parameters
    ----------
    function : callable
        It takes and returns trees. On Dask it gets NumPy's arrays, in one task for each chunk.
    data : tree of arrays
        They are cut along their first axis.
    *args
        Every call gets these whole.
    rows : int, optional
        The most rows in a block. By default a block is all of `data`, or on Dask a chunk.

    Examples
    --------
    >>> import ctp
    >>> X, w = ctp.tensor("numpy", [[1, 2], [3, 4], [5, 6]]), ctp.tensor("numpy", [1, 1])
    >>> ctp.map_blocks(ctp.mm, X, w, rows=2).tolist()
    [3, 7, 11]
    """
    from ctp._transforms import blocks

    return blocks.over_blocks(function, data, args, rows, adds=False)


def sum_blocks(
    function: Callable[..., Any], data: Any, /, *args: Any, rows: int | None = None
) -> Any:
    """Like `map_blocks`, but add the results up. Their dtypes are those that `xp.sum` gives.

    Examples
    --------
    >>> import ctp
    >>> X = ctp.tensor("numpy", [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    >>> ctp.sum_blocks(lambda block: block.T @ block, X, rows=2).tolist()
    [[35.0, 44.0], [44.0, 56.0]]
    """
    from ctp._transforms import blocks

    return blocks.over_blocks(function, data, args, rows, adds=True)
