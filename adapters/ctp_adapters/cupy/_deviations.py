"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import OUT_OF_REACH, Deviation, Gap
from ctp._portable.deviations import (
    FACTORISATIONS,
    FLOOR_DIVISION,
    HALF_FACTORISATIONS,
    absent_members,
)

_ROUNDED = "The operator floors a rounded quotient; `xp.remainder` and `xp.floor_divide` do not."

# These were seen on a stand-in for a GPU. No run on hardware has confirmed them.
DEVIATIONS = (
    # The operators give what the standard prefers.
    *(deviation for deviation in FLOOR_DIVISION if "[floor_divide(" in deviation.test),
    *absent_members("__array_namespace__", "__index__", "to_device"),
    Deviation(
        "test_array_object.py::test_scalar_casting[__index__(*)]",
        OUT_OF_REACH,
        "An array lacks `__index__`.",
    ),
    Deviation(
        "test_dlpack.py::test_dunder_dlpack",
        OUT_OF_REACH,
        "`__dlpack__` refuses copy=True on its own device.",
        intermittent=True,
    ),
    *(
        Deviation(f"{file}.py::test_*[__{operator}__(*", OUT_OF_REACH, _ROUNDED, intermittent=True)
        for file in ("test_operators_and_elementwise_functions", "test_special_cases")
        for operator in ("mod", "imod", "floordiv", "ifloordiv")
    ),
    Deviation(
        "test_operators_and_elementwise_functions.py::test_bitwise_*_shift[__*",
        OUT_OF_REACH,
        "The operator reads only 32 bits of the count; the namespace's shifts read all.",
        intermittent=True,
    ),
)

_WIDEN_HALF = {"linalg.eigh", "linalg.eigvalsh"}
GAPS = (
    HALF_FACTORISATIONS._replace(capabilities=set(FACTORISATIONS) - _WIDEN_HALF),
    Gap(("*",), ("bfloat16",), "CuPy's support for it is experimental."),
)
