// Escapes and unescapes fields.
#include "launch/channel/message.hpp"

namespace oarlock::launch {
namespace {

constexpr std::string_view special("\t\n\r\0\\", 5);
constexpr std::string_view letters = "tnr0\\";

}  // namespace

std::string encode(const Message& message) {
  std::string line;
  for (const std::string& field : message) {
    if (&field != &message.front()) line += '\t';
    for (const char byte : field) {
      const bool may_be_special = static_cast<unsigned char>(byte) <= '\r' || byte == '\\';
      const std::size_t kind = may_be_special ? special.find(byte) : special.npos;
      if (kind != special.npos) line += '\\';
      line += kind != special.npos ? letters[kind] : byte;
    }
  }
  return line;
}

Message decode(std::string_view line) {
  Message message(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\t') {
      message.emplace_back();
    } else if (line[at] == '\\' && at + 1 < line.size()) {
      const std::size_t kind = letters.find(line[++at]);
      message.back() += kind != letters.npos ? special[kind] : line[at];
    } else {
      message.back() += line[at];
    }
  }
  return message;
}

}  // namespace oarlock::launch
