"""Derivatives, loops, sparse products and distances, beside what a user would write without ctp."""

from functools import partial
from importlib import import_module
from operator import matmul

import numpy as np
from libraries import forcing
from timing import race

import ctp

RANDOM = np.random.default_rng(0)


def compare(section, backend, case, variants, rtol=1e-3):
    """Check that the variants agree, and then time them."""
    force = forcing(backend) or (lambda x: x)
    first, *others = (ctp.to_array(function()) for function in variants.values())
    for other in others:
        np.testing.assert_allclose(other, first, rtol=rtol, atol=rtol * np.abs(first).max())

    def finished(function):
        return lambda: force(result) if not isinstance(result := function(), np.ndarray) else None

    timed = {name: finished(function) for name, function in variants.items()}
    return race(section, backend, case, timed, rounds=9)


def normal(backend, *shape, dtype="float32"):
    return ctp.to_backend(RANDOM.normal(size=shape).astype(dtype), backend, copy=True)


def own_derivatives(backend):
    """Return the library's module and compiler, and its ways to a tall Jacobian and a Hessian."""
    if backend == "jax":
        jax = import_module("jax")
        return jax.numpy, jax.jit, jax.jacfwd, jax.hessian
    if backend == "torch":
        torch = import_module("torch")
        return torch, torch.compile, torch.func.jacfwd, torch.func.hessian
    mx = import_module("mlx.core")

    def forward(f):
        return lambda x: mx.vmap(lambda t: mx.jvp(f, [x], [t])[1][0], out_axes=1)(mx.eye(x.size))

    return mx, mx.compile, forward, lambda f: forward(mx.grad(f))


def derivatives(backend):
    xp, (lib, jit, jacobian, hessian) = ctp.namespace(backend), own_derivatives(backend)
    t, X, p, w = (
        normal(backend, 2000),
        normal(backend, 2000, 50),
        *(normal(backend, n) for n in (4, 50)),
    )

    def residuals(xp):
        return lambda p: p[0] * xp.exp(p[1] * t / 4) + p[2] * xp.sin(p[3] * t)

    def loss(xp):
        return lambda w: xp.sum(xp.log1p(xp.exp(X @ w / 8)))

    for case, own, ours, f, x in [
        ("jacobian", jacobian, ctp.jacobian, residuals, p),
        ("hessian", hessian, ctp.hessian, loss, w),
    ]:
        variants = {"native": partial(jit(own(f(lib))), x), "ctp": partial(ctp.jit(ours(f(xp))), x)}
        yield from compare("derivatives", backend, case, variants)
    ruled = ctp.custom_derivative(xp.sin, jvp=lambda tangents, _, x: tangents[0] * xp.cos(x))
    x = normal(backend, 10**6)
    variants = {"native": partial(xp.sin, x), "ctp": partial(ruled, x)}
    yield from compare("derivatives", backend, "a rule of the user's", variants)
    variants = {"native": partial(lib.tanh, x), "ctp": partial(xp.tanh, x)}
    yield from compare("derivatives", backend, "a rule of ctp's", variants)


def forward_filter(backend, states=8, steps=3000):
    """The chance of each hidden state, given the observations so far."""
    xp = ctp.namespace(backend)
    moves, seen = (ctp.special.softmax(normal(backend, n, states), axis=1) for n in (states, steps))
    start = xp.full((states,), 1 / states, dtype=xp.float32)

    def step(belief, likelihood):
        belief = (belief @ moves) * likelihood
        belief = belief / xp.sum(belief)
        return belief, belief

    def loop():
        belief, beliefs = start, []
        for likelihood in seen:
            belief, output = step(belief, likelihood)
            beliefs.append(output)
        return xp.stack(beliefs)

    def combine(earlier, later):
        product = earlier @ later
        return product / xp.sum(product, axis=(-2, -1), keepdims=True)

    def associative():
        beliefs = start @ ctp.associative_scan(combine, moves * seen[:, None, :])
        return beliefs / xp.sum(beliefs, axis=1, keepdims=True)

    variants = {"loop": loop, "scan": lambda: ctp.scan(step, start, seen)[1]}
    return compare("filter", backend, "8 x 3000", variants | {"associative_scan": associative})


def running_maximum(backend):
    x = normal(backend, 10**6)
    own = {
        "numpy": lambda: np.maximum.accumulate(x),
        "torch": lambda: x.cummax(0).values,
        "jax": lambda: import_module("jax").lax.cummax(x),
        "mlx": lambda: x.cummax(0),
    }
    variants = {"native": own[backend], "ctp": partial(ctp.extra.cumulative_max, x)}
    return compare("running", backend, "cumulative_max", variants)


def sparse_products(backend, side=50_000, count=10**6):
    shape, density = (side, side), count / side**2
    own = import_module("scipy.sparse").random_array(shape, density=density, dtype="float32", rng=0)
    own = own.tocsr()
    A = ctp.sparse.asmatrix(own, backend)
    if backend == "torch":
        parts = ctp.to_backend((own.indptr, own.indices, own.data), backend)
        own = import_module("torch").sparse_csr_tensor(*parts, shape)
    elif backend == "jax":
        own = import_module("jax.experimental.sparse").BCOO.from_scipy_sparse(own)
    for case, x in [("vector", normal(backend, side)), ("16 columns", normal(backend, side, 16))]:
        variants = {"native": partial(matmul, own, x), "ctp": partial(matmul, A, x)}
        yield from compare("sparse", backend, case, variants)


def distances(backend):
    from sklearn.metrics.pairwise import euclidean_distances

    for dtype in ("float32", "float64") if backend in ("numpy", "torch") else ("float32",):
        x, y = (normal(backend, n, 32, dtype=dtype) for n in (1000, 5000))
        peer = partial(euclidean_distances, *ctp.to_backend((x, y), "numpy"))
        variants = {"scikit-learn": peer, "ctp": partial(ctp.extra.cdist, x, y)}
        yield from compare("distances", backend, dtype, variants)
