"""How an adapter lists what its library lacks, or is known to get wrong."""

from collections.abc import Collection
from typing import Literal, NamedTuple

#: The standard allows what the library does.
PERMITTED: Literal["permitted"] = "permitted"
#: It concerns a member of the array class, which a namespace cannot change.
OUT_OF_REACH: Literal["out of reach"] = "out of reach"
#: It could be fixed, or has no good fix yet.
OPEN: Literal["open"] = "open"


class Deviation(NamedTuple):
    """An official test, or a check of tier H, that a backend is known to fail."""

    #: The end of the test's id, such as "test_linalg.py::test_svd". `*` matches anything.
    test: str
    kind: Literal["permitted", "out of reach", "open"]
    reason: str
    #: Whether it fails only on some examples, so that a pass says nothing.
    intermittent: bool = False


class Gap(NamedTuple):
    """What a built-in backend is known to lack. All else must work, or conformance fails."""

    #: Capability names. "*" stands for all, and so says that the backend cannot hold the dtypes.
    capabilities: Collection[str]
    dtypes: Collection[str]
    reason: str
