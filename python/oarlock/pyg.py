"""Stores and a sampler for PyTorch Geometric's `NodeLoader` and `LinkLoader`. See docs/pyg.md."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

try:
    import torch
    from torch_geometric import data as _data
    from torch_geometric import sampler as _sampler
    from torch_geometric.sampler.neighbor_sampler import edge_sample
except ImportError as error:
    raise ImportError(f"oarlock.pyg needs PyG ({error}); pip install torch_geometric") from None

from oarlock._array import Array
from oarlock._arrays.cuda import CudaArray
from oarlock._errors import InputError, type_name_of
from oarlock._graph import Graph
from oarlock._graphs.edge_lists import stored_arcs

__all__ = ["FeatureStore", "GraphStore", "Sampler"]


class _Nodes:
    """PyG numbers nodes from 0. A node is an integer id, or for ids of text a place in `ids`."""

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"this takes an oarlock.Graph, and not a {type_name_of(graph)}")
        self.graph, self._are_places = graph, graph._ids.are_text
        lowest, highest = self.at(np.array([0, graph.vertices - 1])).tolist()
        if lowest < 0:
            raise InputError(f"the id {lowest} cannot be a node of PyG's, which count from 0")
        self.count: int = highest + 1

    def at(self, places: Any) -> Any:
        return torch.from_numpy(places if self._are_places else self.graph._ids.of(places))

    def places_of(self, nodes: Any) -> Any:
        """-1 for a node without an edge, which need not be a vertex."""
        numbers = np.ascontiguousarray(nodes.cpu().numpy(), np.int64)
        if numbers.size and numbers.min() < 0:
            raise IndexError(f"the node {numbers.min()} is negative")
        return numbers if self._are_places else self.graph._ids.find_integers(numbers)


class FeatureStore(_data.FeatureStore):  # type: ignore[misc]
    """The nodes' attributes, by their names in a batch: `FeatureStore(x=features, y=labels)`.

    Each has a row for every node, and is an `oarlock.Array`, a NumPy array or a tensor.
    """

    def __init__(self, **attributes: Any) -> None:
        super().__init__()
        self._rows: dict[str, Any] = {}
        for name, rows in attributes.items():
            self.put_tensor(rows, group_name=None, attr_name=name, index=None)

    def _put_tensor(self, tensor: Any, attr: Any) -> bool:
        if not isinstance(tensor, (Array, np.ndarray, torch.Tensor)):
            raise TypeError(
                f"{attr.attr_name} is an oarlock.Array, a NumPy array or a tensor, and not a "
                + type_name_of(tensor)
            )
        self._require_whole(attr)
        if attr.attr_name.startswith("edge_"):
            raise InputError(f"{attr.attr_name} seems to be of edges, and this store is of nodes")
        self._rows[attr.attr_name] = tensor
        return True

    @staticmethod
    def _require_whole(attr: Any) -> None:
        if attr.group_name is not None or (attr.is_set("index") and attr.index is not None):
            raise InputError("this store takes whole attributes, for one type of node")

    def update_tensor(self, tensor: Any, *args: Any, **kwargs: Any) -> bool:
        """PyG's own removes the attribute first, which would lose it if the new one is refused."""
        return bool(self.put_tensor(tensor, *args, **kwargs))

    def _get_tensor(self, attr: Any) -> Any:
        if attr.group_name is not None or attr.attr_name not in self._rows:
            raise KeyError(f"there is no attribute {attr.attr_name!r}")
        rows = self._rows[attr.attr_name]
        index: Any = slice(None) if attr.index is None else attr.index
        if isinstance(rows, torch.Tensor | CudaArray):
            return rows[index]
        found = np.asarray(rows[index.cpu().numpy() if torch.is_tensor(index) else index])
        return torch.from_numpy(found.astype(found.dtype.newbyteorder("="), copy=False))

    def _remove_tensor(self, attr: Any) -> bool:
        self._require_whole(attr)
        return self._rows.pop(attr.attr_name, None) is not None

    def _get_tensor_size(self, attr: Any) -> tuple[int, ...] | None:
        if attr.attr_name not in self._rows:
            return None
        whole = self._rows[attr.attr_name] if attr.index is None else self._get_tensor(attr)
        return tuple(whole.shape)

    def get_all_tensor_attrs(self) -> list[Any]:
        return [_data.TensorAttr(group_name=None, attr_name=name) for name in self._rows]


class GraphStore(_data.GraphStore):  # type: ignore[misc]
    """A graph's edges, read-only. A loader reads none of them from here.

    `get_edge_index(None, "coo")` loads them all, with an undirected edge in both directions. A
    batch's `e_id` are positions in that.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._nodes = _Nodes(graph)

    def _get_edge_index(self, edge_attr: Any) -> Any:
        if edge_attr.edge_type is not None or edge_attr.layout != _data.EdgeLayout.COO:
            return None
        graph = self._nodes.graph
        batches = stored_arcs(graph._graph, graph._info, False, forward=False)
        targets, sources = zip(*(batch[:2] for batch in batches), strict=True)
        return self._nodes.at(np.concatenate(sources)), self._nodes.at(np.concatenate(targets))

    def _put_edge_index(self, edge_index: Any, edge_attr: Any) -> bool:
        raise InputError("an oarlock.Graph does not change; make another")

    def _remove_edge_index(self, edge_attr: Any) -> bool:
        raise InputError("an oarlock.Graph does not change; make another")

    def get_all_edge_attrs(self) -> list[Any]:
        return [_data.EdgeAttr(None, "coo", size=(self._nodes.count,) * 2)]


def _refuse_edge_attributes(*_: Any) -> NoReturn:
    raise InputError(
        "this sampler cannot find the rows of a Data's edge attributes; leave them out, and for "
        "weights pass transform=sampler.add_edge_weight"
    )


class _StoredEdges(torch.Tensor):  # type: ignore[misc]
    """A sample's edges, as positions in the stored order. To look up the rows of an attribute of a
    `Data`, or the values of its `adj_t`, which have another order, PyG first moves them there."""

    def to(self, target: Any) -> Any:
        if isinstance(target, torch.device):
            _refuse_edge_attributes()
        return super().to(target)

    cpu = _refuse_edge_attributes


class _StoredOrder:
    """A sampler's `edge_permutation`, which PyG indexes to get `e_id`."""

    def __getitem__(self, edges: Any) -> Any:
        return edges.as_subclass(torch.Tensor)


class Sampler(_sampler.BaseSampler):  # type: ignore[misc]
    """In hop h, each new node draws `num_neighbors[h]` of the edges that end at it; -1 is all.

    The draws follow PyTorch's generator, so `torch.manual_seed` repeats them. Negative links are
    drawn among `num_nodes` nodes, by default up to the highest id.
    """

    def __init__(
        self, graph: Graph, num_neighbors: Sequence[int], *, num_nodes: int | None = None
    ) -> None:
        self._nodes = _Nodes(graph)
        self._fanouts = list(map(int, num_neighbors))
        if min(self._fanouts, default=0) < -1:
            raise InputError("each of num_neighbors is a number of edges, or -1 for all")
        self.num_nodes = self._nodes.count if num_nodes is None else num_nodes

    @property
    def edge_permutation(self) -> _StoredOrder:
        return _StoredOrder()

    def sample_from_nodes(self, index: Any, **_: Any) -> Any:
        self._check(index)
        output = self._sample(index.node)
        output.metadata = (index.input_id, None)
        return output

    def sample_from_edges(self, index: Any, neg_sampling: Any = None) -> Any:
        self._check(index)
        return edge_sample(index, self._sample, self.num_nodes, False, None, neg_sampling)

    def add_edge_weight(self, batch: Any) -> Any:
        """As a loader's `transform`, gives each batch its `edge_weight`."""
        weights = self._nodes.graph._graph.weights(batch.e_id.cpu().numpy(), False, True)
        batch.edge_weight = torch.from_numpy(weights).to(torch.get_default_dtype())
        return batch

    @staticmethod
    def _check(index: Any) -> None:
        if index.time is not None or index.input_type is not None:
            raise InputError("this sampler knows no times, and one type of node and of edge")

    def _sample(self, seeds: Any, _time: None = None) -> Any:
        places = self._nodes.places_of(seeds)
        vertices = np.flatnonzero(places >= 0)
        draw = int(torch.randint(2**62, ()))
        found, centres, neighbours, arcs, added, hop_edges = self._nodes.graph._graph.sample(
            places[vertices], self._fanouts, draw, False
        )
        if len(vertices) < len(places):
            new = np.arange(len(places), len(places) + sum(added))
            positions = np.concatenate([vertices, new])
            centres, neighbours = positions[centres], positions[neighbours]
        return _sampler.SamplerOutput(
            node=torch.cat([seeds.cpu().long(), self._nodes.at(found[len(vertices) :])]),
            row=torch.from_numpy(neighbours),
            col=torch.from_numpy(centres),
            edge=torch.from_numpy(arcs).as_subclass(_StoredEdges),
            num_sampled_nodes=[len(places), *added],
            num_sampled_edges=hop_edges,
        )
