"""Searches and shortest paths, with NetworkX's arguments and errors."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from oarlock._networkx.view import View, declining_input, view_of


def _search(
    view: View, sources: Iterable[Any], weight: Any, cutoff: float | None = None, *target: Any
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Returns the distances and the report."""
    for role, nodes in ("Source", sources), ("Target", target):
        for node in (node for node in nodes if node not in view):
            raise nx.NodeNotFound(f"{role} {node} is not in G")
    options: dict[str, Any] = {"sources": list(map(view.id_of, sources))}
    if cutoff is not None and cutoff < 2**53:
        options["depth"] = max(cutoff if view.weighs(weight) else int(cutoff), 0)
    if target:
        options["target"] = view.id_of(*target)
    with declining_input():
        graph = view.graph
        return graph.run("sssp" if view.weighs(weight) else "bfs", options), graph.report


def _numbers(view: View, distances: NDArray[np.float64], weight: Any) -> list[Any]:
    """Integers where NetworkX's sums would be."""
    if view.weighs(weight) and not view.has_integer_weights:
        return list(distances.tolist())
    if distances.max() >= 2**53:
        raise NotImplementedError("a distance is too large for a double to hold exactly")
    return list(distances.astype(np.int64).tolist())


def _lengths(view: View, sources: Iterable[Any], weight: Any, cutoff: Any) -> dict[Any, Any]:
    """The nearest first."""
    distances, _ = _search(view, sources, weight, cutoff)
    if cutoff is not None and cutoff < 0:
        return dict.fromkeys(sources, 0)
    reached = np.flatnonzero(np.isfinite(distances))
    reached = reached[np.argsort(distances[reached], kind="stable")]
    lengths = _numbers(view, distances[reached], weight)
    return dict(zip(view.node_array[reached].tolist(), lengths, strict=True))


def _route(view: View, source: Any, target: Any, weight: Any) -> tuple[Any, list[Any]]:
    _, report = _search(view, [source], weight, None, target)
    if not report["path"]:
        raise nx.NetworkXNoPath(f"No path between {source} and {target}.")
    (length,) = _numbers(view, np.array([report["distance"]], float), weight)
    return length, list(map(view.node_named, report["path"]))


def _require_source(source: Any, method: str) -> None:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    if source is None:
        raise NotImplementedError("Oarlock searches from a source")


def shortest_path(
    G: Any, source: Any = None, target: Any = None, weight: Any = None, method: str = "dijkstra"
) -> list[Any]:
    _require_source(source, method)
    if target is None:
        raise NotImplementedError("Oarlock gives the path to one target")
    return _route(view_of(G), source, target, weight)[1]


def shortest_path_length(
    G: Any, source: Any = None, target: Any = None, weight: Any = None, method: str = "dijkstra"
) -> Any:
    _require_source(source, method)
    if target is None:
        return _lengths(view_of(G), [source], weight, None)
    return (_route if weight is None else _dijkstra_route)(view_of(G), source, target, weight)[0]


def bidirectional_shortest_path(G: Any, source: Any, target: Any) -> list[Any]:
    return _route(view_of(G), source, target, None)[1]


def has_path(G: Any, source: Any, target: Any) -> bool:
    return bool(_search(view_of(G), [source], None, None, target)[1]["path"])


def _dijkstra_route(view: View, source: Any, target: Any, weight: Any) -> tuple[Any, list[Any]]:
    if source in view and target not in view:
        raise nx.NetworkXNoPath(f"No path to {target}.")
    return _route(view, source, target, weight)


def dijkstra_path(G: Any, source: Any, target: Any, weight: Any = "weight") -> list[Any]:
    return _dijkstra_route(view_of(G), source, target, weight)[1]


def dijkstra_path_length(G: Any, source: Any, target: Any, weight: Any = "weight") -> Any:
    return _dijkstra_route(view_of(G), source, target, weight)[0]


def single_source_shortest_path_length(
    G: Any, source: Any, cutoff: float | None = None
) -> dict[Any, int]:
    # NetworkX takes a step from every level below the cutoff.
    return _lengths(view_of(G), [source], None, None if cutoff is None else np.ceil(cutoff))


def single_source_dijkstra_path_length(
    G: Any, source: Any, cutoff: float | None = None, weight: Any = "weight"
) -> dict[Any, Any]:
    return _lengths(view_of(G), [source], weight, cutoff)


def multi_source_dijkstra_path_length(
    G: Any, sources: Iterable[Any], cutoff: float | None = None, weight: Any = "weight"
) -> dict[Any, Any]:
    if not (starts := list(sources)):
        raise ValueError("sources must not be empty")
    return _lengths(view_of(G), starts, weight, cutoff)


def _depths(view: View, sources: list[Any], cutoff: float | None = None) -> dict[Any, int]:
    try:
        return _lengths(view, sources, None, cutoff) if sources else {}
    except nx.NodeNotFound as error:
        raise nx.NetworkXError(str(error)) from None


def bfs_layers(G: Any, sources: Any) -> Iterator[list[Any]]:
    """A layer is in the order of the nodes."""
    view = view_of(G)
    depths = _depths(view, [sources] if sources in view else list(sources))
    return (list(layer) for _, layer in groupby(depths, depths.get))


def descendants(G: Any, source: Any) -> set[Any]:
    return _depths(view_of(G), [source]).keys() - {source}


def descendants_at_distance(G: Any, source: Any, distance: int) -> set[Any]:
    depths = _depths(view_of(G), [source], distance)
    return {node for node, depth in depths.items() if depth == distance}
