"""Moves between libraries: those that share take no time, and those that copy do so once."""

import numpy as np
from libraries import forced, names_for
from timing import race, resident_growth

import ctp

SHARED = [
    ("numpy", "torch"),
    ("numpy", "jax"),
    ("torch", "numpy"),
    ("torch", "jax"),
    ("jax", "numpy"),
    ("mlx", "numpy"),
]
LARGE = 2**26  # float32 elements: 256 MB.


def shared(backends):
    for source, target in SHARED:
        if {source, target} <= set(backends):
            small, large = (
                ctp.to_backend(ctp.to_backend(np.ones(n, "float32"), "numpy", copy=True), source)
                for n in (1, LARGE)
            )
            variants = {
                "direct": "lib.from_dlpack(small)",
                "ctp": f"ctp.to_backend(small, {target!r})",
                "ctp, 256 MB": f"ctp.to_backend(large, {target!r})",
            }
            names = names_for(target, 1) | {"small": small, "large": large}
            yield from race("shared", target, f"from {source}", variants, names)


def copying(backends):
    values = np.ones(LARGE, "float32")
    sources = {f"from {name}": ctp.to_backend(values, name) for name in backends}
    sources |= {
        "from numpy, reversed": values[::-1],
        "from numpy, big-endian": values.astype(">f4"),
    }
    for target in backends:
        for case, x in sources.items():
            names = names_for(target, 1) | {"x": x, "values": values}
            if target == "mlx":
                names["lib"].set_cache_limit(0)  # Or freed memory would hide the next copy.
            # MLX fills fresh memory more slowly than NumPy does, so it is held against itself.
            one_copy = "lib.array(values)" if target == "mlx" else "values.copy()"
            move = f"ctp.to_backend(x, {target!r}, copy=True)"
            variants = {
                "one copy": one_copy,
                "ctp": move if target == "dask" else forced(target, move),
            }
            reference, row = race("copying", target, case, variants, names, rounds=3)
            yield reference
            yield row._replace(memory=resident_growth(lambda: eval(move, names)) / values.nbytes)  # noqa: B023
