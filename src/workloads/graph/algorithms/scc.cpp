// Strongly connected components, in the steps of Slota, Rajamanickam and Madduri (IPDPS 2014).
//
// A search in each direction from a hub finds what is mostly the largest. If the edges are in one
// rank's memory, a depth-first search finds the others (Pearce, 2016). Otherwise they are found by
// colouring, with random priorities (Blelloch, Gu, Shun and Sun, 2016): each round cuts a chain of
// components at random places, so that a chain of n takes about log n rounds.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

/// Of the component of each vertex: the number of a member.
using Roots = VertexArray<std::uint32_t>;
constexpr std::uint32_t no_root = std::numeric_limits<std::uint32_t>::max();

VertexSet reach(Graph& graph, Vertex start, Direction direction) {
  VertexSet visited(graph);
  Frontier frontier(graph, start);
  for (visited.insert(frontier); !frontier.empty();) {
    frontier = edge_map(frontier, visited, direction);
  }
  return visited;
}

void find_component_of_hub(Graph& graph, Roots& roots) {
  std::uint64_t best = 0;
  {
    const Degrees out(graph, Direction::out);
    const Degrees in(graph, Direction::in);
    const auto score = [&](Vertex v) {
      return std::min(out[v], in[v]) << 32U | static_cast<std::uint32_t>(v);
    };
    best = vertex_reduce(graph.all(), score, Max());
  }
  const auto hub = static_cast<std::uint32_t>(best);
  const VertexSet after = reach(graph, Vertex(hub), Direction::out);
  const VertexSet before = reach(graph, Vertex(hub), Direction::in);
  vertex_map(graph.all(),
             [&](Vertex v) { roots[v] = after.contains(v) && before.contains(v) ? hub : no_root; });
}

/// A vertex on the path of a depth-first search.
struct Visit {
  std::uint32_t vertex;
  std::uint32_t next_edge;
  std::uint32_t index;
};

/// The path, and for each vertex its lowest index and a place on the stack of open vertices.
constexpr std::uint64_t search_bytes = sizeof(Visit) + 2 * sizeof(std::uint32_t);

void search_depth_first(const Csr& csr, std::span<std::uint32_t> roots) {
  auto* const lowest = static_cast<std::uint32_t*>(csr.work_memory.get());
  std::uint32_t* open = lowest + roots.size();
  auto* const path = reinterpret_cast<Visit*>(open + roots.size());
  std::size_t depth = 0;
  std::uint32_t visited = 0;
  // A vertex that is not yet visited has the index 0, and one that is done has the highest.
  std::ranges::transform(roots, lowest,
                         [](std::uint32_t root) { return root == no_root ? 0 : no_root; });
  const auto enter = [&](std::uint32_t vertex) {
    path[depth++] = {vertex, 0, lowest[vertex] = ++visited};
    *open++ = vertex;
  };
  for (std::uint32_t start = 0; start < roots.size(); ++start) {
    if (lowest[start] == 0) enter(start);
    while (depth > 0) {
      Visit& visit = path[depth - 1];
      const std::span<const std::uint32_t> targets = csr.neighbours(visit.vertex);
      std::uint32_t low = lowest[visit.vertex];
      std::uint32_t edge = visit.next_edge;
      for (; edge < targets.size() && lowest[targets[edge]] != 0; ++edge) {
        low = std::min(low, lowest[targets[edge]]);
      }
      lowest[visit.vertex] = low;
      visit.next_edge = edge;
      if (edge < targets.size()) {
        enter(targets[edge]);
        continue;
      }
      --depth;
      while (low == visit.index && roots[visit.vertex] == no_root) {
        roots[*--open] = visit.vertex;
        lowest[*open] = no_root;
      }
    }
  }
}

/// A bijection that looks random, and its inverse.
std::uint32_t priority_of(Vertex vertex) {
  const std::uint32_t mixed = static_cast<std::uint32_t>(vertex) * 0x7feb352dU;
  return (mixed ^ mixed >> 16U) * 0x846ca68bU;
}

std::uint32_t vertex_with(std::uint32_t priority) {
  const std::uint32_t mixed = priority * 0x43021123U;
  return (mixed ^ mixed >> 16U) * 0x1d69e2a5U;
}

/// A vertex's colour is the least priority that reaches it from within its old colour. Those that
/// reach that vertex in turn are its component, and no other component has two colours.
void colour(Graph& graph, Roots& roots) {
  // The old colour, above a value that spreads within it. A vertex that is done has the value 0.
  VertexArray<std::uint64_t> states(graph);
  const auto value_of = [&](Vertex v) { return static_cast<std::uint32_t>(states[v]); };
  const auto spread = [&](Frontier frontier, Direction direction) {
    while (!frontier.empty()) {
      frontier =
          edge_update(frontier, states, direction, [](std::uint64_t held, std::uint64_t sent) {
            return held >> 32U == sent >> 32U ? std::min(held, sent) : held;
          });
    }
  };
  const auto is_open = [&](Vertex v) { return roots[v] == no_root; };
  for (Frontier open = vertex_filter(graph.all(), is_open); !open.empty();
       open = vertex_filter(open, is_open)) {
    vertex_map(open, [&](Vertex v) { states[v] = states[v] >> 32U << 32U | priority_of(v); });
    spread(vertex_filter(open, is_open), Direction::out);
    vertex_map(open, [&](Vertex v) {
      states[v] = states[v] << 32U | (value_of(v) == priority_of(v) ? 0 : 1);
    });
    spread(vertex_filter(open, [&](Vertex v) { return value_of(v) == 0; }), Direction::in);
    vertex_map(open, [&](Vertex v) {
      if (value_of(v) == 0) roots[v] = vertex_with(static_cast<std::uint32_t>(states[v] >> 32U));
    });
  }
}

AlgorithmResult label_strong_components(Graph& graph, const Arguments&) {
  if (!graph.is_directed()) return find_algorithm("cc").run(graph);
  Roots roots(graph, no_root);
  graph.start_progress("scc, step");
  const auto search_in_memory = [&] {
    const auto csr = csr_in_memory(graph, Direction::out, graph.vertices() * search_bytes);
    if (csr) search_depth_first(*csr, {&roots[Vertex(0)], graph.vertices()});
    return csr.has_value();
  };
  // One thread is through a small or thin graph before the two searches would be.
  const bool is_light = graph.edges() < std::max<std::uint64_t>(1 << 22, 3 * graph.vertices());
  if (graph.vertices() > 0 && !(is_light && search_in_memory())) {
    find_component_of_hub(graph, roots);
    if (!search_in_memory()) colour(graph, roots);
  }
  Groups groups = name_groups(graph, std::move(roots));
  return {std::move(groups.labels), {{"components", groups.count}, {"largest", groups.largest}}};
}

Footprint scc_footprint(const Arguments&, bool) {
  return {.value_bytes = 16, .frontiers = 3, .is_narrow = true};
}

}  // namespace

Algorithm describe_scc() {
  return {.name = "scc",
          .summary = "Find the strongly connected components",
          .example = "links.tsv --output components.tsv",
          .value_name = "component",
          .values_are_ids = true,
          .footprint = scc_footprint,
          .compute = label_strong_components};
}

}  // namespace oarlock::graph
