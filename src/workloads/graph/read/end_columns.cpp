// Goes by the columns' names, and by their values where a name has two meanings.
#include "graph/read/end_columns.hpp"

#include <algorithm>

namespace oarlock::graph {
namespace {

/// `2020-01-31`, `31.01.2020`, `1/31/20` or `09:30`, whatever follows.
bool is_date_or_time(std::string_view field) {
  std::string shape(field.substr(0, 11));
  std::ranges::replace_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  const auto starts = [&](std::string_view start) { return shape.starts_with(start); };
  return starts("0000-00-00") || starts("0000/00/00") || starts("00.00.0000") ||
         starts("00-00-0000") || starts("00:00") || starts("0:00") ||
         (std::ranges::count(shape, '/') == 2 && shape.find_first_not_of("0/ ") >= 8 &&
          starts("0"));
}

/// Dates named `from` and `to` bound a period, so their names are left out.
std::optional<EndColumns> named_ends_without_dates(std::span<const std::string> names,
                                                   SampleRows body) {
  std::vector<std::string> kept(names.begin(), names.end());
  for (std::size_t column = 0; column < kept.size() && kept.size() > 3; ++column) {
    const auto is_date = [&](const SampleRow& row) { return is_date_or_time(row.field(column)); };
    if (2 * std::ranges::count_if(body, is_date) > std::ssize(body)) kept[column].clear();
  }
  return find_named_ends(kept);
}

bool describes_edge(std::string_view name) {
  return is_index_name(name) || is_key_name(name) || is_weight_name(name);
}

/// The first neighbours from `start` on with names such as `node1,node2` or `u,v`.
std::optional<EndColumns> find_twin_columns(std::span<const std::string> names, std::size_t start) {
  for (std::size_t column = start; column + 1 < names.size(); ++column) {
    const std::string& name = names[column];
    const bool may_be_ids = column == start || name.size() == 1 || is_id_name(name);
    if (may_be_ids && are_twin_names(name, names[column + 1])) return {{column, column + 1}};
  }
  return std::nullopt;
}

EndsGuess guess_by_position(std::span<const std::string> names, SampleRows body) {
  std::size_t from = 0;
  while (from + 2 < names.size() && (is_index_name(names[from]) || is_weight_name(names[from]))) {
    ++from;
  }
  if (from + 2 >= names.size()) return {{from, from + 1}};
  if (is_weight_name(names[from + 1])) return {{from, from + 2}};

  const EndColumns first{from, from + 1};
  const bool keyed = is_key_name(names[from]);
  if (keyed && are_twin_names(names[from + 1], names[from + 2])) return {{from + 1, from + 2}};
  const auto twins = find_twin_columns(names, from);
  if (twins && twins->from == from) return {first};
  if (twins && twins->from == from + 1 && !is_id_name(names[from])) return {*twins};
  if (twins && (keyed || !is_id_name(names[from]) || !is_id_name(names[from + 1]))) {
    return {first, twins};
  }
  if (!keyed || is_weight_name(names[from + 2]) || !has_distinct_labels(body)) return {first};
  // The ends may follow the key, as in `id,giver,taker`, unless it is `id,parent,name`.
  const auto alike = [&](std::size_t column) {
    return is_numeric_column(body, column) == is_numeric_column(body, column + 1);
  };
  const bool third_has_ids = is_id_name(names[from + 2]) && !is_key_name(names[from + 2]);
  if (third_has_ids || !alike(from) || (alike(from + 1) && is_numeric_column(body, from))) {
    return {first, EndColumns{from + 1, from + 2}};
  }
  return {first};
}

}  // namespace

EndsGuess guess_end_columns(std::span<const std::string> names, SampleRows body) {
  const auto named = named_ends_without_dates(names, body);
  if (!named) return guess_by_position(names, body);
  // In `company,supplier,from,to` the later pair may be years, or prices.
  const auto before = names.first(std::min(named->from, named->to));
  if (is_range_name(names[named->from]) &&
      std::ssize(before) - std::ranges::count_if(before, describes_edge) >= 2) {
    return {guess_by_position(before, body).ends, named};
  }
  return {*named};
}

bool is_adjacency_matrix(std::span<const std::string> names, SampleRows body) {
  const std::size_t labels = names.empty() ? 0 : 1;
  const std::size_t width = usual_width(body);
  if (width < 3 || body.size() + labels > width) return false;
  const std::size_t side = width - labels;
  // The sample holds only the first rows of a large matrix.
  const bool square = body.size() == side || side > 16;
  bool zero_diagonal = true;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const SampleRow& row = body[at];
    if (row.fields.size() != side + labels) return false;
    const auto is_cell = [&](const std::string& field) {
      if (labels == 1) return field.empty() || field == "NA" || formats::is_number(field);
      return formats::parse_number(field) == 0.0 || formats::parse_number(field) == 1.0;
    };
    if (!std::ranges::all_of(std::span(row.fields).subspan(labels), is_cell)) return false;
    zero_diagonal = zero_diagonal && formats::parse_number(row.field(at + labels)) == 0.0;
    if (labels == 0) continue;
    // R puts a letter before a column's number.
    const std::string& label = row.fields[0];
    const std::string_view name = at + 1 < names.size() ? names[at + 1] : std::string_view();
    if (name != label && name != "V" + label && name != "X" + label) return false;
  }
  // pandas numbers the rows and the unnamed columns of a short edge list in the same way.
  const bool named_alike = labels == 1 && !is_numeric_column(body, 0);
  return square && (named_alike || side > 3 || zero_diagonal);
}

}  // namespace oarlock::graph
