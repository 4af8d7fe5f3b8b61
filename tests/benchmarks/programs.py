"""Whole programs, written once: eager, under `ctp.jit`, and under autoray's `autojit`."""

import importlib
import math
import time
from contextlib import suppress
from functools import partial

import autoray
import numpy as np
from timing import Row, race

import ctp


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def adam(xp, w, g, m, v):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return w - 0.01 * m / (xp.sqrt(v) + 1e-8), m, v


def stencil(xp, u):
    for _ in range(3):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u = u[1:-1, 1:-1] + 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


def distances(xp, x, y):
    differences = x[:, None, :] - y[None, :, :]
    return xp.sqrt(xp.sum(differences * differences, axis=-1))


def e_step(xp, x, means, variances):
    deviations = x[:, None, :] - means
    logs = -0.5 * xp.sum(
        deviations * deviations / variances + xp.log(2 * math.pi * variances), axis=-1
    )
    weights = xp.exp(logs - xp.max(logs, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True)


def gradient_step(xp, w, x, y):
    def loss(w, x, y):
        z = x @ w
        return ctp.namespace(z).mean(ctp.namespace(z).logaddexp(z, 0.0) - y * z)

    if ctp.namespace(w) is ctp.namespace("numpy"):  # By hand, as a user of NumPy would.
        return w - 0.1 * (x.T @ (1 / (1 + xp.exp(-(x @ w))) - y)) / x.shape[0]
    return w - 0.1 * ctp.grad(loss)(w, x, y)


def integrator(xp, position, velocity):
    """Ten steps of Van der Pol's oscillator, for many starting points."""
    for _ in range(10):
        force = (1 - position * position) * velocity - position
        velocity = velocity + 0.01 * force
        position = position + 0.01 * velocity
    return position, velocity


PROGRAMS = {
    gelu: [(2_000_000,)],
    adam: [(1_000_000,)] * 4,
    stencil: [(1200, 1200)],
    distances: [(1000, 8), (500, 8)],
    e_step: [(20_000, 16), (8, 16), (8, 16)],
    gradient_step: [(32,), (50_000, 32), (50_000,)],
    integrator: [(200_000,)] * 2,
}


def compiled(backend):
    """Each program is first checked against its eager result. NumPy borrows JAX's compiler."""
    rng = np.random.default_rng(0)
    for program, shapes in PROGRAMS.items():
        arrays = ctp.to_backend(
            [rng.random(s, "float32") + 0.1 for s in shapes], backend, copy=True
        )

        def eager(*arrays, program=program):
            return program(ctp.namespace(*arrays), *arrays)

        variants = {"eager": eager, "ctp.jit": ctp.jit(eager, engine="jax")}
        start = time.perf_counter()
        result = ctp.evaluate(variants["ctp.jit"](*arrays))
        yield Row(
            "compile", backend, program.__name__, "first call", time.perf_counter() - start, 1.0
        )
        expected = ctp.to_backend(eager(*arrays), "numpy")
        np.testing.assert_allclose(ctp.to_backend(result, "numpy"), expected, rtol=1e-3, atol=1e-4)
        # autoray traces its own functions, and has neither a gradient nor a compiler for MLX.
        with suppress(Exception):
            lazy = autoray.autojit(
                lambda *a, p=program: p(autoray.numpy, *a),
                backend="jax" if backend == "numpy" else None,
            )
            np.testing.assert_allclose(ctp.to_backend(lazy(*arrays), "numpy"), expected, 1e-3, 1e-4)
            variants["autojit"] = lazy
        if backend == "mlx":  # To show how much of its target MLX's compiler can reach at all.
            variants["mx.compile"] = bare_compiler(backend)(
                partial(program, ctp.namespace(backend))
            )
        calls = {name: lambda f=f, a=arrays: ctp.evaluate(f(*a)) for name, f in variants.items()}
        yield from race("programs", backend, program.__name__, calls, rounds=15)


def bare_compiler(backend):
    module, name = {
        "torch": ("torch", "compile"),
        "jax": ("jax", "jit"),
        "mlx": ("mlx.core", "compile"),
    }[backend]
    return getattr(importlib.import_module(module), name)


def warm_call(backend):
    def function(x, y):
        return x * y + x

    x = ctp.tensor(backend, np.ones((4, 4), "float32"), order="c")
    names = {
        "bare": bare_compiler(backend)(function),
        "ours": ctp.jit(function),
    }
    variants = {"bare": "bare(x, y)", "ctp.jit": "ours(x, y)"}
    yield from race("warm call", backend, "x * y + x", variants, names | {"x": x, "y": x + 1})

    # The same arrays, as arguments and as what a method reads by name.
    model = Model(x + 1, x + 2)
    names = {"passed": ctp.jit(affine), "read": ctp.jit(model.predict), "x": x, **vars(model)}
    variants = {"arguments": "passed(x, w, b)", "attributes": "read(x)"}
    yield from race("named values", backend, "a method", variants, names)


def affine(x, w, b):
    return x * w + b


class Model:
    def __init__(self, w, b):
        self.w, self.b, self.is_fitted = w, b, True

    def predict(self, x):
        return affine(x, self.w, self.b) if self.is_fitted else None
