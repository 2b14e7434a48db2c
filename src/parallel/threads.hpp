// Runs work on oneTBB's threads. It keeps oneTBB in one file.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "base/function_ref.hpp"
#include "parallel/placement.hpp"

namespace oarlock::parallel {

/// The caller works too, and takes whatever no other thread has claimed. No callback may throw.
///
/// No callback is ever suspended beneath an unrelated one, which might want its locks. So a call
/// from a callback helps only with its own work while it waits, and a call from outside works alone
/// if another has the threads.
class Threads {
 public:
  /// Without a placement, no thread is ever moved.
  Threads(unsigned count, const std::optional<ThreadPlacement>& placement);
  ~Threads();

  /// Inside a callback, the running thread's number, which is below the count.
  unsigned current() const;

  /// Calls `body(worker)` for each worker. A worker tends to get the same thread each time.
  void fork(unsigned workers, FunctionRef<void(unsigned)> body);

  using Spawn = FunctionRef<void(std::size_t task)>;

  /// Calls `body(task, spawn)` for each task that is `ready` or is spawned. A spawned task must
  /// order itself after whatever it reads of its parent's.
  void run_tasks(std::span<const std::size_t> ready, FunctionRef<void(std::size_t, Spawn)> body);

 private:
  class Arena;
  unsigned count_;
  /// Null for one thread.
  std::unique_ptr<Arena> arena_;
};

}  // namespace oarlock::parallel
