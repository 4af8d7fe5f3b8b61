"""Which tier, and which capability, each test of the official suite belongs to."""

import re
from typing import NamedTuple

from ctp._evidence.manifest import FUNCTIONS, OPERATIONS
from ctp_conformance._report import UNPLACED

#: Stands for the claim to be a standard namespace, for what has no capability of its own.
STANDARD = "__array_namespace_info__"

_OPERATORS = {
    **{name: name for name in ("abs", "add", "matmul", "pow")},
    **{name: f"bitwise_{name}" for name in ("and", "invert", "or", "xor")},
    "eq": "equal",
    "floordiv": "floor_divide",
    "ge": "greater_equal",
    "gt": "greater",
    "le": "less_equal",
    "lshift": "bitwise_left_shift",
    "lt": "less",
    "mod": "remainder",
    "mul": "multiply",
    "ne": "not_equal",
    "neg": "negative",
    "pos": "positive",
    "rshift": "bitwise_right_shift",
    "sub": "subtract",
    "truediv": "divide",
}
_MEMBERS = {
    **{f"__{i}{operator}__": name for operator, name in _OPERATORS.items() for i in ("", "i")},
    **dict.fromkeys(("__bool__", "__complex__", "__float__", "__index__", "__int__"), "to_array"),
    **dict.fromkeys(("dtype", "ndim", "shape", "size"), "shape"),
    **dict.fromkeys(("__array_namespace__", "device", "to_device"), STANDARD),
    **dict.fromkeys(("capabilities", "default_device", "default_dtypes", "devices"), STANDARD),
    "dtypes": STANDARD,
    "__dlpack__": "dlpack",
    "__dlpack_device__": "dlpack",
    "__getitem__": "slice",
    "__setitem__": "mutation",
    "T": "transpose",
    "mT": "matrix_transpose",
}
#: Tests that are not named after a function, by the start of their name.
_TESTS = {
    "dlpack_device": "dlpack",
    "dunder_dlpack": "dlpack",
    "getitem": "slice",
    "getitem_masking": "boolean indexing",
    "scalar_casting": "to_array",
    "setitem": "mutation",
}
_FILES = {"test_constants.py": STANDARD, "test_inspection_functions.py": STANDARD}
_CLASSES = {"TestBroadcastShapes": "broadcast_shapes", "TestResultType": "result_type"}
_EXTENSIONS = {"test_linalg.py": "linalg.", "test_fft.py": "fft."}


class Placement(NamedTuple):
    tier: str
    capability: str | None


def place(test: str) -> Placement:
    """Place a test by its id, such as "test_linalg.py::test_svd"."""
    path, _, parameters = test.partition("[")
    file, *classes, name = path.split("::")
    capability = (
        _FILES.get(file)
        or _CLASSES.get("".join(classes))
        or _by_name(file, name.removeprefix("test_"))
        or _by_parameter(file, parameters)
    )
    return Placement(OPERATIONS[capability].tier if capability else UNPLACED, capability)


def _by_name(file: str, name: str) -> str | None:
    if file in ("test_has_names.py", "test_signatures.py", "test_special_cases.py"):
        return None
    words = name.replace("linalg_", "linalg.").split("_")
    for count in range(len(words), 0, -1):
        start = "_".join(words[:count])
        if found := _TESTS.get(start) or _function(file, start):
            return found
    return None


def _by_parameter(file: str, parameters: str) -> str | None:
    # "abs(x_i is NaN) -> NaN]", "linalg.svd]", "linalg-svd]" or "array_method-__abs__]".
    first = re.split(r"[(\]]", parameters)[0]
    category, _, name = first.rpartition("-")
    if category in ("linalg", "fft"):
        name = f"{category}.{name}"
    return _MEMBERS.get(name) or _function(file, name)


def _function(file: str, name: str) -> str | None:
    return next((n for n in (name, _EXTENSIONS.get(file, "") + name) if n in FUNCTIONS), None)
