"""Generators in compiled functions and in loops give what they give uncompiled."""

import numpy as np
import pytest
from helpers import assert_same, each, in_threads, needs

import ctp
from ctp.random import Generator

LIBRARIES = each("numpy", "jax", "torch", "mlx")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.slow_on("torch", "mlx")
def test_an_argument_gives_fresh_numbers_with_one_compilation(library):
    traces = []

    @ctp.jit
    def draw(rng):
        traces.append(1)
        return rng.integers(5, high=1000), rng

    for seed in (1, 2**64 - 1):
        rng, plain = Generator(library, seed), Generator("numpy", seed)
        rng.counter = plain.counter = 2**32 - 7  # The low word wraps.
        for _ in range(3):
            values, same = draw(rng)
            assert_same(values, plain.integers(5, high=1000))
            assert same is rng and rng.counter == plain.counter
    assert len(traces) == (6 if library == "numpy" else 1)


@pytest.mark.parametrize("library", each("jax", "torch"))
@pytest.mark.parametrize("algorithm", ["threefry", "philox"])
@pytest.mark.slow_on("torch", "mlx")
def test_every_kind_of_draw_and_one_generator_twice(library, algorithm):
    def draw(tree, p, *, again):
        rng = tree["rng"]
        child = rng.spawn(2)[1]
        weighted = [again.choice(3, 2, p=p, replace=replace) for replace in (True, False)]
        return rng.bits(3), child.uniform(2), rng.permutation(4), *weighted

    rng, plain = (Generator(b, 3, stream=1, algorithm=algorithm) for b in (library, "numpy"))
    compiled, p = ctp.jit(draw), np.float32([1, 2, 3])
    for _ in range(2):
        results = compiled({"rng": rng}, ctp.to_backend(p, library), again=rng)
        for x, wanted in zip(results, draw({"rng": plain}, p, again=plain), strict=True):
            assert_same(x, wanted)


@needs("jax")
def test_an_engine_draws_for_a_numpy_generator():
    draw = ctp.jit(lambda rng, x: x + rng.uniform(2), engine="jax")
    rng, plain = Generator("numpy", 1), Generator("numpy", 1)
    for _ in range(2):
        assert_same(draw(rng, np.zeros(2, "float32")), plain.uniform(2))


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_draw_from_a_closure_is_an_error(library):
    rng, x = Generator(library, 1), ctp.tensor(library, [1.0])
    for draw in (lambda: rng.uniform(1), lambda: rng.spawn(1)[0].uniform(1)):
        with pytest.raises(ctp.Error, match="closes over"):
            ctp.jit(lambda x, draw=draw: x + draw())(x)
    assert rng.counter == 0


def walks(rng, start):
    def step(state, _):
        return (state[0], state[1] + state[0].integers((), high=9)), state[1]

    def body(state):
        return state[0], state[1] + state[0].integers((), high=9)

    (_, end), path = ctp.scan(step, (rng, start), length=3)
    return path, ctp.while_loop(lambda state: state[1] < 60, body, (rng, end))[1], rng.bits(2)


def closures(rng, start):
    path = ctp.scan(lambda x, _: (x + rng.integers((), high=9), x), start, length=3)[1]
    return path, ctp.vmap(lambda x: x + rng.integers((), high=9))(path)


@pytest.mark.parametrize("library", each("jax", "torch"))
@pytest.mark.parametrize("function", [walks, closures])
@pytest.mark.parametrize("transform", [ctp.jit, lambda function: function], ids=["jit", "eager"])
@pytest.mark.slow_on("torch", "mlx")
def test_loops(library, function, transform):
    rng, plain, run = Generator(library, 1), Generator("numpy", 1), transform(function)
    for _ in range(2):
        results = run(rng, ctp.tensor(library, 0, dtype="int32"))
        for x, wanted in zip(results, function(plain, np.zeros((), "int32")), strict=True):
            assert_same(x, wanted)
        assert rng.counter == plain.counter


@needs("jax")
def test_a_long_loop_that_carries_one_is_traced_once():
    traces = []

    def step(state, _):
        traces.append(1)
        return state, state[0].uniform(2)

    draws = ctp.scan(step, (Generator("jax", 1), ctp.tensor("jax", 0)), length=500)[1]
    assert_same(draws, Generator("numpy", 1).uniform((500, 2)))
    assert len(traces) < 3


@needs("jax")
def test_threads_never_get_the_same_draws():
    rng, draw = Generator("jax", 1), ctp.jit(lambda rng: rng.bits(2))
    draws = in_threads(lambda _: [draw(rng).tolist() for _ in range(20)], 4)
    wanted = Generator("numpy", 1).bits((80, 2)).tolist()
    assert sorted(pair for own in draws for pair in own) == sorted(wanted)


@needs("jax")
def test_what_cannot_work_is_a_clear_error():
    rng, leaked = Generator("jax", 1), []
    for function, message in [
        (lambda rng: rng.counter, "counter"),
        (lambda rng: rng.spawn(1), "spawn"),
    ]:
        with pytest.raises(ctp.Error, match=message):
            ctp.jit(function)(rng)
    ctp.jit(lambda rng: leaked.append(rng))(rng)
    with pytest.raises(ctp.Error, match="has returned"):
        leaked[0].bits(1)
    with pytest.raises(ctp.BackendError, match="both"):
        ctp.jit(lambda rng, x: x)(Generator("numpy", 1), ctp.tensor("jax", 1))
    assert rng.counter == 0
    assert ctp.jit(lambda rng, p: rng.choice(2, 2, p=p))(
        rng, ctp.tensor("jax", [1, -1])
    ).tolist() == [-1, -1]


@pytest.mark.parametrize("library", each("jax", "torch", "mlx"))
@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("float32", 1e6, 1e6 + 0.25), ("float16", 1 + 2**-12, 1 + 2**-8)]
)
def test_close_bounds_give_the_same_draws_as_arrays_and_as_numbers(library, dtype, low, high):
    wanted = ctp.random.Generator("numpy", 1).uniform(300, low=low, high=high, dtype=dtype)
    bounds = {"low": ctp.tensor(library, low), "high": ctp.tensor(library, high)}
    found = ctp.to_array(ctp.random.Generator(library, 1).uniform(300, dtype=dtype, **bounds))
    assert found.tolist() == wanted.tolist() and low <= min(found.tolist())
