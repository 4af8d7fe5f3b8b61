"""Compiling CuPy's kernels with g++, each into a shared object in the cache."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cupy.cuda import compiler, function

from cupy_on_host import any_rank
from cupy_on_host.bindings import BUILD
from cupy_on_host.build import KERNEL_FLAGS

_KERNEL_NAME = re.compile(r"__global__\s+void\s+(\w+)\s*\(")
_DYNAMIC_SHARED = re.compile(r"extern\s+__shared__\s+(.*?)(\w+)\[\];")
_BARRIER = re.compile("__sync|__shfl")
_DOUBLES = re.compile(r"(typedef|CArray<|using \w+ =) ?(const )?(thrust::)?(complex<)?double")
_USUAL_INCLUDES = re.compile(r"#include <cupy/(complex|carray|atomics)\.cuh>")
_NEEDS_ALL = re.compile("complex|atomic|thrust")


def install() -> None:
    compiler._compile_module_with_cache = _module


def _module(
    source: str, options: Sequence[str] = (), name_expressions: Sequence[str] | None = (), **_: Any
) -> Any:
    """Return a module of CuPy's that has the kernels of `source`, or those templates' instances."""
    instances = {expression: f"instance{i}" for i, expression in enumerate(name_expressions or ())}
    if rewritten := any_rank.rewrite(source):
        (name,) = _KERNEL_NAME.findall(source)
        source, calls = rewritten.source, {name: f"{name}({rewritten.arguments})"}
    else:
        names = instances or {name: name for name in _KERNEL_NAME.findall(source)}
        calls = {name: f"host_call({kernel}, arguments)" for kernel, name in names.items()}
    text = _for_the_host(source) + "".join(_entry(source, *call) for call in calls.items())
    library = _compiled(text, [option for option in options if option.startswith("-D")])
    module = function.Module()
    module.load(f"{rewritten.ranks if rewritten else ''} {library}".encode())
    module._set_mapping(instances)
    return module


def _for_the_host(source: str) -> str:
    source = _DYNAMIC_SHARED.sub(r"\1 *\2 = (\1 *)host_shared_memory;", source)
    source = source.replace("out0 = in0 << in1", "out0 = host_shift_left(in0, in1)")
    source = source.replace("out0 = in0 >> in1", "out0 = host_shift_right(in0, in1)")
    if "xsf/" in source:  # These special functions have a branch for the host's C++ library.
        source = f"#undef __CUDA_ARCH__\n{source}"
    # Loading the larger header takes as long as all the rest, and few kernels need it.
    lean = _USUAL_INCLUDES.sub("", source)
    if _NEEDS_ALL.search(lean):
        return f'#include "all.h"\n{source}'
    return f'#include "real.h"\n{lean}'


def _entry(source: str, name: str, call: str) -> str:
    """Return the `Kernel` by which `device/modules.cpp` finds and runs a kernel."""
    has_barriers = bool(_BARRIER.search(source))
    # CuPy's -ftz=true concerns only float32, whereas the CPU's flag would flush doubles too.
    flushes = not _DOUBLES.search(source)
    return f"\nHOST_KERNEL({name}, {has_barriers:d}, {flushes:d}, {call})\n"


def _compiled(text: str, defines: list[str]) -> Path:
    digest = hashlib.sha256(repr([text, defines]).encode()).hexdigest()
    library = BUILD / "kernels" / f"{digest[:32]}.so"
    if library.exists():
        return library
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        source, code, linked = (Path(folder, f"kernel.{end}") for end in ("cpp", "o", "so"))
        source.write_text(text)
        flags = [*KERNEL_FLAGS, *defines, f"-I{BUILD / 'include'}", "-pipe"]
        done = subprocess.run(["g++", *flags, "-c", source, "-o", code], capture_output=True)
        if done.returncode:
            kept = source.rename(library.with_suffix(".cpp"))
            errors = re.findall(".*error.*", done.stderr.decode())[:3]
            raise RuntimeError("\n".join([f"The stand-in cannot compile {kept}:", *errors]))
        subprocess.run(["ld", "-shared", code, "-o", linked], check=True)
        linked.rename(library)  # Other processes see all of it or none.
    return library
