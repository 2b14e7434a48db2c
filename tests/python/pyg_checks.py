"""oarlock.pyg under PyG's loaders and models. test_pyg.py runs this in a Python that has them."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.nn import GCN, GraphSAGE
from torch_geometric.sampler import NegativeSampling
from torch_geometric.transforms import ToSparseTensor

import oarlock
from oarlock import pyg

ROOT = Path(__file__).parents[2]
NODES = 30_000


@pytest.fixture(scope="module")
def edges():
    """Skewed, so that the import renumbers it. No node from 29,000 on has an edge."""
    random = np.random.default_rng(1)
    ends = random.permutation(29_000)[(random.random((2, 300_000)) ** 4 * 29_000).astype(int)]
    return *ends, random.integers(1, 9, 300_000)


@pytest.fixture
def graph(edges):
    return oarlock.Graph(edges, memory="32M")


@pytest.fixture
def stores(graph):
    np.save("x.npy", np.arange(NODES, dtype=">f4")[:, None].repeat(8, 1))
    features = pyg.FeatureStore(x=oarlock.Array("x.npy", memory="64K"), y=torch.arange(NODES))
    return features, pyg.GraphStore(graph)


@pytest.mark.parametrize("workers", [{}, {"num_workers": 2}], ids=["alone", "workers"])
def test_a_batch_has_real_edges_with_their_weights_and_features(graph, stores, edges, workers):
    sums = sparse.csr_array((edges[2], edges[:2]), (NODES,) * 2)
    stored = torch.stack(stores[1].get_edge_index(None, "coo"))
    assert stored.shape[1] == sums.nnz
    sampler, seeds = pyg.Sampler(graph, [4, 3]), torch.arange(NODES - 1, 0, -37)
    loader = NodeLoader(
        stores, sampler, seeds, batch_size=256, transform=sampler.add_edge_weight, **workers
    )
    for batch in loader:
        assert torch.equal(batch.n_id[: batch.batch_size], seeds[batch.input_id])
        assert torch.equal(batch.y, batch.n_id) and torch.equal(batch.x[:, 7].long(), batch.n_id)
        assert len(batch.n_id.unique()) == sum(batch.num_sampled_nodes) == batch.num_nodes
        ends = batch.n_id[batch.edge_index]
        assert torch.equal(stored[:, batch.e_id], ends)
        assert np.array_equal(batch.edge_weight, sums[tuple(ends.numpy())])
        first_hop = batch.edge_index[1, : batch.num_sampled_edges[0]]
        degrees = np.diff(sums.tocsc().indptr)[batch.n_id[: batch.batch_size]]
        assert np.array_equal(first_hop.bincount(minlength=batch.batch_size), degrees.clip(max=4))
    assert GCN(8, 4, 2)(batch.x, batch.edge_index, batch.edge_weight).isfinite().all()
    # With the counts of each hop, a model leaves out what cannot reach the seeds.
    model, size = GraphSAGE(8, 4, 2), batch.batch_size
    hops = {"num_sampled_nodes_per_hop": batch.num_sampled_nodes}
    hops["num_sampled_edges_per_hop"] = batch.num_sampled_edges
    trimmed = model(batch.x, batch.edge_index, **hops)
    assert len(trimmed) < batch.num_nodes
    torch.testing.assert_close(trimmed[:size], model(batch.x, batch.edge_index)[:size])


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_each_epoch_draws_anew_and_torchs_seed_repeats_it(graph, stores, edges, start):
    workers = {"num_workers": 1, "multiprocessing_context": start} if start else {}
    loader = NodeLoader(
        stores, pyg.Sampler(graph, [2]), torch.tensor(edges[1][:64]), batch_size=64, **workers
    )
    draws = []
    for seed in 1, None, 1:
        if seed:
            torch.manual_seed(seed)
        draws.append([batch.e_id.tolist() for batch in loader])
    assert draws[0] == draws[2] != draws[1]


def test_links_come_with_negatives(graph, stores, edges):
    links, sampler = torch.tensor(np.stack(edges[:2])[:, :100]), pyg.Sampler(graph, [3])

    def batch_for(negatives):
        loader = LinkLoader(stores, sampler, (None, links), neg_sampling=negatives, batch_size=100)
        return next(iter(loader))

    batch = batch_for(NegativeSampling("binary", 2))
    assert batch.edge_label.tolist() == [1] * 100 + [0] * 200
    assert torch.equal(batch.n_id[batch.edge_label_index[:, :100]], links)
    assert len(batch.n_id[batch.edge_label_index[:, 100:]].unique()) > 350
    batch = batch_for(NegativeSampling("triplet", 3))
    assert torch.equal(batch.n_id[torch.stack([batch.src_index, batch.dst_pos_index])], links)
    assert batch.dst_neg_index.shape == (100, 3)


def test_ids_of_text_are_nodes_by_their_places():
    graph = oarlock.Graph((["b", "c"], ["a", "b"]))
    stores = pyg.FeatureStore(x=np.eye(3, dtype="f4")), pyg.GraphStore(graph)
    (batch,) = NodeLoader(stores, pyg.Sampler(graph, [-1, -1]), torch.tensor([0]))
    assert graph.ids[batch.n_id].tolist() == ["a", "b", "c"]


def test_what_it_cannot_serve_is_refused(graph, stores):
    with pytest.raises(oarlock.InputError, match="the id -1"):
        pyg.Sampler(oarlock.Graph(([-1], [1])), [1])
    with pytest.raises(TypeError, match="not a str"):
        pyg.FeatureStore(x="x.npy")
    with pytest.raises(oarlock.InputError, match="no times"):
        list(NodeLoader(stores, pyg.Sampler(graph, [1]), torch.tensor([1]), torch.tensor([5])))


def test_the_example_learns_from_the_graph(capsys):
    runpy.run_path(str(ROOT / "examples/train_sage.py"), run_name="__main__")
    accuracies = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert accuracies[-1] > 0.9


def test_the_manuals_code_runs(edges):
    np.save("features.npy", np.ones((NODES, 128), "f4"))
    np.save("labels.npy", np.arange(NODES) % 10)
    oarlock.Graph(edges, dataset="links.oar")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/pyg.md").read_text(), re.S):
        exec(code, names)
    assert names["loss"].isfinite() and len(names["batch"].edge_label) == 4


def test_attributes_of_edges_are_refused_and_a_refused_update_loses_nothing():
    ends = torch.tensor([[0, 0, 2], [3, 1, 1]])
    sampler = pyg.Sampler(oarlock.Graph(tuple(ends.numpy())), [-1])
    data = Data(x=torch.arange(4), edge_index=ends)
    assert next(iter(NodeLoader(data, sampler, torch.tensor([1])))).x.tolist() == [1, 0, 2]
    data.edge_attr = torch.arange(3)
    with pytest.raises(oarlock.InputError, match="edge attributes"):
        next(iter(NodeLoader(data, sampler, torch.tensor([1]))))
    weighted = Data(x=data.x, edge_index=ends, edge_weight=torch.rand(3))
    for refused in ToSparseTensor()(weighted), Data(edge_index=ends, edge_attr=np.arange(3)):
        refused.num_nodes = 4
        with pytest.raises(oarlock.InputError, match="edge attributes"):
            next(iter(NodeLoader(refused, sampler, torch.tensor([1]))))
    with pytest.raises(oarlock.InputError, match="of edges"):
        pyg.FeatureStore(edge_attr=data.edge_attr)

    store = pyg.FeatureStore(x=data.x)
    with pytest.raises(oarlock.InputError, match="whole attributes"):
        store.update_tensor(torch.ones(1), None, "x", torch.tensor([0]))
    with pytest.raises(oarlock.InputError, match="whole attributes"):
        store.remove_tensor(None, "x", torch.tensor([0]))
    assert store.get_tensor(None, "x", None).tolist() == [0, 1, 2, 3]
