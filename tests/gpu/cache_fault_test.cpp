// Each fault of the cache in GPU memory reaches the host with its cause, and loses no write.
#include <sys/resource.h>

#include <csignal>

#include "base/stopwatch.hpp"
#include "device_test.hpp"
#include "model_controller.hpp"
#include "oarlock/detail/gpu/untyped.hpp"
#include "rig.hpp"

namespace oarlock::test {
namespace {

using testing::HasSubstr;

class GpuCacheFaultTest : public DeviceTest {
 protected:
  Controls controls;
};

TEST_F(GpuCacheFaultTest, AFaultInAnotherCacheLosesNoWrite) {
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

TEST_F(GpuCacheFaultTest, AReadErrorEndsTheKernelAndTheCacheWorksAfterwards) {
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

TEST_F(GpuCacheFaultTest, ATruncatedFileIsAnError) {
  const auto path = write_numbered(folder, 4096);
  Rig rig(device_for(6), path, with_lines(8));
  std::filesystem::resize_file(path, 8192);
  EXPECT_THAT(error_of<InputError>([&] { rig.gather({4000}); }), HasSubstr("is truncated"));
}

TEST_F(GpuCacheFaultTest, AFailedWriteBackKeepsTheLinesForTheNextFlush) {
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

TEST_F(GpuCacheFaultTest, AWriteThatTheSystemRefusesNamesTheCause) {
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

TEST_F(GpuCacheFaultTest, SilentStorageMeetsTheDeadline) {
  for (const bool relaunch : {false, true}) {
    GpuCacheOptions options = with_lines(8, relaunch);
    options.deadline_seconds = 0.05;
    controls.is_stalled = true;
    Rig rig(device_for(9), write_numbered(folder, 4096), options, {model_controller(controls, 9)});
    EXPECT_THAT(error_of([&] { rig.gather(first_indices(256, 16)); }),
                HasSubstr("storage answered nothing for 50 ms"));
  }
}

TEST_F(GpuCacheFaultTest, ReadsThatHangDoNotHangTheCacheAndItGoesOnOnceTheyEnd) {
  GpuCacheOptions options = with_lines(8);
  options.deadline_seconds = 0.2;
  faults.unawaited_ends = 0;
  Rig rig(device_for(15), write_numbered(folder, 4096), options,
          {store::host_threads(1, faulty_queues(faults))});
  EXPECT_THAT(error_of([&] { rig.gather({5}); }), HasSubstr("storage answered nothing"));
  EXPECT_THAT(error_of([&] { rig.gather({5}); }), HasSubstr("still not answered"));
  faults.unawaited_ends = 100;
  Indices found;
  for (const Stopwatch waited; found.empty() && waited.seconds() < 20;) {
    try {
      found = rig.gather({5});
    } catch (const Error&) {
      std::this_thread::yield();
    }
  }
  EXPECT_EQ(found, values_at({5}));

#ifndef __SANITIZE_ADDRESS__
  // It closes by leaking what the read may yet write to.
  faults.unawaited_ends = 0;
  EXPECT_THAT(error_of([&] { rig.gather({4000}); }), HasSubstr("storage answered nothing"));
#endif
}

TEST_F(GpuCacheFaultTest, ABadIndexOrWriteEndsTheKernelAndLosesNoEarlierWrite) {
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

TEST_F(GpuCacheFaultTest, RelaunchModeRefusesWorkThatCannotFit) {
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

TEST_F(GpuCacheFaultTest, WhatCannotWorkIsRefusedAtOnce) {
  const auto path = write_numbered(folder, 100);
  const auto cache_error = [&](const GpuCacheOptions& options) {
    return error_of<InputError>([&] { const gpu::UntypedCache cache(device_for(13), options); });
  };
  EXPECT_THAT(cache_error({.line_bytes = 1000}), HasSubstr("not a power of two"));
  EXPECT_THAT(cache_error({.memory_bytes = 8192}), HasSubstr("fewer than two lines"));
  EXPECT_THAT(cache_error({.deadline_seconds = 0}), HasSubstr("deadline"));

  const gpu::UntypedCache cache(device_for(13), {.memory_bytes = mebibyte});
  const auto open_error = [&](const std::filesystem::path& file, const char* type) {
    return error_of<InputError>([&] { const gpu::UntypedGpuArray array(file, type, cache, true); });
  };
  EXPECT_THAT(open_error(path, "f4"), HasSubstr("type u8, not f4"));
  EXPECT_THAT(open_error(write_numbered(folder, 9, 1, 130, "odd.npy"), "u8"),
              HasSubstr("not aligned"));
  const gpu::UntypedGpuArray writer(path, "u8", cache, true);
  EXPECT_THAT(open_error(path, "u8"), HasSubstr("already open for writing"));
}

}  // namespace
}  // namespace oarlock::test
