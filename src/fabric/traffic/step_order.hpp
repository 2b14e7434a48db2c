// Says when each of a schedule's steps may start, as the ones before it end.
#pragma once

#include <limits>
#include <queue>

#include "fabric/traffic/scenario.hpp"

namespace oarlock::fabric {

class StepOrder {
 public:
  static constexpr double never = std::numeric_limits<double>::infinity();

  /// Throws InputError if steps wait for each other.
  explicit StepOrder(const TransferSchedule& schedule);

  /// The earliest time of the steps that wait for no other.
  double next_start() const { return ready_.empty() ? never : ready_.top().first; }
  std::uint32_t take_next();
  void end(std::uint32_t step, double seconds);

  bool is_done() const { return ended_ == states_.size(); }
  /// When each job ended, or `never`.
  std::vector<double> job_seconds() const;

 private:
  struct State {
    std::size_t awaited = 0;
    double start = 0;
    double end = never;
    std::vector<std::uint32_t> followers;
  };
  using Start = std::pair<double, std::uint32_t>;

  void rewind();

  const TransferSchedule& schedule_;
  std::vector<State> states_;
  std::priority_queue<Start, std::vector<Start>, std::greater<>> ready_;
  std::size_t ended_ = 0;
};

}  // namespace oarlock::fabric
