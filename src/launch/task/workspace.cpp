// Lays out a leader's scratch folder, and chooses between a worker's program and a shipped one.
#include "launch/task/workspace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files/file.hpp"
#include "launch/files/outputs/written_files.hpp"
#include "launch/preload/variables.hpp"
#include "launch/process/spawn.hpp"
#include "launch/program/bundle.hpp"
#include "launch/program/classify.hpp"
#include "launch/program/libraries.hpp"
#include "launch/task/ranks/placeholders.hpp"

namespace oarlock::launch {

namespace fs = std::filesystem;

namespace {

/// A socket's path has room for 107 bytes, and programs make sockets some way below TMPDIR.
constexpr std::size_t longest_temporary_path = 64;

/// A rank's folder, and the rank's place among the host's.
using Target = std::pair<fs::path, std::size_t>;

void make_way(const std::vector<InputPiece>& pieces, const fs::path& folder) {
  for (const InputPiece& piece : pieces) {
    if (!piece.is_folder) unlink((folder / piece.name).c_str());
  }
}

/// Files replace those of the same name. What all folders get is fetched only once.
void distribute(const Shares& shares, const std::vector<Target>& targets, const Storage& storage) {
  for (const auto& [folder, place] : targets) {
    create_folders(folder);
    make_way(shares.common, folder);
    if (folder == targets[0].first) {
      storage.fetch(shares.common, folder);
    } else {
      storage.fetch_again(shares.common, targets[0].first, folder);
    }
  }
  for (const auto& [folder, place] : targets) {
    make_way(shares.own_at(place), folder);
    storage.fetch(shares.own_at(place), folder);
  }
}

std::vector<InputPiece> without(std::vector<InputPiece> pieces,
                                const std::vector<InputPiece>& later) {
  std::set<std::string> names;
  for (const InputPiece& piece : later)
    names.insert(piece.name);
  std::erase_if(pieces, [&](const InputPiece& piece) { return names.contains(piece.name); });
  return pieces;
}

/// Completes `folder` with what `given` and then `resumed` have put there.
TrackedFolder with_contents(TrackedFolder folder, const Shares& given, const Shares& resumed,
                            std::size_t place) {
  folder.given = given.common;
  std::ranges::copy(given.own_at(place), std::back_inserter(folder.given));
  folder.given = without(without(std::move(folder.given), resumed.common), resumed.own_at(place));
  folder.resumed = without(resumed.common, resumed.own_at(place));
  return folder;
}

}  // namespace

fs::path Workspace::root() const {
  return job_.staging.works_in_stage ? stage_of(job_) : plan_.leader.scratch;
}

unsigned Workspace::owner_of_folders(unsigned rank) const {
  if (!job_.mpi) return rank;
  return job_.staging.works_in_stage ? 0 : plan_.first_rank_on_host;
}

fs::path Workspace::working_folder(unsigned rank) const {
  if (!has_own_working_folders(job_)) return job_.working_folder;
  return root() / "work" / std::to_string(owner_of_folders(rank));
}

fs::path Workspace::output_folder(unsigned rank) const {
  if (writes_result_itself(job_)) return result_of(job_);
  if (!job_.staging.output || !uses_placeholder(job_, "output")) return working_folder(rank);
  return root() / "output" / std::to_string(owner_of_folders(rank));
}

fs::path Workspace::input_path(std::size_t index, unsigned rank) const {
  const std::string& location = job_.staging.inputs[index];
  if (is_used_in_place(job_, index)) return location;
  if (is_in_working_folder(job_, index)) return working_folder(rank) / base_name(location);
  return fs::path(plan_.leader.scratch) / input_folder(job_, index, rank) / base_name(location);
}

fs::path Workspace::temporary_folder(unsigned rank) const {
  const std::string name = fmt::format("/tmp-{}", rank);
  const bool is_short = plan_.leader.scratch.size() + name.size() <= longest_temporary_path;
  return (is_short ? plan_.leader.scratch : plan_.leader.session) + name;
}

fs::path Workspace::failure_file(unsigned rank) const {
  return fmt::format("{}/failure-{}", plan_.leader.session, rank);
}

void Workspace::create_temporary_folders() const {
  for (const unsigned rank : plan_.host_ranks) {
    const fs::path name = temporary_folder(rank);
    const fs::path folder = plan_.leader.scratch / name.filename();
    create_folders(folder);
    if (name != folder) fs::create_directory_symlink(folder, name);
  }
}

void Workspace::fetch_inputs(const Shares& inputs, const Storage& storage) const {
  const fs::path scratch = plan_.leader.scratch;
  std::vector<InputPiece> pieces = inputs.common;
  for (const std::vector<InputPiece>& part : inputs.own)
    std::ranges::copy(part, std::back_inserter(pieces));
  storage.fetch(pieces, scratch);
  if (job_.is_own_program) return;

  // A program may change its copy.
  std::map<std::string, std::vector<InputPiece>> by_folder;
  for (InputPiece& piece : pieces) {
    const std::size_t end = piece.name.find('/', piece.name.find('/') + 1);
    const std::string folder = piece.name.substr(0, end);
    piece.name.erase(0, end + 1);
    by_folder[folder].push_back(std::move(piece));
  }
  for (const auto& [folder, given] : by_folder) {
    const bool is_part = folder.starts_with("parts/");
    const auto rank =
        is_part ? static_cast<unsigned>(std::stoul(base_name(folder))) : plan_.first_rank_on_host;
    track_folder(scratch, {scratch / folder, is_part ? FolderKind::part : FolderKind::input, rank,
                           false, given});
  }
}

void Workspace::fill_folders(const InputPlan& inputs, const Storage& storage) const {
  std::vector<Target> working;
  std::vector<Target> output;
  for (std::size_t place = 0; place < plan_.host_ranks.size(); ++place) {
    const unsigned rank = plan_.host_ranks[place];
    if (owner_of_folders(rank) != rank) continue;
    if (has_own_working_folders(job_)) working.emplace_back(working_folder(rank), place);
    if (job_.staging.output) output.emplace_back(output_folder(rank), place);
  }
  distribute(inputs.working, working, storage);
  distribute(inputs.resumed_working, working, storage);
  distribute(inputs.resumed, output, storage);

  const bool is_one_folder = output_folder(0) == working_folder(0) && !job_.staging.is_per_task;
  for (const auto& [folder, place] : working) {
    for (const std::string& stream : inputs.streams)
      fs::create_symlink(stream, folder / base_name(stream));
    if (job_.is_own_program) continue;
    const TrackedFolder tracked{folder, is_one_folder ? FolderKind::output : FolderKind::working,
                                plan_.host_ranks[place], is_one_folder && job_.staging.output};
    track_folder(root(),
                 with_contents(tracked, inputs.working,
                               is_one_folder ? inputs.resumed : inputs.resumed_working, place));
  }
  if (is_one_folder || writes_result_itself(job_)) return;
  for (const auto& [folder, place] : output) {
    const TrackedFolder tracked{folder, FolderKind::output, plan_.host_ranks[place], true};
    track_folder(root(), with_contents(tracked, {}, inputs.resumed, place));
  }
}

Staged Workspace::stage(const FetchOrder& delivery, const std::optional<std::string>& launcher,
                        const Storage& storage, const machine::System& system) const {
  const fs::path scratch = plan_.leader.scratch;
  Staged staged{.launcher = launcher.value_or("")};
  if (!delivery.mpi.empty()) {
    staged.mpi_prefix = scratch / "mpi";
    storage.fetch(delivery.mpi, staged.mpi_prefix);
    staged.launcher = staged.mpi_prefix + "/bin/" + base_name(job_.mpi->launcher);
    staged.library_folders.push_back(staged.mpi_prefix + "/lib");
    const auto libraries =
        find_libraries(staged.launcher, {{"LD_LIBRARY_PATH", staged.library_folders[0]}});
    if (!libraries.fault.empty()) {
      throw_input_error("the MPI that was shipped {}; or install an MPI on the workers",
                        libraries.fault);
    }
  } else if (job_.mpi && (job_.mpi->is_pinned || !is_system_path(staged.launcher))) {
    const fs::path folder = fs::path(staged.launcher).parent_path().parent_path() / "lib";
    if (fs::is_directory(folder)) staged.library_folders.push_back(folder);
  }
  if (job_.staging.works_in_stage && access(root().c_str(), W_OK) != 0) {
    throw_input_error("cannot reach {}; it must be on a file system that the nodes share",
                      printable(parent_of(root().string())));
  }
  if (!has_own_working_folders(job_) && access(job_.working_folder.c_str(), X_OK) != 0)
    throw_system_error("enter", job_.working_folder);
  // A missing program is found before a long copy, unless it is among the copies.
  if (job_.program.staged_name.empty()) stage_program(staged, storage, system);
  if (!job_.is_own_program) create_temporary_folders();
  staged.preloaded = stage_mpi_io_library(system);
  fetch_inputs(delivery.inputs.fetched, storage);
  fill_folders(delivery.inputs, storage);
  if (!job_.program.staged_name.empty()) stage_program(staged, storage, system);
  return staged;
}

std::string Workspace::stage_mpi_io_library(const machine::System& system) const {
  const bool is_spread = job_.mpi && plan_.ranks_on_host < job_.resources.ranks;
  const bool has_host_files = !job_.staging.works_in_stage || !job_.staging.inputs.empty();
  if (!is_spread || job_.is_own_program || !can_have_new_files(job_) || !has_host_files) return {};
  // LD_PRELOAD cannot hold a path with a space or a colon.
  std::string link = fs::path(plan_.leader.session) / mpi_io_library;
  fs::create_symlink(installed_file(system, fmt::format("lib/oarlock/{}", mpi_io_library)), link);
  return check_preloading(link, system) ? "" : link;
}

void Workspace::stage_program(Staged& staged, const Storage& storage,
                              const machine::System& system) const {
  const Program& program = job_.program;
  const std::string& word = job_.command[0];
  if (job_.is_own_program) {
    staged.program =
        job_.shares_paths() ? word : installed_file(system, "bin/" + base_name(word)).string();
    return;
  }
  const bool is_staged = !program.staged_name.empty();
  staged.program = is_staged
                       ? (working_folder(plan_.first_rank_on_host) / program.staged_name).string()
                       : program.path;
  // Where the hosts share a working folder, the first one fills it and checks the program.
  if (is_staged && owner_of_folders(plan_.first_rank_on_host) != plan_.first_rank_on_host) return;
  if (job_.backend() == Backend::local && !is_staged) return;

  const auto fault = [&] {
    machine::Environment environment = system.environment;
    machine::put_first(environment, "LD_LIBRARY_PATH",
                       fmt::to_string(fmt::join(staged.library_folders, ":")));
    return find_libraries(staged.program, environment).fault;
  };
  // A worker's own python3 or Rscript is the one that finds its modules. A user's program at the
  // same path may be stale, so it must be the very same file.
  const bool is_name = word.find('/') == word.npos;
  if (!job_.shares_paths() && is_name) staged.program = system.find_program(word).value_or("");
  if (!is_name && !is_staged && program.path.empty()) staged.program = word;
  const std::string fingerprint = fingerprint_of(staged.program);
  const bool is_usable =
      !fingerprint.empty() && (is_name || is_staged || program.pieces.empty() ||
                               is_system_path(program.path) || fingerprint == program.fingerprint);
  if (!is_usable && program.pieces.empty()) {
    throw_input_error(
        "there is no program {}{}", quote(word),
        job_.shares_paths() ? "; under Slurm it must be on a shared file system" : "");
  }
  std::string problem = is_usable ? fault() : "";
  if (is_usable && problem.empty()) return;

  if (!program.pieces.empty()) {
    const fs::path folder = fs::path(plan_.leader.scratch) / "program";
    storage.fetch(program.pieces, folder);
    if (!is_staged) staged.program = folder / program.pieces[0].name;
    // The submitting host's system libraries may be too new for this glibc, where the worker's own
    // will do.
    staged.library_folders.insert(staged.library_folders.end(),
                                  {folder / "lib", folder / "system"});
    problem = fault();
    if (problem.empty()) return;
    staged.library_folders.pop_back();
    if (fault().empty()) return;
  }
  throw_input_error("{} {}", printable(word), problem);
}

}  // namespace oarlock::launch
