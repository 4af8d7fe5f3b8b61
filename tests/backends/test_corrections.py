"""The members of Dask's and MLX's arrays that the first use of the backend corrects."""

import math

import numpy as np
import pytest
from helpers import mlx_is_frozen, needs, python

import ctp


@pytest.mark.parametrize(
    ("library", "wrong"),
    [
        pytest.param(
            "mlx",
            "import mlx.core as m; n = (m.array([2]) * np.float32(2.5)).item() == 4",
            marks=needs("mlx"),
        ),
        pytest.param(
            "dask", "import dask.array as m; n = m.arange(7)[-9::-1].size == 7", marks=needs("dask")
        ),
    ],
)
@pytest.mark.parametrize("setting", ["", "off"])
def test_only_the_first_use_changes_the_class_and_a_setting_prevents_it(library, wrong, setting):
    is_kept = bool(setting) or (library == "mlx" and mlx_is_frozen())
    check = f"{wrong}; assert n"
    python(
        f"import numpy as np, ctp; {check}; ctp.namespace({library!r}); {check} == {is_kept}",
        CTP_PATCH=setting,
    )


@needs("mlx")
class TestMlx:
    @pytest.fixture
    def xp(self):
        if mlx_is_frozen():
            pytest.skip("the class is immutable")
        return ctp.namespace("mlx:cpu")

    def test_an_index_out_of_range(self, xp):
        x = xp.zeros((2, 3))
        arrays = xp.asarray([0, 10**9]), xp.asarray(-4), [0, 3]
        for key in (2, -3, 10**9, (0, 3), (..., 3), (None, 2), *[(0, a) for a in arrays]):
            with pytest.raises(IndexError):
                x[key]
            with pytest.raises(IndexError):
                x[key] = 1
        for key in (slice(None, None, 0), (0, slice(None, None, 0))):
            with pytest.raises(ValueError):
                x[key]
        assert not xp.any(x)

    def test_in_a_trace_a_read_gives_nan_and_a_write_is_dropped(self, xp):
        import mlx.core as mx

        def read_and_write(index):
            x = xp.reshape(xp.arange(6.0), (2, 3))
            found = x[:, index]
            x[:, index] = 9
            return found, x

        found, x = mx.vmap(read_and_write)(xp.asarray([[-1, 3]]))
        np.testing.assert_array_equal(found[0], [[2, math.nan], [5, math.nan]])
        assert x[0].tolist() == [[0, 1, 9], [3, 4, 9]]

    def test_the_other_ways_to_write_by_index(self, xp):
        import mlx.core as mx

        x, far = xp.zeros((1, 3)), xp.asarray([[-1, 10**9]])
        writes = (
            lambda index: x.at[0, index[0]].add(9),
            lambda index: xp.put_along_axis(x, index, xp.asarray(9.0), axis=1),
            lambda index: xp.put_along_axis(x, index[0], xp.asarray(9.0)),
        )
        for write in writes:
            with pytest.raises(IndexError):
                write(far)
            assert mx.compile(write)(far).tolist() == [[0, 0, 9]]
            assert write(xp.asarray([[0, -2]])).tolist() == [[9, 9, 0]]
        assert not xp.any(x)

    @pytest.mark.slow
    def test_a_shapeless_trace_checks_an_index_against_the_length_of_each_call(self, xp):
        import mlx.core as mx

        for read in (lambda x, i: x[i], lambda x, i: xp.take(x, i, axis=0)):
            read, index = mx.compile(read, shapeless=True), xp.asarray([1, 3])
            for length, found in [(3, [1, math.nan]), (5, [1, 3]), (1, [math.nan] * 2)]:
                np.testing.assert_array_equal(read(xp.arange(float(length)), index), found)

    def test_division(self, xp):
        assert [r.item() for r in xp.divmod(xp.asarray(-(2**31)), -1)] == [-(2**31), 0]
        smallest = xp.asarray([-(2**31)])
        assert (smallest % -1).tolist() == (smallest % xp.asarray([-1])).tolist() == [0]
        assert (smallest // -1).tolist() == (-(2**31) // xp.asarray([-1])).tolist() == [-(2**31)]
        x = alias = xp.ones(1)
        x //= 0.1
        assert alias.tolist() == (xp.ones(1) // 0.1).tolist() == [9]

    def test_operands_from_elsewhere(self, xp):
        x = xp.asarray([1, 2])
        for factor in (np.float32(2.5), np.array([2.5], "float32")):
            assert (x * factor).tolist() == [2.5, 5]
        assert (x < np.float32(1.5)).tolist() == (x == [1, 3]).tolist() == [True, False]
        assert xp.asarray(1.0) == pytest.approx(1.0)
        assert xp.asarray(1.0) != pytest.approx(2.0)
        assert (x == "one") is False
        assert (xp.asarray([2**24 + 1]) == xp.asarray([2.0**24])).tolist() == [False]
        x *= np.float32(2.5)
        assert x.tolist() == [2.5, 5]

    def test_right_results_stay(self, xp):
        import mlx.core as mx

        for start, other in [
            (xp.ones(2), np.ones(2)),
            (xp.asarray([1, 1]), 0.5),
            (xp.ones(1), xp.ones(2, dtype=xp.int32)),
        ]:
            x = start
            x -= other
            assert x is start and x.dtype == xp.float32
            np.testing.assert_array_equal(x, 1 - np.broadcast_to(np.asarray(other), (2,)))
        assert (xp.ones(2) * np.ones(2)).dtype == xp.float32
        rows = mx.compile(lambda table, index: table[index], shapeless=True)
        for index in ([1], [0, 1, 1]):
            assert rows(xp.eye(2), xp.asarray(index)).tolist() == np.eye(2)[index].tolist()

    def test_values_that_a_mask_leaves_over(self, xp):
        x = xp.zeros(2)
        with pytest.raises(ValueError, match="do not fit"):
            x[x == 0] = xp.ones(3)

    def test_numpy_keeps_the_memory_that_it_was_given(self, xp):
        x = xp.ones(10_000) * 1
        seen = np.asarray(x)
        for _ in range(3):
            x += 1
            ctp.evaluate([x, xp.zeros(10_000) * 1])
        assert seen.flags.writeable and (seen == 1).all()

    def test_slices_stay_copies_and_the_patch_leaves_the_corrections(self, xp):
        x = xp.zeros((2, 2))
        with ctp.patch("mlx"):
            pass
        x[0][0] = 1
        assert not xp.any(x) and not hasattr(x, "to_device")
        with pytest.raises(IndexError):
            x[2]

    def test_the_factors_of_lu_can_be_computed_with(self):
        python(
            """
            import ctp, numpy as np, scipy.linalg
            a = np.random.default_rng(0).normal(size=(50, 50)).astype("float32")
            for _ in range(300):
                found = ctp.extra.lu_factor(ctp.to_backend(a, "mlx"))[0] / 9
                assert np.allclose(found, scipy.linalg.lu_factor(a)[0] / 9, atol=1e-3)
            """
        )
