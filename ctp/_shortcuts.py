"""The native calls that already mean what a generic does, and the input for which they do."""

from collections.abc import Callable, Collection, Mapping
from itertools import permutations
from typing import Any

from ctp import _dtypes
from ctp._literals import PLAIN
from ctp._types import Array, DType

#: Slice bounds between these mean the same to every library.
_LOW, _HIGH = 1 - 2**30, 2**30 - 1
_WHOLE = slice(None)
#: PyTorch does not round a scalar to half precision first, and libraries mix the rest differently.
_MIXABLE = (*_dtypes.SIGNED, "uint8", "uint16", "uint32", "float32", "float64")
_NO_SCALARS = ((), 0, 0)


class Shortcuts:
    """A generic tries one of these first. If it raises, the general route runs, and explains."""

    def __init__(
        self,
        *,
        dtypes: Mapping[str, DType],
        add: Callable[[Array, Any], Array],
        mul: Callable[[Array, Any], Array],
        mm: Callable[[Array, Array], Array],
        reshape: Callable[[Array, tuple[int, ...]], Array],
        permute: Callable[[Array, Any], Array],
        reverse_axes: Callable[[Array], Array],
        copy: Callable[[Array], Array],
        cast: Callable[[Array, DType], Array],
        view: Callable[[Array], Any] | None,
        conditional: Collection[str] = (),
        widen_float32: Collection[str] = (),
        any_weak: Callable[[Array, Array], bool] | None = None,
        same_device: Callable[[Array, Array], bool] | None = None,
    ) -> None:
        """Take the dtypes as arrays report them, the calls, and the library's exceptions.

        A device or a setting may lack the `conditional` dtypes. With one of `widen_float32`, the
        library promotes float32 to float64. `any_weak` tells whether it would ignore the dtype
        of either of two arrays.
        """
        self.add, self.mul, self.mm = add, mul, mm
        self.reshape, self.permute, self.reverse_axes = reshape, permute, reverse_axes
        self.copy, self.cast, self.view = copy, cast, view
        self._any_weak, self._same_device = any_weak, same_device

        self.known = frozenset(dtypes.values())
        self.real = frozenset(d for name, d in dtypes.items() if name not in _dtypes.COMPLEX)
        self.targets = {name: d for name, d in dtypes.items() if name not in conditional}
        self._numeric = self.known - {dtypes["bool"]}
        self._scalars = {dtypes[name]: PLAIN[name] for name in _MIXABLE if name in dtypes}
        self._pairs = frozenset(
            (dtypes[a], dtypes[b])
            for a, b in permutations([name for name in _MIXABLE if name in self.targets], 2)
            if _dtypes.promote(a, b) in (a, b)
        )
        self._float32 = dtypes["float32"]
        self._widening = frozenset(dtypes[name] for name in widen_float32)

    def operands(self, x: Array, y: Any) -> tuple[Array, Any] | None:
        """Return the library's array `x`, and `y`, if its arithmetic is then right for them."""
        a = x.dtype
        if type(y) is not type(x):
            types, low, high = self._scalars.get(a, _NO_SCALARS)
            return (x, y) if type(y) in types and low <= y <= high else None
        if self._same_device is not None and not self._same_device(x, y):
            return None
        b = y.dtype
        if a == b:
            return (x, y) if a in self._numeric else None
        if (a, b) not in self._pairs or (self._any_weak is not None and self._any_weak(x, y)):
            return None
        if self._widening:
            if a in self._widening and b == self._float32:
                return self.cast(x, b), y
            if b in self._widening and a == self._float32:
                return x, self.cast(y, a)
        return x, y


def forward_slices(spec: Any) -> tuple[slice, ...] | None:
    """Return the entries of `spec` as slices, if every library reads them as Python does."""
    slices: tuple[slice, ...] = ()
    for s in spec:
        if type(s) is not slice:
            if type(s) is tuple and len(s) == 4 and s[0] == "range":
                s = slice(s[1], s[2], s[3])
            elif type(s) is tuple and s == ("all",):
                s = _WHOLE
            else:
                return None
        if s is not _WHOLE and (
            ((n := s.start) is not None and (type(n) is not int or n < _LOW or n > _HIGH))
            or ((n := s.stop) is not None and (type(n) is not int or n < _LOW or n > _HIGH))
            or ((n := s.step) is not None and (type(n) is not int or n < 1 or n > _HIGH))
        ):
            return None
        slices += (s,)
    return slices
