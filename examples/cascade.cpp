// How far does the failure of one vertex spread? A vertex fails once a given share of the vertices
// that it points at have failed. This is the linear threshold model, on Oarlock's graph engine.
//
//   cascade examples/debian-depends.tsv.gz libssl3 0.25 rounds.tsv
//   oarlock run -n 4 --memory 64M -- ./cascade web.oar 42 0.25 rounds.parquet
#include <oarlock/graph.hpp>

#include <cstdio>
#include <string>

int main(int argc, char** argv) try {
  using oarlock::Direction;
  using oarlock::Vertex;
  if (argc != 5) throw oarlock::InputError("usage: cascade GRAPH FIRST_ID SHARE OUTPUT");
  const double share = std::stod(argv[3]);

  oarlock::World world;
  oarlock::Graph graph(world, argv[1]);
  const oarlock::Degrees needs(graph, Direction::out);
  const oarlock::VertexArray<std::uint32_t> ones(graph, 1);
  oarlock::VertexArray<std::uint32_t> losses(graph);
  oarlock::VertexArray<std::int32_t> rounds(graph, -1);
  oarlock::VertexSet failed(graph);
  const auto has_lost_enough = [&](Vertex vertex) {
    return losses[vertex] >= share * static_cast<double>(needs[vertex]);
  };

  oarlock::Frontier frontier(graph, graph.find(argv[2]));
  std::int32_t round = 0;
  for (; !frontier.empty(); ++round) {
    failed.insert(frontier);
    vertex_map(frontier, [&](Vertex vertex) { rounds[vertex] = round; });
    // Each failure counts against the vertices that point at it, unless they have failed too.
    const auto edges = along(Direction::in).avoiding(failed);
    const oarlock::Frontier hit = edge_map(frontier, ones, losses, oarlock::Sum(), edges);
    frontier = vertex_filter(hit, has_lost_enough);
  }

  const auto total = vertex_reduce(graph.all(), [&](Vertex vertex) { return rounds[vertex] >= 0; });
  rounds.write(argv[4], "round");
  if (world.rank() == 0) {
    std::printf("%s of %s vertices fail, in %d rounds\n", std::to_string(total).c_str(),
                std::to_string(graph.vertices()).c_str(), round);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "cascade: %s\n", error.what());
  return 1;
}
