// The vertices that a user has chosen for an export, and which of them have an edge to another.
#pragma once

#include "graph/import/workspace.hpp"
#include "graph/storage/vertex_ids.hpp"
#include "oarlock/detail/graph/vertex_subset.hpp"

namespace oarlock::graph {

class Subgraph {
 public:
  /// Reads the list in `input`. Throws InputError for an id that is no vertex.
  Subgraph(const std::string& input, std::uint64_t all_vertices, const VertexIds& ids,
           const ImportResources& space);

  static std::uint64_t bytes_for(std::uint64_t all_vertices) {
    return 2 * detail::Bits::words_for(all_vertices) * sizeof(std::uint64_t);
  }

  std::uint64_t vertices() const { return vertices_; }

  /// Whether it has both ends, which then are not isolated. Thread-safe.
  bool take_edge(std::uint64_t source, std::uint64_t target) const {
    if (!chosen_.test(source) || !chosen_.test(target)) return false;
    joined_.claim(source);
    joined_.claim(target);
    return true;
  }

  /// Once every edge has been offered.
  void visit_isolated(FunctionRef<void(Range)> visit) const;

 private:
  Buffer<std::uint64_t> words_;
  detail::Bits chosen_;
  detail::Bits joined_;
  std::uint64_t vertices_ = 0;
};

}  // namespace oarlock::graph
