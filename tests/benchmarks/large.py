"""Large arrays: throughput, accurate sums, growth with size, random numbers and a whole program."""

import importlib.util
from pathlib import Path
from types import SimpleNamespace

import array_api_compat
import numpy as np
from libraries import forced, forcing, names_for, runs
from timing import peak_memory, race, resident_growth

import ctp
from ctp._evidence.manifest import FUNCTIONS, WORKLOADS
from ctp._seam.table import route_of


def ceilings():
    """What this machine can do at all, through NumPy."""
    a, source = np.ones((1000, 1000), "float32"), np.ones(2**25, "float32")
    target = source.copy()
    (row,) = race("ceiling", "numpy", "matmul", {"native": lambda: a @ a}, rounds=40)
    yield row._replace(gflops=2 * 1000**3 / row.seconds / 1e9)
    (row,) = race(
        "ceiling", "numpy", "copy", {"native": lambda: np.copyto(target, source)}, rounds=5
    )
    yield row._replace(gbytes_per_second=2 * source.nbytes / row.seconds / 1e9)


def workloads(backend):
    for name, workload in WORKLOADS.items():
        n = workload.large
        names = names_for(backend, n)
        arguments = ", ".join([*"xy"[: workload.arrays], *map(repr, workload.args(n))])
        calls = {
            "native": f"lib.{name}({arguments})",
            "ctp": f"xp.{name}({arguments})",
            "array-api-compat": f"compat.{name}({arguments})",
            "autoray": f"do({name!r}, {arguments})",
        }
        variants = {v: forced(backend, s) for v, s in calls.items()}
        variants = {v: s for v, s in variants.items() if runs(s, dict(names))}
        if "native" in variants:
            for row in race("large", backend, name, variants, names, seconds=2):
                yield row._replace(
                    gflops=workload.flops(n) / row.seconds / 1e9,
                    gbytes_per_second=workload.bytes(n, "float32") / row.seconds / 1e9,
                )


def numpy_sort():
    rng, xp = np.random.default_rng(0), ctp.namespace("numpy")
    for dtype in ("float32", "float64", "int32", "int64"):
        x = (rng.normal(size=200_000) * 1e6).astype(dtype)
        names = {"x": x, "xp": xp, "compat": array_api_compat.array_namespace(x)}
        yield from race(
            "sort",
            "numpy",
            dtype,
            {"ctp": "xp.sort(x)", "array-api-compat": "compat.sort(x)"},
            names,
            rounds=30,
        )


def mlx_reductions():
    names = names_for("mlx", 4)
    values = np.random.default_rng(0).random(20_000_000, "float32")
    calls = {
        **{
            name: (f"lib.{name}(x, axis)", f"xp.{name}(x, axis=axis)")
            for name in ("sum", "mean", "var", "std")
        },
        "vector_norm": ("lib.linalg.norm(x, axis=axis)", "xp.linalg.vector_norm(x, axis=axis)"),
        "vecdot": ("lib.vecdot(x, x, axis=axis)", "xp.vecdot(x, x, axis=axis)"),
        "cumulative_sum": ("lib.cumsum(x, axis)", "xp.cumulative_sum(x, axis=axis)"),
    }
    for shape, axis in [
        ((20_000_000,), -1),
        ((5000, 4000), -2),
        ((5000, 4000), -1),
        ((2_000_000, 10), -2),
    ]:
        names |= {"x": ctp.to_backend(values.reshape(shape), "mlx"), "axis": axis}
        for name, (native, ours) in calls.items():
            variants = {"native": forced("mlx", native), "ctp": forced("mlx", ours)}
            yield from race(
                "reductions", "mlx", f"{name} {shape} axis {axis}", variants, names, rounds=7
            )


def growth(backend):
    """Time composed and set functions on n and on 10 n elements. Quadratic growth shows as 100."""
    for name in growing_functions(backend):
        variants = {"n": call_on(backend, name, 45_000), "10 n": call_on(backend, name, 450_000)}
        small, large = race("growth", backend, name, variants, rounds=5, seconds=0)
        peaks = [_peak(backend, variant) for variant in variants.values()]
        yield small
        yield large._replace(memory=peaks[1] / peaks[0] if peaks[0] else "")


def growing_functions(backend):
    table = ctp.find_backend(backend)._adapter.table
    for name in FUNCTIONS:
        wanted = route_of(table, name) == "composed" or name == "isin" or "unique_" in name
        if wanted and name != "broadcast_shapes":
            yield name


def call_on(backend, name, n):
    """Return a call of a function on n elements, which forces its results."""
    operation, force = FUNCTIONS[name], forcing(backend) or (lambda x: x)
    function = operation.function(ctp.namespace(backend))
    args, kwargs = _arguments(backend, operation, n)

    def call():
        result = function(*args, **kwargs)
        return [force(part) for part in (result if isinstance(result, tuple) else [result])]

    return call


def _arguments(backend, operation, n):
    """Return arguments with which a function takes, or makes, n elements."""
    name = operation.name
    sized = {"arange": [n], "eye": [n // 3, 3], "linspace": [0, 1, n]}
    if name in sized or name.endswith("freq"):
        return sized.get(name, [n]), {}
    dtype = next(d for d in ("float32", "int32", "complex64") if d in operation.dtypes)
    is_matrix = name.startswith(("linalg.", "tri")) and name != "linalg.outer"
    shape = (n // 9, 3, 3) if is_matrix else (n,)
    values = np.random.default_rng(0).integers(1, n, shape)
    if name == "linalg.cholesky":
        values = values + values.mT + 6 * n * np.eye(3)  # Positive definite, by its diagonal.
    x = ctp.to_backend(values, backend, dtype=dtype)
    if name == "take_along_axis":
        return [x, ctp.to_backend(values, backend, dtype="int32")], {}
    args = [x if isinstance(a, list) else a for a in operation.sample.args]
    args = {"moveaxis": [x, 0, 0], "linalg.outer": [x, x[:3]]}.get(name, args)
    return args, {"axes": x.ndim} if "tensordot" in name else {}


def _peak(backend, call):
    if backend == "mlx":
        import mlx.core as mx

        mx.reset_peak_memory()
        before = mx.get_active_memory()
        call()
        return max(0, mx.get_peak_memory() - before)
    if backend == "torch":
        from torch.profiler import profile

        with profile(profile_memory=True) as profiler:
            call()
        return sum(max(0, event.self_cpu_memory_usage) for event in profiler.events())
    return 0 if backend == "jax" else peak_memory(call)  # JAX has no count of its CPU memory.


def random_numbers(backend):
    n, names = 10_000_000, names_for(backend, 4)
    own = {
        "numpy": "lib.random.default_rng(0).random(n, 'float32')",
        "torch": "lib.rand(n)",
        "jax": "jax.random.uniform(jax.random.key(0), (n,))",
        "mlx": "lib.random.uniform(shape=(n,))",
        "dask": "lib.random.default_rng(0).random(n, 'float32')",
        "cupy": "lib.random.default_rng(0).random(n, 'float32')",
    }
    names |= {"n": n, backend: importlib.import_module(backend)}
    ours = forced(backend, f"ctp.random.Generator({backend!r}, 0).uniform(n)")
    variants = {"native": forced(backend, own[backend]), "ctp": ours}
    native, row = race("random", backend, "uniform(10,000,000)", variants, names, rounds=5)
    measure = resident_growth if backend in ("jax", "torch") else lambda call: _peak(backend, call)
    yield native
    yield row._replace(memory=measure(lambda: eval(ours, names)) / (4 * n))


def mini_batches(backend):
    """Each against NumPy's own generator, whatever the backend."""
    names = {"own": np.random.default_rng(0), "ours": ctp.random.Generator(backend, 0)}
    for case, own, ours in [
        ("64 integers", "own.integers(0, 1000, 64)", "ours.integers(64, high=1000)"),
        ("permutation(200,000)", "own.permutation(200_000)", "ours.permutation(200_000)"),
    ]:
        # A turn has many draws, so that it includes those that work ahead.
        count = 512 if case == "64 integers" else 1
        variants = {"NumPy's": own, "ctp": ours}
        variants = {name: f"for _ in range({count}): {code}" for name, code in variants.items()}
        for row in race("batches", backend, case, variants, names, rounds=30):
            yield row._replace(seconds=row.seconds / count)


def digits(backend):
    def load(**replacements):
        path = Path(__file__).parents[2] / "docs" / "examples" / "digits.py"
        spec = importlib.util.spec_from_file_location("digits", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.ctp = SimpleNamespace(**vars(ctp) | replacements)
        return module

    ours = load()
    theirs = load(namespace=array_api_compat.array_namespace, device=array_api_compat.device)
    names = {
        "ours": ours,
        "theirs": theirs,
        "data": [ctp.to_backend(x, backend) for x in ours.load()[:3]],
    }
    variants = {"array-api-compat": "theirs.analyse(*data)", "ctp": "ours.analyse(*data)"}
    variants = {v: s for v, s in variants.items() if runs(s, dict(names))}
    yield from race(
        "digits", backend, "analyse", variants, names, rounds=3 if backend == "dask" else 300
    )
