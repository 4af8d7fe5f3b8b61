"""A NaN or an infinity in the kernel reaches only the results whose sums have it."""

import itertools

import numpy as np
import pytest
from helpers import each, on

import ctp
from ctp_conformance._compiling import really_compiled

INF, NAN = np.inf, np.nan
CASES = [
    ([1, 2, 3, 4, 5], [NAN, 1, 2]),
    ([1, -2, 0, 4, 5, 6], [1, INF, 2]),
    ([1, 2, -3, INF, 5, 6], [INF, 1, -INF]),
    ([2, 1, NAN, 1, 1, 1], [3, INF, INF]),
    ([1, NAN], [1, 2, 3, 4]),
    (np.arange(1, 21).reshape(4, 5), [[1, 2, INF], [NAN, 1, 1]]),
    ([1, 2, 3], [4, 5]),
]


def by_definition(x, kernel, mode):
    full = np.zeros(np.add(x.shape, kernel.shape) - 1)
    with np.errstate(invalid="ignore"):
        for i, j in itertools.product(np.ndindex(x.shape), np.ndindex(kernel.shape)):
            full[tuple(np.add(i, j))] += x[i] * kernel[j]
    middle = [
        slice((k - 1) // 2, (k - 1) // 2 + n) for n, k in zip(x.shape, kernel.shape, strict=True)
    ]
    return full if mode == "full" else full[tuple(middle)]


def check(xp, call, cases):
    operands = [(np.float32(x), np.float32(kernel)) for x, kernel in cases]
    for mode in ("full", "same"):

        def convolve_all(pairs, mode=mode):
            return [ctp.extra.convolve(*pair, mode=mode) for pair in pairs]

        results = call(convolve_all, [on(xp, *pair) for pair in operands])
        for result, pair in zip(results, operands, strict=True):
            np.testing.assert_array_equal(ctp.to_array(result), by_definition(*pair, mode))


def test_eagerly(xp):
    check(xp, lambda function, pairs: function(pairs), CASES)


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize("library", each("jax", "torch", "mlx"))
def test_compiled(library):
    backend = ctp.find_backend(library)
    check(ctp.namespace(library), lambda f, pairs: really_compiled(backend, f, pairs), CASES)


@pytest.mark.parametrize("library", each("jax", "torch", "mlx"))
def test_mapped(library):
    x, kernels = np.float32([1, -2, 3, 4]), np.float32([[1, 2, 3], [NAN, 1, 1], [1, 1, INF]])
    mapped = ctp.vmap(ctp.extra.convolve, in_axes=(None, 0))
    result = mapped(*on(ctp.namespace(library), x, kernels))
    expected = [by_definition(x, kernel, "full") for kernel in kernels]
    np.testing.assert_array_equal(ctp.to_array(result), expected)


def test_a_complex_kernel(xp):
    x, kernel = on(xp, np.complex64([1, 2j, 3]), np.complex64([NAN, 1j]))
    result = ctp.to_array(ctp.extra.convolve(x, kernel))
    assert np.isnan(result[:3]).all() and result[3] == 3j
