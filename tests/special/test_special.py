"""The special functions, against SciPy in float64, and mpmath where SciPy is further off."""

import itertools

import mpmath
import numpy as np
import pytest
import scipy.special
from helpers import DEFAULT_FLOAT, assert_gives, held, name_of, on, python

import ctp

nan, inf, COUNT = np.nan, np.inf, 1500
BOUNDS = {"float32": 1e-5, "float64": 1e-12}
#: On JAX without x64, as the docs state.
WIDER = {"gammainc": 3e-5, "gammaincc": 3e-5, "betainc": 5e-5}
ELEMENTWISE = [
    name for name in ctp.special.__all__ if "softmax" not in name and name != "logsumexp"
]


def samples(name, tiny):
    rng = np.random.default_rng(0)

    def spread(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), COUNT))

    signs = rng.choice([-1, 1], COUNT)
    a, b, z = spread(0.5, 3000), spread(0.5, 3000), rng.normal(0, 4, COUNT)
    probabilities = np.concat(
        [spread(tiny, 0.5), 1 - spread(1e-16, 0.5), 0.5 + signs * spread(1e-6, 0.4)]
    )
    match name:
        case "logit" | "ndtri":
            return [probabilities]
        case "erfinv":
            return [np.concat([2 * probabilities - 1, spread(tiny, 0.1)])]
        case "gammaln" | "digamma":
            negative = -rng.integers(6, 999, COUNT) - rng.uniform(0.01, 0.3, COUNT)
            return [
                np.concat([spread(tiny, 0.9), 2.1 + spread(1e-3, 1e30), negative, [1.2, 1.8, -0.2]])
            ]
        case "betaln":
            return [
                np.concat([1 + a[:99], 1e-4 * a[:99] / 3]),
                np.concat([1 + b[:99] ** 2, b[:99]]),
            ]
        case "xlogy":
            return [z, spread(tiny, 1e9)]
        case "gammainc" | "gammaincc":
            a = spread(1e-4, 300)
            return [a, np.where(signs > 0, abs(a + z * np.sqrt(a)), spread(1e-6, 700))]
        case "betainc":
            a, b = np.sqrt(a) * 2, np.sqrt(b)
            x = (a + z * np.sqrt(a * b / (a + b))) / (a + b)
            return [a, b, np.where((x > 0) & (x < 1), x, spread(1e-9, 1))]
    return [np.concat([signs * spread(1e-9, 1e3), rng.uniform(-40, 40, COUNT), z])]


def reference(name, *operands):
    with np.errstate(all="ignore"):
        return getattr(scipy.special, name)(*[x.astype(float) for x in operands])


@pytest.mark.parametrize("name", ELEMENTWISE)
@pytest.mark.slow_on("jax")
def test_it_holds_in_the_tails_and_at_the_ends(xp, name):
    for dtype in held(xp, ["float32", "float64"]):
        tiny = float(np.finfo(dtype).tiny) * 1e3
        operands = [x.astype(dtype) for x in samples(name, tiny)]
        wanted = reference(name, *operands)
        if name == "betaln" and name_of(xp) not in ("numpy", "dask"):
            with mpmath.workdps(40):
                pairs = zip(*[x.tolist() for x in operands], strict=True)
                wanted = [float(mpmath.log(mpmath.beta(mpmath.mpf(a), b))) for a, b in pairs]
        values = [0, 1, -1, -2, 0.5, 2, inf, -inf] + [nan] * (name != "betaln")
        ends = np.array(list(itertools.product(values, repeat=len(operands))), dtype).T
        operands = [np.concat(pair) for pair in zip(operands, ends, strict=True)]
        result = getattr(ctp.special, name)(*[on(xp, x) for x in operands])
        rtol = WIDER.get(name, 1e-5) if name_of(xp) == "jax" else BOUNDS[dtype]
        wanted = np.concat([wanted, reference(name, *ends)])
        assert_gives(xp, result, wanted, dtype, rtol, atol=tiny)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
@pytest.mark.slow_on("jax")
def test_normalising(xp, name):
    x = np.random.default_rng(0).normal(0, 20, (7, 6)).astype("float32")
    x[0] += 1e4
    x[1, 0], x[2], x[3, 1], x[4, 2] = -inf, -inf, inf, nan
    function, oracle = getattr(ctp.special, name), getattr(scipy.special, name)
    with np.errstate(all="ignore"):
        cases = [(x, -1), (x[5:], None), (x[5:].reshape(2, 3, 2), (-1, 0)), (x[5, 0, ...], None)]
        cases.append((np.resize(np.float32([0.1, 0.3]), (300_001, 2)), 0))
        wanted = [oracle(x.astype(float), axis=axis) for x, axis in cases]
    for (given, axis), values in zip(cases, wanted, strict=True):
        atol = 1e-35 if name == "softmax" else 1e-6
        assert_gives(xp, function(on(xp, given), axis=axis), values, "float32", atol=atol)
    empty = function(on(xp, x[:, :0]), axis=1)
    assert_gives(xp, empty, np.full(7, -inf) if name == "logsumexp" else x[:, :0], "float32")


def test_scalars_integers_and_half_precision(xp):
    integers, default = np.array([[1], [3]]), DEFAULT_FLOAT.get(name_of(xp), "float64")
    assert_gives(xp, ctp.special.gammaln(on(xp, integers)), [[0], [np.log(2)]], default)
    x = np.array([0.5, 2], "float32")
    assert_gives(xp, ctp.special.xlogy(*on(xp, integers, x)), integers * np.log(x), "float32")
    assert_gives(xp, ctp.special.xlogy(np.float64(2), on(xp, x))[:0], [])
    assert_gives(xp, ctp.special.xlogy(2, on(xp, x[:0])), [], "float32")
    for dtype in held(xp, ["float16", "bfloat16"]):
        result = ctp.special.logsumexp(ctp.tensor(xp, [20.0, 20.0], dtype=dtype), keepdims=True)
        assert_gives(xp, result, [20 + np.log(2)], dtype, rtol=1e-2)


def test_bad_input(xp):
    x, z = on(xp, np.ones(3, "float32"), np.ones(3, "complex64"))
    for error, call in [
        (ctp.DTypeError, lambda: ctp.special.erf(z)),
        (ctp.DTypeError, lambda: ctp.special.xlogy(x, 1j)),
        (ctp.DTypeError, lambda: ctp.special.xlogy(x, "1")),
        (ctp.DTypeError, lambda: ctp.special.xlogy(x, None)),
        (ctp.ShapeError, lambda: ctp.special.betaln(x, x[:2])),
        (ctp.ShapeError, lambda: ctp.special.softmax(x, axis=1)),
        (ctp.BackendError, lambda: ctp.special.erf(0.5)),
        (ctp.BackendError, lambda: ctp.special.xlogy(np.ones(3), ctp.tensor("dask", [1.0]))),
    ]:
        with pytest.raises(error):
            call()


def test_numpy_and_dask_work_without_scipy():
    python(
        """
        import math, sys
        sys.modules["scipy"] = None
        import numpy as np, ctp
        for backend in ("numpy", "dask"):
            x, a = ctp.tensor(backend, [0.0, 3.0]), ctp.tensor(backend, [[1.0, 3.0], [2.0, 4.0]])
            for result, wanted in [
                (ctp.special.gammaln(x), [math.inf, math.log(2)]),
                (ctp.special.gammaincc(1, x), [1, math.exp(-3)]),
                (ctp.extra.lu_solve(ctp.extra.lu_factor(a), x), [4.5, -1.5]),
            ]:
                np.testing.assert_allclose(ctp.to_array(result), wanted, rtol=1e-12)
        """
    )
