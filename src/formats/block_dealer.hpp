// Shares the blocks of one input among threads, and keeps the first fault in reading order.
#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <string>

#include "base/console.hpp"
#include "base/function_ref.hpp"
#include "formats/line_reader.hpp"

namespace oarlock::formats {

/// Blocks are dealt in order and a dealt block is always parsed, so every block before a faulty one
/// has its turn, and the fault that finish() reports does not depend on timing.
class BlockDealer {
 public:
  using Visit = FunctionRef<void(const Block&)>;

  BlockDealer(LineReader& reader, Console& console, std::string label)
      : reader_(reader), progress_(console, std::move(label), reader.stored_bytes()) {}

  /// Takes blocks until the input ends or any thread fails. Each goes first to `in_order`, which
  /// runs under the lock and may carry state from one block to the next, and then to `parse`.
  /// Thread-safe; each call holds a buffer of LineReader::buffer_bytes().
  void work(Visit in_order, Visit parse);
  void work(Visit parse);

  /// Throws the first fault, if any. Call it once every work() has returned.
  void finish() const;

 private:
  void record_fault(std::uint64_t block_number);

  LineReader& reader_;
  Progress progress_;
  std::mutex mutex_;
  std::uint64_t blocks_dealt_ = 0;
  std::uint64_t bytes_shown_ = 0;
  std::exception_ptr fault_;
  std::uint64_t faulty_block_ = 0;
};

}  // namespace oarlock::formats
