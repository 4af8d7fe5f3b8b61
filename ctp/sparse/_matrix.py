"""`Matrix`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from ctp._base import dtypes as _dtypes
from ctp._base.errors import RefusedError, ShapeError
from ctp._base.types import Array, DType
from ctp._portable import arguments
from ctp._portable.dispatch import toolkit_for
from ctp._portable.toolkit import Toolkit, as_option, is_array
from ctp._transfer.moves import to_backend
from ctp.extra._at import at
from ctp.extra._counting import bincount
from ctp.sparse import _entries as entries
from ctp.sparse import _steps as steps

F = TypeVar("F", bound=Callable[..., Any])


def _routed(method: F) -> F:
    @wraps(method)
    def call(self: Matrix, /, *args: Any, **kwargs: Any) -> Any:
        return self._kit.adapter.devices.routed(method)(self, *args, **kwargs)

    return call  # type: ignore[return-value]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Matrix:
    """A sparse matrix, in which `values[i]` lies in row `rows[i]` and column `columns[i]`.

    It is a tree of arrays, so it passes through `ctp.jit`, `ctp.grad`, `ctp.vmap`, the loops and
    `ctp.to_backend`. `A @ dense`, `dense @ A` and `A * scalar` work as they do for an array.

    Parameters
    ----------
    values, rows, columns : array
        Vectors of one length, in any order. Values in the same place add up. The indices are
        copied, and must not be changed afterwards.
    shape : tuple of int

    Examples
    --------
    >>> import ctp
    >>> A = ctp.sparse.Matrix(ctp.tensor("numpy", [1.0, 2.0]), [0, 1], [2, 0], shape=(2, 3))
    >>> A @ ctp.tensor("numpy", [10.0, 20.0, 30.0])
    array([30., 20.])
    """

    values: Array
    rows: Array
    columns: Array
    shape: tuple[int, int]

    _structural_fields: ClassVar = ("rows", "columns", "shape")
    __array_ufunc__: ClassVar = None  # So NumPy and Dask leave `dense @ A` to this class.
    __array_priority__: ClassVar = 1000

    def __init__(self, values: Any, rows: Any, columns: Any, /, *, shape: Sequence[int]) -> None:
        kit, shape = toolkit_for((values, rows, columns)), entries.shape_of(shape)
        arrays = kit.adapter.devices.routed(_checked)(kit, values, rows, columns, shape)
        vars(self).update(vars(_assembled(*arrays, shape)))

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self.values.dtype

    @property
    def T(self) -> Matrix:
        """The transpose, which shares the arrays."""
        return _assembled(self.values, self.columns, self.rows, self.shape[::-1])

    def with_values(self, values: Any, /) -> Matrix:
        """Return a matrix that has other values in the same places."""
        values = entries.values_of(self._kit, values, self.rows)
        entries.require_vectors(self._kit, values, self.rows)
        return _assembled(values, self.rows, self.columns, self.shape)

    @_routed
    def sum(self, axis: int | None = None) -> Array:
        """Add up all entries, or those along an axis, into a dense array."""
        kit, values = self._kit, self.values
        if kit.dtype(values) == "bool":
            values = kit.cast(values, kit.default_dtype("integral", values))
        if len(axes := arguments.axes_of(axis, 2)) == 2:
            return kit.xp.sum(values)
        if not axes:
            return self.to_dense()
        kept = self.rows if axes[0] else self.columns
        return bincount(kept, weights=values, length=self.shape[1 - axes[0]])

    @_routed
    def take_rows(self, indices: Any, /) -> Matrix:
        """Return the matrix of these rows. They may repeat, and a negative one counts from the end.

        The number of its entries depends on values, so this cannot be compiled or mapped.
        """
        kit, arrays = self._kit, (self.values, self.rows, self.columns)
        indices, _ = entries.checked(kit, indices, self.shape[0], self.rows, "indices", wraps=True)
        entries.require_vectors(kit, indices)
        (count,) = arguments.known(kit.shape(indices), "take_rows")
        taken = steps.entries_of_rows(kit, *arrays, indices)
        return _assembled(*taken, (count, self.shape[1]))

    @_routed
    def to_dense(self) -> Array:
        """Return the matrix as an array."""
        kit, shape = self._kit, tuple(self.shape)
        if kit.dtype(self.values) == "bool":
            return self.with_values(kit.cast(self.values, "int32")).to_dense() != 0
        kit.adapter.transforms.check_room(shape, kit.dtype(self.values), None)
        zeros = kit.full(shape, 0, self.values)
        return zeros if 0 in shape else at(zeros)[self.rows, self.columns].add(self.values)

    def to_scipy(self) -> Any:
        """Return a `scipy.sparse.csr_array` on the host, which shares no memory."""
        values, *places = to_backend((self.values, self.rows, self.columns), "numpy")
        return import_module("scipy.sparse").csr_array((values, places), shape=tuple(self.shape))

    def __matmul__(self, other: Any) -> Array:
        return self._times(other, is_left=False)

    def __rmatmul__(self, other: Any) -> Array:
        return self.T._times(other, is_left=True)

    @_routed
    def __mul__(self, scalar: Any) -> Matrix:
        if isinstance(scalar, Matrix | list | tuple) or len(getattr(scalar, "shape", ())):
            raise ShapeError("A sparse matrix takes only a scalar with *. Use @ or with_values.")
        kit = self._kit
        return self.with_values(
            kit.xp.multiply(*kit.promoted(self.values, scalar, within=_dtypes.NUMERIC))
        )

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<ctp.sparse.Matrix of shape {self.shape}, {self.values.shape[-1]} of {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Matrix, shape=tuple(self.shape)), (self.values, self.rows, self.columns)

    @property
    def _kit(self) -> Toolkit:
        return toolkit_for([self.values])

    @_routed
    def _times(self, x: Any, *, is_left: bool) -> Array:
        """Return `self @ x`, or with `is_left`, `x @ self.T`."""
        if isinstance(x, Matrix):
            raise RefusedError("One operand of @ must be dense. Use to_dense, or to_scipy.")
        kit, (length, inner) = self._kit, self.shape
        entries.require_vectors(kit, self.values, self.rows)
        x = x if is_array(x) else as_option(x)
        xp, (values, x) = kit.xp, kit.promoted(self.values, x, within=_dtypes.NUMERIC)
        shape, axis = kit.shape(x), x.ndim - 1 if is_left else max(x.ndim - 2, 0)
        if not shape or arguments.known(shape, "@")[axis] != inner:
            shapes = (shape, self.T.shape) if is_left else (self.shape, shape)
            raise ShapeError("Shapes {} and {} do not fit for @.".format(*shapes))
        rest, dtype = (*shape[:axis], *shape[axis + 1 :]), kit.dtype(x)
        if 0 in (length, *shape, *values.shape):
            return kit.full((*rest[:axis], length, *rest[axis:]), 0, x)
        x = xp.moveaxis(x, axis, 0) if axis else x
        x = xp.reshape(x, (inner, math.prod(rest))) if len(rest) > 1 else x
        arrays = kit.widened(values), self.rows, self.columns, kit.widened(x)
        result = kit.cast(steps.product(kit, *arrays, length=length), dtype)
        result = xp.reshape(result, (length, *rest)) if len(rest) > 1 else result
        return xp.moveaxis(result, 0, axis) if axis else result


Matrix.__module__ = "ctp.sparse"  # For pickles, also if nothing has asked the package for it.


def _assembled(values: Array, rows: Array, columns: Array, shape: tuple[int, ...]) -> Matrix:
    matrix = object.__new__(Matrix)
    vars(matrix).update(values=values, rows=rows, columns=columns, shape=entries.Shape(shape))
    return matrix


def _checked(
    kit: Toolkit, values: Any, rows: Any, columns: Any, shape: tuple[int, int]
) -> tuple[Array, Array, Array]:
    arrays = [x for x in (values, rows, columns) if is_array(x)]
    like = arrays[0] if arrays else kit.xp.zeros(())
    values = entries.values_of(kit, values, like)
    rows, valid_rows = entries.checked(kit, rows, shape[0], like, "rows")
    columns, valid_columns = entries.checked(kit, columns, shape[1], like, "columns")
    entries.require_vectors(kit, values, rows, columns)
    values = entries.spoiled(kit, entries.spoiled(kit, values, valid_rows), valid_columns)
    return values, rows, columns
