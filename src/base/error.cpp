// Error messages for failed system calls and for users' text.
#include "base/error.hpp"

#include <system_error>

namespace oarlock {
namespace {

/// The length of the printable UTF-8 character at the start of `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
  }
  const bool c1_control = byte(0) == 0xc2 && byte(1) < 0xa0;
  return c1_control ? 0 : length;
}

}  // namespace

void throw_system_error(std::string_view action, const std::string& subject, int code) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, subject, std::generic_category().message(code));
  switch (code) {
    case ENOENT:
    case EACCES:
    case EISDIR:
    case ENOTDIR:
    case ENAMETOOLONG:
    case ELOOP:
    case EROFS:
      throw InputError(message);
    case ENOSPC:
    case EDQUOT:
      throw Error(message + "; free some space or choose another disk");
    default:
      throw Error(message);
  }
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace oarlock
