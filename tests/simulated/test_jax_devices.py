"""JAX on a second CPU device, and as it is lowered for CUDA. This validates no kernel."""

import re
from functools import partial
from types import SimpleNamespace

import pytest
from helpers import python

import ctp
from ctp._evidence import manifest, probing

jax = pytest.importorskip("jax")
xp = ctp.namespace("jax")


@pytest.mark.slow
def test_every_function_stays_on_a_second_device():
    """The guard refuses even explicit moves, as of what was first made on the default device."""
    python(
        """
        import jax
        jax.config.update("jax_num_cpu_devices", 2)
        import ctp
        from ctp._evidence import manifest, probing

        backend, faults = ctp.find_backend("jax:cpu:1"), []
        calls = {"a draw": lambda: ctp.random.Generator(backend, 0).normal(3)}
        for name, operation in manifest.CALLABLES.items():
            if name.startswith("__"):
                continue
            if name in ("extra.median", "extra.quantile") and jax.__version_info__ < (0, 10, 2):
                continue  # It first puts their small table of ranks on the default device.
            dtype = next(d for d in probing.by_preference(name) if "64" not in d or "x" in d)
            args, options = probing.arguments(backend, operation.sample_for(dtype), dtype)
            options.pop("device", None)
            calls[name] = lambda f=operation.function(backend._xp), a=args, o=options: f(*a, **o)
        for name, call in calls.items():
            try:
                with jax.transfer_guard_device_to_device("disallow_explicit"):
                    results = jax.tree.leaves(call())
            except Exception as error:
                faults.append((name, str(error)[:80]))
                continue
            if any(isinstance(x, jax.Array) and x.device != backend.device for x in results):
                faults.append((name, "is on another device"))
        assert faults == [], faults
        """
    )


def precisions(function, *operands):
    text = jax.jit(function).trace(*operands).lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo.(?:dot_general|convolution).*", text)
    return {"HIGHEST" in product for product in products}


def test_every_product_has_full_precision_unless_the_user_asks_for_less():
    backend, coarse, x = ctp.find_backend("jax"), [], xp.ones((4, 4))
    names = [n for n, op in manifest.CALLABLES.items() if op.tier in "CFG" and "fft" not in n]
    for name in names:
        operation = manifest.CALLABLES[name]
        if "float32" in operation.dtypes and not name.startswith(("special.", "linalg.eig")):
            args, options = probing.arguments(backend, operation.sample, "float32")
            if False in precisions(partial(operation.function(xp), *args, **options)):
                coarse.append(name)
    assert coarse == []
    for function in (xp.matmul, ctp.mm, ctp.grad(lambda x, y: xp.sum(xp.matmul(x, y)))):
        assert precisions(function, x, x) == {True}
    with jax.default_matmul_precision("tensorfloat32"):
        assert precisions(xp.matmul, x, x) == {False}
    assert precisions(lambda x: xp.matmul(x, x, precision="default"), x) == {False}


def test_operators_have_full_precision_under_jit():
    function = ctp.jit(lambda x: (x @ x, jax.config.jax_default_matmul_precision))
    assert function(xp.ones((2, 2)))[1] == "highest"
    with jax.default_matmul_precision("bfloat16"):
        assert function(xp.ones((2, 2)))[1] == "bfloat16"


def test_a_gpu_has_the_index_that_dlpack_gives_it(monkeypatch):
    from ctp_adapters.jax import _devices

    class Gpu:
        platform, local_hardware_id = "gpu", 3
        client = SimpleNamespace(platform_version="cuda 13")

    gpu, cpus = Gpu(), jax.local_devices(backend="cpu")
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: cpus if backend else [gpu])
    assert _devices._places.__wrapped__()[gpu] == ("cuda", 3)
