"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import OUT_OF_REACH, PERMITTED, Deviation, Gap
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import (
    FLOOR_DIVISION,
    NO_AUTODIFF,
    NUMPYS_FACTORISATIONS,
)

_UNKNOWN_SIZE = "The size of the result is unknown until it is computed."

DEVIATIONS = (
    *FLOOR_DIVISION,
    Deviation("test_set_functions.py::test_unique_*", PERMITTED, _UNKNOWN_SIZE),
    Deviation("test_searching_functions.py::test_nonzero", PERMITTED, _UNKNOWN_SIZE),
    Deviation(
        "test_manipulation_functions.py::test_repeat",
        PERMITTED,
        "With an array of counts, the size of the result is unknown until it is computed.",
    ),
    Deviation(
        "test_dlpack.py::test_dunder_dlpack",
        PERMITTED,
        "A lazy array has no memory to share, so copy=False raises BufferError.",
        intermittent=True,
    ),
    Deviation(
        "test_array_object.py::test_getitem_masking",
        OUT_OF_REACH,
        "Dask's [] refuses a mask of rank 0, and gives an unknown size for any other.",
    ),
)

GAPS = (
    NO_AUTODIFF,
    *NUMPYS_FACTORISATIONS,
    Gap(("data-dependent shapes",), _dtypes.ALL, _UNKNOWN_SIZE),
)
UNPATCHED = Gap(("dlpack",), _dtypes.ALL, 'It needs ctp.patch("dask").')
