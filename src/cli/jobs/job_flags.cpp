// Declares the shared flags.
#include "cli/jobs/job_flags.hpp"

#include "base/text/units.hpp"
#include "cli/fabric/fabric_flags.hpp"
#include "driver/options/options.hpp"

namespace oarlock::cli {
namespace {

constexpr std::uint64_t most_ranks = 65536;
/// The heading in --help of the flags that say where and how a job runs.
constexpr const char* job_group = "Job options";

void add_scheduler_flags(Command command, launch::Job& job) {
  launch::Resources& wanted = job.resources;
  command.option(
      "--on", "TARGET", [&job](const std::string& target) { job.on = target; },
      "local, slurm, yarn, or a Spark master such as local[2] or spark://HOST:7077");
  command.choice(
      "--deploy-mode", {"client", "cluster"},
      [&job](std::size_t chosen) { job.in_cluster_mode = chosen == 1; },
      "Where Spark's driver runs under YARN (default: client)");
  command.count("--ranks-per-host", wanted.ranks_per_host, 1, most_ranks,
                "Ranks in each executor or on each node");
  command.count("--gpus", wanted.gpus, 0, 64, "GPUs per rank (default: 1 for a GPU program)");
  command.text("--queue", "NAME", wanted.queue, "YARN's queue or Slurm's partition");
  command.each(
      "--conf", "KEY=VALUE",
      [&wanted](const std::string& setting) {
        wanted.scheduler_options.insert(wanted.scheduler_options.end(), {"--conf", setting});
      },
      "A setting for Spark");
  command.each(
      "-X,--scheduler-option", "WORD",
      [&wanted](const std::string& word) { wanted.scheduler_options.push_back(word); },
      "One more word for spark-submit, sbatch or srun, such as -X --account=lab");
}

void add_watch_flags(Command command, driver::JobOptions& flags) {
  launch::Job& job = flags.launched;
  const auto duration = [&](const char* name, auto& seconds, const char* help) {
    command.option(
        name, "TIME", [&seconds](const std::string& text) { seconds = parse_duration(text); },
        help);
  };
  duration("--timeout", job.resources.timeout_seconds,
           "Stop the job after this, such as 90s or 2h");
  command.option(
      "--grace", "TIME",
      [&job](const std::string& text) {
        const bool is_zero = text.starts_with('0') && text.find_first_not_of("0.smh") == text.npos;
        job.grace_seconds = is_zero ? 0 : parse_duration(text);
      },
      "How long ranks may take to save their work after SIGTERM (default: 30s)");
  command.count("--retries", job.retries, 0, 1000, "Run all ranks again after a failure, N times");
  duration("--wait", job.wait_seconds, "How long to wait for Spark's slots (default: 10m)");
  duration("--silence", job.silence_seconds, "How long a host may be silent (default: 15s)");
  command.option(
      "--name", "NAME", [&job](const std::string& name) { job.name = name; },
      "The job's name in the scheduler's pages");
  command.flag("--dry-run", flags.dry_run, "Print the plan and the commands, and run nothing");
  command.flag("--profile", job.profile, "Measure the job, and say where its time went");
  command.text("--record", "FILE", flags.record, "Also write the job's record here");
}

}  // namespace

void add_process_flags(Command command, driver::JobOptions& flags) {
  driver::add_share_options(command, flags, false);
  command.flag("--json", flags.json, "Print one JSON object");
}

void add_flags_for_each_run(Command command, driver::JobOptions& flags) {
  command = command.under(job_group);
  launch::Job& job = flags.launched;
  command.count("-n,--ranks", flags.ranks, 1, most_ranks, "Ranks (default: 1)");
  driver::add_share_options(command, flags);
  add_scheduler_flags(command, job);
  command.text("--mpi", "WHICH", job.mpi_choice,
               "openmpi, mpich, an MPI's folder, auto or none (default: the program's own)");
  command.choice(
      "--bind", {"auto", "none"}, [&job](std::size_t chosen) { job.bind = chosen == 0; },
      "Whether ranks that fill a host get cores of their own");
  command.each(
      "--env", "NAME[=VALUE]",
      [&job](const std::string& word) {
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(0, equals);
        const char* own = std::getenv(name.c_str());
        if (name.empty() || (equals == word.npos && own == nullptr)) {
          throw_input_error("{} is not set; write NAME=VALUE", quote(name));
        }
        job.environment[name] = equals == word.npos ? own : word.substr(equals + 1);
      },
      "A variable for every rank; without a value, this shell's");
  add_watch_flags(command, flags);
}

void add_launch_flags(Command command, driver::JobOptions& flags) {
  add_flags_for_each_run(command, flags);
  command = command.under(job_group);
  command.flag("--detach", flags.detach, "Print the job's id, and leave it running");
  add_placement_flags(command, flags.placement);
}

void add_input_flags(Command command, launch::Staging& staging) {
  command.each(
      "--input", "LOCATION",
      [&staging](const auto& location) { staging.inputs.push_back(location); },
      "A file or folder, local or a URI, that each host gets: {input}, {input2}...");
  command.flag("--split", staging.split, "Give each rank only its part of the first input");
  command.option(
      "--header", "WHICH",
      [&staging](const std::string& text) {
        staging.header = {.exists = text != "no"};
        if (text != "yes" && text != "no")
          staging.header->lines = Command::parse_count(text, 1, 1000);
      },
      "yes, no, or its number of lines: the header that each part of a split file repeats");
  command.each(
      "--file", "LOCATION", [&staging](const auto& location) { staging.files.push_back(location); },
      "A file or folder to put in the ranks' working folders");
  command.text("--scratch", "FOLDER", staging.scratch, "Where each host keeps the job's files");
  command.negative_flag("--no-keep-failed", staging.keep_failed,
                        "Discard the files of a job that fails");
  command.flag("--force", staging.force, "Replace an output that exists");
}

void add_cpu_job_flags(Command command, driver::JobOptions& flags) {
  add_launch_flags(command, flags);
  command.flag("--json", flags.json, "Print one JSON object");
  command.text("--report-to", "FILE", flags.report_to, Command::hidden);
  command.flag("--staged", flags.staged, Command::hidden);
}

void add_job_flags(Command command, driver::JobOptions& flags) {
  add_cpu_job_flags(command, flags);
  command.choice(
      "--device", {driver::device_names.begin(), driver::device_names.end()},
      [&flags](std::size_t chosen) { flags.gpu.device = static_cast<store::DeviceChoice>(chosen); },
      "Where to compute (default: auto, the CPU unless --gpus or --gpu-memory is given)");
  command.size("--gpu-memory", flags.gpu.memory_bytes,
               "The budget on each GPU (default: nine tenths of what is free)");
  command.flag("--per-task", flags.per_task, Command::hidden);
}

}  // namespace oarlock::cli
