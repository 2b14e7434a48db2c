// Part of a stored array in plain memory.
#pragma once

#include <cstdint>

#include "base/buffer.hpp"
#include "graph/engine/job.hpp"

namespace oarlock::graph {

/// Elements from `first` on, indexed as in the whole array.
template <class T>
struct Slice {
  const T* data = nullptr;
  std::uint64_t first = 0;

  const T& operator[](std::uint64_t index) const { return data[index - first]; }
};

/// Owns the memory of a slice.
class LoadedSlice {
 public:
  LoadedSlice() = default;

  /// Reads and verifies the elements [first, last) on all workers, and adds to the job's totals.
  LoadedSlice(Job& job, const store::ArrayFile& file, std::uint64_t first, std::uint64_t last);

  /// The memory that loading them takes.
  static std::uint64_t bytes_for(const store::ArrayFile& file, std::uint64_t first,
                                 std::uint64_t last);

  /// The element `first`.
  const std::byte* data() const { return data_; }

 private:
  Pages pages_;
  const std::byte* data_ = nullptr;
};

}  // namespace oarlock::graph
