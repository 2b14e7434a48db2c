// Undoes gzip and zstd compression.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "formats/byte_source.hpp"

namespace oarlock::formats {

/// The content of `source`, decompressed if it starts as gzip or zstd does. Reading it throws an
/// InputError that gives `name` if the stream is cut short or corrupt, or if zstd needs a window of
/// more than `window_bytes`.
std::unique_ptr<Lookahead> decompress(std::unique_ptr<Lookahead> source, const std::string& name,
                                      std::uint64_t window_bytes);

}  // namespace oarlock::formats
