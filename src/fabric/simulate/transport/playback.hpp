// Turns a schedule's steps into flows, each when its time has come.
#pragma once

#include "fabric/simulate/priorities.hpp"
#include "fabric/simulate/transport/flows.hpp"
#include "fabric/traffic/step_order.hpp"

namespace oarlock::fabric {

/// A step with repeats is played that many times in a row.
class Playback {
 public:
  /// Throws InputError for traffic that is too much to simulate.
  Playback(Network& network, const SimulatedJobs& workload, const TransferSchedule& schedule,
           const Priorities& priorities, unsigned subflows);

  void start_due_steps(Flows& flows);
  void end_flow(std::uint32_t step);

  const StepOrder& order() const { return order_; }

 private:
  struct State {
    std::uint64_t rounds = 0;
    std::uint64_t flows = 0;
  };

  std::int64_t flow_bytes(const Step& step, const Transfer& transfer) const;
  void start_round(std::uint32_t step, Flows& flows);
  void plan_ahead();

  Network& network_;
  const SimulatedJobs& workload_;
  const TransferSchedule& schedule_;
  const Priorities& priorities_;
  unsigned subflows_;
  StepOrder order_;
  std::vector<State> states_;
  /// The steps that are between two rounds.
  std::vector<std::uint32_t> repeating_;
  Time planned_for_ = -1;
};

}  // namespace oarlock::fabric
