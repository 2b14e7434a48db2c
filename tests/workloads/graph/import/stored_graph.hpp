// Reads a graph dataset back into plain vectors, for tests of what was written.
#pragma once

#include <string>
#include <vector>

#include "graph/storage/graph_info.hpp"
#include "store/array_file.hpp"
#include "store/dataset.hpp"

namespace oarlock::test {

/// The arcs of one direction.
struct Rows {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> targets;
  std::vector<double> weights;
  std::vector<double> sums;

  bool operator==(const Rows&) const = default;
};

class StoredGraph {
 public:
  explicit StoredGraph(const std::filesystem::path& path)
      : dataset_(path, graph::dataset_kind, graph::dataset_version),
        info_(graph::GraphInfo::from_json(dataset_.attributes())) {}

  const graph::GraphInfo& info() const { return info_; }

  /// NumPy's name for the type of an array, or "" if there is no such array.
  std::string type_of(const std::string& name) const {
    return dataset_.has_array(name) ? dataset_.array(name)->header().type : "";
  }

  /// `direction` is "out" or "in".
  Rows rows(const std::string& direction) const {
    const std::string targets = direction + "_targets";
    return {read<std::uint64_t>(direction + "_offsets"),
            type_of(targets) == "u4" ? read<std::uint32_t, std::uint64_t>(targets)
                                     : read<std::uint64_t>(targets),
            read_reals(direction + "_weights"), read_reals(direction + "_sums")};
  }

  std::vector<std::uint64_t> leads() const {
    return type_of("out_leads") == "u4" ? read<std::uint32_t, std::uint64_t>("out_leads")
                                        : read<std::uint64_t>("out_leads");
  }

  /// As the user would write them.
  std::vector<std::string> ids() const {
    std::vector<std::string> ids;
    const auto integers = read<std::int64_t>("ids");
    const auto offsets = read<std::uint64_t>("id_offsets");
    const auto text = read<char>("id_text");
    for (std::uint64_t vertex = 0; vertex < info_.vertices; ++vertex) {
      if (info_.ids == graph::IdKind::text) {
        ids.emplace_back(text.data() + offsets.at(vertex), text.data() + offsets.at(vertex + 1));
      } else if (info_.ids == graph::IdKind::integer) {
        ids.push_back(std::to_string(integers.at(vertex)));
      } else {
        ids.push_back(std::to_string(info_.first_id + static_cast<std::int64_t>(vertex)));
      }
    }
    return ids;
  }

 private:
  /// Empty if there is no such array.
  template <class Stored, class Wanted = Stored>
  std::vector<Wanted> read(const std::string& name) const {
    if (!dataset_.has_array(name)) return {};
    const auto array = dataset_.array(name);
    std::vector<Stored> values(array->header().elements);
    array->file().read_at(array->offset_of(0), std::as_writable_bytes(std::span(values)));
    return {values.begin(), values.end()};
  }

  std::vector<double> read_reals(const std::string& name) const {
    return type_of(name) == "f4" ? read<float, double>(name) : read<double>(name);
  }

  store::Dataset dataset_;
  graph::GraphInfo info_;
};

}  // namespace oarlock::test
