// Writes one direction's sorted lists as pages and their index.
#pragma once

#include <string>
#include <vector>

#include "graph/import/workspace.hpp"
#include "graph/storage/pages/page_encoder.hpp"
#include "store/array_writer.hpp"

namespace oarlock::graph {

/// The lists arrive in pieces whose ends depend on the budget. So they are first spilled, and cut
/// into batches that do not, which are then encoded in parallel.
template <class V>
class PageWriter {
 public:
  PageWriter(const ImportResources& space, std::uint64_t vertices, std::uint64_t most_arcs);

  /// For a vertex above all earlier ones. Its arcs start at `first_arc` of all.
  void start_list(std::uint64_t vertex, std::uint64_t first_arc);
  void append(std::span<const V> targets);

  /// Collective. Adds this rank's segments of `prefix`_pages and `prefix`_index, with
  /// `memory_bytes` to work in.
  void finish(store::ArraySink& dataset, const std::string& prefix, std::uint64_t memory_bytes);

  std::uint64_t largest_degree() const { return largest_degree_; }
  std::uint64_t hubs() const { return hubs_; }
  /// By the number of bits in their length.
  const std::array<std::uint64_t, 64>& lists_by_length() const { return lists_by_length_; }

 private:
  struct Batch {
    std::uint64_t first_list;
    std::uint64_t first_arc;
  };

  void end_list(std::uint64_t end_arc);
  void spill_lists();
  EncodedPages encode(std::size_t batch);

  const ImportResources& space_;
  std::uint64_t vertices_;
  store::Extent targets_;
  store::Extent lists_;
  std::uint64_t arcs_ = 0;
  std::uint64_t spilled_lists_ = 0;
  std::vector<ListStart> pending_;
  std::uint64_t open_first_arc_ = 0;
  std::vector<Batch> batches_{{0, 0}};
  std::uint64_t largest_degree_ = 0;
  std::uint64_t hubs_ = 0;
  std::array<std::uint64_t, 64> lists_by_length_{};
};

extern template class PageWriter<std::uint32_t>;
extern template class PageWriter<std::uint64_t>;

}  // namespace oarlock::graph
