"""A user's script of release 0.1. It must pass with every later one, changed only where marked."""

import sys

import numpy as np
import pyarrow as pa

import oarlock

fixtures = sys.argv[1]

with oarlock.Array("x.npy", "w+", dtype="f4", shape=(4, 2), memory="1M") as x:
    x[:] = [[0, 0], [0, 2], [10, 0], [10, 2]]
x = oarlock.Array("x.npy")
assert (len(x), x.shape, x[[3, 1]].tolist()) == (4, (4, 2), [[10, 2], [0, 2]])
assert x.pool([0, 1, 3], offsets=[0, 2], mode="mean").tolist() == [[0, 1], [10, 2]]
assert list(oarlock.read_ahead(range(3))) == [0, 1, 2]

found = oarlock.kmeans(x, init=[[1, 1], [9, 1]], iterations=5, threads=1)
assert (found.centres.tolist(), found.inertia) == ([[0, 1], [10, 1]], 4)
assert found.labels.tolist() == [0, 0, 1, 1]

graph = oarlock.Graph(([0, 1], [1, 2], [2.0, 3.0]), undirected=True, memory="64M")
# Changed: this was `graph.edges`, which now streams them. CHANGELOG.md has the upgrade step.
assert (graph.vertices, graph.edge_count, graph.ids.tolist()) == (3, 2, [0, 1, 2])
assert (graph.bfs(source=0).tolist(), graph.sssp(0).tolist()) == ([0, 1, 2], [0, 2, 5])
assert len(set(graph.cc())) == 1 and graph.pagerank(iterations=20).argmax() == 1
sample = graph.sample([0], fanouts=[-1], seed=1, features=x)
assert sample.ids.tolist() == [0, 1] and np.array_equal(sample.features, x[:2])

table = oarlock.Table(pa.table({"kind": ["a", "b", "a"], "size": [1, 2, 3]}))
answer = table.query(select="sum(size) as total", where="size <> 2", group_by="kind")
assert answer.to_pylist() == [{"kind": "a", "total": 4}]
assert len(oarlock.Table(f"{fixtures}/table-v1.oar")) == 4

try:
    oarlock.Graph("absent.tsv")
except oarlock.InputError as error:
    assert isinstance(error, oarlock.Error) and isinstance(error, ValueError)
    print("passed")
