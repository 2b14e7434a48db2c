"""What --profile costs: on jobs of about ten seconds, and on a single MPI call."""

import sys
from functools import partial
from pathlib import Path
from statistics import median

from bench import report
from bench.processes import Command, run
from bench.workspace import BIN, Workspace

PROGRAMS = Path(__file__).with_name("programs")
MPIS = ("openmpi", "mpich")


def job(workspace: Workspace, profiled: bool, *words: str | int | Path) -> Command:
    state = f"OARLOCK_STATE={workspace.folder}/state"
    return ["env", state, BIN / "oarlock", "run", *(["--profile"] if profiled else []), *words]


def built(workspace: Workspace, mpi: str, name: str) -> Path:
    program = workspace.folder / f"{name}-{mpi}"
    run([f"mpicc.{mpi}", "-O2", PROGRAMS / f"{name}.c", "-o", program])
    return program


def measure_job(workspace: Workspace, work: str, *words: str | int | Path) -> None:
    """The ratio is the median of pairs of runs, which take turns in going first."""
    pairs = []
    for repeat in range(workspace.repeats):
        order = (True, False) if repeat % 2 else (False, True)
        seconds = {profiled: run(job(workspace, profiled, *words)).seconds for profiled in order}
        pairs.append((seconds[True], seconds[False]))
    ours, plain = (report.seconds(median(column)) for column in zip(*pairs, strict=True))
    ratios = sorted(with_it / without for with_it, without in pairs)
    peer = f"without: {plain}; ratios {ratios[0]:.3f} to {ratios[-1]:.3f}"
    report.row(work, f"{ours}, ratio {median(ratios):.3f}", peer, median(ratios), at_most=1.05)


def measure_calls(workspace: Workspace, mpi: str) -> None:
    program = built(workspace, mpi, "empty_calls")

    def nanoseconds(profiled: bool, kind: int) -> float:
        return float(run(job(workspace, profiled, "--", program)).output.split()[kind])

    for kind, name in enumerate(["MPI_Send", "MPI_Allreduce", "MPI_Iprobe"]):
        ours, plain = report.medians(
            workspace.repeats, partial(nanoseconds, True, kind), partial(nanoseconds, False, kind)
        )
        peer = f"without: {plain:.0f} ns, and 100 ns allowed"
        report.row(f"{name}, {mpi}", f"{ours:.0f} ns", peer, (ours - plain) / 100, at_most=1)


def measure(workspace: Workspace) -> None:
    report.heading("The cost of --profile")
    for mpi in MPIS:
        measure_calls(workspace, mpi)
    steps = built(workspace, "openmpi", "steps")
    measure_job(workspace, "Two ranks that meet every 0.1 ms", "-n", 2, "--", steps)
    for kind in ("computes", "collects"):
        pool: list[str | Path] = [sys.executable, PROGRAMS / "pool.py", kind]
        measure_job(workspace, f"A Python pool that {kind}", "--", *pool)
    measure_job(workspace, "R workers that call builtins", "--", "Rscript", PROGRAMS / "workers.R")
