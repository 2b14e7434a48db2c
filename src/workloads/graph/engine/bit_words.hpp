// Turns tests of vertices into words of a bitmap, and words into lists.
#pragma once

#include <cstdint>
#include <numeric>

#include "oarlock/detail/graph/vertex_subset.hpp"

namespace oarlock::graph {

using detail::Bits;
using detail::Runs;

/// The word whose bit i says whether `first + i` is below `end` and satisfies `holds`.
template <class Holds>
std::uint64_t bits_where(std::uint64_t first, std::uint64_t end, const Holds& holds) {
  std::uint64_t word = 0;
  const auto add = [&](unsigned bit) { word |= std::uint64_t{holds(first + bit)} << bit; };
  if (end - first >= 64) {
#pragma GCC unroll 64
    for (unsigned bit = 0; bit < 64; ++bit) {
      add(bit);
    }
  } else {
    for (unsigned bit = 0; bit < end - first; ++bit) {
      add(bit);
    }
  }
  return word;
}

/// Lists the vertices of [begin, end) whose bits are set in `word_at(first)`, which covers 64 of
/// them, and returns their number.
template <class WordAt>
std::size_t list_bits(std::uint64_t begin, std::uint64_t end, std::uint64_t* list,
                      const WordAt& word_at) {
  std::uint64_t* next = list;
  for (std::uint64_t first = begin; first < end; first += 64) {
    const std::uint64_t word = word_at(first);
    if (word == ~std::uint64_t{0}) {
      std::iota(next, next + 64, first);
      next += 64;
    } else {
      detail::for_each_bit(word, first, [&](std::uint64_t vertex) { *next++ = vertex; });
    }
  }
  return static_cast<std::size_t>(next - list);
}

}  // namespace oarlock::graph
