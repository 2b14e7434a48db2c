"""Input beyond docs/limits.md is refused by name, in a process with little memory and CPU time."""

import os
import re
import resource

import pytest

MIB = 2**20
QUERY = ["table", "query", os.path.join(os.path.dirname(__file__), "../fixtures/table-v1.oar")]
PREDICT = ["fabric", "predict", "fat-tree:k=4", "--traffic"]
LONG_HEADER = b"\x93NUMPY\x02\x00" + (900 * MIB).to_bytes(4, "little")
MATRIX = "%%MatrixMarket matrix coordinate pattern general\n{0} {0} 1\n1 2\n"
HUGE_MATRIX = MATRIX.format(2**36 + 1).encode()


def confine():
    resource.setrlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize(
    ("words", "start", "size", "message"),
    [
        (["graph", "cc", "in"], b"a " + b"b" * 70_000 + b"\n", 0, "65,?535"),
        (["graph", "cc", "in"], b"1 2\n" + b"3" * 4 * MIB, 0, "line"),
        (["graph", "cc", "in"], HUGE_MATRIX, 0, "at most 68,719,476,736"),
        (["graph", "info", "in"], HUGE_MATRIX, 0, "at most 68,719,476,736"),
        (["graph", "import", "in", "g.oar"], HUGE_MATRIX, 0, "at most 68,719,476,736"),
        (["graph", "info", "in"], b"p sp 999999999999999 0\n", 0, "at most 68,719,476,736"),
        (["graph", "generate", "kronecker:37", "g.oar"], b"", 0, "from 1 to 36"),
        (["graph", "generate", "grid:262145", "g.oar"], b"", 0, "from 1 to 262144"),
        (["kmeans", "in", "-k", "1"], LONG_HEADER, 1024 * MIB, "header"),
        (["kmeans", "in", "-k", "4194305"], b"1\n", 0, "4194304"),
        ([*QUERY, "--select=count(*)", "--where=" + "(" * 50_000], b"", 0, "30 deep"),
        (["report", "in"], b"[" * MIB, 0, "64 deep"),
        (["report", "in"], b"{", 1025 * MIB, "more than 1 GiB"),
        (["fabric", "show", "in"], b"a\n" * MIB, 513 * MIB, "more than 512"),
        (["fabric", "show", "in"], b"links: " + b"[" * 100_000, 0, "not valid YAML"),
        (["fabric", "show", "in"], b"SwitchName=s Nodes=a[1-2000]b[1-2000]", 0, "2,097,152"),
        (["fabric", "show", "in"], b"9999999 1 0 1 9\n1\n", 0, "2,?097,?152"),
        (["fabric", "show", "fat-tree:k=1000"], b"", 0, "2,097,152"),
        ([*PREDICT, "in"], b"Nodes 16\nConnections 9999999\n", 0, "8,388,608"),
        ([*PREDICT, "ring:1MB,ranks=9999999"], b"", 0, "2,?097,?152"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_is_refused(oarlock, words, start, size, message):
    (oarlock.folder / "in").write_bytes(start)
    os.truncate(oarlock.folder / "in", max(size, len(start)))
    errors = oarlock.run(*words, code=2, preexec_fn=confine).stderr
    assert re.search(message, errors), errors


def forbid_large_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))


@pytest.mark.parametrize("algorithm", ["bfs", "cc", "pagerank", "sssp"])
def test_a_budget_too_small_for_the_declared_vertices_is_refused_first(oarlock, algorithm):
    (oarlock.folder / "m.mtx").write_text(MATRIX.format(30_000_000))
    command = ["graph", algorithm, "m.mtx", "--memory", "64M"]
    errors = oarlock.run(*command, code=2, preexec_fn=forbid_large_files).stderr
    assert re.search(f"too small: {algorithm} keeps .* for 30,000,000 vertices", errors)
    assert oarlock.json("cache", "list")["entries"] == []


@pytest.mark.parametrize("start", ["alone", "-n", "launcher"])
@pytest.mark.parametrize("source", ["m.mtx", "edges.txt"])
def test_an_import_is_kept_only_if_each_rank_has_the_least_memory(oarlock, mpi, source, start):
    (oarlock.folder / "m.mtx").write_text(MATRIX.format(600_000))
    (oarlock.folder / "edges.txt").write_text("".join(f"{v} {v + 1}\n" for v in range(600_000)))
    least = oarlock.json("graph", "import", source, "g.oar")["least_memory_bytes"]["cc"]
    ranks = 1 if start == "alone" else 2
    command = ["graph", "cc", source, *(["-n", 2] if start == "-n" else []), "--memory"]
    options = {
        "prefix": [*mpi.launcher, "-n", "2"] if start == "launcher" else [],
        "env": {"OARLOCK_MPI": mpi.flavour},
    }
    # The ranks divide the state, and each adds little. The import cannot know the size of its index
    # of pages beforehand, which is less than this.
    refused = oarlock.run(*command, least - MIB // 16, code=None, **options)
    assert refused.returncode != 0 and "is too small: cc keeps" in refused.stderr
    assert oarlock.json("cache", "list")["entries"] == []
    assert oarlock.json(*command, least + (ranks - 1) * MIB // 2, **options)["imported"]


def test_a_huge_manifest_is_refused(oarlock):
    oarlock.run("graph", "generate", "grid:2", "g.oar")
    os.truncate(oarlock.folder / "g.oar/manifest.json", 4096 * MIB)
    assert "16 MiB" in oarlock.run("graph", "cc", "g.oar", code=2, preexec_fn=confine).stderr
