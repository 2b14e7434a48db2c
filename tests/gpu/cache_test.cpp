// The queues and the cache in GPU memory, against real files and both consumers.
#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "../store/numbered_file.hpp"
#include "device_test.hpp"
#include "model_controller.hpp"
#include "oarlock/detail/gpu/untyped.hpp"
#include "oarlock/detail/untyped_array.hpp"
#include "oarlock/stripes.hpp"
#include "store/gpu/device_cache.hpp"

namespace oarlock::test {
namespace {

using store::DeviceBuffer;
using testing::HasSubstr;
using Indices = std::vector<std::uint64_t>;

/// About that many lines of 512 bytes.
GpuCacheOptions with_lines(std::uint64_t lines, bool relaunch = false) {
  return {.memory_bytes = lines * 640 + 1200, .line_bytes = 512, .relaunch = relaunch};
}

Indices random_indices(std::mt19937_64& random, std::uint64_t count, std::uint64_t size) {
  Indices indices(count);
  for (std::uint64_t at = 0; at < count; ++at) {
    // Runs of neighbours among the strays.
    indices[at] = (at > 0 && random() % 2 == 0 ? indices[at - 1] + 1 : random()) % size;
  }
  return indices;
}

Indices first_indices(std::uint64_t count, std::uint64_t step = 1) {
  Indices indices(count);
  std::ranges::generate(indices,
                        [step, next = std::uint64_t{0}]() mutable { return next++ * step; });
  return indices;
}

Indices values_at(Indices indices) {
  std::ranges::transform(indices, indices.begin(), value_at);
  return indices;
}

Indices stored_numbers(const std::filesystem::path& path) {
  const store::ArrayFile file(path);
  Indices values(file.header().elements);
  file.file().read_at(file.offset_of(0), std::as_writable_bytes(std::span(values)));
  return values;
}

/// A cache with one array on it.
struct Rig {
  Rig(std::shared_ptr<gpu::Device> opened, const std::filesystem::path& path,
      const GpuCacheOptions& options, const store::Plumbing& plumbing = {}, bool writable = false)
      : device(std::move(opened)),
        cache(device, options, plumbing),
        array(cache, store::Volume::open(path, writable)) {}

  /// Runs `make(indices, results)` over `count` items, and returns the results.
  template <class Make>
  Indices run(const Indices& indices, std::uint64_t count, const Make& make) {
    const DeviceBuffer<std::uint64_t> given(*device, indices.size());
    const DeviceBuffer<std::uint64_t> found(*device, count);
    given.write(0, indices);
    cache.run_items(make(given.data(), found.data()), count);
    Indices results(count);
    found.read(0, std::span(results));
    return results;
  }

  Indices gather(const Indices& indices) {
    return run(indices, indices.size(), [&](auto* given, auto* found) {
      return Gather{array.view<std::uint64_t>(), given, found};
    });
  }

  template <class T = std::uint64_t>
  void increase(const Indices& indices) {
    run(indices, indices.size(),
        [&](auto* given, auto*) { return Increase<T>{array.view<T>(), given}; });
  }

  std::shared_ptr<gpu::Device> device;
  store::DeviceCache cache;
  store::DeviceArray array;
};

class GpuCacheTest : public DeviceTest {
 protected:
  /// Tiny caches and rings, either consumer, either mode, and reads that come short and out of
  /// order.
  std::pair<GpuCacheOptions, store::Plumbing> random_setting(std::mt19937_64& random) {
    GpuCacheOptions options =
        with_lines(std::array{2, 3, 8, 40, 200}[random() % 5], random() % 4 == 0);
    if (device_is_real) options.memory_bytes *= 1 + random() % 8;
    if (random() % 3 == 0) options.host_memory_bytes = (2 + random() % 30) * 600;
    store::Plumbing plumbing{.shape = gpu::QueueShape{static_cast<std::uint32_t>(1 + random() % 3),
                                                      2U << random() % 3, 2U << random() % 3}};
    faults.short_reads = 20;
    const auto threads = static_cast<unsigned>(1 + random() % 2);
    const auto consumer = random() % 4;
    plumbing.open_consumer = consumer == 0   ? model_controller(controls, random())
                             : consumer == 1 ? store::host_threads(threads, faulty_queues(faults))
                             : consumer == 2 ? store::host_threads(threads, store::open_pread_queue)
                                             : store::host_threads(threads);
    return {options, plumbing};
  }

  template <class T>
  void check_increases(std::uint64_t seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937_64 random(seed);
    const std::uint64_t words = 1 + random() % scaled(1500);
    const auto path = write_numbered(folder, words, 1, std::array{128, 4096, 4160}[random() % 3]);
    std::string expected = read_text(path);
    std::vector<T> values(words * 8 / sizeof(T));
    char* const data = expected.data() + expected.size() - words * 8;
    const std::string type = fmt::format("<u{}", sizeof(T));
    expected.replace(expected.find("<u8"), 3, type);
    const std::string shape = fmt::format("({}, 1), }}", words);
    const std::string new_shape = fmt::format("({},), }}  ", values.size());
    expected.replace(expected.find(shape), new_shape.size(), new_shape);
    folder.write("numbered.npy", expected);
    std::memcpy(values.data(), data, words * 8);

    const auto [options, plumbing] = random_setting(random);
    Rig rig(device_for(seed), path, options, plumbing, true);
    for (int round = 0; round < 2; ++round) {
      Indices indices = random_indices(random, scaled(300), values.size());
      std::set<std::uint64_t> seen;
      std::erase_if(indices, [&](std::uint64_t index) { return !seen.insert(index).second; });
      rig.increase<T>(indices);
      for (std::uint64_t item = 0; item < indices.size(); ++item) {
        values[indices[item]] += static_cast<T>(item + 1);
      }
    }
    rig.array.flush();
    std::memcpy(data, values.data(), words * 8);
    EXPECT_TRUE(read_text(path) == expected);
  }

  Controls controls;
};

TEST_F(GpuCacheTest, RandomReadsGiveTheFilesValues) {
  for (std::uint64_t seed = 0; seed < seeds_of(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937_64 random(seed);
    const std::uint64_t size = 1 + random() % scaled(3000);
    const auto path = write_numbered(folder, size, 1, std::array{128, 4096, 4160}[random() % 3]);
    const auto [options, plumbing] = random_setting(random);
    const Indices indices = random_indices(random, 1 + random() % scaled(500), size);
    EXPECT_EQ(Rig(device_for(seed), path, options, plumbing).gather(indices), values_at(indices));
  }
}

TEST_F(GpuCacheTest, NoWriteIsLostOrDoneTwiceAndNoOtherByteChanges) {
  for (std::uint64_t seed = 0; seed < seeds_of(32) && !HasFailure(); seed += 4) {
    check_increases<std::uint8_t>(seed);
    check_increases<std::uint16_t>(seed + 1);
    check_increases<std::uint32_t>(seed + 2);
    check_increases<std::uint64_t>(seed + 3);
  }
}

TEST_F(GpuCacheTest, CursorsThatPinEveryLineNeitherBlockOthersNorLoseTheirLines) {
  const auto path = write_numbered(folder, 4096);
  for (std::uint64_t seed = 0; seed < seeds_of(12) && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    const bool relaunch = seed % 4 == 3;
    Rig rig(device_for(seed), path, with_lines(relaunch ? 6 : 2 + 10 * (seed % 4), relaunch));
    const Indices indices = random_indices(random, 4 * scaled(100), 4096);
    Indices expected(indices.size() / 4);
    for (std::uint64_t at = 0; at < indices.size(); ++at) {
      expected[at / 4] += (at % 4 == 3 ? 1 : 2) * value_at(indices[at]);
    }
    const auto hoard = [&](auto* given, auto* found) {
      return Hoard{rig.array.view<std::uint64_t>(), given, found};
    };
    EXPECT_EQ(rig.run(indices, expected.size(), hoard), expected) << "seed " << seed;
  }
}

TEST_F(GpuCacheTest, TheRingsKeepTheRulesWhenTheyWrapFillAndCompleteOutOfOrder) {
  const auto path = write_numbered(folder, 1 << 16);
  // Which of these a run meets depends on the threads' timing.
  const auto has_seen_all = [&] {
    return controls.laps > 10 && controls.full_submission_rings > 0 &&
           controls.full_completion_rings > 0 && controls.overtakings > 0 && controls.batches > 0;
  };
  for (std::uint64_t seed = 0; seed < 4 || (seed < 200 && !has_seen_all()); ++seed) {
    std::mt19937_64 random(seed);
    const Indices indices = random_indices(random, scaled(300), 1 << 16);
    Rig rig(
        device_for(seed), path, with_lines(200),
        {.open_consumer = model_controller(controls, seed), .shape = gpu::QueueShape{1, 4, 16}});
    ASSERT_EQ(rig.gather(indices), values_at(indices));
  }
  EXPECT_TRUE(has_seen_all());
}

TEST_F(GpuCacheTest, ALineIsReadOnceHoweverManyWantItAndThenHits) {
  const std::uint64_t lines = scaled(40);
  for (const bool relaunch : {false, true}) {
    Rig rig(device_for(1), write_numbered(folder, lines * 64), with_lines(2 * lines, relaunch));
    const Indices indices = first_indices(lines * 16, 4);
    EXPECT_EQ(rig.gather(indices), values_at(indices));
    EXPECT_EQ(rig.gather(indices), values_at(indices));
    EXPECT_EQ(rig.cache.counters().misses, lines);
    EXPECT_EQ(rig.cache.counters().bytes_read, lines * 512);
  }
}

TEST_F(GpuCacheTest, CursorsLeaveNoPinsBehind) {
  Rig rig(device_for(2), write_numbered(folder, 64 * 128), with_lines(20));
  std::mt19937_64 random(2);
  rig.gather(random_indices(random, scaled(400), 64 * 100));
  // With stale pins, these lines would take turns in the one spare slot.
  const Indices few = {64 * 101, 64 * 102, 64 * 103, 64 * 104};
  for (int round = 0; round < 3; ++round) {
    rig.gather(few);
  }
  const std::uint64_t misses = rig.cache.counters().misses;
  rig.gather(few);
  EXPECT_EQ(rig.cache.counters().misses, misses);
}

TEST_F(GpuCacheTest, TheSecondTierSparesReadsAndFollowsWrites) {
  const std::uint64_t lines = scaled(60);
  const auto path = write_numbered(folder, lines * 64);
  GpuCacheOptions options = with_lines(4);
  options.host_memory_bytes = 2 * lines * 512;
  Rig rig(device_for(3), path, options, {}, true);
  const Indices indices = first_indices(lines, 64);
  rig.increase(indices);
  Indices expected = values_at(indices);
  for (std::uint64_t item = 0; item < lines; ++item) {
    expected[item] += item + 1;
  }
  EXPECT_EQ(rig.gather(indices), expected);
  EXPECT_EQ(rig.cache.counters().bytes_read, lines * 512);
  EXPECT_EQ(rig.cache.counters().host_hits, rig.cache.counters().misses - lines);
}

TEST_F(GpuCacheTest, AScanVisitsEachOfItsElementsOnce) {
  const auto path = write_numbered(folder, 1000, 1, 128);
  for (const std::uint32_t step : {1, 32, 100}) {
    Rig rig(device_for(step), path, with_lines(step == 32 ? 2 : 40));
    Indices expected(step);
    for (std::uint64_t index = 0; index < 1000; ++index) {
      expected[index % step] += value_at(index) ^ index;
    }
    const auto sum = [&](auto*, auto* sums) {
      return SumEveryNth{rig.array.view<std::uint64_t>(), step, sums};
    };
    EXPECT_EQ(rig.run({}, step, sum), expected);
  }
}

TEST_F(GpuCacheTest, LanesOfOneWarpMayUseDifferentCaches) {
  Rig even(device_for(4), write_numbered(folder, 500), with_lines(4));
  detail::UntypedArray::create_file(folder / "zeros.npy", "u8", {500});
  Rig odd(even.device, folder / "zeros.npy", with_lines(4));
  const Indices found = even.run({}, 500, [&](auto*, auto* into) {
    return Alternate{even.array.view<std::uint64_t>(), odd.array.view<std::uint64_t>(), into};
  });
  for (std::uint64_t item = 0; item < 500; ++item) {
    ASSERT_EQ(found[item], item % 2 == 0 ? value_at(item) : 0);
  }
}

TEST_F(GpuCacheTest, AFaultInAnotherCacheLosesNoWrite) {
  const auto path = write_numbered(folder, 100);
  Rig writer(device_for(14), path, with_lines(8), {}, true);
  Rig reader(writer.device, write_numbered(folder, 9, 1, 128, "short.npy"), with_lines(8));
  writer.cache.run_items(
      WriteThenRead{writer.array.view<std::uint64_t>(), reader.array.view<std::uint64_t>(), 9}, 1);
  writer.array.flush();
  EXPECT_EQ(stored_numbers(path)[0], 7U);
  EXPECT_THAT(error_of<InputError>([&] { reader.gather({0}); }),
              HasSubstr("index 9 is out of range"));
}

TEST_F(GpuCacheTest, AReadErrorEndsTheKernelAndTheCacheWorksAfterwards) {
  const auto path = write_numbered(folder, 4096);
  for (const bool relaunch : {false, true}) {
    Rig rig(device_for(5), path, with_lines(8, relaunch),
            {store::host_threads(1, faulty_queues(faults))});
    const Indices indices = first_indices(256, 16);
    faults.errors = 100;
    EXPECT_THAT(error_of([&] { rig.gather(indices); }),
                testing::AllOf(HasSubstr("numbered.npy"), HasSubstr("Input/output error")));
    faults.errors = 0;
    EXPECT_EQ(rig.gather(indices), values_at(indices));
  }
}

TEST_F(GpuCacheTest, ATruncatedFileIsAnError) {
  const auto path = write_numbered(folder, 4096);
  Rig rig(device_for(6), path, with_lines(8));
  std::filesystem::resize_file(path, 8192);
  EXPECT_THAT(error_of<InputError>([&] { rig.gather({4000}); }), HasSubstr("is truncated"));
}

TEST_F(GpuCacheTest, AFailedWriteBackKeepsTheLinesForTheNextFlush) {
  const auto path = write_numbered(folder, 1024);
  Rig rig(device_for(7), path, with_lines(40), {model_controller(controls, 7)}, true);
  rig.increase(first_indices(1024));
  controls.status = 0x280;
  EXPECT_THAT(error_of([&] { rig.array.flush(); }),
              HasSubstr("numbered.npy failed with status 0x280"));
  controls.status = 0;
  rig.array.flush();
  const Indices values = stored_numbers(path);
  for (std::uint64_t index = 0; index < 1024; ++index) {
    ASSERT_EQ(values[index], value_at(index) + index + 1);
  }
}

TEST_F(GpuCacheTest, AWriteThatTheSystemRefusesNamesTheCause) {
  const auto path = write_numbered(folder, 4096);
  const auto is_refused = [&] {
    Rig rig(device_for(8), path, with_lines(8), {}, true);
    rig.increase({4000});
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit low{8192, limit.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &low);
    std::string error = error_of([&] { rig.array.flush(); });
    setrlimit(RLIMIT_FSIZE, &limit);
    return error;
  };
  EXPECT_THAT(is_refused(), HasSubstr("numbered.npy: File too large"));
  EXPECT_EQ(stored_numbers(path)[4000], value_at(4000) + 1) << "closing writes it";
}

TEST_F(GpuCacheTest, SilentStorageMeetsTheDeadline) {
  for (const bool relaunch : {false, true}) {
    GpuCacheOptions options = with_lines(8, relaunch);
    options.deadline_seconds = 0.05;
    controls.is_stalled = true;
    Rig rig(device_for(9), write_numbered(folder, 4096), options, {model_controller(controls, 9)});
    EXPECT_THAT(error_of([&] { rig.gather(first_indices(256, 16)); }),
                HasSubstr("storage answered nothing for 50 ms"));
  }
}

TEST_F(GpuCacheTest, ABadIndexOrWriteEndsTheKernelAndLosesNoEarlierWrite) {
  const auto path = write_numbered(folder, 100);
  EXPECT_THAT(
      error_of<InputError>([&] { Rig(device_for(10), path, with_lines(8)).increase({1, 2}); }),
      HasSubstr("numbered.npy, which is read-only"));
  {
    Rig rig(device_for(10), path, with_lines(8), {}, true);
    rig.increase({99});
    EXPECT_THAT(error_of<InputError>([&] { rig.gather({98, 99, 100, 5}); }),
                HasSubstr("index 100 is out of range"));
  }
  EXPECT_EQ(stored_numbers(path)[99], value_at(99) + 1);
}

TEST_F(GpuCacheTest, RelaunchModeRefusesWorkThatCannotFit) {
  Rig rig(device_for(11), write_numbered(folder, 4096), with_lines(2, true));
  const auto hoard = [&](auto* given, auto* found) {
    return Hoard{rig.array.view<std::uint64_t>(), given, found};
  };
  EXPECT_THAT(error_of<InputError>([&] { rig.run(first_indices(4, 64), 1, hoard); }),
              HasSubstr("the lines of item 0 do not fit"));

  const DeviceBuffer<std::uint64_t> sums(*rig.device, 1);
  const auto sum_every = [&](std::uint32_t step) {
    rig.cache.run([&] {
      store::launch(*rig.device, SumEveryNth{rig.array.view<std::uint64_t>(), step, sums.data()},
                    {.last = 1});
    });
    return sums.get();
  };
  EXPECT_THAT(error_of<InputError>([&] { sum_every(64); }), HasSubstr("use for_each()"));
  EXPECT_EQ(sum_every(4000), value_at(0) + (value_at(4000) ^ 4000));
}

TEST_F(GpuCacheTest, AStripedArrayReadsAndWritesAsOne) {
  const auto source = write_numbered(folder, 1001, 3, 128);
  stripe_array(source, folder / "wide.stripes", {folder.path(), folder.path(), folder.path()},
               4096);
  {
    Rig rig(device_for(12), folder / "wide.stripes", with_lines(40), {}, true);
    EXPECT_EQ(rig.array.volume().header().shape, (Indices{1001, 3}));
    rig.increase(first_indices(1001, 3));
  }
  join_stripes(folder / "wide.stripes", folder / "joined.npy");
  const Indices values = stored_numbers(folder / "joined.npy");
  ASSERT_EQ(values.size(), 3003U);
  for (std::uint64_t index = 0; index < values.size(); ++index) {
    ASSERT_EQ(values[index], value_at(index) + (index % 3 == 0 ? index / 3 + 1 : 0));
  }
}

TEST_F(GpuCacheTest, WhatCannotWorkIsRefusedAtOnce) {
  const auto path = write_numbered(folder, 100);
  const auto cache_error = [&](const GpuCacheOptions& options) {
    return error_of<InputError>([&] { const gpu::UntypedCache cache(device_for(13), options); });
  };
  EXPECT_THAT(cache_error({.line_bytes = 1000}), HasSubstr("not a power of two"));
  EXPECT_THAT(cache_error({.memory_bytes = 8192}), HasSubstr("fewer than two lines"));
  EXPECT_THAT(cache_error({.deadline_seconds = 0}), HasSubstr("deadline"));

  const gpu::UntypedCache cache(device_for(13), {.memory_bytes = mebibyte});
  const auto open_error = [&](const std::filesystem::path& file, const char* type) {
    return error_of<InputError>([&] { const gpu::UntypedArray array(file, type, cache, true); });
  };
  EXPECT_THAT(open_error(path, "f4"), HasSubstr("type u8, not f4"));
  EXPECT_THAT(open_error(write_numbered(folder, 9, 1, 130, "odd.npy"), "u8"),
              HasSubstr("not aligned"));
  const gpu::UntypedArray writer(path, "u8", cache, true);
  EXPECT_THAT(open_error(path, "u8"), HasSubstr("already open for writing"));
}

}  // namespace
}  // namespace oarlock::test
