// A user's program of release 0.2, which must build and pass unchanged with every later one.
#include <oarlock/graph.hpp>
#include <oarlock/world.hpp>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>
#include <variant>
#include <vector>

namespace {

using oarlock::Direction;
using oarlock::Vertex;

// A diamond with a tail.
constexpr const char* edge_list = "source,target,weight\na,b,1\na,c,4\nb,d,2\nc,d,1\nd,e,5\n";

void expect(bool holds, const char* what) {
  if (!holds) throw oarlock::Error(what);
}

template <class T>
void expect_values(oarlock::Graph& graph, const oarlock::VertexArray<T>& values,
                   const std::vector<T>& expected, const char* what) {
  std::vector<T> found;
  for (const char* id : {"a", "b", "c", "d", "e"})
    found.push_back(values.fetch(graph.find(id)));
  expect(found == expected, what);
}

void use_all_to_all(oarlock::World& world) {
  // Rank r gets r copies of the sender's number, so rank 0 gets only empty parts.
  std::vector<std::vector<unsigned>> parts;
  parts.reserve(world.size());
  for (unsigned to = 0; to < world.size(); ++to)
    parts.emplace_back(to, world.rank());
  const auto received = world.all_to_all(parts);
  expect(received.size() == world.size(), "a part from each rank");
  for (unsigned from = 0; from < world.size(); ++from)
    expect(received[from] == std::vector<unsigned>(world.rank(), from), "the all-to-all");
}

// An algorithm of the client's own, which counts the shortest paths from one vertex to each.
void count_paths(oarlock::World& world, oarlock::Graph& graph) {
  oarlock::VertexArray<std::uint32_t> paths(graph);
  oarlock::VertexArray<std::uint32_t> arriving(graph);
  oarlock::VertexSet visited(graph);
  oarlock::Frontier frontier(graph, graph.find("a"));
  vertex_map(frontier, [&](Vertex vertex) { paths[vertex] = 1; });
  while (!frontier.empty()) {
    visited.insert(frontier);
    const auto edges = along(Direction::out).avoiding(visited);
    frontier = edge_map(frontier, paths, arriving, oarlock::Sum(), edges);
    vertex_map(frontier, [&](Vertex vertex) { paths[vertex] = arriving[vertex]; });
  }
  expect(vertex_reduce(graph.all(), [&](Vertex vertex) { return paths[vertex]; }) == 7, "the sum");

  paths.write("paths.csv", "paths");
  if (world.rank() != 0) return;
  std::ifstream written("paths.csv");
  const std::string text(std::istreambuf_iterator<char>(written), {});
  expect(text == "id,paths\na,1\nb,1\nc,1\nd,2\ne,2\n", "the counts of paths");
}

void find_distances(oarlock::Graph& graph) {
  oarlock::VertexArray<double> distances(graph, INFINITY);
  oarlock::VertexArray<double> sent(graph);
  oarlock::Frontier frontier(graph, graph.find("a"));
  vertex_map(frontier, [&](Vertex vertex) { distances[vertex] = 0; });
  while (!frontier.empty()) {
    vertex_map(frontier, [&](Vertex vertex) { sent[vertex] = distances[vertex]; });
    const auto edges = along(Direction::out, oarlock::Weights::lengths, std::plus());
    frontier = edge_map(frontier, sent, distances, oarlock::Min(), edges);
  }
  expect_values(graph, distances, {0, 1, 4, 3, 8}, "the distances");
}

void use_primitives(oarlock::Graph& graph) {
  const Vertex join = graph.find("d");
  expect(graph.vertices() == 5 && graph.id_of(join) == "d" && graph.place_of(join) == 3, "the ids");

  const oarlock::Degrees degrees(graph, Direction::out);
  const auto forks = vertex_filter(graph.all(), [&](Vertex vertex) { return degrees[vertex] > 1; });
  oarlock::VertexSet visited(graph);
  expect(forks.size() == 1 && edge_map(forks, visited, Direction::out).size() == 2, "the fork");

  const oarlock::VertexArray<std::uint64_t> places = id_order(graph);
  oarlock::VertexArray<std::uint64_t> totals(graph);
  gather(places, oarlock::Sum(), along(Direction::out),
         [&](Vertex vertex, std::uint64_t total) { totals[vertex] = total; });
  expect_values(graph, totals, {0, 0, 0, 3, 3}, "the sums of the predecessors' places");
}

void run_by_name(oarlock::Graph& graph) {
  auto result = oarlock::find_algorithm("pagerank").run(graph, {{"iterations", "1"}});
  const auto& ranks = std::get<oarlock::VertexArray<float>>(result.values);
  // Each vertex starts with 0.2. That of b and c goes to d, and that of e to all five.
  const double expected = 0.15 / 5 + 0.85 * (0.4 + 0.2 / 5);
  expect(std::abs(ranks.fetch(graph.find("d")) - expected) < 1e-6, "the PageRank");
}

}  // namespace

int main() try {
  oarlock::World world;
  use_all_to_all(world);
  if (world.rank() == 0) std::ofstream("edges.csv") << edge_list;
  world.barrier();
  oarlock::Graph graph(world, "edges.csv");
  count_paths(world, graph);
  find_distances(graph);
  use_primitives(graph);
  run_by_name(graph);
  std::printf("rank %u passed\n", world.rank());
} catch (const std::exception& error) {
  std::fprintf(stderr, "wrong: %s\n", error.what());
  return 1;
}
