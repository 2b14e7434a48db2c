// One access to an element that no cursor holds.
//
// The lanes that come together stay together until all are served. Those that want the same line
// have one leader, who pins it for all of them. A lane is served as soon as its line is ready, and
// its pin goes at once unless a cursor keeps it, so no lane waits while it holds a spare.
#pragma once

#include "oarlock/detail/gpu/request.hpp"

namespace oarlock::detail::gpu {

struct ElementAccess {
  Key key;
  std::uint32_t offset;
  std::uint8_t bytes;
  bool writes;
  /// Whether a cursor would keep the line.
  bool keeps;
  std::uint64_t value;
};

struct AccessResult {
  std::uint64_t value;
  /// The slot that the caller now holds, or no_slot.
  std::uint32_t slot;
};

template <class Word>
OARLOCK_DEVICE std::uint64_t exchange_word(std::byte* place, const ElementAccess& element) {
  if (!element.writes) return load_as<Word>(place);
  store_as(place, static_cast<Word>(element.value));
  return element.value;
}

OARLOCK_DEVICE inline std::uint64_t fulfil(const CacheLayout& cache, std::uint32_t slot,
                                           const ElementAccess& element) {
  std::byte* const place = data_of(cache, slot) + element.offset;
  if (element.writes) state_of(cache, slot).mark_dirty();
  if (element.bytes == 4) return exchange_word<std::uint32_t>(place, element);
  if (element.bytes == 8) return exchange_word<std::uint64_t>(place, element);
  if (element.bytes == 2) return exchange_word<std::uint16_t>(place, element);
  return exchange_word<std::uint8_t>(place, element);
}

/// The deadline passes when no command at all has completed for that long, so that a long queue for
/// a slow drive is no fault.
class WaitDeadline {
 public:
  /// Rests, and says whether to go on waiting.
  OARLOCK_DEVICE bool rest(const CacheLayout& cache, Key key) {
    constexpr unsigned longest_pause_nanoseconds = 4096;
    constexpr unsigned looks_per_deadline = 8;
    pause_ = pause_ < longest_pause_nanoseconds ? 2 * pause_ : pause_;
    warp::pause(pause_);
    const std::uint64_t now = warp::nanoseconds();
    if (now >= next_look_) {
      const std::uint64_t completions = shared(cache.report->completions).load(relaxed);
      quiet_looks_ = next_look_ != 0 && completions == completions_ ? quiet_looks_ + 1 : 0;
      if (quiet_looks_ == looks_per_deadline) raise_fault(cache, Fault::deadline, array_of(key), 0);
      completions_ = completions;
      next_look_ = now + cache.deadline_nanoseconds / looks_per_deadline;
    }
    return shared(cache.report->fault).load(relaxed) == 0;
  }

 private:
  std::uint64_t next_look_ = 0;
  std::uint64_t completions_ = 0;
  unsigned quiet_looks_ = 0;
  unsigned pause_ = 32;
};

OARLOCK_DEVICE inline AccessResult wait_and_access(const CacheLayout& cache,
                                                   const ElementAccess& element) {
  const Lanes lanes = warp::active();
  const Lanes same_line = warp::same(lanes, element.key);
  const Lanes peers = same_line & warp::same(lanes, from_bits<std::uint64_t>(&cache));
  const unsigned leader = warp::lowest(peers);
  Request request{};
  if (warp::lane() == leader) {
    request.key = element.key;
    request.pins = warp::count(peers);
    request.step = Request::Step::looking;
  }

  AccessResult result{0, no_slot};
  WaitDeadline deadline;
  for (Lanes waiting = lanes; waiting != 0;) {
    const bool moved = advance_together(lanes, cache, request);
    if (warp::ballot(lanes, moved) == 0) {
      if (warp::ballot(lanes, !deadline.rest(cache, element.key)) != 0) warp::end_thread();
      continue;
    }
    const bool is_ready = request.step == Request::Step::ready;
    const auto slot = static_cast<std::uint32_t>(
        warp::broadcast(lanes, is_ready ? request.slot : no_slot, leader));
    const Lanes served = warp::ballot(lanes, slot != no_slot);
    if (served == 0) continue;
    waiting &= ~served;

    // The leader's view of the line passes to its peers, and their use of it to the leader.
    warp::sync(lanes);
    if (slot != no_slot) {
      result.value = fulfil(cache, slot, element);
      if (element.keeps && slot % cache.ways != 0) result.slot = slot;
    }
    const Lanes leaving = peers & ~warp::ballot(lanes, result.slot != no_slot);
    warp::sync(lanes);
    if (is_ready) {
      if (leaving != 0) state_of(cache, slot).unpin(warp::count(leaving));
      request.step = Request::Step::none;
    }
  }
  return result;
}

/// In relaunch mode lines move only between launches, so there are no pins. A miss whose place in
/// the table is taken is recorded by a later launch.
OARLOCK_DEVICE inline AccessResult access_or_end(const CacheLayout& cache,
                                                 const ElementAccess& element) {
  const std::uint32_t slot = find_slot(cache, element.key);
  if (slot == no_slot) {
    Key vacant = 0;
    Key& place = cache.requests[spread(element.key) % cache.request_count].key;
    shared(place).compare_exchange_strong(vacant, element.key, relaxed);
    set_flag(cache.report->missed);
    warp::end_thread();
  }
  shared(cache.epochs[slot]).store(cache.report->epoch, relaxed);
  return {fulfil(cache, slot, element), element.keeps ? slot : no_slot};
}

/// Ends the thread rather than return a wrong value.
OARLOCK_OUT_OF_LINE inline AccessResult access(const CacheLayout& cache, ElementAccess element) {
  return cache.relaunches ? access_or_end(cache, element) : wait_and_access(cache, element);
}

/// Lanes that leave the same line together unpin it once.
OARLOCK_OUT_OF_LINE inline void let_go(const CacheLayout& cache, std::uint32_t slot) {
  if (cache.relaunches) return;
  const Lanes lanes = warp::active();
  const Lanes peers = warp::same(lanes, from_bits<std::uint64_t>(&cache.words[slot]));
  warp::sync(lanes);
  if (warp::lane() == warp::lowest(peers)) state_of(cache, slot).unpin(warp::count(peers));
}

[[noreturn]] OARLOCK_DEVICE inline void refuse(const ArrayView& array, Fault fault,
                                               std::uint64_t index) {
  raise_fault(*array.cache, fault, array.number, index);
  warp::end_thread();
}

}  // namespace oarlock::detail::gpu
