// What ranks own, keep and send, on graphs that are large enough for values to stream.
#include "analysis_fixture.hpp"
#include "graph/engine/engine.hpp"

namespace oarlock::graph::ranks_test {
namespace {

class Ranks : public AnalysisTest {
 protected:
  /// A third of the vertices are isolated.
  static PlainGraph skewed(std::size_t vertices, bool directed) {
    std::mt19937_64 random(vertices);
    PlainGraph plain{.vertices = vertices, .directed = directed};
    const auto draw = [&] {
      return (random() % (vertices * 2 / 3) >> random() % 8) * 7 % vertices;
    };
    for (std::size_t left = 5 * vertices; left > 0; --left) {
      plain.edges.push_back({draw(), draw(), static_cast<double>(1 + random() % 99)});
    }
    return plain;
  }

  static PlainGraph grid(std::size_t side) {
    PlainGraph plain{.vertices = side * side, .directed = false};
    for (std::size_t vertex = 0; vertex < plain.vertices; ++vertex) {
      if (vertex % side > 0) plain.edges.push_back({vertex - 1, vertex, 1});
      if (vertex >= side) plain.edges.push_back({vertex - side, vertex, 2});
    }
    return plain;
  }
};

TEST_F(Ranks, AnswersAreRightWithNoSomeAndAllMirrors) {
  for (const VertexOrder each : {VertexOrder::degree, VertexOrder::ids}) {
    order = each;
    const PlainGraph plain =
        skewed(each == VertexOrder::degree ? 30'000 : 20'001, each == VertexOrder::ids);
    const GraphDataset graph = stored(plain);
    expect_reference_answers(plain, graph, 7, {.ranks = 2, .threads = 1, .spare_bytes = 0});
    expect_reference_answers(plain, graph, 7, {.ranks = 3, .spare_bytes = 2 * plain.vertices});
    expect_reference_answers(plain, graph, 7, {.ranks = 4, .spare_bytes = 12 * plain.vertices});
    expect_reference_answers(plain, graph, 7, {.ranks = 5, .threads = 1});
  }
}

TEST_F(Ranks, AComponentThatWindsThroughAllRanksIsOne) {
  PlainGraph plain = path_of(40'000);
  std::vector<std::size_t> ids(plain.vertices);
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, std::mt19937_64(1));
  plain.edges.erase(plain.edges.begin() + 30'000);
  for (auto& edge : plain.edges) {
    edge = {ids[edge.from], ids[edge.to], 1};
  }
  const Answer answer = run(stored(plain), {cc}, {.ranks = 7, .spare_bytes = 0});
  EXPECT_EQ(answer.values, test::lowest_in_component(plain));
  EXPECT_EQ(answer.report.at("largest").as_unsigned(), 30'001U);
}

TEST_F(Ranks, ASearchThatOneRankHasToItselfTakesFewMessages) {
  const PlainGraph plain = path_of(20'000);
  const GraphDataset graph = stored(plain);
  for (const std::size_t source : {0, 19'999, 300}) {
    const Answer answer = run(graph, {bfs, {{"source", std::to_string(source)}}}, {.ranks = 3});
    EXPECT_EQ(answer.values, test::distances(plain, source, false));
    // A step that all ranks end together sends over 300 bytes.
    EXPECT_LT(answer.report.at("bytes_sent").as_unsigned(), 100 * plain.vertices);
  }
}

TEST_F(Ranks, EachOwnsItsShareOfBothTheVerticesAndTheArcs) {
  order = VertexOrder::degree;
  const PlainGraph plain = skewed(60'000, false);
  const GraphDataset dataset = stored(plain);
  for (const unsigned ranks : {2, 3, 8}) {
    test::on_thread_ranks(ranks, [&](World& world) {
      Graph graph(world, folder / "graph.oar", {.threads = 1, .quiet = true});
      const Degrees degrees(graph, Direction::out);
      std::uint64_t vertices = 0;
      std::uint64_t arcs = 0;
      vertex_map(graph.all(), [&](Vertex vertex) {
        const unsigned owner = graph.engine().partition().owner(static_cast<std::uint64_t>(vertex));
        vertices += owner == world.rank() ? 1 : 0;
        arcs += degrees[vertex];
      });
      EXPECT_EQ(world.all_reduce(vertices), plain.vertices);
      EXPECT_LE(vertices, VertexPartition::even_share(plain.vertices, ranks));
      EXPECT_LT(arcs, dataset.arcs() / ranks * 115 / 100) << ranks;
    });
  }
}

/// The tests of small graphs would otherwise have one rank do all the work.
TEST_F(Ranks, TheyShareEvenAGraphOfOnePage) {
  PlainGraph plain{.vertices = 384};
  for (std::size_t edge = 0; edge < 3000; ++edge)
    plain.edges.push_back({edge / 8, edge % 384, 1});
  const GraphDataset dataset = stored(plain);
  ASSERT_EQ(dataset.pages(Direction::out), 1U);
  test::on_thread_ranks(3, [&](World& world) {
    Team team({.threads = 1});
    GraphContext context{dataset, world, team, console};
    EXPECT_EQ(balance_arcs(context, Direction::out).own().size(), 128U);
  });
}

TEST_F(Ranks, EightNeedAThirdOfTheMemoryOfOne) {
  const GraphShape shape{.vertices = 1 << 22, .weighted = true, .pages = 50'000, .hubs = 110'000};
  for (const Algorithm& algorithm : algorithms()) {
    if (algorithm.footprint({}, true).replicated_bytes > 0) continue;
    EXPECT_LT(3 * least_memory_bytes(shape, Analysis{&algorithm}, 8),
              least_memory_bytes(shape, Analysis{&algorithm}))
        << algorithm.name;
  }
}

TEST_F(Ranks, OnlyTheValuesAtTheBordersOfAMeshTravel) {
  constexpr std::uint64_t side = 300;
  constexpr std::uint64_t iterations = 10;
  const GraphDataset graph = stored(grid(side));
  const std::uint64_t borders = iterations * 2 * 3 * side * sizeof(float);
  for (const std::uint64_t spare : {std::uint64_t{0}, gibibyte}) {
    const Json report =
        run(graph, {pagerank, {{"iterations", "10"}}}, {.ranks = 4, .spare_bytes = spare}).report;
    EXPECT_GT(report.at("bytes_sent").as_unsigned(), borders);
    EXPECT_LT(report.at("bytes_sent").as_unsigned(), 4 * borders);
  }
}

TEST_F(Ranks, KeysThatWereSentOnceHoldNoLaterValueBack) {
  order = VertexOrder::degree;
  const PlainGraph plain = skewed(5000, false);
  stored(plain);
  const std::vector<double> distances = test::distances(plain, 7, true);
  const auto reached = plain.vertices - std::ranges::count(distances, INFINITY);
  test::on_thread_ranks(3, [&](World& world) {
    Graph graph(world, folder / "graph.oar", {.quiet = true});
    const Frontier source(graph, graph.find("7"));
    VertexArray<double> keys(graph, HUGE_VAL);
    vertex_map(source, [&](Vertex v) { keys[v] = 0; });
    Buckets buckets(keys);
    const auto edges = along(Direction::out, Weights::lengths, std::plus());
    VertexSet all(graph);
    all.insert(graph.all());
    edge_map(source, buckets, edges.avoiding(all));
    edge_map(source, buckets, edges);
    relax_all(buckets, edges);
    const auto is_wrong = [&](Vertex v) {
      return keys[v] != distances[std::stoul(graph.id_of(v))];
    };
    EXPECT_EQ(vertex_reduce(graph.all(), is_wrong), 0U);

    for (Frontier front = edge_map(source, keys, keys, Min()); !front.empty();) {
      front = edge_map(front, keys, keys, Min());
    }
    EXPECT_EQ(vertex_reduce(graph.all(), [&](Vertex v) { return keys[v] == 0; }), reached);
  });
}

TEST_F(Ranks, AnArrayTakesTheMemoryOfMirrorsBack) {
  order = VertexOrder::degree;
  const PlainGraph plain = skewed(30'000, false);
  stored(plain);
  const std::vector<double> expected = test::ranks(plain, 3, false);
  test::on_thread_ranks(2, [&](World& world) {
    Graph graph(world, folder / "graph.oar", {.memory_bytes = mebibyte, .quiet = true});
    const auto check = [&] {
      const AlgorithmResult result = pagerank->run(graph, {{"iterations", "3"}});
      const auto& ranks = std::get<VertexArray<float>>(result.values);
      EXPECT_NEAR(ranks.fetch(graph.find("7")) / expected[7], 1, 1e-5);
      return graph.engine().mirrors().bytes();
    };
    EXPECT_GT(check(), 0U);
    {
      const VertexArray<std::array<char, 28>> large(graph);
      check();
    }
    // A plan that one rank has lost is made again.
    if (world.rank() == 1) graph.engine().mirrors().shrink_to(0);
    EXPECT_GT(check(), 0U);
  });
}

}  // namespace
}  // namespace oarlock::graph::ranks_test
