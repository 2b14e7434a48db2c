// The slots of a cache, their memory, and the reads that fill them.
//
// Each thread starts its reads on an I/O queue of its own, so threads do not contend for one.
// Nothing runs in the background: a thread that needs a loading line drives that line's I/O queue,
// whoever started the read. The lock order is I/O queue, then table.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/text/units.hpp"
#include "oarlock/cache.hpp"
#include "store/cache/dirty_lines.hpp"
#include "store/cache/line_table.hpp"
#include "store/io/block_reader.hpp"

namespace oarlock::store {

struct PoolOptions {
  std::uint64_t memory_bytes = 0;
  std::size_t line_bytes = 4096;
  /// Whether to set memory aside for tracking writes.
  bool writable = false;
  /// How many threads may start reads without sharing a queue.
  unsigned io_queues = 1;
  ReadQueueFactory open_queue = open_read_queue;
};

/// An array as a cache sees it. Line 0 starts at `origin`, the aligned offset at or before its
/// data.
struct LineSource {
  const ArrayFile* file = nullptr;
  std::uint64_t origin = 0;
  LineKey first_key = 0;
};

struct LineRequest {
  const LineSource* source = nullptr;
  std::uint64_t line = 0;
  /// The slot that this request has pinned, if any.
  SlotIndex slot = no_slot;

  LineKey key() const { return source->first_key + line; }
};

/// Thread-safe.
class LinePool {
 public:
  explicit LinePool(const PoolOptions& options);
  ~LinePool();

  std::size_t line_bytes() const { return std::size_t{1} << line_shift_; }
  unsigned line_shift() const { return line_shift_; }
  SlotIndex slots() const { return slots_; }

  /// How many lines each of `readers` may hold ahead without pushing out those worth keeping.
  std::size_t read_ahead_lines(unsigned readers) const;

  /// Whoever holds it may gather with all of read_ahead_lines(1). Nobody waits for it.
  std::mutex& long_window() { return long_window_; }

  /// The hint for reading, again and again, a set of lines of this size.
  Retention retention_for_cycle(std::uint64_t bytes) const;

  /// Pins the line if it is present or on its way.
  SlotIndex try_pin(LineKey key) {
    const SlotIndex slot = table_.find_and_pin(key);
    if (slot == no_slot || table_.state(slot).phase() != LinePhase::failed) return slot;
    unpin(slot);
    return no_slot;
  }
  void unpin(SlotIndex slot) { table_.state(slot).unpin(); }

  /// A ready line, or null. It takes no pin, so no thread may start a read until its use has ended.
  const std::byte* peek(LineKey key) const {
    const SlotIndex slot = table_.find(key);
    if (slot == no_slot || !is_ready(slot)) return nullptr;
    table_.state(slot).touch();
    return data(slot);
  }
  /// Whether the line is present or on its way, as a hint that does not count as a use.
  bool has(LineKey key) const { return table_.find(key) != no_slot; }

  /// Hints to the processor: the two steps of a look-up, and the use of a pinned line. Unless they
  /// are inlined early, g++ takes such functions for having no effect, and drops their calls.
  [[gnu::always_inline]] void warm_bucket(LineKey key) const { table_.warm_bucket(key); }
  [[gnu::always_inline]] void warm_chain(LineKey key) const { table_.warm_chain(key); }
  [[gnu::always_inline]] void warm_slot(SlotIndex slot, std::uint64_t byte) const {
    __builtin_prefetch(&table_.slot(slot).word, 1);
    __builtin_prefetch(data(slot) + (byte & (line_bytes() - 1)));
  }

  bool is_ready(SlotIndex slot) const { return table_.state(slot).phase() == LinePhase::ready; }
  std::byte* data(SlotIndex slot) const {
    return arena_.data() + (std::size_t{slot} << line_shift_);
  }

  /// Pins each line, and starts to read the absent ones, merging neighbours. It never waits for a
  /// slot: once all are pinned, the remaining requests are left without one.
  void start(std::span<LineRequest* const> requests, Retention retention);

  /// Returns once the pinned line is ready, or throws the error that its read met.
  void wait(const LineRequest& request);

  /// start() and wait() for one line. If it throws, it leaves no pin.
  void pin(LineRequest& request);

  /// Reads a line that got no slot into `into`, which holds a line.
  void read_uncached(const LineRequest& request, std::byte* into);

  /// Writes to a ready line, or for a request without a slot straight to the file. Returns false,
  /// having done nothing, if such a line has entered the cache since.
  bool try_write(const LineRequest& request, std::size_t within, std::span<const std::byte> bytes);

  /// Writes back the dirty bytes of `file`, or of all files if it is null.
  void write_back(const ArrayFile* file);

  /// Drops the lines with keys in [source.first_key, +keys), dirty or not. None may be in use.
  void forget(const LineSource& source, std::uint64_t keys);

  void count_use(std::uint64_t hits, std::uint64_t bytes_requested);
  CacheCounters counters() const;

 private:
  struct IoQueue;

  std::uint16_t io_queue_of_this_thread() const;
  std::uint64_t offset_of(const LineRequest& request) const;
  bool claim(LineTable::Batch& batch, LineRequest& request, Retention retention,
             std::uint16_t io_queue_index);
  void read_claimed(IoQueue& io_queue);
  void finish_lines(std::span<const iovec> parts, ReadStatus status);
  void drain_io_queues();

  PoolOptions options_;
  unsigned line_shift_;
  SlotIndex slots_;
  SlotIndex probation_slots_;
  Pages arena_;
  LineTable table_;
  DirtyLines dirty_;
  std::mutex long_window_;
  // Last: destroying an I/O queue waits for its reads, which finish in the members above.
  std::vector<IoQueue> io_queues_;
};

}  // namespace oarlock::store
