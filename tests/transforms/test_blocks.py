"""`map_blocks` and `sum_blocks`, against one call of NumPy's on all the rows."""

import numpy as np
import pytest
from helpers import assert_gives, assert_near, each, needs, on

import ctp
from ctp_conformance._compiling import really_compiled

X = np.arange(33, dtype="float32").reshape(11, 3) / 8
Y, W = np.arange(11, dtype="int32") % 3, np.float32([1, -2, 3])


def scores(block, w, power):
    return {"scores": (block["X"] @ w) ** power, "labels": block["y"] + 1, "name": "scores"}


def moments(block, w):
    xp = ctp.namespace(block)
    return xp.sum(block * w, axis=0), block.shape[0], block[0, 0] >= 0


@pytest.mark.parametrize("rows", [None, 1, 4, 100])
def test_blocks_are_joined_or_added(xp, rows):
    found = ctp.map_blocks(scores, {"X": on(xp, X), "y": on(xp, Y)}, on(xp, W), 2, rows=rows)
    assert_gives(xp, found["scores"], (X @ W) ** 2, "float32")
    assert_gives(xp, found["labels"], Y + 1, "int32")
    assert found["name"] == "scores"
    total, count, _ = ctp.sum_blocks(moments, on(xp, X), on(xp, W), rows=rows)
    assert_gives(xp, total, X.sum(0) * W, "float32"), assert_gives(xp, count, 11)


def test_no_rows(xp):
    assert_gives(xp, ctp.map_blocks(lambda x: x[:, :2], on(xp, X[:0]), rows=4), X[:0, :2])
    total = ctp.sum_blocks(lambda x: ctp.namespace(x).sum(x, axis=0), on(xp, X[:0]))
    assert_gives(xp, total, [0, 0, 0])


@pytest.mark.parametrize("name", each("numpy", "dask"))
def test_many_sums_stay_accurate(name):
    x = ctp.to_backend(np.full(3000, 0.1, "float32"), name)
    assert float(ctp.sum_blocks(lambda x: x[0], x, rows=1)) == pytest.approx(300, rel=3e-7)


def test_a_function_may_use_the_namespace_of_its_caller_and_change_the_number_of_rows(xp):
    assert_gives(xp, ctp.map_blocks(lambda x: xp.repeat(x, 2), on(xp, Y), rows=4), Y.repeat(2))


def test_what_does_not_fit_is_refused(xp):
    x = on(xp, X)
    for error, call in [
        (ctp.ShapeError, lambda: ctp.map_blocks(abs, (x, x[1:, :]))),
        (ctp.ShapeError, lambda: ctp.map_blocks(lambda x: x[0, 0], x)),
        (ctp.ShapeError, lambda: ctp.map_blocks(lambda x: x @ x.T, x, rows=2)),
        (ctp.ShapeError, lambda: ctp.sum_blocks(lambda x: x, x, rows=2)),
        (ctp.DTypeError, lambda: ctp.sum_blocks(abs, [1, 2])),
        (ctp.ArgumentError, lambda: ctp.sum_blocks(abs, x, rows=0)),
    ]:
        with pytest.raises(error):
            ctp.to_array(call())


def test_a_write_to_a_block_leaves_the_data_alone(xp):
    def shifted(x):
        x -= 1
        return x

    x = on(xp, X)
    assert_gives(xp, ctp.map_blocks(shifted, x, rows=4), X - 1), assert_gives(xp, x, X)


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize("name", each("torch", "jax", "mlx"))
def test_they_are_compiled_and_differentiated(name):
    def loss(w):
        squares = ctp.map_blocks(lambda x, w: (x @ w) ** 2, x, w, rows=3)
        return ctp.sum_blocks(ctp.namespace(w).sum, squares, rows=4)

    x, w = ctp.to_backend([X, W], name)
    assert_near(really_compiled(ctp.find_backend(name), ctp.grad(loss), w), 2 * X.T @ X @ W)


@needs("dask")
class TestOnDask:
    def test_it_is_lazy_and_keeps_the_closure_of_the_call(self):
        import dask

        x, results = on(ctp.namespace("dask"), X), []
        with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("It computed.")):
            for scale in (2, 3):
                results.append(ctp.map_blocks(lambda x: x * scale, x))  # noqa: B023
        assert_near(results[0], 2 * X)

    def test_a_function_that_refuses_the_trial_gets_the_first_chunk(self):
        x = on(ctp.namespace("dask"), X)
        a = ctp.to_backend(np.float32([[2, 0], [0, 4]]), "dask")
        found = ctp.map_blocks(lambda x, a: x[:, :2] @ np.linalg.inv(a), x, a)
        assert_near(found, X[:, :2] / [2, 4])

    def test_unknown_sizes(self):
        x, y = on(ctp.namespace("dask"), X, Y)
        found = ctp.sum_blocks(lambda b: b[1] @ b[0], (x[y > 0], y[y > 0]))
        assert_near(found, Y @ X)

    def test_a_generator_is_refused(self):
        x, rng = ctp.tensor("dask", [1.0, 2.0]), ctp.random.Generator("numpy", 0)
        with pytest.raises(ctp.BackendError, match="same random numbers"):
            ctp.map_blocks(lambda x: x + rng.normal(len(x)), x)
