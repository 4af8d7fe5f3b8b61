"""Pointing CuPy's calls of CUDA at the library that is built from `device`.

CuPy calls CUDA through Cython modules of NVIDIA's. Each has a table of C functions by name,
`__pyx_capi__`, which CuPy reads when it is imported.
"""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from cupy_on_host import build

BUILD = Path(os.environ[build.VARIABLE])
# A kernel is linked to nothing, and finds what it needs among the global symbols.
ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
_device = ctypes.CDLL(BUILD / "device.so", ctypes.RTLD_GLOBAL)

#: Each module, and what takes the place of a function of it that `device` does not define.
_MODULES = {
    "cuda.bindings.cyruntime": _device.cuda_unsupported,
    "cuda.bindings.cydriver": _device.cuda_unsupported,
    "cuda.bindings.cynvrtc": _device.cuda_unsupported,
    "nvmath.bindings.cycublas": _device.cublas_skip,
    "nvmath.bindings.cycusolver": _device.cusolver_skip,
    "nvmath.bindings.cycusolverDn": _device.cusolver_skip,
    "nvmath.bindings.cycusolverSp": _device.cusolver_skip,
}
#: Functions of cuBLAS and cuSOLVER that compute nothing, and give back a handle or a size.
_QUESTIONS = re.compile(r"cu(blas|solver).*(_bufferSize|Create\w*|GetVersion|Get\w+Mode\w*)$")
_SETTINGS = re.compile(r"cu(blas|solver).*(Set(Stream|\w+Mode)|Destroy)")

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
#: A capsule only points to its function and its name, so those are kept alive here.
_kept: list[tuple[Any, bytes]] = []


def install() -> None:
    for module, otherwise in _MODULES.items():
        table = import_module(module).__pyx_capi__
        for name, capsule in table.items():
            signature = _capsule_name(capsule)  # Cython names a capsule by its C type.
            function = _replacement(name, signature.decode()) or otherwise
            _kept.append((function, signature))
            table[name] = _new_capsule(ctypes.cast(function, ctypes.c_void_p), signature, None)
    ctypes.CDLL(BUILD / build.CUFFT)
    import_module("cuda.pathfinder").load_nvidia_dynamic_lib = lambda name: None


def _replacement(name: str, signature: str) -> Any:
    if hasattr(_device, name):
        return getattr(_device, name)
    if _QUESTIONS.match(name):
        return _answering(signature, 12900 if "Version" in name else 64)
    return _device.succeed if _SETTINGS.match(name) else None


def _answering(signature: str, value: int) -> Any:
    """Return a C function that writes `value` to its outputs."""
    parameters = signature.partition("(")[2].removesuffix(")").split(", ")
    # Floats travel in registers of their own, and so do not count among the others.
    parameters = [kind for kind in parameters if kind not in ("float", "double")]
    sizes = [i for i, kind in enumerate(parameters) if kind == "size_t *"]
    integers = [i for i, kind in enumerate(parameters) if kind == "int *"]

    def answer(*addresses: int) -> int:
        for i in sizes or integers[-1:] or [len(parameters) - 1]:
            is_wide = parameters[i] == "size_t *" or "Handle" in parameters[i]
            kind = ctypes.c_long if is_wide or len(parameters) == 1 else ctypes.c_int
            kind.from_address(addresses[i]).value = value
        return 0

    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * len(parameters))(answer)


@contextmanager
def skipping_libraries() -> Iterator[None]:
    """Let cuBLAS, cuSOLVER and cuFFT succeed at once in this thread. Elsewhere they refuse."""
    _device.allow_skipping(1)
    try:
        yield
    finally:
        _device.allow_skipping(-1)
