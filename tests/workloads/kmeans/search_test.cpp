// The screen's bounds and the search's labels on every instruction set, against long doubles.
#include "kmeans/search/search.hpp"

#include "kernel_fixture.hpp"

namespace oarlock::kmeans {
namespace {

class Searches : public OnEachTarget {
 protected:
  static bool screens() { return (GetParam() & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3)) != 0; }
};

long double true_distance(const Matrix& points, std::size_t row, const Matrix& centres,
                          std::size_t centre) {
  return std::sqrt(reference::distance(points.row(row), centres.row(centre)));
}

/// Clouds of many scales, and values that make the codes' errors or their sums as large as can be.
Matrix draw_awkward(std::size_t round, std::size_t rows, std::size_t columns,
                    std::mt19937_64& random) {
  Matrix points = reference::draw({.rows = rows,
                                   .columns = columns,
                                   .blobs = 1 + random() % 60,
                                   .spread = std::array{0.5, 3.0, 300.0}[random() % 3],
                                   .offset = round % 3 == 0 ? 1e4 : 0,
                                   .scale = std::array{1.0, 1.0, 1e-13, 1e9}[random() % 4],
                                   .as_floats = round % 2 == 0},
                                  random);
  for (std::size_t at = 0; at < points.values.size(); ++at) {
    const std::size_t row = at / columns;
    double& value = points.values[at];
    if (round % 7 == 3) value = random() % 20 == 0 ? 1 : 0;
    if (round % 7 == 4) value = static_cast<double>(row % 3) - 1 + (random() % 9 == 0 ? 0.25 : 0);
    if (round % 7 == 5 && at % columns == row % columns) value *= 1024;
  }
  return points;
}

TEST_P(Searches, TheScreensBoundsHoldForAnyPoints) {
  std::size_t tiles = 0;
  for (std::size_t round = 0; round < 56 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const Matrix points = draw_awkward(round, 64, 1 + random() % 200, random);
    const Matrix centres = reference::first_rows(points, 2 + random() % 30);
    const StoredRows stored(points, round % 2 == 0);
    const ScoreTable floats(centres, centres.rows(), round % 2 != 0);
    std::vector<std::uint32_t> order(centres.rows());
    std::vector<std::uint32_t> chosen(1 + random() % most_tile_rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::generate(chosen, [&] { return random() % points.rows(); });
    const SearchRoom room(centres.rows(), centres.columns, 1);
    for (const CodeWidth width : {CodeWidth::bits8, CodeWidth::bits16}) {
      const auto table = CodeTable::of(floats, order, width);
      Screening found;
      if (!table || !screen_tile(*table, table->terms.size(), stored.rows, chosen,
                                 room.scratch.data(), found)) {
        continue;
      }
      ++tiles;
      for (std::size_t at = 0; at < std::min(chosen.size(), table->tile_rows); ++at) {
        for (std::size_t centre = 0; centre < centres.rows(); ++centre) {
          const long double distance = true_distance(points, chosen[at], centres, centre);
          const bool is_first = std::cmp_equal(centre, found.place[at]);
          ASSERT_GE(distance, (is_first ? found.floor : found.second_floor)[at]);
          ASSERT_TRUE(!is_first || distance <= found.ceiling[at]);
        }
      }
    }
  }
  EXPECT_TRUE(!screens() || tiles > 90) << tiles;
}

TEST_P(Searches, LabelsAndBoundsStayTrueWhileSomeCentresMove) {
  std::size_t skipped = 0;
  for (std::size_t round = 0; round < 14 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const auto [clusters, columns] = std::array<std::pair<std::size_t, std::size_t>, 3>{
        {{33 + random() % 30, 32 + random() % 20},
         {130 + random() % 20, 32 + random() % 9},
         {258, 128 + random() % 9}}}[round % 3];
    const Matrix points = draw_awkward(round, clusters + 40, columns, random);
    const StoredRows stored(points, round % 2 == 0);
    const Range rows(round % 3 == 2 ? points.rows() - 100 : 0, points.rows());
    SearchRoom room(clusters, columns, rows.size());
    std::vector<Bounds> bounds(rows.size());
    std::vector<Label> labels(rows.size());
    Matrix centres = reference::first_rows(points, clusters);
    Matrix earlier;
    for (const unsigned one_in : {1, 40, 1000, 5, 40}) {
      for (std::size_t centre = 0; centre < clusters && earlier.rows() > 0; ++centre) {
        const double step = random() % one_in == 0 ? std::ldexp(1.0, -int(random() % 8)) : 0;
        const auto towards = points.row(random() % points.rows());
        std::ranges::transform(centres.row(centre), towards, centres.row(centre).begin(),
                               [&](double from, double to) { return std::lerp(from, to, step); });
      }
      const Search search(centres, clusters, round % 2 != 0,
                          earlier.rows() > 0 ? &earlier : nullptr);
      skipped += rows.size() - search.label(stored.rows.slice(rows.first, rows.size()),
                                            bounds.data(), room, labels.data());
      earlier = centres;
      std::vector<Label> in_floats(rows.size());
      find_nearest(ScoreTable(centres, clusters, round % 2 != 0),
                   stored.rows.slice(rows.first, rows.size()), room.scratch.span(),
                   in_floats.data());
      ASSERT_EQ(labels, in_floats);
      for (std::size_t at = 0; at < rows.size(); ++at) {
        for (Label centre = 0; centre < clusters && bounds[at].lower > 0; ++centre) {
          const long double distance = true_distance(points, rows.first + at, centres, centre);
          ASSERT_TRUE(centre == labels[at] ? distance <= bounds[at].upper
                                           : distance >= bounds[at].lower);
        }
      }
    }
  }
  EXPECT_TRUE(!screens() || skipped > 300) << skipped;
}

INSTANTIATE_TEST_SUITE_P(Targets, Searches, testing::ValuesIn(usable_targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace oarlock::kmeans
