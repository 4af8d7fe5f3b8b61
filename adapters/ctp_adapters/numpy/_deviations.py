"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import Gap
from ctp._portable.deviations import (
    FLOOR_DIVISION,
    NUMPYS_FACTORISATIONS,
)

DEVIATIONS = (*FLOOR_DIVISION,)

_PRODUCTS = ("matmul", "linalg.matmul", "linalg.matrix_power")
GAPS = (
    *NUMPYS_FACTORISATIONS,
    Gap(_PRODUCTS, ("bfloat16",), "ml_dtypes gives the product as float32; `ctp.mm` does not."),
)
