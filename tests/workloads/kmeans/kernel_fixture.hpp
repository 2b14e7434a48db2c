// Runs a test with the kernels of one instruction set.
#pragma once

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "reference.hpp"

namespace oarlock::kmeans {

/// The matrix must outlive it.
struct StoredRows {
  StoredRows(const Matrix& points, bool as_floats)
      : floats(points.values.begin(), points.values.end()),
        rows(as_floats ? PointRows{floats.data(), points.rows(), points.columns}
                       : rows_of(points)) {}

  std::vector<float> floats;
  PointRows rows;
};

class OnEachTarget : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { choose(GetParam()); }
  void TearDown() override { choose(0); }

  static void choose(std::int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  }

  std::mt19937_64 random{1};
};

}  // namespace oarlock::kmeans
