// Where a coordinator puts all that it learns: the record, the log, and the user's streams.
#pragma once

#include <optional>

#include "launch/jobs/job_folder.hpp"
#include "launch/jobs/log.hpp"

namespace oarlock::launch {

/// The record of a job that has not started.
Record first_record(const Job& job);

class Journal {
 public:
  /// A job without a folder leaves no trace, and one without an echo has no user watching.
  Journal(const Job& job, std::optional<JobFolder> folder, std::optional<EchoOptions> echo);

  Record record;

  void add(const LogEntry& entry);
  void note(std::string_view text);
  /// A note that --quiet does not hide.
  void tell(std::string_view text);

  /// Without the job's secrets, which a program or a scheduler may have printed.
  std::string masked(std::string text) const;

  /// Writes the record. A full disk does not fail a job for it.
  void save();

  /// For a job that is one run of a larger one, which has the folder.
  void belong_to(const JobFolder& whole) {
    shared_folder_ = whole.path();
    cancel_mark_ = whole.cancel_mark();
  }
  /// The job's folder, or that of the whole; empty if there is none.
  const std::filesystem::path& shared_folder() const { return shared_folder_; }
  bool is_cancelled() const { return !cancel_mark_.empty() && exists(cancel_mark_); }
  const File& scheduler_log() const { return scheduler_log_; }
  File copy_of_scheduler_log() const;

 private:
  std::optional<JobFolder> folder_;
  std::optional<Echo> echo_;
  std::vector<std::string> secrets_;
  std::filesystem::path shared_folder_;
  std::filesystem::path cancel_mark_;
  File log_;
  std::uint64_t logged_bytes_ = 0;
  File scheduler_log_;
};

}  // namespace oarlock::launch
