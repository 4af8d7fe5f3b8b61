"""Reading a parameter that is an array, in order to check it."""

from ctp._base.errors import ArgumentError
from ctp._base.types import Array
from ctp._portable.toolkit import Toolkit
from ctp._transforms.operands import hides_values


def read(kit: Toolkit, x: Array) -> float | None:
    """Return a number, even if that means waiting or computing; but `None` in a trace."""
    tracer = kit.adapter.transforms.tracer
    if tracer and hides_values():
        return None
    try:
        return float(kit.stop_gradient(x))
    except Exception as error:
        if tracer and tracer.reads_a_value(error):
            return None
        raise


def require(kit: Toolkit, is_valid: Array, message: str) -> None:
    """Refuse parameters that are not all valid, unless a trace hides that."""
    if read(kit, kit.xp.count_nonzero(~is_valid)):
        raise ArgumentError(message)
