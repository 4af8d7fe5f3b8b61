"""Why SciPy's tests fail. A cause is listed only if no change to ctp can cure it."""

import re
from typing import NamedTuple

COMPLEX128 = "It needs complex128, which MLX does not have."
DEFAULTS = "It assumes that the default dtypes are float64 and int64, and passes if they are."
WITHOUT_CTP = "It also fails with array-api-compat."


class Cause(NamedTuple):
    backends: tuple[str, ...]
    #: Patterns to find in the test's id, and in its error.
    test: str
    error: str
    reason: str


MLX = ("mlx",)
OTHERS = ("numpy", "torch", "jax", "dask", "cupy")
WORDING = "It gets the right error, but matches the wording of particular libraries."

CAUSES = (
    Cause((*MLX, "torch"), "::test_input_validation", "^AssertionError: Regex pattern", WORDING),
    Cause(
        (*MLX, *OTHERS),
        "TestXP_Mean::test_dtype",
        "3.40282",
        "It expects a mean to overflow, where ctp gives the value.",
    ),
    Cause(
        OTHERS,
        "TestArrayAPI::test_array_namespace",
        "^AssertionError",
        "It asserts that the namespace is array-api-compat's own module.",
    ),
    Cause(
        OTHERS,
        "test_jax_zero_gradient_array",
        "^AssertionError",
        "It takes a NumPy array of JAX's dtype float0 for JAX's.",
    ),
    Cause(
        ("numpy",),
        "FFTFreq::test_device",
        "device parameter is not supported",
        "SciPy refuses `device=` for a namespace that has NumPy's own name, as ctp's does.",
    ),
    Cause(MLX, "test_array_api_lazy", "DID NOT RAISE", "It is for arrays that have no values."),
    Cause(MLX, "test_initial_step", "logspace", "It calls a function that is not in the standard."),
    Cause(
        MLX,
        "test_krandinit",
        r"Mismatched elements: 1 / 400",
        "Its seeded draws depend on the signs of singular vectors, which the standard leaves open.",
    ),
    Cause(
        MLX,
        r"mismatched_dtypes\[rel_entr",
        "^AssertionError: dtypes do not match",
        "It expects int64 with float32 to be float64, which the standard leaves open.",
    ),
    Cause(
        MLX,
        r"\[betaln-intp",
        "inf location mismatch",
        "It expects SciPy's inf for `betaln` of a negative integer beyond 32 bits, not the value.",
    ),
    Cause(
        MLX,
        "TestKSOneSample::test_known_examples",
        r"relative difference among violations: [\d.]+e-14",
        "Its tolerance of 5e-14 leaves no room for another rounding of `ndtr`.",
    ),
    Cause(
        MLX,
        "test_rank_error",
        "DID NOT RAISE",
        "It expects an error for a singular matrix. MLX is lazy, and gives NaN.",
    ),
)


def cause_of(backend, test, error, control=None):
    """Return the reason for a failure, or `None`. `control` is the outcome and error there."""
    if backend == "mlx" and "complex128" in error:
        return COMPLEX128
    for cause in CAUSES:
        if (
            backend in cause.backends
            and re.search(cause.test, test)
            and re.search(cause.error, error)
        ):
            return cause.reason
    if control is None:
        return None
    outcome, control_error = control
    if backend != "mlx":
        return WITHOUT_CTP if outcome == "failed" else None
    if outcome == "passed":
        return DEFAULTS
    return COMPLEX128 if "complex128" in control_error else None
