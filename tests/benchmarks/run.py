"""Run the benchmarks: `nox -s bench`. Only ratios within one run mean anything."""

import argparse
import csv
import os
import warnings

import algorithms
import extensions
import large
import models
import patched
import programs
import small
import targets
import transfers
from libraries import MODULES
from timing import Row

import ctp


def for_each(benchmark, skip=()):
    return lambda backends: (row for b in backends if b not in skip for row in benchmark(b))


SECTIONS = {
    "control": for_each(small.control),
    "small": for_each(small.calls),
    "floor": for_each(small.floor, skip=["torch", "jax", "dask", "cupy"]),
    "generics": for_each(small.generics),
    "lists": for_each(small.lists),
    "look-up": for_each(small.look_up),
    "import": lambda backends: small.importing(),
    "ceiling": lambda backends: large.ceilings(),
    "large": for_each(large.workloads),
    "sort": lambda backends: large.numpy_sort(),
    "reductions": lambda backends: large.mlx_reductions() if "mlx" in backends else (),
    "patch": lambda backends: patched.members() if "mlx" in backends else (),
    "growth": for_each(large.growth),
    "shared": transfers.shared,
    "copying": transfers.copying,
    "random": for_each(large.random_numbers),
    "batches": for_each(large.mini_batches, skip=["jax", "mlx", "dask", "cupy"]),
    "digits": for_each(large.digits),
    "programs": for_each(programs.compiled, skip=["dask", "cupy"]),
    "extensions": for_each(extensions.beside_native),
    "small extensions": for_each(extensions.small_calls, skip=["jax", "mlx", "dask", "cupy"]),
    "extension growth": for_each(extensions.growth),
    "derivatives": for_each(algorithms.derivatives, skip=["numpy", "dask", "cupy"]),
    "filter": for_each(algorithms.forward_filter, skip=["jax", "dask", "cupy"]),
    "running": for_each(algorithms.running_maximum, skip=["dask", "cupy"]),
    "sparse": for_each(algorithms.sparse_products, skip=["mlx", "dask", "cupy"]),
    "distances": for_each(algorithms.distances, skip=["dask", "cupy"]),
    "models": models.against_scikit_learn,
    "warm call": for_each(programs.warm_call, skip=["numpy", "dask", "cupy"]),
}


def describe(row, earlier):
    unit, scale = ("ms", 1e3) if row.seconds >= 1e-3 else ("us", 1e6)
    parts = [f"{row.variant} {row.seconds * scale:.2f} {unit} ({row.ratio:.2f}x"]
    for value, label in [
        (row.gflops, " GFLOP/s"),
        (row.gbytes_per_second, " GB/s"),
        (row.memory, "x memory"),
    ]:
        if value != "":
            parts.append(f"{value:.1f}{label}")
    if row[:4] in earlier:
        parts.append(f"was {earlier[row[:4]]:.2f}x")
    return ", ".join(parts) + ")"


def draw(means, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    backends = list(dict.fromkeys(backend for backend, _ in means))
    colours = {"ctp": "#1f6fb2", "array-api-compat": "#e08b2d", "autoray": "#9a9a9a"}
    for i, (variant, colour) in enumerate(colours.items()):
        places = [
            (x + 0.27 * (i - 1), means[b, variant][0])
            for x, b in enumerate(backends)
            if (b, variant) in means
        ]
        axes.bar_label(
            axes.bar(*zip(*places, strict=True), 0.26, label=variant, color=colour),
            fmt="%.2f",
            fontsize=8,
        )
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--", zorder=0)
    axes.set_xticks(range(len(backends)), backends)
    axes.set(
        ylabel="time / native call", title="Calls on 4 x 4 arrays (geometric mean; lower is better)"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", action="append", choices=SECTIONS, help="default: all")
    parser.add_argument(
        "--backend", action="append", choices=MODULES, help="default: all available"
    )
    parser.add_argument("--csv", default="bench.csv", help="default: %(default)s")
    parser.add_argument("--compare", type=argparse.FileType(), help="an earlier run's CSV")
    parser.add_argument("--chart", help="draw the small calls into this image")
    options = parser.parse_args()
    if options.chart and "small" not in (options.section or SECTIONS):
        parser.error("--chart needs the section 'small'")
    earlier = {tuple(r[:4]): float(r[5]) for r in list(csv.reader(options.compare or []))[1:]}
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Quietens PyTorch's profiler.
    backends = options.backend or [name for name in MODULES if ctp.find_backend(name)]
    warnings.simplefilter("ignore")  # The peers are tried with calls that they may not like.

    rows = []
    for section in options.section or SECTIONS:
        print(f"\n== {section}", end="")
        for row in SECTIONS[section](backends):
            if not rows or rows[-1][:3] != row[:3]:
                print(f"\n{row.backend:<6}{row.case:<24}", end="")
            print(f"  {describe(row, earlier)}", end="", flush=True)
            rows.append(row)
    print("\n")
    means = targets.geometric_means(rows)
    for (backend, variant), (mean, count) in means.items():
        print(f"{backend:<6}{variant:<18}{mean:.2f}x native over {count} small calls")
    for (backend, variant), (mean, count) in targets.geometric_means(rows, "programs").items():
        print(f"{backend:<6}{variant:<18}{1 / mean:.2f}x as fast as eager over {count} programs")
    for (backend, _), (mean, count) in targets.geometric_means(rows, "extensions").items():
        print(f"{backend:<6}{'ctp':<18}{mean:.2f}x native over {count} extensions")
    print()
    targets.report(rows)
    with open(options.csv, "w", newline="") as file:
        csv.writer(file).writerows([Row._fields, *rows])
    if options.chart:
        draw(means, options.chart)


if __name__ == "__main__":
    main()
