"""time_epoch.py SIDE GRAPH FEATURES GRAPH_BYTES CACHE_BYTES CGROUP prints an epoch's seconds.

SIDE is oarlock, memmap, or random for a mapping that does not read ahead. PyG's NeighborLoader
has the whole graph in memory before the clock starts, and Oarlock reads it as it goes.
"""

import json
import mmap
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader, NodeLoader

import oarlock.pyg

FANOUTS, BATCH, SEEDS = [10, 5], 1024, 100_000
MOST_SECONDS = 120
# For the batches, and the libraries' own pages.
SLACK_BYTES = 192 << 20


def limit_memory(group: Path, more_bytes: int) -> None:
    """To what the process holds now, and so much more, page cache included."""
    held = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    assert held
    limit = next(
        file for file in ("memory.limit_in_bytes", "memory.max") if (group / file).exists()
    )
    (group / limit).write_text(str((int(held[1]) << 10) + more_bytes + SLACK_BYTES))


def main(side: str, path: Path, features: Path, graph_bytes: int, cache: int, group: Path) -> None:
    offsets = np.load(path.with_suffix(".csr") / "offsets.npy")
    candidates = np.flatnonzero(np.diff(offsets))
    seeds = torch.from_numpy(np.random.default_rng(1).choice(candidates, SEEDS, replace=False))
    loader: Any
    if side == "oarlock":
        graph = oarlock.Graph(path, memory=graph_bytes)
        store = oarlock.pyg.FeatureStore(x=oarlock.Array(features, memory=cache))
        stores, sampler = (
            (store, oarlock.pyg.GraphStore(graph)),
            oarlock.pyg.Sampler(graph, FANOUTS),
        )
        loader = NodeLoader(stores, sampler, seeds, batch_size=BATCH)
        limit_memory(group, graph_bytes + cache)
    else:
        mapped = np.load(features, mmap_mode="r")
        if side == "random":
            mapped.base.madvise(mmap.MADV_RANDOM)
        ends = np.empty((2, offsets[-1]), np.int64)
        ends[0] = np.load(path.with_suffix(".csr") / "targets.npy", mmap_mode="r")
        ends[1] = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        data = Data(x=mapped, edge_index=torch.from_numpy(ends), num_nodes=len(mapped))
        loader = NeighborLoader(data, FANOUTS, seeds, batch_size=BATCH, is_sorted=True)
        limit_memory(group, cache)

    began, nodes, seeds_done = time.perf_counter(), 0, 0
    for batch in loader:
        # A row ends with its number.
        if not torch.equal(batch.x[:, -1].long(), batch.n_id):
            raise RuntimeError("the rows are wrong")
        nodes += len(batch.n_id)
        seeds_done += batch.batch_size
        if (seconds := time.perf_counter() - began) > MOST_SECONDS:
            break
    print(json.dumps({"seconds": seconds, "nodes": nodes, "is_whole": seeds_done == SEEDS}))


if __name__ == "__main__":
    _, name, dataset, table, graph_size, cache_size, cgroup = sys.argv
    main(name, Path(dataset), Path(table), int(graph_size), int(cache_size), Path(cgroup))
