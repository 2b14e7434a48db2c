// Where intermediate data goes, and how a budget is shared out.
#include "graph/import/spill.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "graph/import/disk_space.hpp"
#include "graph/import/memory_plan.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace oarlock::graph {
namespace {

TEST(Spill, NeedsNoFolderUntilItsMemoryIsFull) {
  Spill spill(5, std::nullopt);
  spill.write(spill.reserve(5).address, bytes_of("fits!"));
  EXPECT_THAT(test::error_of([&] { spill.write(spill.reserve(1).address, bytes_of("x")); }),
              testing::HasSubstr("--scratch"));
}

TEST(Spill, ReadsBackAcrossMemoryAndEveryFileWithoutNamingOne) {
  const test::TemporaryFolder folder;
  Spill spill(1001, folder.path());
  std::vector<std::uint64_t> written(5 * mebibyte);
  std::iota(written.begin(), written.end(), 0);
  const Extent extent = spill.reserve(std::span(written).size_bytes());
  spill.write(extent.address, std::as_bytes(std::span(written)));

  std::vector<std::uint64_t> read(written.size() - 1);
  spill.read(extent.address + sizeof(std::uint64_t), std::as_writable_bytes(std::span(read)));
  EXPECT_TRUE(std::ranges::equal(read, std::span(written).subspan(1)));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(ScratchFolder, IsBesideTheDatasetUnlessThatIsInMemory) {
  const test::TemporaryFolder folder;
  EXPECT_EQ(scratch_folder({}, folder / "new/g.oar"), folder.path());
  EXPECT_NE(scratch_folder({}, "/dev/shm/g.oar").value(), "/dev/shm");
}

TEST(MemoryPlan, FitsItsBudgetAndTheLongestEdgeForAnyTeam) {
  for (std::uint64_t budget = least_build_bytes; budget < 4096 * gibibyte; budget += budget / 7) {
    for (const unsigned workers : {1, 2, 3, 128, 1024}) {
      const MemoryPlan plan = MemoryPlan::within(budget, workers);
      ASSERT_LE(plan.spill_bytes + plan.work_bytes + 3 * plan.lanes * plan.block_bytes, budget);
      ASSERT_LT(plan.read_bytes, plan.work_bytes);
      ASSERT_GT(plan.table_bytes(), 3 * EdgeSink::longest_id_bytes);
      ASSERT_GT(plan.merge_bytes(), plan.work_bytes / 2);
    }
  }
}

}  // namespace
}  // namespace oarlock::graph
