// ThreadSanitizer cannot see the synchronisation inside a prebuilt oneTBB. So this file is compiled
// without it, and tells it the orderings that oneTBB promises, and no others.
#include "parallel/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/spin_mutex.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <utility>

#include "base/process/forks.hpp"
#include "parallel/affinity.hpp"

#ifdef OARLOCK_TELL_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>

/// Only oneTBB's own calls of `delete`, `memcmp` and the like, on its own records, and its own
/// threads, which it does not join at exit.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "called_from_lib:libtbb.so\nthread:libtbb.so\n";
}
#endif

// Null unless the program has LeakSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier)

namespace oarlock::parallel {

/// What a thread did before release() happens before what any does after a later acquire().
struct Ordering {
#ifdef OARLOCK_TELL_THREAD_SANITIZER
  void release() { __tsan_release(this); }
  void acquire() { __tsan_acquire(this); }
#else
  void release() {}
  void acquire() {}
#endif
};

namespace {

/// Whether this is a child that was forked after oneTBB had started, and so must never enter it.
/// The first call comes just before that start.
bool has_lost_threads() {
  static const unsigned at_start = fork_count();
  return fork_count() != at_start;
}

}  // namespace

/// Tells an Affinity of the threads that enter and leave an arena.
class ArenaObserver final : tbb::task_scheduler_observer {
 public:
  ArenaObserver(tbb::task_arena& arena, Affinity& affinity)
      : task_scheduler_observer(arena), affinity_(affinity) {
    made_.release();
    // The last worker to leave frees oneTBB's record of an observer. Until then it is known only to
    // oneTBB's own heap, where LeakSanitizer does not look.
    if (__lsan_disable != nullptr) __lsan_disable();
    observe(true);
    if (__lsan_enable != nullptr) __lsan_enable();
  }
  ~ArenaObserver() override {
    observe(false);
    used_.acquire();
  }

 private:
  void on_scheduler_entry(bool is_worker) override { tell(is_worker, &Affinity::enter); }
  void on_scheduler_exit(bool is_worker) override { tell(is_worker, &Affinity::leave); }

  void tell(bool is_worker, void (Affinity::*call)(unsigned)) {
    if (!is_worker) return;
    made_.acquire();
    (affinity_.*call)(static_cast<unsigned>(tbb::this_task_arena::current_thread_index()));
    used_.release();
  }

  Affinity& affinity_;
  Ordering made_;
  Ordering used_;
};

class Threads::Arena {
 public:
  Arena(unsigned count, const std::optional<ThreadPlacement>& placement)
      : affinity_(count, placement.value_or(ThreadPlacement())), arena_(static_cast<int>(count)) {
    // oneTBB stops at the CPUs in the affinity mask unless it is told otherwise. The lowest of a
    // process's ceilings binds, so this one leaves room for other teams; the arena limits this
    // team.
    if (static_cast<int>(count) > tbb::info::default_concurrency()) {
      ceiling_.emplace(tbb::global_control::max_allowed_parallelism, std::max(count, 256U));
    }
    arena_.initialize();
    if (placement) observer_.emplace(arena_, affinity_);
  }

  /// Calls `work(context, within)`, which wraps each of its callbacks in `within`. Returns false
  /// instead if the threads are another caller's.
  template <class Work>
  bool try_execute(const Work& work) {
    if (has_lost_threads()) return false;
    const bool is_nested = entered == this;
    tbb::spin_mutex::scoped_lock claim;
    if (!is_nested && !claim.try_acquire(claim_)) return false;

    Ordering started;
    Ordering ended;
    const auto within = [&](const auto& callback) {
      started.acquire();
      const Arena* const outer = std::exchange(entered, this);
      callback();
      entered = outer;
      ended.release();
    };
    // Isolated, or cancelling a user's own oneTBB loop around this would drop part of the work. It
    // carries the caller's rounding mode, on which a reproducible sum depends.
    using Context = tbb::task_group_context;
    Context context(Context::isolated, Context::fp_settings);
    const auto run = [&] { work(context, within); };
    started.release();
    if (is_nested) {
      arena_.execute([&] { tbb::this_task_arena::isolate(run); });
    } else {
      affinity_.see_caller();
      arena_.execute(run);
    }
    ended.acquire();
    return true;
  }

 private:
  /// The arena whose callback this thread is in.
  static constinit inline thread_local const Arena* entered = nullptr;

  tbb::spin_mutex claim_;
  std::optional<tbb::global_control> ceiling_;
  Affinity affinity_;
  tbb::task_arena arena_;
  std::optional<ArenaObserver> observer_;
};

Threads::Threads(unsigned count, const std::optional<ThreadPlacement>& placement)
    : count_(count),
      arena_(count > 1 && !has_lost_threads() ? std::make_unique<Arena>(count, placement)
                                              : nullptr) {}

Threads::~Threads() {
  if (arena_ && has_lost_threads()) std::ignore = arena_.release();
}

unsigned Threads::current() const {
  if (!arena_ || has_lost_threads()) return 0;
  return static_cast<unsigned>(std::max(tbb::this_task_arena::current_thread_index(), 0)) % count_;
}

void Threads::fork(unsigned workers, FunctionRef<void(unsigned)> body) {
  const auto share = [&](tbb::task_group_context& context, const auto& within) {
    const auto run_worker = [&](unsigned worker) { within([&] { body(worker); }); };
    tbb::parallel_for(0U, workers, run_worker, tbb::static_partitioner(), context);
  };
  if (arena_ && workers > 1 && arena_->try_execute(share)) return;
  for (unsigned worker = 0; worker < workers; ++worker) {
    body(worker);
  }
}

void Threads::run_tasks(std::span<const std::size_t> ready,
                        FunctionRef<void(std::size_t, Spawn)> body) {
  const auto share = [&](tbb::task_group_context& context, const auto& within) {
    tbb::task_group group(context);
    const auto spawn = [&](const auto& self, std::size_t task) -> void {
      group.run(
          [&, task] { within([&] { body(task, [&](std::size_t next) { self(self, next); }); }); });
    };
    for (const std::size_t task : ready) {
      spawn(spawn, task);
    }
    group.wait();
  };
  if (arena_ && arena_->try_execute(share)) return;
  std::vector<std::size_t> stack(ready.rbegin(), ready.rend());
  while (!stack.empty()) {
    const std::size_t task = stack.back();
    stack.pop_back();
    body(task, [&](std::size_t next) { stack.push_back(next); });
  }
}

}  // namespace oarlock::parallel
