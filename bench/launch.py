"""What the launcher costs, against plain mpirun and against Hadoop's own copy."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from bench import report
from bench.processes import Command, run
from bench.workspace import BIN, ITERATIONS, Workspace
from tests.cluster.hadoop import SPARK_HOME, dfs_command, running_hadoop

PROGRAMS = Path(__file__).with_name("programs")
LAUNCHERS: dict[str, Command] = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "-n", 2],
    "mpich": ["mpiexec.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-n", 2],
}
OURS: Command = [BIN / "oarlock", "run", "--quiet"]
ON_SPARK: Command = ["--on", "local[2]", "-n", 2]


def seconds_of(command: Command) -> float:
    return run(command).seconds


def excess_row(work: str, ours: float, peer: str, theirs: float, allowed: float) -> None:
    """The ratio is of the excess to what is allowed."""
    shown = f"{peer} {report.seconds(theirs)}, and {report.seconds(allowed)} allowed"
    report.row(work, report.seconds(ours), shown, (ours - theirs) / allowed, at_most=1)


def measure_starts(workspace: Workspace, folder: Path) -> None:
    rounds = 4 * workspace.repeats
    plain = {}
    for mpi, launcher in LAUNCHERS.items():
        run([f"mpicc.{mpi}", "-O2", PROGRAMS / "latency.c", "-o", folder / mpi])
        ours, plain[mpi] = report.medians(
            4 * rounds,
            partial(seconds_of, [*OURS, "-n", 2, folder / mpi]),
            partial(seconds_of, [*launcher, folder / mpi]),
        )
        excess_row(f"Local launch, {mpi}", ours, "mpirun", plain[mpi], 0.03)

    jar = BIN.parent / "lib/oarlock/oarlock-spark.jar"
    classes = f"{jar}:{SPARK_HOME}/jars/*"
    run(
        [
            "javac",
            "-proc:none",
            "-cp",
            classes,
            "-d",
            folder / "app",
            PROGRAMS / "TimeLaunches.java",
        ]
    )
    run(["jar", "cf", folder / "app.jar", "-C", folder / "app", "."])
    submit: Command = [SPARK_HOME / "bin/spark-submit", "--master", "local[2]"]
    submit = [*submit, "--jars", jar, "--class", "TimeLaunches", folder / "app.jar", rounds]
    lines = run([*submit, *OURS, "-n", 2, folder / "openmpi"]).output.splitlines()
    stage, ours = (median(float(line.split()[side]) for line in lines) for side in (0, 1))
    peer = "an empty barrier stage and mpirun"
    excess_row("Launch in a running application", ours, peer, stage + plain["openmpi"], 0.5)


def paired_row(work: str, pairs: list[tuple[float, float]], show: Callable[[float], str]) -> None:
    """The ratio is the median of the pairs' own, whose quartiles show the noise."""
    low, ratio, high = quantiles([ours / theirs for ours, theirs in pairs], method="inclusive")
    ours, theirs = (show(median(side)) for side in zip(*pairs, strict=True))
    peer = f"mpirun {theirs}; quartiles {low:.2f} and {high:.2f}"
    report.row(f"{work} under Spark", ours, peer, ratio, at_most=1.03)


def measure_steady_state(workspace: Workspace, folder: Path) -> None:
    rounds = range(3 * workspace.repeats)
    sides: list[Command] = [[*OURS, *ON_SPARK], LAUNCHERS["openmpi"]]
    printed = [
        [run([*side, folder / "openmpi", "measure"]).output.split() for side in sides]
        for _ in rounds
    ]
    works = ["Ping-pong of 8 bytes", "Ping-pong of 1 MiB", "Allreduce of 1 MiB"]
    for line, work in enumerate(works):
        pairs = [(float(ours[line]), float(theirs[line])) for ours, theirs in printed]
        paired_row(work, pairs, lambda seconds: f"{seconds * 1e6:.2f} µs")

    def kernel_seconds(command: Command) -> float:
        return float(json.loads(run(command).output)["seconds"])

    pagerank = workspace.graphs()[0].command("pagerank", 0, "--threads=1")
    pairs = [
        (kernel_seconds([*pagerank, *ON_SPARK]), kernel_seconds([*sides[1], *pagerank]))
        for _ in rounds
    ]
    paired_row(f"{ITERATIONS} PageRank iterations", pairs, report.seconds)


def measure_staging(workspace: Workspace, folder: Path) -> None:
    with running_hadoop(folder) as variables:
        os.environ.update(variables)
        dfs = partial(dfs_command, folder / "conf")
        (folder / "gibibyte").write_bytes(os.urandom(2**24) * 64)
        run(dfs("-moveFromLocal", folder / "gibibyte", "/data"))

        def theirs() -> float:
            seconds = seconds_of(dfs("-get", "/data", folder / "gibibyte"))
            (folder / "gibibyte").unlink()
            return seconds

        def ours() -> float:
            """The job's record counts from the slots to the end, so it leaves out their start."""
            flags: Command = ["--input", "hdfs:///data", "--scratch", folder, "--record", record]
            run([*OURS, *ON_SPARK, *flags, "test", "-s", "{input}"])
            return float(json.loads(record.read_text())["seconds"])

        record = folder / "record.json"
        staging, whole, start = report.medians(
            2 * workspace.repeats, ours, theirs, partial(seconds_of, dfs("-test", "-e", "/data"))
        )
    peer = f"hdfs dfs -get {report.seconds(whole - start)}, after {report.seconds(start)} to start"
    report.row("Staging 1 GiB", report.seconds(staging), peer, staging / (whole - start), at_most=1)


def measure(workspace: Workspace) -> None:
    report.heading("The launcher, on two ranks")
    folder = Path(tempfile.mkdtemp(dir=workspace.folder))
    os.environ.update(
        OARLOCK_STATE=str(folder), SPARK_HOME=str(SPARK_HOME), SPARK_LOCAL_IP="127.0.0.1"
    )
    try:
        measure_starts(workspace, folder)
        measure_steady_state(workspace, folder)
        measure_staging(workspace, folder)
    finally:
        shutil.rmtree(folder)
