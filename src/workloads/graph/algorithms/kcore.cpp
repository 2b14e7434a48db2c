// Core numbers by peeling (Batagelj and Zaversnik, 2003), ignoring direction and loops.
//
// Level k removes the vertices that have at most k edges left, until there are none. A vertex is
// looked at once in each level up to its core number, so the work is linear in the edges.
#include <oarlock/graph.hpp>

#include <numeric>

namespace oarlock::graph {
namespace {

/// The same without atomics, or a step for each few vertices. Returns the last level.
std::uint32_t peel_on_one_thread(const Csr& csr, std::span<std::uint32_t> cores) {
  auto* const left = static_cast<std::uint32_t*>(csr.work_memory.get());
  std::uint32_t* const removed = left + cores.size();
  std::uint32_t* left_end = left + cores.size();
  std::iota(left, left_end, 0);
  std::uint32_t highest = 0;
  for (std::uint32_t level = 1; left_end != left;) {
    std::uint32_t* removed_end = removed;
    std::uint32_t least = std::numeric_limits<std::uint32_t>::max();
    for (const std::uint32_t vertex : std::span(left, std::exchange(left_end, left))) {
      const std::uint32_t edges = cores[vertex];
      if (edges > level) *left_end++ = vertex;
      if (edges == level) *removed_end++ = vertex;
      least = std::min(least, edges - level);
    }
    for (const std::uint32_t* next = removed; next != removed_end; ++next) {
      for (const std::uint32_t target : csr.neighbours(*next)) {
        const std::uint32_t edges = cores[target];
        cores[target] = edges - (edges > level ? 1 : 0);
        if (edges == level + 1) *removed_end++ = target;
      }
    }
    if (removed_end != removed) highest = level;
    level += std::max(least, 1U);
  }
  return highest;
}

AlgorithmResult find_cores(Graph& graph, const Arguments&) {
  const UndirectedView view(graph);
  // The edges that a vertex has left, which stop falling at its core number.
  auto cores =
      weighted_degrees<std::uint32_t>(graph, Direction::out, Weights::ignored, Loops::ignored);
  graph.start_progress("kcore, step");
  if (is_small_or_thin(graph)) {
    if (const auto csr = csr_in_memory(graph, Direction::out, 8 * graph.vertices())) {
      const std::uint64_t highest = peel_on_one_thread(*csr, {&cores[Vertex(0)], graph.vertices()});
      return {std::move(cores), {{"max_core", highest}}};
    }
  }
  std::uint32_t level = 0;
  const auto is_left = [&](Vertex v) { return cores[v] > level; };
  Frontier left = vertex_filter(graph.all(), is_left);
  for (; !left.empty(); left = vertex_filter(left, is_left)) {
    level = vertex_reduce(left, [&](Vertex v) { return cores[v]; }, Min());
    Frontier removed = vertex_filter(left, [&](Vertex v) { return cores[v] == level; });
    while (!removed.empty()) {
      removed = count_down(removed, cores, level);
    }
  }
  return {std::move(cores), {{"max_core", std::uint64_t{level}}}};
}

Footprint kcore_footprint(const Arguments&, bool) {
  return {.value_bytes = 4, .frontiers = 3, .is_undirected = true, .is_narrow = true};
}

}  // namespace

Algorithm describe_kcore() {
  return {.name = "kcore",
          .summary = "Find each vertex's core number",
          .example = "friends.csv --output cores.tsv",
          .value_name = "core",
          .footprint = kcore_footprint,
          .compute = find_cores};
}

}  // namespace oarlock::graph
