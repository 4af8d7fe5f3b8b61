"""Every function of the manifest against NumPy, on inputs larger and odder than the suite's.

The oracle is array-api-strict in double precision: NumPy behind the standard's signatures.
"""

import operator
import warnings
import zlib

import array_api_strict as strict
import numpy as np
import pytest
from helpers import name_of

import ctp
from ctp._evidence.manifest import FUNCTIONS


class Data:
    def __init__(self, name, dtype):
        self.rng, self.dtype = np.random.default_rng(zlib.crc32(name.encode())), dtype

    def __call__(self, *shape, nan=False, low=-12):
        """Return values with many ties, which are exact in every dtype."""
        values = self.rng.integers(low, 13, (2, *shape))
        if self.dtype == "bool":
            return values[0] > 0
        if self.dtype == "int32":
            return values[0].astype("int32")
        values = values / 4
        if nan:
            values[0][self.rng.random(shape) < 0.002] = np.nan
        return (values[0] + 1j * values[1] if "complex" in self.dtype else values[0]).astype(
            self.dtype
        )

    def index(self, n, *shape):
        return self.rng.integers(-n, n, shape, "int32")

    def definite(self, *batch, n=12):
        x = self(*batch, n, n)
        return (x @ x.conj().swapaxes(-1, -2) + 4 * np.eye(n)).astype(self.dtype)


def call(*args, **kwargs):
    return args, kwargs


def reductions(d):
    x = d(3, 1100, 5, nan=True)
    return [call(x), call(x, axis=-2), call(x, axis=(-1, 0), keepdims=True)]


def searches(d):
    return [call(d(3, 1100, nan=True), axis=-1, keepdims=True), call(d(40, 50))]


def sorts(d):
    x = d(3, 1100, 2, nan=True)
    return [call(x, axis=-2), call(x, axis=1, descending=True)]


def transforms(d):
    return [call(d(3, 1001)), call(d(40, 7), n=33, axis=-2, norm="ortho")]


def transforms_n(d):
    return [call(d(4, 9, 10)), call(d(4, 9, 10), s=(12, 3), axes=(-1, 0), norm="forward")]


def rectangles(d, **kwargs):
    return [call(d(2, 300, 5), **kwargs), call(d(4, 9), **kwargs)]


def group(names, cases):
    return dict.fromkeys(names.split(), cases)


DTYPE = object()
CASES = {
    **group("all any count_nonzero max mean min sum", reductions),
    **group("std var", lambda d: [*reductions(d), call(d(900, 3), axis=0, correction=1.5)]),
    **group("argmax argmin", searches),
    **group("argsort sort", sorts),
    **group(
        "unique_all unique_counts unique_inverse unique_values nonzero",
        lambda d: [call(d(30, 70, nan=d.dtype == "float32"))],
    ),
    **group(
        "asarray from_dlpack ones_like zeros_like matrix_transpose", lambda d: [call(d(3, 40, 5))]
    ),
    **group("ones zeros", lambda d: [call((3, 400), dtype=DTYPE)]),
    **group("tril triu", lambda d: [call(d(2, 30, 40, nan=True), k=k) for k in (-3, 50)]),
    **group("concat stack", lambda d: [call((d(3, 400), d(3, 400)), axis=-2)]),
    **group("broadcast_arrays", lambda d: [call(d(3, 1, 5), d(400, 1))]),
    **group("matmul", lambda d: [call(d(2, 1, 3, 700), d(3, 700, 4)), call(d(700), d(700, 2))]),
    **group("tensordot", lambda d: [call(d(3, 40, 5), d(5, 2, 40), axes=((-1, 1), (0, -1)))]),
    **group("vecdot", lambda d: [call(d(1100, 3), d(2, 1100, 1), axis=-2)]),
    "arange": lambda d: [
        call(-5, 3000, 7, dtype=DTYPE),
        call(9, 2, dtype=DTYPE),
        call(9, -900, -4, dtype=DTYPE),
    ],
    "astype": lambda d: [call(d(900) != 0, DTYPE)],
    "broadcast_to": lambda d: [call(d(3, 1), (2, 3, 400))],
    "clip": lambda d: [call(d(3, 900, nan=True), -1, 2), call(d(3, 900), max=d(900, nan=True))],
    "cumulative_prod": lambda d: [call(d(300, 6), axis=-1, include_initial=True)],
    "cumulative_sum": lambda d: [
        call(d(2, 1103, 3), axis=-2, include_initial=True),
        call(d(70_000)),
    ],
    "diff": lambda d: [call(d(900, 3), axis=-2, n=3, prepend=d(2, 3), append=d(1, 3))],
    "expand_dims": lambda d: [call(d(3, 400), axis=(-1, 1))],
    "eye": lambda d: [call(40, 50, k=k, dtype=DTYPE) for k in (-7, 60)],
    "flip": lambda d: [call(d(3, 400, 2), axis=(-2, 0)), call(d(5, 7))],
    "full": lambda d: [call((3, 400), True, dtype=DTYPE)],
    "full_like": lambda d: [call(d(3, 400), True)],
    "isin": lambda d: [call(d(30, 70), d(3, 4), invert=True), call(d(9), d(0))],
    "linspace": lambda d: [call(-3, 70, 1001, dtype=DTYPE, endpoint=e) for e in (True, False)],
    "meshgrid": lambda d: [call(d(30), d(4), d(2), indexing=i) for i in ("xy", "ij")],
    "moveaxis": lambda d: [call(d(3, 40, 5), (0, -1), (-1, 1))],
    "permute_dims": lambda d: [call(d(3, 40, 5), (-1, 0, 1))],
    "prod": lambda d: [call(d(2, 300, 3), axis=(0, -1))],
    "repeat": lambda d: [call(d(3, 400), 2), call(d(3, 400), abs(d.index(3, 400)), axis=-1)],
    "reshape": lambda d: [call(d(3, 40, 5), (-1, 3, 4))],
    "roll": lambda d: [call(d(3, 400), (-401, 2), axis=(-1, 0)), call(d(3, 400), 7)],
    "searchsorted": lambda d: [
        call(np.sort(d(2000, nan=True)), d(9, 70), side=s) for s in ("left", "right")
    ],
    "squeeze": lambda d: [call(d(1, 400, 1), axis=(-1, 0))],
    "take": lambda d: [call(d(3, 400, 2), d.index(400, 900), axis=-2)],
    "take_along_axis": lambda d: [call(d(3, 400, 2), d.index(400, 3, 900, 1), axis=-2)],
    "tile": lambda d: [call(d(3, 40), (2, 1, 3))],
    "unstack": lambda d: [call(d(400, 3), axis=-1)],
    "where": lambda d: [call(d(3, 1) != 0, d(900, nan=True), d(3, 900))],
    **group("bitwise_left_shift bitwise_right_shift", lambda d: [call(d(3, 900), d(900, low=0))]),
    **group(
        "floor_divide remainder",
        lambda d: [call(d(3, 900, nan=True), d(900, low=1) * sign) for sign in (1, -1)],
    ),
    "pow": lambda d: [
        call(d(3, 900, low=1), abs(d(900)).astype(d.dtype) // 2 if d.dtype == "int32" else d(900))
    ],
    **group("fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft", transforms),
    **group("fft.fftn fft.ifftn fft.rfftn fft.irfftn", transforms_n),
    **group(
        "fft.fftfreq fft.rfftfreq", lambda d: [call(n, d=0.3, dtype=DTYPE) for n in (1, 1000, 1001)]
    ),
    **group("fft.fftshift fft.ifftshift", lambda d: [call(d(5, 401)), call(d(5, 401), axes=(-1,))]),
    **group(
        "linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv",
        lambda d: [call(d.definite(2, 3))],
    ),
    **group("linalg.det linalg.slogdet", lambda d: [call(d(7, 5, 5)), call(d(2, 2))]),
    **group("linalg.pinv linalg.svdvals", rectangles),
    **group(
        "linalg.diagonal linalg.trace", lambda d: [call(d(2, 30, 40), offset=k) for k in (-3, 50)]
    ),
    "linalg.cholesky": lambda d: [call(d.definite(3), upper=u) for u in (False, True)],
    "linalg.cross": lambda d: [call(d(3, 400), d(2, 3, 1), axis=-2)],
    "linalg.matrix_norm": lambda d: [
        call(d(2, 30, 9), ord=o, keepdims=o == 1)
        for o in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
    ],
    "linalg.matrix_power": lambda d: [call(d.definite(2, n=3) / 8, n) for n in (0, 5, -2)],
    "linalg.matrix_rank": lambda d: [call(d(2, 30, 3) @ d(2, 3, 9), rtol=1e-4)],
    "linalg.outer": lambda d: [call(d(400), d(7))],
    "linalg.qr": lambda d: rectangles(d) + rectangles(d, mode="complete"),
    "linalg.solve": lambda d: [call(d.definite(2, 1), d(3, 12, 4)), call(d.definite(12), d(12))],
    "linalg.svd": lambda d: [
        *rectangles(d),
        *rectangles(d, full_matrices=False),
        call(d(5, 300), full_matrices=False),
    ],
    "linalg.vector_norm": lambda d: [
        call(d(3, 1100, 2), axis=(-2, 0), ord=o) for o in (2, 1, 0, 3, np.inf, -np.inf)
    ],
}
CASES |= {
    f"linalg.{name}": CASES[name] for name in ("matmul", "matrix_transpose", "tensordot", "vecdot")
}
#: These take no arrays, or return no defined values. The official suite has them covered.
NO_VALUES = {"__array_namespace_info__", "broadcast_shapes", "empty", "empty_like"}
NO_VALUES |= {"can_cast", "finfo", "iinfo", "isdtype", "result_type"}


def cases(name, d):
    if name in CASES:
        return CASES[name](d)
    assert FUNCTIONS[name].tier == "C", "Only an elementwise function needs no case of its own."
    if len(FUNCTIONS[name].sample.args) == 1:
        # Off the axes, where the branch cuts are.
        return [
            call(
                d(3, 900, nan=True) + (0.125 + 0.125j)
                if "complex" in d.dtype
                else d(3, 900, nan=True)
            )
        ]
    return [call(d(3, 900, nan=True), d(900, low=1) if name == "divide" else d(900))]


def as_view(xp, values):
    """Return the values in an array that is not contiguous, in the libraries that have such."""
    if values.ndim == 0 or name_of(xp) == "dask":
        return ctp.tensor(xp, values).rechunk(tuple(max(2, n // 3) for n in values.shape))
    padded = ctp.tensor(xp, np.repeat(values.T, 2, axis=0))
    return xp.permute_dims(padded[::2, ...], tuple(range(values.ndim))[::-1])


def evaluate(xp, name, case, convert, dtype):
    def argument(value):
        if isinstance(value, tuple):
            return tuple(map(argument, value))
        return (
            dtype if value is DTYPE else convert(value) if isinstance(value, np.ndarray) else value
        )

    result = operator.attrgetter(name)(xp)(
        *argument(case[0]), **{k: argument(v) for k, v in case[1].items()}
    )
    return [
        np.asarray(ctp.to_array(x)) for x in (result if isinstance(result, tuple) else [result])
    ]


def invariants(name, parts):
    """Replace factors that are unique only up to signs and order by what is unique."""
    if name in ("linalg.eig", "linalg.eigh"):
        values, vectors = parts
        return [np.sort(values.real), (vectors * values[..., None, :]) @ np.linalg.inv(vectors)]
    if name == "linalg.eigvals":
        return [np.sort(parts[0].real)]
    if name == "linalg.qr":
        q, r = parts
        return [q @ r, np.abs(r), q.conj().swapaxes(-1, -2) @ q]
    if name == "linalg.svd":
        u, s, vh = parts
        k = s.shape[-1]
        return [
            s,
            (u[..., :k] * s[..., None, :]) @ vh[..., :k, :],
            u.conj().swapaxes(-1, -2) @ u,
            vh @ vh.conj().swapaxes(-1, -2),
        ]
    return parts


def widened(values):
    return strict.asarray(
        values.astype({"f": "float64", "c": "complex128"}.get(values.dtype.kind, values.dtype))
    )


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - NO_VALUES))
@pytest.mark.slow_on("jax", "dask")
def test_matches_numpy(xp, name):
    if xp.__name__ == "array_api_strict":
        pytest.skip("it is the oracle")
    dtypes = [d for d in ("float32", "int32", "complex64") if d in FUNCTIONS[name].dtypes] or [
        "bool"
    ]
    for dtype in dtypes:
        for case in cases(name, Data(name, dtype)):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                actual = evaluate(xp, name, case, lambda v: as_view(xp, v), getattr(xp, dtype))
                convert = strict.asarray if name == "nextafter" else widened
                expected = evaluate(strict, name, case, convert, getattr(strict, dtype))
            if name == "isin":  # array-api-strict ignores `invert`.
                expected = [np.isin(*case[0], **case[1])]
            if name == "unique_values":
                expected = [np.sort(expected[0])]
            for got, wanted in zip(
                invariants(name, actual), invariants(name, expected), strict=True
            ):
                assert got.shape == wanted.shape, dtype
                if wanted.dtype.kind in "biu" or name == "nextafter":
                    np.testing.assert_array_equal(got, wanted, err_msg=dtype)
                else:
                    assert got.dtype.name in ("float32", "complex64")
                    summed = FUNCTIONS[name].tier in "EF" or name in ("matmul", "linspace")
                    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1) if summed else 1
                    np.testing.assert_allclose(
                        got, wanted, rtol=2e-5, atol=1e-5 * scale, err_msg=dtype
                    )
