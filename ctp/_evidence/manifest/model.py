"""The shape of a manifest entry."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP

#: In a sample: the dtype under test, and the backend's device.
DTYPE, DEVICE = object(), object()


class Index(list[Any]):
    """In a sample: an array of the default integer dtype. A plain list has the dtype under test."""


class Mask(list[Any]):
    """In a sample: an array of bool."""


@dataclass(frozen=True)
class Sample:
    """A call and its result, worked out by hand or with `math`. A tuple holds several results."""

    args: tuple[Any, ...]
    expected: Any
    kwargs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    """A call to time, on square matrices whose side is `n`."""

    #: How many matrices the call takes.
    arrays: int
    #: What follows them, given `n`.
    args: Callable[[int], tuple[Any, ...]] = lambda n: ()
    flops: Callable[[int], float] = lambda n: 0
    #: How many elements are read and written; the bytes follow from the dtype.
    elements: Callable[[int], float] = lambda n: 0
    #: The side for the large run.
    large: int = 2000

    def bytes(self, n: int, dtype: str) -> float:
        return self.elements(n) * _dtypes.BITS[dtype] / 8


@dataclass(frozen=True)
class Operation:
    name: str
    tier: str
    #: The dtypes for which the standard defines the operation.
    dtypes: tuple[str, ...]
    sample: Sample
    #: Samples for "real floating" or "complex floating" dtypes, with values that only they hold.
    special: Mapping[str, Sample] = field(default_factory=dict)
    #: The rule for the result's dtype (see `result_dtypes`); one for each of several results.
    result: str | tuple[str, ...] = "same"
    #: Reduces a result that is not unique, or no array, to something that can be compared.
    pick: Callable[[Any, XP], Any] | None = None
    #: Makes the call, given the backend and the dtype, if it is no function of the namespace.
    call: Callable[..., Any] | None = None
    #: The function, if it is ctp's own and so in no namespace.
    own: Callable[..., Any] | None = None

    def sample_for(self, dtype: str) -> Sample:
        return self.special.get(_dtypes.KIND[dtype], self.sample)

    def function(self, xp: XP) -> Any:
        return self.own or operator.attrgetter(self.name)(xp)


def define(
    name: str,
    tier: str,
    dtypes: tuple[str, ...],
    args: tuple[Any, ...],
    expected: Any,
    *,
    degree: int | None = None,
    result: str | tuple[str, ...] = "same",
    pick: Callable[[Any, XP], Any] | None = None,
    call: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> Operation:
    """Return an operation with one sample, whose keywords are `kwargs`.

    `degree` says that multiplying every array argument by i multiplies the result by i**degree,
    which gives the complex sample.
    """
    special = {}
    if degree is not None:
        rotated = Sample(_times(args, 1j, False), _times(expected, 1j**degree, True), kwargs)
        special["complex floating"] = rotated
    return Operation(
        name, tier, dtypes, Sample(args, expected, kwargs), special, result, pick, call
    )


def with_all_digits(product: Operation) -> Operation:
    """Give a product of two matrices a real sample that TF32, with its 11 bits, gets wrong."""
    a = 1 + 2**-12
    sample = Sample(
        ([[a, 0], [0, 1]], [[a, 3], [0, a]]), [[a * a, 3 * a], [0, a]], product.sample.kwargs
    )
    return replace(product, special={**product.special, "real floating": sample})


def _times(value: Any, factor: complex, is_data: bool) -> Any:
    if type(value) is list:
        return [_times(item, factor, True) for item in value]
    if type(value) is tuple:
        return tuple(_times(item, factor, is_data) for item in value)
    return value * factor if is_data else value


def result_dtypes(rule: str, dtype: str) -> tuple[str, ...]:
    """Return the dtypes that a result may have, given the dtype of the input."""
    match rule:
        case "bool":
            return _dtypes.BOOL
        case "index":
            return ("int32", "int64")
        case "real":
            return (_dtypes.REAL_PART.get(dtype, dtype),)
        case "complex":
            return (_dtypes.complex_of(dtype),)
        case "widened" if dtype in _dtypes.INTEGER:
            return tuple(
                d for d in _dtypes.INTEGER if _dtypes.BITS[d] >= max(32, _dtypes.BITS[dtype])
            )
        case "same" | "widened":
            return (dtype,)
    return (rule,)
