// Follows what each process has mapped, and adds up the samples of native code.
#pragma once

#include <random>

#include "base/stopwatch.hpp"
#include "profile/stacks/perf_events.hpp"
#include "profile/stacks/unwinder.hpp"

namespace oarlock::profile {

class NativeSamples {
 public:
  /// Of the programs that this process starts from now on. Throws Error if it cannot.
  explicit NativeSamples(const std::vector<unsigned>& cpus) : events_(cpus) {}

  /// Call it as often as PerfEvents::drain().
  void read();

  bool has_lost_samples() const { return events_.has_overflowed(); }

  void finish(std::size_t most_calls, std::vector<Stacks>& all) const;

 private:
  struct Process {
    std::string name;
    std::vector<Unwinder::Code> code;
    unsigned threads = 1;
  };

  void follow(const PerfEvents::Record& record);
  void add_sample(std::span<const std::byte> body, double seconds);

  Unwinder unwinder_;
  PerfEvents events_;
  std::map<std::uint32_t, Process> processes_;
  StackTally tally_;
  Stopwatch since_read_;
  /// Of unwinding one sample, lately.
  double cost_seconds_ = 50e-6;
  std::minstd_rand random_;
};

}  // namespace oarlock::profile
