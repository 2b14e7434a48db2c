// The registry of Oarlock's own algorithms. The command line is made from it, and a program can run
// any of them: `find_algorithm("pagerank").run(graph, {{"iterations", "20"}})`.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "oarlock/graph/disjoint_sets.hpp"
#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

struct AlgorithmOption {
  enum class Kind { flag, count, vertex };

  /// Its flag, without the dashes.
  std::string name;
  Kind kind = Kind::flag;
  std::string help;
  /// Of a count.
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
};

/// The options that were given, by name, as the command line spells them. A flag's text is empty.
struct Arguments : std::map<std::string, std::string> {
  using std::map<std::string, std::string>::map;

  /// Throws InputError if it is no whole number.
  std::optional<std::uint64_t> number(const std::string& name) const;
  /// By default the vertex with the lowest id. Throws InputError if there is none.
  Vertex vertex(const std::string& name, const Graph& graph) const;
};

/// What an algorithm keeps at once, so that too small a budget is refused before any work.
struct Footprint {
  enum class Reads { out_edges, in_edges, both };

  /// Of one vertex, in all VertexArrays.
  unsigned value_bytes = 0;
  /// edge_map() holds one of its own.
  unsigned frontiers = 0;
  unsigned degrees = 0;
  unsigned vertex_sets = 0;
  unsigned buckets = 0;
  unsigned disjoint_sets = 0;
  /// Ranks get equal numbers of these edges. An edge_map() with a VertexSet reads both, and
  /// gather() the in-edges, for which a rank among others keeps a total of 8 bytes a vertex.
  Reads reads = Reads::both;
  /// Unless they are ignored, the graph must have weights, and none may be negative.
  Weights weights = Weights::ignored;
};

/// Numbers of edges, which are written as real numbers, with infinity for `unreached`.
struct Depths {
  static constexpr std::uint32_t unreached = std::numeric_limits<std::uint32_t>::max();

  VertexArray<std::uint32_t> values;
};

struct AlgorithmResult {
  using Figure = std::variant<std::uint64_t, std::string>;

  /// Of a DisjointSets, the lowest id in each vertex's set.
  std::variant<Depths, DisjointSets, VertexArray<float>, VertexArray<double>> values;
  /// Keys of the summary, in their order.
  std::vector<std::pair<std::string, Figure>> figures;
};

struct Algorithm {
  std::string name;
  std::string summary;
  /// The arguments of a command, for --help.
  std::string example;
  std::vector<AlgorithmOption> options;
  /// The header of the values' column.
  std::string value_name;
  /// Whether the summary lists the ten vertices of highest value.
  bool shows_top = false;
  /// Whether each value names a vertex, and is given to users as its id.
  bool values_are_ids = false;

  Footprint (*footprint)(const Arguments&, bool is_weighted) = nullptr;
  /// Collective: the values, and the figures that only it knows.
  AlgorithmResult (*compute)(Graph&, const Arguments&) = nullptr;
  /// Collective, if set: checks the values, from the CPU or a GPU, and adds the other figures.
  void (*summarise)(Graph&, const Arguments&, AlgorithmResult&) = nullptr;

  /// Collective. Throws InputError for arguments or weights that do not suit it.
  AlgorithmResult run(Graph& graph, const Arguments& arguments = {}) const;
};

/// In the order of their names.
std::span<const Algorithm> algorithms();

/// Throws InputError if there is none of that name.
const Algorithm& find_algorithm(std::string_view name);

}  // namespace oarlock
