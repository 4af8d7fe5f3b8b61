"""The transformations in every order, with each other and with the libraries' own."""

import itertools
import warnings

import numpy as np
import pytest
from helpers import each, needs

import ctp
from ctp._evidence import manifest, probing
from ctp_conformance import assert_close

TRACING = each("torch", "jax", "mlx")
POINTS = np.float32([0.5, 3.0, 40.0])


def cube(x):
    return x * x * x


def short_scan(x):
    return ctp.scan(lambda s, _: (s * x, None), x, length=2)[0]


def long_scan(x):
    return ctp.scan(lambda s, _: (s + cube(x) / 20, None), 0 * x, length=20)[0]


def halving(x):
    """Its number of steps depends on `x`, and yet it gives the cube."""
    scale, small = ctp.while_loop(lambda s: s[1] > 1, lambda s: (s[0] * 8, s[1] / 2), (1.0, x))
    return scale * cube(small)


def nested(x):
    return ctp.scan(lambda s, _: (s + halving(x) / 2, None), 0 * x, length=2)[0]


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["jit", "grad", "vmap"])), ids=" ".join
)
@pytest.mark.parametrize("library", [*TRACING, pytest.param("numpy", marks=needs("jax"))])
@pytest.mark.slow
def test_in_any_order_and_around_loops(library, order):
    functions = [cube, short_scan, long_scan, halving, nested]
    for function in functions if library != "torch" else [short_scan, halving]:
        mapped = False
        for name in order:
            if name == "grad" and mapped:
                function = ctp.grad(lambda x, inner=function: ctp.namespace(x).sum(inner(x)))
            else:
                function = getattr(ctp, name)(function)
            mapped |= name == "vmap"
        for points in (POINTS, POINTS + 1):
            assert_close(function(ctp.tensor(library, points)), 3 * points**2, rtol=1e-5)


def own(library):
    if library == "torch":
        import torch

        def jit(function):
            return torch.compile(function, fullgraph=True, backend="aot_eager")

        return jit, torch.func.grad, torch.vmap
    if library == "jax":
        import jax

        return jax.jit, jax.grad, jax.vmap
    import mlx.core as mx

    return mx.compile, mx.grad, mx.vmap


@pytest.mark.parametrize("library", TRACING)
def test_with_the_librarys_own(library):
    jit, grad, vmap = own(library)
    x = ctp.tensor(library, POINTS)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch")
        for function in [
            vmap(grad(ctp.jit(cube))),
            vmap(ctp.grad(short_scan)),
            ctp.vmap(grad(long_scan)),
            ctp.jit(vmap(grad(cube))),
            jit(ctp.vmap(ctp.grad(ctp.jit(short_scan)))),
            jit(lambda x, inner=ctp.jit(lambda x, n: n * x * ctp.evaluate(x)): inner(x, 3)),  # noqa: B008
        ]:
            assert_close(function(x), 3 * POINTS**2, rtol=1e-5)
    assert_close(grad(halving)(x[1]), 27.0)
    assert_close(grad(lambda w: ctp.jit(lambda x: x * w * w)(x)[1])(x[0]), 3.0)
    if library == "jax":
        assert_close(vmap(halving)(x), POINTS**3)


@pytest.mark.parametrize("library", TRACING)
def test_a_gradient_through_a_loop_inside_another_loop(library):
    def body(state):
        return state[0] + 1, ctp.grad(halving)(state[1])

    assert_close(ctp.while_loop(lambda s: s[0] < 2, body, (0, ctp.tensor(library, 2.0)))[1], 432.0)


@pytest.mark.filterwarnings("ignore:.*performance")
@pytest.mark.parametrize("library", each("torch", "mlx"))
def test_vmap_of_every_function_is_a_loop_over_it(library):
    """JAX's `vmap` needs no such check. These two lack some rules, and MLX has wrong ones."""
    backend, wrong = ctp.find_backend(library), []
    xp = backend._xp
    for name, operation in manifest.FUNCTIONS.items():
        dtype = probing.usual_dtype(backend, name)
        args, kwargs = probing.arguments(backend, operation.sample_for(dtype), dtype)
        for place, x in enumerate(args):
            if not isinstance(x, ctp.Tensor) or name.startswith(
                ("nonzero", "unique", "result", "from_")
            ):
                continue

            def call(x, case=(operation, dtype), args=args, kwargs=kwargs, place=place):
                result = probing.call(
                    backend, *case, (*args[:place], x, *args[place + 1 :]), kwargs
                )
                return tuple(result) if isinstance(result, tuple) else (result,)

            pair = [x, x if name == "searchsorted" else xp.flip(x)]
            expected = zip(*map(call, pair), strict=True)
            for got, parts in zip(ctp.vmap(call)(xp.stack(pair * 20)), expected, strict=True):
                wanted = np.array([ctp.to_array(part) for part in parts] * 20)
                if got.shape != wanted.shape or not np.allclose(
                    ctp.to_array(got), wanted, atol=1e-5
                ):
                    wrong.append((name, place))
    assert wrong == []


@needs("mlx")
def test_mlx_maps_bitwise_operations_itself_where_that_is_right():
    calls, x = [], ctp.tensor("mlx", np.arange(50, dtype="int32"))
    assert_close(
        ctp.vmap(lambda n: calls.append(n) or (n > 1) & (n < 4))(x), np.isin(range(50), [2, 3])
    )
    assert len(calls) == 1
    assert_close(ctp.vmap(lambda n: (n & 5) << 1)(x), (np.arange(50) & 5) << 1)
