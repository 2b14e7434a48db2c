// The tests' device as a workload's job finds it: behind a plugin, and perhaps with a fault.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <optional>

#include "devices.hpp"
#include "store/gpu/devices/plugin.hpp"

namespace oarlock::test {

/// The test's device, with a display's watchdog, broken kernels or a breakdown if the test says so.
class AlteredDevice final : public gpu::Device {
 public:
  static inline std::atomic<std::uint64_t> seed = 0;
  static inline bool has_watchdog = false;
  static inline bool skips_kernels = false;
  /// No kernel ends while this is set.
  static inline std::atomic<bool> hangs = false;
  static inline std::atomic<unsigned> open_devices = 0;

  /// The GPU with this ordinal answers so many calls after its self-test, and fails all later ones.
  static inline std::optional<unsigned> failing_ordinal;
  static inline std::uint64_t calls_before_failure = 0;
  /// How many calls that GPU has had.
  static inline std::uint64_t calls = 0;

  /// The items that kernels were launched with, on all GPUs.
  static inline std::atomic<std::uint64_t> items_launched = 0;

  explicit AlteredDevice(unsigned ordinal) : ordinal_(ordinal) { ++open_devices; }
  ~AlteredDevice() override {
    inner_.reset();
    --open_devices;
  }

  static void reset() {
    failing_ordinal.reset();
    seed = 0;
    has_watchdog = skips_kernels = false;
  }

  gpu::Problem describe(gpu::DeviceFacts& facts) noexcept override {
    const gpu::Problem problem = inner_->describe(facts);
    facts.has_watchdog |= has_watchdog;
    serves_job_ = true;
    return problem;
  }
  gpu::Problem allocate(std::size_t bytes, void*& memory) noexcept override {
    return has_failed() ? breakdown : inner_->allocate(bytes, memory);
  }
  void deallocate(void* memory) noexcept override { inner_->deallocate(memory); }
  gpu::Problem map(void* pages, std::size_t bytes, void*& seen_at) noexcept override {
    return inner_->map(pages, bytes, seen_at);
  }
  gpu::Problem map_registers(void* pages, std::size_t bytes, void*& seen_at) noexcept override {
    return inner_->map_registers(pages, bytes, seen_at);
  }
  gpu::Problem allocate_exported(std::size_t bytes, void*& memory,
                                 int& descriptor) noexcept override {
    return inner_->allocate_exported(bytes, memory, descriptor);
  }
  void unmap(void* pages) noexcept override { inner_->unmap(pages); }
  gpu::Problem copy(void* to, const void* from, std::size_t bytes) noexcept override {
    return has_failed() ? breakdown : inner_->copy(to, from, bytes);
  }
  gpu::Problem fill(void* memory, int byte, std::size_t bytes) noexcept override {
    return has_failed() ? breakdown : inner_->fill(memory, byte, bytes);
  }
  gpu::Problem launch(const char* type, const void* kernel,
                      const gpu::Items& items) noexcept override {
    items_launched += items.last - items.first;
    return skips_kernels ? nullptr : inner_->launch(type, kernel, items);
  }
  gpu::Problem wait() noexcept override {
    hangs.wait(true);
    const gpu::Problem problem = inner_->wait();
    return has_failed() ? breakdown : problem;
  }

 private:
  static constexpr gpu::Problem breakdown = "it has fallen off the bus";

  bool has_failed() const {
    return serves_job_ && ordinal_ == failing_ordinal && calls++ >= calls_before_failure;
  }

  unsigned ordinal_;
  /// The self-test has a device of its own, and never asks for its facts.
  bool serves_job_ = false;
  std::unique_ptr<gpu::Device> inner_{new_device(seed++)};
};

/// Calls `job`, which returns the device that it reports, with the GPU `ordinal` failing at
/// `points` of its calls, spread from the end of its self-test to the end of the job.
template <class Job>
void expect_fallbacks(unsigned ordinal, std::uint64_t points, const Job& job) {
  const auto run_failing_after = [&](std::uint64_t calls) {
    AlteredDevice::seed = AlteredDevice::calls = 0;
    AlteredDevice::failing_ordinal = ordinal;
    AlteredDevice::calls_before_failure = calls;
    return job();
  };
  ASSERT_NE(run_failing_after(UINT64_MAX), "cpu");
  // The last calls may only close the cache, which can fail without harm.
  const std::uint64_t needed = AlteredDevice::calls - 4;
  for (std::uint64_t point = 1; point <= points; ++point) {
    const std::uint64_t calls = (needed - 1) * point / points;
    SCOPED_TRACE(testing::Message() << "GPU " << ordinal << " fails after " << calls << " calls");
    EXPECT_EQ(run_failing_after(calls), "cpu");
  }
  AlteredDevice::reset();
}

/// Shows the one device as that many GPUs.
template <unsigned Count>
const store::GpuPlugin& gpus() {
  static const store::GpuPlugin plugin{
      "",
      [](unsigned& count) noexcept -> gpu::Problem {
        count = Count;
        return nullptr;
      },
      [](unsigned ordinal, std::uint64_t& identity) noexcept -> gpu::Problem {
        identity = ordinal;
        return nullptr;
      },
      [](unsigned ordinal) noexcept -> gpu::Device* {
        return new (std::nothrow) AlteredDevice(ordinal);
      }};
  return plugin;
}

}  // namespace oarlock::test
