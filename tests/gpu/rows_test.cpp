// Gathers and pooled look-ups on a device, against loops over the same values in memory.
#include <numeric>

#include "device_test.hpp"
#include "oarlock/range.hpp"
#include "rig.hpp"

namespace oarlock::test {
namespace {

class GpuRowsTest : public DeviceTest {
 protected:
  void open(std::uint64_t seed, std::uint64_t rows, std::uint64_t width,
            const GpuCacheOptions& options) {
    columns = width;
    values.resize(rows * columns);
    std::ranges::generate(values, [next = 0]() mutable { return static_cast<float>(next++) / 8; });
    std::string text = formats::make_npy_header("f4", {rows, columns});
    text.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    rig.reset();
    faults.short_reads = 20;
    rig.emplace(device_for(seed), folder.write("table.npy", text), options,
                store::QueueOptions{store::host_threads(1, faulty_queues(faults))});
  }

  template <class T, class Make>
  std::vector<T> run_rows(const Indices& rows, std::uint64_t outputs, const Make& make) {
    const DeviceBuffer<std::uint64_t> given(*rig->device, rows.size());
    const DeviceBuffer<T> found(*rig->device, outputs * columns, 0xff);
    given.write(0, rows);
    const gpu::RowsOf table(rig->array.view<float>(), values.size() / columns);
    rig->cache.run_items(make(table, given.data(), found.data()), outputs * table.lanes);
    std::vector<T> results(found.size());
    found.read(0, std::span(results));
    return results;
  }

  std::vector<float> gather(const Indices& rows) {
    return run_rows<float>(rows, rows.size(), [](auto table, auto* given, auto* found) {
      return gpu::GatherRows<float>{table, given, found};
    });
  }

  std::vector<double> pool(const Indices& rows, const Indices& bounds, bool takes_mean) {
    const DeviceBuffer<std::uint64_t> bags(*rig->device, bounds.size());
    bags.write(0, bounds);
    return run_rows<double>(rows, bounds.size() - 1, [&](auto table, auto* given, auto* found) {
      return gpu::PoolRows<float, double>{table, given, bags.data(), found, takes_mean};
    });
  }

  std::uint64_t columns = 0;
  std::vector<float> values;
  std::optional<Rig> rig;
};

TEST_F(GpuRowsTest, RandomBatchesMatchPlainLoops) {
  constexpr std::array<std::uint64_t, 5> widths{1, 3, 32, 47, 200};
  for (std::uint64_t seed = 0; seed < seeds_of(10); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    open(seed, 500, widths[seed % 5], with_lines(seed % 3 == 0 ? 200 : 40, seed % 2 == 1));
    Indices bounds{0};
    while (bounds.size() < scaled(12)) {
      bounds.push_back(bounds.back() + random() % 4);
    }
    const Indices rows = random_indices(random, bounds.back(), 500);
    const bool takes_mean = seed % 4 < 2;

    std::vector<float> copies;
    std::vector<double> pooled;
    for (const std::uint64_t row : rows) {
      copies.insert(copies.end(), &values[row * columns], &values[row * columns] + columns);
    }
    for (std::size_t at = 0; at < (bounds.size() - 1) * columns; ++at) {
      const Range bag(bounds[at / columns], bounds[at / columns + 1]);
      double sum = 0;
      for (const std::size_t place : bag) {
        sum += copies[place * columns + at % columns];
      }
      pooled.push_back(takes_mean && !bag.empty() ? sum / static_cast<double>(bag.size()) : sum);
    }
    EXPECT_EQ(gather(rows), copies);
    EXPECT_EQ(pool(rows, bounds, takes_mean), pooled);
  }
}

TEST_F(GpuRowsTest, RowsThatDivideAWarpAtTheEndOfALineComeWhole) {
  // In words of 8 bytes, as Python gathers them.
  for (const std::uint64_t words : {25, 50, 100}) {
    SCOPED_TRACE(words);
    std::vector<std::uint64_t> table(300 * words);
    std::iota(table.begin(), table.end(), 1);
    std::string text = formats::make_npy_header("u8", {300, words});
    text.append(reinterpret_cast<const char*>(table.data()), 8 * table.size());
    Rig wide(device_for(words), folder.write("words.npy", text), with_lines(40));
    std::mt19937_64 random(words);
    const Indices rows = random_indices(random, scaled(20), 300);
    const DeviceBuffer<std::uint64_t> given(*wide.device, rows.size());
    const DeviceBuffer<std::uint64_t> found(*wide.device, rows.size() * words);
    given.write(0, rows);
    const gpu::RowsOf all(wide.array.view<std::uint64_t>(), 300);
    wide.cache.run_items(gpu::GatherRows<std::uint64_t>{all, given.data(), found.data()},
                         rows.size() * all.lanes);
    for (std::size_t at = 0; at < found.size(); ++at)
      ASSERT_EQ(found.get(at), table[rows[at / words] * words + at % words]) << at;
  }
}

TEST_F(GpuRowsTest, ARowThatManyWantIsReadOnce) {
  open(1, 64, 128, with_lines(200));
  const std::vector<float> found = gather({7, 9, 7, 7, 9, 7});
  EXPECT_EQ(found.back(), values[8 * 128 - 1]);
  EXPECT_EQ(rig->cache.counters().bytes_read, 2 * 512U);
}

TEST_F(GpuRowsTest, ARowOutOfRangeIsAnErrorEvenIfItsProductWraps) {
  open(1, 8, 4, with_lines(8));
  for (const std::uint64_t row : {std::uint64_t{8}, std::uint64_t{1} << 62}) {
    EXPECT_THAT(error_of<InputError>([&] { gather({1, row}); }),
                testing::HasSubstr("out of range"));
    EXPECT_THAT(error_of<InputError>([&] { pool({1, row}, {0, 2}, false); }),
                testing::HasSubstr("out of range"));
  }
  EXPECT_THAT(gather({1}), testing::ElementsAre(0.5, 0.625, 0.75, 0.875));
}

}  // namespace
}  // namespace oarlock::test
