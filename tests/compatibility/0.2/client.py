"""A user's script of release 0.2, which must pass unchanged with every later one."""

import sys

import networkx as nx
import numpy as np
import pyarrow.parquet

import oarlock

fixtures = sys.argv[1]

# The cycle 1, 2, 3, with a tail that leads from 3 through 4 to 5.
edges = ([1, 2, 3, 3, 4], [2, 3, 1, 4, 5], [1.0, 2.0, 3.0, 4.0, 5.0])
graph = oarlock.Graph(edges, dataset="tail.oar", memory="64M")
assert (graph.directed, graph.weighted, 5 in graph, 6 in graph) == (True, True, True, False)
assert graph.degree(direction="out").tolist() == [1, 1, 2, 1, 0]
assert graph.run("degree", {"weighted": True}).tolist() == [4, 3, 9, 9, 5]
assert (graph.scc().tolist(), graph.report["components"]) == ([1, 1, 1, 4, 5], 3)
assert (graph.kcore().tolist(), graph.triangles().tolist()) == ([2, 2, 2, 1, 1], [1, 1, 1, 0, 0])
assert np.allclose(graph.lcc(), [1 / 2, 1 / 2, 1 / 6, 0, 0])
assert graph.betweenness(sources=[1]).tolist() == [0, 3, 2, 1, 0]
assert graph.bfs(sources=[1, 4]).tolist() == [0, 1, 2, 0, 1]
assert graph.sssp(1, depth=3).tolist() == [0, 1, 3, np.inf, np.inf]
graph.bfs(sources=[1, 2], target=4)
assert (graph.report["distance"], list(map(int, graph.report["path"]))) == (2, [2, 3, 4])
assert np.allclose(graph.pagerank(sources=[4], damping=0.5), [0, 0, 0, 2 / 3, 1 / 3], atol=1e-5)
assert graph.cc(output="components.parquet") is None
components = pyarrow.parquet.read_table("components.parquet").to_pydict()
assert components == {"id": [1, 2, 3, 4, 5], "component": [1] * 5}
assert graph.to_frame(core=graph.kcore())["core"].tolist() == [2, 2, 2, 1, 1]

assert (graph.neighbors(3).tolist(), graph.neighbors(3, direction="in").tolist()) == ([1, 4], [2])
rows = graph.edges().read_all().sort_by("weight")
assert tuple(rows[name].to_pylist() for name in ["source", "target", "weight"]) == edges
cycle = graph.subgraph(graph.kcore() >= 2)
assert cycle.to_scipy().toarray().tolist() == [[0, 1, 0], [0, 0, 2], [3, 0, 0]]
assert oarlock.Graph(cycle.to_scipy()).edge_count == 3
sample = graph.sample([3], fanouts=[-1], direction="out", weights=True)
assert (sample.ids.tolist(), sample.weights.tolist()) == ([3, 1, 4], [3, 4])

# Two triangles, which one edge joins.
barbell = nx.barbell_graph(3, 0)
pair = oarlock.Graph(barbell)
assert pair.leiden(seed=1).tolist() == [0, 0, 0, 3, 3, 3]
assert np.isclose(pair.report["modularity"], 5 / 14)
assert pair.cdlp(iterations=1).tolist() == [1, 0, 0, 2, 3, 3]
assert nx.triangles(barbell, backend="oarlock") == dict.fromkeys(range(6), 1)
assert nx.betweenness_centrality(barbell, normalized=False, backend="oarlock")[2] == 6
assert nx.shortest_path(barbell, 0, 5, backend="oarlock") == [0, 2, 3, 5]
assert sorted(map(sorted, nx.strongly_connected_components(graph))) == [[1, 2, 3], [4], [5]]

found = oarlock.kmeans(np.array([[1, 0], [9, 0], [0, 2]]), init=[[2, 1], [1, 2]], metric="cosine")
assert np.allclose(found.centres, [[1, 0], [0, 1]]) and found.labels.tolist() == [0, 0, 1]
labels, distances = found.predict([[3, 4], [5, 0]], distances=True)
assert labels.tolist() == [1, 0] and np.allclose(distances, [0.2, 0])

with open("sales.jsonl", "w") as file:
    file.writelines(f'{{"day": {day}, "price": {day * 1.5}}}\n' for day in range(5))
sales = oarlock.Table("sales.jsonl")
stream = sales.scan(columns=["price"], where="day >= 2", limit=2)
assert stream.read_all().to_pydict() == {"price": [3, 4.5]}
assert sales.query("*", limit=1).to_pylist() == [{"day": 0, "price": 0}]

assert oarlock.Graph(f"{fixtures}/graph-v2-text.oar").vertices == 6
print("passed")
