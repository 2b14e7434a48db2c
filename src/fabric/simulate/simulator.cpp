// Nothing in the model ticks while nothing moves, so a run that cannot finish runs out of events.
#include "fabric/simulate/simulator.hpp"

#include <fmt/format.h>

#include "fabric/simulate/lossless/detours.hpp"
#include "fabric/simulate/lossless/pfc.hpp"
#include "fabric/simulate/lossless/watchdog.hpp"
#include "fabric/simulate/report/observer.hpp"
#include "fabric/simulate/switch/ecn.hpp"
#include "fabric/simulate/switch/scheduler.hpp"
#include "fabric/simulate/switch/shared_buffer.hpp"
#include "fabric/simulate/transport/playback.hpp"

namespace oarlock::fabric {
namespace {

class Simulator {
 public:
  Simulator(const Fabric& fabric, const SimulatedJobs& workload, const Settings& settings)
      : fabric_(fabric), workload_(workload), settings_(settings) {
    network_.outcome.jobs.resize(workload.scenario.jobs.size());
    for (std::uint32_t at = 0; at < route_starts_.failures.size(); ++at) {
      const double seconds = route_starts_.failures[at].seconds;
      network_.after(to_time(seconds), Event::failure, at);
      network_.after(to_time(seconds + settings.reroute_seconds), Event::reroute, at);
    }
  }

  Outcome run(FunctionRef<void(double)> progress) {
    constexpr std::uint64_t events_between_reports = 1U << 18U;
    const Time limit = settings_.until_seconds ? to_time(*settings_.until_seconds) : horizon - 1;
    Calendar& calendar = network_.calendar;
    Outcome& outcome = network_.outcome;
    for (std::uint64_t count = 1; !playback_.order().is_done() && !calendar.is_empty(); ++count) {
      const Event event = calendar.take();
      if (event.time > limit) {
        calendar.add(event);
        break;
      }
      handle(event);
      if (count % events_between_reports != 0) continue;
      progress(static_cast<double>(outcome.bytes.delivered) /
               static_cast<double>(outcome.bytes.offered + 1));
    }
    const Time end = playback_.order().is_done() ? calendar.now()
                     : can_go_on()               ? limit
                                                 : last_arrival_;
    give_verdict();
    observer_.sum_up(playback_.order().job_seconds(), end, flows_.held_bytes());
    return std::move(outcome);
  }

 private:
  void handle(const Event& event) {
    const std::uint32_t subject = event.subject;
    switch (event.kind) {
      case Event::arrival:
        return arrive(subject);
      case Event::port_free:
        return serve(subject);
      case Event::acknowledgement:
        return pass_back(subject);
      case Event::flow_ready:
      case Event::flow_timer:
      case Event::resequence_timer:
        return flows_.handle(event);
      case Event::pause:
      case Event::resume:
        return network_.set_paused(subject, event.kind == Event::pause);
      case Event::pause_period:
        return timed_pauses_.end_period(subject);
      case Event::recovery_end:
        return watchdog_.end_recovery(subject);
      case Event::steps_due:
        return playback_.start_due_steps(flows_);
      case Event::watchdog_poll:
        return watchdog_.poll();
      case Event::storm_start:
      case Event::storm_end:
        return storms_.set(subject, event.kind == Event::storm_start);
      case Event::failure:
        return break_links(route_starts_.failures[subject].links);
      case Event::reroute:
        return flows_.reroute(subject + 1);
    }
  }

  void break_links(const std::vector<std::uint32_t>& links) {
    for (const std::uint32_t link : links) {
      for (const Channel channel : {2 * link, 2 * link + 1}) {
        network_.ports[channel].is_dead = true;
        network_.ports[channel].ignored = 0xff;
        network_.wake(channel);
      }
    }
  }

  void arrive(PacketId id) {
    observer_.pass_time();
    last_arrival_ = network_.now();
    Packet& packet = network_.packets[id];
    const Channel inward = packet.channel;
    const Port& from = network_.ports[inward];
    Outcome& outcome = network_.outcome;
    if (from.is_dead || (from.error_rate > 0 && network_.draw() < from.error_rate)) {
      ++outcome.link_losses;
      outcome.bytes.lost += packet.payload;
      return flows_.lose(id);
    }
    if (packet.stop == none) {
      const bool was_forced = (from.ignored >> packet.priority & 1U) != 0 && packet.is_lossless;
      return was_forced && storms_.is_raging(fabric_.head(inward)) ? drop(id) : flows_.arrive(id);
    }
    packet.ingress = network_.queue_of(inward, packet.priority);
    balancer_.direct(packet);
    if (detours_ > 0 && packet.is_lossless) {
      packet.is_lossless = priorities_.is_lossless(packet.priority);
      if (packet.is_lossless && is_detour(fabric_, inward, packet.channel)) ++packet.priority;
    }
    if (network_.finds_port_idle(packet)) {
      network_.depths.add(0);
      stamp(id, 0);
      return network_.transmit(id);
    }
    const QueueId queue = network_.queue_of(packet.channel, packet.priority);
    network_.depths.add(network_.queues[queue].bytes);
    if (!buffers_.admit(packet)) return drop(id);
    enqueue(id);
  }

  void pass_back(PacketId id) {
    if (!flows_.direct_acknowledgement(id)) return flows_.acknowledge(id);
    if (network_.finds_port_idle(network_.packets[id])) return network_.transmit(id);
    enqueue(id);
  }

  void enqueue(PacketId id) {
    const Packet& packet = network_.packets[id];
    if (timed_pauses_.covers(packet.channel))
      timed_pauses_.note_waiting(network_.queue_of(packet.channel, packet.priority));
    network_.push(id);
  }

  void drop(PacketId id) {
    const Packet& packet = network_.packets[id];
    ++network_.queues[network_.queue_of(packet.channel, packet.priority)].drops;
    ++network_.outcome.drops;
    network_.outcome.bytes.dropped += packet.payload;
    flows_.lose(id);
  }

  void serve(Channel channel) {
    Port& port = network_.ports[channel];
    // A packet that found the port idle at this very time may have taken it.
    while (port.ready() != 0 && port.free_at <= network_.now()) {
      const QueueId queue = network_.queue_of(channel, scheduler_.choose(channel, port.ready()));
      const PacketId id = network_.pop(queue);
      Packet& packet = network_.packets[id];
      if (packet.is_blank) {
        if (!flows_.fill(id)) continue;
      } else if (!packet.is_acknowledgement) {
        buffers_.release(packet);
        if (packet.is_markable) marker_.consider(packet, network_.queues[queue].bytes);
        stamp(id, network_.queues[queue].bytes);
      }
      scheduler_.charge(packet);
      network_.transmit(id);
    }
    port.is_due = false;
    network_.wake(channel);
  }

  void stamp(PacketId id, std::int64_t depth) {
    const Packet& packet = network_.packets[id];
    if (!packet.has_telemetry) return;
    network_.telemetry[id].push_back({packet.channel, network_.now(),
                                      network_.ports[packet.channel].sent_bytes, depth,
                                      fabric_.bytes_per_second(packet.channel)});
  }

  bool can_go_on() const {
    return watchdog_.will_recover() ||
           std::ranges::any_of(network_.calendar.waiting(), [](const Event& event) {
             return event.kind != Event::watchdog_poll;
           });
  }

  void give_verdict() {
    Outcome& outcome = network_.outcome;
    const auto say = [&](const char* verdict, std::string explanation) {
      outcome.verdict = verdict;
      outcome.explanation = std::move(explanation);
    };
    const auto name_of = [&](NodeId node) { return fabric_.nodes[node].name; };
    if (playback_.order().is_done()) {
      outcome.completion_seconds = to_seconds(network_.now());
      const auto is_late = [&](const InjectedFault& injected_fault) {
        return to_time(injected_fault.start_seconds) > network_.now();
      };
      const bool is_early = std::ranges::any_of(settings_.failures, is_late) ||
                            std::ranges::any_of(settings_.storms, is_late);
      return say("completed",
                 is_early ? "The traffic ended before a --fail-at or a --storm began." : "");
    }
    if (can_go_on()) {
      return say("time-limit", settings_.until_seconds
                                   ? "The traffic had not ended by --until."
                                   : "The traffic takes over a million seconds.");
    }
    if (const auto cycle = watchdog_.some_cycle(); !cycle.empty()) {
      return say(
          "deadlock",
          fmt::format("The buffers of {} wait for each other. Try --deadlock recover or prevent.",
                      fmt::join(cycle, ", ")));
    }
    const auto& failed_flow = flows_.first_failed_flow();
    if (const NodeId host = storms_.raging_host();
        host != none && (!failed_flow || (outcome.stuck_queues > 0 && !failed_flow->is_cut_off))) {
      const char* advice =
          watchdog_.recovers() ? "" : " With --deadlock recover, others can go on.";
      return say("pause-storm",
                 fmt::format("{} pauses its link without end.{}", name_of(host), advice));
    }
    if (!failed_flow)
      throw Error("the simulation has stopped for no reason, which is a fault in Oarlock");
    const Connection& ends = schedule_.connections[failed_flow->route / route_starts_.subflows];
    const std::string pair = fmt::format("from {} to {}", name_of(ends.from), name_of(ends.to));
    if (failed_flow->is_cut_off) return say("cut-off", fmt::format("No path is left {}.", pair));
    say("retries-exceeded", fmt::format("The flow {} lost so much that it gave up.", pair));
  }

  const Fabric& fabric_;
  const SimulatedJobs& workload_;
  const Settings& settings_;
  const TransferSchedule schedule_{fabric_, workload_.scenario.jobs, settings_.algorithm};
  const RouteStarts route_starts_{fabric_, schedule_.connections, settings_};
  const unsigned detours_ = settings_.has_pfc && settings_.remedy == DeadlockRemedy::prevent
                                ? most_detours(fabric_, route_starts_.paths)
                                : 0;
  const Priorities priorities_{workload_, schedule_, settings_, detours_};
  Network network_{fabric_, settings_, priorities_.count};
  Scheduler scheduler_{network_, priorities_.weights};
  TimedPauses timed_pauses_{network_};
  SharedBuffers buffers_{network_, static_cast<unsigned>(std::popcount(priorities_.lossless)),
                         timed_pauses_};
  EcnMarker marker_{network_};
  Balancer balancer_{network_, route_starts_.paths, schedule_.connections.size()};
  Storms storms_{network_, priorities_.lossless};
  Watchdog watchdog_{network_};
  Playback playback_{network_, workload_, schedule_, priorities_, route_starts_.subflows};
  Flows flows_{network_, route_starts_, balancer_,
               [this](std::uint32_t step) { playback_.end_flow(step); }};
  Observer observer_{network_};
  Time last_arrival_ = 0;
};

}  // namespace

void check_simulation(const Fabric& fabric, const SimulatedJobs& workload,
                      const Settings& settings) {
  const Simulator unused(fabric, workload, settings);
}

Outcome simulate_packets(const Fabric& fabric, const SimulatedJobs& workload,
                         const Settings& settings, FunctionRef<void(double)> progress) {
  return Simulator(fabric, workload, settings).run(progress);
}

}  // namespace oarlock::fabric
