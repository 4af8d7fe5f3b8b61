"""The base of the interfaces in this package."""

from typing import Any

from ctp._base.types import XP


class Part:
    """One subject of an adapter.

    Each interface answers from the Array API standard alone, and so serves every backend from
    outside. A built-in adapter subclasses it, and overrides what its library does differently.
    Wherever a method takes a device, `None` stands for the library's default one.
    """

    def __init__(self, adapter: Any) -> None:
        #: The `Adapter`, through which a part reaches the others.
        self.adapter = adapter
        self.xp: XP = adapter.xp
