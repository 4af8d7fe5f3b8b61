"""What the figures should be, and whether a run's are."""

import statistics
from collections import defaultdict
from typing import NamedTuple

PEER = "array-api-compat"
SMALL_CALLS = {"numpy": 1.25, "torch": 1.25, "jax": 1.15, "mlx": 1.25, "dask": 1.25}
SMALL_EXTENSIONS = {"numpy": 5, "torch": 3}
DERIVATIVES = {"jacobian": 1.5, "hessian": 1.5, "a rule of ctp's": 1.1}
SPEED_UPS = {"numpy": 2, "torch": 3, "jax": 4, "mlx": 2}
#: Large workloads in which ctp does more than pass the call on, so that 5% does not apply.
CORRECTED = {
    "numpy": {"sort"},
    "torch": {"sort"},
    "jax": {"max"},
    "mlx": {"exp", "mean", "sum"},
    "dask": {"matmul", "max", "mean", "sum"},
}


class Finding(NamedTuple):
    target: str
    backend: str
    case: str
    value: float
    at_most: float

    @property
    def met(self):
        return self.value <= self.at_most


def geometric_means(rows, section="small"):
    """Return the mean ratio of a section's cases and their number, by backend and variant."""
    ratios = defaultdict(list)
    for row in rows:
        if row.section == section and row.variant not in ("native", "eager"):
            ratios[row.backend, row.variant].append(row.ratio)
    return {key: (statistics.geometric_mean(r), len(r)) for key, r in ratios.items()}


def judge(rows):
    """Yield a finding for each figure that has a target."""
    cases = defaultdict(dict)
    for row in rows:
        cases[row[:3]][row.variant] = row
    for (section, backend, case), variants in cases.items():
        for target, value, at_most in _figures(section, backend, case, variants):
            yield Finding(target, backend, case, value, at_most)
    for (backend, variant), (mean, _) in geometric_means(rows).items():
        if variant == "ctp" and backend in SMALL_CALLS:
            target = "small calls over native, geometric mean"
            yield Finding(target, backend, "", mean, SMALL_CALLS[backend])
    for (backend, variant), (mean, _) in geometric_means(rows, "programs").items():
        if variant == "ctp.jit":
            target = "compiled programs over eager, geometric mean"
            yield Finding(target, backend, "", mean, 1 / SPEED_UPS[backend])
    for (backend, _), (mean, _) in geometric_means(rows, "extensions").items():
        yield Finding("extensions over native, geometric mean", backend, "", mean, 1.5)
    for (backend, _), (mean, _) in geometric_means(rows, "small extensions").items():
        target = "small extensions over native, geometric mean"
        yield Finding(target, backend, "", mean, SMALL_EXTENSIONS[backend])
    best = sorted(
        min(row.ratio for name, row in variants.items() if name != "scikit-learn")
        for (section, _, _), variants in cases.items()
        if section == "models" and len(variants) > 1
    )
    if len(best) > 1:  # Two of the three models should win, each on its best backend.
        yield Finding("the second best model over scikit-learn's", "cpu", "", best[1], 1)


def _figures(section, backend, case, variants):
    t = {name: row.seconds for name, row in variants.items()}
    match section:
        case "small" if PEER in t:
            yield f"a small call over {PEER}'s", t["ctp"] / t[PEER], 1.1
        case "generics" if backend in ("numpy", "torch", "mlx"):
            yield "a generic less the native call, in us", 1e6 * (t["ctp"] - t["native"]), 5
        case "large" if case not in CORRECTED.get(backend, ()):
            yield "a large array passed through, over native", t["ctp"] / t["native"], 1.05
        case "extensions":
            yield "an extension over native", t["ctp"] / t["native"], 3
        case "derivatives" if case in DERIVATIVES:
            yield "a derivative over the library's own", variants["ctp"].ratio, DERIVATIVES[case]
        case "filter":
            yield "scan over a Python loop", variants["scan"].ratio, 1.3
            if backend == "torch":
                yield "associative_scan over a Python loop", variants["associative_scan"].ratio, 0.2
        case "running":
            yield "cumulative_max over native", variants["ctp"].ratio, 1.5
        case "sparse":
            limit = 1.3 if backend == "numpy" else 1.5
            yield "a sparse product over the library's own", variants["ctp"].ratio, limit
        case "distances":
            yield "cdist over scikit-learn's", variants["ctp"].ratio, 1.5
        case "batches":
            yield "a draw over NumPy's own", variants["ctp"].ratio, 5
        case "sort":
            yield f"NumPy's sort over {PEER}'s", t["ctp"] / t[PEER], 1 / 4
        case "growth":
            # Halfway, in proportion, between linear and quadratic growth.
            yield "time at 10 times the size", variants["10 n"].ratio, 10**1.5
            if memory := variants["10 n"].memory:
                yield "memory at 10 times the size", memory, 10**1.5
        case "shared":
            yield "a shared move less from_dlpack, in us", 1e6 * (t["ctp"] - t["direct"]), 5
        case "warm call":
            yield (
                "a warm call less the bare compiler's, in us",
                1e6 * (t["ctp.jit"] - t["bare"]),
                20,
            )
        case "look-up":
            yield f"namespace over {PEER}'s", t["ctp"] / t[PEER], 1 / 7
        case "import" | "digits" if PEER in t:
            yield f"{section} over {PEER}'s", t["ctp"] / t[PEER], 1


def report(rows):
    """Print each target's tally, and every miss."""
    by_target = defaultdict(list)
    for finding in judge(rows):
        by_target[finding.target].append(finding)
    for target, findings in by_target.items():
        met, worst = sum(f.met for f in findings), max(f.value for f in findings)
        print(f"{target}: {met} of {len(findings)} met; the highest is {worst:.2f}")
        for f in findings:
            if not f.met:
                print(f"    missed: {f.backend} {f.case}: {f.value:.3f}, not {f.at_most:.3g}")
