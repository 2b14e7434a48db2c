"""K-means from one start, against scikit-learn, its Intel extension and MLlib, and beyond memory.

No side's loading is timed. Each must run every iteration, and end at the same inertia.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import report
from bench.processes import Command, run, run_with_peak_rss
from bench.workspace import OVERHEAD_BYTES, Workspace, oarlock
from tests.cluster.hadoop import TOOLS

SPARK_HOME = TOOLS / "spark-3"
ROWS, COLUMNS, CLUSTERS, ITERATIONS = 1_000_000, 32, 32, 10
# The start is the rows from here on. From those before, a cluster of the blobs goes empty, and
# MLlib treats that differently.
START = 32
# The deviation of 32 blobs' middles, in that of their points. Peers skip centres that are far away.
SPREADS = {"noise": 0, "blobs": 5}


def points_file(folder: Path, shape: str, rows: int) -> Path:
    """The start lies beside it."""
    path = folder / f"{shape}-{rows}.npy"
    if not start_of(path).exists():
        random = np.random.default_rng(1)
        middles = SPREADS[shape] * random.standard_normal((CLUSTERS, COLUMNS))
        points = np.lib.format.open_memmap(path, "w+", np.float32, (rows, COLUMNS))
        for part in np.array_split(points, rows // 100_000):
            chosen = middles[random.integers(CLUSTERS, size=len(part))]
            part[:] = chosen + random.standard_normal(part.shape)
        points.flush()
        np.save(start_of(path), points[START:][:CLUSTERS])
    return path


def start_of(path: Path) -> Path:
    return path.with_suffix(".start.npy")


def our_command(path: Path, *flags: str) -> Command:
    fixed = [f"--iterations={ITERATIONS}", "--tolerance=0", "--device=cpu"]
    return oarlock("kmeans", path, "--init", start_of(path), *fixed, *flags)


def check(name: str, iterations: int, inertia: float, expected: float) -> None:
    if iterations != ITERATIONS or not math.isclose(inertia, expected, rel_tol=1e-3):
        raise RuntimeError(f"{name} ran {iterations} iterations to {inertia}, not to {expected}")


def our_seconds(path: Path, inertia: float, *flags: str) -> float:
    labels = ["--labels", str(path.with_name("labels.npy")), "--force"]
    result = json.loads(run(our_command(path, *labels, *flags)).output)
    check("Oarlock", result["iterations"], result["inertia"], inertia)
    return float(result["seconds"])


def sklearn_seconds(
    points: NDArray[Any], inertia: float, algorithm: str, package: str = "sklearn"
) -> float:
    # Without a copy it works in place, and faster, but leaves the points rounded.
    own = points.copy()
    options = {"n_init": 1, "max_iter": ITERATIONS, "tol": 0, "copy_x": False}
    estimator = import_module(f"{package}.cluster").KMeans
    model = estimator(CLUSTERS, init=points[START:][:CLUSTERS], algorithm=algorithm, **options)
    began = time.perf_counter()
    model.fit(own)
    seconds = time.perf_counter() - began
    check(package, model.n_iter_, model.inertia_, inertia)
    return seconds


@contextmanager
def warm_spark(path: Path, inertia: float) -> Iterator[Callable[[], float]]:
    """Gives a function that times one run, in an application that has done one already."""
    classes, jar = path.with_name("kmeans-classes"), path.with_name("kmeans.jar")
    source = Path(__file__).with_name("programs") / "TimeKMeans.java"
    run(["javac", "-proc:none", "-cp", f"{SPARK_HOME}/jars/*", "-d", classes, source])
    run(["jar", "cf", jar, "-C", classes, "."])
    flags = ["--master=local[*]", "--driver-memory=4g", "--conf=spark.ui.enabled=false"]
    # Its BLAS then uses vector instructions.
    flags.append("--driver-java-options=--add-modules=jdk.incubator.vector -XX:+UseParallelGC")
    shape = [np.load(path, mmap_mode="r").offset, ROWS, COLUMNS, CLUSTERS, ITERATIONS, START]
    command = [SPARK_HOME / "bin/spark-submit", *flags, "--class=TimeKMeans", jar, path, *shape]
    log = path.with_name("spark.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"},
        ) as spark,
    ):

        def seconds() -> float:
            assert spark.stdin and spark.stdout
            print(file=spark.stdin, flush=True)
            if not (answer := spark.stdout.readline().split()):
                raise RuntimeError(f"Spark ended: {log.read_text()[-2000:]}")
            check("MLlib", int(answer[1]), float(answer[2]), inertia)
            return float(answer[0])

        seconds()
        yield seconds


def inertia_of(path: Path) -> float:
    return float(json.loads(run(our_command(path)).output)["inertia"])


def inertia_at(path: Path, centres: Path) -> float:
    command = oarlock("kmeans", path, "--init", centres, "--iterations=0")
    return float(json.loads(run(command).output)["inertia"])


def compare_with_intelex(path: Path, repeats: int) -> None:
    shape, inertia = path.name.partition("-")[0], inertia_of(path)
    if find_spec("sklearnex") is None:
        return report.skipped(shape, "scikit-learn-intelex is not installed")
    peer = partial(sklearn_seconds, np.load(path), inertia, "lloyd", "sklearnex")
    peer()
    ours, theirs = report.medians(repeats, partial(our_seconds, path, inertia), peer)
    shown = f"scikit-learn-intelex {report.seconds(theirs)}"
    report.row(shape, report.seconds(ours), shown, theirs / ours, at_least=1)


def measure(workspace: Workspace) -> None:
    report.heading("K-means")
    for shape in SPREADS:
        path = points_file(workspace.folder, shape, ROWS)
        inertia = inertia_of(path)
        sklearn = partial(sklearn_seconds, np.load(path), inertia)
        sklearn("lloyd")
        with warm_spark(path, inertia) as spark_seconds:
            ours, lloyd, elkan, spark = report.medians(
                workspace.repeats,
                partial(our_seconds, path, inertia),
                partial(sklearn, "lloyd"),
                partial(sklearn, "elkan"),
                spark_seconds,
            )
        best, algorithm = min((lloyd, "lloyd"), (elkan, "elkan"))
        for peer, theirs, target in [
            (f"scikit-learn ({algorithm})", best, 4),
            ("MLlib", spark, 40),
        ]:
            shown = f"{peer} {report.seconds(theirs)}"
            report.row(shape, report.seconds(ours), shown, theirs / ours, at_least=target)
        # It needs its own oneTBB, and this process has loaded the system's.
        sys.stdout.flush()
        subprocess.run([sys.executable, "-m", __name__, path, str(workspace.repeats)], check=True)


def measure_beyond_memory(workspace: Workspace) -> None:
    """Direct reads pass the page cache by, so it needs no cgroup."""
    report.heading("K-means beyond memory")
    path = points_file(workspace.folder, "noise", 16 * ROWS)
    budget = path.stat().st_size // 8
    work = f"{report.mebibytes(path.stat().st_size)} in {report.mebibytes(budget)}"
    labels = ["--labels", str(path.with_name("labels.npy")), "--force"]
    finished, peak = run_with_peak_rss(our_command(path, f"--memory={budget}", *labels))
    result = json.loads(finished.output)

    def fio_seconds() -> float:
        flags = ["--rw=read", "--bs=512k", "--iodepth=16", "--direct=1", "--ioengine=io_uring"]
        command = ["fio", "--name=peer", f"--filename={path}", "--readonly", "--output-format=json"]
        rate = json.loads(run([*command, *flags]).output)["jobs"][0]["read"]["bw_bytes"]
        return float(result["bytes_read"] / rate)

    seconds = partial(our_seconds, path, result["inertia"])
    ours, resident, reads = report.medians(
        workspace.repeats, partial(seconds, f"--memory={budget}"), seconds, fio_seconds
    )
    bound = f"in memory {report.seconds(resident)}; the reads at fio's rate {report.seconds(reads)}"
    ratio = ours / max(resident, reads)
    report.row(f"{work}, over its bound", report.seconds(ours), bound, ratio, at_most=1.25)
    limit = budget + OVERHEAD_BYTES
    shown = f"its share and 32 MiB: {report.mebibytes(limit)}"
    report.row(f"{work}, peak RSS", report.mebibytes(peak), shown, peak / limit, at_most=1)


if __name__ == "__main__":
    compare_with_intelex(Path(sys.argv[1]), int(sys.argv[2]))
