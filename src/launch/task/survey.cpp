// Reads the scheduler's variables: Slurm's own, and those that TaskRunner.java sets from Spark's.
#include "launch/task/survey.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/files/file.hpp"
#include "base/text/text.hpp"
#include "launch/files/files.hpp"
#include "launch/program/classify.hpp"
#include "machine/fields.hpp"
#include "machine/hardware/binding.hpp"
#include "machine/limits/conflicts.hpp"
#include "machine/limits/limits.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

std::string namespace_of(const char* kind) {
  std::error_code ignored;
  return fs::read_symlink(fs::path("/proc/self/ns") / kind, ignored);
}

void find_gpus(Hello& hello, const Job& job, const machine::System& system,
               const machine::Nvml& nvml) {
  std::string_view list = system.variable("OARLOCK_TASK_GPUS");
  hello.gpus_are_granted = are_gpus_granted(job, system);
  const auto chosen = job.environment.find("CUDA_VISIBLE_DEVICES");
  if (!hello.gpus_are_granted && chosen != job.environment.end()) {
    list = chosen->second;
  } else if (list.empty() && system.environment.contains("CUDA_VISIBLE_DEVICES")) {
    list = system.variable("CUDA_VISIBLE_DEVICES");
  } else if (list.empty()) {
    hello.gpus = nvml.usable();
  }
  for (const std::string_view address : split(list, ',')) {
    // CUDA ignores everything from an invalid number on.
    if (address.starts_with('-')) break;
    hello.gpus.push_back(nvml.identify(std::string(trim(address))));
  }
}

}  // namespace

bool are_gpus_granted(const Job& job, const machine::System& system) {
  return !system.variable("OARLOCK_TASK_GPUS").empty() || job.backend() == Backend::slurm;
}

Folders choose_folders(const machine::System& system, const std::string& scratch_parent) {
  fs::path scratch = system.variable("OARLOCK_TASK_SCRATCH");
  if (scratch.empty()) {
    fs::path parent = scratch_parent;
    for (const std::string_view other : {system.variable("TMPDIR"), std::string_view("/var/tmp")}) {
      if (parent.empty() && access(std::string(other).c_str(), W_OK) == 0) parent = other;
    }
    scratch = weakly_canonical(parent.empty() ? "/tmp" : parent) / ("oarlock-" + unique_name());
  }
  const bool has_memory = access("/dev/shm", W_OK) == 0;
  return {scratch, has_memory ? "/dev/shm" / scratch.filename() : scratch / "session"};
}

Hello survey(const Job& job, const machine::System& system, const Folders& folders,
             const machine::Nvml* nvml) {
  Hello hello{.host_name = machine::host_name(),
              .network = system.read("/proc/sys/kernel/random/boot_id") + namespace_of("net"),
              .container = namespace_of("mnt") + namespace_of("pid") + namespace_of("ipc") +
                           std::to_string(getuid()),
              .allowed_cpus = machine::allowed_cpus(),
              .folders = folders};
  const bool is_slurm = job.backend() == Backend::slurm;
  if (job.backend() != Backend::local) {
    hello.interface = machine::interface_towards(std::string(
        system.variable(is_slurm ? "SLURM_LAUNCH_NODE_IPADDR" : "OARLOCK_TASK_ADDRESS")));
  }
  const auto granted = machine::leading_number(system.variable("OARLOCK_TASK_CPUS"));
  hello.cpus =
      granted ? static_cast<unsigned>(*granted) : machine::read_limits(system).usable_cpus();
  if (nvml != nullptr) find_gpus(hello, job, system, *nvml);
  if (!job.mpi && !job.is_own_program) hello.free_port = machine::free_port();
  if (job.backend() != Backend::local && job.resources.ranks > 1)
    hello.warning = machine::check_locked_memory(system);
  if (job.mpi) {
    hello.launcher =
        job.backend() == Backend::local ? job.mpi->launcher : find_launcher(*job.mpi, system);
  }
  return hello;
}

std::map<unsigned, std::vector<unsigned>> bind_ranks(const Job& job, const TaskPlan& plan) {
  const bool has_gpus = !plan.ranks[0].gpus.empty();
  const bool is_alone = plan.neighbours.size() == 1 && plan.neighbours[0].ranks == 1;
  if (!job.bind || (is_alone && !has_gpus)) return {};
  const machine::Topology topology = machine::load_topology_quickly(has_gpus);
  std::vector<machine::RankNeeds> demands;
  for (const Neighbours& alike : plan.neighbours) {
    machine::RankNeeds demand{alike.threads};
    for (const machine::GpuIdentity& gpu : alike.gpus) {
      const auto found =
          std::ranges::find(topology.gpus, gpu.pci_address, &machine::Gpu::pci_address);
      if (found != topology.gpus.end())
        std::ranges::copy(found->numa_nodes, std::back_inserter(demand.near_nodes));
    }
    demands.insert(demands.end(), alike.ranks, demand);
  }
  const auto cpus = machine::plan_binding(topology, machine::allowed_cpus(), demands);
  std::map<unsigned, std::vector<unsigned>> by_rank;
  for (std::size_t at = 0; at < plan.ranks.size(); ++at) {
    by_rank[plan.ranks[at].rank] = cpus.at(plan.earlier_neighbours + at);
  }
  return by_rank;
}

}  // namespace oarlock::launch
