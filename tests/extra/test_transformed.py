"""Every function of `ctp.extra` and `ctp.special` under the transformations."""

import doctest
import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special
import scipy.stats
from helpers import each, needs, on

import ctp
from ctp._evidence import manifest, probing
from ctp_conformance import _own, assert_close

TRACING = each("jax", "torch", "mlx")


def samples(library):
    backend = ctp.find_backend(library)
    for name, operation in manifest.EXTENSIONS.items():
        args, options = probing.arguments(backend, operation.sample, "float32")
        yield name, partial(operation.own, **options), args, operation.sample.expected


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def test_each_is_in_the_manifest_is_documented_and_pickles():
    modules = {"extra": ctp.extra, "special": ctp.special}
    names = {f"{prefix}.{name}" for prefix, module in modules.items() for name in module.__all__}
    assert names == set(manifest.EXTENSIONS)
    for module in modules.values():
        assert dir(module) == module.__all__
        for name in module.__all__:
            function = getattr(module, name)
            assert pickle.loads(stored := pickle.dumps(function)) is function
            assert b"._" not in stored
            example = doctest.DocTestParser().get_doctest(function.__doc__, {}, name, None, 0)
            failed, attempted = doctest.DocTestRunner().run(example)
            assert attempted > 1 and not failed and "Parameters" in function.__doc__, name


@pytest.mark.parametrize("library", TRACING)
@pytest.mark.slow
def test_each_traces(library):
    _, functions, operands, expected = zip(*samples(library), strict=True)
    calls = []

    @ctp.jit
    def all_of_them(operands):
        calls.append(1)
        return [function(*args) for function, args in zip(functions, operands, strict=True)]

    all_of_them(operands)
    for result, wanted in zip(all_of_them(operands), expected, strict=True):
        for got, values in zip(parts(result), parts(wanted), strict=True):
            assert got.shape == np.shape(values)
            if library != "mlx":  # It would now call a C++ compiler for each kernel.
                assert_close(got, values, rtol=1e-5, atol=1e-6)
    assert len(calls) == 1


@pytest.mark.parametrize("library", each("torch", "mlx"))
def test_each_maps_over_any_one_operand(library):
    xp = ctp.namespace(library)
    for name, function, args, _ in samples(library):
        for place, x in enumerate(args):
            if isinstance(x, ctp.Tensor):
                pair = [x, x * 0.75 if ctp.dtype(x) == "float32" else x * 0]
                axes = tuple(0 if i == place else None for i in range(len(args)))
                given = [[*args[:place], y, *args[place + 1 :]] for y in (xp.stack(pair), *pair)]
                mapped = parts(ctp.vmap(function, in_axes=axes)(*given[0]))
                for got, *wanted in zip(
                    mapped, *[parts(function(*a)) for a in given[1:]], strict=True
                ):
                    np.testing.assert_allclose(
                        *ctp.to_backend((got, wanted), "numpy"), 1e-5, 1e-6, err_msg=name
                    )


def test_each_has_the_derivatives_of_its_oracle_on_pytorch():
    """The bodies are the same on JAX and MLX, where a sample of tier H checks them."""
    pytest.importorskip("torch")
    backend = ctp.find_backend("torch")
    for name in manifest.EXTENSIONS:
        result = _own.run_check(backend, _own.Check("H", name, variation="derivatives"), seed=0)
        assert result.outcome != "failed", result


@pytest.mark.parametrize("library", TRACING)
@pytest.mark.slow_on("jax")
def test_gradients_where_a_formula_changes_its_branch(library):
    special, xp = ctp.special, ctp.namespace(library)
    x, p = np.float32([-30, -9, -0.5, 0, 0.5, 9, 30]), np.float32([1e-20, 0.075, 0.25, 0.5, 0.99])
    t, wide = np.float32([0, 1e-3, 1, 3, 4, 50]), x.astype(float)
    a = np.float32([1e-3, 0.5, 1, 1.5, 2, 8, 1e9, -0.25])
    for function, at, slopes in [
        (special.expit, x[:-2], scipy.stats.logistic.pdf(wide[:-2])),
        (special.erf, x, 2 / np.sqrt(np.pi) * np.exp(-(wide**2))),
        (special.ndtr, x, scipy.stats.norm.pdf(wide)),
        (special.log_ndtr, x, np.exp(scipy.stats.norm.logpdf(wide) - scipy.special.log_ndtr(wide))),
        (special.ndtri, p, 1 / scipy.stats.norm.pdf(scipy.special.ndtri(p.astype(float)))),
        (special.gammaln, a, scipy.special.digamma(a.astype(float))),
        (special.digamma, a, scipy.special.polygamma(1, a.astype(float))),
        (lambda x: special.xlogy(x, 2), x, np.full(7, np.log(2))),
        (lambda y: special.xlogy(0, y), t, np.zeros(6)),
        (partial(special.gammainc, 1), t, np.exp(-t.astype(float))),
        (partial(special.gammainc, 3), t, scipy.stats.gamma.pdf(t, 3)),
        (partial(special.betainc, 1, 3), t / 50, scipy.stats.beta.pdf(t / 50, 1, 3)),
        (special.logsumexp, np.float32([-np.inf, 0, 0]), [0, 0.5, 0.5]),
        (ctp.extra.nanvar, np.float32([1, np.nan, 5]), [-2, 0, 2]),
        (ctp.extra.nanstd, np.float32([1, np.nan, 1]), [0, 0, 0]),
        (partial(ctp.extra.median, nan_policy="omit"), np.float32([9, np.nan, 1]), [0.5, 0, 0.5]),
        (lambda v: ctp.extra.at(v[:1])[[0, 0]].set(v[1:]), t[:3], [0, 0, 1]),
        (lambda v: ctp.extra.at(v[1:2])[[0, 0]].multiply(v[::3]), t, [3e-3, 0, 0, 0, 0, 0]),
        (lambda a: ctp.extra.lstsq(a, [1, 2]), np.eye(2, dtype="float32"), [[-1, -2], [-1, -2]]),
    ]:
        slope = ctp.grad(lambda x, f=function: xp.sum(f(x)))
        gradient = (ctp.jit(slope) if library == "jax" else slope)(on(library, at))
        np.testing.assert_allclose(
            ctp.to_array(gradient), slopes, 1e-4, 1e-36, err_msg=str(function)
        )


@pytest.mark.parametrize("engine", each("jax", "torch"))
def test_a_borrowed_engine_takes_arrays_that_are_closed_over(engine):
    labels, factor = np.array([0, 1, 1]), np.array([[2.0, 0], [1, 4]])

    def total(weights):
        sums = ctp.extra.bincount(labels, weights=weights, length=2)
        return ctp.extra.solve_triangular(factor, sums)[1]

    assert_close(ctp.grad(total, engine=engine)(np.ones(3)), [-1 / 8, 1 / 4, 1 / 4])


@needs("jax")
def test_counting_without_a_size_cannot_be_traced():
    for function in (ctp.extra.bincount, ctp.extra.histogram):
        with pytest.raises(ctp.BackendError, match="value was read"):
            ctp.jit(function)(ctp.tensor("jax", [1, 2]))


def test_a_backend_from_outside_gets_them_or_hears_what_it_lacks(registry):
    class Array(np.ndarray):
        pass

    def namespace(*absent):
        members = {n: f for n, f in vars(ctp.namespace("numpy")).items() if n not in absent}

        def wrap(f):
            return lambda *a, **k: (
                np.asarray(r).view(Array)
                if isinstance(r := f(*a, **k), np.ndarray | np.generic)
                else r
            )

        names = [n for n in manifest.FUNCTIONS if n in members]
        return SimpleNamespace(**members | {n: wrap(members[n]) for n in names})

    ctp.register_backend(ctp.Backend("outside", namespace("log1p")))
    x = ctp.tensor("outside", [3.0, 1.0, 2.0])
    assert type(result := ctp.extra.top_k(x, 2)[0]) is Array and result.tolist() == [3, 2]
    with pytest.raises(ctp.NotImplementedError, match="lacks log1p.*special.gammaln"):
        ctp.special.gammaln(x)
