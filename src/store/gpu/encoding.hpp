// An array that kernels see as plain elements, and whose file holds it in another form.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "oarlock/range.hpp"
#include "store/array_file.hpp"

namespace oarlock::store {

/// The file's data is a run of blocks of this size, each of which decodes on its own.
inline constexpr std::size_t encoded_block_bytes = direct_alignment;

struct DecodedBlock {
  /// Where its bytes start in the plain array.
  std::uint64_t position = 0;
  std::span<const std::byte> bytes;
};

/// Gets a block's number and its verified bytes, or throws InputError. It is for one thread, and
/// its result is valid until the next call.
using BlockDecoder = std::function<DecodedBlock(std::uint64_t, const std::byte*)>;

/// Thread-safe.
class Encoding {
 public:
  virtual ~Encoding() = default;

  /// Of the plain array, whose data starts at 0.
  virtual formats::NpyHeader header() const = 0;
  /// The blocks that hold some of the plain array's `bytes`, which are not empty.
  virtual Range blocks_of(Range bytes) const = 0;
  virtual BlockDecoder make_decoder() const = 0;
};

}  // namespace oarlock::store
