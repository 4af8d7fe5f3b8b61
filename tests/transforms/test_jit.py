"""`ctp.jit`. Warnings are errors here."""

import dataclasses
import enum
import functools
import gc
import math
import pickle
import shutil
import warnings
import weakref
from collections import namedtuple

import numpy as np
import pytest
from helpers import assert_same, each, in_threads, name_of, needs, python

import ctp
from ctp._transforms import compiling
from ctp_conformance import assert_close

TRACING = ("torch", "jax", "mlx")
Pair = namedtuple("Pair", "first second")


def make(xp, values, dtype="float32"):
    return ctp.tensor(xp, values, dtype=dtype)


@ctp.jit
def tail(x: ctp.Tensor, start: int = 1) -> ctp.Tensor:
    """Slices need no kernel, so they compile quickly."""
    return x[start:]


def head(x):
    return x[:1]


@pytest.mark.slow_on("torch", "mlx")
def test_trees_of_arrays_are_traced_once_and_the_rest_is_constant(xp):
    calls = []

    @ctp.jit
    def function(tree, power, *, scale):
        calls.append(power)
        a, (b, label) = tree["a"], tree["pair"]
        return [
            Pair(ctp.namespace(a).sum(a**power) * scale, label),
            {"b": b, "n": a.shape[0]},
            None,
        ]

    for values in ([1.0, 2.0], [3.0, 4.0]):
        x = make(xp, values)
        (total, label), rest, nothing = function(
            {"a": x, "pair": Pair(x, "l")}, 2, scale=make(xp, 2)
        )
        assert_same(total, np.float32(2 * sum(v**2 for v in values)))
        assert (label, rest["n"], nothing, ctp.to_array(rest["b"]).tolist()) == (
            "l",
            2,
            None,
            values,
        )
        assert ctp.namespace(total) is xp
    assert len(calls) == (1 if name_of(xp) in TRACING else 2)


def test_an_array_that_is_passed_twice_is_still_two_arguments(xp):
    x, y, second = make(xp, [1, 2]), make(xp, [3, 4]), ctp.jit(lambda a, b: (a[1:], b[1:]))
    second(x, x)
    assert [ctp.to_array(v).tolist() for v in second(x, y)] == [[2], [4]]


def test_one_function_serves_each_backend_and_layout():
    flat = ctp.jit(lambda x: ctp.reshape(x, (-1,))[:2])
    for backend in ctp.available_backends():
        x = make(backend, [[1, 2], [3, 4]])
        assert_same(flat(x), np.float32([1, 2]))
        assert_same(flat(x.T), np.float32([1, 3]))


@pytest.mark.slow_on("torch", "mlx")
def test_a_draw_inside_is_the_generators(xp):
    drawn = ctp.jit(lambda x: (x[1:], ctp.random.Generator(xp, 0).uniform(3)))(make(xp, [1, 2]))
    assert_same(drawn[1], ctp.random.Generator("numpy", 0).uniform(3))


@dataclasses.dataclass(frozen=True)
class Frozen:
    alpha: object

    @ctp.jit
    def method(self, x):
        return x[self.alpha :]


@dataclasses.dataclass
class Thawed:
    alpha: int

    def __hash__(self):
        return 0

    def method(self):
        return self.alpha


def test_constants_that_are_equal_but_differ_are_told_apart(xp):
    identity, x = ctp.jit(lambda x, constant: (x, constant)), make(xp, [1])
    for constant in (1, True, 1.0, 0.0, -0.0, Frozen(1), Frozen(1.0), (1,), "1"):
        assert repr(identity(x, constant)[1]) == repr(constant)
    assert_same(Frozen(1).method(make(xp, [1, 2])), np.float32([2]))


def test_what_may_be_a_constant(xp):
    constants = [None, 2**70, math.nan, 1j, "a", b"a", range(3), slice(1), frozenset({1}), ...]
    constants += [
        xp.float32,
        np.dtype("int8"),
        float,
        enum.Enum("E", "a").a,
        np.float32(2),
        np.True_,
    ]
    constants += [xp, ctp.find_backend(xp), xp.exp, np.add, math.sqrt, head, tail, ctp.grad(head)]
    constants += [functools.partial(head), functools.cache(head), Frozen((1, Frozen("a"))).method]
    x = make(xp, [1, 2])
    assert_same(ctp.jit(lambda x, *constants: x[1:])(x, ctp.device(x), *constants), np.float32([2]))


@pytest.mark.parametrize(
    "mutable",
    [
        *(object(), {1}, bytearray(1), Thawed(1).method, [].append),
        *(Frozen({1}), Frozen(np.ones(1)).method, Thawed({1}), functools.partial(head, [])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_mutable_argument_is_refused_on_every_backend(xp, mutable):
    with pytest.raises(TypeError, match="frozen dataclasses") as caught:
        ctp.jit(lambda x, options: x)(make(xp, [1]), options={"a": [mutable]})
    assert isinstance(caught.value, ctp.Error)


def test_bad_input():
    with pytest.raises(ctp.Error, match="engine= is 'jax', 'torch' or None"):
        ctp.jit(engine="mlx")
    with pytest.raises(TypeError, match="Expected a function"):
        ctp.jit(3)
    with pytest.raises(ctp.BackendError, match="both numpy and dask"):
        tail(np.ones(1), make("dask", 1))
    itself = []
    itself.append(itself)
    with pytest.raises(ctp.ShapeError, match="nested"):
        tail(itself)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x if x[0] > 0 else -x,
        lambda x: x * float(x[0]),
        lambda x: x[: int(x[0])],
        lambda x: x * x[0].item(),
        lambda x: x.tolist(),
        lambda x: ctp.to_array(x),
        lambda x: ctp.to_backend(x, "dask"),
        lambda x: ctp.namespace(x).unique_values(x),
        lambda x: ctp.namespace(x).nonzero(x),
    ],
)
@pytest.mark.parametrize("transform", [ctp.jit, ctp.vmap])
@pytest.mark.parametrize("library", each(*TRACING))
def test_reading_a_value_is_one_clear_error(library, transform, read):
    x = make(library, [1, 2] if transform is ctp.jit else [[1, 2]])
    with pytest.raises(
        ctp.Error, match=f"value was read inside ctp.{transform.__name__}.*xp.where"
    ):
        transform(read)(x)


@pytest.mark.parametrize("library", each(*TRACING))
def test_it_can_be_switched_off(library, monkeypatch):
    monkeypatch.setenv("CTP_JIT", "off")
    assert ctp.jit(lambda x: float(x))(make(library, 2)) == 2
    assert float(ctp.scan(lambda s, _: (s * float(s), None), make(library, 2), length=2)[0]) == 16
    assert ctp.jit(type, engine="jax")(np.ones(1)) is np.ndarray
    monkeypatch.setenv("CTP_JIT", "perhaps")
    with pytest.raises(ctp.Error, match="CTP_JIT='perhaps'"):
        tail(make(library, [1]))


@needs("mlx")
def test_the_cache_is_bounded_holds_no_arrays_and_warns_once():
    traces = []
    function, x = ctp.jit(lambda x, n: traces.append(n) or x[1:]), make("mlx", [1, 2])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for n in range(1, 200):
            function(x, 0), function(x, n)
    assert [(w.category, w.filename) for w in caught] == [(RuntimeWarning, __file__)]
    assert "keeps recompiling" in str(caught[0].message)
    assert len(function._cache) == compiling.CACHE_SIZE
    assert traces.count(0) == 1


@pytest.mark.parametrize("library", each(*TRACING))
def test_it_keeps_no_argument_alive(library):
    function, x = ctp.jit(lambda x: x[1:]), make(library, [1, 2, 3])
    function(x)
    x = weakref.ref(x)
    gc.collect()
    assert x() is None


@pytest.mark.parametrize("library", each(*TRACING))
def test_it_is_thread_safe(library):
    function = ctp.jit(lambda x, start: (x[start:], start))

    def work(i):
        results = [function(make(library, [i, 1, 2, 3]), start % 3) for start in range(i, i + 30)]
        return all(ctp.to_array(x).tolist() == [i, 1, 2, 3][start:] for x, start in results)

    assert all(in_threads(work, 4))


def test_it_keeps_its_name_and_pickles():
    assert (tail.__name__, tail.__annotations__["start"]) == ("tail", int)
    assert tail.__doc__.startswith("Slices need")
    assert pickle.loads(pickle.dumps(tail)) is tail
    for function in (ctp.jit(head), ctp.jit(engine="jax")(head), ctp.vmap(tail), ctp.grad(head)):
        stored = pickle.dumps(function)
        assert b"ctp._" not in stored
        assert repr(pickle.loads(stored)) == repr(function)
    assert pickle.loads(pickle.dumps(ctp.jit(head)))(np.arange(3)).tolist() == [0]


@pytest.mark.parametrize("library", each("torch", "mlx"))
@pytest.mark.slow
def test_with_no_cxx_compiler_it_warns_once_and_runs(library, tmp_path):
    assert shutil.which("g++")
    python(
        f"""
        import pytest, ctp
        x = ctp.tensor({library!r}, [1.0, 2.0])
        with pytest.warns(RuntimeWarning, match="runs eagerly") as caught:
            for n in (2, 3):
                assert ctp.jit(lambda x: x * n + 1)(x).tolist() == [n + 1, 2 * n + 1]
        assert len(caught) == 1
        """,
        PATH=tmp_path,
        CXX="no-such-compiler",
        TORCHINDUCTOR_CACHE_DIR=tmp_path,
    )


@pytest.mark.parametrize("engine", each("jax", "torch"))
def test_an_engine_runs_numpy_arrays(engine):
    seen = []

    @ctp.jit(engine=engine)
    def function(x, n, step):
        seen.append(ctp.backend_of(x).name)
        return {"y": x * (1 + step), "same": x, "n": n[0]}

    x, n = np.full(3, 1 + 2.0**-40)[::-1], np.array([2**40])
    x.flags.writeable = False
    for step in (np.float64(2), np.float64(3)):
        result = function(x, n, step)
        for name, expected in [("y", x * (1 + step)), ("same", x), ("n", n[0])]:
            assert type(result[name]) is np.ndarray and result[name].flags.writeable
            assert_same(result[name], expected)
    assert seen == [engine]
    assert ctp.dtype(ctp.tensor(engine, 1.0)) == "float32"
    assert ctp.namespace(x) is ctp.namespace("numpy")
    assert name_of(ctp.namespace(ctp.jit(head, engine=engine)(make("dask", [1])))) == "dask"


@needs("jax")
@pytest.mark.slow
def test_what_ctp_compiles_is_right_where_jaxs_fusions_are_not():
    python(
        """
        import jax, numpy as np, ctp
        rng = np.random.default_rng(0)
        M, x = rng.random((3, 3), "float32"), rng.random((40001, 3), "float32")
        a, b = rng.random((2, 2, 1, 3, 2, 8, 8, 8), "float32")
        xp = ctp.namespace("jax")

        def lengths(M, x):
            return xp.sum(xp.matmul(M, x.T) ** 2, axis=0)

        def scanned(M, x):
            return ctp.scan(lambda s, _: (s, lengths(s, x)), M, length=2)[1][1]

        def looped(M, x):
            state = 0, xp.zeros(40001, dtype=x.dtype)
            return ctp.while_loop(lambda s: s[0] < 2, lambda s: (s[0] + 1, lengths(M, x)), state)[1]

        for f in (ctp.jit(lengths), scanned, looped, ctp.jit(scanned)):
            given = ctp.to_backend((M, x), "jax")
            for result in (
                f(*given),
                jax.vjp(lambda M: f(M, given[1]), given[0])[0],
                ctp.vmap(f, in_axes=(0, None))(given[0][None], given[1])[0],
            ):
                np.testing.assert_allclose(result, ((M @ x.T) ** 2).sum(0), rtol=1e-4)
        product = ctp.jit(lambda a, b: xp.sum(a * b, axis=3), engine="jax")(a, b)
        np.testing.assert_allclose(product, (a * b).sum(3), rtol=1e-5)
        """
    )


@needs("torch")
@pytest.mark.slow
def test_pytorchs_autograd_passes_through_as_it_would_eagerly():
    import torch

    weight = torch.nn.Parameter(torch.tensor(3.0))

    def stopped(x):
        return (x * ctp.stop_gradient(x) * weight).sum()

    def without_grad(x):
        with torch.no_grad():
            constant = x * 1
        return (x * constant * weight).sum()

    for function in (stopped, without_grad):
        x, weight.grad = torch.tensor([1.0, 2.0], requires_grad=True), None
        value = ctp.jit(function)(x)
        value.backward()
        assert_close(x.grad, [3, 6])
        assert (value.item(), weight.grad.item()) == (15, 5)


@needs("torch")
def test_a_module_that_is_thawed_or_converted_later_is_compiled_again():
    import torch

    layer = torch.nn.Linear(2, 1).requires_grad_(False)
    function, x = ctp.jit(lambda x: (layer.weight[0], x[1:])), torch.ones(2)
    assert not function(x)[0].requires_grad
    layer.requires_grad_(True)
    assert function(x)[0].requires_grad
    layer.double()
    assert_same(function(x)[0].detach(), layer.weight.detach().numpy()[0])


@pytest.mark.parametrize("library", each(*TRACING))
def test_keywords_are_told_apart_by_name(library):
    function = ctp.jit(lambda a=None, b=None: a[:1] if b is None else b[1:])
    x = make(library, [1, 2])
    assert [function(**{name: x}).tolist() for name in "aba"] == [[1], [2], [1]]


@pytest.mark.parametrize("library", each(*TRACING))
@pytest.mark.slow_on("torch", "mlx")
def test_compiling_keeps_the_namespaces_corrections(library):
    xp = ctp.namespace(library)

    @ctp.jit
    def function(x, z):
        return xp.sum(x, axis=0), xp.mean(x), xp.std(x[:2] * 1e25), xp.sign(z)

    values = np.full((1_000_000, 2), [0.1, 0.3], "float32")
    results = function(ctp.to_backend(values, xp), make(xp, [3 + 4j], "complex64"))
    for result, expected in zip(results, ([1e5, 3e5], 0.2, 1e24, [0.6 + 0.8j]), strict=True):
        assert_close(result, expected, rtol=1e-5)


@needs("torch")
@pytest.mark.slow
def test_a_bad_index_in_a_compiled_kernel_is_an_error_and_the_process_lives():
    python(
        """
        import pytest, torch, ctp
        xp = ctp.namespace("torch")

        @ctp.jit
        def function(x, i, j, k):
            y = x.clone()
            y[k] = 5
            return xp.take(x, i) * 2 + x[j] + xp.take_along_axis(y, i)

        x, good = torch.tensor([1, 2, 3]), torch.full((100_000,), -1)
        for place in range(3):
            with pytest.raises(IndexError, match="out of (range|bounds)"):
                function(x, *(good + 4 if n == place else good for n in range(3)))
        assert function(x, good, good, good).unique().tolist() == [14]
        assert function(x.float(), good + 4, good, good).isnan().all()
        """
    )


@pytest.mark.parametrize("library", each(*TRACING))
def test_an_array_of_rank_0_is_an_index(library):
    def picks(x, i, rows):
        return x[i], x[:, i], x[i, :, i], x[..., None, i], x[:, rows, i]

    arrays = np.arange(24, dtype="int32").reshape(2, 3, 4), np.array(1, "int32"), np.int32([2, 0])
    results = ctp.jit(picks)(*ctp.to_backend(arrays, library))
    for got, wanted in zip(results, picks(*arrays), strict=True):
        assert_same(got, wanted)
