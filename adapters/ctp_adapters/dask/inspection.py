"""The inspection namespace."""

import array_api_compat.dask.array as compat

from ctp._types import Device

__all__ = ["__array_namespace_info__"]


class __array_namespace_info__(compat.__array_namespace_info__):  # type: ignore[misc]
    def devices(self) -> tuple[Device, ...]:
        # array-api-compat also lists a placeholder, on which no array can be made.
        return ("cpu",)
