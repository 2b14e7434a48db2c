// Has the kernel sample the stacks of every program that this process starts from now on.
#pragma once

#include <linux/perf_event.h>

#include <memory>
#include <span>
#include <vector>

#include "base/files/file.hpp"
#include "base/function_ref.hpp"

namespace oarlock::profile {

/// They count CPU time outside the kernel, which needs no privilege and no hardware counter.
class PerfEvents {
 public:
  /// Of CPU time between a thread's samples. It is in step with no usual timer.
  static constexpr double period_seconds = 1.0 / 97;
  /// drain() must be called this often, or records are lost.
  static constexpr double drain_seconds = 0.1;

  /// A sample has IP, TID, TIME, REGS_USER and STACK_USER; the others end with TID and TIME.
  struct Record {
    std::uint32_t type = 0;
    std::uint16_t flags = 0;
    std::uint64_t time = 0;
    /// After the header.
    std::span<const std::byte> body;
  };

  /// Throws Error, with the cause and the remedy, if the kernel refuses.
  explicit PerfEvents(const std::vector<unsigned>& cpus);

  /// The records of all CPUs, in the order of their times. They are valid during the call.
  void drain(FunctionRef<void(std::span<const Record>)> take);

  /// Whether drain() has ever found a ring full, so that the kernel may have dropped records.
  bool has_overflowed() const { return has_overflowed_; }

 private:
  struct Unmap {
    void operator()(perf_event_mmap_page* ring) const;
  };

  /// An event that children inherit can be mapped only for one CPU.
  struct Ring {
    File event;
    std::unique_ptr<perf_event_mmap_page, Unmap> page;
    /// A copy of the record that wraps round the end.
    std::vector<std::byte> wrapped;
  };

  /// If a child inherited all events, the kernel might swap its copies with the originals. Its exec
  /// would then use up their `enable_on_exec`, and later children would not be sampled.
  File uninherited_;
  std::vector<Ring> rings_;
  bool has_overflowed_ = false;
};

}  // namespace oarlock::profile
