// Classifies by the libraries that a program loads, and the code that it contains.
#include "launch/program/classify.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "launch/files/places.hpp"
#include "launch/program/linked_mpi.hpp"
#include "launch/task/ranks/placeholders.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;
using machine::MpiFlavour;

bool is_gpu_library(std::string_view name) {
  return starts_with_any(
      name, {"libcuda.so", "libcudart.so", "libcublas", "libcudnn", "libcufft", "libnccl.so"});
}

/// If the command names a file in a staged folder, such as a virtual environment, it may need its
/// surroundings. Sets its `staged_name` if it is to run from the copy, and returns its location.
std::optional<std::string> find_among_staged(Job& job) {
  const fs::path word = fs::path(job.command.at(0)).lexically_normal();
  if (job.command[0].find('/') == std::string::npos || !has_own_working_folders(job))
    return std::nullopt;
  std::vector<std::string> locations = job.staging.files;
  for (std::size_t index = job.staging.split ? 1 : 0; index < job.staging.inputs.size(); ++index) {
    if (is_in_working_folder(job, index)) locations.push_back(job.staging.inputs[index]);
  }
  const std::string path = fs::absolute(word).lexically_normal();
  for (const std::string& location : locations) {
    // As the user sees it, or else as a rank does.
    const bool is_inside = path.starts_with(location + "/");
    if (!is_inside && (*word.begin() != base_name(location) || fs::exists(word))) continue;
    const std::string name =
        is_inside ? path.substr(parent_of(location).size() + 1) : word.string();
    if (!job.shares_paths() || is_uri(location)) job.program.staged_name = name;
    return parent_of(location) + "/" + name;
  }
  return std::nullopt;
}

std::string locate(Job& job, const machine::System& system) {
  const std::string word = find_among_staged(job).value_or(job.command.at(0));
  if (!job.program.staged_name.empty() && is_uri(word)) return {};
  if (word.find('/') == word.npos) {
    if (const auto found = system.find_program(word)) return fs::absolute(*found);
    if (!job.shares_paths() && !fs::exists(word)) return {};
    throw_input_error("there is no program {} on PATH{}", quote(word),
                      fs::exists(word) ? "; write ./" + printable(word) : "");
  }
  const fs::path path = fs::absolute(word);
  if (!job.shares_paths() && job.command[0][0] == '/' && job.program.staged_name.empty() &&
      !fs::exists(path))
    return {};
  if (access(path.c_str(), X_OK) != 0) throw_system_error("run", printable(word));
  if (!fs::is_regular_file(path)) throw_system_error("run", printable(word), EISDIR);
  return word.starts_with("./") ? fs::absolute(word.substr(2)) : path;
}

std::vector<machine::MpiInstallation> mpis_in(const fs::path& folder, machine::System system) {
  system.environment["PATH"] = folder;
  return machine::find_mpis(system);
}

/// Those beside the library that the program loads come first: it was built with them.
std::vector<machine::MpiInstallation> candidates(const Libraries& libraries,
                                                 const machine::System& system) {
  std::vector<machine::MpiInstallation> found;
  for (const auto& [name, path] : libraries.found) {
    if (!flavour_of_library(name)) continue;
    found = mpis_in(fs::path(path).parent_path().parent_path() / "bin", system);
    if (found.empty() && is_system_path(path)) found = mpis_in("/usr/bin", system);
  }
  std::ranges::copy(machine::find_mpis(system), std::back_inserter(found));
  return found;
}

Mpi choose_mpi(const Job& job, const Libraries& libraries, const machine::System& system) {
  const std::string choice = job.mpi_choice.value_or("auto");
  const bool is_prefix = choice != "auto" && choice != "openmpi" && choice != "mpich";
  const bool needs_shim = job.is_own_program || (job.program.loads_mpi && !job.program.linked_mpi);
  if (needs_shim && choice == "auto") return describe_mpi(machine::choose_mpi(system));

  std::optional<MpiFlavour> wanted = job.program.linked_mpi;
  if (!wanted && choice == "auto") wanted = machine::requested_mpi(system);
  if (!is_prefix && choice != "auto") {
    wanted = choice == "mpich" ? MpiFlavour::mpich : MpiFlavour::openmpi;
  }
  auto found =
      is_prefix ? mpis_in(fs::absolute(choice) / "bin", system) : candidates(libraries, system);
  if (is_prefix && found.empty()) {
    throw_input_error("--mpi: {} is not none, auto, openmpi, mpich, or a folder with bin/mpiexec",
                      quote(choice));
  }
  std::ranges::stable_partition(found, [&](const auto& mpi) { return mpi.flavour == wanted; });
  if (found.empty() || (wanted && !is_prefix && found[0].flavour != wanted)) {
    throw_input_error(
        "the job needs {}, but its mpiexec is not on PATH; load its module, or pass --mpi PREFIX",
        wanted ? name_of(*wanted) : "an MPI");
  }
  if (job.program.linked_mpi && job.program.linked_mpi != found[0].flavour) {
    throw_input_error(
        "{} was built with {}, so under {} every copy would be rank 0; leave out --mpi, or build "
        "it with that MPI",
        printable(job.command[0]), name_of(*job.program.linked_mpi), name_of(found[0].flavour));
  }
  if (needs_shim) machine::require_shim(found[0].flavour);
  Mpi mpi = describe_mpi(found[0]);
  mpi.is_pinned = is_prefix;
  return mpi;
}

/// Such an MPICH, as Ubuntu 24.04's is, cannot talk to its own launcher and says nothing of it.
void refuse_mpich_on_pmix(const Job& job, const Libraries& libraries,
                          const machine::Environment& environment) {
  const auto has_pmix = [](const Libraries& of) {
    return std::ranges::any_of(of.found,
                               [](const auto& one) { return one.first.starts_with("libpmix.so"); });
  };
  if (job.mpi->is_pinned || job.resources.ranks == 1 || !has_pmix(libraries)) return;
  for (const auto& [name, path] : libraries.found) {
    if (flavour_of_library(name) != MpiFlavour::mpich) continue;
    if (!has_pmix(find_libraries(path, environment))) continue;
    throw_input_error(
        "{} was built for PMIx, so under its mpiexec every copy would be rank 0; build {} with "
        "Open "
        "MPI or another MPICH, or name a launcher that suits it with --mpi FOLDER",
        printable(path), printable(job.command[0]));
  }
}

[[noreturn]] void refuse_foreign_mpi(const std::string& program, const std::string& library) {
  throw_input_error(
      "{} uses the MPI of {}, which Oarlock cannot launch, so every copy would be rank 0; start it "
      "with the site's srun or mpiexec, or build it with Open MPI or MPICH. If that MPI has an "
      "mpiexec.hydra, pass --mpi FOLDER; if copies are meant, pass --mpi none",
      printable(program), printable(library));
}

/// As in `numactl ./solver`. The two MPIs that we know are stopped at run time, but no other is.
void refuse_wrapped_foreign_mpi(const Job& job, const machine::Environment& environment) {
  for (const std::string& word : std::span(job.command).subspan(1)) {
    std::error_code absent;
    if (!fs::is_regular_file(word, absent) || access(word.c_str(), X_OK) != 0) continue;
    const auto facts = read_elf(word);
    if (!facts || !facts->imports_mpi_init) continue;
    const ProgramMpi linked =
        find_linked_mpi(*facts, find_libraries(fs::absolute(word), environment));
    if (linked.foreign) refuse_foreign_mpi(word, *linked.foreign);
  }
}

/// Ranks of this program join one world to share one command, which these do not have.
bool gives_each_rank_a_command(const Job& job) {
  return !job.is_own_program && job.program.loads_mpi && base_name(job.command[0]) == "oarlock" &&
         (uses_placeholder(job, "rank") || job.staging.split || job.staging.is_per_task);
}

/// The MPI's own libraries travel with the MPI, and only if the workers lack it.
std::vector<InputPiece> pieces_to_ship(const Job& job, const Libraries& libraries) {
  std::vector<InputPiece> pieces{piece_of(job.program.path, "bin/" + base_name(job.program.path))};
  for (const auto& [name, path] : libraries.found) {
    const bool is_mpis =
        job.mpi && starts_with_any(name, {"libmpi", "libopen-pal", "libopen-rte", "libpmix",
                                          "libucp.", "libucs.", "libuct.", "libucm."});
    if (is_mpis || is_part_of_glibc(name) || is_part_of_driver(name)) continue;
    pieces.push_back(piece_of(path, (is_system_path(path) ? "system/" : "lib/") + name));
  }
  return pieces;
}

}  // namespace

void classify(Job& job, const machine::System& system) {
  Program& program = job.program;
  machine::Environment environment = job.environment;
  environment.insert(system.environment.begin(), system.environment.end());
  machine::System seen_by_ranks = system;
  seen_by_ranks.environment = environment;

  Libraries libraries;
  std::optional<std::string> foreign_mpi;
  if (!job.is_own_program) program.path = locate(job, seen_by_ranks);
  if (!program.path.empty()) {
    if (job.mpi_choice && fs::is_directory(fs::path(*job.mpi_choice) / "lib")) {
      machine::put_first(environment, "LD_LIBRARY_PATH", fs::absolute(*job.mpi_choice) / "lib");
    }
    program.fingerprint = fingerprint_of(program.path);
    libraries = find_libraries(program.path, environment);
    // A login node has no GPU driver, so only workers can judge a program that needs it.
    const bool workers_may_differ = job.backend() != Backend::local &&
                                    std::ranges::all_of(libraries.missing, is_part_of_driver);
    if (!libraries.fault.empty() && (libraries.missing.empty() || !workers_may_differ)) {
      throw_input_error("{} {}", printable(job.command[0]), libraries.fault);
    }
    const auto elf = read_elf(program.path);
    const ElfFacts facts = elf.value_or(ElfFacts());
    program.is_static = elf && elf->loader.empty();
    const ProgramMpi linked = find_linked_mpi(facts, libraries);
    program.linked_mpi = linked.flavour;
    foreign_mpi = linked.foreign;
    program.imports_mpi_init = facts.imports_mpi_init || foreign_mpi;
    program.loads_mpi = facts.loads_mpi || linked.has_world;
    program.uses_gpu = facts.has_gpu_code || !libraries.missing.empty();
    for (const auto& [name, path] : libraries.found)
      program.uses_gpu |= is_gpu_library(name);
  }

  const bool has_ranks = job.resources.ranks > 1;
  if (!job.mpi_choice && gives_each_rank_a_command(job)) job.mpi_choice = "none";
  if (has_ranks && !job.mpi_choice && !job.is_own_program) {
    if (foreign_mpi) refuse_foreign_mpi(job.command[0], *foreign_mpi);
    refuse_wrapped_foreign_mpi(job, environment);
  }
  const bool wants_mpi = job.is_own_program ? has_ranks
                         : job.mpi_choice   ? job.mpi_choice != "none"
                                          : program.linked_mpi || (program.loads_mpi && has_ranks);
  if (wants_mpi) {
    job.mpi = choose_mpi(job, libraries, system);
    // Under MPICH's launcher, the end of the job shows whether its ranks have found each other.
    if (foreign_mpi && has_ranks && job.mpi->flavour != MpiFlavour::mpich)
      refuse_foreign_mpi(job.command[0], *foreign_mpi);
    refuse_mpich_on_pmix(job, libraries, environment);
  }
  if (!job.shares_paths() && !program.path.empty()) {
    program.pieces = pieces_to_ship(job, libraries);
  }
}

std::string fingerprint_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Mpi describe_mpi(const machine::MpiInstallation& installation) {
  const fs::path folder = fs::canonical(installation.launcher).parent_path();
  // The name matters: Open MPI's launchers are one program that goes by it.
  return {.flavour = installation.flavour,
          .has_prrte = installation.flavour == MpiFlavour::openmpi && !fs::exists(folder / "orted"),
          .launcher = fs::canonical(installation.launcher.parent_path()) /
                      installation.launcher.filename()};
}

std::optional<std::string> find_launcher(const Mpi& wanted, const machine::System& system) {
  auto found = mpis_in(fs::path(wanted.launcher).parent_path(), system);
  if (!wanted.is_pinned) std::ranges::copy(machine::find_mpis(system), std::back_inserter(found));
  for (const machine::MpiInstallation& installation : found) {
    const Mpi mpi = describe_mpi(installation);
    if (mpi.flavour == wanted.flavour && mpi.has_prrte == wanted.has_prrte) return mpi.launcher;
  }
  return std::nullopt;
}

}  // namespace oarlock::launch
