"""Algorithms on a cached DataFrame, against MLlib, GraphX and GraphFrames in the same application.

Each side is timed from that DataFrame to its answer, and has run once before. The answers must
agree. The application is a process apart, since PySpark is not installed beside this package.
"""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import kmeans, report
from bench.processes import run
from bench.workspace import BIN, ITERATIONS, Workspace
from tests.cluster.hadoop import TOOLS

SPARK_HOME = (TOOLS / "spark-4").resolve()
SCALE = 20


def compare(
    repeats: int, tolerance: float, *sides: Callable[[], float], warms: bool = True
) -> list[float]:
    """Each side returns a figure of its answer."""
    answers = []

    def seconds(side: Callable[[], float]) -> float:
        began = time.perf_counter()
        answers.append(side())
        return time.perf_counter() - began

    measures = [partial(seconds, side) for side in sides]
    if warms:
        report.medians(1, *measures)
    medians = report.medians(repeats, *measures)
    if not math.isclose(min(answers), max(answers), rel_tol=tolerance):
        raise RuntimeError(f"the answers differ: {answers}")
    return medians


def cached(spark: Any, table: pa.Table, path: Path, *columns: Any) -> Any:
    """With a partition for each core, which suits both sides."""
    pq.write_table(table, path)
    frame = spark.read.parquet(str(path)).repartition(spark.sparkContext.defaultParallelism)
    frame = frame.select(*columns).cache()
    frame.count()
    return frame


def report_floor(frame: Any, own: float) -> None:
    """Times Spark's handing of the rows to a Python function that drops them."""
    from oarlock.spark._application import Application

    began = time.perf_counter()
    with Application(frame).counting_only_rows():
        frame.mapInArrow(lambda batches: (one for one in batches if False), "id long").collect()
    floor = time.perf_counter() - began
    shown = f"Spark's hand-off alone {report.seconds(floor)}"
    report.row("the same, over its bound", report.seconds(own), shown, own / floor)


def compare_kmeans(spark: Any, workspace: Workspace) -> None:
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.functions import array_to_vector

    import oarlock.spark

    points = np.load(kmeans.points_file(workspace.folder, "noise", kmeans.ROWS))
    rows = pa.FixedSizeListArray.from_arrays(points.reshape(-1), kmeans.COLUMNS)
    table, path = pa.table({"features": rows}), workspace.folder / "points.parquet"
    frame = cached(spark, table, path, array_to_vector("features").alias("features"))

    def ours() -> float:
        found = oarlock.spark.kmeans(frame, kmeans.CLUSTERS, iterations=ITERATIONS, tolerance=0)
        assert found.iterations == ITERATIONS
        return found.inertia

    def theirs() -> float:
        # Given a frame that is not itself cached, MLlib caches its own vectors, which is faster.
        means = KMeans(featuresCol="point", k=kmeans.CLUSTERS, maxIter=ITERATIONS, tol=0, seed=1)
        summary = means.fit(frame.withColumnRenamed("features", "point")).summary
        assert summary.numIter == ITERATIONS
        return float(summary.trainingCost)

    # Each side seeds in its own way, so they end near each other.
    own, peer = compare(workspace.repeats, 0.01, ours, theirs)
    shown = f"MLlib {report.seconds(peer)}"
    report.row("k-means, 1M x 32", report.seconds(own), shown, peer / own, at_least=8)
    report_floor(frame, own)
    frame.unpersist(True)


def cached_edges(spark: Any, workspace: Workspace) -> Any:
    graph = workspace.graph(f"kronecker:{SCALE}")
    targets = graph.csr.targets.astype(np.int64)
    degrees: Any = np.diff(graph.csr.offsets)
    sources = np.repeat(np.arange(len(degrees)), degrees)
    # The generated graph is undirected, and has each edge twice. One direction is drawn for each.
    once = np.flatnonzero(sources <= targets)
    random = np.random.default_rng(1)
    ends = random.permuted(np.stack([sources[once], targets[once]]), axis=0)
    table = pa.table({"src": ends[0], "dst": ends[1]})
    return cached(spark, table, workspace.folder / "edges.parquet", "src", "dst")


def compare_pagerank(spark: Any, workspace: Workspace) -> None:
    import oarlock.spark

    frame = cached_edges(spark, workspace)

    def ours() -> float:
        ranks = oarlock.spark.pagerank(frame, ITERATIONS, quiet=True)
        return float(ranks.groupBy().max("pagerank").first()[0])

    def theirs() -> float:
        return float(spark._jvm.TimePageRank.highestRank(frame._jdf, ITERATIONS))

    own, peer = compare(workspace.repeats, 0.01, ours, theirs)
    work = f"PageRank, kronecker:{SCALE}, {frame.count() / 1e6:.1f}M edges"
    report.row(work, report.seconds(own), f"GraphX {report.seconds(peer)}", peer / own, at_least=12)
    report_floor(frame, own)
    frame.unpersist(True)


def compare_components(spark: Any, workspace: Workspace) -> None:
    """GraphFrames has its vertices cached beforehand. Each side warms up on 1% of the edges."""
    import oarlock.spark

    frame = cached_edges(spark, workspace)
    vertices = frame.select("src").union(frame.select("dst")).toDF("id").distinct().cache()
    vertices.count()
    spark.sparkContext.setCheckpointDir(str(workspace.folder / "checkpoints"))
    spark.conf.set("spark.sql.shuffle.partitions", 2 * spark.sparkContext.defaultParallelism)

    def ours(edges: Any) -> float:
        return float(oarlock.spark.cc(edges, quiet=True).select("component").distinct().count())

    def theirs(algorithm: str, edges: Any) -> float:
        graph = spark._jvm.org.graphframes.GraphFrame.apply(vertices._jdf, edges._jdf)
        found = graph.connectedComponents().setAlgorithm(algorithm).run()
        labels = found.selectExpr(spark._jvm.PythonUtils.toSeq(["component"]))
        count = float(labels.distinct().count())
        found.unpersist()
        return count

    for algorithm in "two_phase", "randomized_contraction", "graphx":
        sides = ours, partial(theirs, algorithm)
        for side in sides:
            side(frame.sample(0.01, 1))
        own, peer = compare(
            workspace.repeats, 0, *(partial(of, frame) for of in sides), warms=False
        )
        work = f"Components, kronecker:{SCALE}, {frame.count() / 1e6:.1f}M edges"
        shown = f"GraphFrames' {algorithm} {report.seconds(peer)}"
        report.row(work, report.seconds(own), shown, peer / own, at_least=10)


COMPARISONS = {"kmeans": compare_kmeans, "pagerank": compare_pagerank, "cc": compare_components}


def run_application(workspace: Workspace, name: str, home: Path, jars: Sequence[Path] = ()) -> None:
    sys.stdout.flush()
    paths = [BIN.parent / "python", home.parent, *home.glob("python/lib/py4j*.zip")]
    variables = {"PYTHONPATH": ":".join(map(str, paths)), "PYSPARK_PYTHON": sys.executable}
    variables |= {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    words = [name, workspace.folder, workspace.repeats, *jars]
    command = [sys.executable, "-m", __name__, *map(str, words)]
    subprocess.run(command, env=os.environ | variables, check=True)


def measure(workspace: Workspace) -> None:
    report.heading("DataFrames")
    for name in "kmeans", "pagerank":
        run_application(workspace, name, SPARK_HOME)


def measure_components(workspace: Workspace) -> None:
    report.heading("Components of a DataFrame")
    if workspace.graphframes is None:
        return report.skipped("components", "pass --graphframes FOLDER")
    jars = sorted(workspace.graphframes.resolve().glob("*.jar"))
    run_application(workspace, "cc", (TOOLS / "spark-3").resolve(), jars)


def main(name: str, folder: Path, repeats: int, jars: list[str]) -> None:
    from pyspark.sql import SparkSession

    classes = folder / "pagerank-classes"
    source = Path(__file__).with_name("programs") / "TimePageRank.java"
    if name == "pagerank":
        run(["javac", "-proc:none", "-cp", f"{SPARK_HOME}/jars/*", "-d", classes, source])
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "8g",
        "spark.driver.extraClassPath": ":".join([str(classes), *jars]),
        # MLlib's BLAS then uses vector instructions.
        "spark.driver.extraJavaOptions": "--add-modules=jdk.incubator.vector -XX:+UseParallelGC",
        "spark.local.dir": str(folder),
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        COMPARISONS[name](spark, Workspace(folder, SCALE, repeats, None, None))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
