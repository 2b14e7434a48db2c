// Numbers any set of ids in their sorted order, however much larger than memory it is.
//
// Each shard codes its ids through a table of its own and spools the coded edges. A full table
// becomes a sorted run and starts afresh, so an id may have many codes. Merging the runs gives the
// vertices in order, and the vertex of each code. Sorted by code, those form one array, and a chain
// of edges needs only the slice for its own table. Nothing on disk is ever read at random.
//
// On ranks, each merges the runs of all in one range of ids, and sends each code's vertex back.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "graph/import/ids/numbering.hpp"
#include "graph/import/ids/text_table.hpp"

namespace oarlock::graph {

class Dictionary final : public Numbering {
 public:
  explicit Dictionary(const ImportResources& space)
      : space_(space), edges_(space), shards_(space.plan.shards) {}

  /// Takes at most EdgeBlock::most_ids. Different shards may add at once.
  void add(unsigned shard, std::span<const std::string_view> ids, std::span<const double> weights,
           bool has_edges);

  /// Collective. Ends the adding, and calls `visit` with each distinct id of this rank's range, in
  /// order of their bytes.
  void number_vertices(FunctionRef<void(std::string_view)> visit);

  /// The edges, as codes for translate().
  const EdgeSpool& edges() const { return edges_; }

  std::uint64_t vertices() const override { return vertices_; }
  std::uint64_t memory_bytes() const override;
  void translate(unsigned shard, const EdgeBlock& batch) override;

 private:
  struct alignas(64) Shard {
    std::optional<TextTable> table;
    std::size_t longest_id_bytes = 0;
    /// The vertices of the codes from `slice_start`.
    Buffer<std::uint64_t> slice;
    std::optional<std::uint64_t> slice_start;
  };

  void empty_table(unsigned shard);

  const ImportResources& space_;
  EdgeSpool edges_;
  std::vector<Shard> shards_;
  std::mutex mutex_;
  std::vector<store::Extent> runs_;
  std::uint64_t codes_ = 0;
  std::uint64_t largest_table_ = 0;
  std::uint64_t vertices_ = 0;
  store::Extent vertex_of_code_;
};

}  // namespace oarlock::graph
