"""Runs the benchmarks, and prints them as Markdown tables."""

import argparse
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import (
    embeddings,
    fabric,
    gpu_clusters,
    kmeans,
    launch,
    loops,
    overlap,
    packets,
    profiling,
    python_calls,
    r_package,
    reading,
    report,
    rows,
    spark,
    store,
    tables,
    verdicts,
)
from bench.graphs import (
    analytics,
    analytics_limits,
    beyond_memory,
    graph_budgets,
    graph_hosts,
    graph_ranks,
    graph_sizes,
    hard_graphs,
    importing,
    in_memory,
    large,
)
from bench.processes import NoCgroup
from bench.workspace import Workspace

SECTIONS: dict[str, Callable[[Workspace], None]] = {
    "store": store.measure,
    "rows": rows.measure,
    "in-memory": in_memory.measure,
    "real": in_memory.measure_real,
    "threads": in_memory.measure_threads,
    "analytics": analytics.measure,
    "analytics-budgets": analytics_limits.measure_budgets,
    "analytics-growth": analytics_limits.measure_growth,
    "local": analytics_limits.measure_local,
    "merge": analytics_limits.measure_merge,
    "budgets": graph_budgets.measure,
    "sizes": graph_sizes.measure,
    "hard": hard_graphs.measure,
    "ranks": graph_ranks.measure,
    "hosts": graph_hosts.measure,
    "cold": beyond_memory.measure,
    "growth": beyond_memory.measure_growth,
    "import": importing.measure,
    "import-previous": importing.measure_against_previous,
    "reading": reading.measure,
    "rss": importing.measure_memory,
    "loops": loops.measure,
    "pipelines": loops.measure_pipelines,
    "overlap": overlap.measure,
    "kmeans": kmeans.measure,
    "embeddings": embeddings.measure,
    "kmeans-cold": kmeans.measure_beyond_memory,
    "tables": tables.measure,
    "groups": tables.measure_groups,
    "searches": python_calls.measure_searches,
    "networkx": python_calls.measure_networkx,
    "pyg": python_calls.measure_pyg,
    "r": r_package.measure,
    "spark": spark.measure,
    "graphframes": spark.measure_components,
    "verdicts": verdicts.measure,
    "profiling": profiling.measure,
    "fabric": fabric.measure,
    "gpu-clusters": gpu_clusters.measure,
    "packets": packets.measure,
    "large": large.measure,
    "launch": launch.measure,
}
# A round of each of these takes minutes, so they have only one.
SLOW = {
    "analytics",
    "analytics-budgets",
    "analytics-growth",
    "graphframes",
    "hosts",
    "pyg",
    "verdicts",
}


def measure(name: str, workspace: Workspace) -> bool:
    """Says whether it ended well. A failure does not cost a long run its later sections."""
    start = time.monotonic()
    try:
        SECTIONS[name](replace(workspace, repeats=1) if name in SLOW else workspace)
    except NoCgroup as error:
        report.skipped(name, str(error))
    except Exception:
        traceback.print_exc()
        return False
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("sections", nargs="+", help=f"all, or some of {', '.join(SECTIONS)}")
    parser.add_argument("--gap", type=Path, metavar="FOLDER", help="a built GAP Benchmark Suite")
    parser.add_argument(
        "--gbbs", type=Path, metavar="FOLDER", help="GBBS's bfs, cc, pagerank and sssp, so named"
    )
    parser.add_argument(
        "--graphs",
        type=Path,
        metavar="FOLDER",
        help="real graphs as lists of integer pairs, which are directed unless a name has .gr or "
        "'undirected' in it; a web crawl's name starts with 'web' or 'cnr'",
    )
    parser.add_argument("--gridgraph", type=Path, metavar="FOLDER", help="a built GridGraph")
    parser.add_argument("--grape", type=Path, metavar="FILE", help="libgrape-lite's built run_app")
    parser.add_argument(
        "--graphframes", type=Path, metavar="FOLDER", help="the jars of GraphFrames for Spark 3"
    )
    parser.add_argument("--htsim", type=Path, metavar="FILE", help="a built htsim_roce")
    parser.add_argument(
        "--previous", type=Path, metavar="FILE", help="an earlier release's oarlock"
    )
    parser.add_argument(
        "--folder", type=Path, help="keep the data here, and reuse it (about 55 GB)"
    )
    parser.add_argument(
        "--scale", type=int, default=22, help="of the Kronecker graph (default: 22)"
    )
    parser.add_argument(
        "--repeats",
        type=int,
        default=3,
        choices=range(1, 16),
        metavar="N",
        help=f"rounds (default: 3); always 1 for {', '.join(sorted(SLOW))}",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - {"all", *SECTIONS}:
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    with tempfile.TemporaryDirectory(prefix="oarlock-bench-", dir="/var/tmp") as temporary:
        folder = arguments.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        workspace = Workspace(
            folder,
            arguments.scale,
            arguments.repeats,
            arguments.gap,
            arguments.gridgraph,
            arguments.htsim,
            arguments.previous,
            arguments.gbbs,
            arguments.graphs,
            arguments.grape,
            arguments.graphframes,
        )
        names = SECTIONS if "all" in arguments.sections else arguments.sections
        if failed := [name for name in names if not measure(name, workspace)]:
            sys.exit(f"these sections failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
