"""No transformation changes its caller's arrays, and its results are nobody else's."""

import collections
import dataclasses
import functools
import tracemalloc

import numpy as np
import pytest
from helpers import claims, each, in_threads, name_of, needs

import ctp


def make(xp, values, dtype="float32"):
    return ctp.tensor(xp, values, dtype=dtype)


def listed(x):
    return ctp.to_array(x).tolist()


def ways(xp):
    """Yield each transformation as `apply(function, x)`, for a function that keeps the shape."""

    def gradient(function, x):
        def loss(t, x):
            return t * t, function(x)

        return ctp.grad(loss, has_aux=True)(x[0], x)[1]

    def while_loop(function, x):
        return ctp.while_loop(lambda s: s[0] < 1, lambda s: (s[0] + 1, function(s[1])), (0, x))[1]

    yield "jit", lambda function, x: ctp.jit(function)(x)
    yield "jit in jit", lambda function, x: ctp.jit(lambda x: ctp.jit(function)(x))(x)
    yield "vmap", lambda function, x: ctp.vmap(function)(x[None, :])[0, :]
    yield "whole", lambda f, x: ctp.vmap(lambda _, x: f(x), in_axes=(0, None))(x[:1], x)[0, :]
    yield "state", lambda f, x: ctp.scan(lambda s, _: (f(s), None), x, length=1)[0]
    yield "xs", lambda f, x: ctp.scan(lambda s, x: (s, f(x)), x[0], x[None, :])[1][0, :]
    yield "while_loop", while_loop
    if claims(xp, "grad"):
        yield "grad", gradient


def decrement(x):
    x -= 1
    return x * 2


def through_a_helper(x):
    return decrement(x) + x


def through_an_alias(x):
    y = x
    y *= 3
    return y + x


def through_a_view(x):
    head = x[:1]
    head += 10
    return x + head


def after_stop_gradient(x):
    y = ctp.stop_gradient(x)
    y += 1
    return x + y


MEANINGS = {
    decrement: [0, 2],
    through_a_helper: [1, 4],
    through_an_alias: [4, 8],
    through_a_view: [12, 13],
    after_stop_gradient: [3, 5],
}


@pytest.mark.parametrize("function", MEANINGS)
def test_an_operator_in_place_means_what_it_does_on_jax(xp, function):
    for name, apply in ways(xp):
        x = make(xp, [1, 2])
        result = listed(apply(function, x))
        assert listed(x) == [1, 2], name
        # ctp cannot change the operators of a library from outside, and so copies the argument.
        if name_of(xp) != "array_api_strict" or function is decrement:
            assert result == MEANINGS[function], name


@pytest.mark.parametrize("library", each("numpy", "torch", "mlx", "dask", "array_api_strict"))
def test_a_write_to_an_element_goes_to_a_copy(library):
    def function(x):
        x[0] = 5.0
        x[1] += 1.0
        return x

    xp = ctp.namespace(library)
    for name, apply in ways(xp):
        if (name, library) != ("grad", "numpy"):  # JAX refuses it.
            x = make(xp, [1, 2])
            assert (listed(apply(function, x)), listed(x)) == ([5, 3], [1, 2]), name


@pytest.mark.parametrize(
    "library, write",
    [
        ("numpy", lambda x: np.negative(x, out=x)),
        ("numpy", lambda x: np.copyto(x, -x)),
        ("numpy", lambda x: np.multiply.at(x, [0, 1], -1)),
        pytest.param("torch", lambda x: x.neg_(), marks=needs("torch")),
        pytest.param("torch", lambda x: x[:].detach().copy_(-x), marks=needs("torch")),
    ],
)
def test_a_librarys_own_way_to_write_goes_to_a_copy(library, write):
    def function(x):
        write(x)
        return x

    for name, apply in ways(ctp.namespace(library)):
        if name != "grad":
            x = make(library, [1, 2])
            assert (listed(apply(function, x)), listed(x)) == ([-1, -2], [1, 2]), name


@pytest.mark.parametrize("library", each("numpy", "torch", "mlx"))
def test_the_functions_own_arrays_are_still_updated_in_place(library):
    def function(x):
        y = alias = x * 2
        y += 1
        return alias

    for name, apply in ways(ctp.namespace(library)):
        if (name, library) != ("grad", "numpy"):
            assert listed(apply(function, make(library, [1, 2]))) == [3, 5], name


def test_a_running_total(xp):
    def step(total, x):
        before = total
        total += x
        return total, (before, total)

    for start in (make(xp, 0), 0.0):
        before, after = ctp.scan(step, start, make(xp, [1, 2, 3]))[1]
        assert (listed(after), float(start)) == ([1, 3, 6], 0)
        assert listed(before) == [0, 1, 3] or name_of(xp) == "array_api_strict"


def test_containers_and_twins_are_the_functions_own(xp):
    @ctp.jit
    def function(tree, twin):
        tree["w"] -= 1
        return tree["w"] * twin

    x = make(xp, [2, 3])
    tree = {"w": x}
    assert listed(function(tree, x)) == [2, 6]
    assert tree["w"] is x and listed(x) == [2, 3]


@pytest.mark.parametrize("library", each("numpy", "torch"))
def test_a_call_that_is_started_again_draws_the_same_numbers(library):
    def step(state, _):
        rng, x = state
        x[0] = rng.uniform(())
        return state, x[0]

    rng, plain = (ctp.random.Generator(library, 0) for _ in range(2))
    draws = ctp.scan(step, (rng, make(library, [0])), length=3)[1]
    assert listed(draws) == [float(plain.uniform(())) for _ in range(3)]


def test_numpy_copies_only_the_argument_that_is_written():
    def function(large, small):
        small[0] = large[0]
        small += 1
        return small

    large, small = np.ones((2, 2_000_000)), np.zeros((2, 1))
    tracemalloc.start()
    ctp.jit(function)(large[0], small[0])
    ctp.vmap(function)(large, small)
    ctp.scan(lambda s, x: (function(x, s), None), small[0], large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 10
    assert ctp.jit(lambda x: type(x) is np.ndarray)(small)


@needs("torch")
def test_pytorch_copies_only_the_argument_that_is_written():
    addresses = []

    def step(small, row):
        small[0] = row[0]
        addresses.append(row.data_ptr())
        return small, None

    large = make("torch", np.ones((2, 100)))
    ctp.scan(step, make("torch", [0]), large)
    assert addresses == [row.data_ptr() for row in large]


@functools.cache
def cached(library):
    return make(library, [7, 8])


@pytest.mark.parametrize("library", each("numpy", "torch", "mlx", "dask"))
def test_results_share_memory_with_nothing(library):
    xp, table = ctp.namespace(library), make(library, [5, 6])

    def function(x):
        y = x * 2
        wide, zeros = xp.broadcast_to(x[0], (2,)), [xp.zeros(2) for _ in range(2)]
        return x, x[:], x * 1, y, y, y[:], x * 2, table, cached(library), wide, *zeros

    def step(state, _):
        return function(state[0]), None

    expected = [listed(y) for y in function(make(xp, [1, 2]))]
    compiled = ctp.jit(function)
    for apply in (
        compiled,
        compiled,
        lambda x: [y[0, :] for y in ctp.vmap(function)(x[None, :])],
        lambda x: ctp.scan(step, function(x), length=1)[0],
        lambda x: ctp.while_loop(lambda _: False, lambda s: s, function(x)),
    ):
        x = make(xp, [1, 2])
        results = apply(x)
        for n, y in enumerate(results):
            y[0] = -n
        assert [listed(y) for y in results] == [[-n, y[1]] for n, y in enumerate(expected)]
        assert [listed(y) for y in (x, table, cached(library))] == [[1, 2], [5, 6], [7, 8]]


@pytest.mark.parametrize("transform", [ctp.jit, lambda f: f], ids=["jit", "eager"])
@pytest.mark.parametrize("library", each("numpy", "torch", "mlx"))
def test_gradients_share_memory_with_nothing(library, transform):
    def loss(p, q, r):
        xp = ctp.namespace(p)
        return xp.sum((p + q) ** 2) + xp.sum(r)

    gradient = transform(ctp.grad(loss, argnums=(0, 1, 2), engine="torch"))
    slopes = gradient(*[make(library, [1, 2]) for _ in range(3)])
    for n, slope in enumerate(slopes):
        slope[0] = -n
    assert [listed(slope) for slope in slopes] == [[0, 8], [-1, 8], [-2, 1]]


@pytest.mark.parametrize("library", each("torch", "mlx"))
def test_other_threads_and_later_code_keep_the_librarys_operators(library):
    def outside(_):
        x = alias = make(library, 1)
        x += 1
        return float(alias)

    def step(total, x):
        total += x
        assert in_threads(outside, 1) == [2]
        return total, None

    x = make(library, [1, 2])
    before = dict(vars(type(x)))
    assert in_threads(lambda _: float(ctp.scan(step, x[0], x)[0]), 4) == [4] * 4
    assert dict(vars(type(x))) == before


@dataclasses.dataclass(frozen=True)
class Point:
    x: object
    label: str = "p"

    def __post_init__(self):
        object.__setattr__(self, "twice", self.x * 2)


@dataclasses.dataclass(slots=True)
class Tally:
    total: object
    count: object = 0


def test_dataclasses_are_trees(xp):
    def step(tally, point):
        tally.total += point.twice
        return Tally(tally.total, tally.count + 1), Point(tally.total)

    x = make(xp, [1, 2, 3])
    start = Tally(0.0)
    tally, points = ctp.scan(step, start, dataclasses.make_dataclass("X", ["twice"])(x * 2))
    assert (float(tally.total), int(tally.count), start) == (12, 3, Tally(0.0))
    assert (listed(points.x), listed(points.twice), points.label) == ([2, 6, 12], [4, 12, 24], "p")
    compiled = ctp.jit(lambda p: Point(p.twice, p.label + "!"))
    assert [listed(compiled(Point(y)).x) for y in (x, x + 1)] == [[2, 4, 6], [4, 6, 8]]
    mapped = ctp.vmap(lambda t: Point(t.total * t.count), in_axes=(Tally(0, None),))
    assert listed(mapped(Tally(x, x[1])).x) == [2, 4, 6]
    assert listed(ctp.to_backend(Point(x), "numpy").twice) == [2, 4, 6]
    if claims(xp, "grad"):
        slopes = ctp.grad(lambda t: t.total * t.count)(Tally(x[1], 5.0))
        assert (float(slopes.total), float(slopes.count)) == (5, 2)


class Box:
    def __init__(self, x):
        self.x = x


@pytest.mark.parametrize(
    "hide", [Box, lambda x: lambda: x, lambda x: collections.deque([x]), lambda x: iter([x])]
)
def test_any_other_result_that_hides_an_array_is_refused(xp, hide):
    x = make(xp, [1, 2])
    for attempt in (
        lambda: ctp.jit(lambda x: [hide(x[1:])])(x),
        lambda: ctp.vmap(hide)(x),
        lambda: ctp.scan(lambda s, x: (s, hide(x)), x, x),
        lambda: ctp.scan(lambda s, x: ((s[0], hide(x)), None), (x, hide(x)), x),
    ):
        with pytest.raises(ctp.BackendError, match="has an array inside a.*dataclasses"):
            attempt()
