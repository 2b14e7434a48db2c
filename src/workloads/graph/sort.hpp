// Sorts integers of one to three words, with vector instructions where the processor has them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace oarlock::graph {

/// An unsigned integer of several words, the least significant first.
template <std::size_t Words>
struct alignas(Words == 2 ? 16 : 8) Key {
  std::array<std::uint64_t, Words> words;

  friend bool operator<(const Key& left, const Key& right) {
    for (std::size_t word = Words - 1; word > 0; --word) {
      if (left.words[word] != right.words[word]) return left.words[word] < right.words[word];
    }
    return left.words[0] < right.words[0];
  }
};

/// Ascending and in place. Thread-safe.
void sort_keys(std::span<std::uint32_t> keys);
void sort_keys(std::span<std::uint64_t> keys);
void sort_keys(std::span<Key<1>> keys);
void sort_keys(std::span<Key<2>> keys);
void sort_keys(std::span<Key<3>> keys);

}  // namespace oarlock::graph
