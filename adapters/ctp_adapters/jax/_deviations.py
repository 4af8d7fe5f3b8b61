"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import OUT_OF_REACH, PERMITTED, Deviation, Gap
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import (
    FACTORISATIONS,
    FLOOR_DIVISION,
    HALF_FACTORISATIONS,
    HALF_TRANSFORMS,
    REMAINDER_OPERATOR,
)

DEVIATIONS = (
    *FLOOR_DIVISION,
    *REMAINDER_OPERATOR,
    Deviation(
        "test_creation_functions.py::test_asarray_arrays",
        PERMITTED,
        "The test writes to an array, and JAX's are immutable.",
        intermittent=True,
    ),
    Deviation(
        "test_dlpack.py::test_dunder_dlpack",
        OUT_OF_REACH,
        "`__dlpack__` refuses a `max_version` of (0, 0).",
        intermittent=True,
    ),
    *(
        Deviation(
            f"test_special_cases.py::{test}({case}) -> *]",
            OUT_OF_REACH,
            "The // operator gives a zero the wrong sign; `xp.floor_divide` is right.",
        )
        for test in ("test_binary[__floordiv__", "test_iop[__ifloordiv__")
        for case in (
            "x1_i is -0 and x2_i > 0",
            "x1_i is -0 and x2_i < 0",
            "isfinite(x1_i) and x1_i < 0 and x2_i is -infinity",
        )
    ),
)

GAPS = (
    HALF_FACTORISATIONS._replace(
        capabilities=set(FACTORISATIONS) - {"linalg.det", "linalg.eigvals", "linalg.slogdet"}
    ),
    HALF_TRANSFORMS,
    Gap(("mutation",), _dtypes.ALL, "JAX's arrays are immutable."),
)
WITHOUT_X64 = Gap(("*",), ("int64", "uint64", "float64", "complex128"), "jax_enable_x64 is off.")
