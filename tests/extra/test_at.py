"""`at`, against NumPy's assignment and `ufunc.at`."""

import numpy as np
import pytest
from helpers import assert_gives, assert_near, each, held, name_of, needs, on

import ctp
from ctp._portable.toolkit import Toolkit
from ctp.extra import at

UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
METHODS = ["set", *UFUNCS]
ROWS, GRID = np.array([3, 0, -1, 3, 1]), np.array([[2], [-3]], "int8")
KEYS = [
    *(1, (-1, 2, 0), (), ..., None, slice(1, None), slice(None, None, -1), slice(3, 0, -2)),
    *(slice(2, 2), slice(-99, 99, 7), (..., slice(None, None, -3)), (slice(1, 3), None, 2)),
    *(
        ROWS,
        [0, 0],
        (ROWS, GRID),
        (slice(None), GRID, ROWS),
        (ROWS, slice(None, None, -2), GRID),
        (1, ..., ROWS),
    ),
    *(
        (None, ROWS, None, GRID),
        (slice(1, None), ROWS, 0),
        (slice(None), ROWS, ..., ROWS),
        np.array(2),
        ROWS[:0],
    ),
]


def expected(x, key, method, values):
    result = x.copy()
    if method == "set":
        result[key] = values
    else:
        UFUNCS[method].at(result, key, np.broadcast_to(values, x[key].shape))
    return result


def update(xp, x, key, method, values):
    key = tuple(on(xp, k) for k in key) if isinstance(key, tuple) else on(xp, key)
    given = on(xp, x)
    result = getattr(at(given)[key], method)(on(xp, values))
    assert result is not given
    np.testing.assert_array_equal(ctp.to_array(given), x)
    return result


@pytest.mark.parametrize("number", range(len(KEYS)))
@pytest.mark.slow_on("jax", "dask")
def test_every_kind_of_key(xp, number):
    rng, key = np.random.default_rng(number), KEYS[number]
    x = rng.integers(-9, 9, (4, 5, 6)).astype("float32")
    whole = np.asarray(rng.integers(-9, 9, x[key].shape), "float32")
    other = METHODS[1 + number % 4]
    for method, values in [("set", whole), (other, whole[:1] if whole.ndim else 2), ("set", 7)]:
        assert_gives(
            xp, update(xp, x, key, method, values), expected(x, key, method, values), "float32"
        )


@pytest.mark.parametrize("method", METHODS)
def test_repeated_indices_accumulate_and_the_last_set_wins(xp, method):
    rng = np.random.default_rng(0)
    x, rows = np.arange(1, 8, dtype="float32"), rng.integers(0, 6, 300)
    values = rng.choice([-1, 1, 1, 2, 0.5], 300).astype("float32")
    values[rows == 2], x[3] = np.where(np.arange(np.sum(rows == 2)) == 4, np.nan, 1), np.nan
    with np.errstate(invalid="ignore"):
        assert_gives(xp, update(xp, x, rows, method, values), expected(x, rows, method, values))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint32", "int64", "float16", "complex64"])
def test_the_dtype_is_kept(xp, dtype):
    if held(xp, [dtype]):
        x, values = np.arange(4).astype(dtype), np.array([1, 1, 0, 1, 1], dtype)
        for method in ["set"] if dtype == "bool" else ["set", "add", "multiply"]:
            result = update(xp, x, ROWS.astype("int16"), method, values)
            assert_gives(xp, result, expected(x, ROWS, method, values), dtype)


def test_unsigned_values_with_the_top_bit_set(xp):
    x, large = np.array([1, 2**32 - 1, 2**31], "uint32"), np.array(2**31 + 1, "uint32")
    for key in (np.array([0, 1, 1]), slice(2), np.array([True, True, False])):
        for method in ("add", "min", "max"):
            result = update(xp, x, key, method, large)
            assert_gives(xp, result, expected(x, key, method, large), "uint32", rtol=0)


def test_masks(xp):
    x = np.arange(12, dtype="float32").reshape(3, 4)
    keys = [x > 4, x[:, 0] > 1, (..., x[0] != 1), (slice(None), [True, False] * 2), np.array(True)]
    for key, method in zip(keys, METHODS, strict=True):
        assert_gives(xp, update(xp, x, key, method, 6), expected(x, key, method, 6), "float32")


@pytest.mark.parametrize(
    "index", [np.array([1, 4]), np.array([1, -5]), np.array([1, 2**32 - 1], "uint32")]
)
def test_an_index_out_of_range_is_an_error_or_is_dropped(xp, index):
    x = np.zeros((4, 4), "float32")
    for key in (index, (np.array([1, 1]), index)):
        if name_of(xp) == "cupy":
            inside = (1, 1) if isinstance(key, tuple) else 1
            assert_gives(xp, update(xp, x, key, "set", 5), expected(x, inside, "set", 5))
        else:
            with pytest.raises(ctp.ShapeError, match="out of range") as caught:
                ctp.to_array(update(xp, x, key, "add", 5))
            assert isinstance(caught.value, IndexError)


@needs("jax")
def test_in_a_trace_it_is_dropped():
    x, rows, columns = on(
        "jax", np.zeros((2, 2), "float32"), np.array([0, 0, -3]), np.array([1, 2, 0])
    )
    result = ctp.jit(lambda x, i, j: at(x)[i, j].add(1))(x, rows, columns)
    assert result.tolist() == [[0, 1], [0, 0]]


def test_bad_keys_and_values(xp):
    x, integers = on(xp, np.zeros((2, 3), "float32"), np.zeros(3, "int8"))
    mask = x > 0
    for key in (2, -3, [0, 2], (0, 0, 0), (..., ...), 0.5, "a", mask[0, :], (mask[:, 0], 0)):
        with pytest.raises(ctp.ShapeError):
            at(x)[key].set(1)
    for key, values in [(0, x), (slice(0, 1, 0), 1), (mask, x), (([0, 1], [0, 1, 2]), 1)]:
        with pytest.raises(ctp.ShapeError):
            at(x)[key].set(values)
    for call in (
        lambda: at(integers)[0].add(1.5),
        lambda: at(integers)[0].set(300),
        lambda: at(integers)[:].set(x[0, :]),
        lambda: at(x)[0].set(1j),
        lambda: at(x)[x].set(1),
        lambda: at(mask)[0].add(True),
    ):
        with pytest.raises(ctp.DTypeError):
            call()
    with pytest.raises(ctp.BackendError):
        at([1, 2])
    with pytest.raises(TypeError):
        list(at(x))


def test_a_result_shares_no_memory_with_its_operands():
    x, values = np.zeros(3), np.ones(3)
    for key in (..., slice(0), slice(None, None, -1), np.arange(3), x == 0):
        result = at(x)[key].set(values if np.size(x[key]) and np.asarray(key).dtype != bool else 1)
        assert not np.shares_memory(result, x) and not np.shares_memory(result, values)


@pytest.mark.parametrize("run", [lambda f: f, ctp.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("length", [3, 80_000, 500_000])
def test_many_additions_to_one_element_keep_their_precision(xp, length, run):
    if name_of(xp) == "array_api_strict":
        pytest.skip("It adds in pairs anyway")
    count = 200_000
    x, index = on(xp, np.ones(length, "float32"), np.arange(count, dtype="int32") // (count - 1))
    add = run(lambda x, index, values: at(x)[index].add(values)[:3])
    for values in (0.1, on(xp, np.full(count, 0.1, "float32"))):
        assert_near(add(x, index, values), [0.1 * count + 0.9, 1.1, 1])


def long_runs(count):
    position, noise = np.arange(count), np.random.default_rng(0)
    return {
        "padding": np.where(position % 2, 0, position // 20 + 1),
        "in turn": position % 63,
        "in turn, by a power of two": position % 64 * 512,
        "sorted": position // 50_000,
        "words": np.minimum(noise.zipf(1.5, count), 100_000) - 1,
    }


@pytest.mark.parametrize("backend", each("jax", "torch", "mlx"))
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_long_runs_of_any_pattern_in_a_trace_without_float64(backend, dtype, monkeypatch):
    monkeypatch.setattr(Toolkit, "widest", lambda kit, dtype, like: dtype)  # As on Apple's GPU.
    xp, count, length = ctp.namespace(backend), 10**6, 100_000
    terms = np.array([0.1, -3e-30 if dtype == "float32" else 0.7j], dtype)
    add = ctp.jit(lambda x, rows, values: at(x)[rows].add(values))
    for name, rows in long_runs(count).items():
        counts = np.bincount(rows, minlength=length)[:length, None]
        given = np.zeros((length, 2), dtype), np.int32(rows), np.tile(terms, (count, 1))
        result = ctp.to_array(add(*on(xp, *given)))
        np.testing.assert_allclose(result, counts * terms, rtol=2e-5, err_msg=name)


@needs("jax")
def test_long_runs_are_mapped_and_differentiated_in_a_trace():
    xp, count = ctp.namespace("jax"), 200_000
    rows = np.stack([np.arange(count) // (count - 1), np.arange(count) % 5000]).astype("int32")
    x, rows, values = on(xp, np.ones(5000, "float32"), rows, np.full(count, 0.1, "float32"))
    first = ctp.jit(lambda x, values, rows: at(x)[rows].add(values)[0])
    assert_near(ctp.vmap(lambda rows: first(x, values, rows))(rows), [20_000.9, 5])
    assert_near(ctp.jvp(lambda v: first(x, v, rows[0]), (values,), (values,))[1], 19_999.9)
    slopes = ctp.grad(first, argnums=(0, 1))(x, values, rows[0])
    assert_near(slopes[0], np.arange(5000) == 0)
    assert_near(slopes[1], np.arange(count) < count - 1)
