// A cache and its queues as they lie in GPU memory. All their state starts as zeros.
#pragma once

#include <cstddef>
#include <cstdint>

#include "oarlock/detail/gpu/nvme.hpp"

namespace oarlock::detail::gpu {

/// An array's number above a line's number; never 0.
using Key = std::uint64_t;
inline constexpr unsigned line_bits = 40;
inline constexpr std::uint32_t no_slot = 0xffff'ffff;
inline constexpr unsigned most_ways = 16;

/// The counts run on through the laps, and wrap together.
struct alignas(128) RingState {
  std::uint32_t id_tickets;
  std::uint32_t slot_tickets;
  std::uint32_t tail_lock;
  /// Commands that the doorbell has announced, and those that the consumer is known to have taken.
  std::uint32_t tail;
  std::uint32_t head;
  std::uint32_t completion_lock;
  std::uint32_t completion_head;
};

struct QueueShape {
  /// Pairs of rings. Each ring has `slots` entries, and `ids` commands may be under way on a pair.
  /// The last two are powers of two, and at least 2.
  std::uint32_t rings = 0;
  std::uint32_t slots = 0;
  std::uint32_t ids = 0;
};

/// Drives take turns at holding this much of their common space of addresses.
inline constexpr unsigned stripe_shift = 20;

/// One pair of rings as the GPU reaches it.
struct RingPair {
  Command* commands;
  Completion* completions;
  std::uint32_t* submission_doorbell;
  std::uint32_t* completion_doorbell;
  /// 0 if every array is a namespace, under its own number.
  std::uint32_t name_space;
  std::uint32_t block_shift;
};

/// A line's buffer for each id, one ring's after the other's.
struct Buffers {
  std::byte* data;
  /// Where the consumer sees them, and a list of the addresses of all their pages.
  std::uint64_t address;
  std::uint64_t page_list_address;
};

struct Queues {
  QueueShape shape;
  /// Pair p belongs to drive p % drives. The host's threads count as one drive.
  std::uint32_t drives;
  const RingPair* pairs;
  Buffers buffers;
  RingState* states;
  /// A turn is the first ticket of the lap that may use the slot or the id. A slot's is one more
  /// while it holds a command.
  std::uint32_t* slot_turns;
  std::uint32_t* id_turns;
  /// For each id: 0, or its command's status plus one.
  std::uint32_t* outcomes;
};

/// One command, from the wish for it to its end.
struct LineTransfer {
  enum class Stage : std::uint8_t { wants_id, copying, wants_slot, submitted, done, failed };

  Key key;
  std::uint32_t ring;
  std::uint32_t id_ticket;
  std::uint32_t slot_ticket;
  Opcode opcode;
  Stage stage;
};

/// The pursuit of one line.
struct Request {
  enum class Step : std::uint8_t { none, looking, awaiting, transferring, ready };

  Key key;
  LineTransfer transfer;
  /// The line's slot, or until it has one, the slot that it is clearing.
  std::uint32_t slot;
  std::uint32_t pins;
  /// In a write-back of the whole cache, how many of its share of the slots it has seen.
  std::uint32_t visited;
  Step step;
  bool has_cleaned_slot;
};

/// A line can lie only in the slots of its set.
struct Set {
  std::uint32_t lock;
  std::uint32_t hand;
};

enum class Fault : std::uint32_t {
  none,
  command_failed,
  deadline,
  out_of_range,
  read_only,
  bad_value
};

/// What the host reads after a launch.
struct LaunchReport {
  /// A Fault, which also tells the other threads to end. The first one wins.
  std::uint32_t fault;
  std::uint32_t faulty_array;
  /// The status, the index or the value.
  std::uint64_t fault_detail;
  std::uint64_t completions;
  /// How many of those were writes.
  std::uint64_t writes;

  /// In relaunch mode, a line that was used or fetched in this epoch is not evicted.
  std::uint32_t epoch;
  /// Flags: a thread ended at a miss; an item was finished; a line got a slot; requests remain.
  std::uint32_t missed;
  std::uint32_t advanced;
  std::uint32_t claimed;
  std::uint32_t unfinished;
};

/// Kernels do not change this struct, only what it points to.
struct CacheLayout {
  Queues queues;
  std::uint32_t set_count;
  std::uint32_t ways;
  std::uint32_t line_shift;
  std::uint32_t request_count;
  std::uint64_t deadline_nanoseconds;
  bool relaunches;

  /// For each slot.
  std::byte* lines;
  Key* keys;
  std::uint32_t* words;
  std::uint32_t* epochs;

  Set* sets;
  /// Those that outlive a launch: recorded misses, and write-backs.
  Request* requests;
  LaunchReport* report;
};

struct ArrayView {
  const CacheLayout* cache;
  std::uint64_t size;
  /// Where element 0 lies, counted from the start of line 0.
  std::uint64_t first_byte;
  std::uint32_t number;
  std::uint32_t line_shift;
  bool is_writable;
};

}  // namespace oarlock::detail::gpu
