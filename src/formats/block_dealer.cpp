// Reads under a lock and parses outside it.
#include "formats/block_dealer.hpp"

#include <utility>

#include "base/buffer.hpp"

namespace oarlock::formats {

void BlockDealer::work(Visit in_order, Visit parse) {
  const Buffer<char> buffer(reader_.buffer_bytes());
  std::unique_lock lock(mutex_);
  while (!fault_) {
    const std::uint64_t number = blocks_dealt_++;
    try {
      const std::optional<Block> block = reader_.next(buffer.span());
      if (!block) return;
      in_order(*block);
      const std::uint64_t shown = std::exchange(bytes_shown_, reader_.consumed_bytes());
      progress_.advance(bytes_shown_ - shown);
      lock.unlock();
      parse(*block);
      lock.lock();
    } catch (...) {
      // After a failed read the lock is still held, so that no thread reads the broken source.
      if (!lock.owns_lock()) lock.lock();
      record_fault(number);
    }
  }
}

void BlockDealer::work(Visit parse) {
  work([](const Block&) {}, parse);
}

void BlockDealer::record_fault(std::uint64_t block_number) {
  if (fault_ && faulty_block_ < block_number) return;
  fault_ = std::current_exception();
  faulty_block_ = block_number;
}

void BlockDealer::finish() const {
  if (fault_) std::rethrow_exception(fault_);
}

}  // namespace oarlock::formats
