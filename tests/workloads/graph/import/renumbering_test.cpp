// The import chooses the order that suits a graph, and the same one every time.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "graph/import/import.hpp"
#include "stored_graph.hpp"
#include "support/files.hpp"

namespace oarlock::graph::renumbering_test {
namespace {

using Pairs = std::vector<std::array<std::int64_t, 2>>;

constexpr std::int64_t side = 300;
constexpr std::int64_t vertices = side * side;

Pairs grid() {
  Pairs edges;
  for (std::int64_t vertex = 0; vertex < vertices; ++vertex) {
    if (vertex % side > 0) edges.push_back({vertex - 1, vertex});
    if (vertex >= side) edges.push_back({vertex - side, vertex});
  }
  return edges;
}

Pairs shuffled(Pairs edges) {
  std::vector<std::int64_t> ids(vertices);
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, std::mt19937_64(1));
  for (auto& [from, to] : edges) {
    from = ids[from];
    to = ids[to];
  }
  return edges;
}

Pairs drawn(unsigned most_skew) {
  std::mt19937_64 random(2);
  Pairs edges(6 * vertices);
  for (auto& ends : edges) {
    std::ranges::generate(ends, [&] {
      return static_cast<std::int64_t>(random() % vertices >> random() % most_skew);
    });
  }
  return shuffled(edges);
}

class Orders : public testing::Test {
 protected:
  test::StoredGraph build(const Pairs& edges, std::uint64_t budget = 64 * mebibyte,
                          unsigned threads = 2, std::uint64_t declared = vertices) {
    Team team({.threads = threads});
    build_graph(folder / "g.oar", {.memory_bytes = budget}, team, console, [&](EdgeSink& sink) {
      sink.begin({.directed = false, .declared_vertices = IdRange{0, declared}});
      for (const auto& ends : edges) {
        sink.add_edges(0, {.integers = ends}, {});
      }
    });
    return test::StoredGraph(folder / "g.oar");
  }

  test::TemporaryFolder folder;
  std::string notes;
  Console console{[this](std::string_view note) { notes += note; }};
};

TEST_F(Orders, AreChosenByMeasuringTheGraph) {
  EXPECT_EQ(build(grid()).info().order, VertexOrder::ids);
  EXPECT_EQ(build(shuffled(grid())).info().order, VertexOrder::neighbourhood);
  EXPECT_EQ(build(drawn(12)).info().order, VertexOrder::degree);
  EXPECT_EQ(build(drawn(1)).info().order, VertexOrder::ids);
  EXPECT_EQ(notes, "");
}

TEST_F(Orders, KeepMostNeighboursOfAShuffledMeshWithinAPage) {
  const Pairs edges = shuffled(grid());
  const std::vector<std::uint64_t> numbers = build(edges).numbers();
  const auto is_near = [&](const auto& ends) {
    return numbers[ends[0]] / 512 == numbers[ends[1]] / 512;
  };
  EXPECT_GT(std::ranges::count_if(edges, is_near), edges.size() * 85 / 100);
}

TEST_F(Orders, DependOnNeitherTheThreadsNorTheBudgetNorTheOrderOfEdges) {
  for (Pairs edges : {shuffled(grid()), drawn(12)}) {
    const test::StoredGraph first = build(edges, 4 * mebibyte, 1);
    std::ranges::shuffle(edges, std::mt19937_64(3));
    const test::StoredGraph second = build(edges, 256 * mebibyte, 7);
    EXPECT_TRUE(first.numbers() == second.numbers());
    EXPECT_TRUE(first.page_bytes_of("out") == second.page_bytes_of("out"));
  }
}

TEST_F(Orders, StayThatOfTheIdsIfTheSampleHasNoEdge) {
  constexpr std::int64_t count = 16384;
  for (std::int64_t far = 16001; far < 16005; ++far) {
    Pairs edges(105'000, {0, far});
    for (std::int64_t loop = 0; loop < 14 * count; ++loop) {
      edges.push_back({loop % count, loop % count});
    }
    EXPECT_EQ(build(edges, 64 * mebibyte, 2, count).info().edges, count + 1);
  }
}

TEST_F(Orders, ABudgetWithoutRoomKeepsTheIdsOrderAndSaysSo) {
  const Pairs edges = drawn(12);
  const test::Rows rows = build(edges, 64 * mebibyte, 2, 10 * vertices).rows("out");
  const test::StoredGraph tight = build(edges, 4 * mebibyte, 2, 10 * vertices);
  EXPECT_EQ(tight.info().order, VertexOrder::ids);
  EXPECT_THAT(notes, testing::HasSubstr("takes --memory 31M"));
  EXPECT_TRUE(tight.rows("out") == rows);
}

}  // namespace
}  // namespace oarlock::graph::renumbering_test
