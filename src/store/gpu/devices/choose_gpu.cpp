// Ranks that see the same GPUs take them in order. This needs no help from a launcher, and so also
// serves under a plain mpirun.
#include "store/gpu/devices/choose_gpu.hpp"

#include "base/function_ref.hpp"
#include "base/text/units.hpp"
#include "store/gpu/device_memory.hpp"
#include "store/gpu/devices/self_test.hpp"

namespace oarlock::store {
namespace {

constexpr std::uint64_t least_gpu_cache_bytes = 16 * kibibyte;

std::vector<std::uint64_t> identities_of(const GpuPlugin& plugin) {
  unsigned count = 0;
  if (const gpu::Problem problem = plugin.count(count)) throw InputError(problem);
  if (count == 0) throw InputError("no GPU is visible");
  std::vector<std::uint64_t> identities(count);
  for (unsigned ordinal = 0; ordinal < count; ++ordinal) {
    check_gpu(plugin.identify(ordinal, identities[ordinal]), "identify");
  }
  return identities;
}

/// Collective: every rank's `text`.
std::vector<std::string> texts_of_all(const GpuPeers& peers, const std::string& text) {
  const std::vector<char> joined = peers.all_gather(text + '\0');
  std::vector<std::string> texts;
  for (std::size_t at = 0; at < joined.size(); at += texts.back().size() + 1) {
    texts.emplace_back(&joined[at]);
  }
  return texts;
}

/// Collective: how many earlier ranks have the same `value`.
std::size_t earlier_equals(const GpuPeers& peers, std::uint64_t value) {
  const std::vector<std::string> values = texts_of_all(peers, std::to_string(value));
  return std::ranges::count(std::span(values).first(peers.rank), values[peers.rank]);
}

/// Collective. If `step` fails on any rank, all throw the reason of the first.
void on_all_ranks(const GpuPeers& peers, FunctionRef<void()> step) {
  std::string reason;
  try {
    step();
  } catch (const std::exception& error) {
    reason = error.what();
  }
  reason = peers.first_reason(reason);
  if (!reason.empty()) throw InputError(reason);
}

ChosenGpu open_gpu(const GpuPlugin& plugin, unsigned ordinal, const GpuRequest& request,
                   std::uint64_t state_bytes) {
  const std::shared_ptr<gpu::Device> device(plugin.open(ordinal));
  if (!device) throw std::bad_alloc();
  const gpu::DeviceFacts facts = facts_of(*device);
  const std::uint64_t usable_bytes = facts.free_bytes / 10 * 9;
  const ChosenGpu chosen{device, facts.name,
                         std::min(request.memory_bytes.value_or(usable_bytes), usable_bytes),
                         facts.has_watchdog, request.device == DeviceChoice::gpu};
  if (const std::uint64_t least = state_bytes + least_gpu_cache_bytes;
      chosen.memory_bytes < least) {
    throw_input_error(
        "the job keeps {} on the GPU, and {}", format_size(least),
        least <= usable_bytes
            ? "--gpu-memory is less; pass " + format_size_flag(least) + " or more"
            : fmt::format("{} has {} to spare", chosen.name, format_size(usable_bytes)));
  }
  try {
    test_gpu(plugin, ordinal, chosen.relaunches);
  } catch (const Error& error) {
    throw_error("{} failed the self-test: {}", chosen.name, error.what());
  }
  return chosen;
}

}  // namespace

std::string GpuPeers::first_reason(const std::string& reason) const {
  const std::vector<std::string> reasons = texts_of_all(*this, reason);
  for (std::size_t other = 0; other < reasons.size(); ++other) {
    if (reasons[other].empty()) continue;
    return reasons.size() > 1 ? fmt::format("rank {}: {}", other, reasons[other]) : reason;
  }
  return {};
}

void require_a_gpu() {
  try {
    identities_of(load_gpu_plugin());
  } catch (const Error& error) {
    throw_input_error("no usable GPU: {}", error.what());
  }
}

ChosenGpu choose_gpu(const GpuRequest& request, const GpuNeeds& use, const GpuPeers& peers,
                     const GpuLoader& load_gpus, Console& console) {
  const bool is_required = request.device == DeviceChoice::gpu;
  const bool is_offered = request.count ? *request.count > 0 : request.memory_bytes.has_value();
  if (request.device == DeviceChoice::cpu || (!is_required && !is_offered)) return {};

  const GpuPlugin* plugin = nullptr;
  std::vector<std::uint64_t> visible;
  ChosenGpu chosen;
  try {
    on_all_ranks(peers, [&] { visible = identities_of(*(plugin = &load_gpus())); });
    const std::size_t ordinal = earlier_equals(peers, visible.front()) % visible.size();
    const bool is_taken = earlier_equals(peers, visible[ordinal]) > 0;
    on_all_ranks(peers, [&] {
      if (is_taken)
        throw InputError("another rank has its GPU; run as many ranks as there are GPUs");
      if (!use.obstacle.empty()) throw InputError(use.obstacle);
    });
    on_all_ranks(peers, [&] {
      chosen = open_gpu(*plugin, static_cast<unsigned>(ordinal), request, use.state_bytes);
    });
    return chosen;
  } catch (const InputError& error) {
    if (is_required) throw_input_error("no usable GPU: {}", error.what());
    console.note(fmt::format("using the CPU: {}", error.what()));
    return {};
  }
}

}  // namespace oarlock::store
