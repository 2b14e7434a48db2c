"""The store against fio and against a raw pointer."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from bench import report
from bench.processes import evict, run
from bench.workspace import BIN, Workspace


def fio_rate(path: Path, pattern: str, block: str, depth: int) -> float:
    """Bytes a second for one direct pass over the file."""
    flags = [f"--filename={path}", f"--rw={pattern}", f"--bs={block}", f"--iodepth={depth}"]
    common = [
        "--name=peer",
        "--ioengine=io_uring",
        "--direct=1",
        "--readonly",
        "--output-format=json",
    ]
    return float(json.loads(run(["fio", *common, *flags]).output)["jobs"][0]["read"]["bw_bytes"])


def fio_sequential_rate(path: Path) -> float:
    """With the best of several block sizes."""
    settings = [("128k", 64), ("256k", 32), ("1m", 16)]
    return max(fio_rate(path, "read", block, depth) for block, depth in settings)


def fio_random_rate(path: Path) -> float:
    return max(fio_rate(path, "randread", "4k", depth) for depth in (128, 256))


def rows_file(workspace: Workspace) -> Path:
    """Random rows of 4 KiB behind a 4 KiB header, as in a dataset: 2 GiB at scale 22."""
    rows = 2 ** max(workspace.scale - 3, 13)
    path = workspace.folder / "store" / f"rows-{rows}.npy"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        header = f"{{'descr': '<u8', 'fortran_order': False, 'shape': ({rows}, 512)}}".ljust(4085)
        random = np.random.default_rng(1)
        with path.open("wb") as file:
            file.write(
                b"\x93NUMPY\x01\x00" + (4086).to_bytes(2, "little") + header.encode() + b"\n"
            )
            for _ in range(rows // 4096):
                file.write(random.bytes(4096 * 4096))
    evict(path.parent)
    return path


def measure(workspace: Workspace) -> None:
    report.heading("The store, on one thread")
    path = rows_file(workspace)

    def rate(name: str) -> float:
        flags = [f"--benchmark_filter={name}", "--benchmark_format=json"]
        result = json.loads(run([BIN / "store_bench", *flags, path]).output)
        return float(result["benchmarks"][0]["bytes_per_second"])

    for work, name, peer, peer_rate in [
        ("Cold random 4 KiB gather", "cold_gather", "fio", lambda: fio_random_rate(path)),
        ("Cold scan", "cold_scan", "fio", lambda: fio_sequential_rate(path)),
        ("Scan of a cached array", "cached_scan", "a pointer", lambda: rate("pointer_scan")),
    ]:
        ours, theirs = report.medians(workspace.repeats, partial(rate, name), peer_rate)
        shown = f"{report.mebibytes(ours)}/s", f"{peer} {report.mebibytes(theirs)}/s"
        report.row(work, *shown, ours / theirs, at_least=0.9)
