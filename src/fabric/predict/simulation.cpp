// A step with repeats sends all of their bytes at once, and pays the latency of each. Fair shares
// do not depend on the flows' sizes, so alone on the fabric that takes exactly as long.
#include "fabric/predict/simulation.hpp"

#include <cmath>

#include "base/error.hpp"
#include "fabric/predict/max_min.hpp"
#include "fabric/traffic/step_order.hpp"

namespace oarlock::fabric {
namespace {

class FlowSimulation {
 public:
  FlowSimulation(const Fabric& fabric, const TransferSchedule& schedule, const Routes& routes,
                 std::optional<std::int64_t> mtu)
      : fabric_(fabric),
        schedule_(schedule),
        routes_(routes),
        mtu_(mtu),
        network_(fabric),
        order_(schedule),
        states_(schedule.steps.size()) {
    for (const Step& step : schedule.steps)
      transfers_ += step.transfers.size();
  }

  std::vector<double> run(Console& console) {
    check_transfers(static_cast<double>(transfers_) * routes_.subflows);
    Progress progress(console, "simulating", transfers_ * routes_.subflows);
    while (!order_.is_done()) {
      if (order_.next_start() <= now_) {
        start(order_.take_next());
        continue;
      }
      now_ = std::min(order_.next_start(), network_.next_event());
      if (now_ == MaxMin::never) throw Error("the simulated flows have stopped");
      std::uint64_t arrivals = 0;
      network_.advance(now_, [&](std::uint32_t flow) {
        arrive(flows_[flow].first, now_ + flows_[flow].second);
        ++arrivals;
      });
      progress.advance(arrivals);
    }
    return order_.job_seconds();
  }

 private:
  /// A step's flows that are under way, and the latest arrival of the others.
  struct State {
    std::size_t awaited = 0;
    double time = 0;
  };

  double with_headers(double bytes) const {
    return mtu_ ? bytes + std::ceil(bytes / static_cast<double>(*mtu_)) * header_bytes : bytes;
  }

  bool ends_on_nvlink(std::size_t route) const {
    return fabric_.is_nvlink(fabric_.link_of(routes_.uses(route).back().channel));
  }

  void for_each_route(const Step& step, const auto& visit) const {
    for (const Transfer& transfer : step.transfers) {
      if (transfer.from == transfer.to) continue;
      const std::size_t first = schedule_.connection_of(transfer) * routes_.subflows;
      for (std::size_t route = first; route < first + routes_.subflows; ++route)
        visit(route, transfer.bytes / routes_.subflows);
    }
  }

  /// Nothing if the step pays each route's own.
  std::optional<double> mean_latency(const Step& step) const {
    if (!step.overheads.has_mean_latency) return std::nullopt;
    double sum = 0;
    double count = 0;
    for_each_route(step, [&](std::size_t route, double) {
      if (ends_on_nvlink(route)) return;
      sum += routes_.latency_seconds[route];
      ++count;
    });
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  }

  void start(std::uint32_t step) {
    const Step& its = schedule_.steps[step];
    const Overheads& overheads = its.overheads;
    const std::optional<double> mean = mean_latency(its);
    State& state = states_[step];
    state.awaited = 1;
    for_each_route(its, [&](std::size_t route, double bytes) {
      const double latency = its.repeats * mean.value_or(routes_.latency_seconds[route]);
      state.time = std::max(state.time, now_ + latency);
      if (bytes == 0) return;
      ++state.awaited;
      const double stretch =
          ends_on_nvlink(route) ? overheads.nvlink_stretch : overheads.network_stretch;
      // An efficiency has the headers in it.
      const double sent = stretch == 1 ? with_headers(bytes) : stretch * bytes;
      network_.add(routes_.uses(route), its.repeats * sent, its.priority,
                   static_cast<std::uint32_t>(flows_.size()));
      flows_.emplace_back(step, latency);
    });
    arrive(step, now_ * (1 + overheads.idle_share));
  }

  void arrive(std::uint32_t step, double time) {
    State& state = states_[step];
    state.time = std::max(state.time, time);
    if (--state.awaited == 0)
      order_.end(step, state.time + schedule_.steps[step].overheads.seconds);
  }

  const Fabric& fabric_;
  const TransferSchedule& schedule_;
  const Routes& routes_;
  std::optional<std::int64_t> mtu_;
  MaxMin network_;
  StepOrder order_;
  std::vector<State> states_;
  /// The step and the latency of each.
  std::vector<std::pair<std::uint32_t, double>> flows_;
  std::size_t transfers_ = 0;
  double now_ = 0;
};

}  // namespace

std::vector<double> simulate_flows(const Fabric& fabric, const TransferSchedule& schedule,
                                   const Routes& routes, Console& console,
                                   std::optional<std::int64_t> mtu) {
  return FlowSimulation(fabric, schedule, routes, mtu).run(console);
}

}  // namespace oarlock::fabric
