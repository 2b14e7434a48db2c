// The graph itself shows whether a first row is a header, and which column has its ids.
#include "graph/read/vertex_list.hpp"

#include <algorithm>
#include <numeric>

#include "base/text/text.hpp"
#include "graph/read/column_names.hpp"
#include "graph/read/id_column.hpp"

namespace oarlock::graph {
namespace {

std::size_t column_of_ids(const formats::SourceTable& table) {
  const std::vector<std::string> names = table.names();
  if (const auto named = formats::find_name("id", names)) return *named;
  const bool has_names = table.layout() == nullptr || table.layout()->header;
  return has_names && names.size() > 1 && is_index_name(names[0]) ? 1 : 0;
}

void read_places(const std::string& input, const VertexIds& ids,
                 const std::filesystem::path& scratch, formats::ReadJob& context,
                 FunctionRef<void(std::span<const std::uint64_t>)> take) {
  using formats::Likeness;
  const auto judge = [&](std::span<const std::string> row) {
    if (row.empty()) return Likeness::unknown;
    const auto is_name = [&](const std::string& cell) {
      return is_vertex_list_name(cell) && !ids.find(cell);
    };
    const auto is_id = [&](const std::string& cell) { return cell == "id" && !ids.find(cell); };
    if ((row[0].empty() && row.size() > 1) || std::ranges::any_of(row, is_id))
      return Likeness::certain;
    // A mistyped id must not pass for a header.
    return !ids.find(row[0]) && std::ranges::any_of(row, is_name) ? Likeness::certain
                                                                  : Likeness::data;
  };
  formats::Input opened({input}, {}, scratch);
  const auto table = formats::open_table(opened, {},
                                         {.favours_data = true,
                                          .header_remedy = "start the file with the line `id`",
                                          .judge_names = judge,
                                          .usual_separator = '\t'},
                                         context);
  if (table->fields().empty()) return;
  const std::size_t column = column_of_ids(*table);
  const formats::Layout* const layout = table->layout();
  if (layout != nullptr && !layout->header && !layout->rows.empty() &&
      std::ranges::count(layout->rows[0].cells, "id") > 0) {
    throw_input_error(
        "{}: `id` could be a header or a vertex; start the file with the line `vertex_id`",
        table->name_row(layout->rows[0].place));
  }
  const bool may_be_one_id = layout != nullptr && layout->dialect.separator == formats::blanks &&
                             ids.kind() == formats::Kind::text;
  if (may_be_one_id && layout->width() > 1 && !layout->header && !table->fields()[1].is_number()) {
    throw_input_error("{}: an id of several words needs quotes",
                      table->name_row(layout->rows.at(0).place));
  }
  using formats::ColumnRequest;
  table->select({{column, ColumnRequest::As::id, ColumnRequest::Presence::required}},
                may_be_one_id ? formats::Surplus::nothing : formats::Surplus::anything);
  const ReadOptions options{.text_ids = ids.kind() == formats::Kind::text};
  const IdColumn spelling(*table, column, {&column, 1}, options);
  const auto look_up = [&](const formats::Batch& batch, unsigned) {
    std::vector<std::pair<std::string, std::size_t>> rows(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      std::string buffer;
      rows[row] = {std::string(spelling.text(batch, batch.columns[0], row, buffer)), row};
    }
    // One search then reads the same lines of the ids as the one before.
    std::ranges::sort(rows);
    std::vector<std::uint64_t> places;
    const std::pair<std::string, std::size_t>* unknown = nullptr;
    for (const auto& row : rows) {
      if (const auto place = ids.find(row.first)) {
        places.push_back(*place);
      } else if (unknown == nullptr || row.second < unknown->second) {
        unknown = &row;
      }
    }
    if (unknown != nullptr) {
      throw_input_error(
          "{}: the graph has no vertex {}; spell each id as the graph's input does, and name any "
          "header `id`",
          table->name_row(batch.place_of(unknown->second)), quote(unknown->first));
    }
    take(places);
  };
  table->read({.in_order = look_up});
}

}  // namespace

void read_vertex_list(const std::string& input, const VertexIds& ids,
                      const std::filesystem::path& scratch, formats::ReadJob& context,
                      FunctionRef<void(std::span<const std::uint64_t>)> take) {
  try {
    read_places(input, ids, scratch, context, take);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("pass --") == std::string_view::npos) throw;
    throw_input_error(
        "{} (such flags apply only to the edges, so correct this file, and save it as UTF-8)",
        error.what());
  }
}

}  // namespace oarlock::graph
