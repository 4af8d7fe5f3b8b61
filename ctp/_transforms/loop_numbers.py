"""The dtypes of the Python numbers in a loop's state, which become arrays.

An integer starts with the default dtype, and a float with the precision of the loop's arrays. When
a step gives one of them more than it holds, its dtype grows, and the loop starts again.
"""

from collections.abc import Sequence
from typing import Any

from ctp._backends.lookup import default_dtype_of, find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable.nested import SCALARS
from ctp._seam.adapter import Adapter
from ctp._transforms.operands import from_number, precision_of

_CATEGORIES = (_dtypes.BOOL, _dtypes.INTEGER, _dtypes.REAL_FLOATING, _dtypes.COMPLEX)
#: Each dtype's kind, as the place of the like Python type in `SCALARS`.
_KIND = {name: kind for kind, names in enumerate(_CATEGORIES) for name in names}


class Restart(BaseException):
    """The loop must start again. It is no `Exception`, which a library might wrap or swallow."""


class Numbers:
    """`values` has the numbers by their place among the state's arrays."""

    def __init__(self, adapter: Adapter, values: dict[int, Any], like: Sequence[Array]) -> None:
        self._adapter, self.values, self._like = adapter, values, like
        self._precision = precision_of(adapter, like)
        self._dtypes = {i: self._first_dtype(SCALARS.index(type(v))) for i, v in values.items()}
        #: The dtypes of a step's results when it is given the numbers themselves, once known.
        self._plain: list[str | None] | None = None

    def _first_dtype(self, kind: int) -> str:
        if kind < 2:
            return default_dtype_of(self._adapter, "integral", None) if kind else "bool"
        real = self._precision or default_dtype_of(self._adapter, "real floating", None)
        return real if kind == 2 else _dtypes.complex_of(real)

    @property
    def narrows(self) -> bool:
        return bool(self._plain)

    def as_array(self, place: int, value: Any) -> Array:
        return from_number(self._adapter, value, self._like, self._dtypes[place])

    def _name(self, x: Any) -> str | None:
        return self._adapter.dtypes.name(x.dtype) if find_adapter(x) else None

    def are_in_doubt(self, before: Sequence[Array], results: Sequence[Any]) -> bool:
        """Tell whether the numbers, by being arrays, may have changed the dtype of a result.

        On NumPy, float32 times an int64 array is float64. On JAX, int32 plus uint32 may be int32.
        """
        if self._plain is not None or not self.values:
            return False
        names = list(map(self._name, results))
        if self._precision != "float64" and {"float64", "complex128"} & set(names):
            return True
        pairs = enumerate(zip(before, names, strict=False))
        if any(i not in self.values and new not in (None, self._name(x)) for i, (x, new) in pairs):
            return True
        return any(self._is_beyond(self._name(x)) for x in self._like)

    def _is_beyond(self, dtype: str | None) -> bool:
        """Tell whether this is an unsigned dtype that no signed one of the backend holds."""
        signed = "int64" if self._adapter.dtypes.holds("int64", None) else "int32"
        return dtype in _dtypes.UNSIGNED and _dtypes.BITS[dtype] >= _dtypes.BITS[signed]

    def follow(self, plain: Sequence[Any] | None) -> None:
        """Learn from what a step gives for the numbers themselves; `None` if it needs arrays."""
        self._plain = [] if plain is None else list(map(self._name, plain))
        before = dict(self._dtypes)
        floats = {_dtypes.REAL_PART.get(name or "") for name in self._plain} - {None}
        if self._precision is None and floats:
            self._precision = "float64" if "float64" in floats else "float32"
        for i, dtype in before.items():
            if self._plain and self._is_beyond(self._plain[i]) and dtype in _dtypes.SIGNED:
                self._dtypes[i] = str(self._plain[i])
            elif dtype in _dtypes.FLOATING:
                self._dtypes[i] = self._first_dtype(_KIND[dtype])
        for i, x in enumerate(plain or ()):
            if type(x) in (float, complex):
                self._plain[i] = self._first_dtype(SCALARS.index(type(x)))
        if self._dtypes != before:
            raise Restart

    def narrowed(self, results: Sequence[Any], before: Sequence[Array]) -> list[Any]:
        """Undo what the numbers, by being arrays, have done to the dtypes of a step's results."""
        narrowed = list(results)
        for i, (x, wanted) in enumerate(zip(results, self._plain or (), strict=False)):
            if wanted is None or (name := self._name(x)) in (None, wanted):
                continue
            is_array_of_state = i < len(before) and i not in self.values
            is_float = wanted in _dtypes.FLOATING and _KIND[wanted] == _KIND[str(name)]
            if is_array_of_state or (is_float and _dtypes.BITS[wanted] < _dtypes.BITS[str(name)]):
                narrowed[i] = self._cast(x, wanted)
        return narrowed

    def held(self, place: int, new: Any) -> Array:
        """Return a number's new value in its dtype, or let that grow."""
        dtype, name = self._dtypes[place], self._name(new)
        kind = SCALARS.index(type(new)) if name is None else _KIND[name]
        if kind > _KIND[dtype]:
            self._dtypes[place] = self._first_dtype(kind)
        elif name is not None and kind >= _KIND[dtype] - (dtype in _dtypes.COMPLEX):
            self._dtypes[place] = _dtypes.promote(dtype, name)
        if self._dtypes[place] != dtype:
            raise Restart
        return self.as_array(place, new) if name is None else self._cast(new, dtype)

    def _cast(self, x: Array, dtype: str) -> Array:
        if self._name(x) == dtype:
            return x
        return self._adapter.xp.astype(x, self._adapter.dtypes.native_for(dtype, x))
