// What a rank and its descendants use.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

namespace oarlock::launch {

struct Usage {
  double cpu_seconds = 0;
  /// The sum of resident sizes, which counts shared pages once for each process.
  std::uint64_t memory_bytes = 0;
};

/// It reads another job's process only once, so many can run on a busy host.
class UsageMeter {
 public:
  /// By child of this process.
  std::map<pid_t, Usage> measure();

 private:
  /// The child of this process that each known process descends from, or 0.
  std::map<pid_t, pid_t> ancestors_;
};

}  // namespace oarlock::launch
