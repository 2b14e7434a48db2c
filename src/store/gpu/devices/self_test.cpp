// The trial has a thread and a device of its own. No CUDA call can be interrupted, and freeing
// memory waits for every kernel, so a kernel that never ends can only be left behind with all that
// it uses.
#include "store/gpu/devices/self_test.hpp"

#include <sys/mman.h>

#include <future>
#include <numeric>
#include <thread>

#include "store/gpu/device_cache.hpp"

namespace oarlock::store {
namespace {

void run_trial(const GpuPlugin& plugin, unsigned ordinal, bool relaunch) {
  const std::shared_ptr<gpu::Device> device(plugin.open(ordinal));
  if (!device) throw std::bad_alloc();
  std::vector<std::uint64_t> values(2048);
  std::iota(values.begin(), values.end(), 1);
  const File file(memfd_create("oarlock-self-test", MFD_CLOEXEC), "the self-test's file");
  if (!file) throw_system_error("create", file.name());
  file.write(bytes_of(formats::make_npy_header("u8", {values.size()})));
  file.write(std::as_bytes(std::span(values)));

  DeviceCache cache(device,
                    {.memory_bytes = 12 * kibibyte,
                     .line_bytes = 512,
                     .relaunch = relaunch,
                     .deadline_seconds = 10},
                    {.shape = gpu::QueueShape{.rings = 2, .slots = 4, .ids = 8}});
  DeviceArray array(cache, Volume::open(fmt::format("/proc/self/fd/{}", file.descriptor()), true));
  try {
    cache.run_items(Complement{array.view<std::uint64_t>()}, values.size());
    array.flush();
  } catch (const Error&) {
    // Or the user would be warned of lost writes to a file that is not theirs.
    array.abandon_writes();
    throw;
  }

  file.read_at(formats::padded_npy_header_bytes, std::as_writable_bytes(std::span(values)));
  for (std::uint64_t index = 0; index < values.size(); ++index) {
    if (values[index] != ~(index + 1)) throw_error("element {} came out wrong", index);
  }
}

}  // namespace

void test_gpu(const GpuPlugin& plugin, unsigned ordinal, bool relaunch, double limit_seconds) {
  std::packaged_task<void()> trial(
      [plugin, ordinal, relaunch] { run_trial(plugin, ordinal, relaunch); });
  std::future<void> outcome = trial.get_future();
  std::thread thread(std::move(trial));
  if (outcome.wait_for(std::chrono::duration<double>(limit_seconds)) != std::future_status::ready) {
    thread.detach();
    throw_error("it had not ended after {}", format_seconds(limit_seconds));
  }
  thread.join();
  outcome.get();
}

}  // namespace oarlock::store
