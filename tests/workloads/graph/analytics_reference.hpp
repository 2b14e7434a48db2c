// The definitions of triangles, cores, components, labels and centrality, as slow serial loops.
#pragma once

#include <algorithm>
#include <numeric>
#include <set>

#include "reference.hpp"

namespace oarlock::test {

using NeighbourLists = std::vector<std::map<std::size_t, double>>;

inline NeighbourLists without_loops(NeighbourLists lists) {
  for (std::size_t vertex = 0; vertex < lists.size(); ++vertex) {
    lists[vertex].erase(vertex);
  }
  return lists;
}

/// For each vertex, the `arcs` that lead from one of its neighbours to another.
inline std::vector<double> arcs_among_neighbours(const PlainGraph& graph,
                                                 const NeighbourLists& arcs) {
  const NeighbourLists around = without_loops(graph.neighbours(true));
  std::vector<double> counts(graph.vertices);
  for (std::size_t from = 0; from < graph.vertices; ++from) {
    for (const auto& [to, weight] : arcs[from]) {
      const auto [few, many] =
          around[from].size() < around[to].size() ? std::pair(from, to) : std::pair(to, from);
      for (const auto& [third, unused] : around[few]) {
        counts[third] += from != to && around[many].contains(third) ? 1 : 0;
      }
    }
  }
  return counts;
}

inline std::vector<double> core_numbers(const PlainGraph& graph) {
  NeighbourLists left = without_loops(graph.neighbours(true));
  std::set<std::pair<std::size_t, std::size_t>> by_degree;
  for (std::size_t vertex = 0; vertex < graph.vertices; ++vertex) {
    by_degree.emplace(left[vertex].size(), vertex);
  }
  std::vector<double> cores(graph.vertices);
  for (std::size_t core = 0; !by_degree.empty();) {
    const auto [degree, vertex] = by_degree.extract(by_degree.begin()).value();
    cores[vertex] = static_cast<double>(core = std::max(core, degree));
    for (const auto& [other, weight] : left[vertex]) {
      by_degree.erase({left[other].size(), other});
      left[other].erase(vertex);
      by_degree.emplace(left[other].size(), other);
    }
  }
  return cores;
}

/// Kosaraju's algorithm.
inline std::vector<double> lowest_in_strong_component(const PlainGraph& graph) {
  const NeighbourLists out = graph.neighbours(!graph.directed);
  std::vector<std::vector<std::size_t>> in(graph.vertices);
  std::vector<std::size_t> finished;
  std::vector<bool> is_seen(graph.vertices);
  std::vector<std::pair<std::size_t, bool>> stack;
  for (std::size_t start = 0; start < graph.vertices; ++start) {
    for (stack = {{start, false}}; !stack.empty();) {
      const auto [vertex, is_leaving] = stack.back();
      stack.pop_back();
      if (is_leaving) finished.push_back(vertex);
      if (is_seen[vertex]) continue;
      is_seen[vertex] = true;
      stack.emplace_back(vertex, true);
      for (const auto& [next, weight] : out[vertex]) {
        in[next].push_back(vertex);
        stack.emplace_back(next, false);
      }
    }
  }
  std::vector<double> labels(graph.vertices);
  for (; !finished.empty(); finished.pop_back()) {
    if (!is_seen[finished.back()]) continue;
    std::vector<std::size_t> members{finished.back()};
    is_seen[members[0]] = false;
    for (std::size_t at = 0; at < members.size(); ++at) {
      for (const std::size_t next : in[members[at]]) {
        if (is_seen[next]) members.push_back(next);
        is_seen[next] = false;
      }
    }
    const std::size_t lowest = std::ranges::min(members);
    for (const std::size_t member : members) {
      labels[member] = static_cast<double>(lowest);
    }
  }
  return labels;
}

inline std::vector<double> propagated_labels(const PlainGraph& graph, unsigned iterations) {
  const NeighbourLists out = graph.neighbours(!graph.directed);
  std::vector<double> labels(graph.vertices);
  std::iota(labels.begin(), labels.end(), 0);
  for (; iterations > 0; --iterations) {
    std::vector<std::map<double, int>> votes(graph.vertices);
    for (std::size_t from = 0; from < graph.vertices; ++from) {
      for (const auto& [to, weight] : out[from]) {
        ++votes[from][labels[to]];
        if (graph.directed) ++votes[to][labels[from]];
      }
    }
    for (std::size_t vertex = 0; vertex < graph.vertices; ++vertex) {
      if (votes[vertex].empty()) continue;
      labels[vertex] = std::ranges::max_element(votes[vertex], {}, [](auto& vote) {
                         return vote.second;
                       })->first;
    }
  }
  return labels;
}

/// Brandes's dependencies on one source, not halved.
inline std::vector<double> dependencies(const PlainGraph& graph, std::size_t source) {
  const NeighbourLists out = graph.neighbours(!graph.directed);
  const std::vector<double> depths = distances(graph, source, false);
  std::vector<std::size_t> order(graph.vertices);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t vertex) { return depths[vertex] == INFINITY; });
  std::ranges::sort(order, {}, [&](std::size_t vertex) { return depths[vertex]; });
  std::vector<long double> paths(graph.vertices);
  paths[source] = 1;
  for (const std::size_t from : order) {
    for (const auto& [to, weight] : out[from]) {
      if (depths[to] == depths[from] + 1) paths[to] += paths[from];
    }
  }
  std::vector<double> result(graph.vertices);
  for (; order.size() > 1; order.pop_back()) {
    const std::size_t from = order.back();
    for (const auto& [to, weight] : out[from]) {
      if (depths[to] == depths[from] + 1)
        result[from] += static_cast<double>(paths[from] / paths[to]) * (1 + result[to]);
    }
  }
  return result;
}

inline double modularity(const PlainGraph& graph, const std::vector<double>& labels) {
  std::map<double, double> totals;
  double all = 0;
  double inside = 0;
  for (const auto& [from, to, weight] : graph.edges) {
    totals[labels[from]] += weight;
    totals[labels[to]] += weight;
    all += 2 * weight;
    inside += labels[from] == labels[to] ? 2 * weight : 0;
  }
  for (const auto& [label, total] : totals) {
    inside -= total * total / all;
  }
  return all == 0 ? 0 : inside / all;
}

}  // namespace oarlock::test
