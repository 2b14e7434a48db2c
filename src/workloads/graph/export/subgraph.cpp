// Keeps two bits for each vertex of the whole graph.
#include "graph/export/subgraph.hpp"

#include "graph/read/vertex_list.hpp"

namespace oarlock::graph {

Subgraph::Subgraph(const std::string& input, std::uint64_t all_vertices, const VertexIds& ids,
                   const ImportResources& space)
    : words_(bytes_for(all_vertices) / sizeof(std::uint64_t)),
      chosen_{words_.data()},
      joined_{words_.data() + words_.size() / 2} {
  formats::ReadJob context{.memory_bytes = std::min(space.plan.read_bytes, 16 * mebibyte),
                           .console = space.console};
  read_vertex_list(input, ids, space.spill.folder().value_or(""), context,
                   [&](std::span<const std::uint64_t> places) {
                     for (const std::uint64_t place : places) {
                       vertices_ += chosen_.claim(ids.number_at(place)) ? 1 : 0;
                     }
                   });
}

void Subgraph::visit_isolated(FunctionRef<void(Range)> visit) const {
  for (std::size_t word = 0; word < words_.size() / 2; ++word) {
    detail::for_each_bit(chosen_.words[word] & ~joined_.words[word], word * 64,
                         [&](std::uint64_t vertex) { visit({vertex, vertex + 1}); });
  }
}

}  // namespace oarlock::graph
