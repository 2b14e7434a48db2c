// Why an attempt at a job ended early.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "launch/jobs/record.hpp"

namespace oarlock::launch {

/// Not an Error, so that nothing on the way takes it for the failure of a file operation.
struct Failure {
  enum class Kind { passing, final, cancelled };

  std::string message;
  int exit_code = own_failure_code;
  Kind kind = Kind::passing;
  std::optional<int> signal;
};

/// The end of what a rank or the MPI's launcher has printed.
class Tail {
 public:
  void add(std::string_view bytes);
  const std::string& text() const { return text_; }

  /// The last `lines` indented below `heading`, as the end of a message; empty if there are none.
  std::string quoted(std::string_view heading, std::size_t lines) const;

 private:
  std::string text_;
};

struct Job;

/// `own_message` is what a rank of this program said of its failure, if anything.
Failure explain_rank(const Job& job, const RankRecord& rank, const std::string& own_message,
                     const Tail& printed, const Tail& launcher_talk);

}  // namespace oarlock::launch
