// The algorithms on whole lists of neighbours, and their primitives, for any threads, ranks, budget
// and order of the vertices.
#include "analysis_fixture.hpp"
#include "analytics_reference.hpp"
#include "oarlock/graph.hpp"

namespace oarlock::graph::analytics_test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

class Analytics : public AnalysisTest {
 protected:
  using Check = std::function<void(const PlainGraph&, const GraphDataset&, const Setting&)>;

  void for_random_graphs(std::uint64_t seeds, const Check& check) {
    for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      std::mt19937_64 random(seed);
      const PlainGraph plain =
          random_graph(random, seed % 5 == 4 ? 5000 : 400, seed % 4 == 0 ? 2 : 12);
      const Setting setting{
          .ranks = static_cast<unsigned>(seed % 2 == 0 ? 1 : 2 + random() % 3),
          .threads = static_cast<unsigned>(1 + random() % 3),
          .spare_bytes = std::array{gibibyte, 0UL, 12 * plain.edges.size()}[seed % 3]};
      order = static_cast<VertexOrder>(random() % 3);
      check(plain, stored(plain, random() % 4 == 0), setting);
    }
  }

  Answer answer(const GraphDataset& graph, const char* name, const Setting& setting,
                Arguments arguments = {}) {
    return run(graph, {&find_algorithm(name), std::move(arguments)}, setting);
  }

  void expect_triangles(const PlainGraph& plain, const GraphDataset& graph,
                        const Setting& setting) {
    std::vector<double> triangles = test::arcs_among_neighbours(plain, plain.neighbours(true));
    std::vector<double> coefficients =
        test::arcs_among_neighbours(plain, plain.neighbours(!plain.directed));
    const auto around = test::without_loops(plain.neighbours(true));
    for (std::size_t vertex = 0; vertex < plain.vertices; ++vertex) {
      triangles[vertex] /= 2;
      const auto degree = static_cast<double>(around[vertex].size());
      if (degree > 1) coefficients[vertex] /= degree * (degree - 1);
    }
    EXPECT_EQ(answer(graph, "triangles", setting).values, triangles);
    EXPECT_THAT(answer(graph, "lcc", setting).values, Pointwise(DoubleNear(1e-12), coefficients));
  }
};

TEST_F(Analytics, TrianglesAndClusteringFollowTheirDefinitions) {
  for_random_graphs(12, [&](auto&... all) { expect_triangles(all...); });
}

TEST_F(Analytics, TrianglesAreFoundAcrossBlocks) {
  PlainGraph plain{.vertices = 70'000};
  for (std::size_t vertex = 0; vertex < plain.vertices; ++vertex) {
    for (const std::size_t step : {1, 2, 35'000, 35'001}) {
      plain.edges.push_back({vertex, (vertex + step) % plain.vertices, 1});
    }
  }
  const GraphDataset graph = stored(plain, true);
  const std::vector<double> twice = test::arcs_among_neighbours(plain, plain.neighbours(true));
  for (const unsigned ranks : {1, 2}) {
    const Answer found = answer(graph, "triangles", {.ranks = ranks, .spare_bytes = 0});
    EXPECT_EQ(found.values, std::vector<double>(plain.vertices, twice[0] / 2));
  }
}

TEST_F(Analytics, CoresStrongComponentsAndLabelsFollowTheirDefinitions) {
  for_random_graphs(18, [&](const PlainGraph& plain, auto& graph, auto& setting) {
    EXPECT_EQ(answer(graph, "kcore", setting).values, test::core_numbers(plain));
    EXPECT_EQ(answer(graph, "scc", setting).values, test::lowest_in_strong_component(plain));
    EXPECT_EQ(answer(graph, "cdlp", setting, {{"iterations", "4"}}).values,
              test::propagated_labels(plain, 4));
  });
}

TEST_F(Analytics, AHubWithMoreLabelsThanAWorkersTableIsTalliedApart) {
  PlainGraph plain{.vertices = 20'000};
  for (std::size_t vertex = 2; vertex < plain.vertices; ++vertex) {
    plain.edges.push_back({vertex % 2, vertex, 1});
    plain.edges.push_back({vertex, vertex > 19'000 ? vertex % 2 : vertex, 1});
  }
  EXPECT_EQ(answer(stored(plain), "cdlp", {.spare_bytes = 0}, {{"iterations", "2"}}).values,
            test::propagated_labels(plain, 2));
}

TEST_F(Analytics, AChainOfComponentsIsColouredInFewRounds) {
  PlainGraph plain{.vertices = 3000};
  for (std::size_t vertex = 2; vertex < plain.vertices; ++vertex) {
    plain.edges.push_back({vertex - 2, vertex, 1});
    plain.edges.push_back({vertex - 1, vertex, 1});
    if (vertex % 2 == 1) plain.edges.push_back({vertex, vertex - 1, 1});
  }
  const Answer found = answer(stored(plain), "scc", {.ranks = 2});
  EXPECT_EQ(found.values, test::lowest_in_strong_component(plain));
  // A step sends under 1,000 bytes. A round for each component would take a million steps.
  EXPECT_LT(found.report.at("bytes_sent").as_unsigned(), 20'000'000U);
}

TEST_F(Analytics, BetweennessAddsTheDependenciesOfItsSources) {
  for_random_graphs(12, [&](const PlainGraph& plain, auto& graph, auto& setting) {
    std::vector<double> expected(plain.vertices);
    std::string sources;
    for (const std::size_t source : std::set{0UL, plain.vertices / 2, plain.vertices - 1}) {
      sources += fmt::format("{}{}", sources.empty() ? "" : "\n", source);
      std::ranges::transform(
          expected, test::dependencies(plain, source), expected.begin(),
          [&](double sum, double more) { return sum + more / (plain.directed ? 1 : 2); });
    }
    EXPECT_THAT(answer(graph, "betweenness", setting, {{"source", sources}}).values,
                Pointwise(DoubleNear(1e-8), expected));
  });
}

TEST_F(Analytics, LeidenGivesConnectedCommunitiesThatOnlyTheSeedChanges) {
  for_random_graphs(9, [&](const PlainGraph& plain, auto& graph, auto& setting) {
    const Arguments arguments{{"iterations", "2"}, {"seed", "7"}};
    const Answer found = answer(graph, "leiden", setting, arguments);
    EXPECT_EQ(found.values, answer(graph, "leiden", {.threads = 1}, arguments).values);
    EXPECT_NEAR(found.report.at("modularity").as_double(), test::modularity(plain, found.values),
                1e-9);
    PlainGraph inside = plain;
    std::erase_if(inside.edges,
                  [&](auto& edge) { return found.values[edge.from] != found.values[edge.to]; });
    EXPECT_EQ(test::lowest_in_component(inside), found.values);
  });
}

TEST_F(Analytics, PushedRanksAreTheSameOnAnyThreadsAndRanks) {
  for_random_graphs(6, [&](const PlainGraph&, auto& graph, auto& setting) {
    const Arguments arguments{{"source", "0"}, {"tolerance", "1e-4"}, {"weighted", ""}};
    EXPECT_EQ(answer(graph, "pagerank", setting, arguments).values,
              answer(graph, "pagerank", {.threads = 1}, arguments).values);
  });
}

TEST_F(Analytics, AViewServesEveryPrimitiveAndThenLeavesTheGraphAsItWas) {
  for_random_graphs(9, [&](PlainGraph plain, auto&, const Setting& setting) {
    const std::vector<double> forward = test::distances(plain, 0, true);
    const std::vector<double> components = test::lowest_in_component(plain);
    plain.directed = false;
    const std::vector<double> both_ways = test::distances(plain, 0, true);
    test::on_thread_ranks(setting.ranks, [&](World& world) {
      Graph graph(world, folder / "graph.oar", {.threads = setting.threads, .quiet = true});
      const auto wrong_among = [&](const std::vector<double>& expected) {
        const AlgorithmResult result = sssp->run(graph);
        const auto& distances = std::get<VertexArray<double>>(result.values);
        return vertex_reduce(graph.all(),
                             [&](Vertex v) { return distances[v] != expected[graph.place_of(v)]; });
      };
      {
        const UndirectedView view(graph, UndirectedView::Keep::lengths);
        EXPECT_EQ(wrong_among(both_ways), 0U);
        EXPECT_EQ(std::get<std::uint64_t>(cc->run(graph).figures[0].second),
                  std::set(components.begin(), components.end()).size());
      }
      EXPECT_EQ(wrong_among(forward), 0U);
    });
  });
}

TEST_F(Analytics, AContractionAddsUpTheEdgesBetweenGroups) {
  for_random_graphs(8, [&](const PlainGraph& plain, auto&, const Setting& setting) {
    const std::size_t count = plain.vertices / 3 + 1;
    test::on_thread_ranks(setting.ranks, [&](World& world) {
      Graph graph(world, folder / "graph.oar",
                  {.memory_bytes = 12 * mebibyte, .threads = setting.threads, .quiet = true});
      const UndirectedView view(graph, UndirectedView::Keep::strengths);
      const WholeWeights weights = whole_weights(graph, view.weights());
      ReplicatedArray<std::uint32_t> groups(graph);
      broadcast_map(
          graph.all(), [&](Vertex v) { return graph.place_of(v) % count; },
          [&](Vertex v, std::uint64_t group) { groups[v] = static_cast<std::uint32_t>(group); });
      const auto coarse = LabelTally(graph, weights).contract(groups, count);

      std::vector<double> expected(count);
      double total = 0;
      for (const auto& [from, to, weight] : plain.edges) {
        total += weight;
        if (from % count == to % count) continue;
        expected[from % count] += weight;
        expected[to % count] += weight;
      }
      const auto found = weighted_degrees<double>(*coarse, Direction::out, Weights::strengths);
      const auto is_wrong = [&](Vertex v) {
        return std::abs(found[v] / weights.scale - expected[static_cast<std::size_t>(v)]) >
               1e-12 * total;
      };
      EXPECT_EQ(vertex_reduce(coarse->all(), is_wrong), 0U);
      neighbour_map(coarse->all(), Direction::out, [](Vertex, std::span<const Vertex> list) {
        EXPECT_EQ(std::ranges::adjacent_find(list, std::greater_equal()), list.end());
      });
    });
  });
}

TEST_F(Analytics, MisusedPrimitivesSayWhy) {
  PlainGraph plain = path_of(10);
  plain.directed = true;
  stored(plain);
  World world;
  Graph graph(world, folder / "graph.oar", {.quiet = true});
  EXPECT_THAT(test::error_of<InputError>([&] { count_triangles(graph); }), HasSubstr("undirected"));
  EXPECT_THAT(test::error_of<InputError>(
                  [&] { name_groups(graph, VertexArray<std::uint32_t>(graph, 10)); }),
              HasSubstr("key"));
  FrontierStack stack(graph);
  stack.push(graph.all());
  EXPECT_THAT(test::error_of<InputError>([&] { stack.push(graph.all()); }), HasSubstr("in common"));
  EXPECT_EQ(stack.pop().size(), 10U);
  EXPECT_THAT(test::error_of<InputError>([&] { static_cast<void>(stack.pop()); }),
              HasSubstr("empty"));
}

}  // namespace
}  // namespace oarlock::graph::analytics_test
