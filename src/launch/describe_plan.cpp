// What --dry-run prints.
#include <fmt/format.h>

#include <numeric>

#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "launch/backends/command_slots.hpp"
#include "launch/backends/slurm.hpp"
#include "launch/backends/spark.hpp"
#include "launch/files/places.hpp"
#include "launch/gang/mpirun.hpp"
#include "launch/jobs/secrets.hpp"
#include "launch/prepare.hpp"
#include "machine/limits/share.hpp"

namespace oarlock::launch {
namespace {

std::string kind_of(const Job& job) {
  std::string kind = job.mpi ? fmt::format("MPI ({})", name_of(job.mpi->flavour)) : "plain";
  if (job.program.uses_gpu) kind = job.mpi ? kind + " and GPU" : "GPU";
  return kind;
}

std::string size_of(const std::vector<InputPiece>& pieces) {
  std::uint64_t bytes = 0;
  for (const InputPiece& piece : pieces) {
    bytes += piece.bytes;
  }
  return fmt::format("{} files, {}", pieces.size(), format_size(bytes));
}

/// As if the scheduler put as many ranks on each host as were asked for.
std::vector<Host> expected_hosts(const Job& job) {
  const unsigned ranks = job.resources.ranks;
  const bool is_one_host = job.backend() == Backend::local || is_local_master(job);
  const unsigned each = is_one_host ? ranks : job.resources.ranks_per_host.value_or(1);
  std::vector<Host> hosts;
  for (unsigned first = 0; first < ranks; first += each) {
    hosts.push_back({.ranks = std::vector<unsigned>(std::min(each, ranks - first)),
                     .interface = {fmt::format("HOST{}", hosts.size()), "SUBNET"}});
    std::iota(hosts.back().ranks.begin(), hosts.back().ranks.end(), first);
  }
  return hosts;
}

}  // namespace

std::string describe_plan(const Job& job, const machine::System& system) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<10}{}\n", label, mask_secrets(value));
  };
  const Resources& wanted = job.resources;
  line(
      "program",
      fmt::format("{}: {}", printable(job.program.path.empty() ? job.command[0] : job.program.path),
                  kind_of(job)));
  line("on", job.on + (job.in_cluster_mode ? ", in cluster mode" : ""));
  const unsigned threads = wanted.threads.value_or(
      job.backend() == Backend::local ? machine::share_of_host({wanted.ranks}).threads : 1);
  line("ranks", fmt::format("{}, each with {} threads and {} GPUs", wanted.ranks, threads,
                            gpus_per_rank(job)));
  if (!job.runtime.empty()) line("ships", "Oarlock: " + size_of(job.runtime));
  if (!job.program.pieces.empty()) {
    line("ships", "the program, where a worker lacks it: " + size_of(job.program.pieces));
  }
  for (const std::string& input : job.staging.inputs) {
    const bool is_split = job.staging.split && &input == job.staging.inputs.data();
    line("input", printable(input) + (is_split ? ", split among the ranks" : ""));
  }
  for (const std::string& file : job.staging.files) {
    line("file", printable(file));
  }
  if (job.staging.resume) line("resume", printable(*job.staging.resume));
  if (job.staging.output) line("output", printable(*job.staging.output));
  if (job.staging.spare_folder) line("new files", printable(destination_of(job)) + ".ID");
  line("folder", !has_own_working_folders(job) ? printable(job.working_folder)
                 : job.staging.works_in_stage  ? "a new one, hidden beside the output"
                                               : "a new one in each host's scratch space");

  if (job.backend() == Backend::spark) {
    line("submit", shell_line(mask_secrets(spark_submit_command(job, system).arguments)));
  } else if (job.backend() == Backend::slurm) {
    const bool submits = !is_in_allocation(system);
    if (submits)
      line("submit", shell_line(sbatch_command(job, system, JobFolder("JOB_FOLDER")).arguments));
    line("tasks", shell_line(srun_command(job, system, submits).arguments));
  } else {
    line("tasks", shell_line(task_command(job, system).arguments));
  }
  if (job.mpi) {
    const std::vector<Host> hosts = expected_hosts(job);
    std::vector<std::string> words;
    for (const auto& [name, value] :
         mpi_settings(job, hosts.size(), networks_between(hosts), "SESSION")) {
      words.push_back(fmt::format("{}={}", name, value));
    }
    words.push_back(job.mpi->launcher);
    std::ranges::move(mpirun_arguments(job, hosts, "SESSION"), std::back_inserter(words));
    line("launcher", "env " + shell_line(words));
  }
  line("each rank", shell_line(mask_secrets(job.command)));
  return text;
}

}  // namespace oarlock::launch
