// Strongly connected components, in the steps of Slota, Rajamanickam and Madduri (IPDPS 2014).
//
// A search in each direction from a hub finds what is mostly the largest. On one rank, a
// depth-first search finds the others (Pearce, 2016), unless it would jump about on storage. The
// rest are found by colouring, with random priorities (Blelloch, Gu, Shun and Sun, 2016): each
// round cuts a chain of components at random places, so that a chain of n takes about log n rounds.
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

/// Finds the components that have no root yet. `list_of` gives a vertex's neighbours, or nothing to
/// end the search early. It then returns false, and leaves the components that it has finished.
template <class ListOf>
bool search_depth_first(Graph& graph, Roots& all_roots, std::array<Roots, 3>& work,
                        const ListOf& list_of) {
  const auto span_of = [&](Roots& array) { return std::span(&array[Vertex(0)], graph.vertices()); };
  // Until a vertex is done, this holds its next edge.
  const std::span roots = span_of(all_roots);
  const std::span lowest = span_of(work[0]);
  // The path grows from the front, and the open vertices that have left it from the back.
  const std::span stack = span_of(work[1]);
  const std::span indices = span_of(work[2]);
  std::size_t depth = 0;
  std::size_t open = stack.size();
  std::uint32_t visited = 0;
  // A vertex that is not yet visited has the index 0, and one that is done has the highest.
  std::ranges::transform(roots, lowest.begin(),
                         [](std::uint32_t root) { return root == no_root ? 0 : no_root; });
  const auto enter = [&](std::uint32_t vertex) {
    indices[depth] = lowest[vertex] = ++visited;
    stack[depth++] = vertex;
    roots[vertex] = 0;
  };
  const auto finish = [&](std::uint32_t vertex, std::uint32_t root) {
    roots[vertex] = root;
    lowest[vertex] = no_root;
  };
  for (std::uint32_t start = 0; start < roots.size(); ++start) {
    if (lowest[start] == 0) enter(start);
    while (depth > 0) {
      const std::uint32_t vertex = stack[depth - 1];
      const std::optional<std::span<const std::uint32_t>> targets = list_of(vertex);
      if (!targets) {
        std::ranges::transform(roots, lowest, roots.begin(),
                               [](auto root, auto low) { return low == no_root ? root : no_root; });
        return false;
      }
      std::uint32_t low = lowest[vertex];
      std::uint32_t edge = roots[vertex];
      for (; edge < targets->size() && lowest[(*targets)[edge]] != 0; ++edge) {
        low = std::min(low, lowest[(*targets)[edge]]);
      }
      lowest[vertex] = low;
      roots[vertex] = edge;
      if (edge < targets->size()) {
        enter((*targets)[edge]);
      } else if (low < indices[--depth]) {
        stack[--open] = vertex;
      } else {
        for (; open < stack.size() && lowest[stack[open]] >= low; ++open) {
          finish(stack[open], vertex);
        }
        finish(vertex, vertex);
      }
    }
  }
  return true;
}

/// Returns false if there are other ranks, or if the edges are beyond memory and far-flung.
bool search_on_one_thread(Graph& graph, Roots& roots) {
  if (graph.ranks() > 1) return false;
  std::array work{Roots(graph), Roots(graph), Roots(graph)};
  if (const auto csr = csr_in_memory(graph, Direction::out, 0)) {
    return search_depth_first(graph, roots, work,
                              [&](std::uint32_t vertex) { return csr->neighbours(vertex); });
  }
  CsrWindows windows(graph, Direction::out);
  return search_depth_first(graph, roots, work,
                            [&](std::uint32_t vertex) { return windows.neighbours(vertex); });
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
  if (graph.vertices() > 0 && !(is_small_or_thin(graph) && search_on_one_thread(graph, roots))) {
    find_component_of_hub(graph, roots);
    if (!search_on_one_thread(graph, roots)) colour(graph, roots);
  }
  Groups groups = name_groups(graph, std::move(roots));
  return {std::move(groups.labels), {{"components", groups.count}, {"largest", groups.largest}}};
}

Footprint scc_footprint(const Arguments&, bool) {
  return {.value_bytes = 16, .frontiers = 3, .fixed_bytes = CsrWindows::bytes, .is_narrow = true};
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
