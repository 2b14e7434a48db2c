"""The R package, against parallel's copies, bigmemory and RcppParallel."""

from functools import partial
from math import isclose
from pathlib import Path
from statistics import median

from bench import report
from bench.processes import Command, evict, memory_cgroup, run
from bench.workspace import BIN, OVERHEAD_BYTES, Workspace

SCRIPTS = Path(__file__).with_name("r")
# For R, its packages and its garbage.
R_BYTES = 192 << 20
KERNELS = {
    "sum": ("A sum of 50 million doubles", 1),
    "even": ("All distances between 2,000 points", 1),
    "triangle": ("The lower triangle of those", 1.3),
    "skewed": ("Row i has 1/i of those", 1.3),
}


def script(name: str, *words: str | int | Path) -> Command:
    return ["env", f"R_LIBS={BIN.parent}/r/library", "Rscript", SCRIPTS / name, *words]


def measure_columns(workspace: Workspace, columns: int) -> None:
    ways = ("oarlock", "clusterExport", "clusterExport-native", "bigmemory")
    rounds = [
        [run(script("column_statistics.R", way, columns)).output.split() for way in ways]
        for _ in range(workspace.repeats)
    ]
    ours, *peers = (
        [median(map(float, figures)) for figures in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    )
    work = f"Statistics of {columns:,} columns, 1 GB"
    for way, (seconds, pss, total), target in zip(ways[1:], peers, (5, 5, 1), strict=True):
        if not isclose(total, ours[2]):
            raise RuntimeError(f"{way} gives other statistics")
        peer = f"{way} {report.seconds(seconds)}, {pss / 1e9:.2f} GB"
        report.row(work, report.seconds(ours[0]), peer, seconds / ours[0], at_least=target)
    report.row(f"{work}: PSS in GB", f"{ours[1] / 1e9:.2f} GB", "", ours[1] / 1e9, at_most=1.2)


def measure_kernels(workspace: Workspace) -> None:
    output = run(script("kernels.R", SCRIPTS / "kernels.cpp", workspace.repeats)).output
    for name, *figures in map(str.split, output.splitlines()):
        ours, theirs = map(float, figures)
        work, target = KERNELS[name]
        peer = f"RcppParallel {report.seconds(theirs)}"
        report.row(work, report.seconds(ours), peer, theirs / ours, at_least=target)


def measure_rows(workspace: Workspace) -> None:
    rows = 2 ** min(workspace.scale, 22)
    folder = workspace.folder / f"r-rows-{rows}"
    if not (folder / "matrix.desc").exists():
        folder.mkdir(exist_ok=True)
        run(script("random_rows.R", "make", folder, rows, 0, 0))
    budget = rows * 64 * 8 // 4

    def rate(way: str) -> float:
        evict(folder)
        with memory_cgroup(budget + OVERHEAD_BYTES + R_BYTES) as group:
            return float(run(script("random_rows.R", way, folder, rows, budget, 3), group).output)

    ways = {"index": "x[rows, ]", "read_rows": "read_rows()", "columns": "x[rows, ] by columns"}
    *ours, theirs = report.medians(
        workspace.repeats, *(partial(rate, way) for way in (*ways, "bigmemory"))
    )
    for name, own in zip(ways.values(), ours, strict=True):
        rates = f"{own:,.0f} rows/s", f"bigmemory {theirs:,.0f} rows/s"
        report.row(f"Cold random rows, {name}", *rates, own / theirs, at_least=3)


def measure(workspace: Workspace) -> None:
    report.heading("From R")
    measure_columns(workspace, 1000)
    measure_kernels(workspace)
    measure_rows(workspace)
