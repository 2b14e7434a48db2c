// Inserts lines and chooses victims. Everything here runs under the table's lock.
#include "store/line_table.hpp"

#include <algorithm>
#include <bit>
#include <thread>

namespace oarlock::store {

LineTable::LineTable(SlotIndex slots, SlotIndex probation_slots)
    : slots_(slots),
      buckets_(std::bit_ceil(2 * std::uint64_t{slots})),
      bucket_mask_(buckets_.size() - 1),
      probation_(probation_slots) {}

SlotIndex LineTable::insert(LineKey key, Retention retention, std::uint16_t lane) {
  const SlotIndex index = take_slot(retention);
  if (index == no_slot) return no_slot;
  Slot& taken = slots_[index];
  std::atomic<SlotIndex>& bucket = bucket_of(key);
  taken.key.store(key, relaxed);
  taken.lane.store(lane, relaxed);
  taken.next.store(bucket.load(relaxed), relaxed);
  state(index).assign(retention.expected);
  bucket.store(index + 1, relaxed);
  return index;
}

void LineTable::erase_if(FunctionRef<bool(LineKey)> matches) {
  const std::scoped_lock lock(mutex_);
  for (SlotIndex index = 0; index < never_used_; ++index) {
    if (state(index).phase() == LinePhase::vacant || !matches(slots_[index].key.load(relaxed))) {
      continue;
    }
    // Only a lookup that has gone astray can hold a pin, and it lets go at once.
    while (!try_evict(index)) {
      std::this_thread::yield();
    }
    slots_[index].next.store(std::exchange(free_link_, index + 1), relaxed);
  }
}

SlotIndex LineTable::take_slot(Retention retention) {
  if (free_link_ != 0) {
    return std::exchange(free_link_, slots_[free_link_ - 1].next.load(relaxed)) - 1;
  }
  if (never_used_ < slots_.size()) {
    const std::size_t clock_slots = slots_.size() - probation_.size();
    if (never_used_ >= clock_slots) {
      probation_[never_used_ - clock_slots] = never_used_;
      slots_[never_used_].on_probation = true;
    }
    return never_used_++;
  }
  if (const SlotIndex index = take_from_probation(retention); index != no_slot) return index;
  if (const SlotIndex index = turn_clock(2 * slots_.size()); index != no_slot) return index;
  for (const SlotIndex index : probation_) {
    if (try_evict(index)) return index;
  }
  return no_slot;
}

SlotIndex LineTable::take_from_probation(Retention retention) {
  const std::size_t length = probation_.size();
  const auto wrap = [&](std::size_t place) { return place < length ? place : place - length; };
  for (std::size_t tried = 0; tried < length; ++tried) {
    SlotIndex& oldest = probation_[probation_hand_];
    // Hits soon after a line arrives are one burst of use, and say nothing of its future.
    state(probation_[wrap(probation_hand_ + length / 2)]).forget_hits();
    probation_hand_ = static_cast<SlotIndex>(wrap(probation_hand_ + 1));

    SlotIndex victim = no_slot;
    if (state(oldest).is_worth_keeping()) {
      victim = turn_clock(2 * slots_.size());
      if (victim == no_slot) return no_slot;
    } else if (++misses_since_step_ >= retention.patience) {
      misses_since_step_ = 0;
      victim = turn_clock(1);
    }
    if (victim != no_slot) {
      slots_[oldest].on_probation = false;
      slots_[victim].on_probation = true;
      return oldest = victim;
    }
    if (try_evict(oldest)) return oldest;
  }
  return no_slot;
}

SlotIndex LineTable::turn_clock(std::uint64_t most_steps) {
  for (std::uint64_t step = 0; step < most_steps; ++step) {
    const SlotIndex index = clock_hand_;
    clock_hand_ = index + 1 < slots_.size() ? index + 1 : 0;
    if (!slots_[index].on_probation && !state(index).take_second_chance() && try_evict(index)) {
      return index;
    }
  }
  return no_slot;
}

bool LineTable::try_evict(SlotIndex index) {
  if (!state(index).try_evict()) return false;
  std::atomic<SlotIndex>* link = &bucket_of(slots_[index].key.load(relaxed));
  while (link->load(relaxed) != index + 1) {
    link = &slots_[link->load(relaxed) - 1].next;
  }
  link->store(slots_[index].next.load(relaxed), relaxed);
  return true;
}

}  // namespace oarlock::store
