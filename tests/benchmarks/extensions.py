"""`ctp.extra` and `ctp.special`, each beside the library's own function, in float32."""

import importlib
from contextlib import suppress

import numpy as np
import scipy.signal
from timing import Row, peak_memory, race

import ctp

#: For each case: ctp's call, and that of NumPy or SciPy, PyTorch, JAX, MLX and Dask, if it has one.
CASES = {
    "at add": (
        "extra.at(table)[labels].add(x)",
        "np.add.at(t := table.copy(), labels, x) or t",
        "table.index_add(0, labels, x)",
        "table.at[labels].add(x)",
        "table.at[labels].add(x)",
        None,
    ),
    "at add rows": (
        "extra.at(wide[:1000])[labels[:len(wide)]].add(wide)",
        "np.add.at(t := wide[:1000].copy(), labels[:len(wide)], wide) or t",
        "wide[:1000].index_add(0, labels[:len(wide)], wide)",
        *["wide[:1000].at[labels[:len(wide)]].add(wide)"] * 2,
        None,
    ),
    "at max": (
        "extra.at(table)[labels].max(x)",
        "np.maximum.at(t := table.copy(), labels, x) or t",
        "table.scatter_reduce(0, labels, x, 'amax')",
        "table.at[labels].max(x)",
        "table.at[labels].maximum(x)",
        None,
    ),
    "at set": (
        "extra.at(table)[labels].set(x)",
        "assigned(table.copy(), labels, x)",
        "table.index_put((labels,), x)",
        "table.at[labels].set(x)",
        "assigned(lib.array(table), labels, x)",
        None,
    ),
    "at slice": (
        "extra.at(wide)[:, 10:30].set(1)",
        "assigned(wide.copy(), np.s_[:, 10:30], 1)",
        "assigned(wide.clone(), np.s_[:, 10:30], 1)",
        "wide.at[:, 10:30].set(1)",
        "assigned(lib.array(wide), np.s_[:, 10:30], 1)",
        "assigned(wide.copy(), np.s_[:, 10:30], 1)",
    ),
    "bincount": (
        "extra.bincount(labels, length=1000)",
        *["lib.bincount(labels, minlength=1000)"] * 2,
        "lib.bincount(labels, length=1000)",
        None,
        "lib.bincount(labels, minlength=1000)",
    ),
    "histogram": (
        "extra.histogram(x, bins=100, range=(-3, 3))",
        *["tuple(lib.histogram(x, bins=100, range=(-3, 3)))"] * 3,
        None,
        "lib.histogram(x, bins=100, range=(-3, 3))",
    ),
    "top_k": (
        "extra.top_k(square, 10)",
        "np.argpartition(square, -10)[:, -10:]",
        "tuple(lib.topk(square, 10))",
        "jax.lax.top_k(square, 10)",
        "lib.argpartition(square, -10)[:, -10:]",
        "lib.argtopk(square, 10)",
    ),
    "quantile": (
        "extra.quantile(wide, [0.25, 0.75], axis=0)",
        "np.quantile(wide, [0.25, 0.75], axis=0)",
        *["lib.quantile(wide, lib.asarray([0.25, 0.75]), 0)"] * 2,
        None,
        "lib.quantile(wide, [0.25, 0.75], axis=0)",
    ),
    "median": ("extra.median(wide, axis=0)", *["lib.median(wide, 0)"] * 5),
    "nanvar": ("extra.nanvar(wide, axis=0)", *["lib.nanvar(wide, 0)"] * 5),
    "interp": ("extra.interp(x, knots, table)", *["lib.interp(x, knots, table)"] * 5),
    "convolve": (
        "extra.convolve(x, table[:31])",
        "np.convolve(x, table[:31])",
        "lib.conv1d(x[None], table[:31].flip(0)[None, None], padding=30)",
        *["lib.convolve(x, table[:31])"] * 2,
        None,
    ),
    "convolve 2-D": (
        "extra.convolve(square, a[:5, :5], mode='same')",
        "signal.convolve(square, a[:5, :5], 'same')",
        "lib.conv2d(square[None], a[None, None, :5, :5].flip(2, 3), padding=2)",
        "jax.scipy.signal.convolve(square, a[:5, :5], 'same')",
        "lib.conv_general(square[None, ..., None], a[None, :5, :5, None], padding=2, flip=True)",
        None,
    ),
    "einsum": (
        "extra.einsum('ni,nj->ij', wide, wide)",
        "np.einsum('ni,nj->ij', wide, wide, optimize=True)",
        *["lib.einsum('ni,nj->ij', wide, wide)"] * 4,
    ),
    "einsum rows": (
        "extra.einsum('ni,ni->n', wide, wide)",
        *["lib.einsum('ni,ni->n', wide, wide)"] * 5,
    ),
    "solve_triangular": (
        "extra.solve_triangular(a, b)",
        "linalg.solve_triangular(a, b, lower=True)",
        "linalg.solve_triangular(a, b, upper=False)",
        "linalg.solve_triangular(a, b, lower=True)",
        "linalg.solve_triangular(a, b, stream=lib.cpu)",
        "linalg.solve_triangular(a, b, lower=True)",
    ),
    "lu_factor": ("extra.lu_factor(a)", *["tuple(linalg.lu_factor(a))"] * 4, "linalg.lu(a)"),
    "lu_solve": (
        "extra.lu_solve(factors, b)",
        "linalg.lu_solve(factors, b)",
        "linalg.lu_solve(factors[0], factors[1].int() + 1, b)",
        "linalg.lu_solve(factors, b)",
        None,
        None,
    ),
    "lstsq": (
        "extra.lstsq(wide, x[:len(wide)])",
        *["lib.linalg.lstsq(wide, x[:len(wide), None])[0]"] * 5,
    ),
    **{
        name: (
            f"special.{name}(wide, axis=1)",
            f"own.{name}(wide, axis=1)",
            f"own.{name}(wide, 1)",
            f"own.{name}(wide, axis=1)",
            f"lib.{name}(wide, axis=1)",
            None,
        )
        for name in ("logsumexp", "softmax", "log_softmax")
    },
    **{
        name: (
            f"special.{name}({args})",
            *[f"own.{name}({args})"] * 3,
            f"lib.{'sigmoid' if name == 'expit' else name}({args})",
            f"lib.map_blocks(own.{name}, {args})",
        )
        for names, args in {
            "expit erf erfc ndtr log_ndtr": "x",
            "logit ndtri erfinv": "p",
            "gammaln digamma": "shapes",
            "xlogy betaln": "shapes, p",
            "gammainc gammaincc": "shapes[:len(x) // 10], shapes[-(len(x) // 10):]",
            "betainc": "shapes[:len(x) // 10], shapes[-(len(x) // 10):], p[:len(x) // 10]",
        }.items()
        for name in names.split()
    },
}
#: For each backend: its column in `CASES`, and its modules.
LIBRARIES = {
    "numpy": (1, "numpy", "scipy.linalg", "scipy.special"),
    "torch": (2, "torch", "torch.linalg", "torch.special"),
    "jax": (3, "jax.numpy", "jax.scipy.linalg", "jax.scipy.special"),
    "mlx": (4, "mlx.core", "mlx.core", "mlx.core"),
    "dask": (5, "dask.array", "dask.array.linalg", "scipy.special"),
    "cupy": (1, "cupy", "cupyx.scipy.linalg", "cupyx.scipy.special"),
}


def assigned(x, key, values):
    x[key] = values
    return x


def names_for(backend, size):
    """The matrices `a` and `b` have one size. All else grows, the bins too in `growth`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=size).astype("float32")
    arrays = {
        "x": x,
        "p": rng.uniform(0.001, 0.999, size).astype("float32"),
        "shapes": rng.uniform(0.5, 20, size).astype("float32"),
        "wide": x.reshape(-1, 50),
        "square": x.reshape(-1, 1000),
        "labels": rng.integers(0, 1000, size, "int32" if backend in ("jax", "mlx") else "int64"),
        "table": x[:1000],
        "knots": np.sort(x[:1000]),
        "a": rng.normal(size=(500, 500)).astype("float32") + 50 * np.eye(500, dtype="float32"),
        "b": rng.normal(size=(500, 100)).astype("float32"),
    }
    names = ctp.to_backend(arrays, backend, copy=True)
    if backend == "dask":
        names |= {k: v.rechunk({0: len(v) // 4}) for k, v in names.items() if v.size == size}
    lib, linalg, own = map(importlib.import_module, LIBRARIES[backend][1:])
    modules = {"lib": lib, "linalg": lib.linalg if backend == "mlx" else linalg, "own": own}
    modules |= {"jax": importlib.import_module("jax")} if backend == "jax" else {}
    tools = {"np": np, "signal": scipy.signal, "assigned": assigned, "force": ctp.evaluate}
    names["factors"] = ctp.extra.lu_factor(names["a"])
    return ctp.evaluate(names) | modules | tools | {"extra": ctp.extra, "special": ctp.special}


def beside_native(backend):
    names = names_for(backend, 1_000_000)
    for case, statements in CASES.items():
        native = f"force({statements[LIBRARIES[backend][0]]})"
        with suppress(AttributeError):  # The library has none.
            if native != "force(None)":
                eval(native, names)
                variants = {"native": native, "ctp": f"force({statements[0]})"}
                yield from race("extensions", backend, case, variants, names, rounds=7, seconds=0.2)


def growth(backend):
    """Memory is seen only on NumPy. The last cases grow the bins as well as the elements."""
    small, large = (names_for(backend, size) for size in (100_000, 1_000_000))
    fixed = ("solve_triangular", "lu_factor", "lu_solve")
    statements = {case: row[0] for case, row in CASES.items() if case not in fixed}
    statements["many bins"] = "extra.histogram(x, bins=len(x) // 10, range=(-3, 3), weights=p)"
    statements["many groups"] = "extra.at(x)[labels * (len(x) // 1000)].multiply(p)"
    for case, statement in statements.items():
        calls = {
            label: lambda code=f"force({statement})", names=names: eval(code, names)
            for label, names in (("n", small), ("10 n", large))
        }
        first, second = race("growth", backend, case, calls, rounds=3, seconds=0)
        memory = peak_memory(calls["10 n"]) / peak_memory(calls["n"]) if backend == "numpy" else ""
        yield from (first, Row(*second[:-1], memory))


#: On 8 x 8 arrays: ctp's call, and NumPy's or SciPy's, and PyTorch's.
SMALL = {
    "at set": (
        "extra.at(x)[2, 3].set(1.0)",
        "assigned(x.copy(), (2, 3), 1.0)",
        "assigned(x.clone(), (2, 3), 1.0)",
    ),
    "expit": ("special.expit(x)", "own.expit(x)", "own.expit(x)"),
    "erf": ("special.erf(x)", "own.erf(x)", "own.erf(x)"),
    "softmax": ("special.softmax(x, axis=1)", "own.softmax(x, axis=1)", "own.softmax(x, 1)"),
    "einsum": ("extra.einsum('ij,jk->ik', x, x)", *["lib.einsum('ij,jk->ik', x, x)"] * 2),
}


def small_calls(backend):
    names = names_for(backend, 1000)
    names["x"] = ctp.copy(ctp.reshape(names["x"][:64], (8, 8)))
    for case, statements in SMALL.items():
        variants = {"native": statements[LIBRARIES[backend][0]], "ctp": statements[0]}
        yield from race("small extensions", backend, case, variants, names)
