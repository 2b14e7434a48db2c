// The notes are `hooked-RUNTIME`, `gc-PID` with seconds as a double, and the library's `library-*`.
#include "profile/measure/hooks.hpp"

#include <csignal>
#include <cstring>

#include "base/json/json_fields.hpp"
#include "base/process/profile_note.hpp"
#include "base/text/text.hpp"
#include "launch/process/spawn.hpp"
#include "launch/profiler.hpp"
#include "launch/program/bundle.hpp"
#include "machine/fields.hpp"

namespace oarlock::profile {
namespace {

constexpr std::size_t most_stages = 64;

}  // namespace

Hooks::Hooks(const launch::Job& job, const machine::System& system, std::filesystem::path folder)
    : folder_(std::move(folder)), r_script_(launch::installed_file(system, "lib/oarlock/hook.R")) {
  std::error_code ignored;
  create_directories(folder_ / "python", ignored);
  for (const std::filesystem::path name : launch::hook_files) {
    create_symlink(launch::installed_file(system, ("lib/oarlock" / name).string()),
                   folder_ / (name.extension() == ".py" ? "python" : "") / name, ignored);
  }
  if (job.program.is_static) {
    obstacle_ = "the program is linked statically, so nothing can be preloaded";
  } else if (job.mpi) {
    prepare_shim(job.mpi->flavour, system);
  }
}

void Hooks::prepare_shim(machine::MpiFlavour flavour, const machine::System& system) {
  const std::string path = folder_ / fmt::format("pmpi-{}.so", name_of(flavour));
  if (!std::filesystem::exists(path)) {
    obstacle_ = fmt::format("Oarlock was built without the headers of {}", name_of(flavour));
    return;
  }
  if (const auto problem = launch::check_preloading(path, system)) {
    obstacle_ = "the shim cannot be preloaded: " + *problem;
  } else {
    shim_ = path;
  }
}

void Hooks::equip(const std::filesystem::path& notes, machine::Environment& environment) const {
  environment[profile_variable] = notes;
  machine::put_first(environment, "PYTHONPATH", folder_ / "python");
  if (std::string& script = environment["R_TESTS"]; script.empty() && exists(r_script_)) {
    script = r_script_;
  }
  if (!shim_.empty()) launch::preload(shim_, environment);
}

void Notes::sample(const ProcessTree& tree, Period period) {
  double live_gc_seconds = 0;
  for (const std::string& name : folder_.list(".")) {
    if (name.starts_with("hooked-")) {
      hooked_.insert(name.substr(7));
    } else if (name.starts_with("gc-")) {
      const auto process = static_cast<pid_t>(machine::leading_number(name.substr(3)).value_or(0));
      const bool lives = tree.holds(process) || kill(process, 0) == 0;
      double seconds = 0;
      if (const auto bytes = folder_.read(name); bytes.size() == sizeof seconds)
        std::memcpy(&seconds, bytes.data(), sizeof seconds);
      (lives ? live_gc_seconds : ended_gc_seconds_) += seconds;
      if (!lives) folder_.remove(name);
    } else if (name.starts_with("library-")) {
      const std::string text(folder_.read(name, true));
      folder_.remove(name);
      add_library_note(Json::parse(text));
    }
  }
  gc_.raise_to(period.from, period.to, ended_gc_seconds_ + live_gc_seconds);
}

void Notes::add_library_note(const Json& note) {
  const auto more = from_json<LibraryUse>(note, Strings::text);
  LibraryUse& use = library_ ? *library_ : library_.emplace();
  use.waiting_seconds += more.waiting_seconds;
  use.cache_hits += more.cache_hits;
  use.cache_misses += more.cache_misses;
  use.bytes_requested += more.bytes_requested;
  use.bytes_read += more.bytes_read;
  for (const MeasuredStage& stage : more.stages) {
    const auto known = std::ranges::find(use.stages, stage.name, &MeasuredStage::name);
    if (known == use.stages.end()) {
      use.stages.push_back(stage);
      continue;
    }
    if (stage.seconds > known->seconds) known->imbalance = stage.imbalance;
    known->seconds += stage.seconds;
    known->busy_seconds += stage.busy_seconds;
    known->waiting_seconds += stage.waiting_seconds;
    known->idle_seconds += stage.idle_seconds;
    known->chunks += stage.chunks;
  }
  std::ranges::sort(use.stages, std::greater(), &MeasuredStage::seconds);
  use.stages.resize(std::min(use.stages.size(), most_stages));
}

void Notes::finish(double seconds, RankProfile& rank, std::set<std::string>& missing) const {
  rank.activity.gc = gc_.finish(seconds);
  rank.library = library_;
  if (rank.has_runtime("python") && !hooked_.contains("python")) {
    missing.insert(
        "Python's garbage collection and functions: it ran with -E, -I or -S, or without "
        "PYTHONPATH");
  }
  if (rank.has_runtime("r") && !hooked_.contains("r")) {
    missing.insert("R's garbage collection and functions: R_TESTS was taken or cleared");
  }
  for (const std::string& runtime : hooked_) {
    if (!rank.has_runtime(runtime)) rank.runtimes.push_back(runtime);
  }
}

}  // namespace oarlock::profile
