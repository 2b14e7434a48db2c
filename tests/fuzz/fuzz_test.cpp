// Gives each parser seeded mutations of good input. `./dev fuzz` searches further, by coverage.
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/error.hpp"
#include "fuzz/targets.hpp"

namespace oarlock::test {

void PrintTo(const FuzzTarget& target, std::ostream* stream) {
  *stream << target.name;
}

namespace {

void mutate(std::string& bytes, std::mt19937& random) {
  constexpr auto numbers = std::to_array<std::string_view>(
      {"0", "1", "-1", "0.5", "1e308", "1e-320", "nan", "4294967295", "4294967296",
       "9223372036854775807", "-9223372036854775808", "18446744073709551615", "null", "[]"});
  const std::size_t at = random() % (bytes.size() + 1);
  const std::size_t length = 1 + random() % 16;
  constexpr std::string_view marks = "\"',;\t \n#()[]{}";
  switch (random() % 7) {
    case 0:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 1:
      bytes.erase(at, length);
      break;
    case 2:
      bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), length));
      break;
    case 3:
      bytes.insert(at, 1, marks[random() % marks.size()]);
      break;
    default:
      if (const std::size_t start = bytes.find_first_of("0123456789", at); start != bytes.npos) {
        bytes.replace(start, bytes.find_first_not_of("0123456789.", start) - start,
                      numbers[random() % numbers.size()]);
      }
  }
}

class Parser : public testing::TestWithParam<FuzzTarget> {};

TEST_P(Parser, AcceptsItsSeeds) {
  for (const std::string& seed : GetParam().seeds)
    EXPECT_NO_THROW(GetParam().parse(seed)) << printable(seed);
}

TEST_P(Parser, AcceptsDamagedInputOrNamesItsFault) {
  const FuzzTarget& target = GetParam();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = target.seeds[random() % target.seeds.size()];
    for (auto changes = 1 + random() % 2; changes > 0; --changes)
      mutate(bytes, random);
    try {
      target.parse(bytes);
    } catch (const InputError&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << error.what() << " for " << printable(bytes);
    }
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Every, Parser, testing::ValuesIn(fuzz_targets()),
                         [](const auto& named) { return named.param.name; });

}  // namespace

}  // namespace oarlock::test
