"""`Toolkit`: what portable code needs of one backend, beyond its namespace."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ctp._backends.lookup import (
    default_dtype_of,
    find_adapter,
    lender_for,
    mixed,
    no_array,
    not_an_array,
    two_devices,
)
from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array, Device
from ctp._portable import nested
from ctp._portable.arguments import Shape
from ctp._transfer.routes import fitting

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

_NUMPY = (np.ndarray, np.generic)
_KINDS = ("bool", "integral", "real floating", "complex floating")
_CATEGORIES = (_dtypes.BOOL, _dtypes.INTEGER, _dtypes.REAL_FLOATING, _dtypes.COMPLEX)
#: The place of each dtype's kind in `_KINDS`. A later kind holds the earlier ones.
_LEVELS = {name: level for level, names in enumerate(_CATEGORIES) for name in names}


def toolkit_of(adapter: Adapter) -> Toolkit:
    if adapter.toolkit is None:
        adapter.toolkit = Toolkit(adapter)
    return adapter.toolkit


def is_array(value: Any) -> bool:
    return find_adapter(value) is not None


def as_option(value: Any) -> Any:
    """Return NumPy's arrays, and the columns of data frames, as Python data, for any backend."""
    is_column = hasattr(value, "__array__") and not is_array(value)
    return np.asarray(value).tolist() if is_column or isinstance(value, _NUMPY) else value


def require_dtype(dtype: str, within: Collection[str], what: str = "The input") -> None:
    if dtype not in within:
        kinds = [
            kind for kind, names in zip(_KINDS, _CATEGORIES, strict=True) if names[0] in within
        ]
        raise DTypeError(
            f"{what} must be {' or '.join(kinds)}, not {dtype}. Convert it with ctp.as_dtype."
        )


class Toolkit:
    """It takes and gives dtypes by their names. `like` is an array whose device a new one gets."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.xp = adapter, adapter.xp

    # Checking the operands of a public function.

    def together(self, *values: Any) -> list[Any]:
        """Return the values, having checked that their arrays have this backend and one device.

        Python data and `None` stay as they are. One of NumPy's scalars becomes an array among
        NumPy's arrays, and a number among others.
        """
        adapter, results, first = self.adapter, [], None
        for x in values:
            if (owner := find_adapter(x)) is not None:
                is_scalar = isinstance(x, owner.library.scalar_types)
                if owner is adapter or lender_for(owner) is adapter:
                    x = self.xp.asarray(x) if is_scalar or owner is not adapter else x
                    if first is None:
                        first = x
                    elif not adapter.devices.same(first, x):
                        raise two_devices(adapter, first, x)
                elif is_scalar:
                    x = x.item()
                else:
                    raise mixed(adapter.name, owner.name)
            results.append(x)
        if first is None:
            raise not_an_array(values[0]) if len(values) == 1 else no_array()
        return results

    def promoted(self, *values: Any, within: Collection[str], floating: bool = False) -> list[Any]:
        """Return arrays of one dtype, by the rules of the generics; if asked, a floating one."""
        operands, name = self.together(*values), self.adapter.dtypes.name
        names = [name(x.dtype) if find_adapter(x) else "" for x in operands]
        dtype = names[0]
        is_ready = dtype in within and (dtype in _dtypes.FLOATING or not floating)
        if is_ready and names.count(dtype) == len(names):
            return operands
        dtype = self.common_dtype(*operands, floating=floating)
        like = next(filter(is_array, operands))
        require_dtype(dtype, within)
        return [self.converted(x, dtype, like) for x in operands]

    def common_dtype(self, *operands: Any, floating: bool = False) -> str:
        names = [self.dtype(x) for x in operands if is_array(x)]
        like = next(filter(is_array, operands))
        level = max(_LEVELS["float32"] * floating, *map(self._level, operands))
        wanted = _dtypes.FLOATING if level >= _LEVELS["float32"] else _dtypes.INTEGER
        if deciding := [name for name in names if name in wanted]:
            dtype = reduce(_dtypes.promote, deciding)
            dtype = _dtypes.complex_of(dtype) if level == _LEVELS["complex64"] else dtype
            # A number takes the dtype of the arrays. A list of integers counts as an array.
            if dtype in _dtypes.INTEGER and not all(
                is_array(x) or type(x) in nested.SCALARS for x in operands
            ):
                default = self.default_dtype("integral", like)
                dtype = default if _dtypes.BITS[dtype] < _dtypes.BITS[default] else dtype
        else:
            dtype = self.default_dtype(_KINDS[level], like) if level else "bool"
        return dtype

    def assignable(self, value: Any, x: Array) -> Array:
        """Return `value` as an array with the dtype of `x`, unless it does not fit."""
        dtype, level = self.dtype(x), self._level(value)
        if level > _LEVELS[dtype] and not (level == 1 and not is_array(value) and value in (0, 1)):
            raise DTypeError(
                f"A {_KINDS[level]} value does not fit an array of {dtype}. Convert one with "
                "ctp.as_dtype."
            )
        value = fitting(value, self.adapter, dtype) if is_array(value) else value
        return self.converted(value, dtype, x)

    def _level(self, value: Any) -> int:
        if is_array(value):
            return _LEVELS[self.dtype(value)]
        return _KINDS.index(nested.kind_of_data(value))

    # Dtypes, shapes and devices.

    def dtype(self, x: Array) -> str:
        return self.adapter.dtypes.name(x.dtype)

    def shape(self, x: Array) -> Shape:
        return self.adapter.arrays.shape(x)

    def device(self, like: Array) -> Device:
        """Return the device to name for a new array, or `None`."""
        if not self.adapter.built_in:
            return getattr(like, "device", None)
        return self.adapter.devices.beside(like)

    def default_dtype(self, kind: str, like: Array) -> str:
        return default_dtype_of(self.adapter, kind, self.device(like))

    def holds(self, dtype: str, like: Array) -> bool:
        return self.adapter.dtypes.holds(dtype, self.adapter.devices.of(like))

    def widest(self, dtype: str, like: Array) -> str:
        """Return the most precise dtype of this floating kind that the device holds."""
        single, double = _dtypes.COMPLEX if dtype in _dtypes.COMPLEX else ("float32", "float64")
        return double if self.holds(double, like) else single

    # New arrays.

    def cast(self, x: Array, dtype: str) -> Array:
        dtypes = self.adapter.dtypes
        return (
            x if dtypes.name(x.dtype) == dtype else self.xp.astype(x, dtypes.native_for(dtype, x))
        )

    def widened(self, x: Array) -> Array:
        """Return half precision as float32, and any other array as it is."""
        return self.cast(x, "float32") if self.dtype(x) in _dtypes.HALF else x

    def in_single_at_least(
        self, step: Callable[..., Array], *arrays: Array, **options: Any
    ) -> Array:
        """Call a step on arrays of one dtype. Half precision is computed in float32."""
        if (dtype := self.dtype(arrays[0])) not in _dtypes.HALF:
            return step(self, *arrays, **options)
        return self.cast(step(self, *map(self.widened, arrays), **options), dtype)

    def in_double(self, function: Callable[..., Array], *values: Any) -> Array:
        """Call `function`, in which `widest` is float64 if the hardware has it. JAX needs this."""
        own = self.adapter.library.array_types
        others = {place: x for place, x in enumerate(values) if not isinstance(x, own)}

        def of_arrays(*arrays: Array) -> Array:
            given = list(arrays)
            for place, x in others.items():
                given.insert(place, x)
            return function(*given)

        arrays = [x for x in values if isinstance(x, own)]
        return self.adapter.transforms.in_double(of_arrays, *arrays)

    def constant(self, data: Any, dtype: str, like: Array) -> Array:
        """Make an array of Python data."""
        return nested.tensor_from(self.adapter, data, dtype, self.device(like))

    def converted(self, value: Any, dtype: str, like: Array) -> Array:
        """Make an array of this dtype from an array or from Python data."""
        if not is_array(value):
            return self.constant(value, dtype, like)
        # Only float16 is too small for an integer that it is promoted with.
        return self.cast(
            fitting(value, self.adapter, dtype) if dtype == "float16" else value, dtype
        )

    def arange(self, n: int, like: Array) -> Array:
        return self.xp.arange(n, device=self.device(like))

    def full(self, shape: Shape, value: complex, like: Array, dtype: str | None = None) -> Array:
        """By default the result has the dtype of `like`."""
        native = like.dtype if dtype is None else self.adapter.dtypes.native_for(dtype, like)
        return self.xp.full(shape, value, dtype=native, device=self.device(like))

    def stop_gradient(self, x: Array) -> Array:
        tracer = self.adapter.transforms.tracer
        return x if tracer is None else tracer.stop_gradient(x)

    # Reading values.

    def is_readable(self, x: Array) -> bool:
        """Tell whether a look at the values is so cheap that it may save work."""
        return self.adapter.transforms.is_readable(x)

    def values_of(self, value: Any) -> Any:
        """Return Python data or an array as NumPy's; but `None` in a trace, on a GPU or if lazy."""
        if isinstance(value, _NUMPY) or not is_array(value):
            return np.asarray(value)
        return self.adapter.transforms.values_of(value)

    def fails(self, test: Callable[[Array], Array], value: Any) -> bool:
        """Tell whether a test is false anywhere in values that are at hand."""
        return (values := self.values_of(value)) is not None and not np.all(test(values))

    def is_empty(self, x: Array) -> bool:
        """Tell whether there are no elements. If a size is unknown, this computes it."""
        shape, xp = self.shape(x), self.xp
        return not xp.any(xp.ones_like(x, dtype=xp.bool)) if None in shape else 0 in shape

    def extremes(self, x: Array) -> tuple[Any, Any]:
        """Read the least and the greatest of some elements, as Python numbers."""
        x = self.stop_gradient(x)
        if self.dtype(x) in _dtypes.INTEGER and (values := self.values_of(x)) is not None:
            # NumPy is quickest, and PyTorch cannot order most unsigned integers.
            return int(values.min()), int(values.max())
        low, high = self.adapter.transforms.evaluate([self.xp.min(x), self.xp.max(x)])
        number = float if self.dtype(x) in _dtypes.FLOATING else int
        return number(low), number(high)
