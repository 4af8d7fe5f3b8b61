"""When a library computes: at once, compiled, or piece by piece."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from ctp._base import dtypes as _dtypes
from ctp._base.sizes import check_memory
from ctp._base.types import Array, Device
from ctp._seam.part import Part
from ctp._seam.protection import Protection, ViewProtection, Words

if TYPE_CHECKING:
    from ctp._seam.chunks import Chunks
    from ctp._seam.tracer import Tracer

Unary = Callable[[Array], Array]


class Transforms(Part):
    #: How many elements `tabulate` makes at a time on a CPU, so that temporaries stay in cache.
    piece_size = 2**17
    #: The library's own transformations, if it has them.
    tracer: Tracer | None = None
    #: How to run a function on the chunks of the library's arrays, if they have any.
    chunks: Chunks | None = None

    @property
    def borrows(self) -> bool:
        """Whether the library's arrays can use another library's tracer, through DLPack."""
        return self.adapter.name in ("numpy", "cupy") and self.adapter.built_in

    def protection(self, words: Words) -> Protection:
        """Return what keeps a function, whose code uses these words, from changing an argument."""
        return (ViewProtection if self.borrows else Protection)(self.adapter, words)

    def unshared(self, holder: list[Array], place: int) -> Array:
        """Return `holder[place]`, as an array that no write to another one can change."""
        if self.adapter.memory.is_numpy and _is_new(holder, place):
            return holder[place]
        return self.copy(holder[place])

    def copy(self, x: Array) -> Array:
        """Return a copy, of the same class and with its gradient."""
        return x.copy("K") if self.borrows else self.xp.asarray(x, copy=True)

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        """Return the arrays with their values computed, in one pass. Leave tracers as they are."""
        return arrays

    @property
    def is_lazy(self) -> bool:
        """Whether an array carries its history until it is evaluated."""
        return self.chunks is not None

    def is_readable(self, x: Array) -> bool:
        """Tell whether reading `x` would neither break a trace, nor compute, nor wait for a GPU."""
        adapter = self.adapter
        eager = adapter.built_in and self.tracer is None
        return eager and adapter.devices.is_host(adapter.devices.of(x))

    def values_of(self, x: Array) -> Any:
        """Return `x` as a NumPy array, in order to check it; in a trace or on a GPU, `None`."""
        if self.tracer and self.is_readable(x):
            x = self.tracer.stop_gradient(x)  # Inside a transformation, this may trace a constant.
        return self.adapter.memory.to_host(x).array if self.is_readable(x) else None

    def checked(self, x: Array, check: Callable[[Any], object]) -> Array:
        """Return `x`, whose values `check` may refuse: now if they are at hand, or lazily."""
        if (values := self.values_of(x)) is not None:
            check(values)
        return x

    def unless_doubtful(self, quick: Unary, careful: Unary, x: Array, least: float) -> Array:
        """Return `careful(x)`; or `quick(x)`, where it is cheap to see that this is as good.

        It is if nothing in it overflowed or underflowed, or if its elements are finite, and in
        size at least `least`. A library that computes lazily cannot look.
        """
        return careful(x)

    def in_double(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Call a function in which float64 is held if the hardware has it, whatever the settings.

        It closes over no arrays, and the dtype of its result is one that is held outside it.
        """
        return function(*arrays)

    def length(self, x: Array, axis: int) -> Any:
        """Return the length of an axis: as an array, if a trace may be run on other shapes."""
        return x.shape[axis]

    def is_compiling(self) -> bool:
        """Tell whether it is certain that what Python does now will not be done at each call."""
        return False

    def eagerly(self) -> AbstractContextManager[object]:
        """Return a context in which calls compute at once, even inside a transformation."""
        return nullcontext()

    def compiled(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        """Compile `function` for fixed values of its first `static` arguments, if that pays."""
        return function

    def works_ahead(self, device: Device) -> bool:
        """Tell whether a result that is made now, on `device`, can be kept for any later call."""
        return self.adapter.built_in and self.adapter.memory.is_numpy

    def check_room(self, shape: tuple[int, ...], dtype: str, device: Device) -> None:
        """Refuse an array that `tabulate` could never finish."""
        size = math.prod(shape) * _dtypes.BITS[dtype] // 8
        if size > 2**20:
            on_host = self.adapter.devices.is_host(device)
            check_memory(size, f"A {dtype} array of shape {shape}", on_host=on_host)

    def tabulate(
        self, elements: Callable[..., Array], shape: tuple[int, ...], dtype: str, device: Device
    ) -> Array:
        """Build an array from `elements(adapter, device, start, stop)`, parts of its flat form."""
        adapter, size = self.adapter, math.prod(shape)
        step = self.piece_size if adapter.devices.is_host(device) else 2**24
        starts = range(0, max(size, 1), step)
        with adapter.devices.computing_on(device):
            pieces = [elements(adapter, device, start, min(start + step, size)) for start in starts]
            return self.xp.reshape(self.xp.concat(pieces) if len(pieces) > 1 else pieces[0], shape)


def _is_new(holder: list[Array], place: int) -> bool:
    """Tell whether nothing but `holder` leads to the memory of one of NumPy's arrays."""
    alone = _references([object()], 0)
    if not hasattr(holder[place], "__setitem__"):
        return True  # It is a scalar.
    if _references(holder, place) > alone or not holder[place].flags.writeable:
        return False
    if holder[place].base is None:
        return bool(holder[place].flags.owndata)
    # A transposed or reshaped view of a new array is as good. It has one reference to that.
    base = [holder[place].base]
    owns = type(base[0]) is type(holder[place]) and base[0].flags.owndata
    return bool(owns and holder[place].flags.forc and _references(base, 0) <= alone + 1)


def _references(holder: list[Array], place: int) -> int:
    return sys.getrefcount(holder[place])
