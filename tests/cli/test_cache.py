"""Commands that are given a source file, and `oarlock cache`."""

import os
import subprocess
import time
from pathlib import Path

import pytest


def components(oarlock, *args, **options):
    return oarlock.json("graph", "cc", *args, **options)["components"]


def entries(oarlock, **options):
    return oarlock.json("cache", "list", **options)["entries"]


def manifest_of_only_entry(oarlock):
    (entry,) = entries(oarlock)
    return (Path(entry["dataset"]) / "manifest.json").read_text()


@pytest.fixture
def source(folder):
    path = folder / "edges.txt"
    path.write_text("1 2\n3 4\n")
    return path


def test_a_source_is_imported_once_by_any_path_to_it(oarlock, folder, source):
    assert components(oarlock, "edges.txt") == 2
    manifest = manifest_of_only_entry(oarlock)
    (folder / "link").symlink_to(folder)
    assert components(oarlock, source) == components(oarlock, "link/edges.txt") == 2
    assert manifest_of_only_entry(oarlock) == manifest


def test_a_changed_source_replaces_its_entry(oarlock, source):
    assert components(oarlock, source) == 2
    source.write_text("1 2\n2 4\n")
    assert components(oarlock, source) == 1
    assert len(entries(oarlock)) == 1


def test_a_changed_list_of_vertices_is_noticed(oarlock, folder, source):
    for listed, expected in [("1\n", 2), ("9\n", 3)]:
        (folder / "vertices.txt").write_text(listed)
        assert components(oarlock, source, "--vertices", "vertices.txt") == expected


def test_each_set_of_options_has_its_own_entry(oarlock, source):
    source.write_text("1 2\n2 1\n")
    assert oarlock.json("graph", "info", source)["edges"] == 2
    assert oarlock.json("graph", "info", source, "--undirected")["edges"] == 1
    assert [entry["source"] for entry in entries(oarlock)] == [str(source.resolve())] * 2


def test_a_folder_of_parts_may_hold_a_foreign_manifest(oarlock, folder):
    (folder / "out").mkdir()
    (folder / "out/manifest.json").write_text('{"entries": []}')
    (folder / "out/part-00000").write_text("1 2\n")
    assert components(oarlock, "out") == 1
    (folder / "out/part-00001").write_text("3 4\n")
    assert components(oarlock, "out") == 2


def test_a_dataset_refuses_flags_that_only_an_import_could_obey(oarlock, source):
    oarlock.run("graph", "import", source, "g.oar")
    for flags in (["--weight", "none"], ["--skip-lines", "1"]):
        assert flags[0] in oarlock.run("graph", "cc", "g.oar", *flags, code=2).stderr
    assert components(oarlock, "g.oar", "--directed") == 2
    assert entries(oarlock) == []


def test_a_truncated_entry_is_imported_again(oarlock, folder, source):
    components(oarlock, source)
    arrays = list(folder.glob("cache/*/out_pages.*"))
    assert arrays
    for array in arrays:
        os.truncate(array, 100)
    assert components(oarlock, source) == 2


def test_commands_that_start_together_share_one_entry(oarlock, source):
    processes = [oarlock.start("graph", "cc", source, "--json") for _ in range(4)]
    for process in processes:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    assert len(entries(oarlock)) == 1


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe_leaves_nothing_behind(oarlock, folder, name):
    assert components(oarlock, name, input="1 2\n3 4\n") == 2
    assert list((folder / "cache").iterdir()) == []


def test_a_malformed_source_leaves_nothing_behind(oarlock, source):
    source.write_text("1 2\n3\n")
    oarlock.run("graph", "cc", source, code=2)
    assert entries(oarlock) == []


def test_clear_spares_a_running_import_and_removes_a_killed_one(oarlock, folder):
    command = oarlock.command("graph", "cc", "-")
    with subprocess.Popen(command, env=oarlock.env, stdin=subprocess.PIPE) as process:
        while not entries(oarlock) or not entries(oarlock)[0]["source"]:
            assert process.poll() is None
            time.sleep(0.01)
        assert oarlock.json("cache", "clear")["kept"] == 1
        process.kill()
    assert len(oarlock.json("cache", "clear")["entries"]) == 1
    assert list((folder / "cache").iterdir()) == []


def test_list_and_clear_say_what_there_is_and_keep_other_files(oarlock, folder, source):
    components(oarlock, source)
    (folder / "cache/notes.txt").write_text("mine")
    assert str(source.resolve()) in oarlock.run("cache", "list").stdout
    assert "removed 1 import" in oarlock.run("cache", "clear").stdout
    assert [path.name for path in (folder / "cache").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("xdg", "expected"),
    [("/x", "/x/oarlock"), ("", "/h/.cache/oarlock"), ("x", "/h/.cache/oarlock")],
)
def test_the_default_folder_follows_xdg(oarlock, xdg, expected):
    env = {"OARLOCK_CACHE": "", "XDG_CACHE_HOME": xdg, "HOME": "/h"}
    assert oarlock.json("cache", "list", env=env)["folder"] == expected


def test_a_cached_import_repeats_its_notes(oarlock, source):
    source.write_text("1 2\n2 3\nAll 2\n")
    assert oarlock.run("graph", "info", source, "--quiet").stderr == ""
    errors = oarlock.run("graph", "info", source).stderr
    assert errors.count("edges.txt:3: most ids are numbers") == 1
    assert "imported" not in errors
