// The folders of a user's jobs.
#include "launch/jobs/job_folder.hpp"

#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files/access_rights.hpp"
#include "launch/files/places.hpp"
#include "launch/jobs/secrets.hpp"
#include "launch/stored.hpp"

namespace oarlock::launch {
namespace fs = std::filesystem;

namespace {

constexpr const char* places_name = "places.json";

/// Without the locations that go in, whose URIs may hold passwords.
Staging destination_in(Staging staging) {
  staging.inputs.clear();
  staging.files.clear();
  if (staging.resume) staging.resume = mask_secrets(*staging.resume);
  if (staging.output && is_uri(*staging.output)) staging.output = mask_secrets(*staging.output);
  return staging;
}

std::vector<std::string> without_secrets(const std::vector<std::string>& options) {
  const std::vector<std::string> masked = mask_secrets(options);
  std::vector<std::string> kept;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (masked[at] == options[at]) {
      kept.push_back(options[at]);
    } else if (!kept.empty() &&
               (kept.back().starts_with('-') && kept.back().find('=') == std::string::npos) &&
               !options[at].starts_with("--")) {
      // The flag whose value it was.
      kept.pop_back();
    }
  }
  return kept;
}

}  // namespace

fs::path jobs_folder(const machine::System& system) {
  if (const fs::path own = system.variable("OARLOCK_STATE"); !own.empty()) {
    return absolute(own) / "jobs";
  }
  if (const fs::path state = system.variable("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "oarlock/jobs";
  }
  if (system.variable("HOME").empty()) {
    throw_input_error("there is no folder for the records of jobs; set OARLOCK_STATE or HOME");
  }
  return fs::path(system.variable("HOME")) / ".local/state/oarlock/jobs";
}

JobFolder JobFolder::create(const machine::System& system, const std::string& id) {
  const fs::path path = jobs_folder(system) / id;
  try {
    create_private_folder(path.parent_path());
    if (mkdir(path.c_str(), 0700) != 0) throw_system_error("create", path);
  } catch (const Error& error) {
    throw_input_error("{}; set OARLOCK_STATE to a folder for the records of jobs", error.what());
  }
  return JobFolder(path);
}

std::vector<JobFolder> JobFolder::all(const machine::System& system) {
  std::error_code absent;
  std::vector<JobFolder> folders;
  for (const auto& entry : fs::directory_iterator(jobs_folder(system), absent)) {
    if (fs::exists(entry.path() / "record.json", absent)) folders.emplace_back(entry.path());
  }
  std::ranges::sort(folders, {}, &JobFolder::path);
  return folders;
}

JobFolder JobFolder::find(const machine::System& system, const std::string& id) {
  std::vector<JobFolder> found = all(system);
  std::erase_if(found, [&](const JobFolder& job) { return id.empty() || !job.id().ends_with(id); });
  if (found.size() == 1) return found[0];
  throw_input_error("{} {} in {}; oarlock status lists them",
                    found.empty() ? "there is no job" : "several jobs' ids end in", quote(id),
                    jobs_folder(system).string());
}

Record JobFolder::read_record() const {
  const fs::path file = path_ / "record.json";
  const std::string text = read_text(file);
  try {
    return Record::from_text(text);
  } catch (const InputError& error) {
    throw_input_error("{}: {}", file.string(), error.what());
  }
}

void JobFolder::write_record(const Record& record) const {
  replace_text(path_ / "record.json", record.to_text());
}

std::optional<Submission> JobFolder::read_submission() const {
  const fs::path file = path_ / "submission.json";
  return exists(file) ? std::optional(read_stored<Submission>(file)) : std::nullopt;
}

void JobFolder::write_submission(Submission submission) const {
  submission.spark_options = without_secrets(submission.spark_options);
  if (submission.local_output) submission.local_output = destination_in(*submission.local_output);
  replace_text(path_ / "submission.json", stored_text(submission));
}

void JobFolder::write_job(const Job& job) const {
  replace_text(job_file(), stored_text(job));
}

void JobFolder::write_places(const Job& job) const {
  if (job.is_own_program || !has_destination(job)) return;
  const Job places{.resources = {.ranks = job.resources.ranks},
                   .staging = destination_in(job.staging),
                   .grace_seconds = job.grace_seconds,
                   .id = job.id,
                   .working_folder = job.working_folder,
                   .mpi = job.mpi};
  replace_text(path_ / places_name, stored_text(places));
}

Job JobFolder::read_places() const {
  return exists(path_ / places_name) ? read_stored<Job>(path_ / places_name) : Job();
}

File JobFolder::try_lock() const {
  File lock = File::open(path_ / "lock", O_RDWR | O_CREAT);
  return flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : File();
}

std::string new_job_id() {
  return fmt::format("{:%Y%m%d-%H%M%S}-{}", fmt::gmtime(std::time(nullptr)),
                     unique_name().substr(0, 6));
}

void replace_text(const fs::path& path, std::string_view text) {
  const std::string draft = fmt::format("{}.{}", path.string(), unique_name());
  try {
    File::open(draft, O_WRONLY | O_CREAT | O_EXCL).write(bytes_of(text));
    if (rename(draft.c_str(), path.c_str()) != 0) throw_system_error("write", path);
  } catch (const Error&) {
    remove_tree(draft);
    throw;
  }
}

}  // namespace oarlock::launch
