"""`interp`, `convolve`, `einsum` and the solvers, against NumPy and SciPy."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
from helpers import assert_gives, held, on

import ctp
from ctp.extra import convolve, einsum, interp, lstsq, lu_factor, lu_solve, solve_triangular

nan, inf = np.nan, np.inf


def data(dtype, *shapes):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(0, 3, s) + 1j * rng.normal(0, 3, s) for s in shapes]
    return [np.asarray(x if "complex" in dtype else x.real).astype(dtype) for x in arrays]


@pytest.mark.parametrize(
    ("points", "values"),
    [
        ([0, 1, 1, 2.5], [1, 3, 7, -2]),
        ([0, 1, 2, 3], [1, inf, inf, nan]),
        ([0, 2], [1j, 4]),
        ([1], [5]),
    ],
)
def test_interp(xp, points, values):
    x = np.array([[-inf, -1, 0, 0.5, 1], [1.5, 2, 2.5, 9, nan]], "float32")
    dtype = "complex64" if 1j in values else "float32"
    operands = x, np.array(points, "float32"), np.array(values, dtype)
    for ends in ({}, {"left": -7, "right": 8.5}):
        wanted = np.where(np.isnan(x), nan, np.interp(*operands, **ends))
        assert_gives(xp, interp(*on(xp, *operands), **ends), wanted, dtype)


@pytest.mark.parametrize(
    ("dtype", "shapes"),
    [
        ("float32", [(9,), (4,)]),
        ("float32", [(2,), (7,)]),
        ("float32", [(7, 9), (3, 2)]),
        ("float32", [(20, 19), (16, 17)]),
        ("int8", [(2, 9), (4, 2)]),
        ("complex64", [(4, 3, 5), (2, 1, 3)]),
        ("float32", [(3, 2, 2, 3), (2, 2, 1, 1)]),
        ("float32", [(), ()]),
    ],
)
def test_convolve(xp, dtype, shapes):
    x, kernel = data(dtype, *shapes)
    for mode in ("full", "same") + ("valid",) * (dtype != "int8"):
        wanted = scipy.signal.convolve(x, kernel, mode, "direct")
        assert_gives(xp, convolve(*on(xp, x, kernel), mode=mode), wanted, dtype, atol=3e-4)


def test_a_nan_in_a_signal_stays_local_and_nothing_gives_nothing(xp):
    x, kernel = on(xp, np.array([1, 2, nan, 4, 5, 6], "float32"), np.ones(2, "float32"))
    assert_gives(xp, convolve(x, kernel), [1, 3, nan, nan, 9, 11, 6])
    assert_gives(xp, convolve(x[:0], kernel), np.zeros(0), "float32")


@pytest.mark.parametrize(
    ("subscripts", "dtype", "shapes"),
    [
        ("ij,jk", "int8", [(4, 5), (5, 3)]),
        ("ba", "float32", [(2, 3)]),
        ("iji->", "int32", [(4, 2, 4)]),
        ("iii,j -> ji", "float32", [(3, 3, 3), (2,)]),
        ("nd,nd->n", "complex64", [(5, 4), (5, 4)]),
        ("nk,nd,ne->kde", "float32", [(7, 2), (7, 3), (7, 4)]),
        ("...ij,j...->i...", "float32", [(3, 1, 2, 4), (4, 5)]),
        ("abcd,dbxe,->eca", "float32", [(2, 3, 4, 1), (5, 3, 2, 3), ()]),
        ("ij,jk->ik", "float32", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(xp, subscripts, dtype, shapes):
    operands = data(dtype, *shapes)
    result = einsum(subscripts, *[on(xp, x) for x in operands])
    assert_gives(xp, result, np.einsum(subscripts, *operands), dtype, atol=1e-4)


SYSTEMS = [
    ("float32", (5, 5), (5,)),
    ("float64", (150, 150), (150, 3)),
    ("complex64", (2, 1, 4, 4), (3, 4, 2)),
    ("float32", (40, 3, 3), (3,)),
    ("float32", (3, 3), (3, 3, 3)),
    ("float32", (0, 0), (0, 2)),
    ("float32", (0, 2, 2), (2,)),
]


@pytest.mark.parametrize(("dtype", "left", "right"), SYSTEMS)
def test_triangular_and_factorised_systems(xp, dtype, left, right):
    if held(xp, [dtype]):
        (a, b), n = data(dtype, left, right), left[-1]
        check = partial(
            assert_gives, xp, dtype=dtype, rtol=1e-9 if "float64" in dtype else 2e-3, atol=1e-9
        )
        factors = lu_factor(on(xp, a))
        check(lu_solve(factors, on(xp, b)), np.linalg.solve(a, b))
        if a.size:
            check(factors[0], scipy.linalg.lu_factor(a)[0])
            assert_gives(xp, factors[1], scipy.linalg.lu_factor(a)[1])
        a = a / max(n, 1)
        for upper, unit in [(False, False), (True, True)]:
            used = np.tri(n, k=-unit, dtype=bool)
            used = used.T if upper else used
            given = np.where(used, a + np.eye(n, dtype=dtype) * 5, nan).astype(dtype)
            result = solve_triangular(*on(xp, given, b), upper=upper, unit_diagonal=unit)
            check(result, np.linalg.solve(np.where(used, given, np.eye(n) * unit), b))


@pytest.mark.parametrize(
    ("dtype", "left", "right"),
    [("float32", (50, 4), (50,)), ("float64", (3, 6), (3, 2)), ("complex64", (2, 7, 3), (7, 2))],
)
def test_lstsq_of_a_repeated_column_has_the_least_norm(xp, dtype, left, right):
    if held(xp, [dtype]):
        a, b = data(dtype, left, right)
        a[..., -1] = a[..., 0]
        wanted = np.linalg.pinv(a.astype(complex), rtol=1e-9) @ b
        assert_gives(xp, lstsq(*on(xp, a, b)), wanted, dtype, atol=1e-5)


def test_the_tolerance_of_lstsq_and_systems_with_no_answer(xp):
    a, b = np.diag([1, 1e-3]).astype("float32"), np.ones(2, "float32")
    for rtol, wanted in [(None, [1, 1000]), (0, [1, 1000]), (0.01, [1, 0]), (1, [0, 0])]:
        assert_gives(xp, lstsq(*on(xp, a, b), rtol=rtol), wanted, atol=1e-6)
    assert_gives(xp, lstsq(*on(xp, a[:0], b[:0])), [0, 0], "float32")
    for bad in (0, nan, inf):
        a[0, 0] = bad
        solvers = [solve_triangular, lambda a, b: lu_solve(lu_factor(a), b)] if bad != inf else []
        for solve in solvers + [lstsq] * (bad != 0):
            assert not np.isfinite(ctp.to_array(solve(*on(xp, a, b)))).all()


def test_lstsq_of_many_rows_keeps_its_small_singular_values(xp):
    (a,) = data("float32", (100_000, 2))
    a[:, 1] *= 0.003
    assert_gives(xp, lstsq(*on(xp, a, a @ np.float32([1, 100]))), [1, 100], rtol=1e-3)


def test_bad_input(xp):
    a, v, square, pivots = on(xp, *data("float32", (2, 3), (3,), (3, 3)), np.arange(3))
    for error, call in [
        *((ctp.ShapeError, partial(f, a, v)) for f in (solve_triangular, lstsq, convolve)),
        (ctp.ShapeError, lambda: lu_factor(a)),
        (ctp.ShapeError, lambda: solve_triangular(square, a)),
        (ctp.ShapeError, lambda: lu_solve((square, pivots[:2]), v)),
        (ctp.ShapeError, lambda: convolve(a, a.T, mode="valid")),
        (ctp.ShapeError, lambda: interp(v, v, v[:2])),
        (ctp.ShapeError, lambda: interp(v, v[:0], v[:0])),
        *((ctp.ShapeError, partial(einsum, s, a, v)) for s in ("ij,i", "i,j", "ii,j")),
        *(
            (ValueError, partial(einsum, s, a))
            for s in ("ij->k", "ij->ii", "i1", "i,j", "...->", 3)
        ),
        (ValueError, lambda: convolve(v, v, mode="wrap")),
        (ValueError, lambda: lstsq(square, v, rtol=-1)),
        (ValueError, lambda: lu_solve(square, v)),
        (ValueError, lambda: interp(v, [2, 1], [0, 0])),
        (ctp.DTypeError, lambda: lu_solve((square, v), v)),
        (ctp.DTypeError, lambda: convolve(v > 0, v > 0)),
    ]:
        with pytest.raises(error) as caught:
            call()
        assert isinstance(caught.value, ctp.Error)


def test_interp_keeps_a_small_value_beside_either_end(xp):
    x, points, values = np.float32([-1e-8, 1e-8]), np.float32([-1, 0, 1]), np.float32([1, 0, 1])
    assert_gives(xp, interp(*on(xp, x, points, values)), [1e-8, 1e-8], rtol=1e-6, atol=0)
