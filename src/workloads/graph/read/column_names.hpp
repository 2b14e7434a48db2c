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

/// Whether `field` is one word that says which end of an edge a column is: `source`, `dst`.
bool is_end_name(std::string_view field);

/// Whether `field` is `weight`, or another name that leaves no doubt.
bool is_weight_name(std::string_view field);

/// The column called `name`, in that letter case if there is one, and otherwise in any.
std::optional<std::size_t> find_column(std::span<const std::string> header, std::string_view name);

}  // namespace oarlock::graph
