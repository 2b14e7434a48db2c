// The constants of a long `in` list, so that a row costs one look-up however many there are.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "table/query/segment.hpp"

namespace oarlock::table {

/// Thread-safe.
class ValueSet {
 public:
  /// A column of text has `texts`, and any other `keys`.
  ValueSet(std::vector<Key> keys, std::vector<std::string> texts)
      : sorted_(std::move(keys)),
        keys_(sorted_.begin(), sorted_.end()),
        texts_(std::move(texts)),
        words_(texts_.begin(), texts_.end()) {
    for (const std::string& text : texts_)
      sorted_.push_back(key_of_prefix(text));
    std::ranges::sort(sorted_);
  }
  ValueSet(const ValueSet&) = delete;
  ValueSet& operator=(const ValueSet&) = delete;

  std::size_t size() const { return sorted_.size(); }

  /// The keys between the piece's least and greatest. Those of texts are of their first bytes.
  std::span<const Key> keys_within(const Piece& piece) const {
    const auto first = std::ranges::lower_bound(sorted_, piece.least);
    return {first, std::upper_bound(first, sorted_.end(), piece.greatest)};
  }

  bool contains(const PieceView& piece, std::uint64_t code) const {
    return piece.coding == Coding::word ? words_.contains(piece.word(code))
                                        : keys_.contains(piece.key_of(code));
  }

 private:
  std::vector<Key> sorted_;
  std::unordered_set<Key> keys_;
  std::vector<std::string> texts_;
  std::unordered_set<std::string_view> words_;
};

}  // namespace oarlock::table
