// Loops cover their range once, keep worker numbers apart and pass exceptions on.
#include "parallel/workers.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <thread>
#include <vector>

#include "support/errors.hpp"

namespace oarlock::parallel {
namespace {

RC_GTEST_PROP(RegionDealer, DealsEachNumberOnceWhoeverTurnsUp, ()) {
  Workers workers(*rc::gen::inRange(1U, 7U));
  const auto count = *rc::gen::inRange<std::uint64_t>(0, 500);
  const auto present = *rc::gen::inRange<std::uint64_t>(1, 8);
  RegionDealer dealer(count, workers.count());
  std::vector<int> visits(count);
  workers.run(std::min(present, count), [&](unsigned worker) {
    while (const auto number = dealer.next(worker)) {
      ++visits.at(*number);
    }
  });
  RC_ASSERT(visits == std::vector<int>(count, 1));
}

RC_GTEST_PROP(Workers, ChunksCoverEachIndexOnce, ()) {
  Workers workers(*rc::gen::inRange(0U, 7U));
  const auto size = *rc::gen::inRange<std::uint64_t>(0, 3000);
  const auto grain = *rc::gen::inRange<std::uint64_t>(1, 200);
  std::vector<int> visits(size);
  std::atomic<bool> aligned = true;
  workers.for_chunks(size, grain, [&](unsigned, std::uint64_t begin, std::uint64_t end) {
    if (begin % grain != 0) aligned = false;
    for (std::uint64_t at = begin; at < end; ++at) {
      ++visits.at(at);
    }
  });
  RC_ASSERT(aligned.load());
  RC_ASSERT(visits == std::vector<int>(size, 1));
}

TEST(Workers, RunCallsEachWantedWorkerOnce) {
  Workers workers(4);
  std::vector<int> calls(4);
  for (const unsigned wanted : {0, 1, 3, 99}) {
    workers.run(wanted, [&](unsigned worker) { ++calls.at(worker); });
  }
  EXPECT_EQ(calls, (std::vector{3, 2, 2, 1}));
}

TEST(Workers, ConcurrentBodiesNeverShareANumber) {
  Workers workers(5);
  std::vector<std::atomic<int>> users(workers.count());
  workers.for_chunks(500, 1, [&](unsigned worker, std::uint64_t, std::uint64_t) {
    EXPECT_EQ(++users.at(worker), 1);
    std::this_thread::yield();
    --users.at(worker);
  });
}

TEST(Workers, AFailureEndsAnEndlessLoopAndTheTeamStillWorks) {
  Workers workers(3);
  const auto body = [](unsigned, std::uint64_t begin, std::uint64_t) {
    if (begin == 100) throw InputError("chunk 100");
  };
  EXPECT_EQ(test::error_of<InputError>([&] { workers.for_chunks(1ULL << 60U, 1, body); }),
            "chunk 100");
  std::atomic<int> calls = 0;
  workers.run(3, [&](unsigned) { ++calls; });
  EXPECT_EQ(calls, 3);
}

}  // namespace
}  // namespace oarlock::parallel
