"""`ctp.patch("mlx")`: MLX's array object, against NumPy's."""

import copy
import inspect
import operator
import pickle

import numpy as np
import pytest
from helpers import (
    assert_same,
    held,
    in_threads,
    name_of,
    numpy_dtype,
    python,
    skip_unless_patchable,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ctp

mx = pytest.importorskip("mlx.core")
CLASSES = (mx.array, mx.Dtype, mx.Device)
VALUES = np.arange(24, dtype="int32").reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def patchable():
    skip_unless_patchable("mlx")


@pytest.fixture
def patched():
    with ctp.patch("mlx"):
        yield ctp.namespace("mlx")


def members():
    return [dict(vars(cls)) for cls in CLASSES]


def test_it_takes_effect_at_once_nests_and_undoes_exactly():
    before = members()
    outer = ctp.patch("mlx")
    assert mx.ones(1).__array_namespace__() is ctp.namespace("mlx")
    assert ctp.supports("mlx", "boolean indexing")
    with ctp.patch("mlx"):
        outer.undo()
        outer.undo()
        assert hasattr(mx.ones(1), "device")
    assert members() == before
    assert mx.ones(1).__array_namespace__() is mx
    assert not ctp.supports("mlx", "boolean indexing")


def test_undoing_is_exact_after_many_patches_too():
    x = mx.arange(3)

    def masked():
        return x[x > 0]

    for _ in range(1200):
        with ctp.patch("mlx"):
            masked()
    with pytest.raises(ValueError, match="boolean"):
        masked()


def test_it_is_thread_safe():
    before = members()

    def work(i):
        for _ in range(100):
            with ctp.patch("mlx"):
                assert hasattr(mx.array, "to_device")

    in_threads(work)
    assert members() == before


def test_a_backend_that_needs_no_patch_is_left_alone(xp):
    cls = type(ctp.tensor(xp, 1))
    before = dict(vars(cls))
    with ctp.patch(xp):
        assert (dict(vars(cls)) == before) == (name_of(xp) not in ("mlx", "dask"))


def test_arithmetic_stays_native_and_transformations_work():
    native = mx.array.__add__, mx.array.__mul__, mx.array.__truediv__
    with ctp.patch("mlx"):
        assert native == (mx.array.__add__, mx.array.__mul__, mx.array.__truediv__)

        def function(x):
            y = x * 2
            y[y > 5] = 0
            return (y[:2] @ x[mx.array([1, 2])]) + y[-1]

        x = mx.array([1.0, 2.0, 3.0])
        assert mx.compile(function)(x).item() == 2 * 2 + 4 * 3
        assert mx.grad(function)(x).tolist() == [4, 8, 4]


KEYS = [
    VALUES > 10,
    VALUES[..., 0] > 10,
    np.zeros(2, bool),
    np.array(True),
    np.array(False),
    (slice(None), np.array([True, False, True])),
    (..., np.array([3, -1, 0]), None)[:2],
    (np.array([[1], [0]]), 1, np.array([0, 2])),
    (np.array([1, 0]), slice(None), np.array([0, 2])),
    (1, [0, 2]),
    (0, slice(None), np.array([0, 1, 3])),
    (np.array([0, 1]), ..., None),
    [],
    np.int64(1),
    (slice(np.array(1), np.array(2)), np.array(2)),
]


def on_mlx(key):
    if isinstance(key, tuple):
        return tuple(map(on_mlx, key))
    if isinstance(key, slice):
        return slice(*map(on_mlx, (key.start, key.stop, key.step)))
    return mx.array(key) if isinstance(key, np.ndarray) else key


def check_indexing(key, ours):
    assert_same(mx.array(VALUES)[ours], VALUES[key])
    for value in (-1, np.asarray(-VALUES[key])):
        x, expected = mx.array(VALUES), VALUES.copy()
        x[ours], expected[key] = on_mlx(value), value
        assert_same(x, expected)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_masks_and_arrays_as_indices(patched, key):
    check_indexing(key, key)
    check_indexing(key, on_mlx(key))


@settings(max_examples=300)
@given(key=hnp.basic_indices(VALUES.shape, allow_newaxis=True) | st.slices(9))
def test_basic_indexing(patched, key):
    check_indexing(key, key)


def test_a_mask_of_rank_0_on_an_array_of_rank_0(patched):
    x = mx.array(5)
    assert (x[mx.array(True)].tolist(), x[mx.array(False)].tolist()) == ([5], [])


@pytest.mark.parametrize(
    "key",
    [3, -4, 2**40, [0, 3], np.array([-4]), (0, 0), np.ones(2, bool), 1.5, "a", np.ones(1)],
    ids=str,
)
def test_a_bad_index_is_an_index_error(patched, key):
    x = mx.arange(3)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1
    assert x.tolist() == [0, 1, 2]


def test_the_process_lives():
    python("""
        import ctp, mlx.core as mx, pytest
        ctp.patch("mlx")
        x, smallest = mx.arange(3), mx.array([-(2**31)])
        with pytest.raises(ValueError):
            x[::0]
        with pytest.raises(IndexError):
            x[mx.array([2**30])]
        assert ((smallest // -1).item(), (smallest % mx.array(-1)).item()) == (-(2**31), 0)
    """)


def test_operators(patched):
    a = np.int32([[1, 2], [3, 4]])
    for op in (
        operator.and_,
        operator.or_,
        operator.xor,
        operator.lshift,
        operator.rshift,
        operator.mod,
        operator.floordiv,
    ):
        assert_same(op(13, mx.array(a)), op(13, a))
    for op in (operator.matmul, operator.imatmul, operator.imod, operator.ifloordiv):
        assert_same(op(mx.array(a), mx.array(a.T)), op(a.copy(), a.T))
    for op in (operator.mul, operator.sub, operator.matmul):
        assert isinstance(op(a, mx.array(a)), mx.array)
    assert isinstance(np.float32(2) * mx.ones(2), mx.array)


def test_numpy_operands_keep_their_values(patched):
    assert (np.float32(2.5) * mx.array([5])).item() == 12.5
    assert (np.array([2**40]) + mx.array([1])).item() == 2**40 + 1
    assert (np.float32(5.5) > mx.array([5])).item()
    assert (mx.array([5.0]) % np.float64(2)).item() == 1
    total = alias = np.zeros(2)
    total += mx.ones(2)
    assert total is alias
    assert alias.tolist() == [1, 1]
    assert type(np.sin(mx.ones(2))) is np.ndarray


def test_dtypes_and_devices_compare_and_hash(patched):
    x = mx.ones(2)
    for value in (x.dtype, x.device):
        assert [value == other for other in (None, "float32", np.float32, 1)] == [False] * 4
        assert (value != None, value != value) == (True, False)  # noqa: E711
    assert {mx.float32: 1, mx.default_device(): 2} == {x.dtype: 1, x.device: 2}
    assert_same(x.to_device(x.device), np.ones(2, "float32"))


def test_pickles_are_exact_and_load_without_the_patch():
    arrays = [np.array([0.1, 1], numpy_dtype(d)) for d in held("mlx")]
    with ctp.patch("mlx"):
        originals = [ctp.to_backend(a, "mlx:cpu") for a in arrays]
        stored = pickle.dumps([(x, x.dtype, x.device) for x in originals])
        assert copy.deepcopy(originals[-2]).dtype == mx.float64
    assert b"ctp._" not in stored
    assert b"ctp_adapters" not in stored
    for (x, dtype, device), expected in zip(pickle.loads(stored), arrays, strict=True):
        assert_same(x, expected)
        assert (dtype, device) == (x.dtype, ctp.device(x))


def test_assignment_has_the_standards_signature():
    with ctp.patch("mlx"):
        assert list(inspect.signature(mx.array.__setitem__).parameters)[1:] == ["key", "value"]
