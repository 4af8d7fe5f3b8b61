"""Building the stand-in, once, into a cache."""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
#: The stand-in replaces private parts of these, so a new release is a change to make on purpose.
PACKAGES = (
    "cupy-cuda12x==14.3.0",
    "cuda-bindings==12.9.11",
    "cuda-pathfinder==1.10.2",
    "nvmath-python==1.1.0",
)
#: The variable that tells each process where the build is.
VARIABLE = "CUPY_ON_HOST"
#: Most kernels run for less time than they take to compile, so these flags make compiling quick.
KERNEL_FLAGS = (
    *("-std=c++17", "-O0", "-w", "-fpermissive", "-fPIC", "-fvisibility=hidden", "-fwhole-program"),
    *("-fno-exceptions", "-fno-asynchronous-unwind-tables"),
)
#: The version by which CuPy's extension module asks for cuFFT's symbols.
CUFFT = "libcufft.so.11"


def obstacle() -> str | None:
    """Say why the stand-in cannot run on this machine, if it cannot."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return "The stand-in for a GPU needs Linux on x86-64."
    return None if shutil.which("g++") else "The stand-in for a GPU needs g++."


def environment() -> dict[str, str]:
    """Build what is missing, and return the variables under which Python uses the stand-in."""
    if reason := obstacle():
        sys.exit(reason)
    packages = _cached("packages", [*PACKAGES, sysconfig.get_config_var("SOABI")], _install)
    sources = sorted(p for part in ("device", "include") for p in (HERE / part).rglob("*.*"))
    compiler = _run("g++", "--version")
    inputs = [packages.name, compiler, *KERNEL_FLAGS, *(path.read_text() for path in sources)]
    build = _cached("build", inputs, partial(_compile, packages))
    paths = [HERE / "startup", HERE.parent, packages, os.environ.get("PYTHONPATH")]
    return {
        VARIABLE: str(build),
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "CUPY_ACCELERATORS": "",  # CUB comes compiled for a GPU.
    }


def _cached(name: str, inputs: list[str], make: Callable[[Path], None]) -> Path:
    """Return the folder that `make` fills from these inputs. Other processes wait for it."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ctp-cupy-on-host")
    folder = home / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "ready").touch()
    return folder


def _install(folder: Path) -> None:
    _run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, *PACKAGES)


def _compile(packages: Path, folder: Path) -> None:
    (folder / "kernels").mkdir()
    include = shutil.copytree(HERE / "include", folder / "include")
    (include / "cupy").symlink_to(packages / "cupy/_core/include/cupy")
    for header in ("real.h", "all.h"):
        _run("g++", *KERNEL_FLAGS, f"-I{include}", "-x", "c++-header", include / header)
    shared = ("g++", "-std=c++17", "-O2", "-shared", "-fPIC", f"-I{include}")
    _run(*shared, *sorted(HERE.glob("device/*.cpp")), "-o", folder / "device.so", "-ldl")

    # CuPy is linked to cuFFT, so a library of that name must have every function that it names.
    (extension,) = packages.glob("cupy/cuda/cufft.*.so")
    names = re.findall(r"U (cufft\w+)", _run("nm", "-D", extension))
    (folder / "cufft_rest.cpp").write_text("".join(map(_cufft_function, names)))
    (folder / "cufft.map").write_text(f"{CUFFT} {{ global: cufft*; }};")
    linking = f"-Wl,-soname,{CUFFT},--version-script={folder / 'cufft.map'}"
    sources = (HERE / "device/cufft/plans.cpp", folder / "cufft_rest.cpp")
    _run(*shared, *sources, linking, "-o", folder / CUFFT)


def _cufft_function(name: str) -> str:
    """Return a definition that does nothing, and yields to one in `plans.cpp`."""
    status = "cufft_skip()" if "Exec" in name else "0"
    return f'extern "C" {{ int cufft_skip(); [[gnu::weak]] int {name}() {{ return {status}; }} }}\n'


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The stand-in could not be built: {command[0]} failed.\n{done.stderr}")
    return done.stdout
