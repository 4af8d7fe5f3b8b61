"""The tests that an older library cannot pass. docs/backends.md has each reason, under Versions."""

import re

import pytest
from helpers import OLD_MLX, before

#: By library and the release that passes them: reasons, and patterns of the tests' names.
SKIPPED = {
    ("mlx", "0.32.5"): {
        "it has no float64": (
            r"test_inspection_answers_per_device|test_capabilities_as_json_and_markdown",
            r"test_a_mean_stays_in_range\[3e\+38-float32|test_variance_of_large_integers",
        ),
        "its compiler and vmap are not used": (
            r"cold_process\[mlx.compile|test_reading_a_value_is_one_clear_error\[mlx-vmap",
            r"test_mlx_maps_bitwise_operations_itself|test_the_cache_is_bounded",
        ),
        "a bare mx.compile crashes on an operation with two results": (r"lazy_compilers\[mlx",),
        "complex derivatives and special values": (
            r"test_derivatives_of_complex_functions|composed_functions\[mlx-(log1p|tanh)",
            r"depend_on_the_other_part\[mlx|long_table_of_special_values\[mlx-complex64",
        ),
        "the test uses what MLX then lacks": (
            r"test_complex_functions_can_be_mapped\[R|test_a_mapped_qr|bfloat16_from_outside\[mlx",
            r"test_factorisations_name_the_cpu_stream|test_an_allocation_that_fails",
            r"test_what_does_not_port.*\[mlx",
        ),
    },
    ("torch", "2.13"): {
        "torch.compile cannot follow nested transformations": (r"the_librarys_own\[torch",),
    },
}


def pytest_collection_modifyitems(items):
    for (library, release), reasons in SKIPPED.items():
        for reason, patterns in reasons.items() if before(library, release) else ():
            for item in items:
                if re.search("|".join(patterns), item.name):
                    item.add_marker(pytest.mark.skip(f"before {library} {release}: {reason}"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """On an older MLX, skip a test in which ctp says that it needs a newer one."""
    if not OLD_MLX:
        return (yield)
    from ctp._transforms import compiling

    compiling._without_compiler.discard("mlx")  # So that each test gets the warning.
    try:
        return (yield)
    except Exception as error:
        if need := re.search(r"MLX 0\.3[\d.]+ or later", str(error)):
            pytest.skip(f"it needs {need[0]}")
        raise
