// A text ends with two zeros, and a zero of its own is followed by a one.
#include "table/groups/group_key.hpp"

namespace oarlock::table {
namespace {

constexpr auto null_mark = static_cast<char>(0xff);

}  // namespace

char* put_null_key(char* into) {
  *into = null_mark;
  return into + 1;
}

char* put_text_key(char* into, std::string_view text) {
  *into++ = 0;
  for (std::size_t zero = 0; (zero = text.find('\0')) != std::string_view::npos;) {
    into += text.copy(into, zero + 1);
    *into++ = 1;
    text.remove_prefix(zero + 1);
  }
  into += text.copy(into, text.size());
  *into++ = 0;
  *into++ = 0;
  return into;
}

void take_key(std::string_view& key, Kind kind, Value& value) {
  const auto mark = static_cast<unsigned char>(key.front());
  value.is_null = key.front() == null_mark;
  key.remove_prefix(1);
  value.text.clear();
  if (value.is_null) return;
  if (kind != Kind::text) {
    const unsigned bytes = mark < 0x80 ? 0x7f - mark : mark - 0x80;
    std::uint64_t bits = mark < 0x80 ? UINT64_MAX : 0;
    for (const char digit : key.substr(0, bytes)) {
      bits = bits << 8 | static_cast<unsigned char>(digit);
    }
    value.number = static_cast<Key>(bits);
    return key.remove_prefix(bytes);
  }
  for (bool goes_on = true; goes_on;) {
    const std::size_t zero = key.find('\0');
    goes_on = key[zero + 1] != 0;
    value.text += key.substr(0, zero + (goes_on ? 1 : 0));
    key.remove_prefix(zero + 2);
  }
}

}  // namespace oarlock::table
