// Translates between vertex numbers and the ids that the user wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"
#include "store/line_cache.hpp"

namespace oarlock::graph {

/// The ids of some vertices, end to end.
struct IdTexts {
  std::string text;
  /// Where each starts, and where the last ends.
  std::vector<std::size_t> bounds;

  std::size_t size() const { return bounds.size() - 1; }
  std::string_view operator[](std::size_t index) const {
    return std::string_view(text).substr(bounds[index], bounds[index + 1] - bounds[index]);
  }
};

/// Reads the ids through a cache of its own. Thread-safe.
class VertexIds {
 public:
  VertexIds(const Graph& graph, std::uint64_t memory_bytes, unsigned threads);

  std::optional<std::uint64_t> find(std::string_view id) const;
  std::string id_of(std::uint64_t vertex) const;

  /// Looks up as many of `vertices` as fit in about 128 KiB of text, and at least the first two.
  void look_up(std::span<const std::uint64_t> vertices, IdTexts& into) const;

  std::uint64_t bytes_read() const;

 private:
  std::int64_t integer_of(std::uint64_t vertex) const;
  void look_up_integers(std::span<const std::uint64_t> vertices, IdTexts& into) const;
  void look_up_texts(std::span<const std::uint64_t> vertices, IdTexts& into) const;

  const Graph& graph_;
  /// The integers, or the offsets into the text.
  std::optional<store::CachedFile> index_;
  std::optional<store::CachedFile> text_;
};

}  // namespace oarlock::graph
