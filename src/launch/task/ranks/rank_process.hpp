// One running rank, and its connections: its streams, and its stand-in below the MPI's daemon.
#pragma once

#include <sys/resource.h>

#include <memory>

#include "launch/channel/link.hpp"
#include "launch/jobs/record.hpp"
#include "launch/process/usage.hpp"
#include "launch/profiler.hpp"
#include "launch/task/ranks/environment.hpp"
#include "launch/task/ranks/output_stream.hpp"

namespace oarlock::launch {

/// A task's line to the coordinator.
struct Uplink {
  EventLoop& loop;
  PeerLink& link;
  std::string task;

  void send(const Message& message) const { link.send(task, message); }
  bool is_congested() const { return link.queued_bytes() > (1 << 20); }
};

class RankProcess {
 public:
  /// Starts it. `stand_in` is null for a copy of a plain program, and `meter` without --profile.
  RankProcess(const Uplink& up, const TaskContext& context, const RankPlan& plan,
              const std::vector<unsigned>& cpus, std::shared_ptr<PeerLink> stand_in,
              const machine::Environment& offered, Meter* meter);
  ~RankProcess();
  RankProcess(const RankProcess&) = delete;
  RankProcess& operator=(const RankProcess&) = delete;

  pid_t process() const { return record_.process; }
  bool is_running() const { return record_.state == "running"; }
  const RankRecord& record() const { return record_; }

  /// A block for its standard input, which an empty one ends. The coordinator hears how much of it
  /// the rank has read, and only then sends the next.
  void feed(std::string bytes);

  /// However it ends from now on, it was stopped. The MPI is not told, since it would kill the
  /// rest.
  void expect_stop() { is_stopping_ = true; }

  void note_use(const Usage& usage, const machine::Nvml* nvml);
  void ended(int wait_status, const rusage& usage);
  void drain_streams();

  /// Lets the MPI's daemon know of its end.
  void release_stand_in();

 private:
  std::unique_ptr<OutputStream> open_stream(const char* number, OutputStream::Options options);
  void relay_to_daemon();
  void write_input();
  void end_input();

  const Uplink& up_;
  const TaskContext& context_;
  RankRecord record_;
  double noted_at_;
  Stopwatch since_start_;
  std::unique_ptr<OutputStream> output_;
  std::unique_ptr<OutputStream> errors_;
  File input_;
  std::string input_block_;
  std::size_t input_written_ = 0;
  std::shared_ptr<PeerLink> stand_in_;
  File wire_;
  bool has_joined_ = false;
  bool is_stopping_ = false;
  std::vector<EventLoop::Watch> watches_;
};

}  // namespace oarlock::launch
