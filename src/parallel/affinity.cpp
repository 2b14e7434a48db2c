// A thread is moved by narrowing its mask for a moment.
#include "parallel/affinity.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace oarlock::parallel {
namespace {

/// Sets a thread's mask, by default this one's. A refusal costs only speed, and is ignored.
void confine(const Cpus& cpus, pid_t thread = 0) {
  std::vector<cpu_set_t> mask(cpus.back() / CPU_SETSIZE + 1);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const unsigned cpu : cpus) {
    CPU_SET_S(cpu, bytes, mask.data());
  }
  sched_setaffinity(thread, bytes, mask.data());
}

/// Moves this thread to a CPU of its mask that is `wanted`, unless it is on one or there is none.
template <class Wanted>
void nudge(const Wanted& wanted) {
  if (wanted(static_cast<unsigned>(sched_getcpu()))) return;
  const Cpus own = machine::allowed_cpus();
  Cpus choices;
  std::ranges::copy_if(own, std::back_inserter(choices), wanted);
  if (choices.empty()) return;
  confine(choices);
  confine(own);
}

}  // namespace

Affinity::Affinity(unsigned workers, ThreadPlacement placement)
    : placement_(std::move(placement)), places_(workers) {}

Affinity::~Affinity() {
  for (const Place& place : places_) {
    if (const pid_t thread = place.confined.load(std::memory_order_relaxed)) {
      confine(allowed_, thread);
    }
  }
}

void Affinity::see_caller() {
  if (has_nodes()) {
    nudge([&](unsigned cpu) { return std::ranges::binary_search(placement_.cpus_of(0), cpu); });
  }
  if (const int cpu = sched_getcpu(); cpu != places_[0].cpu.load(std::memory_order_relaxed)) {
    places_[0].cpu.store(cpu, std::memory_order_relaxed);
  }
}

void Affinity::enter(unsigned worker) {
  if (has_nodes()) {
    places_[worker].confined.store(static_cast<pid_t>(syscall(SYS_gettid)),
                                   std::memory_order_relaxed);
    confine(placement_.cpus_of(worker));
  }
  nudge([&](unsigned cpu) {
    return std::ranges::none_of(places_, [&](const Place& place) {
      return place.cpu.load(std::memory_order_relaxed) == static_cast<int>(cpu);
    });
  });
  places_[worker].cpu.store(sched_getcpu(), std::memory_order_relaxed);
}

void Affinity::leave(unsigned worker) {
  places_[worker].cpu.store(-1, std::memory_order_relaxed);
  if (places_[worker].confined.exchange(0, std::memory_order_relaxed) != 0) confine(allowed_);
}

}  // namespace oarlock::parallel
