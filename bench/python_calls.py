"""An open graph against igraph, the backend against NetworkX, and the sampler against PyG's."""

import json
import math
import os
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import networkx as nx
import numpy as np

import oarlock
from bench import report, rows
from bench.processes import evict, memory_cgroup, run
from bench.workspace import BIN, Workspace

PYG_PYTHON = BIN.parents[1] / "tools/pyg/bin/python"


def seconds(work: Callable[[], Any], calls: int = 1) -> float:
    return timeit.timeit(work, "gc.enable()", number=calls) / calls


def measure_searches(workspace: Workspace) -> None:
    report.heading("Searches on an open graph")
    small = igraph.Graph.Famous("Zachary")
    graph = oarlock.Graph(small)
    if graph.bfs(0).tolist() != small.distances(0)[0]:
        raise RuntimeError("the depths differ")
    calls = [lambda: graph.bfs(0), lambda: small.distances(0), lambda: small.bfs(0)]
    ours, *peers = report.medians(
        workspace.repeats, *(partial(seconds, call, 20_000) for call in calls)
    )
    times = f"{ours * 1e6:.1f} us", f"igraph {min(peers) * 1e6:.1f} us"
    report.row("One on 34 vertices: the times", *times, ours / min(peers), at_most=5)

    for recipe in "kronecker:18", "grid:1225":
        stored = workspace.graph(recipe)
        graph, sources = oarlock.Graph(stored.path), stored.sources[:100]
        edges = graph.edges().read_all()
        peer = igraph.Graph(graph.vertices, np.column_stack([edges["source"], edges["target"]]))
        if graph.bfs(sources[0]).tolist() != peer.distances(sources[0])[0]:
            raise RuntimeError("the depths differ")

        def search_all(search: Callable[[int], Any], starts: list[int] = sources) -> float:
            return sum(seconds(partial(search, source)) for source in starts)

        ours, *peers = report.medians(
            workspace.repeats,
            *(partial(search_all, search) for search in (graph.bfs, peer.distances, peer.bfs)),
        )
        work = f"100 on {recipe}, {graph.edge_count / 1e6:.1f}M edges"
        times = report.seconds(ours), f"igraph {report.seconds(min(peers))}"
        report.row(work, *times, min(peers) / ours, at_least=5)


def compare_with_networkx(workspace: Workspace, name: str, network: Any) -> None:
    def components(graph: Any, **backend: str) -> list[set[Any]]:
        return list(nx.connected_components(graph, **backend))

    def both(graph: Any, **backend: str) -> Any:
        return nx.pagerank(graph, **backend), components(graph, **backend)

    ranks, groups = both(network, backend="oarlock")
    exact = nx.pagerank(network, tol=1e-17, max_iter=1000)
    is_close = all(math.isclose(ranks[node], exact[node], rel_tol=1e-4) for node in network)
    if not is_close or groups != components(network):
        raise RuntimeError("the answers differ")

    def converting(work: Callable[[], Any]) -> float:
        network.__networkx_cache__.clear()
        return seconds(work)

    for work, call in ("PageRank", nx.pagerank), ("components", components), ("both", both):
        own = partial(call, network, backend="oarlock")
        first, later, peer = report.medians(
            workspace.repeats,
            partial(converting, own),
            partial(seconds, own),
            partial(seconds, partial(call, network)),
        )
        shown = f"NetworkX {report.seconds(peer)}"
        for when, ours, target in ("with the conversion", first, 3), ("converted", later, 50):
            row = f"{name}: {work}, {when}"
            report.row(row, report.seconds(ours), shown, peer / ours, at_least=target)


def measure_networkx(workspace: Workspace) -> None:
    report.heading("Through NetworkX, a million edges")
    nx.config.warnings_to_ignore.add("cache")
    compare_with_networkx(workspace, "Random", nx.gnm_random_graph(100_000, 1_000_000, seed=1))
    edges = oarlock.Graph(workspace.graph("kronecker:16").path).edges().read_all().to_pydict()
    named = nx.Graph()
    named.add_weighted_edges_from(
        (f"v{source}", f"v{target}", weight)
        for source, target, weight in zip(*edges.values(), strict=True)
    )
    compare_with_networkx(workspace, "kronecker:16, with names and weights", named)


def measure_pyg(workspace: Workspace) -> None:
    """Both sides get what PyTorch needs, the graph as CSC, and a quarter of the features."""
    report.heading("An epoch of sampling and gathering")
    graph = workspace.graph(f"kronecker:{workspace.scale}")
    features = rows.table_file(workspace, graph.info["vertices"])
    graph_bytes = 8 * (len(graph.csr.offsets) + len(graph.csr.targets))
    cache_bytes = features.stat().st_size // 4
    program = Path(__file__).with_name("programs") / "time_epoch.py"
    os.environ["PYTHONPATH"] = str(BIN.parent / "python")
    nodes: list[int] = []
    unfinished = set()

    def epoch(side: str) -> float:
        evict(features.parent)
        with memory_cgroup(2**40) as group:
            words: list[Any] = [
                program,
                side,
                graph.path,
                features,
                graph_bytes,
                cache_bytes,
                group,
            ]
            found = json.loads(run([PYG_PYTHON, *words], group).output)
        if found["is_whole"]:
            nodes.append(found["nodes"])
        else:
            unfinished.add(side)
        return float(found["seconds"])

    sides = {"memmap": "numpy.memmap", "random": "a memmap with MADV_RANDOM"}
    ours, *peers = report.medians(
        workspace.repeats, *(partial(epoch, side) for side in ("oarlock", *sides))
    )
    if "oarlock" in unfinished or max(nodes) > 1.02 * min(nodes):
        raise RuntimeError(f"the sides sampled different numbers of nodes: {nodes}")
    for (side, name), peer in zip(sides.items(), peers, strict=True):
        work, was_cut = f"{graph.name}, {nodes[0] / 1e6:.1f}M rows", side in unfinished
        shown = f"PyG on {name} {'over ' * was_cut}{report.seconds(peer)}"
        report.row(work, report.seconds(ours), shown, peer / ours, at_least=3, lower_bound=was_cut)
