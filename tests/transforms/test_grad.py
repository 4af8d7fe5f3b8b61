"""`ctp.grad`, `value_and_grad` and `stop_gradient`, against derivatives worked out by hand."""

import numpy as np
import pytest
from helpers import assert_same, each, needs, python

import ctp
from ctp_conformance import assert_close


@pytest.fixture(
    params=[
        *each("torch", "jax", "mlx"),
        *(pytest.param(f"numpy {name}", marks=needs(name)) for name in ("jax", "torch")),
    ]
)
def setting(request):
    """A function that makes arrays, and `grad` with the engine to use."""
    library, _, engine = request.param.partition(" ")

    def make(values, dtype="float32"):
        return ctp.tensor(library, values, dtype=dtype)

    def grad(function, transform=ctp.grad, **options):
        return transform(function, engine=engine or None, **options)

    return make, grad


def test_trees_several_arguments_and_unused_ones(setting):
    make, grad = setting

    def loss(model, counts, x, *, power):
        xp = ctp.namespace(x)
        return xp.sum(model["w"] ** power * x * counts) + model["more"][0] * 5

    model = {"w": make([1, 2]), "more": (0.5, make([7]), "relu", 3, None)}
    value, (slopes, by_x) = grad(loss, ctp.value_and_grad, argnums=(0, -1))(
        model, make([1, 2], "int8"), make([3, 4]), power=3
    )
    assert_same(value, np.float32(3 + 64 + 2.5))
    assert_same(slopes["w"], np.float32([9, 96]))
    assert_same(slopes["more"][0], np.float32(5))
    assert_same(slopes["more"][1], np.float32([0]))
    assert slopes["more"][2:] == (None, None, None)
    assert_same(by_x, np.float32([1, 16]))
    assert ctp.namespace(value, by_x) is ctp.namespace(model["w"])


def test_higher_derivatives_and_constants(setting):
    make, grad = setting
    assert_close(grad(grad(lambda x: ctp.namespace(x).sin(x)))(make(1)), -np.sin(1))
    assert_close(grad(grad(grad(lambda x: x**4)))(make(2)), 48)
    assert_close(grad(lambda x: x * grad(lambda y: x * y * y)(x))(make(2)), 24)
    assert_same(grad(lambda x: 3.0)(make([1, 2])), np.float32([0, 0]))
    assert_same(grad(lambda x: x * x if x > 0 else -x)(make(3)), np.float32(6))


def test_a_complex_gradient_points_uphill(setting):
    make, grad = setting

    def loss(z):
        xp = ctp.namespace(z)
        return xp.sum(xp.real(z) ** 2 + 3 * xp.imag(z) + xp.real(z * z))

    assert_close(grad(loss)(make([1 + 2j], "complex64")), [4 + (3 - 4) * 1j])


def test_indices_that_come_from_a_cast(setting):
    make, grad = setting

    def loss(x):
        xp = ctp.namespace(x)
        indices = xp.astype(x * 2, xp.int32)
        return xp.sum(xp.take(x, indices) + x[indices] + xp.take_along_axis(x, indices))

    assert_same(grad(loss)(make([0.6, 0.7, 0.1])), np.float32([3, 6, 0]))


def test_stop_gradient(setting):
    make, grad = setting
    assert_same(
        grad(lambda x: x * ctp.stop_gradient({"a": [x, 2]})["a"][0])(make(3)), np.float32(3)
    )


def test_stop_gradient_keeps_the_values_everywhere(xp):
    x, label = ctp.stop_gradient((ctp.tensor(xp, [1, 2], dtype="int8"), "label"))
    assert_same(x, np.int8([1, 2]))
    assert label == "label"


@pytest.mark.parametrize("move", [ctp.to_array, lambda x: ctp.to_backend(x, "dask")])
def test_a_move_that_drops_the_gradient_is_an_error(setting, move):
    make, grad = setting
    constant = make(4)
    with pytest.raises(ctp.BackendError, match="ctp.grad"):
        grad(lambda x: ctp.to_backend(move(x * 2), ctp.namespace(x)) * x)(make(3))
    assert_close(grad(lambda x: x * ctp.evaluate(x * x))(make(2)), 12)
    if ctp.backend_of(constant).name in ("jax", "mlx", "numpy"):
        assert_close(grad(lambda x: x * float(move(constant)))(make(3)), 4)


@pytest.mark.parametrize(
    "function, values, dtype, options, error, message",
    [
        (lambda x: x * 1.0, 1, "int32", {}, ctp.DTypeError, "int32 has no gradient"),
        (lambda x: x, [1, 2], "float32", {}, ctp.ShapeError, r"shape \(2,\)"),
        (lambda x: x, [1], "float32", {}, ctp.ShapeError, r"shape \(1,\)"),
        (lambda x: x > 0, 1, "float32", {}, ctp.DTypeError, "not bool"),
        (lambda x: x, 1, "complex64", {}, ctp.DTypeError, "not complex64"),
        (lambda x: (x, x), 1, "float32", {}, ctp.DTypeError, "not a tuple"),
        (lambda x: x, 1, "float32", {"argnums": 1}, ValueError, "argnums"),
        (lambda x: x, 1, "float32", {"argnums": (0, -1)}, ValueError, "argnums"),
        (lambda x: x, 1, "float32", {"argnums": "x"}, ValueError, "argnums"),
    ],
)
def test_bad_input(setting, function, values, dtype, options, error, message):
    make, grad = setting
    with pytest.raises(error, match=message) as caught:
        grad(function, **options)(make(values, dtype))
    assert isinstance(caught.value, ctp.Error)


@needs("jax")
def test_numpy_borrows_in_double_precision_and_may_close_over_its_data():
    X, y = np.array([[1.0, 2.0], [3.0, 4.0 + 2**-30]]), np.array([1.0, 1.0])

    def loss(w):
        xp = ctp.namespace(X)
        return xp.sum((X @ w - y) ** 2) + ctp.namespace(w, X).sum(w)

    w = np.array([0.5, 0.25])
    slopes = ctp.grad(loss)(w)
    assert type(slopes) is np.ndarray and slopes.flags.writeable
    assert_close(slopes, 2 * X.T @ (X @ w - y) + 1, rtol=1e-14, check_dtype=True)
    assert_same(ctp.grad(lambda x: x**2)(0.1), np.float64(0.2))
    with pytest.raises(ctp.DTypeError, match="nothing to differentiate"):
        ctp.grad(lambda x: x**2.0)(3)


@pytest.mark.parametrize("library", ["dask", "array_api_strict"])
def test_a_backend_with_no_autodiff(library):
    with pytest.raises(ctp.NotImplementedError, match=f"{library} lacks grad") as caught:
        ctp.grad(lambda x: x, engine="jax")(ctp.tensor(library, 1.0))
    assert caught.value.missing_capabilities == ["grad"]
    assert not ctp.supports(library, "grad")


@needs("jax")
@pytest.mark.parametrize("transform", [ctp.grad, ctp.value_and_grad])
@pytest.mark.parametrize("engine", [None, "jax"])
def test_the_borrowed_gradient_of_a_compiled_function_is_compiled(transform, engine):
    traces = []

    @ctp.jit
    def cubes(x):
        traces.append(1)
        return ctp.namespace(x).sum(x**3)

    gradient = transform(cubes, engine=engine)
    for x in (np.array([1.0, 2.0]), np.array([3.0, 4.0])):
        assert_same(gradient(x) if transform is ctp.grad else gradient(x)[1], 3 * x * x)
    assert len(traces) == 1


def test_numpy_with_no_engine():
    python(
        """
        import sys, numpy as np, pytest, ctp
        sys.modules.update(jax=None, torch=None)
        with pytest.raises(ctp.NotImplementedError, match="install jax or torch"):
            ctp.grad(np.sin)(np.ones(()))
        with pytest.raises(ctp.NotImplementedError, match="install jax or torch"):
            ctp.grad(ctp.jit(np.sin))(np.ones(()))
        with pytest.raises(ctp.BackendError, match="jax is unavailable"):
            ctp.jit(np.sin, engine="jax")(np.ones(()))
        assert not ctp.supports("numpy", "grad") and ctp.supports("numpy", "jit")
        """
    )
