// Defines each measured call, and times it. It defines the PMPI_ name too, which is the one that
// Fortran's bindings call. Each goes on to the next definition of its own name, so another PMPI
// tool still works, and only the outermost call counts.
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <type_traits>

#include "tally.hpp"

namespace oarlock::profile::pmpi {
namespace {

/// Between two polls that find nothing, a gap this short is a loop that spins, and in one this long
/// the thread may have slept.
constexpr std::uint64_t spin_nanoseconds = 3'000;
constexpr std::uint64_t nap_nanoseconds = 40'000;

struct Caller {
  bool is_in_call;
  bool has_started_mpi;
  /// The end of the last call, if that was a poll that found nothing.
  std::uint64_t polled;
  /// At the last long gap in this row of polls, if there was one.
  std::uint64_t napped;
  std::uint64_t napped_cpu_nanoseconds;
};

constinit CallTally tally{};
constinit thread_local Caller caller{};

/// How much of the time since a vain poll was spent waiting, and not computing.
std::uint64_t ticks_between_polls(std::uint64_t now) {
  if (caller.polled == 0 || now < caller.polled) return 0;
  const std::uint64_t gap = now - caller.polled;
  if (gap <= tally.ticks_in(spin_nanoseconds)) return gap;
  if (gap < tally.ticks_in(nap_nanoseconds)) return 0;
  const std::uint64_t cpu = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  const std::uint64_t running = tally.ticks_in(cpu - caller.napped_cpu_nanoseconds);
  const std::uint64_t since = caller.napped != 0 ? now - caller.napped : 0;
  caller.napped = now;
  caller.napped_cpu_nanoseconds = cpu;
  return since > running ? std::min(since - running, gap) : 0;
}

template <Call Which, class Forward, class Note>
int measure(const Forward& forward, const Note& note) {
  constexpr CallKind kind = call_names[static_cast<unsigned>(Which)].kind;
  if (caller.is_in_call) return forward();
  if constexpr (kind == CallKind::start) {
    tally.open();
    caller.has_started_mpi = true;
  }
  MpiCounters* const ledger = tally.ledger();
  if (ledger == nullptr || (kind != CallKind::start && !tally.has_joined())) return forward();

  caller.is_in_call = true;
  if constexpr (kind == CallKind::release) note();
  const std::uint64_t start = ticks_now();
  std::uint64_t ticks = kind == CallKind::poll ? ticks_between_polls(start) : 0;
  // Where threads may call at once, one that only listens would seem to stop the whole rank.
  const bool stops_rank = caller.has_started_mpi || !tally.is_concurrent();
  if (stops_rank) {
    ledger->entered_account.store(account_of(kind), std::memory_order_relaxed);
    ledger->entered.store(start, std::memory_order_release);
  }
  const int result = forward();
  bool was_vain = false;
  if constexpr (kind == CallKind::poll) {
    was_vain = result == MPI_SUCCESS && !note();
  } else if constexpr (kind != CallKind::release) {
    if (result == MPI_SUCCESS) note();
  }
  const std::uint64_t end = std::max(ticks_now(), start);
  ticks += end - start;
  caller.polled = was_vain ? end : 0;
  if (!was_vain) caller.napped = 0;

  CallTotals& totals = ledger->calls[static_cast<unsigned>(Which)];
  tally.add(totals.calls, 1);
  tally.add(totals.ticks, ticks);
  if (stops_rank) {
    // A reader that sees the new total also sees that the call is over, so it counts none twice.
    ledger->entered.store(0, std::memory_order_relaxed);
    Counter& total = ledger->ticks[account_of(kind)];
    total.store(total.load(std::memory_order_relaxed) + ticks, std::memory_order_release);
  }
  caller.is_in_call = false;
  return result;
}

[[gnu::cold, gnu::noinline]] void* find_next_definition(std::atomic<void*>& known,
                                                        const char* name) {
  void* const address = find_in_mpi(name);
  if (address == nullptr) {
    std::fprintf(stderr, "oarlock: --profile cannot find %s in this program's MPI\n", name);
    std::abort();
  }
  known.store(address, std::memory_order_relaxed);
  return address;
}

[[gnu::always_inline]] inline void* next_definition(std::atomic<void*>& known, const char* name) {
  void* const address = known.load(std::memory_order_relaxed);
  return address != nullptr ? address : find_next_definition(known, name);
}

/// Every argument of an MPI call is an integer or a pointer, and takes one word. Passing them on as
/// words leaves them whole in a process that has another MPI, whose handles may be wider.
using Word = std::uintptr_t;

template <class... Parameters>
std::tuple<Parameters...> parameters_of(int (*)(Parameters...));

template <class Parameter>
Parameter from_word(Word word) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return reinterpret_cast<Parameter>(word);  // NOLINT(performance-no-int-to-ptr): it was one.
  } else {
    return static_cast<Parameter>(word);
  }
}

}  // namespace
}  // namespace oarlock::profile::pmpi

using namespace oarlock::profile::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses): these make declarations.
#define OARLOCK_LIST_0(ONE, f)
#define OARLOCK_LIST_1(ONE, f) ONE(f, 0)
#define OARLOCK_LIST_2(ONE, f) OARLOCK_LIST_1(ONE, f), ONE(f, 1)
#define OARLOCK_LIST_3(ONE, f) OARLOCK_LIST_2(ONE, f), ONE(f, 2)
#define OARLOCK_LIST_4(ONE, f) OARLOCK_LIST_3(ONE, f), ONE(f, 3)
#define OARLOCK_LIST_5(ONE, f) OARLOCK_LIST_4(ONE, f), ONE(f, 4)
#define OARLOCK_LIST_6(ONE, f) OARLOCK_LIST_5(ONE, f), ONE(f, 5)
#define OARLOCK_LIST_7(ONE, f) OARLOCK_LIST_6(ONE, f), ONE(f, 6)
#define OARLOCK_LIST_8(ONE, f) OARLOCK_LIST_7(ONE, f), ONE(f, 7)
#define OARLOCK_LIST_9(ONE, f) OARLOCK_LIST_8(ONE, f), ONE(f, 8)
#define OARLOCK_LIST_10(ONE, f) OARLOCK_LIST_9(ONE, f), ONE(f, 9)
#define OARLOCK_LIST_11(ONE, f) OARLOCK_LIST_10(ONE, f), ONE(f, 10)
#define OARLOCK_LIST_12(ONE, f) OARLOCK_LIST_11(ONE, f), ONE(f, 11)
#define OARLOCK_LIST_13(ONE, f) OARLOCK_LIST_12(ONE, f), ONE(f, 12)
#define OARLOCK_TYPE(f, n) std::tuple_element_t<n, decltype(parameters_of(&f))>
#define OARLOCK_PARAMETER(f, n) [[maybe_unused]] OARLOCK_TYPE(f, n) a##n
#define OARLOCK_ARGUMENT(f, n) from_word<OARLOCK_TYPE(f, n)>(w##n)
#define OARLOCK_WORD(type, n) type w##n

#define OARLOCK_DEFINE(symbol, name, arguments, note)                                              \
  extern "C" [[gnu::visibility("default")]] int wrap_##symbol(                                     \
      OARLOCK_LIST_##arguments(OARLOCK_WORD, Word)) asm(#symbol);                                  \
  int wrap_##symbol(OARLOCK_LIST_##arguments(OARLOCK_WORD, Word)) {                                \
    static constinit std::atomic<void*> known;                                                     \
    static constexpr Call call = Call::name;                                                       \
    const auto next = reinterpret_cast<decltype(&wrap_##symbol)>(next_definition(known, #symbol)); \
    const auto take_note = [](OARLOCK_LIST_##arguments(OARLOCK_PARAMETER, symbol)) {               \
      return tally.note;                                                                           \
    };                                                                                             \
    return measure<call>(                                                                          \
        [&] { return next(OARLOCK_LIST_##arguments(OARLOCK_WORD, )); },                            \
        [&] { return take_note(OARLOCK_LIST_##arguments(OARLOCK_ARGUMENT, symbol)); });            \
  }
#define OARLOCK_WRAP(name, arguments, kind, note)   \
  OARLOCK_DEFINE(MPI_##name, name, arguments, note) \
  OARLOCK_DEFINE(PMPI_##name, name, arguments, note)
// NOLINTEND(bugprone-macro-parentheses)

OARLOCK_MEASURED_CALLS(OARLOCK_WRAP)
