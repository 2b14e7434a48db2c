"""Every release must give these answers for the stored graphs of format version 2."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from graph_files import decode, load, stored_arcs

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The attributes and the arrays' types that each is there to cover.
COVERED = {
    "text": {"order": "ids", "ids": "text", "directed": True, "in_weights": "f8", "in_sums": "f8"},
    "degree": {"order": "degree", "out_leads": "u4", "out_weights": "u1", "out_sums": "u2"},
    "neighbourhood": {"order": "neighbourhood", "ids": "range", "out_weights": "f4"},
    "wide": {"vertex_bytes": 8, "weighted": False, "ids": "integer"},
}
pytestmark = pytest.mark.parametrize("name", COVERED)


def source_of(name, directed):
    """A line of one id is an isolated vertex."""
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for line in (FIXTURES / f"graph-v2-sources/{name}.txt").read_text().splitlines():
        source, *rest = line.split()
        graph.add_node(source)
        if rest:
            graph.add_edge(source, rest[0], weight=float(rest[1]) if rest[1:] else 1)
    return graph


def test_the_answers_are_those_of_the_source(oarlock, name):
    dataset = FIXTURES / f"graph-v2-{name}.oar"
    info = oarlock.json("graph", "info", dataset)
    graph = source_of(name, info["directed"])
    key = str if info["ids"] == "text" else int
    first = min(graph, key=key)

    def numbers(*words):
        values = oarlock.values("graph", *words, dataset)
        assert list(values) == sorted(graph, key=key)
        return {vertex: float(value) for vertex, value in values.items()}

    unreached = dict.fromkeys(graph, np.inf)
    assert numbers("bfs") == unreached | nx.single_source_shortest_path_length(graph, first)
    assert numbers("sssp") == pytest.approx(
        unreached | nx.single_source_dijkstra_path_length(graph, first)
    )
    assert numbers("pagerank", *["--weighted"] * info["weighted"]) == pytest.approx(
        nx.pagerank(graph, tol=1e-12, max_iter=500), rel=1e-4
    )
    assert oarlock.values("graph", "cc", dataset) == {
        vertex: min(component, key=key)
        for component in nx.connected_components(graph.to_undirected())
        for vertex in component
    }


def test_the_documented_decoder_agrees_with_the_export(oarlock, name):
    dataset = FIXTURES / f"graph-v2-{name}.oar"
    info, arrays = load(dataset)
    found = {key: array.dtype.str[1:] for key, array in arrays.items()} | info
    assert COVERED[name].items() <= found.items()
    lines = oarlock.run("graph", "export", dataset, "-o", "-").stdout.splitlines()
    assert [line.split("\t")[:2] for line in lines] == [
        [str(source), str(target)]
        for source, target in stored_arcs(dataset)
        if info["directed"] or source <= target
    ]
    arcs = decode(info, arrays)
    for vertex, leads in enumerate(arrays.get("out_leads", [])):
        assert list(leads) == [*arcs[arcs[:, 0] == vertex, 1], vertex, vertex][:2]
