// A step with 2.5 repeats has three rounds, each with five sixths of its bytes.
#include "fabric/simulate/transport/playback.hpp"

#include <cmath>
#include <utility>

namespace oarlock::fabric {

Playback::Playback(Network& network, const SimulatedJobs& workload,
                   const TransferSchedule& schedule, const Priorities& priorities,
                   unsigned subflows)
    : network_(network),
      workload_(workload),
      schedule_(schedule),
      priorities_(priorities),
      subflows_(subflows),
      order_(schedule),
      states_(schedule.steps.size()) {
  constexpr double most_packets = 1e11;
  const auto mtu = static_cast<double>(network.settings.mtu);
  double packets = 0;
  double at_once = 0;
  for (std::size_t at = 0; at < states_.size(); ++at) {
    const Step& step = schedule.steps[at];
    const double rounds = std::ceil(step.repeats);
    for (const Transfer& transfer : step.transfers) {
      if (transfer.from == transfer.to) continue;
      const double each = std::max(std::ceil(transfer.bytes / subflows / mtu), 1.0);
      packets += rounds * subflows * each;
      if (packets > most_packets || each > most_flow_packets) {
        throw InputError(
            "the traffic has over 1e11 packets, or a flow over 1e9; make it smaller, or use "
            "oarlock fabric predict");
      }
      at_once += subflows;
      states_[at].rounds = static_cast<std::uint64_t>(rounds);
      network.outcome.flows += states_[at].rounds * subflows;
      network.outcome.bytes.offered +=
          static_cast<std::int64_t>(rounds) * subflows * flow_bytes(step, transfer);
    }
  }
  check_transfers(at_once);
  plan_ahead();
}

std::int64_t Playback::flow_bytes(const Step& step, const Transfer& transfer) const {
  if (step.repeats == 0) return 0;
  return static_cast<std::int64_t>(
      std::ceil(transfer.bytes * (step.repeats / std::ceil(step.repeats)) / subflows_));
}

void Playback::plan_ahead() {
  if (repeating_.empty() && order_.next_start() == StepOrder::never) return;
  const Time time = std::max(network_.now(), repeating_.empty() ? to_time(order_.next_start()) : 0);
  if (std::exchange(planned_for_, time) != time) network_.calendar.add({time, Event::steps_due, 0});
}

void Playback::start_due_steps(Flows& flows) {
  if (planned_for_ == network_.now()) planned_for_ = -1;
  for (const std::uint32_t step : std::exchange(repeating_, {}))
    start_round(step, flows);
  // A time that has been through a double may have become a little later.
  const double now = to_seconds(network_.now());
  while (order_.next_start() <= now || (order_.next_start() != StepOrder::never &&
                                        to_time(order_.next_start()) <= network_.now()))
    start_round(order_.take_next(), flows);
  plan_ahead();
}

void Playback::start_round(std::uint32_t step, Flows& flows) {
  State& state = states_[step];
  if (state.rounds == 0) return order_.end(step, to_seconds(network_.now()));
  --state.rounds;
  const Step& its = schedule_.steps[step];
  const auto job = static_cast<std::uint32_t>(std::ranges::upper_bound(schedule_.job_ends, step) -
                                              schedule_.job_ends.begin());
  for (const Transfer& transfer : its.transfers) {
    if (transfer.from == transfer.to) continue;
    const auto first = static_cast<std::uint32_t>(schedule_.connection_of(transfer) * subflows_);
    state.flows += subflows_;
    for (std::uint32_t route = first; route < first + subflows_; ++route)
      flows.start({route, step, job, flow_bytes(its, transfer), priorities_.of_step[step],
                   workload_.is_tcp(job)});
  }
}

void Playback::end_flow(std::uint32_t step) {
  State& state = states_[step];
  if (--state.flows > 0) return;
  if (state.rounds > 0) {
    repeating_.push_back(step);
  } else {
    order_.end(step, to_seconds(network_.now()));
  }
  plan_ahead();
}

}  // namespace oarlock::fabric
