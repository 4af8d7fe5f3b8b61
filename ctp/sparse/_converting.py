"""`asmatrix`. It knows other libraries' matrices by their members, and so imports none of them."""

from typing import Any

from ctp._backends.lookup import namespace
from ctp._base.errors import ShapeError
from ctp._base.types import Array, BackendKey
from ctp._generics.functions import tensor
from ctp._portable import arguments
from ctp._portable.dispatch import toolkit_for
from ctp._portable.toolkit import is_array
from ctp._transfer.moves import to_backend
from ctp.sparse._matrix import Matrix


def asmatrix(x: Any, backend: BackendKey | None = None, /) -> Matrix:
    """Make a `Matrix` of another library's sparse matrix, or of a dense one.

    Parameters
    ----------
    x
        A sparse matrix of SciPy, CuPy, PyTorch, JAX or pandas, in any format; or a dense one.
    backend : optional
        By default the matrix stays in its library. For SciPy's that is NumPy.

    Examples
    --------
    >>> import ctp
    >>> ctp.sparse.asmatrix([[0, 5], [7, 0]]).values
    array([5, 7])
    """
    if not isinstance(x, Matrix):
        x = x.sparse.to_coo() if hasattr(getattr(x, "sparse", None), "to_coo") else x
        if not hasattr(x, "shape"):
            x = tensor("numpy" if backend is None else backend, x)
        if len(x.shape) != 2:
            raise ShapeError(f"A sparse matrix has two axes, not shape {tuple(x.shape)}.")
        arrays = _entries(x)
        shape = arguments.known(x.shape, "asmatrix")
        x = Matrix(*arrays, shape=shape)
    return x if backend is None else to_backend(x, backend)


def _entries(x: Any) -> tuple[Array, Array, Array]:
    if hasattr(x, "tocoo"):  # SciPy and CuPy.
        x = x.tocoo()
        return x.data, x.row, x.col
    if "sparse" in str(getattr(x, "layout", "")):  # PyTorch.
        x = x.to_sparse_coo().coalesce()
        _require_plain(x.dense_dim())
        return x.values(), *x.indices()
    if hasattr(x, "nse"):
        return _from_jax(x.to_bcoo() if hasattr(x, "to_bcoo") else x)
    x = x if is_array(x) else tensor("numpy", x)
    rows, columns = toolkit_for([x]).xp.nonzero(x)
    return x[rows, columns], rows, columns


def _from_jax(x: Any) -> tuple[Array, Array, Array]:
    xp = namespace(x.data)
    if hasattr(x, "indptr"):
        outer = xp.searchsorted(x.indptr, xp.arange(x.nse), side="right") - 1
        rows, columns = (x.indices, outer) if type(x).__name__ == "CSC" else (outer, x.indices)
    elif hasattr(x, "row"):
        rows, columns = x.row, x.col
    else:
        _require_plain(x.n_batch + x.n_dense)
        rows, columns = x.indices.T
    # JAX pads with entries that are out of range.
    is_real = (rows < x.shape[0]) & (columns < x.shape[1])
    values, rows, columns = (
        xp.where(is_real, a, xp.zeros_like(a)) for a in (x.data, rows, columns)
    )
    return values, rows, columns


def _require_plain(dense_axes: int) -> None:
    if dense_axes:
        raise ShapeError("Both axes of the matrix must be sparse, but one is dense or a batch.")
