// Integers that fit become R's, wider ones doubles, and booleans logicals.
#include "arrays/decoder.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "formats/half.hpp"

namespace oarlock::r {
namespace {

struct StoredBool {
  std::uint8_t byte;
};

/// A complex number is two `parts`.
template <class Stored, class Value, std::size_t parts, bool swaps>
bool decode_as(const std::byte* stored, std::size_t stride, std::size_t count, std::byte* into) {
  bool is_exact = true;
  for (std::size_t at = 0; at < count * parts; ++at) {
    std::array<std::byte, sizeof(Stored)> bytes;
    std::memcpy(&bytes, stored + (at / parts * stride * parts + at % parts) * sizeof bytes,
                sizeof bytes);
    if constexpr (swaps) std::ranges::reverse(bytes);
    const auto found = std::bit_cast<Stored>(bytes);
    Value value{};
    if constexpr (std::is_same_v<Stored, StoredBool>) {
      value = found.byte != 0;
    } else if constexpr (std::is_same_v<Stored, formats::Half>) {
      value = static_cast<float>(found);
    } else {
      value = static_cast<Value>(found);  // NOLINT(bugprone-signed-char-misuse)
    }
    if constexpr (std::is_integral_v<Stored> && sizeof(Stored) == 8) {
      constexpr std::int64_t most = std::int64_t{1} << 53;
      is_exact &= std::cmp_less_equal(found, most) && std::cmp_greater_equal(found, -most);
    }
    std::memcpy(into + at * sizeof value, &value, sizeof value);
  }
  return is_exact;
}

template <class Stored, class Value, std::size_t parts = 1>
Decoder decoder_for(SEXPTYPE type, bool swaps) {
  return {type, std::is_same_v<Stored, Value> && !swaps,
          swaps ? decode_as<Stored, Value, parts, true> : decode_as<Stored, Value, parts, false>};
}

}  // namespace

Decoder Decoder::of(const formats::AnyNpyHeader& header, const std::string& name) {
  const std::string& type = header.type;
  const bool swaps = header.big_endian;
  if (type == "b1") return decoder_for<StoredBool, int>(LGLSXP, swaps);
  if (type == "i1") return decoder_for<std::int8_t, int>(INTSXP, swaps);
  if (type == "u1") return decoder_for<std::uint8_t, int>(INTSXP, swaps);
  if (type == "i2") return decoder_for<std::int16_t, int>(INTSXP, swaps);
  if (type == "u2") return decoder_for<std::uint16_t, int>(INTSXP, swaps);
  if (type == "i4") return decoder_for<int, int>(INTSXP, swaps);
  if (type == "u4") return decoder_for<std::uint32_t, double>(REALSXP, swaps);
  if (type == "i8") return decoder_for<std::int64_t, double>(REALSXP, swaps);
  if (type == "u8") return decoder_for<std::uint64_t, double>(REALSXP, swaps);
  if (type == "f2") return decoder_for<formats::Half, double>(REALSXP, swaps);
  if (type == "f4") return decoder_for<float, double>(REALSXP, swaps);
  if (type == "f8") return decoder_for<double, double>(REALSXP, swaps);
  if (type == "c8") return decoder_for<float, double, 2>(CPLXSXP, swaps);
  if (type == "c16") return decoder_for<double, double, 2>(CPLXSXP, swaps);
  throw_input_error("{} holds elements of NumPy's type {}, which R lacks", name, type);
}

}  // namespace oarlock::r
