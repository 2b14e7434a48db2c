"""`--output FOLDER/`: a part from each rank, all committed together."""

import fcntl
import os
import resource
import signal
import struct

import pandas as pd
import pytest
from graph_files import process_with_open

EXAMPLE = os.path.join(os.path.dirname(__file__), "../../examples/debian-depends.tsv.gz")


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def hidden(folder):
    return list(folder.glob(".out*"))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("algorithm", ["cc", "bfs"])
def test_the_parts_in_their_order_are_the_one_file(oarlock, folder, algorithm, ranks):
    oarlock.run("graph", "generate", "kronecker:16", "g.oar")
    oarlock.run("graph", algorithm, "g.oar", "-o", "one.tsv")
    oarlock.run("graph", algorithm, "g.oar", "-o", "out/", "-n", ranks, "--memory", "3M")
    parts = contents(folder / "out")
    assert list(parts) == ["_SUCCESS", *(f"part-{rank:05}.tsv" for rank in range(ranks))]
    assert b"".join(parts.values()) == (folder / "one.tsv").read_bytes()
    assert hidden(folder) == []


def test_the_folders_name_chooses_the_format(oarlock, folder):
    oarlock.run("graph", "cc", EXAMPLE, "-o", "one.parquet")
    oarlock.run("graph", "cc", EXAMPLE, "-o", "out.parquet/", "-n", 2)
    assert pd.read_parquet(folder / "out.parquet").equals(pd.read_parquet(folder / "one.parquet"))
    (folder / "in.tsv").write_text("!a\t=b\n")
    flags = ["--header", "no", "-n", 3, "-o", "out.csv/"]
    assert "1 cell of the output" in oarlock.run("graph", "bfs", "in.tsv", *flags).stderr
    assert list(contents(folder / "out.csv").values())[1:] in (
        [b"id,depth\n!a,0\n", b"id,depth\n'=b,1\n", b"id,depth\n"],
        [b"id,depth\n", b"id,depth\n!a,0\n", b"id,depth\n'=b,1\n"],
    )
    assert ".gz" in oarlock.run("graph", "cc", EXAMPLE, "-o", "out.gz/", code=2).stderr


def test_only_an_earlier_output_is_replaced_and_it_keeps_its_rights(oarlock, folder):
    command = ["graph", "cc", EXAMPLE, "-o"]
    out = folder / "out"
    out.mkdir(0o750)
    oarlock.run(*command, "out", "-n", 2)
    (out / "part-00000.tsv").chmod(0o600)
    oarlock.run(*command, "out")
    assert list(contents(out)) == ["_SUCCESS", "part-00000.tsv"]
    assert [path.stat().st_mode & 0o777 for path in (out, out / "part-00000.tsv")] == [0o750, 0o600]

    (out / "part-00000.tsv").write_text("edited")
    assert "--force" in oarlock.run(*command, "out/", code=2).stderr
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert "holds notes.txt" in oarlock.run(*command, "out/", "--force", code=2).stderr
    assert "current folder" in oarlock.run(*command, ".", "--force", code=2).stderr
    assert "is a file" in oarlock.run(*command, "out/notes.txt/", "--force", code=2).stderr
    assert (contents(out), hidden(folder)) == (before, [])


@pytest.mark.parametrize("name", ["_SUCCESS/notes", "_SUCCESS", "part-list.xlsx", "part-1.txt"])
def test_a_file_that_only_resembles_an_output_is_never_removed(oarlock, folder, name):
    mine = folder / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "holds" in oarlock.run("graph", "cc", EXAMPLE, "-o", "out", "--force", code=2).stderr
    assert mine.read_text() == "mine"


def test_an_input_among_the_parts_is_kept(oarlock):
    oarlock.run("graph", "cc", EXAMPLE, "-o", "out/")
    for source in ["out", "out/part-00000.tsv"]:
        assert "an input too" in oarlock.run("graph", "cc", source, "-o", "out/", code=2).stderr


def test_parts_are_no_more_readable_than_the_folder_and_its_old_parts_allow(oarlock, folder):
    out = folder / "out"
    out.mkdir()
    # The owner may read and write, and the group and others get nothing.
    entries = [struct.pack("<HHi", tag, rights, -1) for tag, rights in [(1, 7), (4, 0), (32, 0)]]
    os.setxattr(out, "system.posix_acl_default", b"".join([struct.pack("<I", 2), *entries]))
    oarlock.run("graph", "cc", EXAMPLE, "-o", "out/")
    assert (out / "part-00000.tsv").stat().st_mode & 0o777 == 0o600

    (folder / "old").mkdir()
    for name, mode in [("part-00000-ab.csv", 0o644), ("part-00001-ab.csv", 0o600)]:
        (folder / "old" / name).write_text("1")
        (folder / "old" / name).chmod(mode)
    oarlock.run("graph", "cc", EXAMPLE, "-o", "old/", "--force")
    assert (folder / "old/part-00000.tsv").stat().st_mode & 0o777 == 0o600


def test_a_part_that_cannot_be_written_leaves_the_earlier_output(oarlock, folder):
    # Only the last rank's ids are long.
    edges = [f"a{at}\tb{at}\n" for at in range(900)]
    (folder / "in.tsv").write_text(
        "".join(edges) + "".join(f"a0\t{'z' * 60_000}{at}\n" for at in range(300))
    )
    oarlock.run("graph", "import", "in.tsv", "g.oar", "--header", "no")
    oarlock.run("graph", "bfs", "g.oar", "-o", "out/")
    before = contents(folder / "out")

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

    command = ["graph", "cc", "g.oar", "-o", "out/", "-n", 2]
    result = oarlock.run(*command, preexec_fn=limit_files, code=1)
    assert "part-00001.tsv" in result.stderr and "too large" in result.stderr
    assert (contents(folder / "out"), hidden(folder)) == (before, [])


def test_a_rank_that_is_killed_while_it_writes_leaves_the_earlier_parts(oarlock, folder):
    oarlock.run("graph", "cc", EXAMPLE, "-o", "out/")
    earlier = contents(folder / "out")
    oarlock.run("graph", "generate", "grid:2000", "g.oar")
    client = oarlock.start("graph", "cc", "g.oar", "-o", "out/", "-n", 2, "--threads", 1)
    while not (victim := process_with_open(f"{folder}/.out.parts-*/*")):
        assert client.poll() is None
    os.kill(victim, signal.SIGKILL)
    errors = client.communicate(timeout=60)[1]
    assert (client.returncode, "killed by signal 9" in errors) == (1, True)
    assert (contents(folder / "out"), hidden(folder)) == (earlier, [])


def test_the_next_writer_removes_what_a_killed_one_has_left_but_not_a_live_ones(oarlock, folder):
    dead, live = folder / ".out.parts-0123", folder / ".out.parts-4567"
    for stage in (dead, live):
        stage.mkdir()
        (stage / "part-00000.tsv").write_text("half")
    descriptor = os.open(live, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    oarlock.run("graph", "cc", EXAMPLE, "-o", "out/")
    os.close(descriptor)
    assert hidden(folder) == [live]
