"""The project's tasks. A bare `nox` runs tests, lint and typecheck."""

import ctypes
import os
import sys
from pathlib import Path

import nox

nox.options.sessions = ["tests", "lint", "typecheck"]
nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"
# Most of what is installed is never imported, and compiling it all takes minutes.
os.environ.setdefault("PIP_COMPILE", "0")

# Some mirrors serve this release as a small CPU build.
TORCH = "torch==2.13.0"
#: The release whose failures `tests/consumers/causes.py` explains.
POT = "pot==0.9.7.post1"
SCIPY = "scipy==1.17.1"
#: The lower bounds in pyproject.toml.
OLDEST_TORCH = "2.6.0"
OLDEST = (
    "numpy==2.1.*",
    "array-api-compat==1.16.*",
    "jax==0.5.0",
    "mlx[cpu]==0.32.5",
    "ml_dtypes==0.5.*",
    "dask==2025.1.0",
    "distributed==2025.1.0",
    "array-api-strict==2.6.*",
    "rich==13.*",
)
#: With this flag, CuPy runs on a stand-in for a GPU, which that script builds and starts.
SIMULATED, WITH_CUPY = "--simulated", "tests/simulated/with_cupy.py"


def pytest(session: nox.Session, *selection: str) -> None:
    arguments = session.posargs or ["-n", "auto", "--maxprocesses", "4", "--dist", "worksteal"]
    # Without bytecode, each of the tests' subprocesses would compile PyTorch and JAX anew.
    session.run("pytest", *selection, *arguments, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests on every backend that a CPU can run, but for the slow ones."""
    session.install("-e", ".[tests,torch]", TORCH)
    pytest(session, "-m", "not slow")


@nox.session
def slow(session: nox.Session) -> None:
    """Run the slow tests: the compilers at length, CuPy, the runner, consumers and the wheel."""
    session.install("-e", ".[tests,torch]", TORCH)
    pytest(session, "-m", "slow")


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, formatting, and the layers of imports."""
    session.install("ruff~=0.17.8", "import-linter~=2.18")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    path = os.pathsep.join([".", "adapters", "conformance"])
    session.run("lint-imports", "--no-cache", env={"PYTHONPATH": path})


@nox.session
def typecheck(session: nox.Session) -> None:
    """Check the source's types."""
    session.install("mypy~=2.5.0", "numpy", "rich", "pytest", "hypothesis")
    session.run("mypy")


@nox.session
def demo(session: nox.Session) -> None:
    """Run the examples. `nox -s demo -- torch` adds PyTorch, which may be gigabytes."""
    session.install(".[demo,jax,mlx,dask]", *([TORCH] if "torch" in session.posargs else []))
    session.run("python", "docs/examples/digits.py")
    session.run("python", "docs/examples/models.py")


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual as a site, in docs/_build/html."""
    session.install("-e", ".[docs]")
    session.run("sphinx-build", "-W", "--keep-going", "-E", "docs", "docs/_build/html")


@nox.session
def bench(session: nox.Session) -> None:
    """Time ctp against native calls, array-api-compat and autoray."""
    session.install("-e", ".[bench,jax,mlx,torch,dask]", TORCH)
    session.run("python", "tests/benchmarks/run.py", *session.posargs)


@nox.session
def consumers(session: nox.Session) -> None:
    """Run SciPy's own tests on one backend, or POT's: `nox -s consumers -- [pot] mlx`."""
    torch = [TORCH] if "torch" in session.posargs else []
    cupy = [cupy_wheel(session)] if "cupy" in session.posargs else []
    extras = "".join(f",{name}" for name in ("jax", "mlx", "dask") if name in session.posargs)
    session.install("-e", f".[conformance{extras}]", "pytest-xdist", "mpmath", SCIPY, *torch, *cupy)
    if session.posargs[:1] != ["pot"]:
        session.run("python", "tests/consumers/run.py", *session.posargs)
        return
    # The wheel has the compiled solvers, the source has the tests, and PyTorch is the control.
    session.install(POT, TORCH, "scikit-learn", "pytest-timeout", "cython", "setuptools")
    folder = session.create_tmp()
    source = ("--no-deps", "--no-binary=pot", "--no-build-isolation", f"--dest={folder}")
    session.run("python", "-m", "pip", "download", *source, POT)
    (archive,) = Path(folder).glob("pot-*.tar.gz")
    session.run("python", "tests/consumers/run_pot.py", str(archive), *session.posargs[1:])


@nox.session
def bundle(session: nox.Session) -> None:
    """Build a folder that checks a GPU with no network: `nox -s bundle -- SUITE`."""
    session.install("-e", ".[conformance]")
    session.run("python", "-m", "ctp_conformance._bundle", *session.posargs)


# conda-forge has small CPU builds of each PyTorch; PyPI's bring gigabytes of CUDA.
CONDA = "micromamba|mamba|conda"


@nox.session(python="3.11", venv_backend=CONDA)
def oldest(session: nox.Session) -> None:
    """Run the tests on the oldest supported dependencies. It needs micromamba, mamba or conda."""
    session.conda_install(f"pytorch={OLDEST_TORCH}=cpu*", "numpy=2.1", channel="conda-forge")
    session.install("-e", ".[tests,torch]", *OLDEST)
    pytest(session)


@nox.session(python="3.13", venv_backend=CONDA)
def newest(session: nox.Session) -> None:
    """Run the tests on the newest dependencies. It needs micromamba, mamba or conda."""
    session.conda_install("pytorch=*=cpu*", channel="conda-forge")
    session.install("--upgrade", "-e", ".[tests]")
    if (
        sys.platform == "linux"
    ):  # PyPI's wheels would load the system's, which PyTorch finds too old.
        session.env["LD_PRELOAD"] = os.path.join(
            session.virtualenv.location, "lib", "libstdc++.so.6"
        )
    pytest(session)


def add_conformance_session(backend: str) -> None:
    def conformance(session: nox.Session) -> None:
        if backend == "cupy" and SIMULATED in session.posargs:
            session.install("-e", ".[conformance]")
            options = [option for option in session.posargs if option != SIMULATED]
            session.run("python", WITH_CUPY, "-m", "ctp", "conformance", backend, *options)
            return
        if backend == "cupy":
            remedy = f" To run it on the CPU: nox -s conformance-cupy -- {SIMULATED}"
            session.install("-e", ".[conformance]", cupy_wheel(session, remedy))
        else:
            extras = "conformance" if backend == "numpy" else f"conformance,{backend}"
            session.install("-e", f".[{extras}]", *([TORCH] if backend == "torch" else []))
        session.run("ctp", "conformance", backend, *session.posargs)

    conformance.__doc__ = f"Check what the {backend} backend claims."
    nox.session(name=f"conformance-{backend}")(conformance)


def cupy_wheel(session: nox.Session, remedy: str = "") -> str:
    """Name the wheel that fits the driver, with the CUDA libraries that it needs."""
    version, count = ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        session.error(f"CuPy needs an NVIDIA GPU, and this machine has no CUDA driver.{remedy}")
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        session.error(f"CuPy needs an NVIDIA GPU, and the CUDA driver finds none.{remedy}")
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < 12000:
        session.error(f"CuPy needs a driver for CUDA 12 or later, not {version.value // 1000}.")
    return f"cupy-cuda{min(version.value // 1000, 13)}x[ctk]>=14"


for name in ("numpy", "jax", "mlx", "torch", "dask", "cupy"):
    add_conformance_session(name)
