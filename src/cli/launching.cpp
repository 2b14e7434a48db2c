// A job's advice and verdict go to standard error, since standard output is its program's.
#include "cli/launching.hpp"

#include <unistd.h>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "launch/backends/spark.hpp"
#include "launch/prepare.hpp"
#include "profile/report/summary.hpp"

namespace oarlock::cli {

void write_record(const launch::Record& record, const JobFlags& flags, bool force) {
  if (!flags.record) return;
  OutputFile file(*flags.record, force);
  file.write(record.to_text());
  file.commit();
}

std::string path_for_ranks(const std::string& location, const JobFlags& flags) {
  if (!starts_with_any(location, {"/dev/fd/", "/proc/self/fd/"}) ||
      OutputFile::is_standard_output(location))
    return location;
  if (flags.launched.on != "local" || flags.detach || flags.launched.retries > 0 ||
      launch::is_in_application(machine::System::current())) {
    throw_input_error(
        "{} is open only in this command, so it cannot serve a job with --on, --detach or "
        "--retries; give a file",
        printable(location));
  }
  return fmt::format("/proc/{}/fd{}", getpid(), location.substr(location.rfind('/')));
}

void launch_job(launch::Job job, const JobFlags& flags, Launching launching) {
  for (auto* locations : {&job.staging.inputs, &job.staging.files}) {
    for (std::string& location : *locations)
      location = path_for_ranks(location, flags);
  }
  if (flags.dry_run) {
    if (flags.json) throw InputError("--dry-run prints text; leave out --json");
    const auto system = machine::System::current();
    const std::vector<std::string> advice = launch::prepare(job, system);
    fmt::print("{}", launch::describe_plan(job, system));
    for (const std::string& text : advice) {
      fmt::print(stderr, "oarlock: {}\n", text);
    }
    return;
  }
  if (flags.record && flags.detach) {
    throw InputError("--record cannot wait for a detached job; use oarlock status ID --json");
  }
  flags.check_files({}, {}, job.staging.force);
  if (flags.record) check_output(*flags.record, job.staging.force);
  const bool force = job.staging.force;
  const launch::Record record =
      launch::submit(std::move(job), {{.tag = flags.tag, .quiet = flags.quiet},
                                      flags.detach,
                                      launching.leaves_record,
                                      launching.passes_input,
                                      profile::judge,
                                      place_ranks});
  write_record(record, flags, force);
  if (!record.efficiency.is_null() && !flags.quiet) {
    fmt::print(stderr, "{}oarlock: for more, run: oarlock report {}\n",
               profile::verdict_text(profile::Report(record)), record.id);
  }
  if (flags.detach)
    fmt::print("{}\n", flags.json ? Json(Json::Object{{"id", record.id}}).dump() : record.id);
  if (record.has_ended() && record.exit_code != 0) {
    throw ExitWith(*record.exit_code, record.error.value_or(""));
  }
}

}  // namespace oarlock::cli
