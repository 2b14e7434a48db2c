"""A dataset that is added to, made undirected or cut down equals an import of the same edges."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from graph_files import edges_for, load, stored_arcs

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SAME_KEYS = ["vertices", "edges", "self_loops", "merged_edges", "directed", "weighted", "degrees"]


def write(oarlock, name, rows):
    (oarlock.folder / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def assert_same_graph(oarlock, found, expected):
    reports = [oarlock.json("graph", "info", name) for name in (found, expected)]
    for key in [*SAME_KEYS, "ids", "largest_degree", "hubs"]:
        assert reports[0][key] == reports[1][key], key
    paths = [oarlock.folder / name for name in (found, expected)]
    arrays = load(paths[1])[1]
    for direction in ["out", "in"][: 1 + reports[0]["directed"]]:
        assert np.array_equal(*(stored_arcs(path, direction) for path in paths))
        for values in "weights", "sums":
            if f"{direction}_{values}" in arrays:
                assert np.array_equal(*(stored_arcs(path, direction, values)[1] for path in paths))
    assert oarlock.values("graph", "cc", found) == oarlock.values("graph", "cc", expected)


def rows_for(order, spell, weighted):
    draw = random.Random(1)
    edges = edges_for(order, directed=True, side=70).tolist()
    edges += [edge[:: draw.choice([1, -1])] for edge in draw.sample(edges, 300)]
    draw.shuffle(edges)
    return [(spell(u), spell(v), *[draw.randint(1, 999) / 4] * weighted) for u, v in edges]


@pytest.mark.parametrize(
    ("order", "spell", "weighted", "flags"),
    [
        ("ids", int, False, []),
        ("ids", lambda v: 3 * v - 99, True, ["--undirected"]),
        ("degree", int, True, []),
        ("degree", "v{}".format, False, ["--undirected", "--duplicates=sum"]),
        ("neighbourhood", "v{}".format, True, ["--duplicates=min"]),
    ],
)
def test_added_edges_give_the_graph_of_all_the_text(oarlock, order, spell, weighted, flags):
    rows = rows_for(order, spell, weighted)
    for name, part in ("a.tsv", rows[:2000]), ("b.tsv", rows[2000:-50]), ("c.tsv", rows[-50:]):
        write(oarlock, name, part)
    write(oarlock, "alone.txt", [[spell(123_456)]])
    oarlock.run("graph", "import", "a.tsv", "a.oar", *flags)
    before = {path.name: path.read_bytes() for path in (oarlock.folder / "a.oar").iterdir()}
    oarlock.run("graph", "import", "a.oar", "b.tsv", "ab.oar", "--memory", "4M")
    oarlock.run("graph", "import", "ab.oar", "c.tsv", "abc.oar", "--vertices", "alone.txt", "-n", 2)
    oarlock.run(
        "graph", "import", "a.tsv", "b.tsv", "c.tsv", "all.oar", "--vertices", "alone.txt", *flags
    )
    assert_same_graph(oarlock, "abc.oar", "all.oar")
    assert before == {path.name: path.read_bytes() for path in (oarlock.folder / "a.oar").iterdir()}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("order", ["ids", "degree"])
def test_a_directed_dataset_turns_undirected(oarlock, order, weighted):
    write(oarlock, "edges.tsv", rows_for(order, int, weighted))
    oarlock.run("graph", "import", "edges.tsv", "directed.oar")
    oarlock.run("graph", "import", "edges.tsv", "expected.oar", "--undirected")
    oarlock.run("graph", "import", "directed.oar", "found.oar", "--undirected")
    assert_same_graph(oarlock, "found.oar", "expected.oar")
    expected = oarlock.values("graph", "sssp", "expected.oar")
    assert oarlock.values("graph", "sssp", "directed.oar", "--undirected", "-n", 2) == expected
    assert not oarlock.json("graph", "sssp", "directed.oar", "--undirected")["imported"]
    assert oarlock.values("graph", "sssp", "directed.oar") != expected


def test_a_dataset_of_version_1_takes_edges_and_turns_undirected(oarlock):
    shutil.copytree(FIXTURES / "graph-v1.oar", oarlock.folder / "old.oar")
    old = oarlock.json("graph", "info", "old.oar")
    write(oarlock, "new.tsv", [("x1", "x2", 5), ("x2", "x3", 6)])
    added = oarlock.json("graph", "import", "old.oar", "new.tsv", "new.oar", "--header", "no")
    assert (added["vertices"], added["edges"]) == (old["vertices"] + 3, old["edges"] + 2)
    assert not oarlock.json("graph", "info", "old.oar", "--undirected")["directed"]


@pytest.mark.parametrize(
    ("rows", "words", "cause"),
    [
        ([(1, 2), (2, 3)], ["new.oar"], "has weights"),
        ([(1, 2, 1), (2, 3, 1), (3, "x", 1)], ["new.oar"], "has integer ids"),
        ([(1, 2, 1)], ["new.oar", "--undirected"], "is directed"),
        ([(1, 2, 1)], ["new.oar", "--duplicates=sum"], "its own rule"),
        ([(1, 2, 1)], ["old.oar"], "never changes the original"),
    ],
)
def test_edges_that_do_not_fit_the_dataset_are_refused(oarlock, rows, words, cause):
    write(oarlock, "old.tsv", [(1, 2, 0.5), (2, 3, 0.25)])
    write(oarlock, "new.tsv", rows)
    oarlock.run("graph", "import", "old.tsv", "old.oar")
    assert cause in oarlock.run("graph", "import", "old.oar", "new.tsv", *words, code=2).stderr
    assert not (oarlock.folder / "new.oar").exists()
    assert oarlock.json("graph", "info", "old.oar")["edges"] == 2


def test_counts_and_weights_do_not_mix(oarlock):
    write(oarlock, "weights.tsv", [(1, 2, 0.5), (2, 3, 100)])
    write(oarlock, "counts.tsv", [(1, 2), (3, 4)])
    for first, second in ("weights.tsv", "counts.tsv"), ("counts.tsv", "weights.tsv"):
        oarlock.run("graph", "import", first, "old.oar", "--duplicates=sum")
        assert (
            "weights" in oarlock.run("graph", "import", "old.oar", second, "new.oar", code=2).stderr
        )


@pytest.mark.parametrize("order", ["ids", "degree"])
def test_export_writes_the_subgraph_on_some_vertices(oarlock, order):
    edges = edges_for(order, directed=True).tolist()
    chosen = {vertex for edge in edges[::7] for vertex in edge if vertex % 3 > 0}
    write(oarlock, "edges.tsv", edges)
    write(oarlock, "chosen.tsv", [("id", "note"), *((vertex, "a b") for vertex in chosen)])
    words = ["edges.tsv", "--vertices", "chosen.tsv", "-o", "out.tsv", "--isolated", "alone.tsv"]
    report = oarlock.json("graph", "export", *words)
    kept = [edge for edge in edges if chosen.issuperset(edge)]
    assert np.loadtxt(oarlock.folder / "out.tsv", int).tolist() == kept
    alone = chosen.difference(*kept)
    assert set(np.loadtxt(oarlock.folder / "alone.tsv", int).tolist()) == alone
    assert [report[key] for key in ("vertices", "edges", "isolated_vertices")] == [
        len(chosen),
        len(kept),
        len(alone),
    ]

    write(oarlock, "chosen.tsv", [[edges[0][0]], [-5]])
    assert (
        "chosen.tsv:2: the graph has no vertex"
        in oarlock.run("graph", "export", *words, code=2).stderr
    )
    assert len(np.loadtxt(oarlock.folder / "out.tsv", int)) == len(kept)


@pytest.mark.parametrize("ranks", [1, 3])
def test_info_counts_the_vertices_by_degree(oarlock, ranks):
    edges = edges_for("degree", directed=True)
    write(oarlock, "edges.tsv", edges.tolist())
    oarlock.run("graph", "import", "edges.tsv", "g.oar", "-n", ranks)
    rows = oarlock.json("graph", "info", "g.oar")["degrees"]
    ids, ends = np.unique(edges, return_inverse=True)
    for key, column in zip(("out", "in"), ends.reshape(-1, 2).T, strict=True):
        degrees = np.bincount(column, minlength=len(ids))
        counts = [np.sum((row["least"] <= degrees) & (degrees <= row["most"])) for row in rows]
        assert ([row[key] for row in rows], sum(counts)) == (counts, len(ids))
    assert "2 to 3" in oarlock.run("graph", "info", "g.oar").stdout
