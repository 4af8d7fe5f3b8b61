"""array-api-extra, and estimators that store a namespace."""

import copy
import pickle

import array_api_extra as xpx
import joblib
import numpy as np
import pytest
import sklearn.base
from helpers import before, claims, name_of, skip_unless_patchable

import ctp
from ctp_conformance import assert_close

M = np.float32([[3, 1, 2], [2, 5, np.nan]])
V = np.float32([4, 1, 3, 1])
N = np.int32([2, 0, 1])

#: Each function's arguments, and NumPy's answer.
EXTRA = {
    "angle": (lambda a: (a(V + 1j),), {}, np.angle(V + 1j)),
    "apply_where": (
        lambda a: (a(V > 1), a(V), lambda x: 2 * x),
        {"fill_value": 0},
        np.where(V > 1, 2 * V, 0),
    ),
    "argpartition": (lambda a: (a(V[:3]), 1), {}, [1, 2, 0]),
    "atleast_nd": (lambda a: (a(V),), {"ndim": 3}, V[None, None]),
    "cov": (lambda a: (a(M[:, :2]),), {}, np.cov(M[:, :2])),
    "create_diagonal": (lambda a: (a(V),), {"offset": 1}, np.diag(V, 1)),
    "isclose": (lambda a: (a(V), a(V[::-1])), {"atol": 2.5}, np.isclose(V, V[::-1], atol=2.5)),
    "isin": (lambda a: (a(N), a(N[:2])), {}, np.isin(N, N[:2])),
    "kron": (lambda a: (a(M), a(V)), {}, np.kron(M, V)),
    "nan_to_num": (lambda a: (a(M),), {}, np.nan_to_num(M)),
    **{
        n: (lambda a: (a(M),), {"axis": 1}, getattr(np, n)(M, 1))
        for n in ("nanmax", "nanmean", "nanmin", "nansum")
    },
    **{n: (lambda a: (a(V),), {}, getattr(np, n)(V)) for n in ("deg2rad", "rad2deg")},
    "nunique": (lambda a: (a(V),), {}, 3),
    "one_hot": (lambda a: (a(N), 3), {}, np.eye(3)[N]),
    "pad": (lambda a: (a(M), 1), {}, np.pad(M, 1)),
    "partition": (lambda a: (a(V[:3]), 1), {}, [1, 3, 4]),
    "searchsorted": (lambda a: (a(np.sort(V)), a(V)), {}, np.searchsorted(np.sort(V), V)),
    "setdiff1d": (lambda a: (a(N), a(N[:1])), {}, [0, 1]),
    "sinc": (lambda a: (a(V / 8),), {}, np.sinc(V / 8)),
    "union1d": (lambda a: (a(N), a(N + 1)), {}, [0, 1, 2, 3]),
}


@pytest.fixture
def patched(xp):
    """array-api-extra reads `x.device`, which an MLX array has only under the patch."""
    skip_unless_patchable(name_of(xp))
    with ctp.patch(xp):
        yield


@pytest.mark.parametrize("name", EXTRA)
def test_array_api_extra(xp, patched, name):
    if name == "setdiff1d" and not claims(xp, "data-dependent shapes"):
        pytest.skip("array-api-extra refuses sizes that are not yet known")
    if (name_of(xp), name) == ("dask", "cov") and before("dask", "2026.6"):
        pytest.skip("array-api-extra passes weights, which an older Dask does not take")
    arguments, options, expected = EXTRA[name]
    result = getattr(xpx, name)(*arguments(xp.asarray), **options, xp=xp)
    assert ctp.namespace(result) is xp
    assert_close(result, expected)


def test_array_api_extras_updates_and_lazy_calls(xp, patched):
    assert_close(xpx.at(xp.asarray(V, copy=True))[1].set(9, xp=xp), [4, 9, 3, 1])
    assert_close(xpx.at(xp.asarray(V, copy=True))[xp.asarray(V > 1)].add(1, xp=xp), [5, 1, 4, 1])
    if name_of(xp) != "cupy":  # It refuses to become a NumPy array unasked.
        assert_close(xpx.lazy_apply(np.cbrt, xp.asarray(V), as_numpy=True, xp=xp), np.cbrt(V))
    assert_close(xp.stack(xpx.diag_indices(3, xp=xp)), np.diag_indices(3))
    assert_close(
        xp.stack(xpx.unravel_index(xp.asarray(N), (2, 2), xp=xp)), np.unravel_index(N, (2, 2))
    )
    assert_close(xpx.tril_indices(3, xp=xp)[0], np.tril_indices(3)[0])
    assert_close(xpx.triu_indices(3, xp=xp)[0], np.triu_indices(3)[0])
    assert xpx.default_dtype(xp) == xp.asarray(1.0).dtype


def estimator_with(xp):
    # Defined here, so that joblib sends the class along.
    class Estimator(sklearn.base.BaseEstimator):
        def __init__(self, xp):
            self.xp = xp

    return Estimator(xp)


def test_an_estimator_that_stores_xp_can_be_copied(xp):
    for clone in (sklearn.base.clone, copy.deepcopy):
        assert clone(estimator_with(xp)).xp is xp
    assert pickle.loads(pickle.dumps(estimator_with(xp).__getstate__()))["xp"] is xp


@pytest.mark.slow
def test_an_estimator_that_stores_xp_goes_to_joblib_workers():
    namespaces = [ctp.namespace(backend) for backend in ctp.available_backends()]

    def work(estimator):
        return estimator, ctp.to_array(estimator.xp.multiply(estimator.xp.asarray(V), 2))

    results = joblib.Parallel(2)(joblib.delayed(work)(estimator_with(xp)) for xp in namespaces)
    for (estimator, doubled), xp in zip(results, namespaces, strict=True):
        assert estimator.xp is xp
        assert_close(doubled, 2 * V)
