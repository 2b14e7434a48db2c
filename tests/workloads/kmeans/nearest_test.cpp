// The kernels of every instruction set that this processor has, against plain long doubles.
#include "kmeans/search/nearest.hpp"

#include "kernel_fixture.hpp"
#include "kmeans/lloyd/sums.hpp"

namespace oarlock::kmeans {
namespace {

class Kernels : public OnEachTarget {
 protected:
  static void check(const Matrix& points, const Matrix& centres, bool as_floats) {
    const StoredRows stored(points, as_floats);
    const PointRows& rows = stored.rows;
    std::vector<float> scratch(scratch_floats(centres.rows(), centres.columns));
    std::vector<Label> labels(points.rows());
    find_nearest(ScoreTable(centres, centres.rows(), !as_floats), rows, scratch, labels.data());
    ASSERT_EQ(labels, reference::labels_of(points, centres));

    std::vector<double> distances(points.rows());
    measure_distances(centres.values.data(), rows, labels.data(), distances.data());
    const auto expected = reference::distances_of(points, centres, labels);
    for (std::size_t row = 0; row < points.rows(); ++row) {
      ASSERT_NEAR(distances[row], static_cast<double>(expected[row]), 1e-13 * distances[row]);
    }

    Matrix sums(centres.rows(), centres.columns);
    std::vector<double> counts(centres.rows());
    std::vector<std::uint32_t> links(centres.rows() + points.rows());
    const double inertia =
        add_differences(centres, rows, labels.data(), links, {sums.values.data(), counts.data()});
    EXPECT_NEAR(inertia, reference::inertia_of(points, centres), 1e-12 * inertia);
    Matrix by_panels(centres.rows(), centres.columns);
    const auto add = [&](Range columns) {
      return add_panel(centres, rows, labels.data(), columns, by_panels.values.data());
    };
    EXPECT_NEAR(add(points.columns / 3) + add({points.columns / 3, points.columns}), inertia,
                1e-12 * inertia);
    EXPECT_THAT(by_panels.values,
                testing::Pointwise(testing::DoubleNear(1e-11 * std::sqrt(inertia)), sums.values));
    for (std::size_t row = 0; row < points.rows(); ++row) {
      counts[labels[row]] -= 1;
      for (std::size_t column = 0; column < points.columns; ++column) {
        sums.row(labels[row])[column] -= points.row(row)[column] - centres.row(labels[row])[column];
      }
    }
    EXPECT_THAT(counts, testing::Each(0));
    EXPECT_THAT(sums.values, testing::Each(testing::DoubleNear(0, 1e-11 * std::sqrt(inertia))));
  }

  /// Both types, and shapes on either side of every vector's and tile's size.
  void check_clouds(reference::Cloud cloud, std::size_t rounds) {
    for (std::size_t round = 0; round < rounds && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      cloud.rows = 1 + random() % 200;
      cloud.columns = 1 + random() % 50;
      cloud.as_floats = round % 2 == 0;
      const Matrix points = reference::draw(cloud, random);
      const std::size_t clusters = 1 + random() % std::min<std::size_t>(cloud.rows, 40);
      check(points, reference::first_rows(points, clusters), cloud.as_floats);
    }
  }
};

TEST_P(Kernels, MatchTheReferenceForAnyShape) {
  check_clouds({.blobs = 5}, 100);
}

TEST_P(Kernels, LoseNothingFarFromTheOrigin) {
  check_clouds({.blobs = 5, .offset = 1e5}, 20);
  check_clouds({.blobs = 5, .offset = -1e13}, 20);
}

TEST_P(Kernels, LoseNothingInClustersFarFromEachOther) {
  for (const double spread : {30.0, 1e3, 1e5, 1e10}) {
    check_clouds({.blobs = 4, .spread = spread}, 20);
  }
}

TEST_P(Kernels, TakeValuesWhoseSquaresAreBeyondFloat) {
  for (const double scale : {1e-30, 1e-21, 1e17, 1e18, 1e30}) {
    check_clouds({.blobs = 4, .scale = scale}, 10);
  }
  const Matrix points = reference::draw({.rows = 99, .columns = 20, .scale = 1e100}, random);
  check(points, reference::first_rows(points, 7), false);
}

TEST_P(Kernels, AFillValueAmongTheCentresDisturbsNoOtherPoint) {
  Matrix points = reference::draw({.rows = 150, .columns = 17, .as_floats = true}, random);
  points.row(2)[5] = points.row(100)[5] = 9.96921e36F;
  check(points, reference::first_rows(points, 6), true);
}

TEST_P(Kernels, ATieGoesToTheLowestCentre) {
  Matrix points(500, 3);
  std::ranges::generate(points.values, [&] { return random() % 4; });
  check(points, reference::first_rows(points, 30), true);
}

TEST_P(Kernels, PointsOnEitherSideOfABorderGetTheirOwnCentres) {
  const Matrix centres = reference::draw({.rows = 3, .columns = 32}, random);
  Matrix points(0, centres.columns);
  for (int step = -100; step < 100; ++step) {
    const double part = 0.5 + (step + 0.5) * 1e-10;
    for (std::size_t column = 0; column < centres.columns; ++column) {
      points.values.push_back(std::lerp(centres.row(1)[column], centres.row(2)[column], part));
    }
  }
  ASSERT_THAT(reference::labels_of(points, centres), testing::IsSupersetOf({1, 2}));
  check(points, centres, false);
}

INSTANTIATE_TEST_SUITE_P(Targets, Kernels, testing::ValuesIn(usable_targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace oarlock::kmeans
