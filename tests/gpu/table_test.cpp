// Queries on a device, against a walk over the rows and against the CPU.
#include "../workloads/table/random_table.hpp"
#include "altered_device.hpp"
#include "support/errors.hpp"
#include "support/faulty_queue.hpp"

namespace oarlock::table {
namespace {

class GpuTableTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* reason = test::lack_of_device()) GTEST_SKIP() << "no GPU: " << reason;
    test::AlteredDevice::reset();
  }

  static void use_gpu(QueryContext& context) {
    context.gpu.device = store::DeviceChoice::gpu;
    context.load_gpus = test::gpus<2>;
  }

  static void check_queries(std::uint64_t first_seed, std::uint64_t seeds, unsigned ranks) {
    test::Faults faults;
    faults.short_reads = 20;
    faults.unawaited_ends = 25;
    for (std::uint64_t seed = first_seed; seed < first_seed + test::seeds_of(seeds); ++seed) {
      RandomTable table(seed, 4, test::device_is_real ? most_segment_rows : 1500);
      const auto [where, test] = table.condition(2);
      SCOPED_TRACE(where);
      const Json report = ask(
          table.path(), {where, {}, RandomTable::numbers}, ranks, 1, [&](QueryContext& context) {
            use_gpu(context);
            // Room for the tallies and a few lines.
            if (seed % 2 == 0) context.gpu.memory_bytes = (test::device_is_real ? 600 : 240) << 10;
            if (seed % 3 == 0) context.open_queue = test::faulty_queues(faults);
          });
      EXPECT_NE(report.at("device").as_string(), "cpu");
      EXPECT_EQ(report.at("rows").dump(), table.expected(test, std::nullopt));
    }
  }
};

TEST_F(GpuTableTest, RandomQueriesMatchAWalkOverTheRows) {
  check_queries(0, 12, 1);
}

TEST_F(GpuTableTest, ListsOfAnyLengthMatchAWalkOverTheRows) {
  RandomTable table(3, 6, 400);
  for (unsigned round = 0; round < test::seeds_of(16); ++round) {
    const auto [where, test] = table.list_condition(round % 2);
    EXPECT_EQ(ask(table.path(), {where, {}, RandomTable::numbers}, 1, 1, use_gpu).at("rows").dump(),
              table.expected(test, std::nullopt))
        << where;
  }
}

TEST_F(GpuTableTest, RandomQueriesMatchOnSeveralRanks) {
  check_queries(20, 2, 2);
}

TEST_F(GpuTableTest, AGpuWithAWatchdogGivesTheSameAnswersByRelaunching) {
  test::AlteredDevice::has_watchdog = true;
  check_queries(30, 3, 1);
}

TEST_F(GpuTableTest, SumsOfAnyDoublesHaveTheBitsOfTheCpus) {
  const test::TemporaryFolder folder;
  std::mt19937_64 random(1);
  std::vector<double> values{NAN, HUGE_VAL, -HUGE_VAL, 5e-324};
  while (values.size() < 2000) {
    const int exponent = static_cast<int>(random() % 400) - 200;
    values.push_back(std::ldexp(std::normal_distribution()(random), exponent));
  }
  SegmentValues segment{{Kind::real}};
  std::ranges::for_each(values, [&](double value) { segment[0].add_real(value); });
  TableWriter writer(folder.path(), false, {{"x", Kind::real, 0, "double"}});
  Team team({.threads = 1});
  writer.add_segments({&segment, 1}, team);
  writer.commit(Json::List{});
  for (const char* where :
       {"x between -1e300 and 1e300", "x > 0", "x < 0", "x between 0 and 1e-300"}) {
    const QueryText text{where, {}, "sum(x), mean(x), min(x), max(x)"};
    EXPECT_EQ(ask(folder.path(), text, 1, 1, use_gpu).at("rows").dump(),
              ask(folder.path(), text).at("rows").dump());
  }
}

TEST_F(GpuTableTest, AGpuThatFailsInMidRunLeavesAllRanksWithTheCpusAnswer) {
  const RandomTable table(1, 4, 50);
  const QueryText text{{}, {}, RandomTable::numbers};
  const std::string expected = ask(table.path(), text).at("rows").dump();
  // The other rank's GPU finishes its part, which must not count twice.
  test::expect_fallbacks(1, test::seeds_of(6), [&] {
    const Json report = ask(table.path(), text, 2, 1, [](QueryContext& context) {
      context.gpu = {.memory_bytes = mebibyte};
      context.load_gpus = test::gpus<2>;
    });
    EXPECT_EQ(report.at("rows").dump(), expected);
    return report.at("device").as_string();
  });
}

TEST_F(GpuTableTest, GroupsAreRefusedWithTheReason) {
  const RandomTable table(1, 1, 10);
  const auto query = [&] { ask(table.path(), {{}, "whole", "count(*)"}, 1, 1, use_gpu); };
  EXPECT_THAT(test::error_of<InputError>(query), testing::HasSubstr("without --group-by"));
}

}  // namespace
}  // namespace oarlock::table
