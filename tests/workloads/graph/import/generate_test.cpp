// The shapes of the synthetic graphs, and what they may depend on.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "graph/import/import.hpp"
#include "stored_graph.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace oarlock::graph {
namespace {

using testing::HasSubstr;

test::StoredGraph generate(const std::string& recipe, GenerateOptions options = {},
                           unsigned threads = 2, std::uint64_t memory_bytes = 64 * mebibyte) {
  const test::TemporaryFolder folder;
  Team team({.threads = threads});
  Console console;
  generate_graph(recipe, options, folder / "g.oar", {.memory_bytes = memory_bytes}, team, console);
  return test::StoredGraph(folder / "g.oar");
}

TEST(Generate, GridJoinsCellsOneStepApart) {
  for (const int side : {1, 2, 7}) {
    test::Rows expected{.offsets = {0}};
    for (int cell = 0; cell < side * side; ++cell) {
      for (int other = 0; other < side * side; ++other) {
        const int steps =
            std::abs(cell / side - other / side) + std::abs(cell % side - other % side);
        if (steps == 1) expected.targets.push_back(other);
      }
      expected.offsets.push_back(expected.targets.size());
    }
    EXPECT_EQ(generate(fmt::format("grid:{}", side)).rows("out"), expected);
  }
}

TEST(Generate, KroneckerDependsOnlyOnItsSeed) {
  const test::Rows rows = generate("kronecker:13", {.weighted = true}, 1, 4 * mebibyte).rows("out");
  EXPECT_EQ(generate("kronecker:13", {.weighted = true}, 24).rows("out"), rows);
  EXPECT_THAT(rows.sums, testing::IsEmpty());
  EXPECT_EQ(generate("kronecker:13").rows("out").targets, rows.targets);
  EXPECT_NE(generate("kronecker:13", {.seed = 2}).rows("out").targets, rows.targets);
}

TEST(Generate, WeightsAreTheWholeNumbersUpTo255) {
  const auto weights = generate("grid:100", {.weighted = true}).rows("out").weights;
  std::set<double> expected;
  for (int weight = 1; weight <= 255; ++weight) {
    expected.insert(weight);
  }
  EXPECT_EQ(std::set(weights.begin(), weights.end()), expected);
}

/// The mean number of distinct undirected edges. A cell of the matrix that takes the quadrant A
/// `a` times and D `d` times has one probability, so the cells are summed by those counts.
double expected_kronecker_edges(int scale) {
  const auto factorial = [](int n) { return std::tgamma(n + 1); };
  double edges = 0;
  for (int a = 0; a <= scale; ++a) {
    for (int d = 0; a + d <= scale; ++d) {
      const int mixed = scale - a - d;
      const double cells =
          factorial(scale) / (factorial(a) * factorial(d) * factorial(mixed)) * std::exp2(mixed);
      const double chance = std::pow(0.57, a) * std::pow(0.05, d) * std::pow(0.19, mixed);
      const double mirrors = mixed > 0 ? 2 : 1;
      edges += cells / mirrors * (1 - std::pow(1 - mirrors * chance, 16 * std::exp2(scale)));
    }
  }
  return edges;
}

TEST(Generate, KroneckerHasTheEdgesThatItsProbabilitiesPredict) {
  for (const int scale : {12, 13}) {
    const GraphInfo info = generate(fmt::format("kronecker:{}", scale)).info();
    EXPECT_EQ(info.vertices, 1U << scale);
    EXPECT_EQ(info.edges + info.merged_edges, 16U << scale);
    EXPECT_NEAR(static_cast<double>(info.edges) / expected_kronecker_edges(scale), 1, 0.01);
  }
}

TEST(Generate, KroneckerKeepsItsHubAtZeroAndScattersTheRest) {
  const auto offsets = generate("kronecker:13").rows("out").offsets;
  for (std::size_t vertex = 1; vertex + 1 < offsets.size(); ++vertex) {
    ASSERT_LT(offsets[vertex + 1] - offsets[vertex], offsets[1]);
  }
  // Unscrambled, the lower half of the vertices would have three quarters of the arcs.
  EXPECT_NEAR(static_cast<double>(offsets[4096]) / static_cast<double>(offsets.back()), 0.5, 0.1);
}

TEST(Generate, RefusesBadRecipes) {
  for (const char* recipe : {"ring:4", "kronecker", "kronecker:", "kronecker:0", "kronecker:37",
                             "grid:-1", "grid:3x", "grid:262145", "grid:99999999999999999999"}) {
    EXPECT_THAT(test::error_of<InputError>([&] { generate(recipe); }), HasSubstr(recipe));
  }
}

TEST(Generate, RefusesAGraphLargerThanTheDiskAtOnce) {
  EXPECT_THAT(test::error_of([] { generate("kronecker:36"); }),
              HasSubstr("needs at least 512.0 GiB"));
}

}  // namespace
}  // namespace oarlock::graph
