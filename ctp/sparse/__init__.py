"""Sparse matrices, with one meaning on every backend."""

from typing import TYPE_CHECKING

from ctp._base.exports import on_first_use

__all__ = ["Matrix", "asmatrix"]

if TYPE_CHECKING:
    from ctp.sparse._converting import asmatrix
    from ctp.sparse._matrix import Matrix
else:
    __getattr__, __dir__ = on_first_use(__name__, {"_converting": "asmatrix", "_matrix": "Matrix"})
