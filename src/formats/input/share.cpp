// All readers work out the same cuts from the sizes of the parts alone.
#include "formats/input/share.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace oarlock::formats {
namespace {

/// No message has this otherwise, since users' text in it is made printable.
constexpr char line_mark = '\x01';

}  // namespace

std::vector<Stretch> InputShare::stretches_of(const Input& input) const {
  const std::vector<Part>& parts = input.parts();
  const __uint128_t total = std::transform_reduce(parts.begin(), parts.end(), std::uint64_t{0},
                                                  std::plus(), std::mem_fn(&Part::bytes));
  std::vector<Stretch> own;
  std::uint64_t start = 0;
  for (std::size_t index = 0; index < parts.size(); start += parts[index++].bytes) {
    const Part& part = parts[index];
    const auto cut_before = [&](unsigned reader) -> std::uint64_t {
      const auto even = static_cast<std::uint64_t>(total * reader / count);
      const std::uint64_t at = std::clamp(even, start, start + part.bytes) - start;
      if (cuts_parts && part.is_plain && std::min(at, part.bytes - at) >= margin_bytes) return at;
      return at <= part.bytes / 2 ? 0 : part.bytes;
    };
    const Stretch stretch{index, cut_before(number), cut_before(number + 1)};
    // A pipe has no size, and only a lone reader.
    if (stretch.first < stretch.last || count == 1) own.push_back(stretch);
  }
  return own;
}

std::string name_of_line(std::uint64_t line) {
  if (line < first_line_after_cut) return std::to_string(line);
  return fmt::format("{0}{1}{0}", line_mark, line - first_line_after_cut + 1);
}

std::string number_lines(std::string message, std::span<const InputShare::Ends> ends,
                         unsigned number) {
  std::uint64_t before = 0;
  for (const InputShare::Ends& earlier : ends.first(number)) {
    if (earlier.last_part == ends[number].first_part) before += earlier.last_lines;
  }
  for (std::size_t open = message.find(line_mark); open != std::string::npos;
       open = message.find(line_mark, open)) {
    const std::size_t close = message.find(line_mark, open + 1);
    if (close == std::string::npos) break;
    const std::uint64_t line = before + std::strtoull(&message[open + 1], nullptr, 10);
    message.replace(open, close + 1 - open, std::to_string(line));
  }
  return message;
}

}  // namespace oarlock::formats
