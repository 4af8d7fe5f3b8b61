"""What a call costs on 4 x 4 arrays, where overhead is all there is."""

import compileall
import subprocess
import sys
from pathlib import Path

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
    "mm": ("ctp.mm(x, y)", ["lib.matmul(x, y)"]),
    "reshape": ("ctp.reshape(x, (2, 8))", ["lib.reshape(x, (2, 8))"]),
    "transpose": ("ctp.transpose(x)", ["lib.transpose(x)", "lib.permute(x, (1, 0))"]),
    "slice": ("ctp.slice(x, spec)", ["x[spec]"]),
    "copy": ("ctp.copy(x)", ["lib.clone(x)", "lib.copy(x)", "lib.array(x)"]),
    "as_dtype": ("ctp.as_dtype(x, 'int32')", ["x.astype(i32)", "x.to(i32)"]),
    "shape": ("ctp.shape(x)", ["x.shape"]),
    "to_array": ("ctp.to_array(x)", ["x.numpy()", "np.asarray(x)"]),
    "tensor": ("ctp.tensor(xp, [1.0, 2.0])", ["lib.asarray([1.0, 2.0])"]),
}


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
    for case, (ours, spellings) in GENERICS.items():
        native = next(s for s in spellings if runs(s, dict(names)))
        yield from race("generics", backend, case, {"native": native, "ctp": ours}, names)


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
    compileall.compile_dir(Path(ctp.__file__).parent, quiet=1)
    times = [(seconds("array_api_compat"), seconds("ctp")) for _ in range(10)]
    theirs, ours = map(min, zip(*times, strict=True))
    yield Row("import", "", "import", "array-api-compat", theirs, 1.0)
    yield Row("import", "", "import", "ctp", ours, ours / theirs)
