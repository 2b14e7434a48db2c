// Runs workers on oneTBB, or on plain threads under ThreadSanitizer, which cannot see the
// synchronisation inside a prebuilt oneTBB.
#include "parallel/workers.hpp"

#ifdef OARLOCK_PLAIN_THREADS
#include <future>
#else
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#endif

namespace oarlock::parallel {

#ifdef OARLOCK_PLAIN_THREADS

class Workers::Threads {
 public:
  explicit Threads(unsigned) {}

  void run(unsigned count, FunctionRef<void(unsigned)> body) {
    std::vector<std::future<void>> others;
    for (unsigned worker = 1; worker < count; ++worker) {
      others.push_back(std::async(std::launch::async, body, worker));
    }
    body(0);
    for (auto& other : others) {
      other.get();
    }
  }
};

#else

class Workers::Threads {
 public:
  explicit Threads(unsigned count) : arena_(static_cast<int>(count)) {
    // oneTBB stops at the CPUs in the affinity mask unless it is told otherwise. The lowest of a
    // process's ceilings binds, so this one leaves room for other teams; the arena limits this
    // team.
    if (static_cast<int>(count) > tbb::info::default_concurrency()) {
      ceiling_.emplace(tbb::global_control::max_allowed_parallelism, std::max(count, 256U));
    }
  }

  void run(unsigned count, FunctionRef<void(unsigned)> body) {
    arena_.execute([&] { tbb::parallel_for(0U, count, body, tbb::static_partitioner()); });
  }

 private:
  std::optional<tbb::global_control> ceiling_;
  tbb::task_arena arena_;
};

#endif

RegionDealer::RegionDealer(std::uint64_t count, unsigned workers)
    : regions_(std::min<std::uint64_t>(count, workers)) {
  for (std::size_t at = 0; at < regions_.size(); ++at) {
    regions_[at].next.store(count * at / regions_.size(), std::memory_order_relaxed);
    regions_[at].end = count * (at + 1) / regions_.size();
  }
}

std::optional<std::uint64_t> RegionDealer::next(unsigned worker) {
  for (std::size_t& emptied = regions_[worker].emptied; emptied < regions_.size(); ++emptied) {
    Region& region = regions_[(worker + emptied) % regions_.size()];
    // Looking first keeps an empty region's line shared among the workers that pass it.
    if (region.next.load(std::memory_order_relaxed) >= region.end) continue;
    const std::uint64_t number = region.next.fetch_add(1, std::memory_order_relaxed);
    if (number < region.end) return number;
  }
  return std::nullopt;
}

void RegionDealer::stop() {
  for (Region& region : regions_) {
    region.next.store(region.end, std::memory_order_relaxed);
  }
}

Workers::Workers(unsigned count)
    : count_(std::max(count, 1U)),
      threads_(count_ > 1 ? std::make_unique<Threads>(count_) : nullptr) {}

Workers::~Workers() = default;

void Workers::run(std::uint64_t wanted, FunctionRef<void(unsigned)> body) {
  const auto count = static_cast<unsigned>(std::min<std::uint64_t>(wanted, count_));
  if (count == 1) body(0);
  if (count > 1) threads_->run(count, body);
}

}  // namespace oarlock::parallel
