// The four algorithms against serial references, for any threads, ranks, budget and storage.
#include "graph/analysis.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <sstream>

#include "graph/import/import.hpp"
#include "reference.hpp"
#include "support/errors.hpp"
#include "support/faulty_queue.hpp"
#include "support/files.hpp"
#include "thread_world.hpp"

namespace oarlock::graph {
namespace {

using test::PlainGraph;
using testing::HasSubstr;

struct Setting {
  unsigned ranks = 1;
  unsigned threads = 2;
  /// Beyond the least budget.
  std::uint64_t spare_bytes = gibibyte;
  Storage storage;
};

struct Answer {
  Json report;
  std::vector<double> values;
};

/// Shapes that stress different steps: uniform, hubs, long paths, and many small components.
PlainGraph random_graph(std::mt19937_64& random, std::size_t most_vertices,
                        std::size_t most_degree) {
  PlainGraph graph{.vertices = 1 + random() % most_vertices, .directed = random() % 2 == 0};
  const auto shape = random() % 4;
  const auto weights = random() % 4;
  const std::size_t count = graph.vertices;
  const auto skewed = [&] { return (random() % count >> random() % 10) * 7 % count; };
  for (std::size_t left = random() % (count * most_degree + 1); left > 0; --left) {
    const std::size_t from = shape == 1 ? skewed() : random() % count;
    const std::size_t to = shape == 0   ? random() % count
                           : shape == 1 ? skewed()
                           : shape == 2 ? (from + random() % 40) % count
                                        : std::min(from / 50 * 50 + random() % 50, count - 1);
    const auto draw = static_cast<double>(random() % 256);
    const double weight = weights == 0   ? draw
                          : weights == 1 ? draw / 10
                          : weights == 2 ? std::pow(10, draw / 16 - 8)
                                         : std::floor(draw / 128);
    graph.edges.push_back({from, to, weight});
  }
  return graph;
}

class AnalysisTest : public testing::Test {
 protected:
  Graph stored(const PlainGraph& plain, bool wide = false) {
    parallel::Workers workers(1);
    build_graph(folder / "graph.oar", {.memory_bytes = 64 * mebibyte, .wide_vertices = wide},
                workers, console, [&](EdgeSink& sink) {
                  sink.begin({.directed = plain.directed,
                              .weighted = true,
                              .declared_vertices = IdRange{0, plain.vertices}});
                  for (const auto& [from, to, weight] : plain.edges) {
                    const std::array ends{static_cast<std::int64_t>(from),
                                          static_cast<std::int64_t>(to)};
                    sink.add_edges(0, {.integers = ends}, {&weight, 1});
                  }
                });
    return Graph(folder / "graph.oar");
  }

  Answer run(const Graph& graph, Analysis analysis, const Setting& setting = {}) {
    analysis.output = folder / "values.tsv";
    const machine::Share share{setting.threads,
                               least_memory_bytes(graph, analysis) + setting.spare_bytes};
    Answer answer{test::on_thread_ranks(setting.ranks, [&](ranks::World& world) {
      return run_analysis(graph, analysis, share, world, console, setting.storage);
    })};
    std::istringstream lines(read_text(*analysis.output));
    for (std::string id, value; lines >> id >> value;) {
      EXPECT_EQ(id, std::to_string(answer.values.size()));
      answer.values.push_back(std::stod(value));
    }
    return answer;
  }

  static void expect_near(const std::vector<double>& got, const std::vector<double>& expected) {
    ASSERT_EQ(got.size(), expected.size());
    for (std::size_t vertex = 0; vertex < got.size(); ++vertex) {
      ASSERT_NEAR(got[vertex] / expected[vertex], 1, 1e-5) << "vertex " << vertex;
    }
  }

  void expect_reference_answers(const PlainGraph& plain, const Graph& graph, std::size_t source,
                                const Setting& setting) {
    for (const Algorithm search : {Algorithm::bfs, Algorithm::sssp}) {
      const auto expected = test::distances(plain, source, search == Algorithm::sssp);
      const Answer found = run(graph, {search, std::to_string(source)}, setting);
      ASSERT_EQ(found.values, expected) << name_of(search);
      EXPECT_EQ(found.report.at("reached").as_unsigned(),
                plain.vertices - std::ranges::count(expected, INFINITY));
    }

    const auto labels = test::lowest_in_component(plain);
    const Answer components = run(graph, {Algorithm::cc}, setting);
    ASSERT_EQ(components.values, labels);
    std::map<double, std::uint64_t> sizes;
    std::uint64_t largest = 0;
    for (const double label : labels) {
      largest = std::max(largest, ++sizes[label]);
    }
    EXPECT_EQ(components.report.at("components").as_unsigned(), sizes.size());
    EXPECT_EQ(components.report.at("largest").as_unsigned(), largest);

    for (const bool weighted : {false, true}) {
      const Analysis pagerank{
          .algorithm = Algorithm::pagerank, .iterations = source % 5, .weighted = weighted};
      expect_near(run(graph, pagerank, setting).values, test::ranks(plain, source % 5, weighted));
    }
  }

  void check_random_graphs(std::uint64_t seeds, std::size_t most_vertices,
                           std::size_t most_degree) {
    faults.short_reads = 20;
    faults.interruptions = 5;
    for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      std::mt19937_64 random(seed);
      const PlainGraph plain = random_graph(random, most_vertices, most_degree);
      Setting setting{.ranks = static_cast<unsigned>(seed % 2 == 0 ? 1 : 2 + random() % 4),
                      .threads = static_cast<unsigned>(1 + random() % 4),
                      .spare_bytes = seed % 3 == 0 ? gibibyte : 0};
      if (random() % 2 == 0) setting.storage.open_queue = test::faulty_queues(faults);
      expect_reference_answers(plain, stored(plain, random() % 3 == 0), random() % plain.vertices,
                               setting);
    }
  }

  static PlainGraph path_of(std::size_t vertices) {
    PlainGraph path{.vertices = vertices, .directed = false};
    for (std::size_t vertex = 1; vertex < vertices; ++vertex) {
      path.edges.push_back({vertex - 1, vertex, 0.1});
    }
    return path;
  }

  test::TemporaryFolder folder;
  test::Faults faults;
  Console console;
};

TEST_F(AnalysisTest, SmallRandomGraphsMatchTheReferences) {
  check_random_graphs(48, 500, 4);
}

TEST_F(AnalysisTest, RandomGraphsLargerThanTheCacheMatchTheReferences) {
  check_random_graphs(10, 20'000, 12);
}

TEST_F(AnalysisTest, AHubThatSpansManyLinesKeepsItsPrecision) {
  PlainGraph star{.vertices = 1'000'001, .directed = false};
  for (std::size_t leaf = 0; leaf < star.vertices; ++leaf) {
    star.edges.push_back({77'777, leaf, 1});
  }
  expect_reference_answers(star, stored(star), 3, {.spare_bytes = 0});
}

TEST_F(AnalysisTest, PageRankWithoutALimitReachesTheFixedPointAtEveryVertex) {
  // The two-cycle holds little rank, and converges as slowly as anything can.
  std::mt19937_64 random(5);
  PlainGraph plain{.vertices = 3000, .edges = {{0, 1, 1}, {1, 0, 1}, {2, 0, 1}}};
  for (int edge = 0; edge < 20'000; ++edge) {
    plain.edges.push_back({3 + random() % 2997, 3 + random() % 2997, 1});
  }
  const Answer answer = run(stored(plain), {Algorithm::pagerank});
  const auto expected = test::ranks(plain, 200, false);
  expect_near(answer.values, expected);
  EXPECT_LT(answer.report.at("iterations").as_unsigned(), 120);
  EXPECT_EQ(answer.report.at("top").as_list().at(0).at("id").as_string(),
            std::to_string(std::ranges::max_element(expected) - expected.begin()));
}

TEST_F(AnalysisTest, ASmallSearchReadsFewEdgesAndRanksShareALargeOne) {
  PlainGraph plain{.vertices = 1000, .directed = false, .edges = {{0, 1, 1}}};
  for (std::size_t from = 2; from < 1000; ++from) {
    for (std::size_t to = 2; to < from; ++to) {
      plain.edges.push_back({from, to, 1});
    }
  }
  const Graph graph = stored(plain);
  const std::uint64_t edge_bytes = graph.arcs() * 4;
  const auto bytes_read = [&](const Analysis& analysis, const Setting& setting) {
    return run(graph, analysis, setting).report.at("bytes_read").as_unsigned();
  };
  EXPECT_LT(bytes_read({Algorithm::bfs}, {}), edge_bytes / 100);
  EXPECT_LT(bytes_read({Algorithm::sssp}, {.spare_bytes = 0}), edge_bytes / 100);

  const Analysis sweeps{.algorithm = Algorithm::pagerank, .iterations = 10};
  EXPECT_LT(bytes_read(sweeps, {.ranks = 4}), edge_bytes * 102 / 100);
  const std::uint64_t half_cached = bytes_read(sweeps, {.spare_bytes = edge_bytes / 2});
  EXPECT_GT(half_cached, 4 * edge_bytes);
  EXPECT_LT(half_cached, 7 * edge_bytes);
}

TEST_F(AnalysisTest, ASearchFromStorageReadsItsThinOuterLevelsOnce) {
  // A dense core, with a chain of three hanging off it in every line of the file.
  std::mt19937_64 random(7);
  PlainGraph plain{.vertices = 64'000, .directed = false};
  for (std::size_t vertex = 1; vertex < plain.vertices; ++vertex) {
    const bool in_core = vertex % 64 < 61;
    plain.edges.push_back({in_core ? 0 : vertex - 1, vertex, 1});
    for (int edge = 0; in_core && edge < 4; ++edge) {
      plain.edges.push_back({vertex, random() % 1000 * 64 + random() % 61, 1});
    }
  }
  // A last level so thin that it is pushed.
  plain.edges.push_back({63, plain.vertices++, 1});
  plain.edges.push_back({plain.vertices - 1, plain.vertices, 1});
  ++plain.vertices;
  const Graph graph = stored(plain);
  for (const unsigned ranks : {1, 3}) {
    const Answer answer = run(graph, {Algorithm::bfs}, {.ranks = ranks, .spare_bytes = 0});
    EXPECT_EQ(answer.values, test::distances(plain, 0, false));
    EXPECT_LT(answer.report.at("bytes_read").as_unsigned(), 2 * graph.arcs() * 4);
  }
}

TEST_F(AnalysisTest, AReadErrorEndsTheJobAndWritesNothing) {
  const Graph graph = stored(path_of(100'000));
  faults.errors = 100;
  for (const Algorithm algorithm : all_algorithms) {
    for (const std::uint64_t spare : {std::uint64_t{0}, gibibyte}) {
      // The queues that load the offsets work, so the error meets the edges.
      test::Faults healthy;
      std::atomic<int> opened = 0;
      const auto open_queue = [&](store::QueueSize size) {
        return test::faulty_queues(opened++ == 0 ? healthy : faults)(size);
      };
      EXPECT_THAT(test::error_of([&] { run(graph, {algorithm}, {1, 2, spare, {open_queue}}); }),
                  testing::AllOf(HasSubstr("out_targets"), HasSubstr("Input/output error")));
    }
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "values.tsv"));
}

TEST_F(AnalysisTest, WeightsBeyondTheRangeOfDoubleAreAnError) {
  const Graph graph = stored({.vertices = 3, .edges = {{0, 1, 1e308}, {1, 2, 1e308}}});
  EXPECT_THAT(test::error_of<InputError>([&] { run(graph, {Algorithm::sssp}); }),
              HasSubstr("scale"));
  EXPECT_THAT(test::error_of<InputError>(
                  [&] { run(graph, {.algorithm = Algorithm::pagerank, .weighted = true}); }),
              HasSubstr("scale"));
}

}  // namespace
}  // namespace oarlock::graph
