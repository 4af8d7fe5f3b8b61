"""What is known to be lacking, and the tests that are known to fail."""

from ctp._adapter_api import Gap
from ctp._portable.deviations import FACTORISATIONS, FLOOR_DIVISION, HALF_FACTORISATIONS

DEVIATIONS = (*FLOOR_DIVISION,)

_PRODUCTS = ("matmul", "linalg.matmul", "linalg.matrix_power")
GAPS = (
    HALF_FACTORISATIONS._replace(capabilities=set(FACTORISATIONS) - {"linalg.matrix_rank"}),
    HALF_FACTORISATIONS._replace(capabilities=["linalg.matrix_rank"], dtypes=["float16"]),
    Gap(_PRODUCTS, ("bfloat16",), "ml_dtypes gives the product as float32; `ctp.mm` does not."),
)
