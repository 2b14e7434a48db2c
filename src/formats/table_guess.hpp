// Guesses from a sample how a table is written: its separator and its decimal mark.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace oarlock::formats {

struct SeparatorGuess {
  char separator = ' ';
  /// The lines read as well with commas: `ann,bob,x|y`.
  bool or_commas = false;
};

/// The separator of `lines`, which hold no comments. One that yields numbers is preferred, and then
/// one that yields a row that `is_header` accepts. Blanks come last, because names contain them.
SeparatorGuess guess_separator(std::span<const std::string_view> lines,
                               FunctionRef<bool(std::span<const std::string>)> is_header);

/// The decimal mark of `numbers`. Where they leave it open, semicolons imply a comma.
char guess_decimal_mark(std::span<const std::string_view> numbers, char separator);

}  // namespace oarlock::formats
