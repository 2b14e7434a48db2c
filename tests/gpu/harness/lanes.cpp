// Fibers and threads share all but the way in which a lane gives way.
#include "harness/lanes.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "oarlock/detail/gpu/warp.hpp"

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define LANES_ARE_THREADS
#else
#include <boost/context/fiber.hpp>
#endif

#ifdef __SANITIZE_THREAD__
#pragma GCC diagnostic ignored "-Wtsan"
#endif

namespace oarlock::test {
namespace {

using detail::gpu::Lanes;

#ifdef LANES_ARE_THREADS
constexpr unsigned warp_width = 4;
/// A thread's switch costs so much more than a fiber's that it makes this many times fewer.
constexpr unsigned switch_cost = 16;
#else
constexpr unsigned warp_width = 32;
constexpr unsigned switch_cost = 1;
#endif

/// Orders memory for the processor but not for ThreadSanitizer, which ignores fences.
template <class T>
class Unseen {
 public:
  T get() const {
    const T value = value_.load(std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_acquire);
    return value;
  }
  void set(T value) {
    std::atomic_thread_fence(std::memory_order_release);
    value_.store(value, std::memory_order_relaxed);
  }
  T swap(T value) {
    const T old = value_.exchange(value, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_acquire);
    return old;
  }

 private:
  std::atomic<T> value_{};
};

enum class Call { none, ballot, same, broadcast, sync };

struct Seat {
  /// Where the lane waits in active(), or at which call with which lanes.
  Unseen<const void*> site;
  Unseen<Call> call;
  Unseen<Lanes> lanes;
  Unseen<std::uint64_t> offer;
  Unseen<unsigned> from;
  Unseen<std::uint64_t> answer;
  /// Released and acquired in sync().
  std::atomic<unsigned> clock;
};

struct Warp {
  Unseen<bool> is_locked;
  std::array<Seat, warp_width> seats;
};

struct Grid {
  std::vector<Warp> warps;
  /// One access in this many is a switch, and active() waits for up to this many turns for company.
  unsigned switch_rarity;
  unsigned patience;
};

struct Lane {
  Grid* grid = nullptr;
  unsigned thread = 0;
  std::minstd_rand random;
  std::jmp_buf exit{};
#ifndef LANES_ARE_THREADS
  boost::context::fiber own;
  boost::context::fiber scheduler;
#endif

  Warp& warp() const { return grid->warps[thread / warp_width]; }
  Seat& seat() const { return warp().seats[thread % warp_width]; }
};

thread_local Lane* running = nullptr;

void give_way() {
#ifdef LANES_ARE_THREADS
  std::this_thread::yield();
#else
  Lane& lane = *running;
  lane.scheduler = std::move(lane.scheduler).resume();
#endif
}

class WarpLock {
 public:
  explicit WarpLock(Warp& warp) : warp_(warp) {
    while (warp.is_locked.swap(true)) {
      std::this_thread::yield();
    }
  }
  ~WarpLock() { warp_.is_locked.set(false); }

 private:
  Warp& warp_;
};

template <class Visit>
void for_lanes(Lanes lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(detail::gpu::warp::lowest(lanes));
  }
}

[[noreturn]] void misuse(const char* what) {
  std::fprintf(stderr, "lane %u: %s\n", running->thread, what);
  std::abort();
}

std::uint64_t answer_for(const Warp& warp, const Seat& seat, Call call, Lanes lanes) {
  if (call == Call::broadcast) return warp.seats[seat.from.get()].offer.get();
  const std::uint64_t wanted = call == Call::same ? seat.offer.get() : 1;
  Lanes found = 0;
  for_lanes(call == Call::sync ? 0 : lanes, [&](unsigned other) {
    if (warp.seats[other].offer.get() == wanted) found |= 1U << other;
  });
  return found;
}

/// The last lane to arrive answers all.
std::uint64_t meet(Call call, Lanes lanes, std::uint64_t offer, unsigned from) {
  Warp& warp = running->warp();
  Seat& own = running->seat();
  if ((lanes >> running->thread % warp_width & lanes >> from & 1) == 0) {
    misuse("a collective names lanes without the caller or the source");
  }
  {
    const WarpLock lock(warp);
    own.lanes.set(lanes);
    own.offer.set(offer);
    own.from.set(from);
    own.call.set(call);
    bool is_last = true;
    for_lanes(lanes, [&](unsigned other) {
      const Seat& seat = warp.seats[other];
      const bool is_here = seat.call.get() != Call::none && seat.lanes.get() == lanes;
      if (is_here && seat.call.get() != call) misuse("lanes meet at different collectives");
      is_last &= is_here;
    });
    for_lanes(is_last ? lanes : 0, [&](unsigned other) {
      warp.seats[other].answer.set(answer_for(warp, warp.seats[other], call, lanes));
    });
    for_lanes(is_last ? lanes : 0, [&](unsigned other) { warp.seats[other].call.set(Call::none); });
  }
  while (own.call.get() != Call::none) {
    give_way();
  }
  return own.answer.get();
}

void run_lane(Lane& lane, const std::function<void()>& kernel) {
  running = &lane;
  if (setjmp(lane.exit) == 0) kernel();
}

#ifdef LANES_ARE_THREADS
void schedule(std::vector<Lane>& lanes, std::minstd_rand&, const std::function<void()>& kernel) {
  std::vector<std::jthread> threads;
  for (Lane& lane : lanes) {
    threads.emplace_back([&lane, &kernel] { run_lane(lane, kernel); });
  }
}
#else
/// In rounds, each in a new order.
void schedule(std::vector<Lane>& lanes, std::minstd_rand& random,
              const std::function<void()>& kernel) {
  std::vector<Lane*> alive;
  for (Lane& lane : lanes) {
    lane.own = boost::context::fiber([&lane, &kernel](boost::context::fiber&& scheduler) {
      lane.scheduler = std::move(scheduler);
      run_lane(lane, kernel);
      return std::move(lane.scheduler);
    });
    alive.push_back(&lane);
  }
  while (!alive.empty()) {
    std::swap(alive[random() % alive.size()], alive[random() % alive.size()]);
    for (Lane* lane : alive) {
      running = lane;
      lane->own = std::move(lane->own).resume();
    }
    std::erase_if(alive, [](const Lane* lane) { return !lane->own; });
  }
}
#endif

}  // namespace

void run_on_lanes(std::uint64_t seed, const std::function<void()>& kernel) {
  std::minstd_rand random(static_cast<unsigned>(std::mt19937_64(seed)()));
  Grid grid{std::vector<Warp>(2 + random() % 2),
            std::array{1U, 4U, 32U}[random() % 3] * switch_cost,
            std::array{1U, 8U, 64U, 64U}[random() % 4] / switch_cost + 1};
  std::vector<Lane> lanes(grid.warps.size() * warp_width);
  for (unsigned thread = 0; thread < lanes.size(); ++thread) {
    lanes[thread].grid = &grid;
    lanes[thread].thread = thread;
    lanes[thread].random.seed(random() ^ thread << 16U);
  }
  schedule(lanes, random, kernel);
}

}  // namespace oarlock::test

namespace oarlock::detail::gpu::warp {

using test::Call;
using test::running;

unsigned width() {
  return test::warp_width;
}
unsigned lane() {
  return running->thread % width();
}
std::uint64_t thread() {
  return running->thread;
}
std::uint64_t threads() {
  return running->grid->warps.size() * width();
}

/// The first lane to lose patience takes along all that wait at the same place in the code.
[[gnu::noinline]] Lanes active() {
  const void* const site = __builtin_return_address(0);
  test::Warp& own_warp = running->warp();
  test::Seat& own = running->seat();
  own.site.set(site);
  for (auto turns = running->random() % running->grid->patience;
       turns > 0 && own.site.get() != nullptr; --turns) {
    test::give_way();
  }
  const test::WarpLock lock(own_warp);
  if (own.site.get() != nullptr) {
    Lanes lanes = 0;
    for (unsigned other = 0; other < width(); ++other) {
      if (own_warp.seats[other].site.get() == site) lanes |= 1U << other;
    }
    test::for_lanes(lanes, [&](unsigned other) {
      own_warp.seats[other].answer.set(lanes);
      own_warp.seats[other].site.set(nullptr);
    });
  }
  return static_cast<Lanes>(own.answer.get());
}

Lanes ballot(Lanes lanes, bool vote) {
  return static_cast<Lanes>(test::meet(Call::ballot, lanes, vote ? 1 : 0, lane()));
}
Lanes same(Lanes lanes, std::uint64_t value) {
  return static_cast<Lanes>(test::meet(Call::same, lanes, value, lane()));
}
std::uint64_t broadcast(Lanes lanes, std::uint64_t value, unsigned from) {
  return test::meet(Call::broadcast, lanes, value, from);
}
void sync(Lanes lanes) {
  running->seat().clock.fetch_add(1, std::memory_order_release);
  test::meet(Call::sync, lanes, 0, lane());
  test::for_lanes(lanes, [](unsigned other) {
    std::ignore = running->warp().seats[other].clock.load(std::memory_order_acquire);
  });
}

void pause(unsigned) {
  // The consumer may need this processor.
  if (running->random() % 64 == 0) std::this_thread::yield();
  test::give_way();
}

std::uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void end_thread() {
  std::longjmp(running->exit, 1);
}

/// Now and then a lane stalls for so long that others fetch and evict whole lines.
void interleave() {
  const auto draw = running->random();
  if (draw % running->grid->switch_rarity != 0) return;
  for (unsigned turns = draw / 32 % 512 == 0 ? 300 / test::switch_cost : 1; turns > 0; --turns) {
    test::give_way();
  }
}

}  // namespace oarlock::detail::gpu::warp
