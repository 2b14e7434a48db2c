"""The NetworkX backend "oarlock". NetworkX finds each function here by its own name."""

import inspect
from typing import Any

from oarlock._networkx.centrality import (
    betweenness_centrality,
    degree_centrality,
    in_degree_centrality,
    out_degree_centrality,
    pagerank,
)
from oarlock._networkx.groups import (
    average_clustering,
    clustering,
    connected_components,
    core_number,
    is_connected,
    is_strongly_connected,
    is_weakly_connected,
    leiden_communities,
    node_connected_component,
    number_connected_components,
    number_strongly_connected_components,
    number_weakly_connected_components,
    strongly_connected_components,
    triangles,
    weakly_connected_components,
)
from oarlock._networkx.paths import (
    bfs_layers,
    bidirectional_shortest_path,
    descendants,
    descendants_at_distance,
    dijkstra_path,
    dijkstra_path_length,
    has_path,
    multi_source_dijkstra_path_length,
    shortest_path,
    shortest_path_length,
    single_source_dijkstra_path_length,
    single_source_shortest_path_length,
)
from oarlock._networkx.view import convert_from_nx, convert_to_nx

__all__ = [
    "average_clustering",
    "betweenness_centrality",
    "bfs_layers",
    "bidirectional_shortest_path",
    "can_run",
    "clustering",
    "connected_components",
    "convert_from_nx",
    "convert_to_nx",
    "core_number",
    "degree_centrality",
    "descendants",
    "descendants_at_distance",
    "dijkstra_path",
    "dijkstra_path_length",
    "has_path",
    "in_degree_centrality",
    "is_connected",
    "is_strongly_connected",
    "is_weakly_connected",
    "leiden_communities",
    "multi_source_dijkstra_path_length",
    "node_connected_component",
    "number_connected_components",
    "number_strongly_connected_components",
    "number_weakly_connected_components",
    "out_degree_centrality",
    "pagerank",
    "shortest_path",
    "shortest_path_length",
    "should_run",
    "single_source_dijkstra_path_length",
    "single_source_shortest_path_length",
    "strongly_connected_components",
    "triangles",
    "weakly_connected_components",
]

_LEAST_NODES_TO_CONVERT = 10_000
_WORTH_A_CONVERSION = (
    "average_clustering",
    "betweenness_centrality",
    "clustering",
    "core_number",
    "leiden_communities",
    "pagerank",
    "triangles",
)


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """True, or why not. What depends on the graph's values is declined by the function itself."""
    function = globals()[name]
    try:
        # A later NetworkX may have arguments of which nothing is known here.
        call = inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        return str(error)
    call.apply_defaults()
    if callable(call.arguments.get("weight")):
        return "the weight is a function"
    for keyword in getattr(function, "declined", ()):
        if call.arguments[keyword] is not None and call.arguments[keyword] is not False:
            return f"it does not take {keyword}"
    return True


def should_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """Asked only where NetworkX may choose, and would have to convert the graph."""
    given = inspect.signature(globals()[name]).bind(*args, **kwargs).arguments
    if name not in _WORTH_A_CONVERSION or given.get("nodes") is not None:
        return "NetworkX is through before the graph would be converted"
    return (
        len(given["G"]) >= _LEAST_NODES_TO_CONVERT
        or "the graph is too small to be worth converting"
    )
