"""`jvp`, `vjp`, `jacobian` and `hessian`, against derivatives worked out by hand."""

import math
import pickle

import numpy as np
import pytest
from helpers import assert_near, each, needs

import ctp
from ctp.extra import at

MODES = pytest.mark.parametrize("mode", ["auto", "forward", "reverse"])


def model(p, x):
    xp = ctp.namespace(x)
    return {"y": p["a"] * xp.sin(x), "best": xp.argmax(x), "name": "fit", "sum": xp.sum(x * x)}


def test_jvp_of_trees(ad):
    p, x = {"a": 2.0, "n": 3}, ad.make([0, 1])
    value, tangent = ad.jvp(model, (p, x), ({"n": None, "a": 1}, [1, 2]))
    assert type(tangent["y"]) is type(x) and ctp.dtype(tangent["y"]) == "float32"
    assert (int(value["best"]), value["name"], tangent["best"]) == (1, "fit", None)
    assert_near(value["y"], [0, 2 * math.sin(1)])
    assert_near(tangent["y"], [2, math.sin(1) + 4 * math.cos(1)])
    assert_near(ad.jvp(model, (p, x), (None, x))[1]["sum"], 2)


def test_a_pullback_can_be_called_again_and_outlives_a_write(ad):
    x = ad.make([1, 2])
    value, pullback = ad.vjp(lambda x, s: (s * x**3, ctp.namespace(x).sum(x)), x, 2.0)
    if ad.library != "jax":
        x[0] = 100
    assert_near(value[0], [2, 16])
    for weights, by_x, by_s in [([1, 0], [6, 0], 1), ([0, 1], [0, 24], 8)]:
        slopes = pullback((ad.make(weights), None))
        assert type(slopes[0]) is type(x)
        assert_near(slopes[0], by_x), assert_near(slopes[1], by_s)
    assert_near(pullback((None, 1.0))[0], [1, 1])


@MODES
def test_the_results_axes_come_first(ad, mode):
    a = np.arange(24.0).reshape(4, 2, 3)

    def function(x, s):
        return {
            "y": ctp.namespace(x).sum(x * ctp.namespace(x).asarray(ad.make(a)), axis=(1, 2)) * s
        }

    by_x, by_s = ad.jacobian(function, argnums=(0, 1), mode=mode)(ad.make(np.ones((2, 3))), 2.0)[
        "y"
    ]
    assert_near(by_x, 2 * a), assert_near(by_s, a.sum((1, 2)))


@MODES
def test_empty_arrays_and_constant_results(ad, mode):
    assert_near(ad.jacobian(lambda x: x * 2, mode=mode)(ad.make([])), np.zeros((0, 0)))
    assert_near(ad.jacobian(lambda x: 1.0, mode=mode)(ad.make([1, 2])), [0, 0])
    first, second = ad.jacobian(lambda x: (x, x), mode=mode)(ad.make([1, 2]))
    assert_near(first, np.eye(2)), assert_near(second, np.eye(2))


def test_a_hessian_of_a_tree(ad):
    def energy(p):
        return ctp.namespace(p["x"]).sum(p["x"] ** 3) * p["s"]

    second = ad.hessian(energy)({"x": ad.make([1, 2]), "s": 2.0})
    assert_near(second["x"]["x"], [[12, 0], [0, 24]])
    assert_near(second["s"]["x"], [3, 12]), assert_near(second["s"]["s"], 0)


@MODES
def test_complex_numbers_follow_the_convention_of_grad(ad, mode):
    z, jacobian = ad.make([1 + 2j, 3j], "complex64"), lambda f: ad.jacobian(f, mode=mode)
    squares = jacobian(lambda z: ctp.namespace(z).abs(z) ** 2)(z)
    assert_near(squares, np.diag([2 + 4j, 6j]))
    assert_near(jacobian(lambda x: x * (1 + 2j))(ad.make([1])), [[1 + 2j]])
    with pytest.raises(ctp.DTypeError, match="real and imaginary"):
        jacobian(lambda z: z * z)(z)
    assert_near(ad.vjp(lambda z: z * z, z)[1](ad.make([1, 1j], "complex64"))[0], [2 - 4j, 6])
    assert_near(ad.jvp(lambda z: z * z, (z,), ([1, 1j],))[1], [2 + 4j, -6])


@MODES
def test_loops_branches_and_updates_inside(ad, mode):
    def function(x):
        halved = ctp.while_loop(lambda x: x[0] > 1, lambda x: x / 2, x if x[0] > 0 else -x)
        return at(ctp.scan(lambda c, v: (c * v, c * v), 1.0, halved)[1])[[0]].add(x[1])

    assert_near(ad.jacobian(function, mode=mode)(ad.make([3, 8])), [[0.25, 1], [0.5, 3 / 16]])


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize("name", each("torch", "jax", "mlx"))
def test_they_are_compiled_and_mapped(name):
    calls = []

    def cubes(x):
        calls.append(None)
        return ctp.namespace(x).sum(ctp.namespace(x).tanh(x) * 0 + x**3)

    x, both = ctp.tensor(name, [[1.0, 2.0], [3.0, 4.0]]), ctp.vmap(ctp.hessian(ctp.jit(cubes)))
    both(x)
    traced = len(calls)
    assert_near(both(x), [np.diag([6, 12]), np.diag([18, 24])])
    assert len(calls) == traced


@MODES
@pytest.mark.parametrize("name", each("torch", "jax", "mlx"))
def test_every_column_sees_the_same_draws(name, mode):
    rng, expected = ctp.random.Generator(name, 1), ctp.random.Generator("numpy", 1)
    found = ctp.jacobian(lambda x: x * rng.normal(3), mode=mode)(ctp.tensor(name, [1.0, 2, 3]))
    assert_near(found, np.diag(expected.normal(3, dtype="float32")))
    assert rng.counter == expected.counter


def test_reading_a_variable_in_forward_mode_is_an_error(ad):
    x = ad.make(2)
    with pytest.raises(ctp.BackendError, match="stop_gradient"):
        ad.jvp(lambda x: x * float(x), (x,), (x,))
    with pytest.raises(ctp.BackendError, match="stop_gradient"):
        ad.jvp(lambda x: ctp.grad(lambda y: y * float(x))(x), (x,), (x,))
    assert_near(ad.jvp(lambda x: x * float(ctp.stop_gradient(x)), (x,), (1.0,))[1], 2)


def test_bad_input(ad):
    x = ad.make([1, 2])
    for error, call in [
        (ctp.ArgumentError, lambda: ad.jvp(abs, x, x)),
        (ctp.ArgumentError, lambda: ad.jacobian(abs, mode="backward")),
        (ctp.ShapeError, lambda: ad.jvp(abs, (x,), (x[:1],))),
        (ctp.ShapeError, lambda: ad.jvp(abs, (x,), (x, x))),
        (ctp.ShapeError, lambda: ad.vjp(abs, x)[1](1.0)),
        (ctp.DTypeError, lambda: ad.jvp(abs, (x,), ([1j, 1j],))),
        (ctp.DTypeError, lambda: ad.jacobian(abs)(ad.make([1], "int32"))),
        (ctp.DTypeError, lambda: ad.jacobian(lambda x: x > 0)(x)),
    ]:
        with pytest.raises(error):
            call()


@needs("mlx")
def test_a_pullback_on_mlx_refuses_a_function_that_has_changed():
    scale = [2.0]
    _, pullback = ctp.vjp(lambda x: x * scale[0], ctp.tensor("mlx", 1.0))
    scale[0] = 3.0
    with pytest.raises(ctp.BackendError, match="another result"):
        pullback(1.0)


@needs("dask")
def test_dask_has_none():
    x = ctp.tensor("dask", [1.0])
    for call in (
        lambda: ctp.jvp(abs, (x,), (x,)),
        lambda: ctp.vjp(abs, x),
        lambda: ctp.hessian(abs)(x),
    ):
        with pytest.raises(ctp.NotImplementedError, match="lacks grad"):
            call()


def cube(x):
    return x**3


@needs("jax")
def test_they_pickle():
    for transform, expected in [(ctp.jacobian, 12), (ctp.hessian, 12)]:
        assert pickle.loads(pickle.dumps(transform(cube)))(2.0) == expected


def test_reading_a_value_after_an_inner_derivative_keeps_the_outer_one(ad):
    def descend(w):
        slope = ctp.grad(lambda x: x**3 * w)(w)
        return ctp.evaluate(slope + w * w) if slope > 0 else w

    assert_near(ad.grad(descend)(ad.make(2)), 9 * 4 + 4)
