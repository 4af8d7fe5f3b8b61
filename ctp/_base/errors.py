"""The exceptions. Those that `ctp` does not export are caught by their bases."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from typing import Any


class Error(Exception):
    """The base of every error that ctp raises."""


class ShapeError(Error, ValueError):
    """Shapes, axes or slices that do not fit."""


class DTypeError(Error, TypeError):
    """A dtype that is unknown, that the backend cannot hold, or that does not fit the values."""


class BackendError(Error):
    """A backend that is unknown, unavailable or failing, or operands on different backends."""


class NotImplementedError(Error, builtins.NotImplementedError):
    """The backend lacks capabilities that were needed.

    Attributes
    ----------
    backend : Backend or None
        The backend that lacks them.
    missing_capabilities : list of str
        Their names.
    context : str or None
        What needed them.
    """

    def __init__(
        self,
        message: str = "",
        *,
        backend: Any = None,
        missing_capabilities: Iterable[str] = (),
        context: str | None = None,
    ) -> None:
        super().__init__(message)
        #: The `ctp.Backend`, or `None`.
        self.backend = backend
        self.missing_capabilities = list(missing_capabilities)
        self.context = context


class RangeError(DTypeError, OverflowError):
    """A Python number that does not fit a dtype. NumPy raises `OverflowError` for this."""


class SizeError(ShapeError, MemoryError):
    """Input, or a result, that could never fit in memory."""


class BoundsError(ShapeError, IndexError):
    """A key that does not fit an array, or an index that is out of range."""


class IndexTypeError(BoundsError, DTypeError):
    """An index that is not made of integers."""


class RefusedError(BackendError, TypeError):
    """An array, or its class, that is unusable. Callers of `array_namespace` catch `TypeError`."""


class TraceError(RefusedError):
    """An array's value was read where a transformation traces it, and it has none."""


class TracerMoveError(TraceError):
    """A tracer was to be moved. Inside one of ctp's transformations, that explains it instead."""


class ConstantError(Error, TypeError):
    """An argument of a compiled function that is neither an array nor immutable."""


class CopyError(BackendError, ValueError, BufferError):
    """`copy=False` cannot be met. The standard names `ValueError` or `BufferError` for this."""


class ArgumentError(Error, ValueError):
    """A misspelt option, capability or setting."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest of `choices`, or nothing if none is close."""
    import difflib

    choices = list(choices)
    # difflib takes swapped letters for two mistakes.
    close = [choice for choice in choices if sorted(choice) == sorted(word)]
    close = close or difflib.get_close_matches(word, choices, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def summary(error: BaseException) -> str:
    """Return the type and first line of `error`, to quote in another message."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
