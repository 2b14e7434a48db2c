// A local report travels in a memory file of the parent's, which vanishes with it.
#include "cli/workload_jobs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/output_file.hpp"
#include "launch/backends/spark.hpp"
#include "launch/files/files.hpp"
#include "launch/task/placeholders.hpp"
#include "store/array_file.hpp"

namespace oarlock::cli {
namespace {

constexpr std::string_view damage_mark = "damaged";

launch::Job own_job(const JobFlags& flags) {
  launch::Job job = flags.job();
  job.is_own_program = true;
  job.command = {machine::System::current().program};
  return job;
}

void add_literal(launch::Job& job, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    job.command.push_back(launch::escape_placeholders(word, job));
  }
}

/// A workload's exit code says only whose fault it was.
void launch_workload(launch::Job job, const JobFlags& flags, bool leaves_record) {
  try {
    launch_job(std::move(job), flags, leaves_record);
  } catch (const ExitWith& failure) {
    if (failure.code == 128 + SIGINT || failure.code == 128 + SIGPIPE) throw;
    if (failure.code == 2) throw InputError(failure.what());
    throw Error(failure.what());
  }
}

}  // namespace

Json run_on_ranks(const JobFlags& flags, std::vector<std::string> arguments) {
  const File report(memfd_create("oarlock-report", MFD_CLOEXEC), "the ranks' report");
  if (!report) throw_system_error("create", report.name());
  const std::string report_path = fmt::format("/proc/{}/fd/{}", getpid(), report.descriptor());

  launch::Job job = own_job(flags);
  const machine::Share share = flags.share(job.resources.ranks);
  std::vector<std::string> shared{
      fmt::format("--threads={}", share.threads),
      fmt::format("--memory={}", share.memory_bytes * job.resources.ranks),
      "--report-to=" + report_path};
  if (flags.quiet) shared.emplace_back("--quiet");
  arguments.insert(arguments.end() - 1, shared.begin(), shared.end());
  add_literal(job, arguments);
  try {
    launch_workload(std::move(job), flags, false);
  } catch (const InputError& error) {
    if (read_text(report_path) == damage_mark) throw store::DamagedData(error.what());
    throw;
  }
  return Json::parse(read_text(report_path));
}

void serve_as_rank(const JobFlags& flags, const std::function<Json()>& work) {
  const auto hand_back = [&](std::string_view text) {
    File::open(*flags.report_to, O_WRONLY).write(bytes_of(text));
  };
  try {
    if (const Json report = work(); !report.is_null()) hand_back(report.dump());
  } catch (const store::DamagedData&) {
    hand_back(damage_mark);
    throw;
  }
}

bool must_be_submitted(const JobFlags& flags, const WorkloadCall& call) {
  const launch::Job& job = flags.launched;
  return job.on != "local" || job.in_cluster_mode || flags.detach || flags.dry_run ||
         flags.record || job.retries > 0 || job.resources.timeout_seconds ||
         !job.environment.empty() || launch::is_in_application(machine::System::current()) ||
         launch::is_uri(call.output.value_or("")) ||
         std::ranges::any_of(call.inputs,
                             [](const auto& input) { return launch::is_uri(input.second); });
}

void submit_workload(const JobFlags& flags, const WorkloadCall& call) {
  launch::Job job = own_job(flags);
  if (job.name.empty()) job.name = call.words.at(0) + "-" + call.words.at(1);
  const bool on_spark =
      !job.shares_paths() || launch::is_in_application(machine::System::current());
  const auto is_staged = [&](const std::string& location) {
    return on_spark || launch::is_uri(location);
  };

  // Where paths are shared, a local input is imported once, into the user's own cache.
  const bool stages_inputs =
      std::ranges::any_of(call.inputs, [&](const auto& input) { return is_staged(input.second); });
  for (const auto& [flag, location] : call.inputs) {
    if (stages_inputs && location == "-") {
      throw InputError(
          "each host needs the whole input, so it cannot be standard input; give a file");
    }
    if (stages_inputs) job.staging.inputs.push_back(location);
  }
  if (call.output && is_staged(*call.output) && !OutputFile::is_standard_output(*call.output)) {
    job.staging.output = call.output;
    job.staging.output_is_file = true;
  }
  job.staging.force = call.force;

  add_literal(job, call.words);
  job.command.emplace_back("--threads={threads}");
  // A container's limit is often not visible from inside it.
  if (const auto bytes = job.resources.memory_bytes) {
    add_literal(job, {fmt::format("--memory={}", *bytes)});
  } else if (launch::is_in_application(machine::System::current())) {
    add_literal(job, {fmt::format("--memory={}G", launch::default_gibibytes_per_rank)});
  } else if (on_spark && !launch::is_local_master(job)) {
    // The flag is for a whole host, on which any number of executors may land.
    static_assert(launch::default_gibibytes_per_rank == 1);
    job.command.emplace_back("--memory={host_ranks}G");
  }
  if (flags.quiet) add_literal(job, {"--quiet"});
  if (stages_inputs) add_literal(job, {"--staged"});
  if (job.staging.output) {
    job.command.push_back("--output={output}/" +
                          launch::escape_placeholders(launch::base_name(*call.output), job));
  } else if (call.output) {
    add_literal(job, {"--output", *call.output});
  }
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const auto& [flag, location] = call.inputs[index];
    if (!flag.empty()) add_literal(job, {flag});
    job.command.push_back(stages_inputs ? "{" + launch::input_placeholder(index) + "}"
                                        : launch::escape_placeholders(location, job));
  }
  launch_workload(std::move(job), flags, true);
}

}  // namespace oarlock::cli
