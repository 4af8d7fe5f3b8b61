"""Where a compiler is wrong, compiled code still gives NumPy's result. The compilers are real."""

import math

import numpy as np
import pytest
import scipy.special
from helpers import assert_gives, each, needs, on, python

import ctp
from ctp.extra import at
from ctp_conformance._compiling import really_compiled

TRACING = each("jax", "torch", "mlx")
SIX, ONES = np.arange(1, 7, dtype="float32"), np.ones(67, "float32")
BYTES = np.arange(99, 29, -1, dtype="uint8")


def raised(y):
    y += 1
    return y


def shifted(y):
    return at(y)[1:].set(y[:-1])


#: Each has a function of `xp` and `x`, the array, and the right result.
CASES = {
    "an update from itself": (lambda xp, x: shifted(2 * x)[None, :], SIX, [[2, 2, 4, 6, 8, 10]]),
    "of a whole number": (lambda xp, x: shifted(x // 1) + 0, SIX, [1, 1, 2, 3, 4, 5]),
    "argmax": (lambda xp, x: xp.argmax(abs(x.T)), np.float32([[0, -9, 1], [2, 3, 4]]), 2),
    "copysign": (lambda xp, x: xp.copysign(x.T, -x[:, 0]), np.ones((6, 4), "f"), -np.ones((4, 6))),
    "an empty inverse": (lambda xp, x: xp.linalg.inv(x), np.ones((0, 0), "f"), np.ones((0, 0))),
    "a sum that wraps": (lambda xp, x: x + 1 > x, np.int32([2**31 - 1]), [False]),
    "a product that wraps": (lambda xp, x: (x & 0xFFFF) * 0xFFFF < 0, np.int32([0xFFFF]), [True]),
    "a function that wraps": (lambda xp, x: xp.square(x) < 0, np.int32([0xFFFF]), [True]),
    "a magnitude that wraps": (lambda xp, x: xp.abs(x) < 0, np.int32([-(2**31)]), [True]),
    "an update that wraps": (lambda xp, x: raised(x | 1) > x, np.int32([2**31 - 1]), [False]),
    "min of bytes": (lambda xp, x: xp.min(x * 1), BYTES, 30),
    "argmin of bytes": (lambda xp, x: xp.argmin(x * 1), BYTES, 69),
    "erf": (lambda xp, x: ctp.special.erf(x * 3e-9), ONES, ONES * scipy.special.erf(3e-9)),
    "expm1": (lambda xp, x: xp.expm1(x * 3e-9), ONES, ONES * 3e-9),
    "floor_divide": (lambda xp, x: xp.floor_divide(x * 2, 0.2), ONES, ONES * 9),
    "remainder": (lambda xp, x: xp.remainder(x * 1e9, 3.3), ONES, ONES * 1e9 % np.float32(3.3)),
    "times zero": (lambda xp, x: x * 0 + 1, np.float32([np.nan, np.inf]), [np.nan, np.nan]),
    "less itself": (lambda xp, x: x - x + 1, np.float32([np.nan, np.inf]), [np.nan, np.nan]),
    "a sum that rounds": (lambda xp, x: (x + 2**27) - 2**27, SIX, 0 * SIX),
    "two factors": (lambda xp, x: x * 2.0**100 * 2.0**100, SIX * 2.0**-100, SIX * 2.0**100),
    "two divisors": (lambda xp, x: x / (x * 2) / x * x, SIX * 1e30, 0 * SIX + 0.5),
    "log of exp": (lambda xp, x: xp.log(xp.exp(x * 100)), SIX, SIX * np.inf),
    "root of a square": (lambda xp, x: xp.sqrt(x * x), SIX * 1e30, SIX * np.inf),
    "half precision": (lambda xp, x: x + 4096 - 4096, SIX[:1].astype("float16"), [0]),
    "a cast and back": (
        lambda xp, x: xp.astype(xp.astype(x + 4096, xp.float16), x.dtype),
        SIX[:1],
        [4096],
    ),
    "a long constant": (lambda xp, x: x * 16777215.0 - 16777214.0, SIX[:1], [1]),
    "an infinite constant": (lambda xp, x: xp.minimum(x + 1, math.inf), SIX, SIX + 1),
    "a negative zero": (lambda xp, x: 1 / (x * -0.0), SIX, -SIX * np.inf),
    "as a divisor": (lambda xp, x: x / -0.0 + 1, SIX, -SIX * np.inf),
    "in a function": (lambda xp, x: 1 / xp.multiply(-0.0, x), SIX, -SIX * np.inf),
    "as a choice": (lambda xp, x: 1 / xp.where(x > 0, -0.0, 1.0), SIX, -SIX * np.inf),
    "as an array": (lambda xp, x: x / xp.asarray(-0.0) + 1, SIX, -SIX * np.inf),
    "as a filling": (lambda xp, x: x / xp.full_like(x, -0.0) + 1, SIX, -SIX * np.inf),
    "a conjugate": (lambda xp, x: xp.imag(xp.conj(x * 1j))[::2] * 2, SIX, -2 * SIX[::2]),
}


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize("library", TRACING)
def test_what_a_compiler_would_get_wrong(library):
    xp, (functions, arrays, expected) = ctp.namespace(library), zip(*CASES.values(), strict=True)
    results = really_compiled(
        ctp.find_backend(library),
        lambda arrays: [f(xp, x) for f, x in zip(functions, arrays, strict=True)],
        on(xp, *arrays),
    )
    for name, got, wanted in zip(CASES, results, expected, strict=True):
        np.testing.assert_allclose(ctp.to_array(got), wanted, rtol=1e-6, err_msg=name)


@needs("torch")
@pytest.mark.slow
def test_each_operation_that_inductor_gets_is_as_accurate_as_eagerly():
    """Alone, an operation is not compiled. Here each follows another, on hard values."""
    import torch

    from ctp_adapters.torch import _fusion

    sizes = 10.0 ** np.linspace(-37, 38, 301)
    values = np.concat([sizes, -sizes, np.linspace(-90, 90, 180), [0, np.inf, -np.inf, np.nan]])
    unary = [torch.abs, torch.ceil, torch.floor, torch.neg, torch.relu, torch.trunc, torch.isnan]
    unary += [op for op in _fusion._ROUNDED if "backward" not in str(op)]
    unary += [lambda x: x**2, lambda x: x**3, lambda x: x / 41, lambda x: x.clamp(-1, 2)]
    unary += [lambda x, f=f: f(x, x.flip(0)) for f in (torch.maximum, torch.minimum, torch.div)]
    unary += [lambda x, f=f: f(x.view(3, -1), 1) for f in (torch.amax, torch.amin, torch.any)]
    unary += [lambda x, f=f: f(x.view(-1, 3).abs(), 1) for f in (torch.sum, torch.mean)]
    unary += [lambda x: x[:-6].sum(dtype=torch.float64) * 0, lambda x: (x > 0).sum()]

    def everything(tensors):
        return [f(-x) for x in tensors for f in unary]

    tensors = [torch.tensor(values, dtype=dtype) for dtype in (torch.float32, torch.float64)]
    results = really_compiled(ctp.find_backend("torch"), everything, tensors)
    for n, (got, wanted) in enumerate(zip(results, everything(tensors), strict=True)):
        rtol = 4 * torch.finfo(got.dtype).eps if got.is_floating_point() else 0
        np.testing.assert_allclose(got.double(), wanted.double(), rtol, 1e-37, err_msg=str(n))


@needs("torch")
@pytest.mark.slow
def test_pytorchs_backward_pass_is_kept_from_inductor_too():
    import torch

    w, x = torch.ones(1, requires_grad=True), torch.full((4_000_000,), 0.1)
    ctp.jit(lambda w, x: ((w * x) * 1).sum())(w, x).backward()
    assert_gives(ctp.namespace(x), w.grad, [400_000])


@needs("mlx")
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:ctp.jit runs eagerly")  # As it must if the class is immutable.
def test_mlxs_own_functions_and_operators_wrap():
    import mlx.core as mx

    for function in (lambda x: mx.add(x, 1) > x, lambda x: x + 1 > x):
        assert ctp.jit(function)(mx.array([2**31 - 1])).tolist() == [False]


@needs("mlx")
def test_mlx_maps_a_comparison_with_a_table():
    xp, table = ctp.namespace("mlx"), ctp.tensor("mlx", [1, 2, 2])
    assert ctp.vmap(lambda y: xp.sum(table != y))(table[:2]).tolist() == [2, 1]


@needs("mlx")
def test_mlx_maps_rightly_if_it_draws_its_graphs_in_another_way():
    python(
        """
        import io, mlx.core as mx, ctp
        export = mx.export_to_dot

        def respaced(file, *args, **kwargs):
            export(text := io.StringIO(), *args, **kwargs)
            file.write(text.getvalue().replace("label =", "label="))

        mx.export_to_dot = respaced
        xp, table = ctp.namespace("mlx"), ctp.tensor("mlx", [1, 2, 2])
        assert ctp.vmap(lambda y: xp.sum(table != y))(table[:2]).tolist() == [2, 1]
        """
    )


@needs("mlx")
def test_mlx_maps_with_one_call_where_its_rules_are_right():
    calls = []
    result = ctp.vmap(lambda x: calls.append(x) or x & x)(ctp.tensor("mlx", [1, 2, 3]))
    assert result.tolist() == [1, 2, 3] and len(calls) == 1


@needs("mlx")
def test_mlx_maps_a_result_that_is_returned_twice():
    xp = ctp.namespace("mlx")
    results = ctp.vmap(lambda x: [xp.broadcast_to(x, (2,))] * 2)(xp.arange(3))
    assert [x.tolist() for x in results] == [[[0, 0], [1, 1], [2, 2]]] * 2


@needs("jax")
def test_jax_keeps_a_long_product_of_vectors_accurate_wherever_it_stands():
    def products(x):
        in_a_loop = ctp.scan(lambda _, row: (None, row @ row), None, x)[1]
        slope = ctp.grad(lambda w: (x[0][:, None] @ w) @ x[0])(x[0, :1])
        return [x[0] @ x[0], (x[:1] @ x[:1].T)[0, 0], xp.vecdot(x, x)[1], in_a_loop[1], slope[0]]

    xp = ctp.namespace("jax")
    results = ctp.jit(products)(xp.full((2, 700_001), 0.1) + xp.zeros(700_001))
    np.testing.assert_allclose(results, 7000.01, rtol=1e-5)


@needs("jax")
def test_jax_keeps_the_order_of_arithmetic_where_its_rewrites_must_stay_on():
    python(
        """
        import jax, ctp
        xp = ctp.namespace("jax")
        jax.default_backend = lambda: "gpu"
        assert ctp.jit(lambda x: (x + 1e8) - 1e8)(xp.ones(2)).tolist() == [0, 0]
        assert ctp.jit(lambda x: xp.log(xp.exp(x * 100)))(xp.ones(1)).tolist() == [float("inf")]
        """
    )


@needs("jax")
@pytest.mark.parametrize("shape", [(5000,), (2, 3, 5000)])
def test_jax_finds_the_largest_few_without_sorting(shape):
    import jax

    from ctp_adapters.jax._compiler import jit

    values = np.random.default_rng(0).integers(100, size=shape).astype("float32")
    x, largest = ctp.to_backend(values, "jax"), jit(lambda x: jax.lax.top_k(x, 7))
    assert " sort(" not in largest.lower(x).compile().as_text()
    order = np.argsort(-values, stable=True)[..., :7]
    np.testing.assert_array_equal(largest(x)[1], order)
    np.testing.assert_array_equal(largest(x)[0], np.take_along_axis(values, order, -1))
