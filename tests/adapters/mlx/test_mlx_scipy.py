"""Unmodified SciPy on MLX arrays, under `ctp.patch("mlx")`, against SciPy on NumPy."""

import numpy as np
import pytest
from helpers import assert_same, skip_unless_patchable
from scipy import (
    cluster,
    constants,
    differentiate,
    fft,
    integrate,
    interpolate,
    ndimage,
    signal,
    special,
    stats,
)
from scipy.optimize import elementwise
from scipy.spatial import transform

import ctp
from ctp_conformance import assert_close

mx = pytest.importorskip("mlx.core")

_rng = np.random.default_rng(0)
A, B = _rng.uniform(0.1, 0.9, (2, 64))
M = _rng.uniform(0.1, 0.9, (8, 6))
GRID = np.linspace(0, 1, 64)


def on(function, *arrays, **options):
    return lambda xp, dtype: function(*(xp.asarray(a.astype(dtype)) for a in arrays), **options)


def each(module, names, *arrays, **options):
    prefix = module.__name__.removeprefix("scipy.")
    return {
        f"{prefix}.{name}": on(getattr(module, name), *arrays, **options) for name in names.split()
    }


JOBS = {
    **each(special, "entr erf expit gammaln i0 logit logsumexp log_softmax ndtr softmax", A),
    **each(special, "gammainc rel_entr xlogy", A, B),
    **each(
        stats,
        "describe entropy gmean gstd hmean iqr kurtosis mode rankdata sem skew tmean zscore",
        M,
    ),
    **each(stats, "circmean differential_entropy jarque_bera normaltest", A),
    **each(
        stats,
        "f_oneway kruskal mannwhitneyu pearsonr spearmanrho ttest_ind ttest_rel wilcoxon",
        A,
        B,
    ),
    "stats.moment": on(stats.moment, M, order=3),
    "stats.quantile": on(stats.quantile, A, B[:3]),
    "stats.trim_mean": on(stats.trim_mean, A, proportiontocut=0.1),
    "stats.ttest_1samp": on(stats.ttest_1samp, A, popmean=0.5),
    **each(fft, "dct fft fft2 fftshift irfft rfft", M),
    **each(signal, "convolve correlate fftconvolve oaconvolve", A, B),
    **each(signal, "detrend hilbert medfilt", A),
    "signal.lfilter": on(signal.lfilter, A[:3], np.array([1, 0.2]), B),
    "signal.resample": on(signal.resample, A, num=20),
    "signal.savgol_filter": on(signal.savgol_filter, A, window_length=7, polyorder=2),
    **each(integrate, "cumulative_simpson cumulative_trapezoid trapezoid", M),
    "integrate.tanhsinh": on(
        lambda a, b: integrate.tanhsinh(lambda x: x * x, a, b).integral, A, A + B
    ),
    "differentiate.derivative": on(lambda a: differentiate.derivative(lambda x: x**3, a).df, A),
    "optimize.find_root": on(lambda a: elementwise.find_root(lambda x: x * x - 2, (a, a + 2)).x, A),
    "interpolate.make_interp_spline": on(
        lambda x, y: interpolate.make_interp_spline(x, y)(x / 2), GRID, A
    ),
    "ndimage.gaussian_filter": on(ndimage.gaussian_filter, M, sigma=1),
    "ndimage.sobel": on(ndimage.sobel, M),
    **each(cluster.vq, "whiten", M),
    "cluster.vq.vq": on(cluster.vq.vq, M, M[:2]),
    **each(cluster.hierarchy, "linkage", M),
    "constants.convert_temperature": on(
        constants.convert_temperature, A, old_scale="C", new_scale="F"
    ),
    "interpolate.RBFInterpolator": on(
        lambda y, d: interpolate.RBFInterpolator(y, d)(y / 2), M[:, :2], M[:, 2:4]
    ),
    "stats.false_discovery_control": on(stats.false_discovery_control, M**4, axis=0),
    "signal.oaconvolve of unequal sizes": on(signal.oaconvolve, A, B[:6]),
    "integrate.tanhsinh to infinity": on(
        lambda a, b: integrate.tanhsinh(lambda x: np.e**-x, a, b).integral, A, A + np.inf
    ),
    "integrate.nsum": on(
        lambda a, b: integrate.nsum(lambda k: 0.5**k, a, b).sum, np.arange(3), np.arange(3) + 9
    ),
    "ndimage.vectorized_filter": on(
        lambda x: ndimage.vectorized_filter(x, ctp.namespace(x).max, size=3), M
    ),
    "spatial.Rotation": on(
        lambda q, v: transform.Rotation.from_quat(q).apply(v), M[:, :4], M[:, 3:]
    ),
    "spatial.Rotation.as_matrix": on(
        lambda v: transform.Rotation.from_rotvec(v).as_matrix(), M[:, :3]
    ),
}


def leaves(result):
    return [x for part in result for x in leaves(part)] if isinstance(result, tuple) else [result]


@pytest.mark.filterwarnings("ignore:mlx has no complex128")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", JOBS)
def test_matches_numpy(name, dtype):
    expected = leaves(JOBS[name](np, "float64"))
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"), mx.stream(mx.cpu):
        actual = leaves(JOBS[name](ctp.namespace("mlx"), dtype))
    assert any(isinstance(x, mx.array) for x in actual)
    for got, wanted in zip(actual, expected, strict=True):
        assert_close(got, wanted, rtol=1e-3, atol=1e-4)


@pytest.fixture
def xp():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"), mx.stream(mx.cpu):
        yield ctp.namespace("mlx")


def test_a_filter_that_writes_to_its_input_leaves_a_copy_alone(xp):
    x, weights = xp.asarray(A), np.array([1.0, 2.0, 1.0])
    before = xp.asarray(x, copy=True)
    ndimage.correlate1d(x, xp.asarray(weights), output=x)
    assert_same(before, A)
    assert_same(x, ndimage.correlate1d(A, weights))


def test_a_median_filter_of_int64(xp):
    values = np.array([5, 2**60, 1, 7, 3])
    assert_same(ndimage.median_filter(xp.asarray(values), 3), ndimage.median_filter(values, 3))


def test_a_polynomial_from_integer_roots(xp):
    zeros, poles = [1, 2, 3], [-1, 4]
    actual = signal.zpk2tf(xp.asarray(zeros), xp.asarray(poles), 2)
    for got, wanted in zip(actual, signal.zpk2tf(zeros, poles, 2), strict=True):
        assert got.tolist() == wanted.tolist()


def test_a_bootstrap_of_a_function_of_the_namespace(xp):
    ours, numpys = (
        stats.bootstrap((m.asarray(A),), m.min, n_resamples=99, method="basic", rng=0)
        for m in (xp, np)
    )
    assert_close(ours.standard_error, numpys.standard_error)
