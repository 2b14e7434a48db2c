// Turns a job's options into a share of the host, or into a job for the launcher.
#include "driver/job/job_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files/output_file.hpp"
#include "launch/files/files.hpp"

namespace oarlock::driver {

Console JobOptions::console(unsigned rank) const {
  if (!in_process) return Console::standard_error(quiet || rank != 0);
  return Console(quiet ? Console::Listener{.poll = in_process->poll} : *in_process);
}

machine::Share JobOptions::share(unsigned ranks_on_host) const {
  return machine::share_of_host(
      {.ranks_on_host = ranks_on_host, .threads = threads, .memory_bytes = memory_bytes});
}

machine::Share JobOptions::whole_share() const {
  machine::ShareRequest request{.memory_bytes = memory_bytes};
  if (threads) request.threads = std::min(*threads * ranks.value_or(1), most_threads);
  return machine::share_of_host(request);
}

void JobOptions::check_files(std::vector<std::optional<std::string>> outputs,
                             std::vector<std::optional<std::string>> inputs, bool force) const {
  outputs.push_back(record);
  inputs.insert(inputs.end(), {placement.fabric, placement.traffic});
  check_apart(outputs, inputs, force);
}

launch::Job JobOptions::job() const {
  launch::Job job = launched;
  job.resources.ranks = static_cast<unsigned>(ranks.value_or(1));
  job.resources.threads = threads;
  job.placement = placement.request(job.resources.ranks);
  job.resources.memory_bytes = memory_bytes;
  if (gpu.device == store::DeviceChoice::gpu && !job.resources.gpus) job.resources.gpus = 1;
  return job;
}

store::GpuRequest JobOptions::gpu_request() const {
  return {gpu.device, gpu.memory_bytes, launched.resources.gpus};
}

std::vector<std::string> JobOptions::device_words() const {
  // A worker's GPUs may be visible although the scheduler has given them to another job.
  const bool has_none = launched.resources.gpus.value_or(launched.on == "local" ? 1 : 0) == 0;
  const auto device = gpu.device == store::DeviceChoice::automatic && has_none
                          ? store::DeviceChoice::cpu
                          : gpu.device;
  std::vector<std::string> words{
      fmt::format("--device={}", device_names[static_cast<std::size_t>(device)])};
  if (gpu.memory_bytes) words.push_back(fmt::format("--gpu-memory={}", *gpu.memory_bytes));
  if (device == store::DeviceChoice::automatic && launched.resources.gpus) {
    words.push_back(fmt::format("--gpus={}", *launched.resources.gpus));
  }
  return words;
}

void refuse_uris(const std::vector<std::string>& locations) {
  for (const std::string& location : locations) {
    if (!launch::is_uri(location)) continue;
    throw_input_error(
        "{} is a URI, and this command takes only local paths; give a path on this machine, and "
        "copy the data to or from it",
        printable(location));
  }
}

}  // namespace oarlock::driver
