// The coordinator keeps the files if it can, else a later client, else each host by itself.
#include "launch/files/outputs/keep.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/json/json_fields.hpp"
#include "launch/files/inputs/resume.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* rescue_name = "rescue.json";
constexpr const char* last_resort = "/var/tmp";
/// Beyond the grace, for a task to kill its ranks.
constexpr double kill_seconds = 5;

struct KeepPlan {
  /// The first that can be made is used.
  std::vector<std::string> folders;
  double grace_seconds = 0;

  void fields(auto& field) {
    field("folders", folders);
    field("grace_seconds", grace_seconds);
  }
};

/// Where the user will look, if the host shares that file system.
std::string users_folder(const Job& job) {
  const std::string destination = destination_of(job);
  return job.staging.final_folder.value_or(is_uri(destination) ? job.working_folder
                                                               : parent_of(destination));
}

std::vector<WrittenFiles*> add_pointers(std::vector<WrittenFiles>& listings,
                                        std::vector<WrittenFiles*> others) {
  for (WrittenFiles& one : listings)
    others.push_back(&one);
  return others;
}

/// The ranks' folders go into the result as they are, since the stage will be removed.
void keep_unstored(const Job& job) {
  const fs::path kept = fs::path(result_of(job)) / "_unstored";
  for (const char* name : {"output", "work"}) {
    const fs::path folder = fs::path(stage_of(job)) / name;
    if (exists(folder)) fs::rename(folder, kept.string() + "-" + name);
  }
}

/// The names in a result that ranks have written themselves. Their links stay links, unless they
/// lead into folders that are about to go.
Names mend_result(const fs::path& result, const std::set<fs::path>& doomed) {
  const auto is_doomed = [&](fs::path path) {
    while (!doomed.contains(path) && path.has_relative_path())
      path = path.parent_path();
    return doomed.contains(path);
  };
  constexpr auto options = fs::directory_options::skip_permission_denied;
  const std::vector<fs::directory_entry> entries(fs::recursive_directory_iterator(result, options),
                                                 {});
  for (const fs::directory_entry& link : entries) {
    std::error_code dangles;
    const fs::path target = link.is_symlink() ? fs::canonical(link, dangles) : fs::path();
    if (target.empty() || is_within(result, target) || !is_doomed(target)) continue;
    fs::remove(link);
    if (is_within(target, result)) {
      fs::create_symlink(target.lexically_relative(link.path().parent_path()), link);
    } else {
      fs::copy(target, link, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
  }
  Names names;
  for (const auto& entry : fs::recursive_directory_iterator(result, options))
    names.emplace(entry.path().lexically_relative(result), is_directory(entry.symlink_status()));
  return names;
}

/// Returns whether all of them are there now.
bool store_in_new_folder(const std::vector<InputPiece>& pieces, const std::string& folder,
                         Files& files) {
  if (mkdir(folder.c_str(), 0700) != 0) return false;
  try {
    files.store(pieces, folder);
    return true;
  } catch (const Error&) {
    remove_tree(folder);
    return false;
  }
}

/// Returns whether the scratch folder can go.
bool rescue_files(const fs::path& scratch, const KeepPlan& plan) try {
  const auto files = open_local_files([] {});
  std::vector<WrittenFiles> listings = list_written(scratch, *files);
  if (merge(add_pointers(listings, {}), {}, {.is_checkpoint = true}).files == 0) return true;
  const std::vector<InputPiece> pieces = pieces_of(listings);
  return std::ranges::any_of(plan.folders, [&](const std::string& folder) {
    return store_in_new_folder(pieces, folder, *files);
  });
} catch (const std::exception&) {
  return false;
}

}  // namespace

Gathered gather_in_stage(const Job& job, const Storage& storage, bool has_succeeded,
                         std::vector<WrittenFiles*> others, std::vector<fs::path> scratch) {
  Files& files = storage.local();
  std::vector<WrittenFiles> own;
  Names taken;
  if (job.staging.works_in_stage) {
    await_disuse(stage_of(job), job.grace_seconds + kill_seconds);
    scratch.push_back(fs::canonical(stage_of(job)));
    taken = mend_result(fs::canonical(result_of(job)), {scratch.begin(), scratch.end()});
    own = list_written(stage_of(job), files);
  }
  const std::size_t there = taken.size();
  const MergeOptions options{job.mpi || job.resources.ranks == 1, !has_succeeded};
  Gathered gathered{merge(add_pointers(own, std::move(others)), std::move(taken), options)};
  gathered.files += there;
  try {
    if (!own.empty()) files.store(pieces_of(own), result_of(job));
  } catch (const Error& error) {
    gathered.problems = error.what();
    keep_unstored(job);
  }
  return gathered;
}

std::optional<std::string> keep_failed(const Job& job, const Storage& storage,
                                       const Gathered& gathered) {
  std::string kept = failed_folder_of(job);
  Files& files = storage.at(kept);
  if (gathered.files == 0) {
    if (job.staging.works_in_stage) files.remove(stage_of(job));
    return std::nullopt;
  }
  std::optional<std::string> earlier;
  try {
    record_owners(gathered.owners, job.resources.ranks, result_of(job), files);
    if (job.attempt > 1 && files.exists(kept)) {
      for (unsigned number = 1; !earlier || files.exists(*earlier); ++number)
        earlier = fmt::format("{}.earlier{}-{}", destination_of(job), number, job.id);
      files.rename(kept, *earlier);
    }
    files.rename(result_of(job), kept);
  } catch (const Error&) {
    return result_of(job);
  }
  files.remove(stage_of(job));
  const bool carries_on = job.staging.resume && gathered.is_complete && !gathered.problems;
  if (earlier && (carries_on || !job.staging.keep_failed)) files.remove(*earlier);
  return kept;
}

std::optional<std::string> keep_abandoned(const Job& job) {
  if (job.is_own_program || !has_destination(job) || is_uri(destination_of(job)))
    return std::nullopt;
  const Storage storage([] {}, nullptr, false);
  if (fs::exists(result_of(job))) {
    try {
      Gathered gathered = gather_in_stage(job, storage, false, {}, {});
      gathered.is_complete = false;
      if (!job.staging.works_in_stage) gathered.files = fs::is_empty(result_of(job)) ? 0 : 1;
      if (job.staging.keep_failed || job.staging.resume) {
        if (auto kept = keep_failed(job, storage, gathered)) return kept;
      }
    } catch (const std::exception&) {
      return stage_of(job);
    }
  }
  // Without a result, the stage is what a finished commit had still to remove.
  remove_tree(stage_of(job));
  if (fs::exists(failed_folder_of(job))) return failed_folder_of(job);
  return std::nullopt;
}

void prepare_rescue(const Job& job, const fs::path& scratch, unsigned rank) {
  if (job.is_own_program || !job.staging.keep_failed || !has_destination(job)) return;
  const std::string name =
      fmt::format("{}.rank{}{}", base_name(failed_folder_of(job)), rank,
                  job.attempt > 1 ? fmt::format(".attempt{}", job.attempt) : "");
  const KeepPlan plan{{users_folder(job) + "/" + name, fs::path(last_resort) / name},
                      job.grace_seconds};
  File::open(scratch / rescue_name, O_WRONLY | O_CREAT).write(bytes_of(pack(plan)));
}

void cancel_rescue(const fs::path& scratch) {
  remove_tree(scratch / rescue_name);
}

void rescue(const fs::path& scratch) noexcept try {
  if (access((scratch / rescue_name).c_str(), F_OK) != 0) return;
  auto plan = unpack<KeepPlan>(read_text(scratch / rescue_name));
  // The ranks of the host's other tasks may still be saving.
  await_disuse(scratch, plan.grace_seconds + kill_seconds);
  const bool is_saved = rescue_files(scratch, plan);
  cancel_rescue(scratch);
  if (is_saved) return;
  // A rename needs no room.
  plan.folders.push_back(scratch.parent_path() / base_name(plan.folders.at(0)));
  for (const std::string& folder : plan.folders) {
    if (rename(scratch.c_str(), folder.c_str()) != 0) continue;
    dprintf(STDERR_FILENO, "error: the ranks' folders could not be collected, and are in %s\n",
            folder.c_str());
    return;
  }
} catch (const std::exception& error) {
  dprintf(STDERR_FILENO, "error: the ranks' files could not be kept: %s\n", error.what());
}

std::string describe_rescue(const Job& job) {
  return fmt::format(
      "Files that could not be collected stay on their hosts as {}.rankN, in {} or else in {}",
      printable(base_name(failed_folder_of(job))), printable(users_folder(job)), last_resort);
}

}  // namespace oarlock::launch
