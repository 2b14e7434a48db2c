// A stream of bytes, and a way to look at its start before deciding how to read it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace oarlock::formats {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Fills `into` unless the stream ends first, and returns the bytes read.
  virtual std::size_t read(std::span<char> into) = 0;
};

/// Reads another source, and holds only the bytes that were peeked at or put back.
class Lookahead final : public ByteSource {
 public:
  explicit Lookahead(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  std::size_t read(std::span<char> into) override;

  /// The next `bytes`, or all that remain, without consuming them. Valid until the next call.
  std::string_view peek(std::size_t bytes);

  /// Consumes bytes that peek() has shown.
  void skip(std::size_t bytes) { ahead_.erase(0, bytes); }

  /// Makes `bytes` the next to be read.
  void put_back(std::string_view bytes) { ahead_.insert(0, bytes); }

 private:
  std::size_t read_source(std::span<char> into);

  std::unique_ptr<ByteSource> source_;
  std::string ahead_;
};

}  // namespace oarlock::formats
