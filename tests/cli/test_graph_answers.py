"""The algorithms give published and independently computed answers, however they are run."""

import gzip
import math
import random
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/debian-depends.tsv.gz"


def numbers(values):
    return {vertex: float(value) for vertex, value in values.items()}


def partition(labels):
    groups = {}
    for vertex, label in labels.items():
        groups.setdefault(label, set()).add(vertex)
    return {frozenset(group) for group in groups.values()}


@pytest.mark.parametrize(
    ("name", "vertices", "edges", "components", "largest"),
    [
        ("wiki-Vote.txt", 7115, 103689, 24, 7066),
        ("astro-ph.graph", 16706, 121251, 1029, 14845),
        ("polblogs.graph", 1490, 16715, 268, 1222),
        ("lesmis.graph", 77, 254, 1, 77),
        ("foodweb-baydry.konect", 128, 2137, 1, 128),
        ("Pd.mtx", 8081, 13036, 3434, 1337),
        ("bcspwr10.mtx", 5300, 13571, 1, 5300),
        ("zenios.mtx", 2873, 15032, 1391, 318),
    ],
)
def test_public_graphs_have_their_known_counts(
    oarlock, shared_data, name, vertices, edges, components, largest
):
    report = oarlock.json("graph", "cc", shared_data / "graphs" / name)
    found = [report[key] for key in ("vertices", "edges", "components", "largest")]
    assert found == [vertices, edges, components, largest]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("graph", "algorithm", "expected"),
    [
        *(
            (f"example/example-{kind}", algorithm, f"example/example-{kind}-{suffix}")
            for kind in ("directed", "undirected")
            for algorithm, suffix in [
                ("bfs", "BFS"),
                ("cc", "WCC"),
                ("pagerank", "PR"),
                ("sssp", "SSSP"),
            ]
        ),
        ("sssp/dir-input", "sssp", "sssp/dir-output"),
        ("sssp/undir-input", "sssp", "sssp/undir-output"),
    ],
)
def test_graphalytics_validation_graphs(oarlock, shared_data, graph, algorithm, expected, ranks):
    stem = shared_data / "graphalytics" / graph
    flags = [
        "--vertices",
        f"{stem}.v",
        "-n",
        ranks,
        *(["--undirected"] if "undir" in graph else []),
    ]
    source = ["--source", 2 if graph.endswith("example-undirected") else 1]
    own = {"cc": [], "pagerank": ["--iterations", 2]}.get(algorithm, source)
    got = oarlock.values("graph", algorithm, f"{stem}.e", *flags, *own)

    text = (shared_data / "graphalytics" / expected).read_text()
    wanted = dict(line.split() for line in text.replace(str(2**63 - 1), "inf").splitlines() if line)
    if algorithm == "cc":
        assert partition(got) == partition(wanted)
    else:
        assert numbers(got) == pytest.approx(numbers(wanted), rel=1e-4)


@pytest.fixture(scope="module")
def debian():
    with gzip.open(EXAMPLE, "rt") as lines:
        pairs = [line.rstrip("\n").split("\t") for line in lines if not line.startswith("#")]
    return nx.DiGraph(pair for pair in pairs if pair != ["package", "dependency"])


def test_the_first_command_of_the_readme_matches_networkx(oarlock, debian):
    expected = nx.pagerank(debian, tol=1e-16, max_iter=500)
    command = ["graph", "pagerank", EXAMPLE, "-n", 2, "--memory", "64M"]
    assert numbers(oarlock.values(*command)) == pytest.approx(expected, rel=2e-5)

    lines = oarlock.run(*command).stdout.splitlines()
    assert [line.split()[1] for line in lines[:10]] == [
        name for name, _ in Counter(expected).most_common(10)
    ]
    assert {"time", "read"} <= {line.split()[0] for line in lines[11:]}


def test_text_ids_come_back_as_depths_and_labels(oarlock, debian):
    depths = nx.single_source_shortest_path_length(debian, "gnome")
    expected = {name: str(depths.get(name, "inf")) for name in debian}
    assert oarlock.values("graph", "bfs", EXAMPLE, "--source", "gnome") == expected
    assert oarlock.values("graph", "sssp", EXAMPLE, "--source", "gnome") == expected

    components = [(min(group), group) for group in nx.weakly_connected_components(debian)]
    labels = {name: lowest for lowest, group in components for name in group}
    assert oarlock.values("graph", "cc", EXAMPLE, "--memory", "8M") == labels


def test_weights_match_networkx_on_a_food_web(oarlock, shared_data):
    path = shared_data / "graphs/foodweb-baydry.konect"
    graph = nx.read_weighted_edgelist(path, comments="%", create_using=nx.DiGraph)
    distances = nx.single_source_dijkstra_path_length(graph, "1")
    assert numbers(oarlock.values("graph", "sssp", path, "--source", 1)) == {
        vertex: distances.get(vertex, math.inf) for vertex in graph
    }
    for flags, weight in [([], None), (["--weighted"], "weight")]:
        expected = nx.pagerank(graph, weight=weight, tol=1e-15, max_iter=500)
        assert numbers(oarlock.values("graph", "pagerank", path, *flags)) == pytest.approx(
            expected, rel=1e-5
        )


@pytest.mark.long
def test_sssp_reads_a_long_graph_with_scattered_ids_only_a_few_times_for_each_vertex(
    oarlock, folder
):
    strip = nx.grid_2d_graph(32, 3000)
    chance = random.Random(1)
    strip = nx.relabel_nodes(
        strip, dict(zip(strip, chance.sample(range(96_000), 96_000), strict=True))
    )
    nx.set_edge_attributes(strip, {edge: chance.randint(1, 255) for edge in strip.edges}, "weight")
    nx.write_weighted_edgelist(strip, folder / "strip.txt")
    least = oarlock.json("graph", "import", "strip.txt", "g.oar", "--undirected")[
        "least_memory_bytes"
    ]
    report = oarlock.json(
        "graph", "sssp", "g.oar", "--memory", least["sssp"], "--threads", 4, "-o", "out"
    )
    distances = dict(line.split() for line in (folder / "out").read_text().splitlines())
    expected = nx.single_source_dijkstra_path_length(strip, 0)
    assert numbers(distances) == {str(vertex): distance for vertex, distance in expected.items()}
    # A relaxation reads a line of targets and one of weights.
    assert report["bytes_read"] < 3 * len(strip) * 2 * 4096


@pytest.mark.parametrize("recipe", ["kronecker:15", "grid:200"])
def test_answers_do_not_depend_on_threads_ranks_or_budget(oarlock, mpi, recipe):
    least = oarlock.json("graph", "generate", recipe, "g.oar", "--weighted")["least_memory_bytes"]
    for algorithm, budget in least.items():
        shorter = {"betweenness": ["--samples", 2], "leiden": ["--iterations", 1]}
        command = ["graph", algorithm, "g.oar", *shorter.get(algorithm, [])]
        expected = numbers(oarlock.values(*command, "--threads", 1))
        for flags in (["--threads", 5, "--memory", budget], ["-n", 3, "--memory", 3 * budget]):
            got = numbers(oarlock.values(*command, *flags, env={"OARLOCK_MPI": mpi.flavour}))
            error = {"pagerank": 1e-5, "betweenness": 1e-9}.get(algorithm)
            assert got == (pytest.approx(expected, rel=error) if error else expected), algorithm


def test_joins_the_ranks_of_a_launcher_that_the_user_started(oarlock, mpi):
    alone = oarlock.json("graph", "cc", EXAMPLE)
    joined = oarlock.json("graph", "cc", EXAMPLE, prefix=[*mpi.launcher, "-n", "2"])
    assert (joined["ranks"], joined["components"]) == (2, alone["components"])


@pytest.mark.parametrize(
    ("name", "text", "vertices", "components"),
    [
        ("edges.txt", "1 2\n", 2, 1),
        ("edges.txt", "1 2\n6 10\n", 4, 2),
        ("edges.txt", "-9223372036854775808 9223372036854775807\n", 2, 1),
        ("m.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 3\n", 3, 2),
        ("m.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 0\n", 3, 3),
    ],
)
def test_the_vertices_are_those_of_the_input(oarlock, folder, name, text, vertices, components):
    (folder / name).write_text(text)
    for ranks in (1, 2):
        report = oarlock.json("graph", "cc", name, "-n", ranks)
        assert (report["vertices"], report["components"]) == (vertices, components)
    assert sum(numbers(oarlock.values("graph", "pagerank", name)).values()) == pytest.approx(1)


def test_ids_of_any_spelling_and_length_come_back_as_written(oarlock, folder):
    names = [
        "007",
        "7",
        "-x",
        "Zoë B",
        "$(id) *",
        *(f"{index}{'y' * 40_000}" for index in range(9)),
    ]
    (folder / "e.tsv").write_text(
        "".join(f"{a}\t{b}\n" for a, b in zip(names, names[1:], strict=False))
    )
    flags = ["e.tsv", "--header", "no", "--separator", "tab", "-n", 2]
    depths = oarlock.values("graph", "bfs", *flags, "--source=-x")
    assert depths == {name: str(at - 2) if at >= 2 else "inf" for at, name in enumerate(names)}
    assert oarlock.values("graph", "cc", *flags) == dict.fromkeys(names, "$(id) *")


def test_a_dataset_of_the_first_format_version_opens(oarlock):
    distances = oarlock.values(
        "graph", "sssp", ROOT / "tests/fixtures/graph-v1.oar", "--source", "ann"
    )
    assert distances == {"ann": "0", "bo": "0.5", "cy": "2.5", "di": "inf"}
