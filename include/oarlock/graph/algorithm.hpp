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
#include "oarlock/graph/labels.hpp"
#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

struct AlgorithmOption {
  /// `vertices` may be repeated. A `vertex_file` lists more for the option named `source`.
  enum class Kind { flag, count, real, choice, vertex, vertices, vertex_file };

  /// Its flag, without the dashes.
  std::string name;
  Kind kind = Kind::flag;
  std::string help;
  /// Of a count.
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  /// A count or a real number is at least this, and a real number is below the next.
  double least = 0;
  double below = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices;
  /// The options that cannot be given with it.
  std::vector<std::string> excludes;
};

/// The options `source` and `sources`, for an algorithm that calls Arguments::sources().
std::vector<AlgorithmOption> source_options(const std::string& help,
                                            const std::vector<AlgorithmOption>& others);

/// Distinct vertices in the order of their ids, on every rank, and inside the budget.
using VertexList = std::shared_ptr<const std::vector<Vertex>>;

/// Collective: the vertices whose places are true.
VertexList list_vertices(const Graph& graph, const std::vector<bool>& places);

/// The options that were given, by name, as the command line spells them. A flag's text is empty,
/// and the ids of a repeated option have line breaks between them.
struct Arguments : std::map<std::string, std::string> {
  using std::map<std::string, std::string>::map;

  /// Throws InputError if it is no whole number.
  std::optional<std::uint64_t> number(const std::string& name) const;
  /// Throws InputError if it is no finite number.
  std::optional<double> real(const std::string& name) const;
  std::vector<std::string_view> list(const std::string& name) const;
  bool has_sources() const { return listed || contains("source") || contains("sources"); }
  /// By default it is the vertex with the lowest id. Throws InputError if there is none.
  VertexList sources(const Graph& graph) const;

  /// If set, it takes the place of `source` and `sources`.
  VertexList listed;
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
  /// Of one vertex, in all ReplicatedArrays.
  unsigned replicated_bytes = 0;
  /// For each edge of the vertex that has most.
  unsigned longest_list_bytes = 0;
  /// Whatever the graph's size.
  std::uint64_t fixed_bytes = 0;
  /// It makes an UndirectedView.
  bool is_undirected = false;
  /// It holds vertices or labels in 32 bits, and so takes fewer than 2^32 - 1 vertices.
  bool is_narrow = false;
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
  using Figure = std::variant<std::uint64_t, double, std::string, std::vector<std::string>>;

  /// Of a DisjointSets, the lowest id in each vertex's set.
  std::variant<Depths, DisjointSets, Labels, VertexArray<std::uint32_t>, VertexArray<std::uint64_t>,
               VertexArray<float>, VertexArray<double>>
      values;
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
  AlgorithmResult run(Graph& graph, const Arguments& given = {}) const;
};

/// In the order of their names.
std::span<const Algorithm> algorithms();

/// Throws InputError if there is none of that name.
const Algorithm& find_algorithm(std::string_view name);

}  // namespace oarlock
