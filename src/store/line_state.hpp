// The state machine of one cache line, for host threads and for CUDA.
//
// A slot's whole state is one word: a pin count and a few flags. Zero is a vacant slot.
//
//   vacant --assign--> loading --finish_load--> ready --try_evict--> vacant
//                       ^    \--finish_load--> failed --try_evict--> vacant
//                       \------try_reload------/
//
// Only a line with no pins that is neither loading nor dirty can be evicted, so a pin keeps the
// slot's key and data in place. Nothing here waits, allocates or throws.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda/atomic>
#define OARLOCK_HOST_DEVICE __host__ __device__
#else
#include <atomic>
#define OARLOCK_HOST_DEVICE
#endif

namespace oarlock::store {

#ifdef __CUDACC__
namespace atomics = cuda::std;
using LineWord = cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device>;
#else
namespace atomics = std;
using LineWord = std::atomic_ref<std::uint32_t>;
#endif

enum class LinePhase { vacant, loading, ready, failed };

/// A view of one slot's word.
class LineState {
 public:
  OARLOCK_HOST_DEVICE explicit LineState(std::uint32_t& word) : word_(word) {}

  /// Acquire: a thread that sees `ready` sees the data too.
  OARLOCK_HOST_DEVICE LinePhase phase() const {
    return phase_of(word_.load(atomics::memory_order_acquire));
  }

  /// Always adds a pin. Unless the slot is vacant, the caller may then read its key, and unpins if
  /// that is not the line it wants. Acquire pairs with assign() and finish_load().
  OARLOCK_HOST_DEVICE LinePhase pin() {
    return phase_of(word_.fetch_add(one_pin, atomics::memory_order_acquire));
  }

  /// Release: this thread's use of the data comes before an eviction.
  OARLOCK_HOST_DEVICE void unpin() { word_.fetch_sub(one_pin, atomics::memory_order_release); }

  /// Starts a load into a vacant slot that the caller owns, and pins it. `expected` says that the
  /// line will be used again. Release publishes the key. It adds to the word, since a lookup that
  /// has gone astray may hold a pin for a moment.
  OARLOCK_HOST_DEVICE void assign(bool expected) {
    word_.fetch_add(one_pin | assigned | busy | (expected ? awaited : 0),
                    atomics::memory_order_release);
  }

  /// Called once by whoever completes the read. Release publishes the data.
  OARLOCK_HOST_DEVICE void finish_load(bool succeeded) {
    word_.fetch_xor(busy | (succeeded ? valid : 0), atomics::memory_order_release);
  }

  /// Of the threads that pin a failed line, one wins the right to load it again.
  OARLOCK_HOST_DEVICE bool try_reload() {
    std::uint32_t seen = word_.load(atomics::memory_order_relaxed);
    while (phase_of(seen) == LinePhase::failed) {
      if (word_.compare_exchange_weak(seen, seen | busy, atomics::memory_order_acquire))
        return true;
    }
    return false;
  }

  /// Makes the slot vacant and the caller's. Acquire pairs with unpin() and mark_clean().
  OARLOCK_HOST_DEVICE bool try_evict() {
    std::uint32_t seen = word_.load(atomics::memory_order_relaxed);
    return seen < one_pin && (seen & (busy | dirty)) == 0 &&
           word_.compare_exchange_strong(seen, 0, atomics::memory_order_acquire);
  }

  /// The caller holds a pin.
  OARLOCK_HOST_DEVICE void mark_dirty() { word_.fetch_or(dirty, atomics::memory_order_relaxed); }

  /// Release: the write-back has read the data before an eviction overwrites it.
  OARLOCK_HOST_DEVICE void mark_clean() { word_.fetch_and(~dirty, atomics::memory_order_release); }

  /// Records a hit by a thread that holds a pin. The use for which a line was fetched ahead is not
  /// a sign that it will be used again. These hints order nothing.
  OARLOCK_HOST_DEVICE void touch() {
    const std::uint32_t seen = word_.load(atomics::memory_order_relaxed);
    if ((seen & awaited) != 0) {
      word_.fetch_and(~awaited, atomics::memory_order_relaxed);
    } else if ((seen & referenced) == 0) {
      word_.fetch_or(referenced, atomics::memory_order_relaxed);
    }
  }

  OARLOCK_HOST_DEVICE bool is_worth_keeping() const {
    return (word_.load(atomics::memory_order_relaxed) & (referenced | awaited | dirty)) != 0;
  }

  OARLOCK_HOST_DEVICE void forget_hits() { clear(referenced); }

  /// One step of a clock: clears the hints, and says whether there were any.
  OARLOCK_HOST_DEVICE bool take_second_chance() { return clear(referenced | awaited); }

 private:
  static constexpr std::uint32_t assigned = 1, busy = 2, valid = 4, dirty = 8;
  static constexpr std::uint32_t referenced = 16, awaited = 32;
  static constexpr std::uint32_t one_pin = 64;

  OARLOCK_HOST_DEVICE static LinePhase phase_of(std::uint32_t word) {
    if ((word & valid) != 0) return LinePhase::ready;
    if ((word & busy) != 0) return LinePhase::loading;
    return (word & assigned) != 0 ? LinePhase::failed : LinePhase::vacant;
  }

  OARLOCK_HOST_DEVICE bool clear(std::uint32_t flags) {
    if ((word_.load(atomics::memory_order_relaxed) & flags) == 0) return false;
    word_.fetch_and(~flags, atomics::memory_order_relaxed);
    return true;
  }

  LineWord word_;
};

}  // namespace oarlock::store
