// Turns NumPy's elements into R's.
#pragma once

#include "calls.hpp"
#include "formats/npy.hpp"

namespace oarlock::r {

struct Decoder {
  /// Throws InputError for a type that R lacks. `name` is the file's.
  static Decoder of(const formats::AnyNpyHeader& header, const std::string& name);

  SEXPTYPE type;
  /// Whether the stored bytes are already R's.
  bool is_exact;
  /// Takes every `stride`-th of the stored elements. Returns false if one has no exact value in R.
  bool (*decode)(const std::byte* stored, std::size_t stride, std::size_t count, std::byte* into);
};

}  // namespace oarlock::r
