// How a line comes into the cache: a state machine whose steps never wait.
//
// The cache is set-associative. A hit takes no lock: it pins the slot, and checks the key again. A
// miss locks the set for as long as it takes a clock to choose a victim. A dirty victim is written
// back first, and stays in its slot until the write has ended, so storage is never read stale.
//
// The first slot of a set is its spare. It is used only when the clock finds nothing, and no cursor
// may keep it pinned. So a miss never depends on a cursor moving on, and there is no deadlock
// however many lines are pinned.
#pragma once

#include "oarlock/detail/gpu/ring.hpp"

namespace oarlock::detail::gpu {

OARLOCK_DEVICE inline LineState state_of(const CacheLayout& cache, std::uint32_t slot) {
  return LineState(cache.words[slot]);
}

OARLOCK_DEVICE inline std::byte* data_of(const CacheLayout& cache, std::uint32_t slot) {
  return cache.lines + (std::uint64_t{slot} << cache.line_shift);
}

/// Consecutive lines get consecutive numbers, so that an array that fits has no conflicts.
OARLOCK_DEVICE inline std::uint32_t spread(Key key) {
  return static_cast<std::uint32_t>(key) + array_of(key) * 0x0001'3c6f;
}

/// The slot that holds `key`. Without the set's lock, that may change at once.
OARLOCK_DEVICE inline std::uint32_t find_slot(const CacheLayout& cache, Key key) {
  const std::uint32_t first = spread(key) % cache.set_count * cache.ways;
  std::uint32_t found = no_slot;
  // No early end, so that the loads overlap.
  OARLOCK_UNROLL
  for (std::uint32_t slot = first; slot < first + cache.ways; ++slot) {
    if (shared(cache.keys[slot]).load(relaxed) == key) found = slot;
  }
  return found;
}

class LineFetch {
 public:
  using Step = Request::Step;

  OARLOCK_DEVICE LineFetch(const CacheLayout& cache, Request& request)
      : cache_(cache), request_(request) {}

  /// Goes as far as it can, and says whether it moved. A line that is `ready` has the request's
  /// pins.
  OARLOCK_DEVICE bool advance() {
    bool moved = false;
    if (request_.step == Step::looking) moved = pin() || claim();
    if (request_.step == Step::awaiting && state().has_become_ready()) {
      request_.step = Step::ready;
      moved = true;
    }
    if (request_.step == Step::transferring) moved |= transfer();
    return moved;
  }

  OARLOCK_DEVICE bool try_write_back(std::uint32_t slot) {
    if (!state_of(cache_, slot).try_start_write_back()) return false;
    begin(slot, shared(cache_.keys[slot]).load(relaxed), Opcode::write);
    return true;
  }

 private:
  OARLOCK_DEVICE LineState state() const { return state_of(cache_, request_.slot); }

  OARLOCK_DEVICE bool pin() {
    const std::uint32_t slot = find_slot(cache_, request_.key);
    if (slot == no_slot) return false;
    LineState line = state_of(cache_, slot);
    const LinePhase phase = line.pin(request_.pins);
    if (phase == LinePhase::vacant || shared(cache_.keys[slot]).load(relaxed) != request_.key) {
      line.unpin(request_.pins);
      return false;
    }
    line.touch();
    request_.slot = slot;
    request_.step = phase == LinePhase::ready ? Step::ready : Step::awaiting;
    return true;
  }

  OARLOCK_DEVICE bool claim() {
    const std::uint32_t number = spread(request_.key) % cache_.set_count;
    Set& set = cache_.sets[number];
    if (!try_lock(set.lock)) return false;
    const bool moved =
        find_slot(cache_, request_.key) != no_slot || take_victim(set, number * cache_.ways);
    unlock(set.lock);
    if (moved || !cache_.relaunches) return moved;
    // The set is full for this epoch, and the miss will come again.
    request_ = {};
    return true;
  }

  OARLOCK_DEVICE bool take_victim(Set& set, std::uint32_t spare) {
    if (request_.has_cleaned_slot && try_take(request_.slot)) return true;
    for (std::uint32_t steps = 2 * (cache_.ways - 1); steps > 0; --steps) {
      set.hand = set.hand + 1 < cache_.ways ? set.hand + 1 : 1;
      const std::uint32_t slot = spare + set.hand;
      if (!state_of(cache_, slot).take_second_chance() && try_take(slot)) return true;
    }
    return try_take(spare);
  }

  OARLOCK_DEVICE bool try_take(std::uint32_t slot) {
    if (cache_.relaunches && cache_.epochs[slot] == cache_.report->epoch) return false;
    LineState line = state_of(cache_, slot);
    if (!line.try_evict()) return try_write_back(slot);
    shared(cache_.keys[slot]).store(request_.key, relaxed);
    line.assign(false, request_.pins);
    begin(slot, request_.key, Opcode::read);
    if (cache_.relaunches) {
      cache_.epochs[slot] = cache_.report->epoch;
      set_flag(cache_.report->claimed);
    }
    return true;
  }

  OARLOCK_DEVICE void begin(std::uint32_t slot, Key key, Opcode opcode) {
    request_.slot = slot;
    request_.transfer = begin_transfer(cache_, key, opcode);
    request_.step = Step::transferring;
  }

  OARLOCK_DEVICE bool transfer() {
    const bool moved = Ring(cache_, request_.transfer).advance();
    if (request_.transfer.stage != LineTransfer::Stage::done) return moved;
    if (request_.transfer.opcode == Opcode::read) {
      state().finish_load(true);
      request_.step = Step::ready;
    } else {
      state().finish_write_back();
      state().unpin();
      request_.has_cleaned_slot = true;
      request_.step = request_.key != 0 ? Step::looking : Step::none;
    }
    return true;
  }

  const CacheLayout& cache_;
  Request& request_;
};

/// By all of `lanes`, in runs that make whole transactions on the bus.
template <std::uint32_t InFlight>
OARLOCK_DEVICE void copy_quads(Lanes lanes, Quad* to, const Quad* from, std::uint32_t quads) {
  const std::uint32_t stride = warp::count(lanes);
  const std::uint32_t first = warp::count(lanes & ((1U << warp::lane()) - 1));
  for (std::uint32_t at = first; at < quads; at += InFlight * stride) {
    Quad loaded[InFlight] = {};
    OARLOCK_UNROLL
    for (std::uint32_t one = 0; one < InFlight; ++one) {
      if (at + one * stride < quads) loaded[one] = load_fresh(from + at + one * stride);
    }
    OARLOCK_UNROLL
    for (std::uint32_t one = 0; one < InFlight; ++one) {
      if (at + one * stride < quads) {
        store_as(reinterpret_cast<std::byte*>(to + at + one * stride), loaded[one]);
      }
    }
  }
}

/// Lanes that have diverged cannot be called back to help. So the few that are here keep more loads
/// under way, in a function of their own, which keeps their registers off the usual path.
OARLOCK_OUT_OF_LINE inline void copy_with_few(Lanes lanes, Quad* to, const Quad* from,
                                              std::uint32_t quads) {
  copy_quads<8>(lanes, to, from, quads);
}

OARLOCK_DEVICE inline void copy_line(Lanes lanes, Quad* to, const Quad* from, std::uint32_t quads) {
  if (warp::count(lanes) <= warp::width() / 4) return copy_with_few(lanes, to, from, quads);
  copy_quads<4>(lanes, to, from, quads);
}

/// Each of `lanes` advances its own request, if it has one, and all help with each copy. Says
/// whether this lane's request moved.
OARLOCK_DEVICE inline bool advance_together(Lanes lanes, const CacheLayout& cache,
                                            Request& request) {
  const bool moved = LineFetch(cache, request).advance();
  const bool copies = request.step == Request::Step::transferring &&
                      request.transfer.stage == LineTransfer::Stage::copying;
  Lanes copiers = warp::ballot(lanes, copies);
  if (copiers == 0) return moved;

  std::uint64_t to = 0;
  std::uint64_t from = 0;
  if (copies) {
    const auto line = from_bits<std::uint64_t>(data_of(cache, request.slot));
    const auto buffer = from_bits<std::uint64_t>(Ring(cache, request.transfer).buffer());
    to = request.transfer.opcode == Opcode::read ? line : buffer;
    from = to ^ line ^ buffer;
  }
  // The owners' right to the memory passes to the helpers, and afterwards their work to the owners.
  warp::sync(lanes);
  for (; copiers != 0; copiers &= copiers - 1) {
    const unsigned owner = warp::lowest(copiers);
    auto* const target = from_bits<Quad*>(warp::broadcast(lanes, to, owner));
    const auto* const source = from_bits<const Quad*>(warp::broadcast(lanes, from, owner));
    const std::uint64_t shift = warp::broadcast(lanes, cache.line_shift, owner);
    copy_line(lanes, target, source, (1U << shift) / sizeof(Quad));
  }
  warp::sync(lanes);
  if (copies) Ring(cache, request.transfer).copied();
  return moved;
}

}  // namespace oarlock::detail::gpu
