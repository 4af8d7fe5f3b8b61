"""`cond`, bounded and reversed loops, `associative_scan`, `tree_map`, and `vmap` of generators."""

import itertools
import logging
import math

import numpy as np
import pytest
from helpers import assert_gives, assert_near, each, needs, on

import ctp
from ctp.extra import cumulative_max, cumulative_min
from ctp_conformance._compiling import really_compiled

TRACERS = pytest.mark.parametrize("name", each("torch", "jax", "mlx"))


def root_or_zero(x):
    return ctp.cond(x > 0, ctp.namespace(x).sqrt, lambda x: 0.0, x)


def root_by_closure(x):
    return ctp.cond(x > 0, lambda: ctp.namespace(x).sqrt(x), lambda: x * 0)


def test_eagerly_one_branch_runs(xp):
    x = ctp.tensor(xp, 4.0, dtype="float32")
    assert_gives(xp, ctp.cond(x > 0, xp.sqrt, lambda x: 1 / 0, x), 2)
    assert_gives(xp, root_or_zero(-x), 0, "float32")
    assert ctp.cond(False, lambda: "yes", lambda: "no") == "no"
    with pytest.raises(ctp.ShapeError, match="one truth value"):
        ctp.cond(ctp.tensor(xp, [True, True]), abs, abs, x)


@pytest.mark.parametrize("function", [root_or_zero, root_by_closure])
def test_the_other_branch_gives_no_nan(ad, function):
    x, slopes = ad.make([4, -1, 0]), [0.25, 0, 0]
    assert_near(ctp.vmap(function)(x), [2, 0, 0])
    assert_near(ctp.vmap(ad.grad(function))(x), slopes)
    assert_near(ad.grad(lambda x: ctp.namespace(x).sum(ctp.vmap(function)(x)))(x), slopes)
    assert_near(ad.jvp(ctp.vmap(function), (x,), ([1, 1, 1],))[1], slopes)


@TRACERS
@pytest.mark.slow_on("torch", "mlx")
def test_a_branch_and_a_short_bounded_loop_are_compiled(name):
    def function(x):
        return ctp.while_loop(lambda x: x > 1, lambda x: x / 2, root_by_closure(x), max_steps=3)

    backend = ctp.find_backend(name)
    found = really_compiled(backend, ctp.vmap(ctp.grad(function)), ctp.tensor(name, [-1.0, 9, 400]))
    assert_near(found, [0, 1 / 24, 1 / 320])


@TRACERS
@pytest.mark.parametrize(
    ("other", "error"),
    [
        (lambda x: (x, x), ctp.ShapeError),
        (lambda x: x[None], ctp.ShapeError),
        (lambda x: x > 0, ctp.DTypeError),
        (lambda x: "none", ctp.DTypeError),
    ],
)
def test_branches_that_differ_are_refused(name, other, error):
    with pytest.raises(error):
        ctp.vmap(lambda x: ctp.cond(x > 0, lambda x: x, other, x))(ctp.tensor(name, [1.0, 2.0]))


@needs("jax")
def test_a_branch_draws_what_it_draws_eagerly():
    def function(rng, x):
        first = ctp.cond(x > 0, lambda rng: rng.normal(5)[0], lambda rng: rng.normal(()), rng)
        return first + rng.normal(())

    compiled = ctp.jit(function)
    for x in (1.0, -1.0):
        ours, theirs = ctp.random.Generator("jax", 0), ctp.random.Generator("numpy", 0)
        assert_near(compiled(ours, ctp.tensor("jax", x)), function(theirs, x))
        assert ours.counter == theirs.counter


def halve(x, max_steps):
    return ctp.while_loop(
        lambda s: s[1] > 1, lambda s: (s[0] + 1, s[1] / 2), (0, x), max_steps=max_steps
    )


@pytest.mark.parametrize("max_steps", [0, 2, 20, 10**10])
def test_max_steps(xp, max_steps):
    steps = np.minimum([0, 2, 7], max_steps)
    counts, x = ctp.vmap(lambda x: halve(x, max_steps))(ctp.tensor(xp, [1.0, 3.0, 100.0]))
    assert_gives(xp, counts, steps), assert_gives(xp, x, [1, 3, 100] / 2.0**steps)
    assert int(halve(ctp.tensor(xp, 100.0), max_steps)[0]) == steps[2]


@needs("jax")
def test_on_jax_these_gradients_are_compiled(caplog):
    x, backend = ctp.tensor("jax", 100.0), ctp.find_backend("jax")
    for function, slope in [
        (lambda x: halve(x, 50)[1], 2**-7),
        (lambda x: x * halve(ctp.stop_gradient(x), None)[1], 100 / 128),
        (lambda x: x * ctp.stop_gradient(halve(x, None)[1]), 100 / 128),
    ]:
        assert_near(really_compiled(backend, ctp.grad(function), x), slope)
    unbounded = ctp.jit(ctp.grad(lambda x: halve(x, None)[1]))
    with caplog.at_level(logging.INFO, "ctp"):
        assert unbounded(x) == 2**-7 == unbounded(x.astype("float16"))
    assert [r.event for r in caplog.records] == ["jit"] and "no max_steps" in caplog.text
    with pytest.raises(ctp.BackendError, match="no max_steps"):
        pytest.importorskip("jax").jit(ctp.grad(lambda x: halve(x, None)[1]))(x)


def test_a_reversed_scan_keeps_the_order_of_xs(xp):
    total, ys = ctp.scan(lambda s, x: (10 * s + x, s), 0, ctp.tensor(xp, [1, 2, 3]), reverse=True)
    assert int(total) == 321
    assert_gives(xp, ys, [32, 3, 0])


@pytest.mark.parametrize("name", each("numpy", "torch", "mlx"))
def test_a_late_step_is_checked_too(name):
    x = ctp.tensor(name, [1.0, 2.0])
    for bad, error in [(x[:1], ctp.ShapeError), (x > 0, ctp.DTypeError), ((x, x), ctp.ShapeError)]:
        states = iter([x, x, x, bad])
        with pytest.raises(error):
            ctp.scan(lambda state, _, states=states: (next(states), None), x, length=4)
    counts = iter([x[0] > 0] * 3 + [x[0] / 2] + [x[0] > 0] * 3 + [x[0] / 2])
    assert (
        float(
            ctp.scan(lambda _, x: (next(counts, x / 2), None), False, ctp.tensor(name, [1.0] * 4))[
                0
            ]
        )
        == 0.5
    )


def test_tree_map():
    x = ctp.tensor("numpy", [1.0])
    found = ctp.tree_map(lambda a, b: a + b, {"a": (x, 2.0), "b": None}, {"b": 1, "a": [3, 4]})
    assert found == {"a": (4, 2.0), "b": None}
    with pytest.raises(ctp.ShapeError):
        ctp.tree_map(lambda a, b: a, (x, x), (x,))


def compose(earlier, later):
    return {"a": earlier["a"] * later["a"], "b": later["a"] * earlier["b"] + later["b"]}


@pytest.mark.parametrize("n", [0, 1, 2, 7, 12])
@pytest.mark.parametrize("reverse", [False, True])
def test_an_associative_scan_of_a_recurrence(xp, n, reverse):
    a, b = np.random.default_rng(n).integers(-2, 3, (2, 3, n)).astype("float32")
    steps = [{"a": a[:, i], "b": b[:, i]} for i in range(n)][:: -1 if reverse else 1]
    expected = [x["b"] for x in itertools.accumulate(steps, compose)][:: -1 if reverse else 1]
    found = ctp.associative_scan(
        compose, {"a": on(xp, a), "b": on(xp, b)}, axis=-1, reverse=reverse
    )
    assert_gives(xp, found["b"], np.reshape(expected, (n, 3)).T, "float32")


def test_an_associative_scan_has_logarithmic_depth_and_checks_its_function(xp):
    calls, x = [], on(xp, np.arange(200, dtype="int32"))
    found = ctp.associative_scan(lambda a, b: calls.append(None) or xp.add(a, b), x)
    assert_gives(xp, found, np.cumsum(range(200)))
    assert len(calls) <= 2 * math.log2(200)
    with pytest.raises(ctp.ShapeError, match="keep the shapes"):
        ctp.to_array(ctp.associative_scan(lambda a, b: a[:1], x))
    with pytest.raises(ctp.ShapeError, match="one length"):
        ctp.associative_scan(compose, {"a": x, "b": x[1:]})


def test_an_associative_scan_has_derivatives(ad):
    found = ad.jacobian(lambda x: ctp.associative_scan(lambda a, b: a * b, x))(ad.make([2, 0, 3]))
    assert_near(found, [[1, 0, 0], [0, 2, 0], [0, 6, 0]])


@needs("dask")
def test_on_dask_the_tasks_are_in_proportion_to_the_chunks():
    xp = ctp.namespace("dask")
    for function in (cumulative_max, lambda x: ctp.associative_scan(np.maximum, x)):
        result = function(xp.arange(10_000, chunks=100))
        assert result.numblocks == (100,) and len(result.dask) <= 8 * 100


@pytest.mark.parametrize("axis", [0, -1])
def test_running_extremes_propagate_nan(xp, axis):
    x = np.random.default_rng(0).normal(size=(70, 9)).astype("float32")
    x[40, 3], x[0, 0] = np.nan, -np.inf
    assert_gives(
        xp, cumulative_max(on(xp, x), axis=axis), np.maximum.accumulate(x, axis), "float32"
    )
    assert_gives(
        xp, cumulative_min(on(xp, x), axis=axis), np.minimum.accumulate(x, axis), "float32"
    )
    with pytest.raises(ctp.ShapeError, match="needs axis"):
        cumulative_max(on(xp, x))


@pytest.mark.slow_on("jax", "dask")
def test_each_mapped_generator_gives_what_it_gives_alone(xp):
    def draws(rng, scale):
        return rng.normal(2) * scale

    ours, theirs = (ctp.random.Generator(backend, 5).spawn(3) for backend in (xp, "numpy"))
    ours[1].counter = theirs[1].counter = 7
    scales = np.float32([1, 2, 3])
    assert_gives(xp, ctp.vmap(draws)(ours, on(xp, scales)), list(map(draws, theirs, scales)))
    found = ctp.vmap(draws, in_axes=(0, None))(ours, 2.0)
    assert_gives(xp, found, [draws(rng, 2.0) for rng in theirs])
    assert [rng.counter for rng in ours] == [rng.counter for rng in theirs]
    with pytest.raises(ctp.ShapeError, match="one, known length"):
        ctp.vmap(draws)(ours, on(xp, scales[:2]))


@needs("jax")
@pytest.mark.slow
def test_mapped_generators_are_compiled_with_loops_of_their_own():
    def walk(rng):
        return ctp.while_loop(
            lambda s: s[1] < 2, lambda s: (s[0], s[1] + s[0].uniform(())), (rng, rng.uniform(()))
        )[1]

    ours, theirs = (ctp.random.Generator(backend, 5).spawn(4) for backend in ("jax", "numpy"))
    compiled = ctp.jit(ctp.vmap(walk))
    for _ in range(2):
        assert_near(compiled(ours), list(map(walk, theirs)))
