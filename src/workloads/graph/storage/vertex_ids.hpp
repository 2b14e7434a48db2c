// Translates between vertex numbers and the ids that the user wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/columns.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "store/line_cache.hpp"

namespace oarlock::graph {

/// Reads the ids through a cache of its own. Thread-safe.
class VertexIds {
 public:
  VertexIds(const GraphDataset& graph, std::uint64_t memory_bytes, unsigned threads);

  std::optional<std::uint64_t> find(std::string_view id) const;
  std::string id_of(std::uint64_t vertex) const;

  /// Integer or text.
  formats::Kind kind() const { return text_ ? formats::Kind::text : formats::Kind::integer; }

  /// Replaces `into` by the ids of the first `vertices`: up to 8,192, or about 128 KiB of text.
  void look_up(std::span<const std::uint64_t> vertices, formats::Column& into) const;

  std::uint64_t bytes_read() const;

 private:
  std::int64_t integer_of(std::uint64_t vertex) const;
  void look_up_integers(std::span<const std::uint64_t> vertices, formats::Column& into) const;
  void look_up_texts(std::span<const std::uint64_t> vertices, formats::Column& into) const;

  const GraphDataset& graph_;
  /// The integers, or the offsets into the text.
  std::optional<store::CachedFile> index_;
  std::optional<store::CachedFile> text_;
};

}  // namespace oarlock::graph
