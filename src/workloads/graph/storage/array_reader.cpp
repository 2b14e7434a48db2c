// Reads whole blocks, since those are what the checksums cover.
#include "graph/storage/array_reader.hpp"

#include <algorithm>

namespace oarlock::graph {

ArrayReader::ArrayReader(std::shared_ptr<const store::ArrayFile> file, std::uint64_t first_byte,
                         std::uint64_t end_byte)
    : file_(std::move(file)),
      element_bytes_(file_->header().element_bytes),
      position_(first_byte),
      end_(std::min(end_byte, file_->end_offset() - file_->offset_of(0))),
      buffer_(buffer_bytes) {}

std::span<const std::byte> ArrayReader::take_some() {
  if (unread_.empty() && position_ < end_) refill(1);
  return std::exchange(unread_, {});
}

void ArrayReader::next_weights(std::span<double> into) {
  while (!into.empty()) {
    if (unread_.empty()) refill(element_bytes_);
    const std::size_t count = std::min(into.size(), unread_.size() / element_bytes_);
    const auto widen = [&]<class Stored>(Stored) {
      std::copy_n(reinterpret_cast<const Stored*>(unread_.data()), count, into.data());
    };
    if (element_bytes_ == 1) widen(std::uint8_t{});
    if (element_bytes_ == 2) widen(std::uint16_t{});
    if (element_bytes_ == 4) widen(float{});
    if (element_bytes_ == 8) widen(double{});
    unread_ = unread_.subspan(count * element_bytes_);
    into = into.subspan(count);
  }
}

void ArrayReader::refill(std::size_t least_bytes) {
  const std::uint64_t skipped = position_ % store::checksum_block_bytes;
  const std::uint64_t start = position_ - skipped;
  const std::uint64_t offset = file_->offset_of(0) + start;
  if (position_ + least_bytes > end_) file_->throw_read_error(store::read_truncated, offset);
  const std::size_t count =
      std::min({std::uint64_t{buffer_bytes}, round_up(end_, store::checksum_block_bytes) - start,
                file_->end_offset() - offset});
  const std::span<std::byte> blocks(buffer_.data(), count);
  file_->file().read_at(offset, blocks);
  const iovec part{blocks.data(), blocks.size()};
  if (const auto status = file_->verify(offset, {&part, 1}); status != store::read_succeeded) {
    file_->throw_read_error(status, offset);
  }
  unread_ = blocks.first(std::min<std::uint64_t>(count, end_ - start)).subspan(skipped);
  position_ += unread_.size();
}

}  // namespace oarlock::graph
