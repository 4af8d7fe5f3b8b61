"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import OPEN, OUT_OF_REACH, Deviation, Gap
from ctp._portable.deviations import (
    FLOOR_DIVISION,
    HALF_FACTORISATIONS,
    HALF_TRANSFORMS,
    REMAINDER_OPERATOR,
    absent_members,
)

DEVIATIONS = (
    *FLOOR_DIVISION,
    *REMAINDER_OPERATOR,
    *absent_members("__array_namespace__", "to_device"),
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

_NO_UNSIGNED = (
    *("add", "subtract", "negative", "abs", "square", "sign", "pow", "floor_divide", "remainder"),
    *("greater", "greater_equal", "less", "less_equal", "maximum", "minimum", "clip", "diff"),
    *("bitwise_invert", "bitwise_left_shift", "bitwise_right_shift"),
    *("max", "min", "argmax", "argmin"),
    *("mm", "matmul", "tensordot", "linalg.matmul", "linalg.tensordot", "linalg.cross"),
    *("tril", "triu", "nonzero"),
    *("extra.convolve", "extra.cumulative_max", "extra.cumulative_min", "extra.einsum"),
    *("data-dependent shapes", "__array_namespace_info__"),
)
GAPS = (
    HALF_FACTORISATIONS,
    HALF_TRANSFORMS,
    Gap(_NO_UNSIGNED, ("uint16", "uint32", "uint64"), "PyTorch has few kernels for these."),
    Gap(
        ("isin", "searchsorted"),
        ("uint64",),
        "PyTorch cannot search it, and no wider dtype holds it.",
    ),
)
NO_DOUBLE = Gap(("*",), ("float64", "complex128"), "This device has no double precision.")

# Only in older releases.
UNSIGNED_MASKS = Gap(
    ("boolean indexing",), ("uint16", "uint32", "uint64"), "It needs a newer PyTorch, such as 2.13."
)
EMPTY_TRANSFORMS = Deviation(
    "hard::fft.*[empty]",
    OPEN,
    "Before 2.13, PyTorch may refuse to pad an empty axis.",
    intermittent=True,
)
