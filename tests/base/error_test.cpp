// Messages that are safe to print, and errors that blame the right party.
#include "base/error.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "support/errors.hpp"

namespace oarlock {
namespace {

TEST(Printable, KeepsTextAndEscapesControlsAndBrokenCharacters) {
  EXPECT_EQ(printable("naïve 図 🚣"), "naïve 図 🚣");
  EXPECT_EQ(printable("\x1b[2J\n"), R"(\x1b[2J\x0a)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xe5\x9b"), R"(\xe5\x9b)");
}

RC_GTEST_PROP(Printable, LeavesNoControlAndNothingToEscapeAgain, (const std::string& text)) {
  const std::string shown = printable(text);
  RC_ASSERT(
      std::ranges::none_of(shown, [](unsigned char byte) { return byte < 32 || byte == 127; }));
  RC_ASSERT(printable(shown) == shown);
}

TEST(Quote, ShortensLongText) {
  EXPECT_EQ(quote(std::string(500, 'a')), "'" + std::string(80, 'a') + "...'");
}

TEST(SystemError, OnlyABadPathIsBadInput) {
  EXPECT_EQ(test::error_of<InputError>([] { throw_system_error("open", "a.tsv", ENOENT); }),
            "cannot open a.tsv: No such file or directory");
  const auto full_disk = [] { throw_system_error("write", "a.tsv", ENOSPC); };
  EXPECT_THROW(test::error_of<InputError>(full_disk), Error);
}

}  // namespace
}  // namespace oarlock
