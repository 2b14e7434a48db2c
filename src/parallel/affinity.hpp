// Sets each worker thread's CPU affinity when it joins the pool, and restores it when it leaves.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <vector>

#include "parallel/placement.hpp"

namespace oarlock::parallel {

/// Keeps a worker on its NUMA node while it is there. It also moves one that wakes on a teammate's
/// CPU: in a virtual machine Linux often wakes a thread beside its waker, and takes some 10 ms to
/// part them. No worker is tied to one CPU, since the threads that a body starts inherit its mask.
class Affinity {
 public:
  /// `placement` may be empty.
  Affinity(unsigned workers, ThreadPlacement placement);
  /// Gives their masks back to the workers that have not left. No call may be running.
  ~Affinity();

  /// Worker 0, at the start of each loop. Its mask stays as it is.
  void see_caller();

  /// Each by the thread itself. They go on to other work, which may be the user's own.
  void enter(unsigned worker);
  void leave(unsigned worker);

 private:
  struct Place {
    /// Where it was last seen; -1 while it is away.
    std::atomic<int> cpu = -1;
    std::atomic<pid_t> confined = 0;
  };

  bool has_nodes() const { return !placement_.node_of.empty(); }

  ThreadPlacement placement_;
  Cpus allowed_ = machine::allowed_cpus();
  /// Only hints, so all accesses are relaxed.
  std::vector<Place> places_;
};

}  // namespace oarlock::parallel
