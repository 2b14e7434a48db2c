// By default a point is every column of numbers, but for those that only identify the rows.
#include "kmeans/read/table_points.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text/text.hpp"

namespace oarlock::kmeans {
namespace {

using formats::ColumnRequest;
using formats::Content;
using formats::Kind;
using formats::Likeness;

/// A number in a spelling that is not read, such as `$5`, `12 kg` or `1.0D+03`. A column of them is
/// meant to count, so it must give an error and not be left out.
bool is_dressed_number(std::string_view cell) {
  const auto is_letter = [](char at) { return (at | 0x20) >= 'a' && (at | 0x20) <= 'z'; };
  const std::size_t first = cell.find_first_of("0123456789");
  if (first == cell.npos || cell.starts_with('#') ||
      std::ranges::any_of(cell.substr(0, first), is_letter)) {
    return false;
  }
  const std::size_t last = std::min(cell.find_first_not_of("0123456789.,' ", first), cell.size());
  const std::string unit = lower_case(cell.substr(last));
  return formats::is_number(trim(cell.substr(first, last - first))) &&
         (starts_with_any(unit, {"d+", "d-"}) ||
          (unit.size() <= 4 && unit.find_first_of("0123456789") == unit.npos));
}

/// Not `?` or `.`, which stand for a missing number too.
bool is_word(std::string_view cell) {
  return !formats::is_missing(cell) && cell != "?" && cell != ".";
}

bool names_an_index(std::string_view name, std::size_t column) {
  constexpr auto words =
      std::to_array<std::string_view>({"", "index", "idx", "row", "rowid", "row.names", "#"});
  const std::string word = lower_case(name);
  const bool ends_in_id = name.size() > 2 && name[name.size() - 3] >= 'a' &&
                          (name.ends_with("ID") || name.ends_with("Id"));
  return word == "id" || ends_in_id || starts_with_any(word, {"unnamed: 0", "__index_level_"}) ||
         word.ends_with("_id") || word.ends_with(" id") ||
         (column == 0 && std::ranges::count(words, word) > 0);
}

bool counts_rows(const formats::Layout& layout) {
  const auto first =
      layout.rows.empty() ? std::nullopt : formats::parse_count(layout.rows[0].cell(0));
  for (std::size_t at = 0; first && at < layout.rows.size(); ++at) {
    if (formats::parse_count(layout.rows[at].cell(0)) != *first + at) return false;
  }
  return first.has_value();
}

formats::Expectation expect_points(bool has_flags) {
  return {.judge_names = [has_flags](std::span<const std::string> row) {
    std::size_t count = 0;
    while (count < row.size() && formats::parse_count(row[count]) == count) {
      ++count;
    }
    if (!has_flags && count > 1 && count == row.size()) return Likeness::likely;
    if (std::ranges::any_of(row, formats::is_number)) return Likeness::unknown;
    return std::ranges::all_of(row, formats::is_missing) ? Likeness::data : Likeness::likely;
  }};
}

}  // namespace

TablePoints::TablePoints(formats::Input& input, const formats::TableOptions& options,
                         formats::ReadJob& context, bool has_flags)
    : context_(context),
      table_(formats::open_table(input, options, expect_points(has_flags), context)) {
  const formats::Layout* const layout = table_->layout();
  if (table_->fields().empty() || (layout != nullptr && layout->rows.empty())) {
    throw_input_error("{} holds no points; check the step that wrote it", table_->name());
  }
  if (layout != nullptr && !layout->short_header.empty() && !options.columns &&
      layout->contents[0] != Content::word && !counts_rows(*layout)) {
    throw_input_error("{}; name them all, or pass --columns with numbers", layout->short_header);
  }
  columns_ =
      options.columns ? formats::find_columns(*options.columns, table_->names()) : choose_columns();
  std::vector<ColumnRequest> requests;
  is_single_ = true;
  for (const std::size_t column : columns_) {
    const formats::Field& field = table_->fields()[column];
    requests.push_back({column, ColumnRequest::As::real, ColumnRequest::Presence::required,
                        ", or pass --columns"});
    names_.push_back(field.name);
    is_single_ = is_single_ && (field.type.ends_with("float") || field.type.ends_with("float>"));
  }
  for (const std::size_t column : vacancies_) {
    requests.push_back(
        {column, ColumnRequest::As::real, ColumnRequest::Presence::absent, ", or pass --columns"});
  }
  table_->select(std::move(requests));
}

std::vector<std::size_t> TablePoints::choose_columns() {
  const formats::Layout* const layout = table_->layout();
  const auto any = [&](std::size_t column, const auto& test) {
    return layout != nullptr &&
           std::ranges::any_of(layout->rows, [&](auto& row) { return test(row.cell(column)); });
  };
  std::vector<std::size_t> chosen;
  std::vector<std::string> indices;
  std::vector<std::string> others;
  for (std::size_t column = 0; column < table_->fields().size(); ++column) {
    const formats::Field& field = table_->fields()[column];
    const bool is_stored = column < table_->stored_columns();
    const bool has_names = layout == nullptr || layout->header;
    if (layout != nullptr && is_stored && field.name.empty() &&
        !any(column, std::not_fn(&std::string_view::empty))) {
      vacancies_.push_back(column);
    } else if (has_names && table_->stored_columns() > 1 && names_an_index(field.name, column)) {
      indices.push_back(table_->describe_column(column));
    } else if (is_stored &&
               (field.is_number() || field.kind == Kind::list || any(column, formats::is_number) ||
                any(column, is_dressed_number) || (layout != nullptr && !any(column, is_word)))) {
      chosen.push_back(column);
    } else {
      others.push_back(table_->describe_column(column));
    }
  }
  if (chosen.empty()) {
    throw_input_error("{}: no column holds numbers; pass {}--columns", table_->name(),
                      layout != nullptr ? "--separator or " : "");
  }
  const auto is_list = [&](std::size_t column) {
    return table_->fields()[column].kind == Kind::list;
  };
  if (chosen.size() > 1 && std::ranges::any_of(chosen, is_list)) {
    throw_input_error(
        "{}: the points may be {} alone, or have the other numbers too; pass --columns",
        table_->name(), table_->describe_column(*std::ranges::find_if(chosen, is_list)));
  }
  for (const auto& [columns, kind] :
       {std::pair(&indices, "an index"), {&others, "text or other labels"}}) {
    if (columns->empty()) continue;
    const auto shown = std::span(*columns).first(std::min<std::size_t>(columns->size(), 6));
    table_->add_guess(fmt::format("{}{} to be {} (--columns)", fmt::join(shown, ", "),
                                  shown.size() < columns->size() ? " and more" : "", kind));
  }
  if (layout != nullptr && chosen[0] == 0 && chosen.size() > 1 && layout->rows.size() >= 8 &&
      counts_rows(*layout)) {
    context_.note(fmt::format("{}: {} counts the rows; if it is no coordinate, pass --columns 2-",
                              table_->name(), table_->describe_column(0)));
  }
  return chosen;
}

/// A batch's lists are held to the length of its first.
void TablePoints::gather(const formats::Batch& batch, std::vector<double>& values) const {
  const auto columns = std::span(batch.columns).first(columns_.size());
  const auto length_of = [&](const formats::Column& column) {
    return column.kind == Kind::list && batch.rows > 0 ? column.text(0).size() / sizeof(double) : 1;
  };
  std::size_t width = 0;
  for (const formats::Column& column : columns) {
    width += length_of(column);
  }
  values.resize(batch.rows * width);
  double* start = values.data();
  for (const formats::Column& column : columns) {
    const std::size_t length = length_of(column);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (column.kind != Kind::list) {
        start[row * width] = column.real(row);
      } else if (length > 0 && column.text(row).size() == length * sizeof(double)) {
        std::memcpy(start + row * width, column.text(row).data(), length * sizeof(double));
      } else {
        throw_input_error("{}: the list has {} numbers; give every point the same number, above 0",
                          table_->name_row(batch.place_of(row)),
                          column.text(row).size() / sizeof(double));
      }
    }
    start += batch.rows > 0 ? length : 0;
  }
}

void TablePoints::read(FunctionRef<void(std::span<const double>)> take) {
  std::vector<std::vector<double>> values(context_.slots);
  std::vector<std::size_t> lengths;
  std::optional<formats::Place> empty_row;
  const auto hand_over = [&](const formats::Batch& batch, unsigned slot) {
    // A label must stay on its point's line, so an empty row may only end a part.
    if (empty_row && empty_row->part != batch.part) empty_row.reset();
    if (!empty_row && batch.empty_rows > 0) empty_row = {batch.part, batch.first_empty_line};
    if (batch.rows == 0) return;
    if (empty_row && *empty_row < batch.place_of(batch.rows - 1)) {
      throw_input_error("{}: every value of the row is empty; fill it in or remove it",
                        table_->name_row(*empty_row));
    }
    std::vector<std::size_t> own;
    for (const formats::Column& column : std::span(batch.columns).first(columns_.size())) {
      own.push_back(column.kind == Kind::list ? column.text(0).size() / sizeof(double) : 0);
    }
    if (lengths.empty()) {
      lengths = own;
      const std::vector<std::string> names = std::exchange(names_, {});
      for (std::size_t at = 0; at < names.size(); ++at) {
        if (own[at] == 0) names_.push_back(names[at]);
        for (std::size_t item = 0; item < own[at]; ++item) {
          names_.push_back(fmt::format("{}[{}]", names[at], item));
        }
      }
    } else if (own != lengths) {
      throw_input_error("{}: the list has another length than the first; give every point the same",
                        table_->name_row(batch.place_of(0)));
    }
    take(values[slot]);
  };
  table_->read({[&](const formats::Batch& batch, unsigned slot) { gather(batch, values[slot]); },
                hand_over});
  if (lengths.empty())
    throw_input_error("{} holds no points; check the step that wrote it", table_->name());
}

}  // namespace oarlock::kmeans
