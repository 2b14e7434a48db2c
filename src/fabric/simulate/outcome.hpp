// What a simulation of packets reports. docs/packets.md gives each key's meaning.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace oarlock::fabric {

struct Percentiles {
  double least = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double most = 0;

  void fields(auto& field) {
    field("min", least);
    field("p50", p50);
    field("p90", p90);
    field("p99", p99);
    field("max", most);
  }
};

/// Of data, without headers. What was sent is the sum of the five that follow it.
struct ByteLedger {
  std::int64_t offered = 0;
  std::int64_t sent = 0;
  std::int64_t delivered = 0;
  std::int64_t discarded = 0;
  std::int64_t dropped = 0;
  std::int64_t lost = 0;
  std::int64_t under_way = 0;

  void fields(auto& field) {
    field("offered", offered);
    field("sent", sent);
    field("delivered", delivered);
    field("discarded", discarded);
    field("dropped", dropped);
    field("lost", lost);
    field("under_way", under_way);
  }
};

struct JobOutcome {
  std::optional<double> completion_seconds;
  std::int64_t delivered_bytes = 0;
  double goodput_bits_per_second = 0;

  void fields(auto& field) {
    field("completion_seconds", completion_seconds);
    field("delivered_bytes", delivered_bytes);
    field("goodput_bits_per_second", goodput_bits_per_second);
  }
};

struct BusyPort {
  std::string from;
  std::string to;
  std::int64_t deepest_bytes = 0;
  double paused_seconds = 0;
  std::uint64_t drops = 0;

  void fields(auto& field) {
    field("from", from);
    field("to", to);
    field("deepest_bytes", deepest_bytes);
    field("paused_seconds", paused_seconds);
    field("drops", drops);
  }
};

struct DeadlockSighting {
  double seconds = 0;
  std::vector<std::string> cycle;

  void fields(auto& field) {
    field("seconds", seconds);
    field("cycle", cycle);
  }
};

/// The counts run from the start, and the depth is the greatest since the moment before.
struct Moment {
  double seconds = 0;
  std::vector<std::int64_t> delivered_bytes;
  std::int64_t deepest_bytes = 0;
  std::uint64_t pauses = 0;
  std::uint64_t drops = 0;
};

struct EcnThresholds {
  std::int64_t kmin_bytes = 0;
  std::int64_t kmax_bytes = 0;
  double pmax = 0;

  auto operator<=>(const EcnThresholds&) const = default;
  void fields(auto& field) {
    field("kmin_bytes", kmin_bytes);
    field("kmax_bytes", kmax_bytes);
    field("pmax", pmax);
  }
};

struct Outcome {
  /// The settings that tell it from the runs beside it.
  std::string label;
  std::string verdict;
  std::string explanation;
  std::optional<double> completion_seconds;
  double simulated_seconds = 0;
  double goodput_bits_per_second = 0;

  std::uint64_t packets = 0;
  std::uint64_t retransmissions = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t drops = 0;
  std::uint64_t link_losses = 0;
  std::uint64_t marks = 0;
  std::uint64_t pauses = 0;
  double paused_seconds = 0;
  std::uint64_t deadlocks = 0;
  std::uint64_t stuck_queues = 0;
  std::uint64_t pfc_turned_off = 0;
  std::uint64_t reordered = 0;
  std::uint64_t reorder_distance = 0;
  std::int64_t resequencer_bytes = 0;
  std::uint64_t resequencer_timeouts = 0;

  std::uint64_t flows = 0;
  std::uint64_t flows_completed = 0;
  std::optional<Percentiles> flow_seconds;
  Percentiles queue_bytes;
  ByteLedger bytes;
  std::optional<EcnThresholds> ecn;
  std::vector<JobOutcome> jobs;
  std::vector<BusyPort> busiest_ports;
  /// The first few.
  std::vector<DeadlockSighting> deadlock_cycles;

  /// These are only for plots. The flows' times are those at each whole percent.
  std::vector<Moment> timeline;
  std::vector<double> flow_time_curve;

  void fields(auto& field) {
    field("label", label);
    field("verdict", verdict);
    field("explanation", explanation);
    field("completion_seconds", completion_seconds);
    field("simulated_seconds", simulated_seconds);
    field("goodput_bits_per_second", goodput_bits_per_second);
    field("packets", packets);
    field("retransmissions", retransmissions);
    field("timeouts", timeouts);
    field("drops", drops);
    field("link_losses", link_losses);
    field("marks", marks);
    field("pauses", pauses);
    field("paused_seconds", paused_seconds);
    field("deadlocks", deadlocks);
    field("stuck_queues", stuck_queues);
    field("pfc_turned_off", pfc_turned_off);
    field("reordered", reordered);
    field("reorder_distance", reorder_distance);
    field("resequencer_bytes", resequencer_bytes);
    field("resequencer_timeouts", resequencer_timeouts);
    field("flows", flows);
    field("flows_completed", flows_completed);
    field("flow_seconds", flow_seconds);
    field("queue_bytes", queue_bytes);
    field("byte_ledger", bytes);
    field("ecn", ecn);
    field("jobs", jobs);
    field("busiest_ports", busiest_ports);
    field("deadlock_cycles", deadlock_cycles);
  }
};

/// Several runs of one traffic. In JSON it has the keys of the first as well.
struct Study {
  std::vector<Outcome> runs;
  /// After a search for ECN's thresholds: the runs are the starting point and the best.
  std::optional<std::size_t> tried;
  std::vector<std::string> assumptions;

  void fields(auto& field) {
    runs.front().fields(field);
    field("runs", runs);
    field("tried", tried);
    field("assumptions", assumptions);
  }
};

}  // namespace oarlock::fabric
