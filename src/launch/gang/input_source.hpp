// The bytes for rank 0's standard input.
#pragma once

#include <optional>
#include <string>

#include "launch/jobs/job_folder.hpp"

namespace oarlock::launch {

class InputSource {
 public:
  /// This process's standard input. If `replays`, what is read is kept for later attempts.
  explicit InputSource(bool replays);
  /// An empty one.
  InputSource() : has_ended_(true) {}
  /// What a client spools into the job's folder.
  explicit InputSource(JobFolder folder) : folder_(std::move(folder)) {}

  /// To wait on; negative if there is nothing to wait on, and next() should be tried now and then.
  int descriptor() const;

  /// Never waits. An empty string if there is nothing yet, and nothing at the end.
  std::optional<std::string> next();

  void rewind() { offset_ = 0; }

 private:
  std::string read_kept(const File& file);

  std::optional<JobFolder> folder_;
  File kept_;
  std::uint64_t offset_ = 0;
  bool has_ended_ = false;
};

}  // namespace oarlock::launch
