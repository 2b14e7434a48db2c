// Reads and writes sizes, counts and durations.
#include "base/units.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.hpp"

namespace oarlock {
namespace {

std::optional<double> bytes_per_unit(std::string_view text) {
  std::string unit;
  for (const char letter : text) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgtp").find(unit[0]);
  if (prefix == std::string_view::npos) return std::nullopt;
  const std::string rest = unit.substr(1);
  if (rest.empty() || rest == "i" || rest == "ib") return std::pow(1024, prefix + 1);
  if (rest == "b") return std::pow(1000, prefix + 1);
  return std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  double number = 0;
  const auto [end, status] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = bytes_per_unit({end, text.end()});
  if (status != std::errc() || !unit || !(number >= 0 && number * *unit < 0x1p63)) {
    throw_input_error("{} is not a size; write one such as 512M, 1.5GiB or 2GB", quote(text));
  }
  return static_cast<std::uint64_t>(std::round(number * *unit));
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < kibibyte) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / kibibyte;
  std::size_t unit = 0;
  for (; value >= 1023.95; ++unit) {
    value /= kibibyte;
  }
  return fmt::format("{:.1f} {}", value, units[unit]);
}

std::string format_size_flag(std::uint64_t bytes) {
  return fmt::format("{}M", divide_up(bytes, mebibyte));
}

std::string format_count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_seconds(double seconds) {
  if (seconds < 0.00995) return fmt::format("{:.1f} ms", seconds * 1000);
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.2f} s", seconds);
  const auto whole = std::llround(seconds);
  return fmt::format("{} min {} s", whole / 60, whole % 60);
}

}  // namespace oarlock
