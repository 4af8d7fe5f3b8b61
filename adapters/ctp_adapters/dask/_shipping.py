"""Sending the user's function to the workers, each of which unpickles it once."""

import io
from functools import lru_cache
from typing import Any

import cloudpickle

from ctp._adapter_api import RefusedError, Transformed, summary


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Transformed) and _is_only_here(obj.__module__):
            return obj._by_value()
        return super().reducer_override(obj)


def _is_only_here(module: str) -> bool:
    """Tell whether this is a script, a notebook, or a module that the user sends by value."""
    roots = "__main__", *cloudpickle.list_registry_pickle_by_value()
    return any(f"{module}.".startswith(f"{root}.") for root in roots)


def packed(value: Any) -> bytes:
    """Pickle a value now, so that the lazy result does not see a later change to its closure."""
    try:
        _Pickler(file := io.BytesIO()).dump(value)
    except Exception as error:
        raise RefusedError(f"On Dask, the function must be picklable: {summary(error)}") from error
    return file.getvalue()


#: A function that is unpickled anew would be compiled anew.
unpacked = lru_cache(maxsize=16)(cloudpickle.loads)
