"""The ten generics, against NumPy and plain Python, on every backend."""

import enum

import numpy as np
import pytest
from helpers import (
    CANNOT_HOLD,
    DEFAULT_FLOAT,
    DEFAULT_INTEGER,
    DTYPES,
    INTEGERS,
    assert_same,
    claims,
    held,
    name_of,
    needs,
    numpy_dtype,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ctp

shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)


def counting(shape, dtype="int32"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(numpy_dtype(dtype))


class TestTensor:
    def test_python_data_takes_the_default_dtypes(self, xp):
        real = DEFAULT_FLOAT.get(name_of(xp), "float64")
        cases = [
            ([True, False], "bool"),
            ([[1, True], [3, 4]], DEFAULT_INTEGER.get(name_of(xp), "int64")),
            (range(3), DEFAULT_INTEGER.get(name_of(xp), "int64")),
            ((1, 2.5), real),
            (2.5, real),
            ([], real),
            ([[], []], real),
            ([1, 2j], "complex64" if real == "float32" else "complex128"),
        ]
        for data, dtype in cases:
            assert_same(ctp.tensor(xp, data), np.array(data, dtype))

    def test_every_dtype_is_held_or_refused(self, xp):
        for dtype in DTYPES:
            if dtype in CANNOT_HOLD[name_of(xp)]:
                with pytest.raises(ctp.DTypeError, match=f"cannot hold {dtype}"):
                    ctp.tensor(xp, [1, 0], dtype=dtype)
            else:
                x = ctp.tensor(xp, [1, 0], dtype=dtype)
                assert ctp.dtype(x) == dtype
                assert_same(x, np.array([1, 0], numpy_dtype(dtype)))
                assert ctp.dtype(ctp.tensor(xp, 1, dtype=x.dtype)) == dtype

    def test_integers_fit_or_are_refused(self, xp):
        for dtype in held(xp, INTEGERS):
            limits = [int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)]
            assert_same(ctp.tensor(xp, limits, dtype=dtype), np.array(limits, dtype))
            for value in (limits[0] - 1, limits[1] + 1, float("nan"), float("inf")):
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    ctp.tensor(xp, [[0], [value]], dtype=dtype)

    @pytest.mark.parametrize("data", ["abc", ["1"], [1, None], b"ab", {1: 2}, [-1, 2**63], 2**64])
    def test_what_is_no_number_is_refused(self, xp, data):
        with pytest.raises(ctp.DTypeError):
            ctp.tensor(xp, data)

    @pytest.mark.parametrize("value", [1j, 1e39, 10**400])
    def test_a_value_is_not_lost_to_the_dtype(self, xp, value):
        with pytest.raises(ctp.DTypeError):
            ctp.tensor(xp, [value], dtype="float32")

    @pytest.mark.parametrize("data", [[[1, 2], [3]], [1, [2]], [[[1]], [2]], [np.ones(2), [1]]])
    def test_ragged_input_is_refused(self, xp, data):
        with pytest.raises(ctp.ShapeError, match="Ragged"):
            ctp.tensor(xp, data)

    def test_a_list_that_holds_itself_is_refused(self):
        data = []
        data.append(data)
        with pytest.raises(ctp.ShapeError, match="nested"):
            ctp.tensor("numpy", data)

    def test_lists_may_hold_arrays_and_subclasses_of_numbers(self, xp):
        data = [ctp.tensor(xp, [1, 2]), [np.int8(3), enum.IntEnum("E", {"four": 4}).four]]
        assert_same(ctp.tensor(xp, data, dtype="int16"), np.array([[1, 2], [3, 4]], "int16"))

    def test_an_array_keeps_its_dtype(self, xp):
        assert_same(ctp.tensor(xp, counting((2, 3), "int8")), counting((2, 3), "int8"))

    def test_order_is_only_a_hint(self, xp):
        for order in ("c", "f", "auto"):
            assert_same(ctp.tensor(xp, counting((2, 3)), order=order), counting((2, 3)))
        assert ctp.tensor("numpy", [[1, 2], [3, 4]], order="f").flags.f_contiguous
        with pytest.raises(ValueError, match="order="):
            ctp.tensor(xp, 1, order="rows")

    def test_dtypes_may_be_another_librarys(self, xp):
        for dtype in (np.int16, np.dtype(">i2")):
            assert ctp.dtype(ctp.tensor(xp, 1, dtype=dtype)) == "int16"
        with pytest.raises(ctp.DTypeError, match="Did you mean 'float32'"):
            ctp.tensor(xp, 1, dtype="flaot32")


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_introspection(xp, shape):
    x = ctp.tensor(xp, counting(shape))
    assert type(ctp.shape(x)) is tuple
    assert (ctp.shape(x), ctp.rank(x), ctp.size(x)) == (shape, len(shape), np.prod(shape))
    assert ctp.backend_of(x) is ctp.find_backend(xp)
    assert ctp.device(x) == ctp.backend_of(x).device
    assert isinstance(x, ctp.Tensor)


def test_to_array_gives_a_numpy_scalar_at_rank_0(xp):
    assert type(ctp.to_array(ctp.tensor(xp, 3, dtype="int8"))) is np.int8
    assert type(ctp.to_array(ctp.tensor(xp, [3]))) is np.ndarray
    assert ctp.to_array(ctp.tensor(xp, [3]), dtype="float64").dtype == np.float64


def test_copies_are_independent(xp):
    if not claims(xp, "mutation"):
        pytest.skip("its arrays are immutable")
    x = ctp.tensor(xp, [1, 2], dtype="int32")
    copies = [ctp.copy(x), ctp.as_dtype(x, "int32"), ctp.reshape(x, 2, copy=True)]
    copies.append(ctp.to_array(x, copy=True))
    x[0] = 9
    for copy in copies:
        assert_same(copy, np.array([1, 2], "int32"))


def test_as_dtype(xp):
    x = ctp.tensor(xp, [0.0, 1.75, 100.0], dtype="float32")
    for dtype in held(xp):
        assert_same(ctp.as_dtype(x, dtype), np.array([0, 1.75, 100]).astype(numpy_dtype(dtype)))
    for dtype in CANNOT_HOLD[name_of(xp)]:
        with pytest.raises(ctp.DTypeError, match="cannot hold"):
            ctp.as_dtype(x, dtype)
    z = ctp.tensor(xp, [1j, 0], dtype="complex64")
    assert_same(ctp.as_dtype(z, "bool"), [True, False])
    with pytest.raises(ctp.DTypeError, match="imaginary"):
        ctp.as_dtype(z, "float32")


class TestReshape:
    @given(shape=shapes, data=st.data())
    def test_matches_numpy(self, xp, shape, data):
        new = data.draw(st.permutations([*shape, 1]))
        if 0 not in shape and data.draw(st.booleans()):
            new[-2:] = [-1]
        copy = data.draw(st.sampled_from([None, True, False]))
        x = ctp.tensor(xp, counting(shape))
        assert_same(ctp.reshape(x, new, copy=copy), counting(shape).reshape(new))

    @pytest.mark.parametrize(
        "new", [(4,), (-1, 4), (-1, -1), (-2, 3), (0, -1), (2.0, 3), None, "ab"]
    )
    def test_bad_shapes(self, xp, new):
        with pytest.raises(ctp.ShapeError):
            ctp.reshape(ctp.tensor(xp, counting((2, 3))), new)

    def test_copy_false_shares_or_raises(self):
        x = counting((2, 3))
        assert np.shares_memory(ctp.reshape(x, (3, 2), copy=False), x)
        with pytest.raises(ctp.BackendError, match="copy=False"):
            ctp.reshape(x.T, 6, copy=False)


class TestTranspose:
    @given(shape=shapes, data=st.data())
    def test_matches_numpy(self, xp, shape, data):
        axes = data.draw(st.none() | st.permutations(range(-1, len(shape) - 1)))
        assert_same(
            ctp.transpose(ctp.tensor(xp, counting(shape)), axes), counting(shape).transpose(axes)
        )

    @pytest.mark.parametrize("axes", [(0,), (0, 0), (0, 2), (-3, 0), (0, 1, 2), (0.0, 1.0)])
    def test_bad_axes(self, xp, axes):
        with pytest.raises(ctp.ShapeError):
            ctp.transpose(ctp.tensor(xp, counting((2, 3))), axes)


class TestSlice:
    bounds = st.none() | st.integers(-6, 6) | st.sampled_from([-(10**20), 10**20])

    @given(shape=shapes, data=st.data())
    def test_matches_numpy(self, xp, shape, data):
        entry = st.builds(slice, self.bounds, self.bounds, self.bounds.filter(lambda n: n != 0))
        spec = [data.draw(entry) for _ in shape]
        assert_same(ctp.slice(ctp.tensor(xp, counting(shape)), spec), counting(shape)[tuple(spec)])

    def test_negative_steps_in_every_dtype(self, xp):
        for dtype in held(xp):
            x = ctp.tensor(xp, counting((2, 7), dtype))
            result = ctp.slice(x, [("all",), ("range", 5, None, -2)])
            assert_same(result, counting((2, 7), dtype)[:, 5::-2])

    @pytest.mark.parametrize(
        "spec",
        [
            [],
            [("all",)] * 2,
            [slice(0, 2, 0)],
            [("range", 0, 2)],
            [1],
            [slice(0.5, 2)],
            slice(1),
            ["all"],
        ],
    )
    def test_bad_specs(self, xp, spec):
        with pytest.raises(ctp.ShapeError):
            ctp.slice(ctp.tensor(xp, [1, 2, 3]), spec)


def expected_promotion(a, b):
    """NumPy's rule, which within a kind is the standard's; `None` where ctp refuses."""
    if "bool" in (a, b):
        return None
    if (a in INTEGERS) != (b in INTEGERS):
        return b if a in INTEGERS else a
    if "bfloat16" in (a, b) and a != b:
        a, b = ("float32" if "float16" in name else name for name in (a, b))
    result = np.promote_types(numpy_dtype(a), numpy_dtype(b)).name
    return None if a in INTEGERS and result not in INTEGERS else result


@pytest.mark.parametrize("generic, oracle", [(ctp.add, np.add), (ctp.mul, np.multiply)])
class TestArithmetic:
    @given(pair=hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3, max_dims=3))
    def test_broadcasting(self, xp, generic, oracle, pair):
        a, b = map(counting, pair.input_shapes)
        assert_same(generic(ctp.tensor(xp, a), ctp.tensor(xp, b)), oracle(a, b))

    @given(data=st.data())
    def test_promotion(self, xp, generic, oracle, data):
        a, b = (data.draw(st.sampled_from(held(xp))) for _ in range(2))
        # Rank 0 too, whose dtype PyTorch would ignore.
        x, y = ctp.tensor(xp, 3, dtype=a), ctp.tensor(xp, [1, 2], dtype=b)
        common = expected_promotion(a, b)
        if common not in held(xp):
            with pytest.raises(ctp.DTypeError):
                generic(x, y)
        elif claims(xp, generic.__name__, common):
            assert_same(generic(x, y), oracle(3, [1, 2]).astype(numpy_dtype(common)))

    def test_python_scalars(self, xp, generic, oracle):
        real = DEFAULT_FLOAT.get(name_of(xp), "float64")
        cases = [
            ("int8", -2, "int8"),
            ("uint8", 129, "uint8"),
            ("int32", True, "int32"),
            ("int8", 0.5, real),
            ("int8", 1j, "complex64" if real == "float32" else "complex128"),
            ("uint32", 2**32 - 2, "uint32"),
            ("uint64", 2**64 - 2, "uint64"),
            ("float16", 0.5, "float16"),
            ("bfloat16", 2, "bfloat16"),
            ("float32", 2**70, "float32"),
            ("float32", 1j, "complex64"),
            ("float64", 0.1, "float64"),
        ]
        for dtype, scalar, common in cases:
            if claims(xp, generic.__name__, dtype):
                x = ctp.tensor(xp, [1, 0], dtype=dtype)
                expected = np.array(
                    oracle(np.array([1, 0], object), scalar).tolist(), numpy_dtype(common)
                )
                for result in (generic(x, scalar), generic(scalar, x)):
                    assert ctp.dtype(result) == common
                    assert ctp.to_array(result).tolist() == expected.tolist()

    def test_errors_name_the_cause_and_change_nothing(self, xp, generic, oracle):
        x, y = ctp.tensor(xp, [1, 2], dtype="int8"), ctp.tensor(xp, [1, 2, 3], dtype="int8")
        with pytest.raises(ctp.ShapeError, match=r"\(2,\) and \(3,\)") as caught:
            generic(x, y)
        assert caught.value.__cause__ is not None
        with pytest.raises(ctp.DTypeError, match="300 does not fit int8"):
            generic(x, 300)
        for other in ([1, 2], "text", None):
            with pytest.raises(ctp.BackendError, match="not an array"):
                generic(x, other)
        with pytest.raises(ctp.BackendError, match="must be an array"):
            generic(1, 2)
        assert_same(x, np.array([1, 2], "int8"))

    def test_two_backends(self, xp, generic, oracle):
        other = "dask" if name_of(xp) == "numpy" else "numpy"
        with pytest.raises(ctp.BackendError, match=f"{name_of(xp)} and {other}.*to_backend"):
            generic(ctp.tensor(xp, [1]), ctp.tensor(other, [1]))

    def test_two_devices(self, generic, oracle):
        x, y = (ctp.tensor(f"array_api_strict:cpu:{i}", [2]) for i in (0, 1))
        with pytest.raises(ctp.BackendError, match="two devices"):
            generic(x, y)
        assert ctp.device(generic(y, 3)) == ctp.device(y)

    @needs("torch")
    def test_a_dtype_without_arithmetic(self, generic, oracle):
        x = ctp.tensor("torch", [1], dtype="uint32")
        if not claims("torch", generic.__name__, "uint32"):
            with pytest.raises(ctp.NotImplementedError, match="uint32") as caught:
                generic(x, x)
            assert caught.value.missing_capabilities == [generic.__name__]
        else:
            assert_same(generic(x, x), oracle(np.uint32([1]), np.uint32([1])))


class TestMatrixProduct:
    @given(
        pair=hnp.mutually_broadcastable_shapes(
            signature=np.matmul.signature, min_side=0, max_side=3, max_dims=2
        )
    )
    @pytest.mark.parametrize("dtype", ["int32", "float32"])
    def test_matches_numpy(self, xp, dtype, pair):
        a, b = (counting(shape, dtype) for shape in pair.input_shapes)
        assert_same(ctp.mm(ctp.tensor(xp, a), ctp.tensor(xp, b)), a @ b)

    def test_integers_are_exact_and_wrap(self, xp):
        rng = np.random.default_rng(0)
        for dtype in INTEGERS:
            if claims(xp, "mm", dtype):
                limits = np.iinfo(dtype)
                a, b = (
                    rng.integers(limits.min, limits.max, s, dtype) for s in [(3, 700), (700, 2)]
                )
                assert_same(ctp.mm(ctp.tensor(xp, a), ctp.tensor(xp, b)), a @ b)

    def test_promotes(self, xp):
        a, b = ctp.tensor(xp, [[1, 2]], dtype="int32"), ctp.tensor(xp, [0.5, 1], dtype="float32")
        assert_same(ctp.mm(a, b), np.float32([2.5]))

    @pytest.mark.parametrize(
        "shapes",
        [((), (2,)), ((2,), ()), ((2, 3), (2, 3)), ((2, 2), (1, 2)), ((2, 1, 1), (3, 1, 1))],
    )
    def test_bad_shapes(self, xp, shapes):
        with pytest.raises(ctp.ShapeError, match=r"\(.*\) and \(.*\)"):
            ctp.mm(*(ctp.tensor(xp, counting(shape)) for shape in shapes))
