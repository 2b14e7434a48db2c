// Tells the names that people give to a graph's columns from the ids in them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oarlock::graph {

struct EndColumns {
  std::size_t from = 0;
  std::size_t to = 1;
};

/// The columns with a pair of names such as `source` and `target`, or `FromNodeId` and `ToNodeId`.
std::optional<EndColumns> find_named_ends(std::span<const std::string> fields);

/// Whether `field` is made of words that columns of ids have: `node1`, `user_id`, `package`.
bool is_id_name(std::string_view field);

/// Whether `field` heads a list of vertices, and is unlike an id such as `node1`.
bool is_vertex_list_name(std::string_view field);

/// Whether `field` is empty, or a name for row numbers: `Unnamed: 0`, `#`.
bool is_index_name(std::string_view field);

/// Whether `field` could name a row's own key or label: `id`, `index`, `~label`, `name`.
bool is_key_name(std::string_view field);

/// Whether `field` may start a range as well as an edge: `from`, `valid_from`, but not `from_bank`.
bool is_range_name(std::string_view field);

/// Whether two names are a pair, such as `hero1` and `hero2`, `_c0` and `_c1`, or `u` and `v`.
bool are_twin_names(std::string_view first, std::string_view second);

/// Whether `field` is `weight`, or another name that leaves no doubt.
bool is_weight_name(std::string_view field);

}  // namespace oarlock::graph
