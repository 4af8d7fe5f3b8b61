"""What a call costs on 4 x 4 arrays, where overhead is all there is."""

import compileall
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from libraries import forced, names_for, runs
from timing import Row, race

import ctp

STANDARD = {
    "add": "add(x, y)",
    "sum": "sum(x)",
    "clip": "clip(x, 0.2, 0.8)",
    "reshape": "reshape(x, (2, 8))",
    "asarray": "asarray(x)",
    "astype": "astype(x, i32)",
    "matmul": "matmul(x, y)",
    "zeros": "zeros((4, 4))",
    "where": "where(mask, x, y)",
    "result_type": "result_type(x, y)",
    "isdtype": "isdtype(f32, 'real floating')",
    "sort": "sort(x)",
    "concat": "concat(pair)",
}
# The libraries' own spellings. The quickest of those that a library has is the reference.
NATIVE = {
    "add": ["x + y"],
    "sum": ["x.sum()"],
    "clip": ["x.clip(0.2, 0.8)"],
    "reshape": ["x.reshape((2, 8))", "x.reshape(2, 8)"],
    "asarray": ["lib.as_tensor(x)"],
    "astype": ["x.astype(i32)", "x.to(i32)", "x.to(dtype=i32)"],
    "matmul": ["x @ y"],
    "isdtype": ["f32.is_floating_point"],
    "sort": ["x.sort()[0]", "lib.sort(x).values"],
    "concat": ["lib.concatenate(pair)", "lib.cat(pair)"],
}
AUTORAY = {name: "do('{}', {}".format(*call.split("(", 1)) for name, call in STANDARD.items()}
AUTORAY |= {"concat": "do('concatenate', pair)", "zeros": "do('zeros', (4, 4), like=x)"}
NO_ARRAY = ("result_type", "isdtype")

GENERICS = {
    "add": ("ctp.add(x, y)", ["lib.add(x, y)"]),
    "mul": ("ctp.mul(x, y)", ["lib.multiply(x, y)"]),
    "mul by a scalar": ("ctp.mul(x, 2.0)", ["lib.multiply(x, 2.0)"]),
    "add to an integer": ("ctp.add(1, x)", ["lib.add(1, x)"]),
    "add two dtypes": (
        "ctp.add(x, labels)",
        ["lib.add(x, labels)", "lib.add(x, labels.astype(f32))"],
    ),
    "mm": ("ctp.mm(x, y)", ["lib.matmul(x, y)"]),
    "reshape": ("ctp.reshape(x, (2, 8))", ["lib.reshape(x, (2, 8))"]),
    "reshape with -1": ("ctp.reshape(x, (-1, 8))", ["lib.reshape(x, (-1, 8))"]),
    "transpose": ("ctp.transpose(x)", ["lib.transpose(x)", "lib.permute(x, (1, 0))"]),
    "transpose by axes": (
        "ctp.transpose(x, (1, 0))",
        ["lib.transpose(x, (1, 0))", "lib.permute(x, (1, 0))"],
    ),
    "slice": ("ctp.slice(x, spec)", ["x[spec]"]),
    "slice by tuples": ("ctp.slice(x, [('range', 0, 4, 2), ('all',)])", ["x[0:4:2, :]"]),
    # Dask's `array(x)` is `x` itself, so the method comes before it.
    "copy": ("ctp.copy(x)", ["lib.clone(x)", "lib.copy(x)", "x.copy()", "lib.array(x)"]),
    "as_dtype": ("ctp.as_dtype(x, 'int32')", ["x.astype(i32)", "x.to(i32)"]),
    "shape": ("ctp.shape(x)", ["x.shape"]),
    "to_array": ("ctp.to_array(x)", ["x.numpy()", "np.asarray(x)"]),
    "tensor": ("ctp.tensor(xp, [1.0, 2.0])", ["lib.asarray([1.0, 2.0])"]),
    "tensor with a dtype": (
        "ctp.tensor(xp, [[1, 2], [3, 4]], dtype='int32')",
        ["lib.asarray([[1, 2], [3, 4]], dtype=i32)"],
    ),
}


def control(backend):
    """Race a call against itself. How far that is from 1 is the noise in every other ratio."""
    call = forced(backend, "lib.add(x, y)")
    return race("control", backend, "add", {"native": call, "again": call}, names_for(backend, 4))


def floor(backend):
    """The least that a namespace can add to a quick call, before any function does any work."""
    names = names_for(backend, 4)
    native = names["lib"].result_type
    modules = {
        "plain module": ModuleType("plain"),
        "module subclass": type("Subclass", (ModuleType,), {})("subclass"),
        "subclass and wrapper": type("Subclass", (ModuleType,), {})("wrapper"),
    }
    for module in modules.values():
        module.result_type = native
    modules["subclass and wrapper"].result_type = lambda *args: native(*args)
    names |= {module.__name__: module for module in modules.values()}
    variants = {name: f"{module.__name__}.result_type(x, y)" for name, module in modules.items()}
    return race("floor", backend, "result_type", variants, names)


def calls(backend):
    names = names_for(backend, 4)
    for case, call in STANDARD.items():
        wrap = (lambda s: s) if case in NO_ARRAY else (lambda s: forced(backend, s))
        spellings = [
            s for s in [f"lib.{call}", *NATIVE.get(case, [])] if runs(wrap(s), dict(names))
        ]
        variants = {spelling: wrap(spelling) for spelling in spellings}
        peers = {"array-api-compat": f"compat.{call}", "autoray": AUTORAY[case]}
        variants |= {"ctp": wrap(f"xp.{call}")}
        variants |= {peer: wrap(s) for peer, s in peers.items() if runs(wrap(s), dict(names))}
        rows = race("small", backend, case, variants, names)
        if spellings:
            native = min(rows[: len(spellings)], key=lambda row: row.seconds)
            for row in [native._replace(variant="native"), *rows[len(spellings) :]]:
                yield row._replace(ratio=row.seconds / native.seconds)


def generics(backend):
    import numpy as np

    # Nothing is forced: that would add the same to both, and noise with it.
    names = names_for(backend, 4) | {"np": np, "spec": (slice(1, 3), slice(None))}
    names["labels"] = names["xp"].astype(names["x"], names["i32"])

    def dtype(statement):
        return getattr(eval(statement, dict(names)), "dtype", None)

    for case, (ours, spellings) in GENERICS.items():
        # The first spelling that the library has, and that gives the same dtype.
        native = next(s for s in spellings if runs(s, dict(names)) and dtype(s) == dtype(ours))
        # A microsecond is a fraction of a percent of Dask's calls, and takes longer to see.
        seconds = 3 if backend == "dask" else 0.5
        variants = {"native": native, "ctp": ours}
        yield from race("generics", backend, case, variants, names, seconds=seconds)


def lists(backend):
    """`tensor` checks every element, so what it adds grows with the list."""
    names = names_for(backend, 4)
    for case, data in {
        "100,000 floats": [i / 7 for i in range(100_000)],
        "1,000 x 100 integers": [list(range(i, i + 100)) for i in range(1000)],
    }.items():
        variants = {"native": "lib.asarray(data)", "ctp": "ctp.tensor(xp, data)"}
        yield from race("lists", backend, case, variants, names | {"data": data}, rounds=15)


def look_up(backend):
    names = names_for(backend, 4)
    names["namespace"] = ctp.namespace
    for arguments in ("x", "x, y"):
        variants = {
            "ctp": f"namespace({arguments})",
            "array-api-compat": f"array_namespace({arguments})",
        }
        yield from race("look-up", backend, f"namespace({arguments})", variants, names)


def importing():
    def seconds(module):
        code = (
            f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code]))

    # As after an installation. Compiling the source would be most of the time.
    for package in ("array_api_compat", "ctp"):
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    times = [(seconds("array_api_compat"), seconds("ctp")) for _ in range(10)]
    theirs, ours = map(min, zip(*times, strict=True))
    yield Row("import", "", "import", "array-api-compat", theirs, 1.0)
    yield Row("import", "", "import", "ctp", ours, ours / theirs)
