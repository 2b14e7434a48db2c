"""Bad usage, bad data and faults give one clear message and never a wrong answer."""

import json
import re
import resource
import shutil

import pytest

ALGORITHMS = ["bfs", "cc", "pagerank", "sssp"]


def only_error(result):
    """The last line, which must be the only error and leave no result."""
    lines = result.stderr.splitlines()
    assert result.stdout == ""
    assert [line for line in lines if line.startswith("oarlock:")] == lines[-1:]
    return lines[-1]


def flip_a_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 4
    path.write_bytes(data)


@pytest.fixture
def edges(folder):
    (folder / "edges.txt").write_text("0 1 2\n1 2 -3\n")
    return "edges.txt"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bfs", "edges.txt", "--source", "9"], "no vertex 9"),
        (["bfs", "edges.txt", "--source", "01"], "no vertex 01"),
        (["sssp", "edges.txt"], "edges.txt:2: the weight is negative"),
        (["pagerank", "edges.txt", "--weighted"], "edges.txt:2: the weight is negative"),
        (["pagerank", "edges.txt", "--weighted", "--weight", "none"], "the graph has none"),
        (["cc", "absent.txt"], "absent.txt"),
        (["cc", "edges.txt", "--output", "edges.txt"], "--force"),
        (["cc", "edges.txt", "--output", "out.tsv.gz"], "cannot write out.tsv.gz as .gz"),
        (["cc", "edges.txt", "--output", "out.Xlsx"], "cannot write out.Xlsx as .xlsx"),
        (["cc", "edges.txt", "--output", "absent/out.tsv"], "absent/out.tsv"),
        (["cc", "edges.txt", "--memory", "lots"], "--memory: 'lots' is not a size"),
        (["cc", "edges.txt", "--threads", "0"], "--threads: '0' is not a whole number"),
        (["cc", "edges.txt", "--colour"], "see 'oarlock graph cc --help'"),
        (["cc", "edges.txt", "--output", "out.npy"], "oarlock.Graph gives arrays"),
        (["cc", "edges.txt", "--dry-run", "--json"], "--dry-run prints text"),
        (["squares"], "'squares' is not a command"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(oarlock, edges, words, message, ranks):
    assert message in only_error(oarlock.run("graph", *words, "-n", ranks, code=2))


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_small_budget_is_refused_with_one_that_does(oarlock, algorithm, ranks):
    oarlock.run("graph", "generate", "grid:400", "g.oar", "--weighted")
    command = ["graph", algorithm, "g.oar", "-n", ranks, "--memory"]
    enough = int(re.search(r"--memory (\d+)M", only_error(oarlock.run(*command, "1M", code=2)))[1])
    oarlock.run(*command, f"{enough - 1}M", code=2)
    assert oarlock.json(*command, f"{enough}M")["vertices"] == 160_000


@pytest.mark.parametrize("damage", ["flip", "header", "truncate", "remove"])
def test_damage_to_any_file_of_a_dataset_is_found(oarlock, folder, damage):
    (folder / "e.tsv").write_text("".join(f"v{at}\tv{(at + 1) % 300}\t2\n" for at in range(300)))
    oarlock.run("graph", "import", "e.tsv", "whole.oar")
    for name in sorted(path.name for path in (folder / "whole.oar").glob("[!.]*")):
        shutil.copytree(folder / "whole.oar", folder / "g.oar", dirs_exist_ok=True)
        path = folder / "g.oar" / name
        if damage == "remove":
            path.unlink()
        elif damage == "truncate":
            path.write_bytes(path.read_bytes()[:-3])
        else:
            flip_a_byte(path, 22 if damage == "header" else -3)
        # Between them, these read every array.
        results = [
            oarlock.start("graph", *words, "g.oar", "-o", "-")
            for words in (["sssp"], ["pagerank", "--weighted"], ["cc"])
        ]
        errors = [(result.communicate()[1], result.returncode) for result in results]
        assert {code for _, code in errors} in ({2}, {0, 2}), (name, errors)
        assert all("g.oar" in text for text, code in errors if code), (name, errors)


@pytest.mark.parametrize("flags", [[], ["--memory", "1M"], ["-n", 2]])
def test_an_altered_edge_is_an_error_and_no_output(oarlock, folder, flags):
    oarlock.run("graph", "generate", "kronecker:13", "g.oar")
    (pages,) = (path for path in folder.glob("g.oar/out_pages.*") if ".crc" not in path.name)
    flip_a_byte(pages, -5000)
    result = oarlock.run("graph", "pagerank", "g.oar", "-o", "out.tsv", *flags, code=2)
    assert re.search(r"g\.oar/out_pages.* fails its checksum", only_error(result))
    assert not (folder / "out.tsv").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_damaged_cached_import_is_dropped(oarlock, folder, edges, ranks):
    dataset = oarlock.json("graph", "info", edges)["dataset"]
    name = json.loads((folder / dataset / "manifest.json").read_text())["arrays"]["out_pages"][
        "file"
    ]
    flip_a_byte(folder / dataset / name, -1)
    assert "has been dropped" in only_error(oarlock.run("graph", "cc", edges, "-n", ranks, code=2))
    assert oarlock.json("graph", "cc", edges)["components"] == 1


def test_a_failed_write_leaves_the_earlier_output(oarlock, folder):
    oarlock.run("graph", "generate", "grid:200", "g.oar")
    earlier = oarlock.values("graph", "bfs", "g.oar")
    result = oarlock.run(
        *("graph", "pagerank", "g.oar", "-o", "values.tsv"),
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
    )
    assert "cannot write values.tsv" in only_error(result)
    assert (
        dict(line.split() for line in (folder / "values.tsv").read_text().splitlines()) == earlier
    )
    assert sorted(path.name for path in folder.iterdir()) == ["g.oar", "values.tsv"]
    assert "No space left" in only_error(
        oarlock.run("graph", "cc", "g.oar", "-o", "/dev/full", code=1)
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_standard_input_and_output_carry_only_the_data(oarlock, ranks):
    result = oarlock.run("graph", "bfs", "-", "-o", "-", "-q", "-n", ranks, input="5 7\n9 7\n")
    assert (result.stdout, result.stderr) == ("5\t0\n7\t1\n9\tinf\n", "")


def test_a_detached_job_gives_its_id_as_json(oarlock, edges):
    job = oarlock.json("graph", "cc", edges, "--detach")["id"]
    assert json.loads(oarlock.run("logs", job, "--follow").stdout)["components"] == 1


def test_reports_have_the_documented_keys(oarlock, edges):
    shared = {"vertices", "edges", "seconds", "load_seconds", "wall_seconds", "bytes_read"}
    own = {"bfs": {"reached"}, "cc": {"components", "largest"}, "pagerank": {"iterations", "top"}}
    for algorithm in ALGORITHMS:
        report = oarlock.json("graph", algorithm, edges, "--weight", "none")
        assert shared | own.get(algorithm, {"reached"}) <= set(report)


@pytest.mark.parametrize(
    "algorithm",
    [pytest.param(name, marks=() if name == "bfs" else pytest.mark.long) for name in ALGORITHMS],
)
def test_peak_memory_stays_within_the_budget(oarlock, folder, algorithm):
    # The edges alone are larger than the budget and the fixed overhead together.
    info = oarlock.json("graph", "generate", "kronecker:19", "g.oar", "--weighted")
    share = info["least_memory_bytes"][algorithm] + 4 * 2**20
    for ranks in (1, 2):
        flags = ["-n", ranks, "--threads", 8, "--memory", share * ranks, "-o", "out.tsv"]
        oarlock.run("graph", algorithm, "g.oar", *flags, prefix=["time", "-f", "%M", "-o", "peak"])
        assert int((folder / "peak").read_text()) * 1024 <= share + 32 * 2**20
