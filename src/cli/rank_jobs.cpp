// The report travels in a memory file of the parent's, which vanishes with it.
#include "cli/rank_jobs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "launch/local.hpp"
#include "store/array_file.hpp"

namespace oarlock::cli {
namespace {

constexpr std::string_view damage_mark = "damaged";

}  // namespace

Json run_on_ranks(const JobFlags& flags, std::vector<std::string> arguments) {
  const File report(memfd_create("oarlock-report", MFD_CLOEXEC), "the ranks' report");
  if (!report) throw_system_error("create", report.name());
  const std::string report_path = fmt::format("/proc/{}/fd/{}", getpid(), report.descriptor());

  const auto ranks = static_cast<unsigned>(flags.ranks.value_or(1));
  const machine::Share share = flags.share(ranks);
  std::vector<std::string> shared{fmt::format("--threads={}", share.threads),
                                  fmt::format("--memory={}", share.memory_bytes * ranks),
                                  "--report-to=" + report_path};
  if (flags.quiet) shared.emplace_back("--quiet");
  arguments.insert(arguments.end() - 1, shared.begin(), shared.end());
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  try {
    launch::run_local({.command = std::move(arguments), .ranks = ranks});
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

}  // namespace oarlock::cli
