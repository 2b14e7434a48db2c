// Queries on threads and ranks, with reads that misbehave, and sums in any order.
#include <hwy/targets.h>

#include <numeric>

#include "random_table.hpp"
#include "support/errors.hpp"
#include "support/faulty_queue.hpp"
#include "table/groups/totals.hpp"

namespace oarlock::table {
namespace {

using testing::HasSubstr;

TEST(QueryTest, RandomQueriesMatchAWalkOverTheRows) {
  test::Faults faults;
  faults.short_reads = 20;
  for (unsigned seed = 0; seed < 4; ++seed) {
    RandomTable table(seed, 9, 2500);
    for (unsigned round = 0; round < 12; ++round) {
      const auto [where, test] = table.condition(3);
      SCOPED_TRACE(where);
      QueryText text{where, {}, RandomTable::numbers};
      const auto key = round % 4 < 3 ? std::optional(round % 4) : std::nullopt;
      if (key) {
        text.group_by = std::array{"whole", "real", "word"}[*key];
        text.select += ", min(word)";
      }
      const Json report =
          ask(table.path(), text, 1 + round % 3, 1 + seed, [&](QueryContext& context) {
            context.memory_bytes = round % 4 == 3 ? 12 << 20 : 48 << 20;
            if (round % 2 == 0) context.group_memory_bytes = 1 << (10 + round);
            if (seed % 2 == 0) context.open_queue = test::faulty_queues(faults);
          });
      ASSERT_EQ(report.at("rows").dump(), table.expected(test, key));
    }
  }
}

TEST(QueryTest, ListsOfAnyLengthMatchAWalkOverTheRows) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    RandomTable table(seed, 12, 5000);
    for (unsigned round = 0; round < 30; ++round) {
      const auto [where, test] = table.list_condition(round % 3);
      ASSERT_EQ(ask(table.path(), {where, {}, RandomTable::numbers}).at("rows").dump(),
                table.expected(test, std::nullopt))
          << where;
    }
  }
}

TEST(QueryTest, ManyGroupsSpillAndAreDividedAmongRanks) {
  const RandomTable table(5, 30, 4000);
  const auto all = [](const RandomTable::Row&) { return 2; };
  for (std::size_t key = 0; key < 3; ++key) {
    QueryText text{{}, std::array{"whole", "real", "word"}[key], RandomTable::numbers};
    text.select += ", min(word)";
    const auto spill = [](QueryContext& context) {
      context.memory_bytes = gibibyte;
      context.group_memory_bytes = 200'000;
    };
    const Json report = ask(table.path(), text, 1 + 2 * key, 3 - key, spill);
    ASSERT_GT(report.at("row_count").as_unsigned(), 10'000U);
    ASSERT_EQ(report.at("rows").dump(), table.expected(all, key));
    text.limit = 7000;
    const Json::List& rows = report.at("rows").as_list();
    EXPECT_EQ(ask(table.path(), text, 3, 2, spill).at("rows").dump(),
              Json(Json::List(rows.begin(), rows.begin() + 7000)).dump());
  }
}

TEST(QueryTest, PlainColumnsGiveTheRowsInTheirOrder) {
  test::Faults faults;
  faults.short_reads = 20;
  RandomTable table(6, 25, 900);
  for (unsigned round = 0; round < 24; ++round) {
    const auto [where, test] = table.condition(3);
    SCOPED_TRACE(where);
    const auto limit = std::array<std::optional<std::uint64_t>, 5>{{{}, {}, 0, 3, 2000}}[round % 5];
    const QueryText text{where, {}, round % 2 == 0 ? "*" : "whole, real as r, word", limit};
    const Json report =
        ask(table.path(), text, 1 + round % 3, 1 + round % 4, [&](QueryContext& context) {
          if (round % 2 == 0) context.open_queue = test::faulty_queues(faults);
        });
    ASSERT_EQ(report.at("rows").dump(), table.expected_rows(test, limit.value_or(SIZE_MAX)));
    EXPECT_EQ(report.at("row_count").as_unsigned(), report.at("rows").as_list().size());
  }
}

TEST(QueryTest, AFailedReadIsAnError) {
  const RandomTable table(1, 6, 3000);
  test::Faults faults;
  faults.errors = 50;
  for (const char* const select : {RandomTable::numbers, "*"}) {
    const auto query = [&] {
      ask(table.path(), {{}, {}, select}, 1, 2,
          [&](QueryContext& context) { context.open_queue = test::faulty_queues(faults); });
    };
    EXPECT_THAT(test::error_of(query), HasSubstr("cannot read"));
  }
}

TEST(QueryTest, TheFirstVersionOfTheFormatStillOpens) {
  const Json report = ask(test::fixture("table-v1.oar"),
                          {"day >= '2024-01-02'", "city", "sum(price), sum(ratio), max(id)"});
  EXPECT_EQ(report.at("rows").dump(),
            R"([["Bern",3.75,0.3333333333333333,70000],[null,null,0.5,4]])");
  const Json others =
      ask(test::fixture("table-v1.oar"), {{}, {}, "sum(cents), min(single), max(at)"});
  EXPECT_EQ(others.at("rows").dump(), R"([[-0.49,-0.699999988079071,"2024-01-01 00:00:03"]])");
}

TEST(QueryTest, AFaultyQueryIsToldWhereAndWhy) {
  const RandomTable table(1, 1, 10);
  const std::vector<std::pair<QueryText, std::string>> cases{
      {{"whle > 1", {}, "count(*)"}, "did you mean"},
      {{"whole > real", {}, "count(*)"}, "--where: expected a number"},
      {{"word = 'a", {}, "count(*)"}, "a closing quote"},
      {{"word = 1", {}, "count(*)"}, "single quotes"},
      {{"whole = 1e", {}, "count(*)"}, "cannot be compared"},
      {{"", {}, "count(*)"}, "a condition at the end"},
      {{std::string(100'000, '('), {}, "count(*)"}, "at most 30 deep"},
      {{{}, "word word", "count(*)"}, "--group-by: expected a comma"},
      {{{}, {}, "sum(word)"}, "take numbers"},
      {{{}, {}, "median(real)"}, "count, sum, min, max or mean"},
      {{{}, {}, "real, count(*)"}, "in --group-by"},
      {{{}, "word", "real"}, "in --group-by"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(test::error_of<InputError>([&] { parse_query(text, Table(table.path())); }),
                HasSubstr(message));
  }
}

double sum_in_halves(std::span<const double> values) {
  std::array<RealSum, 2> halves{};
  for (std::size_t at = 0; at < values.size(); ++at) {
    halves[2 * at / values.size()] += key_of_real(values[at]);
  }
  std::array<char, RealSum::most_packed_bytes> bytes{};
  halves[1].pack(bytes.data());
  const char* from = bytes.data();
  halves[0].absorb(from);
  return static_cast<double>(halves[0].value());
}

TEST(RealSumTest, TheOrderDoesNotMatter) {
  std::mt19937_64 random(1);
  for (const int exponents : {10, 200, 2000}) {
    std::vector<double> values;
    for (int pair = 0; pair < 100; ++pair) {
      const int exponent = static_cast<int>(random() % exponents) - exponents / 2;
      values.push_back(std::ldexp(std::normal_distribution()(random), exponent));
      values.push_back(pair % 9 == 0 ? 0.1 : -values.back());
    }
    const double first = sum_in_halves(values);
    for (int round = 0; round < 20; ++round) {
      std::ranges::shuffle(values, random);
      EXPECT_EQ(sum_in_halves(values), first);
    }
  }
}

std::string packed(const RealSum& sum) {
  std::array<char, RealSum::most_packed_bytes> bytes{};
  return {bytes.data(), sum.pack(bytes.data())};
}

TEST(RealSumTest, ABatchLeavesTheDigitsThatItsRowsWouldWithEveryInstructionSet) {
  const Query query{.columns = {{{.kind = Kind::real}}}, .aggregates = {{Function::sum}}};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    for (unsigned seed = 0; seed < 200; ++seed) {
      std::mt19937_64 random(seed);
      States states(query, 1);
      states.add();
      RealSum expected{};
      for (int batch = 0; batch < 3; ++batch) {
        const int least = static_cast<int>(random() % 2150) - 1120;
        const int spread = std::array{1, 40, 100, 300}[random() % 4];
        std::vector<Key> keys(1 + random() % most_total_rows);
        std::vector<std::uint16_t> rows(keys.size());
        std::iota(rows.begin(), rows.end(), 0);
        for (Key& key : keys) {
          const double factor = random() % 5 == 0 ? 0 : std::normal_distribution()(random);
          key = key_of_real(std::ldexp(factor, least + static_cast<int>(random() % spread)));
          expected += key;
        }
        const PieceView piece{{.rows = keys.size(), .width = 8, .factor = 1},
                              reinterpret_cast<const std::byte*>(keys.data())};
        add_to_total(query, 0, piece, rows, states);
        ASSERT_EQ(packed(states.of<RealTally>(0)[0].sum), packed(expected))
            << hwy::TargetName(target) << ", seed " << seed;
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

TEST(RealSumTest, CancellationLosesNothing) {
  EXPECT_EQ(sum_in_halves(std::array{1e20, 0.1, -1e20}), 0.1);
  EXPECT_EQ(sum_in_halves(std::array{1.5e308, 1.5e308, -1.5e308}), 1.5e308);
  EXPECT_EQ(sum_in_halves(std::array{5e-324, -1.5e-323}), -1e-323);
  EXPECT_EQ(sum_in_halves(std::array{1.0, -HUGE_VAL}), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(sum_in_halves(std::array{HUGE_VAL, -HUGE_VAL})));
}

}  // namespace
}  // namespace oarlock::table
