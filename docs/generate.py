"""Write the generated parts of the docs: `python docs/generate.py [support]`.

The conformance results come from the reports. With `support`, the backends are probed anew.
"""

import ast
import re
import subprocess
import sys
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

from ctp_conformance._report import OFFICIAL, OWN, Report

DOCS = Path(__file__).parent
GENERATED = re.compile(r"(<!-- Generated [^\n]*\n).*?(<!-- End of the generated)", re.DOTALL)
GAPS = """What each backend lacks, with its default settings. `ctp.supports` says
no to these. Conformance fails if anything else is missing. CuPy's rows are from a
stand-in for a GPU."""
HARDWARE = [
    *((name, "cpu") for name in ("numpy", "torch", "jax", "mlx", "dask")),
    *((name, "cuda") for name in ("cupy", "torch", "jax")),
    ("mlx", "metal"),
]


def table(rows):
    heading, *rest = rows
    return "".join(
        f"| {' | '.join(map(str, row))} |\n" for row in [heading, ["---"] * len(heading), *rest]
    )


def device_of(report):
    """A stand-in has a row of its own, and never fills that of the hardware."""
    return report.device_type + ", simulated" * ("simulated" in report.device.lower())


def conformance():
    reports = {
        (r.backend, device_of(r)): r for r in map(Report.load, sorted(DOCS.glob("reports/*.json")))
    }
    results = [
        [
            "Backend",
            "Device",
            "Own checks",
            "Of which H",
            *"ABCDEF",
            "Failed",
            "Deviations",
            "Not claimed",
        ]
    ]
    runs = [["Backend", "Platform", "Examples", "Seed", "Dtypes left out", "Patched"]]
    deviations = [["Backend", "Tests", "Class", "Reason"]]
    for name, device in dict.fromkeys([*HARDWARE, *reports]):
        report = reports.get((name, device))
        if report is None:
            results.append([name, device, "**Not validated on hardware**", *[""] * 10])
            continue
        total, suite = report.count(OFFICIAL) + report.count(OWN, "H"), report.suite
        tiers = [report.count(OFFICIAL, tier) for tier in "ABCDEF"]
        passed = [count["passed"] + count["unexpected pass"] for count in tiers]
        others = [len(report.failures), total["deviation"], report.count(OFFICIAL)["not claimed"]]
        results.append(
            [
                name,
                device,
                report.count(OWN)["passed"],
                report.count(OWN, "H")["passed"],
                *passed,
                *others,
            ]
        )
        label = name + " (simulated)" * ("simulated" in device)
        left_out = ", ".join(suite["dtypes_left_out"]) or "none"
        settings = [
            suite["max_examples"],
            report.seed,
            left_out,
            "yes" if suite["patched"] else "no",
        ]
        runs.append([f"{label} {report.versions[name]}", report.platform, *settings])
        reasons = Counter(r.detail for r in report.results if r.outcome == "deviation")
        deviations += [[label, n, *reason.split(": ", 1)] for reason, n in reasons.items()]
    return (
        "\nChecks passed; under A to F, the official suite's.\n\n"
        + "\n".join(map(table, (results, runs, deviations)))
        + "\n"
    )


def replacements():
    """Return a section for each adapter's table."""
    text = ""
    for name in ("numpy", "torch", "jax", "mlx", "dask", "cupy"):
        groups = defaultdict(list)
        for function, row in sorted(import_module(f"ctp_adapters.{name}").adapter.table.items()):
            groups[row.route, row.reason].append(f"`{function}`")
        rows = [[", ".join(functions), *key] for key, functions in groups.items()]
        text += (
            f"## Replaced on {name}\n\n"
            + table([["Functions", "Route", "Why not the library's"], *rows])
            + "\n"
        )
    return text


def support():
    command = "capabilities numpy torch jax mlx dask --format markdown"
    probed = subprocess.check_output([sys.executable, "-m", "ctp", *command.split()], text=True)
    return f"\n{probed}\n{replacements()}"


def known_differences():
    rows = [["Backend", "Call", "Gives", "Right"]]
    for path in sorted(DOCS.parent.glob("tests/adapters/*/test_*_known_differences.py")):
        calls = [
            node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)
        ]
        for call in sorted(calls, key=lambda node: node.lineno):
            if getattr(call.func, "id", None) == "known_difference":
                rows.append([path.parent.name, *map(ast.literal_eval, call.args)])
    gaps = [["Backend", "Capabilities", "Dtypes", "Reason"]]
    for name in ("numpy", "torch", "jax", "mlx", "dask", "cupy"):
        for gap in import_module(f"ctp_adapters.{name}").adapter.library.gaps(None):
            names = ", ".join("all" if c == "*" else f"`{c}`" for c in sorted(gap.capabilities))
            dtypes = "all" if "bool" in gap.dtypes else ", ".join(gap.dtypes)
            gaps.append([name, names, dtypes, gap.reason])
    return f"\n{table(rows)}\n## Gaps\n\n{GAPS}\n\n{table(gaps)}\n"


def with_part(page, text):
    return GENERATED.sub(lambda match: match[1] + text + match[2], (DOCS / page).read_text())


if __name__ == "__main__":
    for part in [conformance, known_differences, *([support] if "support" in sys.argv else [])]:
        page = f"{part.__name__.replace('_', '-')}.md"
        (DOCS / page).write_text(with_part(page, part()))
