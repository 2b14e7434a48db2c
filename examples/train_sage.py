"""Trains PyG's GraphSAGE on a graph and features that stay on storage.

A node's own features are mostly noise, and its neighbours mostly share its class, so the model
must use the sampled edges. The cache holds an eighth of the features.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch_geometric.loader import NodeLoader
from torch_geometric.nn import GraphSAGE

import oarlock.pyg

NODES, CLASSES, WIDTH = 16_000, 4, 64


def make_data(folder: Path) -> None:
    random = np.random.default_rng(1)
    labels = np.arange(NODES) % CLASSES
    np.save(folder / "labels.npy", labels)
    noise = random.normal(0, 1.5, (NODES, WIDTH))
    np.save(folder / "features.npy", (np.eye(CLASSES, WIDTH)[labels] + noise).astype(np.float32))
    sources = random.integers(NODES, size=10 * NODES)
    targets = (sources + CLASSES * random.integers(NODES, size=len(sources))) % NODES
    oarlock.Graph((sources, targets), undirected=True, dataset=folder / "links.oar")


def train(folder: Path) -> None:
    torch.manual_seed(1)
    graph = oarlock.Graph(folder / "links.oar", memory="16M")
    features = oarlock.pyg.FeatureStore(
        x=oarlock.Array(folder / "features.npy", memory="512K"), y=np.load(folder / "labels.npy")
    )
    loader = NodeLoader(
        (features, oarlock.pyg.GraphStore(graph)),
        oarlock.pyg.Sampler(graph, [10, 5]),
        input_nodes=torch.arange(NODES // 4),
        batch_size=256,
        shuffle=True,
    )
    model = GraphSAGE(WIDTH, 32, num_layers=2, out_channels=CLASSES)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, 4):
        right = 0
        for batch in loader:
            scores = model(batch.x, batch.edge_index)[: batch.batch_size]
            labels = batch.y[: batch.batch_size]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, labels).backward()
            optimiser.step()
            right += int((scores.argmax(1) == labels).sum())
        print(f"epoch {epoch}: accuracy {right / len(loader.dataset):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make_data(Path(temporary))
        train(Path(temporary))
