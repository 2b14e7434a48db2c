// Keeps the bytes that have been looked at but not consumed.
#include "formats/input/byte_source.hpp"

#include <utility>

namespace oarlock::formats {

std::size_t Lookahead::read(std::span<char> into) {
  const std::size_t held = ahead_.copy(into.data(), into.size(), consumed_);
  skip(held);
  return held + read_source(into.subspan(held));
}

std::string_view Lookahead::peek(std::size_t bytes) {
  if (const std::size_t held = ahead_.size() - consumed_; held < bytes && source_) {
    ahead_.erase(0, std::exchange(consumed_, 0));
    ahead_.resize(bytes);
    ahead_.resize(held + read_source(std::span(ahead_).subspan(held)));
  }
  return std::string_view(ahead_).substr(consumed_, bytes);
}

void Lookahead::put_back(std::string_view bytes) {
  const std::size_t room = std::min(consumed_, bytes.size());
  consumed_ -= room;
  ahead_.replace(consumed_, room, bytes);
}

std::size_t Lookahead::read_source(std::span<char> into) {
  if (!source_ || into.empty()) return 0;
  const std::size_t got = source_->read(into);
  // A terminal would wait for more if it were read again after its end.
  if (got < into.size()) was_verbatim_ = std::exchange(source_, nullptr)->is_verbatim();
  taken_bytes_ += got;
  return got;
}

}  // namespace oarlock::formats
