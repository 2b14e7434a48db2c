// A dataset of which each host has its own copy, without the arcs that only other hosts need.
#pragma once

#include <map>
#include <string>

#include "graph/import/ranks/file_ranges.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "oarlock/detail/graph/runs.hpp"

namespace oarlock::graph {

/// Its files are sparse. They have the arcs that the host's ranks have sorted, which are mostly
/// those that the engine will give them.
class HostCopy {
 public:
  explicit HostCopy(WriterGroups hosts) : hosts_(std::move(hosts)) {}

  /// Whether a host keeps only some of that array. It has all of the others.
  static bool is_divided(std::string_view array);

  /// Each rank has `written` that run of the array's file.
  void add(const std::string& array, const Partition& written) { written_.emplace(array, written); }

  /// Collective: brings this host the arcs of those vertices.
  void fetch_arcs(const GraphDataset& graph, const detail::Runs& vertices) const;

 private:
  WriterGroups hosts_;
  std::map<std::string, Partition> written_;
};

}  // namespace oarlock::graph
