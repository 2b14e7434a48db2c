"""oarlock.Graph beside SciPy and NetworkX, from every kind of source."""

import copy
import os
import pickle
import shutil
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from scipy import sparse, stats
from scipy.sparse import csgraph

import oarlock as oar


def random_matrix(vertices=300, edges=700):
    matrix = sparse.random(vertices, vertices, edges / vertices**2, "coo", random_state=1)
    matrix.data += 0.5
    return matrix


def test_labels_counts_and_paths_come_back_through_run():
    graph = oar.Graph((["b", "c", "a", "c"], ["c", "a", "b", "d"]))
    assert graph.run("scc").tolist() == ["a", "a", "a", "d"]
    assert graph.run("triangles").tolist() == [1, 1, 1, 0]
    assert graph.run("bfs", {"source": ["a", "b"], "target": "d"}).tolist() == [0, 0, 1, 2]
    assert graph.report["path"] == ["b", "c", "d"]
    assert oar.Graph(graph.path, undirected=True).bfs("d").tolist() == [2, 2, 1, 0]


def test_an_algorithm_runs_by_its_name_in_the_registry():
    graph = oar.Graph((["ann", "cy"], ["bo", "di"]))
    assert list(graph.run("cc")) == ["ann", "ann", "cy", "cy"]
    assert list(graph.run("bfs", {"source": "cy"}, threads=1)) == [np.inf, np.inf, 0, 1]
    with pytest.raises(oar.InputError, match="there are betweenness, bfs"):
        graph.run("import")
    with pytest.raises(oar.InputError, match="cc has no option 'output'"):
        graph.run("cc", {"output": "elsewhere"})


def test_the_algorithms_match_scipy_and_networkx():
    matrix = random_matrix()
    graph = oar.Graph(matrix, memory="16M")
    assert (graph.vertices, graph.edge_count, graph.directed) == (300, 700, True)
    np.testing.assert_array_equal(graph.ids, np.arange(300))
    np.testing.assert_allclose(graph.sssp(5), csgraph.dijkstra(matrix, indices=5))
    np.testing.assert_array_equal(
        graph.bfs(5), csgraph.dijkstra(matrix, indices=5, unweighted=True)
    )
    labels = csgraph.connected_components(matrix, connection="weak")[1]
    np.testing.assert_array_equal(graph.cc(ranks=2), np.unique(labels, True)[1][labels])
    assert graph.report["ranks"] == 2
    for weight in [None, "weight"]:
        network = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph)
        ranks = nx.pagerank(network, weight=weight, tol=1e-12, max_iter=1000)
        np.testing.assert_allclose(
            graph.pagerank(weighted=bool(weight)), list(ranks.values()), 1e-4
        )


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("duplicates", "length", "strength"), [(None, 5, 10), ("min", 5, 5), ("sum", 10, 10)]
)
def test_repeated_edges_merge_as_each_algorithm_needs(
    tmp_path, in_file, duplicates, length, strength
):
    edges = pa.table({"source": [1, 1, 1], "target": [2, 2, 3], "weight": [5, 5, 6]})
    pq.write_table(edges, tmp_path / "edges.parquet")
    graph = oar.Graph(tmp_path / "edges.parquet" if in_file else edges, duplicates=duplicates)
    assert graph.sssp().tolist() == [0, length, 6]
    ranks = nx.pagerank(nx.DiGraph([(1, 2, {"weight": strength}), (1, 3, {"weight": 6})]), tol=1e-9)
    np.testing.assert_allclose(graph.pagerank(weighted=True), list(ranks.values()), 1e-5)


def test_every_source_gives_the_same_graph():
    matrix = random_matrix()
    ends = matrix.row * 3 - 7, matrix.col * 3 - 7
    frame = pd.DataFrame({"src": ends[0], "dst": ends[1], "km": matrix.data})
    frame.to_csv("edges.csv", index=False)
    frame.sample(frac=1, random_state=1).to_parquet("shuffled.parquet")
    table = pa.table(frame)
    pa.feather.write_feather(table, "edges.arrow")
    with pa.ipc.new_stream("stream", table.schema) as writer:
        writer.write_table(table, 100)
    pq.write_to_dataset(table, "by source", partition_cols=["src"])
    os.mkdir("spark")
    for name, part in [("part-0", table[:0]), ("part-1", table[:99]), ("part-2", table[99:])]:
        pq.write_table(part, f"spark/{name}.snappy.parquet")
    Path("spark/_SUCCESS").touch()
    odd_name = os.fsdecode(b"100% \xff.pq")
    os.link("shuffled.parquet", odd_name)

    expected = oar.Graph("edges.csv", undirected=True)
    distances = expected.sssp(ends[0][0])
    for edges, flags in [
        ((*ends, matrix.data), {}),
        ((ends[0].astype(">i2"), ends[1].tolist(), pd.Series(matrix.data)), {}),
        (frame.to_numpy(), {}),
        (list(frame.itertuples(index=False)), {}),
        (frame.astype({"src": float, "dst": "category"}), {}),
        (frame.assign(note=["a", *range(699)]), {}),
        (table.select([2, 1, 0]), {"weight": "KM"}),
        (table.rename_columns(["a", "b", "weight"]).to_reader(50), {"source": "a", "target": "2"}),
        ("shuffled.parquet", {}),
        (odd_name, {}),
        (Path("edges.arrow"), {"dataset": "kept.oar"}),
        ("kept.oar", {}),
        ("stream", {}),
        ("spark", {}),
        ("by source", {"weight": "km"}),
    ]:
        graph = oar.Graph(edges, undirected=True, **flags)
        np.testing.assert_array_equal(graph.ids, expected.ids)
        np.testing.assert_array_equal(graph.sssp(ends[0][0]), distances)


def test_ids_of_text_and_extra_vertices_come_back():
    graph = oar.Graph((["zoë", "-b", "c"], ["-b", "007", "d"]), vertices=["lone"])
    graph = pickle.loads(pickle.dumps(parent := graph))
    assert graph.ids.tolist() == ["-b", "007", "c", "d", "lone", "zoë"]
    assert graph.cc().tolist() == ["-b", "-b", "c", "c", "lone", "-b"]
    assert graph.bfs("-b").tolist() == [0, 1] + [np.inf] * 4
    assert graph.sample(["007"], [1, 1], features=np.arange(6)).features.tolist() == [1, 0, 5]
    assert oar.Graph((np.array([2**64 - 1], "u8"), [1])).ids.tolist() == ["1", str(2**64 - 1)]
    del parent, graph
    assert not list(Path("cache").glob("temporary*"))


def test_ids_keep_the_type_that_they_came_in():
    assert oar.Graph((["10", "9"], ["20", "10"])).ids.tolist() == ["10", "20", "9"]
    pq.write_table(pa.table({"src": ["10"], "dst": ["20"]}), "text.parquet")
    assert oar.Graph("text.parquet").ids.tolist() == ["10", "20"]
    Path("a.csv").write_text("10,20\n")
    Path("b.csv").write_text("20,30\n")
    assert oar.Graph(["a.csv", Path("b.csv")]).ids.tolist() == [10, 20, 30]
    assert oar.Graph("?.csv", ids="text").ids.tolist() == ["10", "20", "30"]


def test_a_symmetric_matrix_has_each_undirected_edge_once():
    matrix = sparse.csr_array([[4.0, 1, 0], [1, 0, 2], [0, 2, 0]])
    expected = nx.pagerank(nx.from_scipy_sparse_array(matrix), tol=1e-12)
    found = oar.Graph(matrix, undirected=True).pagerank(weighted=True)
    np.testing.assert_allclose(found, list(expected.values()), rtol=1e-4)


def test_bad_edges_are_named():
    pq.write_table(pa.table({"from": [1, 2, None], "to": [2, 3, 4]}), "holed.parquet")
    Path("cut.parquet").write_bytes(Path("holed.parquet").read_bytes()[:-9])
    for edges, flags, message in [
        ("holed.parquet", {}, "holed.parquet, row 2 .*'from'. is null"),
        ("holed.parquet", {"source": "form", "target": "to"}, "did you mean 'from'"),
        ("holed.parquet", {"source": "zzz", "target": "to"}, "no column 'zzz'.* from, to"),
        (((0, 1), (1, 2)), {}, "pass a list"),
        ("holed.parquet", {"header": True}, "--header does not apply"),
        ("cut.parquet", {}, "cannot read cut.parquet"),
        ("absent.csv", {}, "cannot open absent.csv"),
        (([1, 2], [2, 3], [1.0, np.nan]), {}, "row 1 .*'weight'. is not finite"),
        ((["a", "b\tc"], ["", "d"]), {}, "row 0 .*'target'. is empty"),
        (([1.5], [2]), {}, "'source'.*holds 1.5"),
        (([[1]], [2]), {}, "ids are integers or text"),
        (([1, 2], [2]), {}, "length"),
        (([], []), {}, "holds no edges"),
        (np.ones((2, 9), int), {}, "tuple"),
        (sparse.eye(2, 3), {}, "square"),
        (([1], [2]), {"memory": "1K"}, "too small|at least"),
    ]:
        with pytest.raises(oar.InputError, match=message):
            oar.Graph(edges, **flags)
    graph = oar.Graph(([1, 2], [2, 3], [1, -1]))
    with pytest.raises(oar.InputError, match="row 1 .* negative"):
        graph.sssp()
    with pytest.raises(oar.InputError, match="no vertex 9"):
        graph.bfs(9)
    with pytest.raises(TypeError, match="no keyword 'rank'"):
        graph.cc(rank=2)


def test_a_folder_gives_all_of_its_parts_or_an_error():
    def write(path, **columns):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)

    write("moved/src=1/x.parquet", dst=[5])
    assert oar.Graph("moved").ids.tolist() == [1, 5]
    os.rename("moved/src=1", "moved/src=2")
    assert oar.Graph("moved").ids.tolist() == [2, 5]
    write("years/year=2020/x.parquet", src=[1], dst=[5])
    assert oar.Graph("years").sssp().tolist() == [0, 1]
    write("late/part-0", src=[], dst=[])
    write("late/part-1", src=["007"], dst=["7"])
    assert oar.Graph("late").ids.tolist() == ["007", "7"]
    for columns, message in [({"weight": [1]}, "lacks the column 'weight'"), ({"src": [7]}, "src")]:
        write("late/part-2", **{"src": ["a"], "dst": ["b"], **columns})
        with pytest.raises(oar.InputError, match=message):
            oar.Graph("late")
    os.mkdir("years/_delta_log")
    with pytest.raises(oar.InputError, match="Delta"):
        oar.Graph("years")


def test_a_copy_outlives_a_graph_from_memory_and_a_pickle_says_that_it_does_not():
    graph = oar.Graph(([1], [2]))
    twin, pickled = copy.deepcopy(graph), pickle.dumps(graph)
    del graph
    assert twin.bfs().tolist() == [0, 1]
    del twin
    with pytest.raises(oar.InputError, match="needs dataset="):
        pickle.loads(pickled)


def test_a_graph_keeps_a_dataset_that_was_replaced_and_a_job_notices():
    graph = oar.Graph(([1], [2]), dataset="g.oar")
    oar.Graph(([5], [6]), dataset="g.oar")
    assert (graph.cc().tolist(), graph.neighbors(1).tolist()) == ([1, 1], [2])
    with pytest.raises(oar.Error, match="imported again"):
        graph.cc(ranks=2)


def test_the_command_imports_parquet_once_and_says_what_it_needs(oarlock):
    pq.write_table(pa.table({"u": [1, 3], "v": [2, 4]}), "edges.parquet")
    pq.write_table(pa.table({"id": [9]}), "more.parquet")
    Path("numpy.py").write_text("raise SystemExit('not the real one')")
    words = ["graph", "cc", "edges.parquet", "--vertices", "more.parquet"]
    result = oarlock.run(*words, env={"OARLOCK_PYTHON": "absent-python"}, code=1)
    assert "takes Oarlock's Python package and pyarrow" in result.stderr
    for imported in [True, False]:
        report = oarlock.json(*words)
        assert (report["components"], report["imported"]) == (3, imported)


@pytest.mark.parametrize("direction", ["in", "out"])
@pytest.mark.parametrize("fanouts", [[3, 2], [-1, -1, -1], [100], [0, 4], []])
def test_a_sample_has_the_right_edges_of_each_vertex(direction, fanouts):
    matrix = random_matrix(400, 3000 if fanouts != [100] else 60_000)
    graph = oar.Graph((matrix.row * 2, matrix.col * 2), memory="8M")
    np.save("features.npy", np.arange(800.0)[:, None] * [1, -1])
    network = nx.DiGraph(zip(matrix.row * 2, matrix.col * 2, strict=True))
    seeds = [8, 2, 398]
    options = {"direction": direction, "features": oar.Array("features.npy"), "seed": 3}
    sample = graph.sample(seeds, fanouts, **options)
    np.testing.assert_array_equal(sample.edges, graph.sample(seeds, fanouts, **options).edges)
    np.testing.assert_array_equal(sample.features[:, 0], sample.ids)

    known, frontier = list(seeds), seeds
    hops = np.split(sample.ids[sample.edges], np.cumsum(sample.hop_edges), axis=1)
    degree = network.out_degree if direction == "out" else network.in_degree
    for fanout, hop in zip(fanouts, hops[:-1], strict=True):
        pairs = list(map(tuple, hop.T))
        assert len(set(pairs)) == len(pairs) and all(network.has_edge(*pair) for pair in pairs)
        centres, neighbours = hop if direction == "out" else hop[::-1]
        wanted = {vertex: min(degree[vertex], fanout % 10**9) for vertex in frontier}
        assert Counter(centres) == Counter(wanted)
        frontier = [vertex for vertex in dict.fromkeys(neighbours) if vertex not in known]
        known += frontier
    assert sample.ids.tolist() == known and hops[-1].size == 0


def test_a_sample_of_a_renumbered_graph_speaks_ids():
    random = np.random.default_rng(1)
    ids = random.permutation(40_000) * 3
    sources, targets = ids[(random.random((2, 300_000)) ** 4 * ids.size).astype(int)]
    graph = oar.Graph((sources, targets), memory="256M")
    assert graph._info["order"] != "ids"
    seeds = list(dict.fromkeys([*targets[:20], ids[0]]))
    features = np.arange(120_000)
    for fanout in [-1, 10]:
        sample = graph.sample(seeds, [fanout], features=features)
        np.testing.assert_array_equal(sample.features, sample.ids)
        neighbours, centres = sample.ids[sample.edges]
        for seed in seeds:
            drawn, whole = neighbours[centres == seed], np.unique(sources[targets == seed])
            assert drawn.size == min(whole.size, fanout % 10**9)
            np.testing.assert_array_equal(drawn, np.intersect1d(drawn, whole))


@pytest.mark.parametrize("fanout", [3, 70])
def test_every_neighbour_is_as_likely(fanout):
    graph = oar.Graph((np.arange(1, 101), np.zeros(100, int)))
    drawn = np.concatenate([graph.sample([0], [fanout], seed=n).ids[1:] for n in range(2000)])
    assert stats.chisquare(np.bincount(drawn, minlength=101)[1:]).pvalue > 0.001


def test_a_seed_must_be_a_vertex():
    for graph in [oar.Graph(([1], [2])), oar.Graph(([-1], [5])), oar.Graph((["a"], ["b"]))]:
        for seeds in [[3], [0], [1.5], np.array([2**64 - 1], "u8")]:
            with pytest.raises(KeyError):
                graph.sample(seeds, [1])


def test_keywords_and_matrices_that_could_mislead_are_understood_or_refused():
    Path("edges.txt").write_text("1 2 0\n2 3 0\n3 1 1\n")
    headers = ["no", False, np.False_, "yes", True]
    assert [oar.Graph("edges.txt", header=each, force=True).edge_count for each in headers] == [
        3,
        3,
        3,
        2,
        2,
    ]
    for flags, message in [({"header": 0}, "yes, no"), ({"weight": False}, '"none"')]:
        with pytest.raises(oar.InputError, match=message):
            oar.Graph("edges.txt", **flags)
    with pytest.raises(oar.InputError, match="adjacency matrix"):
        oar.Graph(np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]]))


def test_a_graph_whose_import_was_removed_says_how_to_keep_one():
    Path("edges.txt").write_text("1 2\n")
    graph = oar.Graph("edges.txt")
    shutil.rmtree(graph.path)
    assert graph.cc().tolist() == [1, 1]
    with pytest.raises(oar.InputError, match="dataset="):
        graph.cc(ranks=2)
