"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import Gap
from ctp_adapters.common.deviations import (
    FLOOR_DIVISION,
    HALF_FACTORISATIONS,
)

DEVIATIONS = (*FLOOR_DIVISION,)

GAPS = (
    HALF_FACTORISATIONS,
    Gap(("*",), ("bfloat16",), "CuPy's support for it is experimental."),
)
