"""The official tests that are known to fail."""

from ctp._adapter_api import OUT_OF_REACH, Deviation
from ctp_adapters.common.deviations import FLOOR_DIVISION, REMAINDER_OPERATOR

DEVIATIONS = (
    *FLOOR_DIVISION,
    *REMAINDER_OPERATOR,
    *(
        Deviation(test.format(method), OUT_OF_REACH, "A tensor lacks this method.")
        for method in ("__array_namespace__", "to_device")
        for test in (
            "test_has_names.py::test_has_names[array_method-{}]",
            "test_signatures.py::test_array_method_signature[{}]",
        )
    ),
    Deviation(
        "test_array_object.py::test_*etitem",
        OUT_OF_REACH,
        "A tensor refuses a slice with a negative step; `ctp.slice` and `xp.flip` take it.",
        intermittent=True,
    ),
    Deviation(
        "test_array_object.py::test_getitem_masking",
        OUT_OF_REACH,
        "A tensor refuses an empty mask whose shape differs from its own.",
        intermittent=True,
    ),
    Deviation(
        "test_operators_and_elementwise_functions.py::test_*[__*__(x1, x2)]",
        OUT_OF_REACH,
        "Operators ignore the dtype of a tensor of rank 0; the functions promote it.",
        intermittent=True,
    ),
)
