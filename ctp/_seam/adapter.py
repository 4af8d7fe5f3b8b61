"""`Adapter`: all that the core knows of one array library."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ctp._base.types import XP, Place
from ctp._seam.arrays import Arrays
from ctp._seam.devices import Devices
from ctp._seam.dtypes import DTypes
from ctp._seam.library import Library
from ctp._seam.memory import Exchange, Memory
from ctp._seam.transforms import Transforms

if TYPE_CHECKING:
    from ctp._seam.table import Row


class Adapter:
    """A namespace, and one part for each subject that a namespace does not cover."""

    def __init__(
        self,
        name: str,
        xp: XP,
        *,
        built_in: bool = True,
        device_type: str = "cpu",
        library: type[Library] = Library,
        devices: type[Devices] = Devices,
        dtypes: type[DTypes] = DTypes,
        arrays: type[Arrays] = Arrays,
        memory: type[Memory] = Memory,
        exchange: type[Exchange] = Exchange,
        transforms: type[Transforms] = Transforms,
    ) -> None:
        self.name = name
        self.xp = xp
        #: The generics trust a built-in adapter, and probe any other before they call it.
        self.built_in = built_in
        #: The type of the only device, unless `devices` knows better.
        self.device_type = device_type
        self.library = library(self)
        self.devices = devices(self)
        self.dtypes = dtypes(self)
        self.arrays = arrays(self)
        self.memory = memory(self)
        self.exchange = exchange(self)
        self.transforms = transforms(self)
        #: The functions that ctp replaces, by capability name. `build` sets it.
        self.table: Mapping[str, Row] = {}
        #: What portable code uses of all this. `toolkit_of` makes it.
        self.toolkit: Any = None
        #: The `Backend` on each device that was asked for; under `None`, the one with no device.
        self.backends: dict[Place | None, Any] = {}
