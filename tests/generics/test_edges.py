"""The generics at the edges of their input, against NumPy and Python."""

import itertools

import numpy as np
import pytest
from helpers import INTEGERS, assert_same, claims, held, needs, numpy_dtype
from hypothesis import given
from hypothesis import strategies as st

import ctp

EDGES = [
    sign * 2**bits + d for sign in (1, -1) for bits in (0, 7, 8, 31, 32, 53, 63) for d in (-1, 0, 1)
]
FLOATS = [0.1, -0.0, 1e-42, 1e-300, 2.0**53, 3e38, float("inf"), float("nan")]


def fits(value, dtype):
    return dtype not in INTEGERS or np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def test_integer_scalars_at_the_edges(xp):
    for dtype, value in itertools.product(held(xp, (*INTEGERS, "float32", "float64")), EDGES):
        if claims(xp, "mul", dtype):
            x = ctp.tensor(xp, np.ones(1, dtype))
            if fits(value, dtype):
                expected = np.array([value], dtype)
                assert_same(ctp.mul(x, value), expected)
                assert_same(ctp.mul(value, x), expected)
            else:
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    ctp.mul(value, x)


def test_a_float_scalar_is_rounded_to_the_dtype_first(xp):
    for dtype in held(xp, ("float16", "bfloat16", "float32", "float64")):
        values = np.linspace(1, 9, 50).astype(numpy_dtype(dtype))
        expected = values * np.array(0.1, values.dtype)
        assert ctp.to_array(ctp.mul(0.1, ctp.tensor(xp, values))).tobytes() == expected.tobytes()


def test_lists_at_the_edges(xp):
    for dtype in held(xp, (*INTEGERS, "float32", "float64")):
        for value in EDGES if dtype in INTEGERS else EDGES + FLOATS:
            data = [(1, value), [value, 1]]
            if fits(value, dtype):
                result = ctp.to_array(ctp.tensor(xp, data, dtype=dtype))
                assert result.tobytes() == np.array(data, dtype).tobytes(), (dtype, value)
            else:
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    ctp.tensor(xp, data, dtype=dtype)


@pytest.mark.parametrize("leaf, dtype", [(True, "bool"), (1, "int32"), (0.5, "float32")])
@given(data=st.data())
def test_any_nesting_is_read_as_numpy_reads_it(xp, leaf, dtype, data):
    nested = data.draw(st.recursive(st.just(leaf), lambda x: st.lists(x, max_size=3), max_leaves=6))
    try:
        expected = np.array(nested, dtype)
    except ValueError:
        with pytest.raises(ctp.ShapeError, match="Ragged"):
            ctp.tensor(xp, nested, dtype=dtype)
    else:
        assert_same(ctp.tensor(xp, nested, dtype=dtype), expected)


def test_a_list_that_holds_itself_twice_is_refused_before_it_fills_the_memory():
    data = []
    data += [data, data]
    with pytest.raises(ctp.ShapeError, match="nested"):
        ctp.tensor("numpy", data)


def test_a_tensor_does_not_follow_its_list(xp):
    data = [1.0, 2.0]
    x = ctp.tensor(xp, data, dtype="float32")
    data[0] = 9.0
    assert_same(x, np.float32([1, 2]))


@pytest.mark.parametrize("ranks", [(0, 1), (1, 0), (1, 1)])
def test_every_pair_of_dtypes(xp, ranks):
    real = held(xp, ("int8", "int16", "int32", "int64", "uint8", "float32", "float64"))
    for a, b in itertools.product(real, repeat=2):
        x, y = (np.full((2,) * n, 100, d) for n, d in zip(ranks, (a, b), strict=True))
        mixed = (a in INTEGERS) != (b in INTEGERS)
        common = (b if a in INTEGERS else a) if mixed else np.promote_types(a, b)
        expected = np.multiply(x, y, dtype=common)
        assert_same(ctp.mul(ctp.tensor(xp, x), ctp.tensor(xp, y)), expected)


@needs("jax")
def test_a_weakly_typed_jax_array_counts_as_its_dtype():
    import jax.numpy as jnp

    assert_same(ctp.add(jnp.asarray(300), jnp.int8([1])), np.int32([301]))


@needs("jax")
def test_making_a_tensor_passes_jaxs_transfer_guard():
    import jax

    with jax.transfer_guard("disallow"):
        x = ctp.tensor("jax", [1.0, 2.0])
    assert_same(x, np.float32([1, 2]))


def test_forward_slices(xp):
    values = np.arange(3, dtype="int32")
    x, bounds = ctp.tensor(xp, values), (None, -5, -1, 0, 2, 5)
    for start, stop, step in itertools.product(bounds, bounds, (1, 2, 7, 2**30 - 1)):
        assert_same(ctp.slice(x, [("range", start, stop, step)]), values[start:stop:step])


@pytest.mark.parametrize("axes", [(), [], (1, -1), (True, 1)])
def test_axes_that_a_library_might_accept(xp, axes):
    with pytest.raises(ctp.ShapeError):
        ctp.transpose(ctp.tensor(xp, [[1, 2]]), axes)


def test_a_dtype_given_again_still_copies(xp):
    if not claims(xp, "mutation"):
        pytest.skip("its arrays are immutable")
    for dtype in held(xp, ("bool", "float16", "complex64")):
        x = ctp.tensor(xp, [1, 0], dtype=dtype)
        copy = ctp.as_dtype(x, x.dtype)
        x[0] = x[1]
        assert_same(copy, np.array([1, 0], dtype))
