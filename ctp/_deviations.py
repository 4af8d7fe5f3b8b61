"""Official tests that a backend is known to fail."""

from typing import Literal, NamedTuple

#: The standard allows what the library does.
PERMITTED: Literal["permitted"] = "permitted"
#: It concerns a member of the array class, which a namespace cannot change.
OUT_OF_REACH: Literal["out of reach"] = "out of reach"
#: It could be fixed, or has no good fix yet.
OPEN: Literal["open"] = "open"


class Deviation(NamedTuple):
    #: The end of the test's id, such as "test_linalg.py::test_svd". `*` matches anything.
    test: str
    kind: Literal["permitted", "out of reach", "open"]
    reason: str
    #: Whether it fails only on some examples, so that a pass says nothing.
    intermittent: bool = False
