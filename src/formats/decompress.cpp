// Streams through zlib and zstd, one member or frame after another.
#include "formats/decompress.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <new>

#include "base/error.hpp"
#include "base/units.hpp"

namespace oarlock::formats {
namespace {

class Decompressor : public ByteSource {
 public:
  Decompressor(std::unique_ptr<Lookahead> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)), buffer_(32 * kibibyte, '\0') {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  std::size_t read(std::span<char> into) final {
    std::span<char> room = into;
    while (!room.empty()) {
      if (input_.empty()) input_ = {buffer_.data(), source_->read(buffer_)};
      const bool starved = input_.empty();
      if (starved && between_frames_) break;
      const std::size_t room_before = room.size();
      between_frames_ = step(input_, room, between_frames_);
      if (starved && !between_frames_ && room.size() == room_before) {
        throw_input_error("{} is truncated: its compressed data ends early; copy it again", name_);
      }
    }
    return into.size() - room.size();
  }

 protected:
  /// Advances `input` and `room`, and returns whether a frame has just ended.
  virtual bool step(std::string_view& input, std::span<char>& room, bool between_frames) = 0;

  const std::string& name() const { return name_; }

  [[noreturn]] void throw_corrupt(std::string_view reason) const {
    throw_input_error("{} is corrupt: {} in its compressed data; copy it again", name_, reason);
  }

 private:
  std::unique_ptr<Lookahead> source_;
  std::string name_;
  std::string buffer_;
  std::string_view input_;
  bool between_frames_ = false;
};

class Gzip final : public Decompressor {
 public:
  Gzip(std::unique_ptr<Lookahead> source, const std::string& name)
      : Decompressor(std::move(source), name) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  bool step(std::string_view& input, std::span<char>& room, bool between_frames) override {
    if (between_frames) {
      // Tapes and block devices pad a member with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return true;
      inflateReset(&stream_);
    }
    const auto offered = static_cast<uInt>(std::min<std::size_t>(room.size(), gibibyte));
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = offered;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw_corrupt(stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    input.remove_prefix(input.size() - stream_.avail_in);
    room = room.subspan(offered - stream_.avail_out);
    return status == Z_STREAM_END;
  }

  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  Zstd(std::unique_ptr<Lookahead> source, const std::string& name, std::uint64_t window_bytes)
      : Decompressor(std::move(source), name), context_(ZSTD_createDCtx()) {
    if (context_ == nullptr) throw std::bad_alloc();
    const ZSTD_bounds bounds = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax);
    window_log_ =
        std::clamp(63 - std::countl_zero(window_bytes), bounds.lowerBound, bounds.upperBound);
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, window_log_);
  }
  ~Zstd() override { ZSTD_freeDCtx(context_); }

 private:
  bool step(std::string_view& input, std::span<char>& room, bool /*between_frames*/) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw_input_error(
          "{} needs a zstd window of more than the {} that the budget leaves for it; raise "
          "--memory, or pipe the file through `zstd -dc --long=31` and give - as the input",
          name(), format_size(std::uint64_t{1} << window_log_));
    }
    if (ZSTD_isError(status) != 0) throw_corrupt(ZSTD_getErrorName(status));
    input.remove_prefix(from.pos);
    room = room.subspan(to.pos);
    return status == 0;
  }

  ZSTD_DCtx* context_;
  int window_log_ = 0;
};

bool starts_as_zstd(std::string_view start) {
  std::uint32_t magic = 0;
  start.copy(reinterpret_cast<char*>(&magic), sizeof magic);
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

}  // namespace

std::unique_ptr<Lookahead> decompress(std::unique_ptr<Lookahead> source, const std::string& name,
                                      std::uint64_t window_bytes) {
  const std::string_view start = source->peek(4);
  if (start.starts_with("\x1f\x8b")) {
    return std::make_unique<Lookahead>(std::make_unique<Gzip>(std::move(source), name));
  }
  if (starts_as_zstd(start)) {
    return std::make_unique<Lookahead>(
        std::make_unique<Zstd>(std::move(source), name, window_bytes));
  }
  return source;
}

}  // namespace oarlock::formats
