"""Each library's own module, and its way to finish lazy work."""

import importlib

import array_api_compat
import autoray
import numpy as np

import ctp

MODULES = {"numpy": "numpy", "torch": "torch", "jax": "jax.numpy", "mlx": "mlx.core"}
MODULES |= {"dask": "dask.array", "cupy": "cupy"}


def forcing(name):
    """Return a function that waits for an array's values, or `None` if they are there at once."""
    if name == "mlx":
        return importlib.import_module("mlx.core").eval
    if name == "jax":
        return lambda x: x.block_until_ready()
    if name == "dask":
        return lambda x: x.compute(scheduler="synchronous")
    if name == "cupy":
        return lambda x: x.device.synchronize()
    return None


def forced(name, statement):
    return f"force({statement})" if forcing(name) else statement


def names_for(name, side):
    """Return what the timed statements may refer to."""
    rng = np.random.default_rng(0)
    x, y = (ctp.to_backend(rng.random((side, side), "float32"), name, copy=True) for _ in range(2))
    mask = x > y
    if force := forcing(name):
        force(mask)
    xp = ctp.namespace(name)
    return {
        "lib": importlib.import_module(MODULES[name]),
        "xp": xp,
        "compat": array_api_compat.array_namespace(x),
        "array_namespace": array_api_compat.array_namespace,
        "do": autoray.do,
        "ctp": ctp,
        "force": force,
        "x": x,
        "y": y,
        "mask": mask,
        "pair": [x, y],
        "f32": x.dtype,
        "i32": xp.int32,
    }


def runs(statement, names):
    """Tell whether a peer can do this at all."""
    try:
        eval(statement, names)
    except Exception:
        return False
    return True
