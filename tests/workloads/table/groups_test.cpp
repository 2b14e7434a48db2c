// The order of keys, the sums of dense segments, and runs that are too long to list.
#include <gmock/gmock.h>

#include <random>

#include "table/groups/merge.hpp"
#include "table/groups/split_sums.hpp"

namespace oarlock::table {
namespace {

TEST(GroupKeyTest, KeysSortAsTheirValuesAndReadBack) {
  std::mt19937_64 random(1);
  std::map<std::pair<std::string, Key>, std::string> keys;
  for (int round = 0; round < 3000; ++round) {
    std::string text(random() % 4, '\0');
    std::ranges::generate(text, [&] { return std::array{'\0', '\1', '\xff'}[random() % 3]; });
    const Key number = static_cast<Key>(random()) >> random() % 64;
    std::array<char, 32> room{};
    keys[{text, number}] = {room.data(), put_number_key(put_text_key(room.data(), text), number)};
  }
  std::string last;
  for (const auto& [values, key] : keys) {
    ASSERT_LT(std::exchange(last, key), key);
    std::string_view rest = key;
    Value text;
    Value number;
    take_key(rest, Kind::text, text);
    take_key(rest, Kind::integer, number);
    ASSERT_EQ(std::pair(text.text, static_cast<Key>(number.number)), values);
    ASSERT_EQ(rest, "");
  }
}

TEST(SplitSumsTest, AWholeSegmentAddsUpExactlyOrIsDeclined) {
  std::mt19937_64 random(2);
  for (const int least_exponent : {0, -20, -30}) {
    SplitSums sums;
    ASSERT_TRUE(sums.reset({.least = key_of_real(-0.5), .greatest = key_of_real(0.999)}, 1));
    std::vector<double> values(most_segment_rows);
    for (double& value : values) {
      value = std::ldexp(std::uniform_real_distribution(0.5, 0.999)(random),
                         random() % 100 == 0 ? least_exponent : 0);
    }
    const std::vector<std::uint32_t> groups(values.size());
    std::vector<SplitSums::Pair> room(values.size());
    ASSERT_EQ(sums.add(values, groups.data(), room.data()), least_exponent > -21);
    RealSum difference{};
    for (std::size_t at = 0; least_exponent > -21 && at < values.size(); ++at) {
      difference += key_of_real(-values[at]);
    }
    difference += key_of_real(sums[0][0]);
    difference += key_of_real(sums[0][1]);
    EXPECT_EQ(difference.value(), 0);
  }
}

TEST(RunTest, RangesOfALongRunWithLongKeysGiveEachGroupOnce) {
  const Query query;
  store::Spill spill(64 * mebibyte, std::nullopt);
  Console console;
  const Merger merger{query, spill, console, 4};
  constexpr std::size_t count = 40'000;
  // Some hundred keys in a row differ only beyond the length of a mark.
  const auto key_of = [](std::size_t at) { return fmt::format("{:03}{:0500}", at / 300, at); };
  RunWriter writer(spill);
  for (std::size_t at = 0; at < count; ++at) {
    writer.add(key_of(at), "");
  }
  const std::vector<table::Run> runs{writer.finish()};
  EXPECT_THAT(runs[0].marks, testing::SizeIs(testing::AllOf(testing::Ge(128), testing::Lt(256))));
  const std::vector<KeyRange> ranges = ranges_between(choose_splitters(runs, 20));
  EXPECT_EQ(ranges.size(), 21U);
  std::size_t seen = 0;
  for (const KeyRange& range : ranges) {
    merger.merge(runs, range,
                 [&](std::string_view key, std::string_view) { ASSERT_EQ(key, key_of(seen++)); });
  }
  EXPECT_EQ(seen, count);
}

}  // namespace
}  // namespace oarlock::table
