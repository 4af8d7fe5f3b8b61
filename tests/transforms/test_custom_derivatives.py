"""`custom_derivative`. The function is a rounded cube, whose own derivative would be 0."""

import math
import pickle

import numpy as np
import pytest
from helpers import assert_near, each, needs
from scipy import special

import ctp
from ctp_conformance._compiling import really_compiled


def rounded_cube(x):
    return ctp.namespace(x).round(x**3)


def push(tangents, result, x):
    return 3 * result / x * tangents[0]


def pull(cotangent, result, x):
    return (3 * result / x * cotangent,)


@pytest.fixture(params=[{"jvp": push}, {"vjp": pull}, {"jvp": push, "vjp": pull}], ids="+".join)
def cube(request):
    return ctp.custom_derivative(rounded_cube, **request.param)


def total(function):
    return lambda x: ctp.namespace(x).sum(function(x))


def test_either_rule_serves_both_modes_to_second_order(ad, cube):
    x = ad.make([1, 2])
    assert_near(cube(x), [1, 8])
    for inner in ("forward", "reverse"):
        first = ad.jacobian(total(cube), mode=inner)
        assert_near(first(x), [3, 12])
        for outer in ("forward", "reverse"):
            assert_near(ad.jacobian(first, mode=outer)(x), np.diag([6, 12]))


def test_it_holds_under_vmap_and_in_a_loop(ad, cube):
    x = ad.make([1, 2])
    assert_near(ctp.vmap(ad.grad(cube))(x), [3, 12])
    for function in (ctp.vmap(cube), lambda x: ctp.scan(lambda c, v: (c, cube(v)), None, x)[1]):
        assert_near(ad.grad(total(function))(x), [3, 12])
        assert_near(ad.jvp(function, (x,), (x,))[1], [3, 24])
        assert_near(ad.hessian(total(function))(x), np.diag([6, 12]))


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize("name", each("torch", "jax", "mlx"))
def test_it_is_compiled(name, cube):
    def looped(x):
        return ctp.scan(lambda c, v: (c + cube(v), None), 0.0, x)[0]

    x, backend = ctp.tensor(name, [1.0, 2.0]), ctp.find_backend(name)
    both = really_compiled(backend, lambda x: (ctp.grad(looped)(x), ctp.hessian(looped)(x)), x)
    assert_near(both[0], [3, 12]), assert_near(both[1], np.diag([6, 12]))


@needs("torch")
@pytest.mark.slow
def test_backward_goes_through_a_compiled_function(cube):
    import torch

    x, weight = (torch.tensor([1.0, 2.0], requires_grad=True) for _ in range(2))
    really_compiled(ctp.find_backend("torch"), lambda x: cube(x) + cube(weight), x).sum().backward()
    assert x.grad.tolist() == weight.grad.tolist() == [3, 12]


@pytest.mark.parametrize("name", each("torch", "jax", "mlx"))
def test_the_librarys_own_autodiff_sees_it(name, cube):
    x = ctp.tensor(name, [1.0, 2.0])
    if name == "torch":
        total(cube)(x.requires_grad_()).backward()
        assert_near(x.grad, [3, 12])
    elif name == "jax":
        jax = pytest.importorskip("jax")
        assert_near(jax.grad(jax.jit(total(jax.vmap(cube))))(x), [3, 12])
        assert_near(jax.hessian(total(cube))(x), np.diag([6, 12]))
    else:
        mx = pytest.importorskip("mlx.core")
        assert_near(mx.grad(total(mx.vmap(cube)))(x), [3, 12])


def test_a_vjp_rule_need_not_be_linear(ad):
    clipped = ctp.custom_derivative(
        lambda x: x, vjp=lambda c, result, x: (ctp.namespace(c).clip(c, -1.0, 1.0),)
    )
    assert_near(ad.grad(total(lambda x: clipped(x) ** 2))(ad.make([0.25, 3])), [0.5, 1])


def test_a_jvp_rule_may_use_any_function_that_is_linear(ad):
    def rule(tangents, result, x):
        return ctp.namespace(x).divide(ctp.namespace(x).mean(tangents[0]), 2.0)

    half_mean = ctp.custom_derivative(lambda x: ctp.namespace(x).mean(x) / 2, jvp=rule)
    assert_near(ad.grad(half_mean)(ad.make([1, 2])), [0.25, 0.25])


def test_the_function_may_leave_the_library(ad):
    def through_scipy(x):
        return ctp.to_backend(special.erf(ctp.to_array(x)), ctp.backend_of(x))

    def rule(tangents, result, x):
        return tangents[0] * ctp.namespace(x).exp(-x * x) * 2 / math.sqrt(math.pi)

    erf = ctp.custom_derivative(through_scipy, jvp=rule)
    assert_near(ad.grad(total(erf))(ad.make([0])), [2 / math.sqrt(math.pi)])


def test_trees_integers_numbers_and_keywords(ad):
    def pick(p, rows, scale, *, power):
        return {"y": scale * ctp.namespace(rows).take(p["x"], rows) ** power, "rows": rows + 1}

    def rule(cotangent, result, p, rows, scale, *, power):
        assert cotangent["rows"] is None
        slopes = ctp.extra.at(p["x"] * 0)[rows].add(cotangent["y"] * 10)
        return {"x": slopes, "name": None}, None, None

    def function(x, rows):
        return ctp.custom_derivative(pick, vjp=rule)({"name": "a", "x": x}, rows, 2.0, power=2)["y"]

    for mode in ("forward", "reverse"):
        found = ad.jacobian(function, mode=mode)(ad.make([1, 2]), ad.make([1], "int32"))
        assert_near(found, [[0, 10]])


def test_a_complex_rule_follows_the_convention_of_grad(ad):
    def conjugated(c, result, z):
        return (c * ctp.namespace(z).conj(2 * z),)

    z = ad.make(1 + 2j, "complex64")
    for rules in ({"jvp": lambda t, result, z: 2 * z * t[0]}, {"vjp": conjugated}):
        square = ctp.custom_derivative(lambda z: z * z, **rules)
        assert_near(ad.grad(lambda z, f=square: ctp.namespace(z).real(f(z)))(z), 2 - 4j)
        assert_near(ad.jvp(square, (z,), (1j,))[1], -4 + 2j)


@pytest.mark.parametrize("mode", ["forward", "reverse"])
@pytest.mark.parametrize(
    "rules",
    [
        {"jvp": lambda t, y, x: t[0][:1]},
        {"jvp": lambda t, y, x: t},
        {"jvp": lambda t, y, x: None},
        {"vjp": lambda c, y, x: c},
        {"vjp": lambda c, y, x: (c, c)},
        {"vjp": lambda c, y, x: (c[:1],)},
    ],
)
def test_a_result_of_the_wrong_form_is_refused(ad, rules, mode):
    with pytest.raises(ctp.ShapeError, match="result of the [jv]{2}p rule"):
        ad.jacobian(ctp.custom_derivative(rounded_cube, **rules), mode=mode)(ad.make([1, 2]))


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_variable_in_the_closure_is_refused(ad, mode):
    def function(w):
        return ctp.custom_derivative(lambda x: x * w, vjp=pull)(w * 2)

    with pytest.raises(ctp.BackendError, match="Pass the variable as an argument"):
        ad.jacobian(function, mode=mode)(ad.make([1, 2]))


def test_without_autodiff_it_is_the_plain_function(xp, cube):
    assert_near(pickle.loads(pickle.dumps(cube))(ctp.tensor(xp, [1.1, 2.0])), [1, 8])


def test_it_needs_a_rule():
    with pytest.raises(ctp.ArgumentError, match="needs a rule"):
        ctp.custom_derivative(abs)
    with pytest.raises(TypeError, match="A rule is a function"):
        ctp.custom_derivative(abs, jvp=3)


@pytest.mark.parametrize("name", each("torch", "mlx"))
def test_the_librarys_own_autodiff_sees_the_rule_of_a_gamma_draw(name):
    def draws(a):
        return ctp.namespace(a).mean(ctp.random.Generator(name, 0).gamma(4000, a=a))

    a = ctp.tensor(name, 0.7)
    if name == "torch":
        draws(a.requires_grad_()).backward()
    slope = a.grad if name == "torch" else pytest.importorskip("mlx.core").grad(draws)(a)
    assert float(slope) == pytest.approx(1, abs=0.05)  # The mean of the distribution is a.


def test_a_rule_with_complex_values_is_reversed_twice(ad):
    def total(t, z):
        return ctp.namespace(z).linalg.matrix_norm(z + t, ord=1)

    z = ad.make([[3 + 4j, 1 - 2j]], "complex64")
    assert_near(ad.grad(ad.grad(total))(ad.make(0.0), z), 16 / 125)
