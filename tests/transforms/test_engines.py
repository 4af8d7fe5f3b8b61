"""An engine keeps NumPy's meaning. The oracle is the same function on NumPy's arrays."""

import numpy as np
import pytest
from helpers import assert_same, each, needs, python

import ctp
from ctp_conformance import assert_close

pytestmark = pytest.mark.parametrize("engine", each("jax", "torch"))
OUTSIDE = ctp.namespace("numpy")

EXPRESSIONS = [
    *("i / 3", "i / i", "3 / i", "i * 0.5", "i * f", "f + i", "b * f", "b * 0.5 * f", "f * d[0]"),
    *("i == f", "i > 16777216.5", "i // 2.0", "i % 0.75", "i**0.5", "i @ f", "i + 1j", "b < 300"),
    *("host * f", "f * host", "np.float64(2) * f", "f * np.float32(2)", "(i > 0) / 3", "i.mean()"),
    *("xp.sqrt(i)", "xp.sqrt(b)", "xp.mean(i)", "xp.std(i)", "xp.maximum(i, f)", "xp.divide(i, 3)"),
    *("xp.where(i > 9, i, f)", "xp.where(i > 9, 0.1, 0)", "xp.where(i > 9, i, 0.5)"),
    *("xp.concat([i, f])", "xp.stack([b, f])", "xp.vecdot(i, f)", "xp.linalg.outer(i, f)"),
    *("xp.linalg.vector_norm(i)", "xp.fft.fft(i)", "xp.astype(i, xp.result_type(i, f))"),
    *("xp.zeros(2)", "xp.eye(2)", "xp.full((2,), 0.1)", "xp.asarray([0.1, 1])", "xp.arange(2)"),
    *("xp.arange(0, 1, 0.3)", "xp.linspace(0, 1, 4)", "xp.ones(2, dtype=xp.float32) * 0.1"),
    *("ctp.mul(i, 0.1)", "ctp.tensor(xp, 0.1)", "ctp.special.erf(b)", "ctp.extra.median(i)"),
]


def evaluated(i, f, b, d):
    names = {"xp": ctp.namespace(i), "ctp": ctp, "np": np, "host": np.int32([1, 2])}
    return [eval(text, names | {"i": i, "f": f, "b": b, "d": d}) for text in EXPRESSIONS]


@pytest.mark.parametrize("transform", [pytest.param("jit", marks=pytest.mark.slow), "grad"])
def test_dtypes_and_values_are_numpys(engine, transform):
    arrays = np.int32([16777217, 3]), np.float32([16777216, 1]), np.int8([100, 2]), np.ones(2) / 3
    if transform == "jit":
        results = ctp.jit(evaluated, engine=engine)(*arrays)
    else:
        gradient = ctp.grad(lambda t, *a: (t, evaluated(*a)), has_aux=True, engine=engine)
        results = gradient(1.0, *arrays)[1]
    for text, got, wanted in zip(EXPRESSIONS, results, evaluated(*arrays), strict=True):
        assert got.dtype == wanted.dtype, text
        precision = np.finfo(got.dtype).eps if got.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got, wanted, rtol=8 * precision, err_msg=text)


def scanned(v, i):
    return ctp.scan(lambda total, i: (total + v[i], None), 0.0, i)[0]


@pytest.mark.parametrize(
    "pick",
    [
        lambda v, i: v[i],
        lambda v, i: v[None, :][..., i[1]],
        lambda v, i: ctp.namespace(v).take(v, i),
        lambda v, i: ctp.namespace(v).take_along_axis(v, i),
        lambda v, i: ctp.extra.at(v)[i].add(1.0),
        lambda v, i: ctp.vmap(lambda i: v[i])(i),
        scanned,
    ],
)
@pytest.mark.parametrize("transform", [pytest.param(ctp.jit, marks=pytest.mark.slow), None])
def test_an_index_out_of_range_is_an_error(engine, transform, pick):
    def function(v, i):
        return ctp.namespace(v).sum(pick(v, i) ** 2)

    both = ctp.value_and_grad(transform(function) if transform else function, engine=engine)
    v, good = np.array([1.0, 2.0]), np.array([-2, 1])
    assert float(both(v, good)[0]) == function(v, good)
    for bad in (2, -3):
        with pytest.raises(IndexError):
            both(v, np.array([0, bad]))


@pytest.mark.parametrize("place", ["condition", "body"])
def test_an_index_in_a_while_loop_is_checked_only_where_it_is_used(engine, place):
    def total(v, stop):
        def condition(s):
            return (s[0] < stop) & (v[s[0] - 1] > 0 if place == "condition" else True)

        return ctp.while_loop(
            condition, lambda s: (s[0] + 1, s[1] + v[s[0] * (place == "body")]), (0, 0.0)
        )[1]

    mapped = ctp.jit(ctp.vmap(total, in_axes=(None, 0)), engine=engine)
    assert mapped(np.ones(2), np.array([1, 2])).tolist() == [1, 2]
    with pytest.raises(IndexError):
        mapped(np.ones(2), np.array([1, 3]))


def test_a_constant_index_out_of_range_is_an_error(engine):
    for function in (lambda v: v[2] * 3, lambda v: v[[0, -3]][0], lambda v: v[np.int64(2)]):
        for transform in (ctp.grad, ctp.jit):
            with pytest.raises(IndexError):
                transform(function, engine=engine)(np.ones(2))


def test_a_gradient_inside_a_gradient_may_close_over_its_variable(engine):
    def outer(x):
        by_array = ctp.grad(lambda y: x * y * y)(np.array(2.0))
        return x * (by_array + ctp.grad(lambda y: x * y)(1.0))

    assert_same(ctp.grad(outer, engine=engine)(np.array(3.0)), np.float64(30))


def test_a_function_may_use_a_namespace_and_arrays_from_outside(engine):
    X, w = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([0.5, -0.25])

    def loss(w):
        z = OUTSIDE.astype(OUTSIDE.exp(X @ w), OUTSIDE.float64) + OUTSIDE.ones(2)
        return OUTSIDE.sum(z) + OUTSIDE.linalg.vector_norm(w) ** 2

    assert_close(ctp.grad(loss, engine=engine)(w), X.T @ np.exp(X @ w) + 2 * w, rtol=1e-14)
    with pytest.raises(ctp.BackendError, match="computes for numpy, whose own functions cannot"):
        ctp.grad(lambda w: np.exp(w)[0], engine=engine)(w)


def test_afterwards_the_engine_is_as_it_was(engine):
    i = ctp.tensor(engine, [1], dtype="int32")
    before = dict(vars(type(i)))
    ctp.grad(lambda x: x * 2, engine=engine)(1.0)
    assert ctp.dtype(i / 3) == "float32" and dict(vars(type(i))) == before
    assert ctp.namespace(i) is ctp.namespace(engine)


@needs("jax", "torch")
@pytest.mark.slow
def test_a_forked_worker_does_not_hang(engine):
    output = python(
        f"""
        import multiprocessing, warnings, numpy as np, ctp
        warnings.filterwarnings("ignore", ".*fork")

        def slope(engine):
            try:
                total = lambda x: ctp.namespace(x).sum(x * x)
                return float(ctp.grad(total, engine=engine)(np.ones(1_000_000))[0])
            except ctp.BackendError as error:
                return "spawn" in str(error)

        slope({engine!r})
        for engine in (None, {engine!r}):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(pool.apply_async(slope, [engine]).get(200))
        """
    )
    assert output.split() == ["2.0", "True" if engine == "jax" else "2.0"]


def test_methods_mean_what_numpys_do(engine):
    def methods(x, small, times):
        moments = x.std(), x.var(0), x.var(axis=1, ddof=1, keepdims=True), small.mean()
        running = small.cumsum(), x.cumprod(1), small.prod().sum()
        products = times.dot(x[0] - 2), x.dot(x), x.dot(2)
        return (
            *moments,
            *running,
            *products,
            x.max(0),
            x.argmin(),
            x.repeat(2),
            x.transpose(0, 1),
            x.transpose(np.array([1, 0])),
        )

    given = np.float32([[3, 1], [2, 7]]), np.uint8([200, 200]), np.int32([2**30 + 29, 2**30])
    for found, wanted in zip(ctp.jit(methods, engine=engine)(*given), methods(*given), strict=True):
        assert np.shape(found) == np.shape(wanted)
        np.testing.assert_allclose(found, wanted, rtol=1e-6)
    assert ctp.grad(lambda x: x.var(), engine=engine)(np.array([1.0, 3])).tolist() == [-1, 1]
