"""A graph dataset of format version 1 opens, whole, wherever a dataset does."""

import json
import os
import pickle
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from graph_files import edges_for, ids_of, load, peak_bytes, stored_arcs, write_version_1

import oarlock as oar

FIXTURES = Path(__file__).parents[1] / "fixtures"
OLD = ["graph-v1.oar", "graph-v1-merged.oar", "graph-v1-sums.oar"]
DISTANCES = {"ann": "0", "bo": "0.5", "cy": "2.5", "di": "inf"}


@pytest.fixture
def old(folder, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE", str(folder / "cache"))
    return shutil.copytree(FIXTURES / "graph-v1.oar", folder / "old.oar")


def contents(dataset):
    return {path.name: (path.read_bytes(), path.stat().st_ctime_ns) for path in dataset.iterdir()}


def write_seeded(dataset, edges, directed, ids="range"):
    """It has isolated vertices, negative weights, and sums that no list of repeats would give."""
    vertices = int(edges.max()) + 9
    random = np.random.default_rng(2)
    weights = random.integers(-3, 999, len(edges)).astype("f4")
    sums = weights + random.normal(size=len(edges)) * 10.0 ** random.integers(-9, 20, len(edges))
    sums[7] = np.inf
    loops = edges[:, 0] == edges[:, 1]
    attributes = {"vertices": vertices, "edges": len(edges), "self_loops": int(loops.sum())}
    attributes |= {"merged_edges": 77, "directed": directed, "weighted": True, "ids": ids}
    attributes |= {"duplicates": "both", "negative_weight_at": "edges.txt:3"}
    arrays = {}
    if ids == "range":
        attributes["first_id"] = -4
    elif ids == "integer":
        arrays["ids"] = np.arange(vertices) * 2**33 - 2**40
    else:
        words = sorted(map(str, range(vertices)))
        arrays["id_offsets"] = np.cumsum([0, *map(len, words)], dtype="u8")
        arrays["id_text"] = np.frombuffer("".join(words).encode(), "u1")
    if not directed:
        edges = np.concatenate([edges, edges[~loops, ::-1]])
        weights, sums = (np.concatenate([values, values[~loops]]) for values in (weights, sums))
    for direction, arcs in [("out", edges), ("in", edges[:, ::-1])][: 1 + directed]:
        order = np.lexsort(arcs.T[::-1])
        offsets = np.searchsorted(arcs[order, 0], np.arange(vertices + 1))
        arrays[f"{direction}_offsets"] = offsets.astype("u8")
        arrays[f"{direction}_targets"] = arcs[order, 1].astype("u4")
        arrays[f"{direction}_weights"], arrays[f"{direction}_sums"] = weights[order], sums[order]
    write_version_1(dataset, attributes, arrays)


def assert_whole(original, migrated):
    (info, arrays), (new_info, new_arrays) = load(original), load(migrated)
    added = {"order", "vertex_bytes", "largest_degree", "hubs", "out_degrees", "in_degrees"}
    assert {key: value for key, value in new_info.items() if key not in added} == info
    assert ("out_sums" in new_arrays) == ("out_sums" in arrays)
    ids = ids_of(info, arrays)
    assert np.array_equal(ids_of(new_info, new_arrays), ids)
    for name in {"out_weights", "out_sums", "in_weights", "in_sums"} & set(arrays):
        direction, values = name.split("_")
        sources = np.repeat(ids, np.diff(arrays[f"{direction}_offsets"]).astype(np.int64))
        rows, found = stored_arcs(migrated, direction, values)
        assert np.array_equal(rows, np.stack([sources, ids[arrays[f"{direction}_targets"]]], 1))
        assert np.array_equal(found, arrays[name])


@pytest.mark.parametrize("name", OLD)
def test_a_fixture_migrates_whole(oarlock, folder, name):
    oarlock.run("graph", "import", FIXTURES / name, "new.oar")
    assert_whole(FIXTURES / name, folder / "new.oar")
    assert_whole(
        FIXTURES / name, Path(oarlock.json("graph", "info", FIXTURES / name)["migrated_to"])
    )


@pytest.mark.parametrize(
    ("order", "directed", "ids", "memory"),
    [
        ("ids", True, "integer", "1M"),
        ("degree", True, "text", "4M"),
        ("degree", False, "integer", "256M"),
        ("neighbourhood", False, "range", "4M"),
    ],
)
def test_a_larger_graph_migrates_whole(oarlock, folder, order, directed, ids, memory):
    write_seeded(folder / "old.oar", edges_for(order, directed), directed, ids)
    report = oarlock.json("graph", "import", "old.oar", "new.oar", "--memory", memory)
    assert report["order"] == order
    assert_whole(folder / "old.oar", folder / "new.oar")
    assert "edges.txt:3: the weight is" in oarlock.run("graph", "sssp", "old.oar", code=2).stderr


def test_a_graph_without_edges_keeps_its_vertices(oarlock, folder):
    attributes = {"vertices": 3, "edges": 0, "self_loops": 0, "merged_edges": 0}
    attributes |= {"directed": False, "weighted": False, "ids": "range", "first_id": 1}
    arrays = {"out_offsets": np.zeros(4, "u8"), "out_targets": np.zeros(0, "u4")}
    write_version_1(folder / "old.oar", attributes, arrays)
    assert oarlock.values("graph", "cc", "old.oar") == {"1": "1", "2": "2", "3": "3"}


def test_a_migration_stays_inside_the_budget(oarlock, folder):
    write_seeded(folder / "old.oar", edges_for("ids", False, side=800), False)
    command = ["graph", "import", "old.oar", "new.oar", "--memory", "4M"]
    assert peak_bytes(oarlock, *command) <= (4 + 32) << 20


@pytest.mark.parametrize("flags", [[], ["-n", 2], ["--retries", 1], ["--staged"]])
def test_commands_read_a_copy_and_leave_the_original(oarlock, old, flags):
    before = contents(old)
    assert oarlock.values("graph", "sssp", old, "--source", "ann", *flags) == DISTANCES
    assert contents(old) == before


def test_a_read_only_dataset_migrates(oarlock, old):
    mount = 'mount --bind old.oar old.oar && mount -o remount,ro,bind old.oar && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], cwd=old.parent, capture_output=True).returncode != 0:
        pytest.skip("cannot make a mount namespace")
    assert oarlock.values("graph", "sssp", "old.oar", "--source", "ann", prefix=prefix) == DISTANCES


def test_the_cache_keeps_one_copy_until_the_original_changes(oarlock, old):
    first, second = (oarlock.run("graph", "cc", name, "--json") for name in [old, "old.oar/"])
    assert [json.loads(run.stdout)["imported"] for run in (first, second)] == [True, False]
    assert all("oarlock graph import" in run.stderr for run in (first, second))
    shutil.rmtree(old)
    shutil.copytree(FIXTURES / "graph-v1-sums.oar", old)
    report = oarlock.json("graph", "info", "old.oar")
    assert (report["dataset"], report["vertices"]) == ("old.oar", 3)
    (entry,) = oarlock.json("cache", "list")["entries"]
    assert (entry["source"], entry["dataset"]) == (str(old), report["migrated_to"])
    assert stat.S_IMODE(os.stat(entry["dataset"]).st_mode) == 0o700
    before = contents(old)
    assert len(oarlock.json("cache", "clear")["entries"]) == 1
    assert contents(old) == before


@pytest.mark.parametrize(
    "name", ["old.oar", "./old.oar/", "link.oar", "absent/../old.oar", "old.oar/new.oar"]
)
def test_the_original_is_never_replaced(oarlock, old, name):
    (old.parent / "link.oar").symlink_to(old)
    before = contents(old)
    errors = oarlock.run("graph", "import", "old.oar", name, "--force", code=2).stderr
    assert "never changes the original" in errors
    assert contents(old) == before


def test_flags_that_would_change_the_graph_are_refused(oarlock, old):
    for words in (["cc", old], ["import", old, "new.oar"]):
        assert "--weight applies" in oarlock.run("graph", *words, "--weight=none", code=2).stderr


def test_the_copy_is_no_more_readable_than_the_original(oarlock, old):
    next(old.glob("id_text.*")).chmod(0o600)
    oarlock.run("graph", "import", old, "new.oar")
    assert {path.stat().st_mode & 0o77 for path in old.parent.glob("new.oar/[!.]*")} == {0}


@pytest.mark.parametrize("damage", ["flip", "truncate", "remove"])
def test_damage_to_any_file_is_an_error_that_names_the_dataset(oarlock, old, damage):
    for path in sorted(old.glob("[!.]*")):
        whole = path.read_bytes()
        path.unlink()
        if damage != "remove":
            flipped = bytes([whole[-3] ^ 4]) + whole[-2:]
            path.write_bytes(whole[:-3] + (flipped if damage == "flip" else b""))
        for words in (["cc", "old.oar"], ["import", "old.oar", "new.oar"]):
            assert "old.oar" in oarlock.run("graph", *words, code=2).stderr, path.name
        path.write_bytes(whole)
    assert not (old.parent / "new.oar").exists()
    assert oarlock.json("cache", "list")["entries"] == []


def test_python_opens_and_pickles_the_original(oarlock, old):
    graph = oar.Graph(old, quiet=True)
    assert (graph.path, graph.ids.tolist()) == (str(old), list(DISTANCES))
    pickled = pickle.dumps(graph)
    for _ in range(2):
        oarlock.run("cache", "clear")
        assert graph.sssp("ann").tolist() == [0, 0.5, 2.5, np.inf]
        oarlock.run("cache", "clear")
        graph = pickle.loads(pickled)
    assert oar.Graph(old, dataset=old.with_name("new.oar")).cc().tolist() == ["ann"] * 4
    oarlock.run("graph", "generate", "grid:2", old)
    with pytest.raises(oar.Error, match="imported again"):
        graph.cc(ranks=2)


def test_a_users_cpp_program_opens_the_original(oarlock, examples, old):
    oarlock.run("graph", "import", old, "new.oar")
    for name in ["old", "new"]:
        command = [examples / "cascade", f"{name}.oar", "ann", "0.25", f"{name}.tsv"]
        subprocess.run(command, cwd=old.parent, env=oarlock.env, check=True)
    assert (old.parent / "old.tsv").read_text() == (old.parent / "new.tsv").read_text() != ""


def test_the_engine_itself_refuses_version_1(old):
    with pytest.raises(oar.InputError, match="has format version 1; migrate it with"):
        oar._native.OpenGraph(old, 1 << 20)
