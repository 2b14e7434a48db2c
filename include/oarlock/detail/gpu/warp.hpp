// All that device code needs of a GPU. Under another compiler the functions are only declared, and
// the tests define them, to run the same source on the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "oarlock/detail/line_state.hpp"

#ifdef __CUDACC__
#define OARLOCK_DEVICE __device__
#define OARLOCK_OUT_OF_LINE __device__ __noinline__
#define OARLOCK_UNROLL _Pragma("unroll 8")
#else
#define OARLOCK_DEVICE
#define OARLOCK_OUT_OF_LINE
#define OARLOCK_UNROLL
#endif

namespace oarlock::detail::gpu {

inline constexpr auto relaxed = atomics::memory_order_relaxed;
inline constexpr auto acquire = atomics::memory_order_acquire;
inline constexpr auto release = atomics::memory_order_release;

/// One bit for each lane of a warp.
using Lanes = std::uint32_t;

/// The unit in which lines are copied.
struct alignas(16) Quad {
  std::uint64_t low;
  std::uint64_t high;
};

#ifdef __CUDACC__

namespace warp {

__device__ constexpr unsigned width() {
  return 32;
}
__device__ inline unsigned lane() {
  unsigned number = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(number));
  return number;
}
__device__ inline std::uint64_t thread() {
  return std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::uint64_t threads() {
  return std::uint64_t{gridDim.x} * blockDim.x;
}
/// A lane's own bit is always set. Adding it again keeps the compiler from taking the result for
/// one value in all converged lanes. Groups of one warp wait in the same loop, each with its own
/// mask, and only code that compares the masks is safe if the GPU runs two of them together.
__device__ inline Lanes active() {
  return __activemask() | 1U << lane();
}
__device__ inline Lanes ballot(Lanes lanes, bool vote) {
  return __ballot_sync(lanes, vote) & lanes;
}
__device__ inline Lanes same(Lanes lanes, std::uint64_t value) {
  return __match_any_sync(lanes, value) & lanes;
}
__device__ inline std::uint64_t broadcast(Lanes lanes, std::uint64_t value, unsigned from) {
  return __shfl_sync(lanes, value, static_cast<int>(from));
}
__device__ inline void sync(Lanes lanes) {
  __syncwarp(lanes);
}
__device__ inline void pause(unsigned nanoseconds) {
  __nanosleep(nanoseconds);
}
__device__ inline std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
[[noreturn]] __device__ inline void end_thread() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}
__device__ inline unsigned count(Lanes lanes) {
  return __popc(lanes);
}
__device__ inline unsigned lowest(Lanes lanes) {
  return __ffs(static_cast<int>(lanes)) - 1;
}

}  // namespace warp

template <class T>
using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;
template <class T>
using SystemAtomic = cuda::atomic_ref<T, cuda::thread_scope_system>;

/// Past the processor's caches, since the host reuses its buffers.
__device__ inline Quad load_fresh(const Quad* from) {
  const ulonglong2 value = __ldcv(reinterpret_cast<const ulonglong2*>(from));
  return {value.x, value.y};
}

/// Aligned. With memcpy the compiler would move single bytes.
template <class T>
__device__ T load_as(const std::byte* from) {
  return *reinterpret_cast<const T*>(from);
}
template <class T>
__device__ void store_as(std::byte* to, T value) {
  *reinterpret_cast<T*>(to) = value;
}

#else

namespace warp {

unsigned width();
unsigned lane();
/// This thread's number, and how many there are, in a grid of one dimension.
std::uint64_t thread();
std::uint64_t threads();

/// Some lanes that have come here together, this one among them. All of them get the same answer.
Lanes active();

/// Each of these waits for all of `lanes` to call it. Only sync() orders their memory accesses.
Lanes ballot(Lanes lanes, bool vote);
Lanes same(Lanes lanes, std::uint64_t value);
std::uint64_t broadcast(Lanes lanes, std::uint64_t value, unsigned from);
void sync(Lanes lanes);

void pause(unsigned nanoseconds);
std::uint64_t nanoseconds();
/// Runs no destructors.
[[noreturn]] void end_thread();
/// A point at which another thread may overtake this one.
void interleave();

inline unsigned count(Lanes lanes) {
  return __builtin_popcount(lanes);
}
inline unsigned lowest(Lanes lanes) {
  return __builtin_ctz(lanes);
}

}  // namespace warp

template <class T>
struct DeviceAtomic : std::atomic_ref<T> {
  explicit DeviceAtomic(T& word) : std::atomic_ref<T>(word) { warp::interleave(); }

  void fetch_min(T value, std::memory_order order) const {
    T seen = this->load(order);
    while (value < seen && !this->compare_exchange_weak(seen, value, order)) {
    }
  }
};
template <class T>
using SystemAtomic = DeviceAtomic<T>;

inline Quad load_fresh(const Quad* from) {
  warp::interleave();
  Quad value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
T load_as(const std::byte* from) {
  warp::interleave();
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
void store_as(std::byte* to, T value) {
  warp::interleave();
  std::memcpy(to, &value, sizeof value);
}

#endif

using LineState = BasicLineState<DeviceAtomic<std::uint32_t>>;

/// A word in GPU memory that threads share.
template <class T>
OARLOCK_DEVICE DeviceAtomic<T> shared(T& word) {
  return DeviceAtomic<T>(word);
}

/// Host memory promises a GPU atomic loads and stores only, so each word there has one writer.
template <class T>
OARLOCK_DEVICE T load_from_host(T& word) {
  return SystemAtomic<T>(word).load(acquire);
}

/// Releases to the host and to devices. A doorbell may be a register, whose write must reach it
/// whole, and not be combined with one to its neighbour.
OARLOCK_DEVICE inline void store_doorbell(std::uint32_t& doorbell, std::uint32_t value) {
#ifdef __CUDACC__
  asm volatile("fence.acq_rel.sys; st.mmio.relaxed.sys.global.u32 [%0], %1;" ::"l"(
                   __cvta_generic_to_global(&doorbell)),
               "r"(value)
               : "memory");
#else
  SystemAtomic<std::uint32_t>(doorbell).store(value, release);
#endif
}

/// Acquires if the word has that value. An acquiring load empties the processor's L1 cache, under
/// all the warps that share it, so a thread that polls makes one only when it will succeed.
template <class T>
OARLOCK_DEVICE bool has_become(T& word, T value) {
  return shared(word).load(relaxed) == value && shared(word).load(acquire) == value;
}

/// Orders nothing. It reads first, since most calls change nothing.
template <class T>
OARLOCK_DEVICE void lower(T& word, T value) {
  if (value < shared(word).load(relaxed)) shared(word).fetch_min(value, relaxed);
}

OARLOCK_DEVICE inline void set_flag(std::uint32_t& flag) {
  if (shared(flag).load(relaxed) == 0) shared(flag).store(1, relaxed);
}

/// Nobody waits for a lock: a thread that fails does other work, and tries again.
OARLOCK_DEVICE inline bool try_lock(std::uint32_t& lock) {
  return shared(lock).load(relaxed) == 0 && shared(lock).exchange(1, acquire) == 0;
}
OARLOCK_DEVICE inline void unlock(std::uint32_t& lock) {
  shared(lock).store(0, release);
}

/// The value of another type with the same low bytes.
template <class To, class From>
OARLOCK_DEVICE To from_bits(From from) {
  To to{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

}  // namespace oarlock::detail::gpu
