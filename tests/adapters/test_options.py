"""NumPy's scalars as sizes, offsets and axes. A library that computes with them wraps around."""

import numpy as np
import pytest
from helpers import each, on

import ctp

NOISE = np.random.default_rng(0)
MATRIX, CUBE = (NOISE.normal(size=shape).astype("float32") for shape in [(300, 290), (3, 3, 3)])
SHEAR = np.float32([[1, 1], [0, 1]])
every_library = pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))

#: By name: the arrays, and a call in which `n` makes each option.
CALLS = {
    "eye": ((), lambda xp, n: xp.eye(n(100), n(120), k=n(20))),
    "eye with an offset": ((), lambda xp, n: xp.eye(300, k=n(100))),
    "linspace": ((), lambda xp, n: xp.linspace(n(100), n(3), n(127), endpoint=False)),
    "fftfreq": ((), lambda xp, n: xp.fft.fftfreq(n(100), d=n(100))),
    "rfftfreq": ((), lambda xp, n: xp.fft.rfftfreq(n(127), d=3)),
    "fftshift": ((CUBE,), lambda xp, n, x: xp.fft.fftshift(x, axes=n(1))),
    "ifftshift": ((CUBE,), lambda xp, n, x: xp.fft.ifftshift(x, axes=n(1))),
    "tril": ((MATRIX,), lambda xp, n, x: xp.tril(x, k=n(127))),
    "triu": ((MATRIX,), lambda xp, n, x: xp.triu(x, k=n(0))),
    "tile": ((MATRIX,), lambda xp, n, x: xp.tile(x, (n(2), n(1)))),
    "broadcast_to": ((MATRIX[0],), lambda xp, n, x: xp.broadcast_to(x, (n(100), 290))),
    "tensordot": ((CUBE,), lambda xp, n, x: xp.tensordot(x, x, axes=n(2))),
    "linalg.tensordot": ((CUBE,), lambda xp, n, x: xp.linalg.tensordot(x, x, axes=n(1))),
    "trace": ((MATRIX,), lambda xp, n, x: xp.linalg.trace(x, offset=n(100))),
    "diagonal": ((MATRIX,), lambda xp, n, x: xp.linalg.diagonal(x, offset=n(100))),
    "matrix_power": ((SHEAR,), lambda xp, n, x: xp.linalg.matrix_power(x, n(127))),
    "vector_norm": ((CUBE,), lambda xp, n, x: xp.linalg.vector_norm(x, ord=n(3))),
    "squeeze": ((CUBE[:, :1],), lambda xp, n, x: xp.squeeze(x, axis=n(1))),
    **{
        name: ((CUBE,), lambda xp, n, x, name=name: getattr(xp, name)(x, axis=n(1)))
        for name in ("max", "min", "any", "all", "count_nonzero", "expand_dims")
    },
}


def check(library, arrays, call, scalar, python=int, transform=lambda function: function):
    xp = ctp.namespace(library)
    result = transform(lambda *xs: call(xp, scalar, *xs))(*[on(xp, x) for x in arrays])
    wanted = call(np, python, *arrays)
    assert result.shape == wanted.shape
    np.testing.assert_allclose(ctp.to_array(result), wanted, atol=1e-5 * np.abs(wanted).max())


@every_library
@pytest.mark.parametrize("name", CALLS)
def test_an_integer_means_what_pythons_does(library, name):
    for scalar in (np.int8, np.uint8, np.int64, np.uint64):
        check(library, *CALLS[name], scalar)


@every_library
def test_the_most_negative_integer(library):
    check(library, (MATRIX,), lambda xp, n, x: xp.triu(x, k=n(-128)), np.int8)
    check(library, (SHEAR,), lambda xp, n, x: xp.linalg.matrix_power(x, n(-128)), np.int8)


@every_library
def test_a_spacing_in_half_precision(library):
    check(library, (), lambda xp, n: xp.fft.fftfreq(4000, d=n(100)), np.float16, float)


@pytest.mark.parametrize("library", each("jax", "mlx"))
@pytest.mark.parametrize("name", ["triu", "trace", "vector_norm"])
def test_in_compiled_code(library, name):
    check(library, *CALLS[name], np.uint8, transform=ctp.jit)


@pytest.mark.parametrize("library", each("torch", "jax", "mlx"))
def test_in_a_derivative(library):
    xp = ctp.namespace(library)
    slopes = ctp.grad(lambda x: xp.linalg.vector_norm(x, ord=np.uint8(3)))(on(xp, SHEAR))
    np.testing.assert_allclose(ctp.to_array(slopes), SHEAR / 3 ** (2 / 3), rtol=1e-5)


@pytest.mark.parametrize("library", each("dask"))
def test_a_scalar_that_is_an_operand_keeps_its_dtype(library):
    assert ctp.namespace(library).broadcast_to(np.int8(3), (np.int8(2),)).dtype == np.int8
