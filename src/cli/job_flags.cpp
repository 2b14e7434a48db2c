// Declares the shared flags, and turns them into a share of the host.
#include "cli/job_flags.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace oarlock::cli {
namespace {

constexpr std::uint64_t most_threads = 4096;

}  // namespace

machine::Share JobFlags::share(unsigned ranks_on_host) const {
  return machine::share_of_host(
      {.ranks_on_host = ranks_on_host, .threads = threads, .memory_bytes = memory_bytes});
}

machine::Share JobFlags::whole_share() const {
  machine::Request request{.memory_bytes = memory_bytes};
  if (threads) request.threads = std::min(*threads * ranks.value_or(1), most_threads);
  return machine::share_of_host(request);
}

void add_process_flags(Command command, JobFlags& flags) {
  command.count("--threads", flags.threads, 1, most_threads,
                "Threads per rank (default: its share of the usable CPUs)");
  command.size("--memory", flags.memory_bytes,
               "The budget on this host, such as 512M (default: a safe share of what is free)");
  command.flag("--json", flags.json, "Print one JSON object");
  command.flag("-q,--quiet", flags.quiet, "Print no notes and no progress");
}

void add_job_flags(Command command, JobFlags& flags) {
  command.count("-n,--ranks", flags.ranks, 1, 65536, "MPI ranks (default: 1)");
  add_process_flags(command, flags);
  command.choice("--on", {"local"}, [](std::size_t) {}, "Where to run");
  const auto refuse_gpu = [](std::size_t chosen) {
    if (chosen == 2) throw InputError("this Oarlock has no GPU kernels; use cpu or auto");
  };
  command.choice("--device", {"auto", "cpu", "gpu"}, refuse_gpu, "Where to compute");
  command.text("--report-to", "FILE", flags.report_to, Command::hidden);
}

}  // namespace oarlock::cli
