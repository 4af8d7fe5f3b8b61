"""Every function, on every layout of chunks, against NumPy. Building a result never computes."""

import contextlib
import math
from operator import attrgetter

import dask
import dask.array as da
import numpy as np
import pytest

import ctp
from ctp._evidence import manifest, probing

xp = ctp.namespace("dask")
rng = np.random.default_rng(0)

REAL = rng.normal(size=(7, 6))
SINGLE = REAL.astype("float32")
COMPLEX = REAL + 1j * rng.normal(size=(7, 6))
TIES = rng.integers(0, 4, (7, 6))
SMALL = rng.integers(-100, 100, (7, 6)).astype("int8")
CUBE = rng.normal(size=(5, 4, 3))
VECTOR = rng.normal(size=9)
HOLES = np.array([2, np.nan, -0.0, 1, 2, np.nan, 0.0, 1, np.nan])
EMPTY = np.zeros((3, 0, 4))
SQUARES = rng.normal(size=(3, 5, 5)) + 3 * np.eye(5)
POSITIVE = SQUARES @ SQUARES.mT
SCALAR = np.array(1.5)


def refuse(*args, **kwargs):
    raise AssertionError("Something was computed.")


def one_chunk(x):
    return da.from_array(x, chunks=-1)


def small_chunks(x):
    return da.from_array(x, chunks=2)


def empty_chunks(x):
    sizes = tuple((0, n // 2, 0, n - n // 2) for n in x.shape)
    return da.from_array(x, chunks=sizes)


def unknown_rows(x):
    """Select `x` with a lazy mask from a longer array, so that the first chunk is empty."""
    if x.ndim == 0:
        return one_chunk(x)
    padded = np.concatenate([np.zeros((3, *x.shape[1:]), x.dtype), x])
    return da.from_array(padded, chunks=3)[da.arange(len(padded), chunks=3) >= 3]


def case(name, *args, unknown=True, numpy=None, **kwargs):
    """With `unknown=False`, an unknown number of rows may give an error, but no wrong result."""
    label = "-".join([name, *(f"{key}={value}" for key, value in kwargs.items())])[:50]
    return [
        pytest.param(name, numpy, args, kwargs, layout, unknown, id=f"{label}-{layout.__name__}")
        for layout in (one_chunk, small_chunks, empty_chunks, unknown_rows)
    ]


def descending(x, axis, descending):
    return np.argsort(-x, axis, stable=True)


def sorted_unique(x):
    return np.unique(x, equal_nan=False)


CASES = [
    *(
        case(name, x, **options)
        for name in ("sum", "prod", "mean", "var", "std", "max", "min", "count_nonzero", "any")
        for x, options in [
            (SINGLE, {}),
            (SMALL, {"axis": 0}),
            (CUBE, {"axis": (0, -1), "keepdims": True}),
            (EMPTY, {"axis": 0}),
            (SCALAR, {}),
        ]
    ),
    case("sum", SMALL, dtype=np.int8),
    case("sum", SINGLE, axis=()),
    case("max", HOLES),
    case("var", COMPLEX, axis=0, correction=1.5),
    case("std", REAL + 1e6, correction=1),
    *(
        case(name, x, **options)
        for name in ("argmax", "argmin")
        for x, options in [
            (TIES, {}),
            (np.array([[1, 1, 0, 2], [0, 2, 1, 1]]), {"keepdims": True}),
            (TIES, {"axis": 0, "keepdims": True}),
            (TIES, {"axis": -1}),
            (HOLES, {}),
            (EMPTY, {"axis": 0}),
        ]
    ),
    *(
        case(name, x, **options)
        for name in ("cumulative_sum", "cumulative_prod")
        for x, options in [
            (VECTOR, {"include_initial": True}),
            (SINGLE, {"axis": 0}),
            (SMALL, {"axis": -1, "include_initial": True}),
            (SMALL, {"axis": 0, "dtype": np.int16}),
            (EMPTY, {"axis": 1, "include_initial": True}),
        ]
    ),
    case("sort", HOLES),
    case("sort", CUBE, axis=1),
    case("sort", EMPTY, axis=0),
    case("argsort", TIES, axis=0, stable=True),
    case("argsort", TIES, axis=1, descending=True, numpy=descending),
    case("nonzero", TIES),
    case("nonzero", HOLES),
    case("nonzero", EMPTY),
    case("searchsorted", np.sort(TIES.ravel()), TIES, side="right"),
    case("searchsorted", np.sort(HOLES), HOLES),
    case("searchsorted", np.sort(VECTOR), 0.1),
    case("searchsorted", VECTOR, REAL, sorter=np.argsort(VECTOR)),
    case("take", REAL, np.array([6, -1, 0, 3, 3]), axis=0),
    case("take", CUBE, np.array([3, 0, 1], "uint64"), axis=1),
    case("take", VECTOR, np.zeros(0, int)),
    case("take", VECTOR, TIES, unknown=False),
    case("take_along_axis", REAL, TIES[:3] - 2, axis=0),
    case("take_along_axis", REAL, TIES[:, :4], axis=-1),
    case("take_along_axis", REAL, TIES[:, :1], axis=0),
    case("isin", TIES, np.array([0, 3, 9, 9])),
    case("isin", SCALAR, REAL, invert=True),
    case("isin", 2, TIES),
    case("isin", TIES, 2),
    case("isin", TIES, VECTOR[:0]),
    *(
        case(name, x, numpy=sorted_unique if name == "unique_values" else None)
        for name in ("unique_all", "unique_counts", "unique_inverse", "unique_values")
        for x in (TIES, HOLES, TIES > 1, TIES[:3] + 1j * TIES[3:6], SCALAR, EMPTY)
    ),
    case("reshape", REAL, (6, 7), unknown=False),
    case("reshape", CUBE, (2, -1, 6), unknown=False),
    case("reshape", CUBE, (-1,)),
    case("reshape", EMPTY, (0, 7), unknown=False),
    case("reshape", SCALAR, (1, 1)),
    case("concat", [SMALL, TIES], axis=0),
    case("concat", [REAL, CUBE, SCALAR, EMPTY], axis=None),
    case("concat", [EMPTY, EMPTY], axis=-1, unknown=False),
    case("stack", [SINGLE, REAL], axis=-1, unknown=False),
    case("unstack", CUBE, axis=1),
    case("repeat", REAL, 3),
    case("repeat", REAL, 0, axis=1),
    case("repeat", REAL, np.arange(7) % 3, axis=0),
    case("repeat", REAL, np.array([2]), axis=1, unknown=False),
    case("roll", CUBE, 2, axis=(0, 1)),
    case("roll", CUBE, (-7, 1), axis=(0, 2)),
    case("roll", REAL, 5, unknown=False),
    case("roll", VECTOR, 5),
    case("tile", REAL, (2, 1, 3)),
    case("tile", REAL, (0, 2)),
    case("flip", CUBE, axis=1),
    case("flip", CUBE, unknown=False),
    case("moveaxis", CUBE, (0, 1), (-1, 0)),
    case("expand_dims", REAL, axis=(0, -1)),
    case("squeeze", REAL[:, :1], axis=1),
    case("broadcast_to", REAL[:, :1], (2, 7, 3), unknown=False),
    case("broadcast_arrays", REAL[:, :1], REAL[0], unknown=False),
    case("meshgrid", VECTOR, REAL[0], unknown=False),
    case("tril", CUBE, k=-1, unknown=False),
    case("triu", REAL, k=1, unknown=False),
    case("diff", REAL, axis=0, n=2, unknown=False),
    case("diff", TIES > 1, axis=1),
    case("diff", REAL, prepend=REAL[:, :2], unknown=False),
    case("full_like", SMALL, 3),
    case("zeros_like", EMPTY),
    case("where", TIES > 1, SINGLE, 0.5),
    case("clip", SMALL, -5, 1000),
    case("clip", REAL, REAL[::-1], None),
    case("sign", COMPLEX),
    case("sign", HOLES),
    case("tanh", COMPLEX),
    case("expm1", SINGLE),
    case("matmul", SMALL, SMALL.T, unknown=False),
    case("matmul", CUBE, REAL[:3], unknown=False),
    case("matmul", VECTOR, VECTOR),
    case("matmul", CUBE, VECTOR[:3], unknown=False),
    case("matmul", VECTOR[:7], SINGLE, unknown=False),
    case("clip", SINGLE, -0.5, 0.25),
    case("matmul", EMPTY.mT, np.zeros((0, 2)), unknown=False),
    case("tensordot", SMALL, SMALL),
    case("tensordot", CUBE, SQUARES, axes=([-1, 0], [0, -2]), unknown=False),
    case("tensordot", VECTOR, REAL, axes=0),
    case("vecdot", COMPLEX, COMPLEX[::-1], axis=-2),
    case("vecdot", SMALL, SMALL[0], unknown=False),
    *(case(f"linalg.{name}", SQUARES) for name in ("det", "slogdet", "inv", "eig", "eigvals")),
    *(case(f"linalg.{name}", POSITIVE) for name in ("cholesky", "eigh", "eigvalsh")),
    case("linalg.inv", np.eye(4)[::-1]),
    case("linalg.det", np.zeros((2, 0, 0))),
    case("linalg.cholesky", POSITIVE[0], upper=True),
    case("linalg.solve", SQUARES, VECTOR[:5]),
    case("linalg.solve", SQUARES[0], SQUARES[..., :3]),
    case("linalg.solve", SQUARES[:1].astype("float32"), SQUARES, unknown=False),
    case("linalg.qr", CUBE),
    case("linalg.qr", COMPLEX, mode="complete"),
    case("linalg.svd", CUBE),
    case("linalg.svd", SINGLE, full_matrices=False),
    case("linalg.svdvals", COMPLEX[:, :2]),
    case("linalg.svdvals", COMPLEX[:2]),
    case("linalg.pinv", COMPLEX[:, :2], unknown=False),
    case("linalg.pinv", CUBE),
    case("linalg.matrix_rank", np.outer(VECTOR, VECTOR[:3]), unknown=False),
    case("linalg.matrix_power", SQUARES, -3),
    case("linalg.matrix_power", SQUARES, 0),
    *(case("linalg.matrix_norm", CUBE, ord=ord) for ord in ("fro", "nuc", -2, 1, math.inf)),
    *(case("linalg.vector_norm", COMPLEX, ord=ord, axis=0) for ord in (0, 2, 3, -math.inf)),
    case("linalg.cross", CUBE, CUBE[::-1], unknown=False),
    case("linalg.outer", VECTOR, REAL[0]),
    case("linalg.diagonal", CUBE, offset=-1, unknown=False),
    case("linalg.diagonal", REAL, offset=9, unknown=False),
    case("linalg.trace", SMALL, offset=1, unknown=False),
    *(
        case(f"fft.{name}", x, **options)
        for name, x in [
            *((name, COMPLEX.astype("complex64")) for name in ("fft", "ifft", "irfft", "hfft")),
            *((name, SINGLE) for name in ("rfft", "ihfft")),
        ]
        for options in [{"axis": 0}, {"n": 9, "norm": "ortho"}]
    ),
    *(
        case(f"fft.{name}", CUBE, **options)
        for name in ("fftn", "ifftn", "rfftn", "irfftn")
        for options in [{}, {"s": (2, 7), "axes": (2, 0), "norm": "forward"}]
    ),
    case("fft.fftshift", REAL, unknown=False),
    case("fft.ifftshift", CUBE, axes=(0, 2), unknown=False),
]


def laid_out(value, layout):
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        return [layout(part) for part in value]
    return layout(value) if isinstance(value, np.ndarray) else value


def parts(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def assert_matches(x, expected):
    """Check the values, and that the array and each of its chunks are as declared."""
    assert isinstance(x, da.Array)
    indices = list(np.ndindex(*x.numblocks))
    blocks = dask.get(dict(x.dask), [(x.name, *index) for index in indices])
    for index, block in zip(indices, blocks, strict=True):
        declared = [sizes[i] for sizes, i in zip(x.chunks, index, strict=True)]
        assert all(math.isnan(m) or m == n for m, n in zip(declared, block.shape, strict=True))
        assert block.dtype == x.dtype
    actual = x.compute(scheduler="synchronous")
    if x.dtype.kind in "fc":
        tolerance = 1e-5 if np.finfo(x.dtype).bits == 32 else 1e-9
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    ("name", "numpy", "args", "kwargs", "layout", "unknown"),
    [one for group in CASES for one in group],
)
@pytest.mark.slow
def test_equals_numpy(name, numpy, args, kwargs, layout, unknown):
    expected = (numpy or attrgetter(name)(np))(*args, **kwargs)
    allowed = (ValueError,) if layout is unknown_rows and not unknown else ()
    with contextlib.suppress(*allowed):
        check(name, args, kwargs, layout, expected)


def check(name, args, kwargs, layout, expected):
    with dask.config.set(scheduler=refuse):
        result = attrgetter(name)(xp)(
            *(laid_out(value, layout) for value in args),
            **{key: laid_out(value, layout) for key, value in kwargs.items()},
        )
    for x, wanted in zip(parts(result), parts(expected), strict=True):
        assert_matches(x, np.asarray(wanted))


def test_every_function_is_claimed():
    missing = ctp.missing_capabilities("dask", list(manifest.OPERATIONS))
    assert set(missing) == {"dlpack", "data-dependent shapes", "grad"}


COMPUTING = ("to_array", "dlpack", "data-dependent shapes")


@pytest.mark.parametrize(
    "name", [name for name in manifest.OPERATIONS if name not in (*COMPUTING, "grad")]
)
def test_no_function_computes(name):
    backend, operation = ctp.find_backend("dask"), manifest.OPERATIONS[name]
    dtype = probing.usual_dtype(backend, name)
    args, kwargs = probing.arguments(backend, operation.sample_for(dtype), dtype)
    with dask.config.set(scheduler=refuse):
        probing.call(backend, operation, dtype, args, kwargs)


def test_a_product_with_a_whole_inner_axis_takes_one_task_for_each_chunk():
    a, b = da.from_array(SMALL, chunks=(2, -1)), da.from_array(SMALL.T, chunks=(-1, 3))
    product = xp.matmul(a, b)
    assert len(product.dask) == a.npartitions + b.npartitions + product.npartitions
    np.testing.assert_array_equal(product.compute(), SMALL @ SMALL.T, strict=True)
