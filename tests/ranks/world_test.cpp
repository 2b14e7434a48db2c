// A world's calls on ranks that are threads, against answers that each rank works out alone.
#include "oarlock/world.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <thread>

#include "rank_checks.hpp"
#include "support/errors.hpp"
#include "support/thread_ranks.hpp"

namespace oarlock {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using test::on_thread_ranks;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

unsigned pick(unsigned least, unsigned most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

TEST(World, ReductionsOfEveryTypeMatchSerialOnes) {
  for (unsigned ranks = 1; ranks <= 7; ++ranks) {
    on_thread_ranks(ranks, [&](World& world) { test::check_reductions(world, 9, ranks); });
  }
  on_thread_ranks(3, [](World& world) {
    test::check_reduction<std::int8_t>(world, 16'385, 1, Reduction::min);
    test::check_reduction<long double>(world, 1'025, 1, Reduction::sum);
  });
}

TEST(World, ReductionsOfAnySizeGiveEveryRankTheSameBits) {
  EXPECT_TRUE(rc::check([] {
    const unsigned count = pick(0, 4) > 0 ? pick(0, 20) : pick(2040, 2100);
    const unsigned seed = pick(0, 1000);
    on_thread_ranks(pick(1, 9), [&](World& world) {
      test::check_reduction<double>(world, count, seed, Reduction::sum);
    });
  }));
  // Enough for the window of segments to wrap around.
  on_thread_ranks(
      3, [](World& world) { test::check_reduction<double>(world, 270'001, 1, Reduction::sum); });
}

TEST(World, NansWinAndZeroesOfBothSignsDoNotDivideTheRanks) {
  on_thread_ranks(3, [](World& world) {
    for (const Reduction how : {Reduction::sum, Reduction::min, Reduction::max}) {
      for (unsigned odd_one = 0; odd_one < world.size(); ++odd_one) {
        const bool is_odd = world.rank() == odd_one;
        EXPECT_TRUE(std::isnan(world.all_reduce(is_odd ? NAN : 1.0F, how)));
        const int sign = std::signbit(world.all_reduce(is_odd ? -0.0 : 0.0, how)) ? 1 : 0;
        EXPECT_THAT(world.all_gather(sign), Each(sign));
        EXPECT_EQ(world.all_reduce(is_odd, how), how != Reduction::min);
      }
    }
  });
}

TEST(World, GathersBroadcastsAndMessagesKeepRankOrder) {
  EXPECT_TRUE(rc::check([] {
    const unsigned total = pick(0, 4) > 0 ? pick(0, 9) : pick(1300, 1400);
    const unsigned seed = pick(0, 1000);
    on_thread_ranks(pick(1, 6), [&](World& world) {
      test::check_gathers(world, total, seed);
      test::check_messages(world, total, seed);
    });
  }));
}

TEST(World, HalosHoldTheNeighbouringRowsHoweverFewEachRankHas) {
  EXPECT_TRUE(rc::check([] {
    const HaloOptions options{.width = pick(0, 1) == 0 ? pick(0, 2) : 50,
                              .depth = pick(0, 9),
                              .periodic = pick(0, 1) == 1};
    const unsigned seed = pick(0, 1000);
    on_thread_ranks(pick(1, 6), [&](World& world) {
      for (const std::size_t total : {0, 1, 2, 3, 5, 8, 30}) {
        test::check_halos(world, total, options, seed + total);
      }
    });
  }));
}

TEST(World, ReductionsEndWithoutTheirCallerAndBesideOtherTraffic) {
  std::latch others_are_done(2);
  on_thread_ranks(3, [&](World& world) {
    std::vector<std::vector<int>> arrays{std::vector(300'000, 1), std::vector(3, 1)};
    std::vector<PendingReduction> pending;
    pending.reserve(arrays.size());
    for (std::vector<int>& values : arrays) {
      pending.push_back(world.start_all_reduce(values));
    }
    test::check_halos(world, 9, {.periodic = true}, 1);
    if (world.rank() == 0) others_are_done.wait();
    pending.back().wait();
    EXPECT_TRUE(pending.front().is_done());
    if (world.rank() != 0) others_are_done.count_down();
    for (const std::vector<int>& values : arrays) {
      EXPECT_EQ(std::ranges::count(values, 3), std::ssize(values));
    }
  });
}

TEST(World, AHandleWaitsWhenItIsReplacedOrDestroyedAndMayOutliveItsWorld) {
  std::vector<std::vector<int>> last(2, std::vector(9'000, 1));
  std::vector<PendingReduction> survivors(2);
  on_thread_ranks(2, [&](World& world) {
    std::vector<int> first(9'000, 1);
    std::vector<int> second(9'000, 2);
    {
      PendingReduction pending = world.start_all_reduce(first);
      pending = world.start_all_reduce(second);
      EXPECT_THAT(first, Each(2));
    }
    EXPECT_THAT(second, Each(4));
    survivors[world.rank()] = world.start_all_reduce(last[world.rank()]);
  });
  survivors[0].wait();
  EXPECT_THAT(last, Each(Each(2)));
}

TEST(World, CallsThatDifferThrowOnEveryRankAndChangeNothing) {
  on_thread_ranks(5, [](World& world) {
    const bool is_odd = world.rank() == 3;
    std::vector<int> values(is_odd ? 90'000 : 5, 1);
    EXPECT_THAT(error_of<InputError>([&] { world.start_all_reduce(values).wait(); }),
                AllOf(HasSubstr("rank 3 is in all_reduce (sum) of 90000 int32"),
                      HasSubstr("rank 0 is in all_reduce (sum) of 5 int32")));
    EXPECT_THAT(values, Each(1));
    values.assign(4, 1);
    const auto rows = Partition::from_bounds(world, {0, 0, is_odd ? 1U : 2U, 2, 3, 4});
    const std::pair<const char*, std::function<void()>> mistakes[]{
        {"(max)", [&] { world.all_reduce(values, is_odd ? Reduction::max : Reduction::sum); }},
        {"float32", [&] { is_odd ? void(world.all_reduce(1.0F)) : void(world.all_reduce(1)); }},
        {"from rank 1", [&] { world.broadcast(std::span(values), is_odd ? 1 : 0); }},
        {"(float32)",
         [&] { is_odd ? world.broadcast(std::array{1.0F}) : world.broadcast(std::array{1}); }},
        {"(int64)", [&] { is_odd ? void(world.all_gather(1.0)) : void(world.all_gather(1L)); }},
        {"barrier", [&] { is_odd ? world.barrier() : void(world.gather(1)); }},
        {"partition", [&] { world.all_gather(values, rows); }},
        {"share of 8 bytes", [&] { void(world.share<int>(is_odd ? 2 : 3, [](auto) {})); }}};
    for (const auto& [phrase, mistake] : mistakes) {
      EXPECT_THAT(error_of<InputError>(mistake), AllOf(HasSubstr("differ"), HasSubstr(phrase)));
      EXPECT_THAT(values, Each(1));
    }
    EXPECT_EQ(world.all_reduce(1), 5);
  });
}

TEST(World, OneRanksBadArgumentsThrowOnAllAndKeepThemInStep) {
  on_thread_ranks(3, [](World& world) {
    const bool is_odd = world.rank() == 1;
    std::vector<int> values(is_odd ? 2 : 3);
    const std::function<void()> mistakes[]{
        [&] { world.all_gather(values, Partition(world, 3)); },
        [&] { world.broadcast(values, is_odd ? 3 : 0); },
        [&] { void(world.gather(1, is_odd ? 3 : 0)); },
        [&] { void(world.share<int>(is_odd ? SIZE_MAX : 1, [](auto) {})); }};
    for (const auto& mistake : mistakes) {
      const std::string error = error_of<InputError>(mistake);
      EXPECT_NE(error, "no error");
      EXPECT_EQ(error.find("rank 1 was given bad arguments") == std::string::npos, is_odd);
      EXPECT_EQ(world.all_reduce(1), 3);
    }
  });
}

static_assert(detail::PlainData<std::array<int, 2>> && !detail::PlainData<std::array<int*, 2>>);

TEST(World, BadArgumentsAreNamed) {
  World world;
  std::vector<int> values(5);
  const Partition rows(world, 4);
  const std::pair<const char*, std::function<void()>> mistakes[]{
      {"names rank 1, but the last is 0", [&] { world.broadcast(values, 1); }},
      {"names rank 2", [&] { void(world.gather(values, 2)); }},
      {"that very rank", [&] { world.send(values, 0); }},
      {"needs 4 rows of 1 values", [&] { world.all_gather(values, rows); }},
      {"4 own rows and two halos of 1", [&] { world.exchange_halos(values, rows); }},
      {"impossible size", [&] { world.exchange_halos(values, rows, {.depth = SIZE_MAX}); }},
      {"impossible size", [&] { void(world.share<int>(SIZE_MAX / 2, [](auto) {})); }},
      {"another World",
       [&] { on_thread_ranks(2, [&](World& other) { other.all_gather(values, rows); }); }}};
  for (const auto& [phrase, mistake] : mistakes) {
    EXPECT_THAT(error_of<InputError>(mistake), HasSubstr(phrase));
  }
}

TEST(World, AMessageOfAnotherSizeStaysToBeReceived) {
  on_thread_ranks(2, [](World& world) {
    if (world.rank() == 1) return world.send(std::string("hello"), 0);
    std::vector<int> numbers;
    EXPECT_THAT(error_of<InputError>([&] { world.receive(numbers, 1); }),
                HasSubstr("a message of 4-byte items from rank 1, but it has 5 bytes"));
    double number = 0;
    EXPECT_THAT(error_of<InputError>([&] { world.receive(number, 1); }), HasSubstr("of 8 bytes"));
    std::string text;
    world.receive(text, 1);
    EXPECT_EQ(text, "hello");
  });
}

TEST(World, ARankThatIsOnlySlowIsNotTakenForADeadlock) {
  on_thread_ranks(3, [](World& world) {
    std::vector<int> values(1'000, static_cast<int>(world.rank()));
    if (world.rank() == 0) {
      world.receive(values, 1);
    } else if (world.rank() == 2) {
      world.send(values, 1);
    } else {
      std::this_thread::sleep_for(600ms);
      world.receive(values, 2);
      world.send(values, 0);
    }
    // Rank 1 waits here, and reads the inquiries that it has since answered.
    if (world.rank() == 0) std::this_thread::sleep_for(50ms);
    EXPECT_THAT(world.all_gather(values.back()), Each(2));
  });
}

TEST(World, TwoCallersAtOnceAreRefused) {
  std::latch one_was_refused(1);
  on_thread_ranks(2, [&](World& world) {
    const auto call = [&] {
      std::string error = error_of<InputError>([&] { world.barrier(); });
      if (error != "no error") one_was_refused.count_down();
      return error;
    };
    if (world.rank() == 1) {
      one_was_refused.wait();
      return world.barrier();
    }
    auto other = std::async(std::launch::async, call);
    const std::string own = call();
    EXPECT_THAT(own + other.get(), HasSubstr("two threads called a World at once"));
  });
}

TEST(World, OneRankOnEachHostFillsASharedArray) {
  std::atomic<int> fills = 0;
  const auto share = [&](World& world) {
    EXPECT_EQ(world.ranks_on_host(), world.rank() % 2 == 0 ? 3U : 2U);
    EXPECT_EQ(world.share<int>(0, [](auto) {}).size(), 0U);
    auto array = world.share<int>(3, [&](std::span<int> values) {
      std::iota(values.begin() + 1, values.end(), 7);
      ++fills;
    });
    EXPECT_THAT(world.all_gather(array[2]), Each(8));
    return array;
  };
  const SharedArray<int> array = on_thread_ranks(5, share, 2);
  EXPECT_THAT(std::span(array), ElementsAre(0, 7, 8));
  EXPECT_EQ(fills, 2);
}

TEST(World, AFillThatThrowsDoesSoOnEveryRank) {
  on_thread_ranks(3, [](World& world) {
    const auto fill = [](std::span<int>) { throw InputError("no such file"); };
    EXPECT_EQ(error_of([&] { void(world.share<int>(3, fill)); }),
              world.rank() == 0 ? "no such file" : "rank 0 failed: no such file");
  });
}

TEST(World, OrsTheBitsOfAllRanks) {
  const auto bits = on_thread_ranks(
      3, [](World& world) { return world.all_reduce(3U << world.rank(), Reduction::bit_or); });
  EXPECT_EQ(bits, 15U);
}

}  // namespace
}  // namespace oarlock
