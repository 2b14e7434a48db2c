// Keeps the bytes that have been looked at but not consumed.
#include "formats/byte_source.hpp"

namespace oarlock::formats {

std::size_t Lookahead::read(std::span<char> into) {
  const std::size_t held = ahead_.copy(into.data(), into.size());
  skip(held);
  return held + read_source(into.subspan(held));
}

std::string_view Lookahead::peek(std::size_t bytes) {
  if (const std::size_t held = ahead_.size(); held < bytes && source_) {
    ahead_.resize(bytes);
    ahead_.resize(held + read_source(std::span(ahead_).subspan(held)));
  }
  return std::string_view(ahead_).substr(0, bytes);
}

std::size_t Lookahead::read_source(std::span<char> into) {
  if (!source_ || into.empty()) return 0;
  const std::size_t got = source_->read(into);
  // A terminal would wait for more if it were read again after its end.
  if (got < into.size()) source_.reset();
  return got;
}

}  // namespace oarlock::formats
