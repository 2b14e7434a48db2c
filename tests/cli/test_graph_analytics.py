"""Triangles, cores, strong components, communities and centrality against other programs."""

import random

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_files import peak_bytes
from scipy import sparse


def numbers(values):
    return {vertex: float(value) for vertex, value in values.items()}


def lowest_ids(groups):
    return {str(vertex): str(min(group)) for group in groups for vertex in group}


def by_text(values):
    return {str(vertex): value for vertex, value in values.items()}


def groups_of(labels):
    groups = {}
    for vertex, label in labels.items():
        groups.setdefault(label, set()).add(int(vertex))
    return list(groups.values())


def simple(graph):
    result = nx.Graph(graph)
    result.remove_edges_from(list(nx.selfloop_edges(result)))
    return result


def save(oarlock, graph):
    """Returns the words that name it. Its ids are integers."""
    rows = graph.edges(data="weight")
    (oarlock.folder / "edges.tsv").write_text(
        "".join(f"{u}\t{v}\n" if w is None else f"{u}\t{v}\t{w}\n" for u, v, w in rows)
    )
    (oarlock.folder / "vertices.txt").write_text("".join(f"{vertex}\n" for vertex in graph))
    return [
        "edges.tsv",
        "--vertices",
        "vertices.txt",
        *["--undirected"] * (not graph.is_directed()),
    ]


def untidy(directed):
    """Skewed and weighted, with loops, opposite edges, isolated vertices and gaps in its ids."""
    draw = random.Random(directed)
    graph = nx.DiGraph() if directed else nx.Graph()
    ids = draw.sample(range(-50, 5000), 400)
    graph.add_nodes_from(ids)
    for _ in range(1500):
        u, v = (ids[int(380 * draw.random() ** 2)] for _ in range(2))
        graph.add_edge(u, v, weight=draw.randint(1, 40) / 4)
    return graph


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def graph(request):
    return untidy(request.param)


@pytest.fixture(params=[1, 3], ids=["alone", "ranks"])
def run(request, oarlock, graph):
    """Gives the values, and keeps the summary in `run.report`."""
    words = [*save(oarlock, graph), "-n", request.param]

    def values(algorithm, *flags):
        values.report = oarlock.json("graph", algorithm, *words, *flags, "--output", "out.tsv")
        return dict(
            line.split("\t") for line in (oarlock.folder / "out.tsv").read_text().splitlines()
        )

    return values


def test_triangles_and_cores_ignore_direction_and_loops(run, graph):
    triangles = nx.triangles(simple(graph))
    assert numbers(run("triangles")) == by_text(triangles)
    assert run.report["triangles"] == sum(triangles.values()) // 3
    assert run.report["top"][0]["triangles"] == max(triangles.values())
    cores = nx.core_number(simple(graph))
    assert numbers(run("kcore")) == by_text(cores)
    assert run.report["max_core"] == max(cores.values())
    clustering = by_text(nx.clustering(simple(graph)))
    assert numbers(run("lcc", "--undirected")) == pytest.approx(clustering)
    assert run.report["mean"] == pytest.approx(nx.average_clustering(simple(graph)))


def test_degrees_count_a_loop_at_both_ends(run, graph):
    assert numbers(run("degree")) == by_text(dict(graph.degree))
    assert numbers(run("degree", "--weighted")) == by_text(dict(graph.degree(weight="weight")))
    if graph.is_directed():
        assert numbers(run("degree", "--direction", "in")) == by_text(dict(graph.in_degree))
        assert numbers(run("degree", "--direction", "out")) == by_text(dict(graph.out_degree))


def test_strong_components_have_their_lowest_id(run, graph):
    groups = list(nx.strongly_connected_components(graph.to_directed()))
    assert run("scc") == lowest_ids(groups)
    assert (run.report["components"], run.report["largest"]) == (len(groups), max(map(len, groups)))


def test_the_strong_components_of_a_large_graph_are_those_of_scipy(oarlock):
    vertices = 300_000
    edges = (np.random.default_rng(1).random((2, 4_600_000)) ** 3 * vertices).astype(int)
    pd.DataFrame({"from": edges[0], "to": edges[1]}).to_parquet(oarlock.folder / "edges.parquet")
    ids, ends = np.unique(edges, return_inverse=True)
    matrix = sparse.csr_matrix((np.ones(edges.shape[1]), ends.reshape(2, -1)), (len(ids),) * 2)
    count, labels = sparse.csgraph.connected_components(matrix, connection="strong")
    report = oarlock.json("graph", "scc", "edges.parquet", "-o", "out.tsv")
    assert (report["components"], report["edges"] > 2**22) == (count, True)
    lowest = ids[np.unique(labels, return_index=True)[1]]
    assert np.array_equal(np.loadtxt(oarlock.folder / "out.tsv", int)[:, 1], lowest[labels])


@pytest.mark.parametrize("shortcuts", [0, 3_000, 100_000])
def test_a_chain_of_strong_components_beyond_memory_is_that_of_scipy(oarlock, shortcuts):
    """The more shortcuts, the sooner the depth-first search leaves the rest to the colouring."""
    vertices, draw = 200_000, np.random.default_rng(shortcuts)
    back = draw.integers(5, vertices, vertices // 4)
    far = np.sort(draw.integers(vertices, size=(2, shortcuts)), axis=0)
    steps = np.arange(vertices - 1)
    edges = np.hstack([[steps, steps + 1], [back, back - draw.integers(5, size=len(back))], far])
    np.savetxt(oarlock.folder / "edges.tsv", edges.T, "%d")
    least = oarlock.json("graph", "import", "edges.tsv", "g.oar")["least_memory_bytes"]["scc"]
    oarlock.run("graph", "scc", "g.oar", "-o", "out.tsv", "--memory", least)
    matrix = sparse.csr_matrix((np.ones(edges.shape[1]), edges), (vertices,) * 2)
    labels = sparse.csgraph.connected_components(matrix, connection="strong")[1]
    lowest = np.unique(labels, return_index=True)[1]
    assert np.array_equal(np.loadtxt(oarlock.folder / "out.tsv", int)[:, 1], lowest[labels])


def test_betweenness_is_that_of_networkx(run, graph, oarlock):
    expected = by_text(nx.betweenness_centrality(graph, normalized=False))
    assert numbers(run("betweenness")) == pytest.approx(expected, rel=1e-9)
    assert run.report["sources"] == len(graph)

    sources = list(graph)[:40:3]
    (oarlock.folder / "sources.csv").write_text(
        "id\n" + "".join(f"{each}\n" for each in sources * 2)
    )
    expected = by_text(nx.betweenness_centrality_subset(graph, sources, list(graph)))
    assert numbers(run("betweenness", "--sources", "sources.csv")) == pytest.approx(
        expected, rel=1e-9
    )
    assert run.report["sources"] == len(sources)


def test_a_sample_of_sources_is_scaled_and_follows_its_seed(oarlock):
    words = ["graph", "betweenness", *save(oarlock, nx.star_graph(30)), "--samples", 7]
    # Every leaf gives the centre the same, so any sample gives the exact answer.
    for seed in range(6):
        assert float(oarlock.values(*words, "--seed", seed)["0"]) == pytest.approx(30 * 29 / 2)
    words = ["graph", "betweenness", *save(oarlock, untidy(False)), "--samples", 20]
    first = numbers(oarlock.values(*words, "--seed", 5))
    assert numbers(oarlock.values(*words, "--seed", 5, "-n", 2)) == pytest.approx(first, rel=1e-9)
    assert numbers(oarlock.values(*words, "--seed", 6)) != pytest.approx(first, rel=1e-3)


def test_betweenness_counts_more_paths_than_a_double_holds(oarlock):
    layers = 800
    graph = nx.DiGraph([(-1, 0), (-1, 1), (-1, 2)])
    graph.add_edges_from((u, u // 3 * 3 + 3 + at) for u in range(3 * layers - 3) for at in range(3))
    graph.add_node(-2)
    words = ["graph", "betweenness", *save(oarlock, graph), "--source=-1", "--source=-2"]
    expected = {str(v): layers - 1 - v // 3 for v in range(3 * layers)} | {"-1": 0, "-2": 0}
    # One thread has enough sources to search alone, and two share each search.
    for threads in 1, 2:
        found = oarlock.values(*words, "--threads", threads)
        assert numbers(found) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", ["dir", "undir"])
@pytest.mark.parametrize("algorithm", ["cdlp", "lcc"])
def test_graphalytics_validation_graphs(oarlock, shared_data, algorithm, kind, ranks):
    folder = shared_data / "graphalytics"
    listed = nx.read_adjlist(
        folder / algorithm / f"{kind}-input",
        nodetype=int,
        create_using=nx.DiGraph if kind == "dir" else nx.Graph,
    )
    stem = folder / f"example/example-{kind}ected"
    example = [f"{stem}.e", "--vertices", f"{stem}.v", *["--undirected"] * (kind == "undir")]
    for words, iterations, answer in [
        (save(oarlock, listed), 5, folder / algorithm / f"{kind}-output"),
        (example, 2, folder / f"{stem}-{algorithm.upper()}"),
    ]:
        found = oarlock.values("graph", algorithm, *words, "--iterations", iterations, "-n", ranks)
        expected = dict(line.split() for line in answer.read_text().splitlines() if line)
        assert numbers(found) == pytest.approx(numbers(expected), rel=1e-4)


def check_communities(graph, labels, report, resolution=1, weight="weight"):
    groups = groups_of(labels)
    assert labels == lowest_ids(groups)
    assert all(nx.is_connected(graph.subgraph(group)) for group in groups)
    assert report["communities"] == len(groups)
    modularity = nx.community.modularity(graph, groups, weight, resolution)
    assert report["modularity"] == pytest.approx(modularity, abs=1e-9)

    other = igraph.Graph.from_networkx(graph)
    weights = weight if nx.is_weighted(graph) else None
    igraph.set_random_number_generator(random.Random(1))
    found = [other.community_leiden("modularity", weights, resolution=resolution) for _ in range(5)]
    theirs = np.median([other.modularity(each, weights, resolution) for each in found])
    assert modularity >= theirs - 0.01 * abs(theirs)


def test_leiden_uses_weights_and_its_resolution(run, graph):
    both_ways = nx.Graph(graph)
    if graph.is_directed():
        for u, v in both_ways.edges:
            both_ways[u][v]["weight"] = sum(
                graph[a][b]["weight"] for a, b in {(u, v), (v, u)} if graph.has_edge(a, b)
            )
    check_communities(both_ways, run("leiden"), run.report)
    check_communities(both_ways, run("leiden", "--resolution", 3), run.report, resolution=3)
    check_communities(both_ways, run("leiden", "--unweighted"), run.report, weight=None)
    assert run("leiden", "--resolution", 0) == lowest_ids(nx.connected_components(both_ways))


@pytest.mark.parametrize(
    "name",
    [
        "wiki-Vote.txt",
        "astro-ph.graph",
        "polblogs.graph",
        "lesmis.graph",
        "bcspwr10.mtx",
        "foodweb-baydry.konect",
    ],
)
def test_leiden_is_as_good_as_igraph_on_public_graphs(oarlock, shared_data, name):
    words = [shared_data / "graphs" / name, "--undirected"]
    flags = ["--sums"] * oarlock.json("graph", "info", *words)["weighted"]
    oarlock.run("graph", "export", *words, *flags, "-o", "edges.tsv")
    labels = oarlock.values("graph", "leiden", *words)
    graph = nx.read_weighted_edgelist(oarlock.folder / "edges.tsv", nodetype=int)
    graph.add_nodes_from(map(int, labels))
    check_communities(graph, labels, oarlock.json("graph", "leiden", *words))
    assert oarlock.values("graph", "leiden", *words, "-n", 3) == labels
    assert oarlock.values("graph", "leiden", *words, "--threads", 1, "--memory", "16M") == labels


@pytest.mark.parametrize(
    ("algorithm", "figures"),
    [
        ("betweenness", {}),
        ("cdlp", {"communities": 3}),
        ("degree", {}),
        ("kcore", {"max_core": 0}),
        ("lcc", {"mean": 0}),
        ("leiden", {"communities": 3}),
        ("scc", {"components": 3, "largest": 1}),
        ("triangles", {"triangles": 0}),
    ],
)
def test_graphs_without_edges_or_vertices(oarlock, algorithm, figures):
    for vertices, entries in (0, []), (3, []), (3, ["2 2"]):
        rows = [
            "%%MatrixMarket matrix coordinate pattern general",
            f"{vertices} {vertices} {len(entries)}",
        ]
        (oarlock.folder / "g.mtx").write_text("\n".join([*rows, *entries, ""]))
        values = oarlock.values("graph", algorithm, "g.mtx")
        report = oarlock.json("graph", algorithm, "g.mtx", "-n", 2)
        assert {key: report[key] for key in figures} == {
            key: value * (vertices > 0) for key, value in figures.items()
        }
        expected = {
            str(v): v * (algorithm in ("cdlp", "leiden", "scc")) for v in range(1, vertices + 1)
        }
        assert numbers(values) == expected | ({"2": 2} if entries and algorithm == "degree" else {})


@pytest.mark.parametrize(
    "algorithm", ["betweenness", "cdlp", "degree", "kcore", "lcc", "leiden", "scc", "triangles"]
)
def test_the_least_budget_is_enough_and_is_kept(oarlock, algorithm):
    vertices = 200_000
    draw = np.random.default_rng(1)
    edges = (draw.random((5 * vertices, 2)) ** 3 * vertices).astype(int)
    star = np.stack([np.zeros(vertices, int), np.arange(vertices)], 1)
    np.savetxt(oarlock.folder / "edges.tsv", np.concatenate([edges, star]), "%d")
    least = oarlock.json("graph", "import", "edges.tsv", "g.oar")["least_memory_bytes"][algorithm]
    words = ["graph", algorithm, "g.oar", *["--samples", 2] * (algorithm == "betweenness")]
    expected = numbers(oarlock.values(*words))
    assert numbers(oarlock.values(*words, "--memory", least)) == pytest.approx(expected, rel=1e-9)
    assert peak_bytes(oarlock, *words, "--memory", least) < least + 32 * 2**20
    assert "pass --memory" in oarlock.run(*words, "--memory", least - 1, code=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pagerank --damping 1", "--damping must be at least 0 and below 1"),
        ("pagerank --damping 0,85", "--damping must be a number"),
        ("pagerank --tolerance nan", "--tolerance must be a number"),
        ("pagerank --tolerance 0", "--tolerance must be at least"),
        ("pagerank --tolerance 1e-3 --iterations 5", "not both"),
        ("pagerank --source 1 --source 9", "no vertex 9"),
        ("leiden --resolution -1", "--resolution must be at least 0"),
        ("leiden --weighted", "needs weights"),
        ("betweenness --samples 0", "--samples"),
        ("betweenness --samples 2 --source 1", "not both"),
        ("bfs --source 1 --sources ids.txt", "not both"),
        ("bfs --sources ids.txt", "ids.txt:2: the graph has no vertex"),
        ("bfs --sources ids.txt -n 2", "ids.txt:2: the graph has no vertex"),
        ("bfs --sources typo.txt", "typo.txt:1: the graph has no vertex"),
        ("bfs --sources /dev/stdin -n 2", "standard input"),
        ("bfs --sources none.txt", "lists no vertex"),
        ("bfs --sources absent.txt", "absent.txt"),
        ("bfs --target 9", "no vertex 9"),
        ("bfs --depth 1.5", "--depth"),
        ("sssp --depth -1", "--depth must be at least 0"),
        ("degree --direction up", "--direction"),
    ],
)
def test_a_bad_option_is_named(oarlock, words, cause):
    (oarlock.folder / "edges.tsv").write_text("1\t2\n2\t3\n")
    (oarlock.folder / "ids.txt").write_text("1\n9\n")
    (oarlock.folder / "typo.txt").write_text("1x\n3\n")
    (oarlock.folder / "none.txt").write_text("id\n")
    algorithm, *flags = words.split()
    assert cause in oarlock.run("graph", algorithm, "edges.tsv", *flags, code=2).stderr


def test_a_header_of_sources_is_told_from_a_vertex(oarlock):
    def source_of(edges, rows, **options):
        (oarlock.folder / "edges.csv").write_text(f"from,to\n{edges}")
        (oarlock.folder / "ids.csv").write_text(rows)
        return oarlock.run("graph", "bfs", "edges.csv", "--sources", "ids.csv", "--json", **options)

    assert '"source":"y"' in source_of("name,x\ny,z\n", "name,id\nx,y\n").stdout.replace(" ", "")
    assert '"source":"name"' in source_of("name,x\ny,z\n", "name\n").stdout.replace(" ", "")
    assert "a header or a vertex" in source_of("id,x\ny,z\n", "id\ny\n", code=2).stderr
    assert '"source":"id"' in source_of("id,x\ny,z\n", "vertex_id\nid\n").stdout.replace(" ", "")


def test_the_budget_that_an_early_refusal_names_will_do(oarlock):
    words = ["graph", "leiden", *save(oarlock, nx.star_graph(100_000)), "--memory"]
    size = oarlock.run(*words, "4M", code=2).stderr.split("--memory ")[1].split()[0]
    assert oarlock.json(*words, size)["communities"] == 1


@pytest.mark.parametrize("weighted", [False, True])
def test_personalised_pagerank_is_that_of_networkx(run, graph, weighted):
    sources = [*list(graph)[:3], list(graph)[-1]]
    flags = [
        *(f"--source={each}" for each in sources),
        "--damping",
        0.7,
        *["--weighted"] * weighted,
    ]
    starts = dict.fromkeys(sources, 1)
    weight = "weight" if weighted else None
    expected = by_text(nx.pagerank(graph, 0.7, starts, 500, 1e-16, starts, weight))
    assert numbers(run("pagerank", *flags)) == pytest.approx(expected, rel=2e-5, abs=1e-12)
    assert numbers(run("pagerank", *flags, "--tolerance", 1e-13)) == pytest.approx(
        expected, abs=1e-10
    )

    loose = numbers(run("pagerank", *flags, "--tolerance", 1e-3))
    assert all(loose[vertex] <= expected[vertex] + 1e-12 for vertex in loose)
    assert 1e-4 < run.report["error"] == pytest.approx(1 - sum(loose.values()))

    expected = by_text(nx.pagerank(graph, 0.99, max_iter=5000, tol=1e-16, weight=weight))
    found = run("pagerank", "--damping", 0.99, "--tolerance", 1e-12, *["--weighted"] * weighted)
    assert numbers(found) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("algorithm", ["bfs", "sssp"])
def test_searches_from_several_sources_stop_at_a_depth_or_a_target(run, graph, algorithm):
    sources = list(graph)[200:203]
    flags = [f"--source={each}" for each in sources]
    weight = "weight" if algorithm == "sssp" else lambda *_: 1
    distances = nx.multi_source_dijkstra_path_length(graph, sources, weight=weight)

    def within(limit):
        return {str(v): d if (d := distances.get(v, np.inf)) <= limit else np.inf for v in graph}

    assert numbers(run(algorithm, *flags)) == within(np.inf)
    assert (run.report["sources"], run.report["reached"]) == (3, len(distances))
    depth = 2 if algorithm == "bfs" else 7.25
    assert numbers(run(algorithm, *flags, "--depth", depth)) == within(depth)

    for target in max(distances, key=distances.get), sources[1]:
        values = numbers(run(algorithm, *flags, f"--target={target}"))
        path = list(map(int, run.report["path"]))
        length = nx.path_weight(graph, path, "weight") if algorithm == "sssp" else len(path) - 1
        assert (path[0] in sources, path[-1], nx.is_path(graph, path)) == (True, target, True)
        assert run.report["distance"] == length == distances[target] == values[str(target)]
        assert all(value in (np.inf, distances.get(int(v))) for v, value in values.items())
    run(algorithm, *flags, f"--target={list(graph)[-1]}")
    assert (run.report["path"], run.report["distance"]) == ([], None)


def test_a_path_crosses_cycles_of_length_zero(oarlock):
    graph = nx.grid_2d_graph(6, 6)
    nx.set_edge_attributes(graph, 0, "weight")
    words = save(oarlock, nx.convert_node_labels_to_integers(graph))
    report = oarlock.json("graph", "sssp", *words, "--source", 35, "--target", 0)
    assert (report["distance"], " ".join(report["path"])) == (0, "35 29 23 17 11 5 4 3 2 1 0")


def test_work_near_a_source_reads_little(oarlock):
    size = oarlock.json("graph", "generate", "grid:1500", "--weighted", "g.oar")["bytes"]
    source, near = 1_000_500, 1_060_530
    for words in (
        ["bfs", "--target", near],
        ["sssp", "--target", near],
        ["pagerank", "--tolerance", 1e-3],
        ["bfs", "--depth", 4],
    ):
        assert oarlock.json("graph", *words, "g.oar", "--source", source)["bytes_read"] < size / 8


def test_a_loose_pagerank_reads_no_hub_and_is_the_same_in_any_budget(oarlock):
    hubs, leaves = np.arange(1, 21), np.random.default_rng(1).integers(99, 10**6, (20, 50_000))
    edges = np.hstack([[0 * hubs, hubs], [hubs.repeat(leaves.shape[1]), leaves.ravel()]])
    pd.DataFrame({"from": edges[0], "to": edges[1]}).to_parquet(oarlock.folder / "edges.parquet")
    oarlock.run("graph", "import", "edges.parquet", "g.oar")
    size = sum(file.stat().st_size for file in (oarlock.folder / "g.oar").glob("out_pages*"))
    words = ["graph", "pagerank", "g.oar", "--source=0", "--tolerance=1e-4"]
    report = oarlock.json(*words)
    assert report["bytes_read"] < size / 4
    # Only the source has passed its rank on.
    assert report["error"] == pytest.approx(0.85**2)
    assert oarlock.json(*words, "--memory=24M", "-n", 1)["top"] == report["top"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_long_path_or_list_of_sources_stays_in_the_budget_that_its_refusal_names(oarlock, ranks):
    vertices = 400_000
    np.savetxt(oarlock.folder / "path.tsv", np.arange(vertices - 1)[:, None] + [0, 1], "%d")
    np.savetxt(oarlock.folder / "ids.txt", np.arange(1, vertices), "%d")
    least = oarlock.json("graph", "import", "path.tsv", "g.oar")["least_memory_bytes"]["bfs"]
    for flag, what, key, expected in [
        ("--target=300000", "a path of 300000 edges", "distance", 300_000),
        ("--sources=ids.txt", "a list of 399,999 vertices", "reached", vertices - 1),
    ][ranks - 1 :]:
        words = ["graph", "bfs", "g.oar", flag, "-n", ranks, "--memory"]
        refusal = oarlock.run(*words, (least + 2**20) * ranks, code=2).stderr
        assert what in refusal
        size = refusal.split("--memory ")[1].split()[0]
        assert oarlock.json(*words, size)[key] == expected
        if ranks == 1:
            assert peak_bytes(oarlock, *words, size) < (int(size.removesuffix("M")) + 32) * 2**20
