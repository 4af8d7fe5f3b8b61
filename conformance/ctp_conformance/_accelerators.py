"""Check every accelerator of this machine: `python -m ctp_conformance._accelerators`."""

import argparse
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import ctp
from ctp._base import dtypes as _dtypes
from ctp._base.errors import summary
from ctp_conformance._claims import claims

#: The backends run side by side, in processes whose libraries would each take every core.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"),
    "1",
)


def _check_move(source: ctp.Backend, target: ctp.Backend, dtype: str, layout: str) -> None:
    values = (np.arange(24).reshape(4, 6) % 7).astype(dtype)
    x = ctp.to_backend(values.copy(), source)
    if layout == "transposed":
        x, values = ctp.transpose(x), values.T
    elif layout == "reversed, with gaps":
        x, values = ctp.slice(x, np.s_[::-1, ::2]), values[::-1, ::2]
    shared, copied = ctp.to_backend(x, target), ctp.to_backend(x, target, copy=True)
    for y in (shared, copied):
        if target.name != "mlx" and ctp.backend_of(y) != target:  # MLX's arrays have no device.
            raise AssertionError(f"it arrived on {ctp.backend_of(y)}")
        np.testing.assert_array_equal(ctp.to_array(y), values, strict=True)
    if layout == "compact" and claims(source, "mutation", dtype):
        x[0, 0] = x[0, 1]
        np.testing.assert_array_equal(ctp.to_array(copied), values, "a copy shares its memory")


def check_moves(keys: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Move each dtype, in three layouts, both ways between each two backends."""
    backends = {key: ctp.default_backend(prefer=key) for key in dict.fromkeys(["numpy", *keys])}
    for (source, first), (target, second) in itertools.permutations(backends.items(), 2):
        dtypes = [d for d in _dtypes.STANDARD if claims(first, d) and claims(second, d)]
        cases = list(itertools.product(dtypes, ("compact", "transposed", "reversed, with gaps")))
        failures = []
        for dtype, layout in cases:
            try:
                _check_move(first, second, dtype, layout)
            except Exception as error:
                detail = " ".join(str(error).split()) if isinstance(error, AssertionError) else ""
                failures.append(f"{dtype}, {layout}: {detail or summary(error)}")
        yield {"from": source, "to": target, "checks": len(cases), "failures": failures}


def _report_moves(keys: Sequence[str], path: Path) -> bool:
    rows: list[dict[str, Any]] = []
    for row in check_moves(keys):
        rows.append(row)
        path.write_text(json.dumps(rows, indent=2) + "\n")
        print(
            "{from} to {to}: {checks} moves,".format(**row),
            len(row["failures"]),
            "failed",
            flush=True,
        )
    return not any(row["failures"] for row in rows)


def _start(key: str, folder: Path, arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
    stem = folder / key.replace(":", "-")
    files = ["--json", f"{stem}.json", "--resume", f"{stem}.progress"]
    with open(f"{stem}.log", "wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "ctp", "conformance", key, "--offline", *files, *arguments],
            env=_ONE_THREAD | dict(os.environ),
            stdout=log,
            stderr=subprocess.STDOUT,
        )


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Check each accelerator backend, and the moves between each pair.",
        epilog="Other options go to `ctp conformance`. After an interruption, run it again.",
    )
    add = parser.add_argument
    add("--backend", action="append", help="default: each library on its first accelerator")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="in all (default: %(default)s)")
    add("--reports", type=Path, default=Path("reports"), help="a folder (default: %(default)s)")
    options, others = parser.parse_known_args(arguments)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    found = [b for b in ctp.available_backends()[::-1] if b.device_type != "cpu"]
    keys = options.backend or sorted(
        {b.name: "{}:{}:{}".format(b.name, *b._place) for b in found}.values()
    )
    if not keys:
        parser.error("No accelerator can compute here; `ctp backends` says why. Name a --backend.")
    if unknown := [key for key in keys if ctp.find_backend(key) is None]:
        parser.error(f"Not available: {', '.join(unknown)}. `ctp backends` says why.")
    options.reports.mkdir(parents=True, exist_ok=True)
    jobs = ["--jobs", str(max(1, options.jobs // len(keys)))]
    runs = {key: _start(key, options.reports, [*jobs, *others]) for key in keys}
    ok = _report_moves(keys, options.reports / "moves.json")
    for key, run in runs.items():
        ok &= (passed := run.wait() == 0)
        print(f"{key}: {'OK' if passed else 'FAILED'}; see {options.reports}", flush=True)
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
