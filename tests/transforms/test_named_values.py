"""What a compiled function reads by name is checked at each call."""

import collections
import dataclasses
import functools
import gc
import threading
import types
import weakref

import numpy as np
import pytest
from helpers import each, needs

import ctp

TABLE = None
settings = types.ModuleType("settings")
Pair = collections.namedtuple("Pair", "first second")


@pytest.fixture(
    params=[
        *each("jax", "mlx"),
        pytest.param("torch", marks=[needs("torch"), pytest.mark.slow]),
        pytest.param("numpy", marks=needs("jax")),
    ],
)
def library(request):
    return request.param


def jit(function):
    return ctp.jit(function, engine="jax")


class Model:
    shift = 0

    def __init__(self, w):
        self.w, self.traces = w, []

    def predict(self, x):
        self.traces.append(1)
        return self.scaled(x) + self.shift

    def scaled(self, x):
        return x * self.w

    __call__ = predict


class Child(Model):
    def predict(self, x):
        return super().predict(x)


class Slotted:
    __slots__ = ("hidden",)

    @property
    def w(self):
        return self.hidden


@dataclasses.dataclass
class Thawed:
    w: object


@dataclasses.dataclass(frozen=True)
class Frozen:
    w: object


def reads_the_table(x):
    return x * TABLE


def through(holder, x):
    alias = holder
    return x * alias.w


def ways(w):
    """Yield functions that give `x * w`, each with a function that replaces its `w`."""
    model, child, slotted, thawed = Model(w), Child(w), Slotted(), Thawed(w)
    slotted.hidden = settings.w = w
    globals()["TABLE"] = w
    layers, table = [types.SimpleNamespace(w=w)], {"w": w, "step": 0}
    cell, tree = w, (Pair(None, Frozen(w)),)

    def rebind(new):
        nonlocal cell, tree
        cell, tree = new, (Pair(None, Frozen(new)),)

    def setter(owner, name="w"):
        return functools.partial(setattr, owner, name)

    yield "method", model.predict, setter(model)
    yield "callable", model, setter(model)
    yield "super", child.predict, setter(child)
    yield "cell", lambda x: x * cell, rebind
    yield "tree", lambda x: x * tree[0].second.w, rebind
    yield "global", reads_the_table, lambda new: globals().update(TABLE=new)
    yield "helper", lambda x: reads_the_table(x), lambda new: globals().update(TABLE=new)
    yield "inner jit", lambda x, f=ctp.jit(model.scaled): f(x), setter(model)  # noqa: B008
    yield "module", lambda x: x * settings.w, setter(settings)
    yield "property", lambda x: x * slotted.w, setter(slotted, "hidden")
    yield "argument", lambda x: through(thawed, x), setter(thawed)
    yield "partial", functools.partial(through, thawed), setter(thawed)
    yield "getattr", lambda x: x * getattr(thawed, chr(119)), setter(thawed)
    yield "loop", lambda x: [x * layer.w for layer in layers][-1], setter(layers[0])
    yield "item", lambda x: x * table["w"], lambda new: table.update(w=new)


def test_a_change_is_seen(library):
    x = ctp.tensor(library, [1.0, 2.0], dtype="float32")
    for first, second in [(x * 0 + 2, x * 0 + 3), (2.0, 3.0)]:
        for name, function, replace in ways(first):
            replace(first)
            compiled = jit(function)
            assert compiled(x).tolist() == [2, 4], name
            replace(second)
            assert compiled(x).tolist() == [3, 6], name


def test_a_new_array_of_the_same_shape_needs_no_new_trace(library):
    x = ctp.tensor(library, [1.0, 2.0], dtype="float32")
    for name, function, replace in ways(x):
        traces = []
        compiled = jit(lambda x, f=function, traces=traces: traces.append(1) or f(x))
        for n in range(3):
            replace(x * 0 + n)
            assert compiled(x).tolist() == [n, 2 * n], name
        assert len(traces) == 1, name
        replace(x[:1] * 5)
        assert compiled(x).tolist() == [5, 10], name


def test_classes_containers_and_functions(library):
    class Local(Model):
        def predict(self, x):
            return activation(x * self.w * weights[0]) + len(names) + self.shift + many[-1]

    activation, weights, names, many = abs, [1], {"a"}, [0.0] * 100
    model, x = Local(-2), ctp.tensor(library, 1.0)
    compiled = jit(model.predict)
    changes = [
        lambda: setattr(Local, "shift", 10),
        lambda: setattr(model, "shift", 20),
        lambda: weights.insert(0, 3),
        lambda: names.add("b"),
        lambda: many.__setitem__(-1, 0.5),
    ]
    for change in [lambda: None, *changes]:
        change()
        assert float(compiled(x)) == model.predict(1.0)
    activation = lambda x: x  # noqa: E731
    assert float(compiled(x)) == model.predict(1.0) == 16.5


def test_what_a_function_that_is_an_argument_reads(library):
    model, x = Model(2.0), ctp.tensor(library, 1.0)
    compiled, function = jit(lambda f, x: f(x)), lambda x: model.scaled(x)
    assert float(compiled(function, x)) == 2
    model.w = 3.0
    assert float(compiled(function, x)) == 3


def test_an_array_whose_value_is_read_is_a_constant_that_is_watched(library):
    model, x = Model(ctp.tensor(library, [2.0])), ctp.tensor(library, 1.0)
    compiled = jit(lambda x: x * model.w.tolist()[0])
    assert float(compiled(x)) == 2
    model.w = model.w + 1
    assert float(compiled(x)) == 3
    model.w += 1
    assert float(compiled(x)) == 4


def test_a_write_in_place_is_seen(library):
    import pandas as pd

    x, host, frame = ctp.tensor(library, [1.0]), np.ones(1), pd.DataFrame({"a": [1.0]})
    model = Model(x * 2)
    own = jit(model.scaled)
    foreign = jit(lambda x: x * float(np.sum(host)) * float(frame["a"].sum()))
    assert (own(x).tolist(), foreign(x).tolist()) == ([2], [1])
    model.w += 1
    host[0] = 5
    assert (own(x).tolist(), foreign(x).tolist()) == ([3], [5])
    frame.loc[0, "a"] = 2
    assert foreign(x).tolist() == [10]


def test_what_is_not_read_and_what_the_function_changes_cause_no_trace(library):
    config, model, x = {"rate": 2.0, "step": 0}, Model(1.0), ctp.tensor(library, [1.0, 2.0])
    model.calls = 0

    def function(x):
        model.calls += 1
        return model.predict(x) * config["rate"]

    compiled = jit(function)
    for step in range(5):
        config["step"] = model.history = step
        config["rate"] = float("2")  # Another object, of the same value.
        assert (compiled(x).tolist(), compiled(x[:1]).tolist()) == ([2, 4], [2])
    assert len(model.traces) == model.calls == 2


def test_two_settings_in_turn_are_both_kept(library):
    model, x = Model(1.0), ctp.tensor(library, 1.0)
    compiled = jit(model.predict)
    for model.w in (2.0, 3.0, 2.0, 3.0):
        assert float(compiled(x)) == model.w
    assert len(model.traces) == 2


@needs("jax")
def test_the_warning_names_what_keeps_changing():
    model, x = Model(0.0), ctp.tensor("jax", 1.0)
    compiled = ctp.jit(model.predict)
    with pytest.warns(RuntimeWarning, match="it reads w, which keeps changing"):
        for model.w in range(13):
            compiled(x)


@pytest.mark.parametrize("library", each("jax", "torch", "mlx"))
def test_a_function_that_stores_an_array_leaves_no_tracer(library):
    x = ctp.tensor(library, [1.0, 2.0])
    model = Model(x * 1)

    def rebinding(x):
        model.w = model.w + x
        return model.w

    def in_place(x):
        model.w += x
        return model.w

    for function, start in ((rebinding, 1), (in_place, 3)):
        compiled = ctp.jit(function)
        assert [compiled(x).tolist()[0] for _ in range(2)] == [start + 1, start + 2]
        assert model.w.tolist() == [start + 2, 2 * start + 4]


def test_other_threads_see_the_users_own_arrays_and_old_ones_are_let_go(library):
    x = ctp.tensor(library, [1.0, 2.0])
    model, seen = Model(ctp.evaluate(x * 2)), []
    look = functools.partial(eval, "seen.append(model.w.tolist())", {})
    shared = weakref.WeakValueDictionary(model=model)

    def function(x):
        names = {"seen": seen, "model": weakref.WeakValueDictionary.get(shared, "model")}
        thread = threading.Thread(target=look, args=(names,))
        thread.start(), thread.join()
        return model.scaled(x)

    compiled = jit(function)
    assert compiled(x).tolist() == [2, 8]
    assert seen == [[2, 4]]
    old, model.w = weakref.ref(model.w), x * 3
    assert compiled(x).tolist() == [3, 12]
    gc.collect()
    assert old() is None


@needs("torch")
def test_a_pytorch_module():
    import torch

    net = torch.nn.Sequential(torch.nn.Linear(2, 1, bias=False), torch.nn.Dropout(1.0)).eval()
    traces, x = [], torch.ones(2)
    compiled = ctp.jit(lambda x: traces.append(1) or net(x))
    for n in (1.0, 2.0):
        net[0].weight = torch.nn.Parameter(torch.full((1, 2), n))
        (value := compiled(x)).sum().backward()
        assert (value.tolist(), net[0].weight.grad.tolist()) == ([2 * n], [[1, 1]])
    assert len(traces) == 1
    net.train()
    assert compiled(x).tolist() == [0]


@needs("mlx")
def test_an_mlx_module():
    import mlx.core as mx
    import mlx.nn

    net, traces = mlx.nn.Sequential(mlx.nn.Linear(2, 1, bias=False)), []
    compiled = ctp.jit(lambda x: traces.append(1) or net(x))
    for n in (1.0, 2.0):
        net.update({"layers": [{"weight": mx.full((1, 2), n)}]})
        assert compiled(mx.ones(2)).tolist() == [2 * n]
    assert len(traces) == 1


@pytest.mark.parametrize("seed", [None, np.random.default_rng(0)], ids=["None", "NumPy's"])
def test_a_generator_with_a_fresh_seed_gives_fresh_numbers(xp, seed):
    def draw(x):
        return x + ctp.random.Generator(xp, seed).uniform(2)

    x, compiled = ctp.tensor(xp, [[0.0, 0.0]] * 2, dtype="float32"), ctp.jit(draw)
    for rows in (
        xp.stack([compiled(x[0, :]), compiled(x[0, :])]),
        ctp.vmap(draw)(x),
        ctp.scan(lambda state, x: (state, draw(x)), x, x)[1],
    ):
        assert len(set(ctp.to_array(rows).ravel().tolist())) == 4
