"""Each algorithm on a graph in memory, against the GAP suite. Neither side's loading is timed."""

import json
import re
from functools import partial
from pathlib import Path
from statistics import median

from bench import report
from bench.peer_files import gap_file
from bench.processes import Command, run
from bench.workspace import ALGORITHMS, ITERATIONS, Graph, Workspace


def our_seconds(graph: Graph, algorithm: str, source: int, trials: int = 1) -> float:
    """The fastest of several trials, each in a new process."""
    reports = (json.loads(run(graph.command(algorithm, source)).output) for _ in range(trials))
    return min(float(report["seconds"]) for report in reports)


def gap_seconds(setting: Command, source: int, trials: int = 3) -> float:
    """The fastest of several trials in one process, which finds its memory warm."""
    output = run([*setting, "-r", source, "-n", trials]).output
    return min(float(time) for time in re.findall(r"Trial Time:\s+(\S+)", output))


def gap_settings(gap: Path, graph: Graph, algorithm: str) -> list[Command]:
    file = gap_file(graph, weighted=algorithm == "sssp")
    if algorithm == "sssp":
        deltas = [1, 2, 4, 8] if graph.recipe.startswith("kronecker") else [64, 256, 1024, 4096]
        return [[gap / "sssp", "-f", file, "-d", delta] for delta in deltas]
    if algorithm == "pagerank":
        return [[gap / name, "-f", file, "-i", ITERATIONS, "-t", 0] for name in ("pr", "pr_spmv")]
    return [[gap / algorithm, "-f", file]]


def measure(workspace: Workspace) -> None:
    report.heading("Graph in memory")
    for graph in workspace.graphs():
        for algorithm in ALGORITHMS:
            work = f"{algorithm}, {graph.recipe}"
            sources = graph.sources[: workspace.repeats]
            if workspace.gap is None:
                ours = median(our_seconds(graph, algorithm, source) for source in sources)
                report.skipped(f"{work}: {report.seconds(ours)}", "pass --gap FOLDER")
                continue
            settings = gap_settings(workspace.gap, graph, algorithm)
            best = min(settings, key=partial(gap_seconds, source=sources[0], trials=1))
            trials = 1 if algorithm == "pagerank" else 3
            pairs = [
                (our_seconds(graph, algorithm, source, trials), gap_seconds(best, source, trials))
                for source in sources
            ]
            ours, theirs = (median(times) for times in zip(*pairs, strict=True))
            peer = f"GAP {report.seconds(theirs)}"
            report.row(work, report.seconds(ours), peer, theirs / ours, at_least=1)
