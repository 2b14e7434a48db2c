"""`graph import` on ranks gives the graph of a lone import, or leaves the earlier one."""

import fcntl
import gzip
import os
import signal
import stat
import time
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest
from graph_files import process_with_open

ROWS = 200_000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    ends = (random.pareto(1, (2, ROWS)) * 300).astype(np.int64) % 50_000 + 1
    return pa.table({"source": ends[0], "target": ends[1], "weight": random.integers(1, 9, ROWS)})


def text_of(table, header=True, delimiter=","):
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=header, delimiter=delimiter)
    pyarrow.csv.write_csv(table, sink, options)
    return sink.getvalue().to_pybytes()


def save(table, folder, form):
    """Returns the words that name it."""
    path = folder / f"edges.{form}"
    parts = [table.slice(first, ROWS // 5) for first in range(0, ROWS, ROWS // 5)]
    if form == "csv":
        path.write_bytes(text_of(table))
        (folder / "lone.txt").write_text("0\n-5\n")
        return [path, "--vertices", "lone.txt"]
    if form == "mtx":
        top = f"%%MatrixMarket matrix coordinate integer general\n50000 50000 {ROWS}\n"
        path.write_bytes(top.encode() + text_of(table, False, " "))
    elif form == "parquet":
        pyarrow.parquet.write_table(table, path, row_group_size=7000)
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("edges.csv", text_of(table))
    else:
        path.mkdir()
        for number, part in enumerate(parts):
            if form == "gz":
                (path / f"part-{number}.csv.gz").write_bytes(gzip.compress(text_of(part), 1))
            else:
                pyarrow.feather.write_feather(part, path / f"part-{number}.arrow")
    return [path]


def edges_of(oarlock, dataset):
    return oarlock.run("graph", "export", dataset, "--sums", "--output", "-").stdout


@pytest.mark.parametrize("form", ["csv", "gz", "mtx", "parquet", "arrow", "zip"])
def test_ranks_import_what_one_process_does(oarlock, folder, table, form):
    source = save(table, folder, form)
    alone = oarlock.json("graph", "import", *source, "one.oar")
    report = oarlock.json("graph", "import", *source, "three.oar", "-n", 3)
    assert report["ranks"] == 3
    stored = oarlock.json("graph", "info", "three.oar")
    assert all(report[key] == stored[key] for key in stored.keys() - {"wall_seconds"})
    assert all(report[key] == alone[key] for key in ["vertices", "edges", "merged_edges", "order"])
    assert edges_of(oarlock, "three.oar") == edges_of(oarlock, "one.oar")
    sssp = ["graph", "sssp", "--source", 1]
    assert oarlock.values(*sssp, "three.oar", "-n", 2) == oarlock.values(*sssp, "one.oar")


def test_a_fault_in_a_later_ranks_share_is_named_by_its_row(oarlock, folder, table):
    lines = text_of(table).splitlines(keepends=True)
    lines[150_000] = lines[190_000] = b"1,2,heavy\n"
    (folder / "edges.csv").write_bytes(b"".join(lines))
    error = oarlock.run("graph", "import", "edges.csv", "g.oar", "-n", 3, code=2).stderr
    assert "edges.csv:150001: " in error

    holed = table.set_column(
        0, "source", pa.array(np.arange(ROWS), mask=np.arange(ROWS) == 170_000)
    )
    source = save(holed, folder, "parquet")
    error = oarlock.run("graph", "import", *source, "g.oar", "-n", 3, code=2).stderr
    assert "row 170000 (counted from 0)" in error
    assert not (folder / "g.oar").exists()


def test_a_job_joins_the_ranks_pieces_and_replaces_only_a_dataset(oarlock, folder, table):
    source = save(table, folder, "csv")
    oarlock.run("graph", "import", *source, "one.oar")
    oarlock.run("graph", "generate", "grid:3", "g.oar")
    command = ["graph", "import", *source, f"file://{folder}/g.oar"]
    for ranks in 1, 3:
        assert oarlock.json(*command, "-n", ranks)["dataset"] == command[-1]
        assert edges_of(oarlock, "g.oar") == edges_of(oarlock, "one.oar")
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.glob("g.oar/*.npy")} == {0o600}
    (folder / "g.oar/notes.txt").write_text("mine")
    assert "holds 'notes.txt'" in oarlock.run(*command, "--force", code=2).stderr


def test_a_dataset_from_ranks_is_no_more_readable_than_its_source(oarlock, folder, table):
    source = save(table, folder, "mtx")
    source[0].chmod(0o600)
    oarlock.run("graph", "import", *source, "g.oar", "-n", 2)
    assert {path.stat().st_mode & 0o077 for path in folder.glob("g.oar/[!.]*")} == {0}


@pytest.fixture
def earlier(oarlock, folder):
    """A large source, and the check that the dataset at its destination has stayed as it was."""
    oarlock.run("graph", "generate", "kronecker:17", "large.oar")
    oarlock.run("graph", "export", "large.oar", "--output", "edges.tsv")
    oarlock.run("graph", "generate", "grid:3", "g.oar")
    before = {path: path.read_bytes() for path in (folder / "g.oar").iterdir()}
    yield
    assert {path: path.read_bytes() for path in (folder / "g.oar").iterdir()} == before


@pytest.mark.usefixtures("earlier")
def test_a_full_disk_ends_the_import_with_its_cause(oarlock, folder):
    (folder / "small").mkdir()
    script = """mount -t tmpfs -o size=2m none small; cp -r g.oar small
        "$@"; code=$?; diff -r g.oar small/g.oar && exit $code"""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    command = ["graph", "import", "edges.tsv", "small/g.oar", "-n", 3]
    result = oarlock.run(*command, prefix=prefix, code=1)
    assert result.stdout == ""
    assert "cannot write small/g.oar: No space left" in result.stderr


@pytest.mark.usefixtures("earlier")
def test_a_rank_that_is_killed_while_it_writes_ends_the_import(oarlock, folder):
    # The commit takes this lock, so the ranks stay until one has been killed.
    with (folder / "g.oar/.oarlock-lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        client = oarlock.start("graph", "import", "edges.tsv", "g.oar", "-n", 3)
        while not (victim := process_with_open(f"{folder}/g.oar/.oarlock-partial-*")):
            assert client.poll() is None
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        errors = client.communicate(timeout=60)[1]
    assert client.returncode == 1
    assert "rank" in errors and "killed by signal 9" in errors
