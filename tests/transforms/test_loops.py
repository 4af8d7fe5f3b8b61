"""`vmap`, `while_loop`, `scan` and `evaluate`, against plain Python and NumPy."""

import io

import numpy as np
import pytest
from helpers import assert_same, each, name_of, needs

import ctp
from ctp_conformance import assert_close

DATA = np.arange(24, dtype="float32").reshape(2, 3, 4)


def make(xp, values, dtype="float32"):
    return ctp.tensor(xp, values, dtype=dtype)


class TestVmap:
    def test_axes_trees_and_other_values(self, xp):
        def function(tree, scale, *, shift):
            total = xp.sum(tree["a"], axis=0) * tree["b"] * scale + shift
            return {"total": total, "constant": tree["b"], "number": 2, "label": "l"}

        out_axes = {"total": -1, "constant": 0, "number": 0, "label": 0}
        mapped = ctp.vmap(function, in_axes=({"b": None, "a": -2}, 0), out_axes=out_axes)
        result = mapped({"a": make(xp, DATA), "b": make(xp, [1, 2, 3, 4])}, 2.0, shift=make(xp, 1))
        assert_same(result["total"], (DATA.sum(0) * np.float32([1, 2, 3, 4]) * 2 + 1).T)
        assert_same(result["constant"], np.float32([[1, 2, 3, 4]] * 3))
        assert (ctp.to_array(result["number"]).tolist(), result["label"]) == ([2, 2, 2], "l")

    def test_nested_and_empty(self, xp):
        outer = ctp.vmap(ctp.vmap(xp.multiply, in_axes=(None, 0)), in_axes=(0, None))
        assert_same(
            outer(make(xp, [1, 2]), make(xp, [3, 4, 5])), np.float32([[3, 4, 5], [6, 8, 10]])
        )
        assert_same(ctp.vmap(lambda x: x[:2] > 0)(make(xp, np.ones((0, 3)))), np.ones((0, 2), bool))

    @pytest.mark.parametrize(
        "options, error, message",
        [
            ({"in_axes": (0, 1)}, ctp.ShapeError, "one, known length"),
            ({"in_axes": 3}, ctp.ShapeError, "no axis 3"),
            ({"out_axes": 5}, ctp.ShapeError, "no axis 5"),
            ({"in_axes": (0,)}, ctp.ShapeError, "in_axes has a tuple of 1"),
            ({"in_axes": None}, ValueError, "at least one array"),
            ({"in_axes": "0"}, ValueError, "integers or None"),
            ({"out_axes": None}, ValueError, "integers"),
        ],
    )
    def test_bad_input(self, xp, options, error, message):
        with pytest.raises(error, match=message):
            ctp.vmap(lambda a, b: a, **options)(make(xp, DATA), make(xp, DATA))


class TestWhileLoop:
    def test_a_tree_with_numbers_and_constants(self, xp):
        def body(s):
            return {"label": "l", "x": s["x"] / 2, "sum": s["sum"] + s["x"][0], "n": s["n"] + 1}

        state = {"n": 0, "sum": 0, "x": make(xp, [16, 4]), "label": "l"}
        if name_of(xp) == "array_api_strict":  # It does not add a float to an integer.
            state["sum"] = 0.0
        last = ctp.while_loop(lambda s: xp.any(s["x"] > 1), body, state)
        assert (int(last["n"]), float(last["sum"]), last["label"]) == (4, 30, "l")
        assert_same(last["x"], np.float32([1, 0.25]))
        assert ctp.namespace(last["n"]) is xp
        assert_same(ctp.while_loop(lambda x: x < 0, lambda x: x + 1, make(xp, 5)), np.float32(5))

    def test_numbers_alone(self):
        assert ctp.while_loop(lambda n: n < 5, lambda n: n + 2, 0) == 6
        assert ctp.scan(lambda n, _: (n + 1, n), 0, length=3)[1].tolist() == [0, 1, 2]

    @pytest.mark.parametrize(
        "body, error, message",
        [
            (lambda s: (s[0][:1], s[1]), ctp.ShapeError, r"made \(2,\) into \(1,\)"),
            (lambda s: (s[0] > 0, s[1]), ctp.DTypeError, "made float32 into bool"),
            (lambda s: s[0], ctp.ShapeError, "one value where a tuple of 2"),
            (lambda s: (None, s[1]), ctp.ShapeError, "into None"),
            (lambda s: (s[0], "other"), ctp.DTypeError, "Only arrays and numbers"),
        ],
    )
    def test_a_step_keeps_the_state_as_it_is(self, xp, body, error, message):
        state = make(xp, [1, 2]), "label"
        with pytest.raises(error, match=message):
            ctp.while_loop(lambda s: s[0][0] > 0, body, state)
        with pytest.raises(error, match=message):
            ctp.scan(lambda s, _: (body(s), None), state, length=2)

    def test_a_condition_is_one_value(self, xp):
        with pytest.raises(ctp.ShapeError, match="xp.any"):
            ctp.while_loop(lambda x: x > 0, lambda x: x, make(xp, [1, 2]))


class TestScan:
    def test_trees(self, xp):
        def step(total, x):
            return total + x["a"] * x["b"], (total, None)

        total, (before, nothing) = ctp.scan(
            step, 0.0, {"a": make(xp, np.arange(40)), "b": make(xp, np.full(40, 2))}
        )
        assert_same(total, np.float32(1560))
        assert_same(before, np.float32([n * (n - 1) for n in range(40)]))
        assert nothing is None

    def test_no_steps(self, xp):
        state, ys = ctp.scan(lambda s, x: (s + 1, x[:2]), make(xp, 1), make(xp, np.ones((0, 3))))
        assert_same(state, np.float32(1))
        assert_same(ys, np.ones((0, 2), "float32"))

    def test_bad_input(self, xp):
        x = make(xp, [1, 2])
        for arguments, options, error, message in [
            ((x,), {}, ValueError, "needs xs, or length"),
            ((x,), {"length": -1}, ValueError, "number of steps"),
            ((x, x), {"length": 3}, ctp.ShapeError, "xs has 2 steps"),
            ((x, (x, x[:1])), {}, ctp.ShapeError, "one, known length"),
            ((x, x[0]), {}, ctp.ShapeError, "one, known length"),
            ((x, [1, 2]), {}, ctp.DTypeError, "ctp.tensor"),
        ]:
            with pytest.raises(error, match=message):
                ctp.scan(lambda s, x: (s, None), *arguments, **options)
        with pytest.raises(ctp.ShapeError, match="pair"):
            ctp.scan(lambda s, x: s, x, x)


@pytest.mark.parametrize("library", each("torch", "jax", "mlx"))
def test_a_thousand_steps_are_not_unrolled_into_a_compilation(library):
    traces = []

    @ctp.jit
    def step(x, _):
        traces.append("step")
        return x + 1, None

    @ctp.jit
    def program(x):
        x = ctp.scan(step, x, length=1000)[0]
        return ctp.while_loop(lambda x: x < 2000, lambda x: step(x, None)[0], x)

    assert [float(program(make(library, start))) for start in (0, 0.5)] == [2000, 2000.5]
    assert len(traces) <= 2


@pytest.mark.parametrize("library", each("mlx", "dask"))
def test_loops_leave_no_long_history(library):
    def history(x):
        if library == "dask":
            return len(x.dask)
        import mlx.core as mx

        mx.export_to_dot(text := io.StringIO(), x)
        return text.getvalue().count("label")

    x = make(library, 0)
    scanned = ctp.scan(lambda x, _: (x + 1, None), x, length=300)[0]
    looped = ctp.while_loop(lambda s: s[0] < 50, lambda s: (s[0] + 1, s[1] + 2), (x, x))[1]
    assert history(scanned) < 40 and history(looped) < 40
    assert (float(scanned), float(looped)) == (300, 100)


def test_evaluate_keeps_the_values(xp):
    x = make(xp, [1, 2])
    result = ctp.evaluate({"a": [x + 1, "label"], "b": xp.sum(x), "c": np.ones(1)})
    assert_same(result["a"][0], np.float32([2, 3]))
    assert (result["a"][1], float(result["b"]), ctp.namespace(result["b"])) == ("label", 3, xp)
    assert_close(ctp.jit(lambda x: ctp.evaluate(x[1:]))(x), [2])


@needs("dask")
def test_evaluate_computes_dask_arrays_once_and_together():
    calls = []
    x = make("dask", np.arange(6)).rechunk(3)
    x = x.map_blocks(lambda block: calls.append(1) or block, meta=np.empty(0, "float32"))
    total, largest = ctp.evaluate((x.sum(), x.max()))
    assert len(calls) == 2
    assert (float(total), float(largest), len(calls)) == (15, 5, 2)


def test_to_backend_moves_a_tree(xp):
    tree = {"a": [np.float32([1, 2]), 3, "label", None], "b": (make("dask", [4]), b"bytes")}
    moved = ctp.to_backend(tree, xp, dtype="int32")
    assert (moved["a"][1:], moved["b"][1]) == ([3, "label", None], b"bytes")
    assert ctp.namespace(moved["a"][0], moved["b"][0]) is xp
    assert_same(moved["a"][0], np.int32([1, 2]))
    with pytest.raises(ctp.BackendError, match="ctp.tensor"):
        ctp.to_backend([1.0, 2.0], xp)
