// A column is in the manifest as JSON.
#include "table/storage/column.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace oarlock::table {

StoredColumn StoredColumn::from_json(const Json& described) {
  const auto count = [&](std::string_view key) {
    return described.find(key) != nullptr ? described.at(key).as_unsigned() : 0;
  };
  StoredColumn column{Field::from_json(described), count("bytes"), count("piece_bytes"),
                      described.find("unread_dates") != nullptr};
  if (column.kind > Kind::text) throw InputError("a column has an unknown type");
  return column;
}

Json StoredColumn::describe() const {
  Json described = to_json().set("bytes", bytes).set("piece_bytes", piece_bytes);
  if (has_unread_dates) described.set("unread_dates", true);
  return described;
}

Key key_of_prefix(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() >= sizeof bits) {
    std::memcpy(&bits, text.data(), sizeof bits);
  } else {
    text.copy(reinterpret_cast<char*>(&bits), text.size());
  }
  bits = __builtin_bswap64(bits);
  return static_cast<Key>(bits) ^ INT64_MIN;
}

Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  for (int done = 0; done < exponent; ++done) {
    power *= 10;
  }
  return power;
}

}  // namespace oarlock::table
