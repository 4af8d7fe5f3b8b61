"""No gradient is lost silently."""

import math

import numpy as np
import pytest
from helpers import each, needs, skip_unless_patchable

import ctp
from ctp_conformance import assert_close

SETTINGS = [
    *each("torch", "jax", "mlx"),
    *(pytest.param(f"numpy {name}", marks=needs(name)) for name in ("jax", "torch")),
]


def gradient(setting, function, values=(2.0, 3.0), **options):
    library, _, engine = setting.partition(" ")
    v = ctp.tensor(library, values, dtype="float32")
    return ctp.grad(function, engine=engine or None, **options)(v)


def rng(v):
    return ctp.random.Generator(ctp.backend_of(v), 0)


def data(v):
    return ctp.tensor(ctp.backend_of(v), [0.0, 1.0, 2.5, 4.0], dtype=v.dtype)


CARRYING = {
    "asarray": lambda xp, v: xp.asarray([v[0] * 2, v[1] * 3]),
    "asarray, nested": lambda xp, v: xp.asarray([[v[0], 1], (2.5, v[1] ** 2)], dtype=v.dtype),
    "asarray of rows": lambda xp, v: xp.asarray([v, v * v]),
    "tensor": lambda xp, v: ctp.tensor(xp, [v[0] * 2, 1, v[1]], dtype=v.dtype),
    "full": lambda xp, v: xp.full((2,), v[0]) * xp.full_like(v, v[1]),
    "linspace": lambda xp, v: xp.linspace(v[0], v[1], 3),
    "clip": lambda xp, v: xp.clip(data(v), v[0], v[1]) + xp.clip(data(v), v[0], 3.5),
    "at": lambda xp, v: ctp.extra.at(data(v))[:2].multiply([v[1], v[0]]),
    "interp": lambda xp, v: ctp.extra.interp(data(v), [0.5, 3], [v[0], 1], left=v[1], right=v[0]),
    "quantile": lambda xp, v: ctp.extra.quantile(data(v), v / 7),
    "histogram": lambda xp, v: ctp.extra.histogram(v, bins=2)[1],
    "normal": lambda xp, v: rng(v).normal(3, loc=v[0], scale=v[1]),
    "uniform": lambda xp, v: rng(v).uniform(3, low=v[0], high=v[1]),
    "gamma": lambda xp, v: rng(v).gamma(3, a=2, scale=v[1]),
}
#: These may refuse instead.
OPTIONS = {
    "arange": lambda xp, v: xp.arange(v[0], 4.5),
    "correction": lambda xp, v: xp.var(data(v), correction=v[0]),
    "nanvar": lambda xp, v: ctp.extra.nanvar(data(v), correction=v[0]),
    "ord": lambda xp, v: xp.linalg.vector_norm(data(v)[1:], ord=v[1]),
    "range": lambda xp, v: ctp.extra.histogram(data(v), range=(v[0], v[1]))[1],
    "shares": lambda xp, v: ctp.extra.quantile(data(v), [v[0] / 7]),
    "diff": lambda xp, v: xp.diff(data(v), prepend=v[:1]),
    "from_dlpack": lambda xp, v: xp.from_dlpack(v),
}


def differences(function):
    """Return the gradient at (2, 3) of the sum of squares, by finite differences on NumPy."""

    def value(*v):
        return np.sum(np.float64(function(ctp.namespace("numpy"), np.array(v))) ** 2)

    h = 2.0**-6
    return [(value(2 + a, 3 + b) - value(2 - a, 3 - b)) / (2 * h) for a, b in ((h, 0), (0, h))]


def squares(function):
    return lambda v: ctp.namespace(v).sum(function(ctp.namespace(v), v) ** 2)


@pytest.mark.parametrize("name", CARRYING | OPTIONS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_a_function_of_ctps_carries_the_gradient_or_refuses(setting, name):
    function = (CARRYING | OPTIONS)[name]
    try:
        slopes = gradient(setting, squares(function))
    except (TypeError, ValueError, RuntimeError, ctp.Error):
        assert name in OPTIONS
    else:
        assert_close(slopes, differences(function), rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("name", CARRYING)
@pytest.mark.parametrize("library", each("torch", "mlx"))
def test_it_does_under_the_librarys_own_gradient_too(library, name):
    v, function = ctp.tensor(library, [2.0, 3.0]), squares(CARRYING[name])
    if library == "torch":
        function(v.requires_grad_()).backward()
        slopes = v.grad
    else:
        slopes = pytest.importorskip("mlx.core").grad(function)(v)
    assert_close(slopes, differences(CARRYING[name]), rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("library", each("jax", "torch", "mlx"))
def test_a_parameter_of_a_draw_is_checked_where_it_can_be_read(library):
    v = ctp.tensor(library, [2.0, -1.0])
    with pytest.raises(ValueError, match="cannot be -1"):
        rng(v).normal(2, scale=v[1])
    with pytest.raises(ValueError, match="one number"):
        rng(v).normal(2, loc=v)
    mapped = ctp.vmap(lambda scale: rng(scale).normal((), scale=scale))(v)
    assert_close(mapped, [ctp.random.Generator("numpy", 0).normal((), scale=2), math.nan])


READS = [
    float,
    math.exp,
    lambda x: complex(x).real,
    lambda x: x.item(),
    lambda x: x.tolist(),
    lambda x: float(np.asarray(x)),
    lambda x: float(np.exp(np.array([x]))[0]),
    lambda x: float(ctp.to_array(x)),
]


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_reading_a_variable_is_an_error_and_reading_a_constant_is_not(setting, read):
    with pytest.raises(ctp.BackendError, match="stop_gradient.*has_aux"):
        gradient(setting, lambda v: v[1] * read(v[0] * 1))
    with pytest.raises(ctp.BackendError, match="stop_gradient.*has_aux"):
        gradient(setting, lambda v: ctp.grad(lambda t: t * read(v[0] * 1))(ctp.stop_gradient(v[1])))
    slopes = gradient(setting, lambda v: v[1] * read(ctp.stop_gradient(v)[0] * 1))
    assert_close(slopes, [0, read(np.float32(2))])


@needs("mlx")
def test_reading_a_variable_is_an_error_under_the_patch_too():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"):
        for read in READS:
            with pytest.raises(ctp.BackendError, match="stop_gradient"):
                gradient("mlx", lambda v, read=read: v[1] * read(v[0] * 1))


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_truth_value_or_an_index_may_be_read(setting):
    def function(v):
        xp = ctp.namespace(v)
        largest = xp.argmax(v)
        assert v[0] > 0 and bool(v[0]) and f"{v[0]}" and (v > 0).tolist() == [True, True]
        return v[int(largest)] * v[largest.item()] * [5, 7][int(ctp.to_array(largest))]

    assert_close(gradient(setting, function), [0, 42])


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("setting", SETTINGS)
def test_has_aux(setting, compiled):
    def function(v):
        return v[0] * v[1], {"twice": v * 2, "largest": ctp.namespace(v).argmax(v), "label": "l"}

    function = ctp.jit(function) if compiled else function
    slopes, aux = gradient(setting, function, has_aux=True)
    assert (slopes.tolist(), aux["twice"].tolist()) == ([3, 2], [4, 6])
    assert (int(aux["largest"]), aux["label"], type(aux["twice"])) == (1, "l", type(slopes))
    (value, aux), slopes = ctp.value_and_grad(lambda v: (v[0], None), has_aux=True)(slopes)
    assert (float(value), aux, slopes.tolist()) == (3, None, [1, 0])
    with pytest.raises(ctp.ShapeError, match="pair"):
        gradient(setting, lambda v: v[0], has_aux=True)


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_outer_gradient_passes_through_aux(setting):
    def outer(v):
        return ctp.grad(lambda v: (v[0], v[0] * v[1]), has_aux=True)(v)[1]

    assert_close(gradient(setting, outer), [3, 2])


@pytest.mark.parametrize("library", each("numpy", "jax", "torch", "mlx"))
def test_a_float_variable_takes_the_backend_of_what_the_function_reads(library):
    x, xp = ctp.tensor(library, [1.0, 2.0]), ctp.namespace(library)
    slope = ctp.grad(lambda t: xp.sum(x * t * t))(3.0)
    assert (float(slope), ctp.namespace(slope)) == (18, xp)
