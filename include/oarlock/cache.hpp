// The memory through which arrays on storage are read and written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace oarlock {

namespace store {
class LineCache;
}
namespace detail {
class UntypedArray;
}

struct CacheOptions {
  /// The most that the cache holds, its bookkeeping included.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;
  /// The unit of reading: a power of two from 512 bytes to 4 MiB. Small lines suit scattered reads.
  std::size_t line_bytes = 4096;
};

/// Totals since the cache was made, or since fork() in a child.
struct CacheCounters {
  /// Requests for a line that was present or on its way, and requests that had to read it.
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  /// Commands sent to storage; one covers several adjacent lines.
  std::uint64_t reads = 0;
  /// What callers asked for, and what that took from storage.
  std::uint64_t bytes_requested = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;

  /// Bytes read for each byte asked for.
  double amplification() const {
    if (bytes_requested == 0) return 0;
    return static_cast<double>(bytes_read) / static_cast<double>(bytes_requested);
  }
};

/// A handle: copies share one cache, which lives as long as any of them or any array on it.
/// Thread-safe. A forked child starts with an empty cache of its own, of the same size.
class Cache {
 public:
  /// Throws InputError if the line size is not allowed or the budget holds fewer than two lines.
  explicit Cache(const CacheOptions& options = {});

  CacheCounters counters() const;

 private:
  friend class detail::UntypedArray;
  std::shared_ptr<store::LineCache> lines_;
};

}  // namespace oarlock
