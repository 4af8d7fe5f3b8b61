"""ctp inside compilers and autodiff. Warnings are errors."""

import numpy as np
import pytest
from helpers import before, each, needs, python

import ctp
from ctp_conformance import assert_close

pytestmark = pytest.mark.slow

PROGRAM = """
import numpy as np, ctp

def program(x):
    xp = ctp.namespace(x, 2.0, None)
    assert ctp.supports(xp, "linalg.solve") and ctp.namespace(ctp.backend_of(x)) is xp
    ctp.require_capabilities(ctp.backend_of(x).name, ["sort"])
    assert isinstance(x, ctp.Tensor) and ctp.dtype(x) == "float32"
    assert (ctp.shape(x), ctp.rank(x), ctp.size(x)) == ((2, 3), 2, 6)
    y = ctp.add(1, ctp.mul(ctp.copy(x), 0.5))
    y = ctp.mm(ctp.transpose(y), ctp.slice(x, [("range", None, None, -1), slice(0, 3)]))
    y = ctp.add(ctp.reshape(y, (-1, 3)), ctp.as_dtype(ctp.tensor(xp, [1, 2, 3]), "float32"))
    y = ctp.slice(ctp.transpose(y, (1, 0)), [("all",), ("range", 0, None, 1)])
    y = ctp.add(ctp.mul(y, ctp.tensor(xp, [[1], [1], [2]], dtype="int8")), ctp.tensor(xp, [0.5]))
    y = y + xp.ones(3, dtype=x.dtype, device=ctp.device(x)) * xp.finfo(x.dtype).eps
    y = xp.cumulative_sum(xp.clip(y, 0.5, 30.0), axis=1, include_initial=True)
    y = xp.where(y > 3, xp.maximum(y, 4.0), xp.sign(y)) + xp.hypot(y, 2.0) + xp.remainder(y, 7.0)
    y = xp.take_along_axis(y, xp.argsort(y, axis=0, descending=True), axis=0)
    z = xp.expm1(xp.astype(y / 100, xp.complex64) * 1j)
    spread = xp.sum(xp.std(y, axis=0, correction=0.5))
    return spread + xp.linalg.vector_norm(xp.real(z)) + xp.vecdot(y[0], y[1]) / 99

values = np.float32([[0.3, 1.1, 2.2], [1.7, 0.6, 2.9]])

def check(value, gradient=None):
    # The same program on NumPy, and its central differences.
    np.testing.assert_allclose(ctp.to_array(value), program(values), rtol=1e-4)
    if gradient is not None:
        steps = 0.002 * np.eye(6, dtype="float32").reshape(6, 2, 3)
        slopes = [(program(values + h) - program(values - h)) / 0.004 for h in steps]
        np.testing.assert_allclose(ctp.to_array(gradient).ravel(), slopes, rtol=0.02, atol=0.05)
"""

JAX = "import jax; x = jax.numpy.asarray(values)\n"
MLX = "import mlx.core as mx; x = mx.array(values)\n"
TORCH = """
import warnings
with warnings.catch_warnings():  # PyTorch warns about itself as its compiler loads.
    warnings.simplefilter("ignore")
    import torch, torch._dynamo
    torch.compile(torch.sin, backend="aot_eager")(torch.ones(1))
x = torch.nn.Parameter(torch.tensor(values))
"""


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=name, marks=needs(name.partition(".")[0]))
        for name, code in {
            "jax.jit": JAX + "check(*jax.jit(jax.value_and_grad(program))(x))",
            "jax.vmap": JAX + "check(jax.vmap(program)(x[None])[0])",
            "mlx.compile": MLX + "check(mx.compile(program)(x))",
            "mlx.grad": MLX + "check(*mx.value_and_grad(program)(x))",
            "mlx.vmap": MLX + "check(mx.vmap(program)(x[None])[0])",
            "torch.vmap": TORCH + "check(torch.vmap(program)(x[None])[0])",
            "torch.compile": TORCH
            + """
compiled = torch.compile(program, fullgraph=True, backend="aot_eager")
value = compiled(x)
value.backward()
check(value, x.grad)
check(compiled(x.detach()))
""",
        }.items()
    ],
)
def test_a_program_traces_from_a_cold_process(code):
    program = PROGRAM
    if "torch.compile(program" in code and before("torch", "2.13"):  # It cannot trace `ctp.tensor`.
        program = program.replace("ctp.tensor(xp, ", "xp.asarray(").replace(
            'dtype="int8"', "dtype=xp.int8"
        )
    python(program + code)


@needs("torch")
def test_every_function_traces_in_torch_compile():
    import warnings

    import torch

    from ctp._evidence import probing
    from ctp._evidence.manifest import FUNCTIONS

    backend = ctp.find_backend("torch")
    # The first have shapes that depend on data; the last two leave the graph by their nature.
    untraceable = ("nonzero", "unique_", "from_dlpack", "__array_namespace_info__")
    problems = []
    for name, operation in FUNCTIONS.items():
        if not name.startswith(untraceable):
            dtype = probing.usual_dtype(backend, name)
            args, kwargs = probing.arguments(backend, operation.sample_for(dtype), dtype)
            function = operation.function(backend._xp)
            torch.compiler.reset()
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                warnings.simplefilter("ignore", DeprecationWarning)
                try:
                    torch.compile(lambda f, a, k: f(*a, **k), fullgraph=True, backend="eager")(
                        function, args, kwargs
                    )
                except Exception as error:
                    problems.append((name, str(error)[:200]))
            problems += [(name, str(warning.message)[:200]) for warning in caught]
    assert problems == []


@pytest.mark.parametrize("library", each("jax", "mlx"))
def test_every_function_traces_in_the_lazy_compilers(library):
    from ctp._evidence import probing
    from ctp._evidence.manifest import FUNCTIONS

    backend = ctp.find_backend(library)
    if library == "jax":
        from jax import eval_shape as trace
    else:
        import mlx.core as mx

        def trace(function, *arrays):
            mx.compile(function)(*arrays)

    for name, operation in FUNCTIONS.items():
        if not name.startswith(("nonzero", "unique_")) and operation.result != "python":
            dtype = probing.usual_dtype(backend, name)
            args, kwargs = probing.arguments(backend, operation.sample_for(dtype), dtype)
            places = [i for i, x in enumerate(args) if isinstance(x, ctp.Tensor)]

            def traced(
                *arrays, operation=operation, args=args, kwargs=kwargs, places=places, dtype=dtype
            ):
                given = dict(enumerate(args)) | dict(zip(places, arrays, strict=True))
                result = probing.call(backend, operation, dtype, list(given.values()), kwargs)
                return list(result) if isinstance(result, tuple) else result

            trace(traced, *(args[i] for i in places))


def gradient(library, function, values):
    x = ctp.tensor(library, values.astype("float32"))
    if library == "torch":
        from torch.func import grad
    elif library == "jax":
        from jax import grad
    else:
        from mlx.core import grad
    return grad(function)(x)


def complex_function(name):
    def function(xp, x):
        z = getattr(xp, name)(x[0] / 4 + 1j * x[1] / 4)
        return xp.real(z) + 2 * xp.imag(z)

    return function


COMPOSED = {
    "copysign": lambda xp, x: xp.copysign(x[0], x[1]),
    "cross": lambda xp, x: xp.linalg.cross(x[0], x[1]),
    "cumulative_sum": lambda xp, x: xp.cumulative_sum(xp.tile(x[0], (101,)))[::50],
    "diff": lambda xp, x: xp.diff(x, n=2, prepend=x),
    "exp": lambda xp, x: xp.exp(x),
    "hypot": lambda xp, x: xp.hypot(x[0], x[1]),
    "hypot of equals": lambda xp, x: xp.hypot(x[0], x[0]),
    "matrix_norm": lambda xp, x: xp.linalg.matrix_norm(x) + xp.linalg.matrix_norm(x, ord=1),
    "matrix_power": lambda xp, x: xp.linalg.matrix_power(x[:, :2], 3),
    "mean": lambda xp, x: xp.mean(xp.tile(x, (200, 1)) ** 2, axis=0),
    "remainder": lambda xp, x: xp.remainder(x[0], x[1]),
    "sort": lambda xp, x: xp.sort(x, descending=True),
    "std": lambda xp, x: xp.std(x, axis=1, correction=0.5),
    "take": lambda xp, x: xp.take(x, xp.asarray([2, -1, 0]), axis=1),
    "tensordot": lambda xp, x: xp.tensordot(x, x, axes=((0,), (0,))),
    "trace": lambda xp, x: xp.linalg.trace(x * x, offset=1),
    "vecdot": lambda xp, x: xp.vecdot(x, x[0]),
    "vector_norm": lambda xp, x: xp.linalg.vector_norm(x, axis=0, ord=3),
    **{name: complex_function(name) for name in ("expm1", "log1p", "tanh")},
    "expm1 at zero": lambda xp, x: xp.real(
        xp.expm1((x - xp.asarray(POINT.tolist(), dtype=x.dtype)) * (1 + 0j))
    ),
}
POINT = np.array([[0.5, -1.25, 2.0], [1.75, 0.75, -0.875]])


@pytest.mark.parametrize("name", COMPOSED)
@pytest.mark.parametrize("library", each("torch", "jax", "mlx"))
def test_gradients_of_composed_functions(library, name):
    import array_api_compat.numpy as oracle

    def loss(xp, x):
        result = xp.reshape(COMPOSED[name](xp, x), (-1,))
        return xp.sum(result * xp.arange(1, result.shape[0] + 1, dtype=result.dtype))

    steps = 1e-6 * np.eye(6).reshape(6, 2, 3)
    slopes = [(loss(oracle, POINT + h) - loss(oracle, POINT - h)) / 2e-6 for h in steps]
    found = gradient(library, lambda x: loss(ctp.namespace(x), x), POINT)
    assert_close(found, np.reshape(slopes, (2, 3)), rtol=1e-3, atol=1e-4)
