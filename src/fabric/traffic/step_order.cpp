// A dry run finds steps that can never start, before a simulation has spent time on the others.
#include "fabric/traffic/step_order.hpp"

#include "base/error.hpp"

namespace oarlock::fabric {

StepOrder::StepOrder(const TransferSchedule& schedule)
    : schedule_(schedule), states_(schedule.steps.size()) {
  for (std::uint32_t step = 0; step < states_.size(); ++step) {
    for (const std::uint32_t earlier : schedule.steps[step].after)
      states_[earlier].followers.push_back(step);
  }
  rewind();
  while (!ready_.empty())
    end(take_next(), 0);
  if (!is_done())
    throw InputError("some of the traffic's flows wait for each other, and never start");
  rewind();
}

void StepOrder::rewind() {
  ended_ = 0;
  for (std::uint32_t step = 0; step < states_.size(); ++step) {
    const Step& its = schedule_.steps[step];
    State& state = states_[step];
    state.awaited = its.after.size();
    state.start = its.start_seconds;
    state.end = never;
    if (its.after.empty()) ready_.emplace(its.start_seconds, step);
  }
}

std::uint32_t StepOrder::take_next() {
  const std::uint32_t step = ready_.top().second;
  ready_.pop();
  return step;
}

void StepOrder::end(std::uint32_t step, double seconds) {
  ++ended_;
  states_[step].end = seconds;
  for (const std::uint32_t follower : states_[step].followers) {
    State& next = states_[follower];
    next.start = std::max(next.start, seconds);
    if (--next.awaited == 0) ready_.emplace(next.start, follower);
  }
}

std::vector<double> StepOrder::job_seconds() const {
  std::vector<double> ends;
  for (std::size_t step = 0; const std::size_t job_end : schedule_.job_ends) {
    for (ends.push_back(0); step < job_end; ++step)
      ends.back() = std::max(ends.back(), states_[step].end);
  }
  return ends;
}

}  // namespace oarlock::fabric
