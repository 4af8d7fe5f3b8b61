"""What several test modules need."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from packaging.version import Version

import ctp
from ctp_conformance import _claims

ROOT = Path(__file__).parent.parent
INTEGERS = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
#: What each library cannot hold, from its own documentation; JAX with its default settings.
CANNOT_HOLD = {
    "numpy": set(),
    "torch": set(),
    "cupy": set(),
    "dask": set(),
    "jax": {"int64", "uint64", "float64", "complex128"},
    "mlx": {"complex128"},
    "array_api_strict": {"float16", "bfloat16"},
}


def before(library, release):
    """Tell whether a library is installed in a release before this one."""
    return bool(importlib.util.find_spec(library)) and Version(version(library)) < Version(release)


def from_release(library, release, reason):
    """Skip where a library is too old for what the test needs."""
    return pytest.mark.skipif(before(library, release), reason=f"{library} {release}: {reason}")


DEFAULT_INTEGER = {"jax": "int32", "mlx": "int32"}
DEFAULT_FLOAT = {"jax": "float32", "mlx": "float32", "torch": "float32"}


def name_of(xp):
    return ctp.find_backend(xp).name


def held(xp, dtypes=DTYPES):
    return [dtype for dtype in dtypes if dtype not in CANNOT_HOLD[name_of(xp)]]


def claims(xp, capability, dtype=None):
    """Tell whether this must work, by the backend's pinned gaps and not by its probes."""
    return _claims.claims(ctp.find_backend(xp), capability, dtype)


def known_difference(call, gives, right, *, since=None, until=None):
    """Mark a test of the right value as a strict failure. The docs' table is made from these.

    `since` and `until` are each a library and a release: the first that is known to be wrong, and
    one that is right.
    """
    reason = f"{call} gives {gives}, not {right}"
    is_sure = since is None or not before(*since)
    return pytest.mark.xfail(until is None or before(*until), strict=is_sure, reason=reason)


def numpy_dtype(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def needs(*libraries):
    """Skip where a library is not installed."""
    absent = [name for name in libraries if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(absent), reason=f"not installed: {absent}")


def each(*libraries):
    return [pytest.param(name, marks=needs(name)) for name in libraries]


def enable_x64(enabled):
    import jax.experimental

    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(enabled)


def cpu_devices(count):
    """Return the environment in which JAX has this many devices."""
    return {"XLA_FLAGS": f"--xla_force_host_platform_device_count={count}", "JAX_PLATFORMS": "cpu"}


def mlx_is_frozen():
    """Tell whether MLX's array class refuses new members, as it does from Python 3.15."""
    cls = pytest.importorskip("mlx.core").array
    try:
        cls._trial = None
    except TypeError:
        return True
    del cls._trial
    return False


def skip_unless_patchable(name):
    if name == "mlx" and mlx_is_frozen():
        pytest.skip("MLX's classes are immutable on this Python")


def assert_same(x, expected):
    """Assert the same dtype, shape and bits."""
    actual, expected = np.asarray(ctp.to_array(x)), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes(), f"{actual} != {expected}"


def run(*command, check=True, cwd=None, **environment):
    done = subprocess.run(
        [str(part) for part in command],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | {key: str(value) for key, value in environment.items()},
        timeout=900,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def python(code, **environment):
    """Run code in a fresh process, with warnings as errors, and return what it printed."""
    script = textwrap.dedent(code) + "\nprint('reached the end')"
    output = run(sys.executable, "-W", "error", "-c", script, **environment).stdout
    # Some libraries end the process with status 0.
    assert output.endswith("reached the end\n"), output
    return output.removesuffix("reached the end\n").strip()


def cli(*arguments, **options):
    return run(sys.executable, "-m", "ctp", *arguments, **options)


def in_threads(function, count=8):
    """Call `function(i)` in `count` threads that start together, and return the results."""
    barrier = Barrier(count)

    def work(i):
        barrier.wait()
        return function(i)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def numpy_with(**replacements):
    """Return a namespace that is NumPy's but for some functions."""
    members = {name: getattr(np, name) for name in np.__all__}
    return SimpleNamespace(**members | replacements)


def install_plugin(folder, name, source):
    """Lay out a distribution with a `ctp.backends` entry point, as an installer would."""
    (folder / f"{name}_plugin.py").write_text(textwrap.dedent(source))
    info = folder / f"{name}_plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[ctp.backends]\n{name} = {name}_plugin:backend\n")


def example(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "docs" / "examples" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def on(xp, *arrays):
    """Move NumPy's arrays to a backend, with integers that it holds. Dask gets small chunks."""

    def move(x):
        if not isinstance(x, np.ndarray):
            return x
        x = x.astype("int32") if x.dtype == "int64" and not held(xp, ["int64"]) else x
        x = ctp.to_backend(x, xp, copy=True)
        return x.rechunk([max(2, n // 3) for n in x.shape]) if name_of(xp) == "dask" else x

    moved = [move(x) for x in arrays]
    return moved if len(moved) > 1 else moved[0]


def assert_gives(xp, result, expected, dtype=None, rtol=1e-5, atol=0):
    """Assert that a result is on the backend, and has the shape, the values and the dtype."""
    assert name_of(ctp.namespace(result)) == name_of(xp)
    actual = np.asarray(ctp.to_array(result))
    assert actual.shape == np.shape(expected)
    assert all(m in (None, n) for m, n in zip(ctp.shape(result), actual.shape, strict=True))
    assert ctp.dtype(result) == actual.dtype.name
    assert dtype is None or actual.dtype.name == dtype
    np.testing.assert_allclose(actual.astype(complex), np.asarray(expected, complex), rtol, atol)


def assert_near(x, expected, rtol=1e-5, atol=1e-6):
    """Assert the same shape, and values that are close."""
    actual = np.asarray(ctp.to_array(x))
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol, atol)
