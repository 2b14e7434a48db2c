// What a graph dataset's manifest says about the graph.
//
// Vertices are numbered from 0 in the order of their ids: by value if they are integers, and
// byte by byte if they are text. The arrays, with V = u4 or u8 and W = f4 or f8, are:
//
//   out_offsets  u8[vertices + 1]   where each vertex's edges start
//   out_targets  V[arcs]            ascending and distinct for each vertex
//   out_leads    V[vertices][2]     each vertex's first targets, or itself where it lacks one
//   out_weights  W[arcs]            if weighted
//   out_sums     W[arcs]            under Duplicates::both, if any sum differs from its weight
//   in_offsets, in_targets, in_weights, in_sums   the same for the reversed edges, if directed
//   ids          i8[vertices]       for IdKind::integer
//   id_offsets   u8[vertices + 1], id_text u1[]   for IdKind::text
//
// An undirected edge is an arc from each end; a self-loop is one arc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace oarlock::graph {

inline constexpr const char* dataset_kind = "graph";
inline constexpr unsigned dataset_version = 1;
inline constexpr std::uint64_t leads_per_vertex = 2;

/// Vertex numbers are u4 up to this many vertices, which leaves the largest value free as a mark.
inline constexpr std::uint64_t most_narrow_vertices = 0xffff'fffe;

/// No import or recipe may have more vertices. Each takes 16 bytes or more of a rank's memory.
inline constexpr std::uint64_t most_graph_vertices = std::uint64_t{1} << 36;

/// All that an algorithm's least memory depends on. An import knows it before it sorts the edges.
struct GraphShape {
  std::uint64_t vertices = 0;
  /// The size of a vertex number.
  std::size_t vertex_bytes = 4;
  bool directed = true;
  bool weighted = false;
};

enum class IdKind {
  /// Vertex v has the id first_id + v.
  range,
  integer,
  text
};

/// What is kept of a repeated edge's weights.
enum class Duplicates {
  /// The least as its length, and the sum as its strength.
  both,
  min,
  /// This gives an unweighted source weights: how often each edge occurs.
  sum
};

std::string_view name_of(Duplicates duplicates);

struct GraphInfo {
  std::uint64_t vertices = 0;
  /// Distinct edges; an undirected one counts once.
  std::uint64_t edges = 0;
  std::uint64_t self_loops = 0;
  /// Repeats that were merged into an earlier edge.
  std::uint64_t merged_edges = 0;
  /// Release 0.1.0 did not record whether it kept the least weight or the sum.
  std::optional<Duplicates> duplicates;
  bool directed = true;
  bool weighted = false;
  IdKind ids = IdKind::range;
  std::int64_t first_id = 0;
  /// `FILE:LINE` of the source's first negative weight, or empty if the graph has none.
  std::string negative_weight_at;

  Json to_json() const;
  static GraphInfo from_json(const Json& json);
};

}  // namespace oarlock::graph
