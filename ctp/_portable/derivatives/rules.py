"""The rules by their functions' names, and the rows of an adapter's table that carry them."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ctp._base.types import Array
from ctp._portable.derivatives import determinants, elementwise, factors, products, spectral
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function, Row, on_top

#: Reasons that several adapters give.
KINK = "Its slope at a kink is not the contract's."
TAIL = "Its derivative cancels or overflows in the tails."
TIES = "Where values tie, its derivative is finite and wrong, or needlessly NaN."
SINGULAR = "Its derivatives fail at some matrices, such as singular ones."
MISSING = "It lacks a derivative."


def _sloped(slopes: Sequence[elementwise.Slope]) -> Function:
    def unary(kit: Toolkit, native: Function, x: Array, /) -> Array:
        return elementwise.by_slopes(kit, native, slopes, x)

    def binary(kit: Toolkit, native: Function, x1: Any, x2: Any, /) -> Array:
        return elementwise.by_slopes(kit, native, slopes, x1, x2)

    return unary if len(slopes) == 1 else binary


#: Each takes the toolkit, the function to which it gives derivatives, and the standard's arguments.
RULES: dict[str, Function] = {
    **{name: _sloped(slopes) for name, slopes in elementwise.SLOPES.items()},
    "clip": elementwise.clip,
    "max": elementwise.extreme,
    "min": elementwise.extreme,
    "sign": elementwise.sign,
    "where": elementwise.where,
    "cumulative_prod": products.cumulative_prod,
    "prod": products.prod,
    "extra.lu_factor": factors.lu_factor,
    "linalg.det": determinants.det,
    **{
        f"linalg.{name}": getattr(factors, name)
        for name in ("cholesky", "inv", "pinv", "qr", "slogdet", "solve")
    },
    **{
        f"linalg.{name}": getattr(spectral, name)
        for name in ("eig", "eigh", "eigvals", "eigvalsh", "matrix_norm", "svd", "svdvals")
    },
}


def with_rules(kit: Toolkit, table: dict[str, Row], needs: Mapping[str, str]) -> dict[str, Row]:
    """Return an adapter's table, with rules on top of its rows. `needs` lists names by reason."""
    return table | {
        name: on_top(kit.xp, table, name, partial(ruled, kit, name), reason)
        for reason, names in needs.items()
        for name in names.split()
    }


def ruled(kit: Toolkit, name: str, native: Function) -> Function:
    tracer, rule = kit.adapter.transforms.tracer, RULES[name]
    assert tracer is not None
    wants_rules, signature = tracer.wants_rules, inspect.signature(rule)

    def applies(args: Any, kwargs: Any) -> bool:
        """An option that only the library has, such as `out`, leaves the derivative to it."""
        try:
            signature.bind(kit, native, *args, **kwargs)
        except TypeError:
            return False
        return not name.startswith("linalg.") or all(
            isinstance(x, kit.adapter.library.array_types) and 0 not in kit.shape(x) for x in args
        )

    @tracer.as_one_step
    def with_rule(*args: Any, **kwargs: Any) -> Any:
        if applies(args, kwargs):
            return rule(kit, native, *args, **kwargs)
        return native(*args, **kwargs)

    def function(*args: Any, **kwargs: Any) -> Any:
        if wants_rules((*args, *kwargs.values()) if kwargs else args):
            return with_rule(*args, **kwargs)
        return native(*args, **kwargs)

    return function
