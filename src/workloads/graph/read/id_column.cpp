// pandas writes `2.0` once a column has had a missing value, NumPy `2.000e+00`, and R `1e+05`.
#include "graph/read/id_column.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "base/text/units.hpp"

namespace oarlock::graph {
namespace {

/// A number that has a decimal mark or an exponent. `007.0` and `12e45` are names.
bool is_written_as_real(std::string_view id) {
  if (id.find_first_of(".,") == id.npos && id.find("e+") == id.npos) return false;
  const bool is_padded = id.size() > 1 && id[0] == '0' && id[1] >= '0' && id[1] <= '9';
  return !is_padded && !id.starts_with('+') && formats::is_number(id);
}

/// Its values under the marks that the user allows, which are equal if only one fits.
std::pair<double, double> values_of(std::string_view id, std::optional<char> mark) {
  const auto first = formats::parse_number(id, {mark.value_or('.'), true});
  const auto second = formats::parse_number(id, {mark.value_or(','), true});
  return {first.value_or(second.value_or(0.5)), second.value_or(first.value_or(0.5))};
}

bool is_whole(double value) {
  return value == std::floor(value);
}

}  // namespace

IdColumn::IdColumn(const formats::SourceTable& table, std::size_t column,
                   std::span<const std::size_t> id_columns, const ReadOptions& options)
    : table_(table), column_(column), options_(options) {
  const formats::Layout* const layout = table.layout();
  holds_integers_ = layout != nullptr && !options.text_ids && table.fields()[column].is_number();
  const auto rows =
      layout != nullptr ? std::span(layout->rows) : std::span<const formats::SampleRow>();
  // Beside a fraction or among words, `2.0` is a name such as a version's, in both columns.
  for (const std::size_t each : holds_integers_ ? id_columns : id_columns.first(0)) {
    for (const formats::SampleRow& row : rows) {
      if (!is_written_as_real(row.cell(each))) continue;
      const auto [first, second] = values_of(row.cell(each), options.table.decimal);
      holds_integers_ &= (is_whole(first) || is_whole(second)) && table.fields()[each].is_number();
    }
  }
}

bool IdColumn::takes_as_written(const formats::Column& values) const {
  if (values.kind != formats::Kind::text || holds_integers_ || !values.nulls.empty()) return false;
  std::uint8_t is_odd = 0;
  for (const unsigned char letter : values.bytes) {
    is_odd |= static_cast<std::uint8_t>(letter < ' ') | static_cast<std::uint8_t>(letter == '#');
  }
  for (std::size_t row = 0; row < values.size(); ++row) {
    is_odd |= static_cast<std::uint8_t>(values.text(row).size() - 1 >= EdgeSink::longest_id_bytes);
  }
  return is_odd == 0;
}

std::string_view IdColumn::text(const formats::Batch& batch, const formats::Column& values,
                                std::size_t row, std::string& buffer) const {
  if (values.kind == formats::Kind::integer) return buffer = std::to_string(values.values[row]);
  if (values.kind == formats::Kind::natural) {
    return buffer = std::to_string(static_cast<std::uint64_t>(values.values[row]));
  }
  const std::string_view id = values.text(row);
  const auto fail = [&](std::string_view fault) {
    throw_input_error("{}: the id {} in {} {}", table_.name_row(batch.place_of(row)), quote(id),
                      table_.describe_column(column_), fault);
  };
  const bool is_text_file = table_.layout() != nullptr;
  const auto is_barred = [&](unsigned char letter) {
    return letter < ' ' && (is_text_file || letter == '\t' || letter == '\n' || letter == '\r');
  };
  if (id.empty()) fail("is empty; fill it in or remove the row");
  if (id.size() > EdgeSink::longest_id_bytes) {
    fail(fmt::format("is longer than {} bytes; shorten it",
                     format_count(EdgeSink::longest_id_bytes)));
  }
  if (std::ranges::any_of(id, is_barred))
    fail("holds a tab, a line break or another control character; remove it");
  if (is_text_file && id[0] == '#' && formats::is_error_cell(id) &&
      options_.table.comments != false) {
    fail("is a spreadsheet's error; correct the cell, or pass --comments no if it is an id");
  }
  if (!holds_integers_) return id;
  if (formats::is_missing(id) || lower_case(id.substr(0, 4)) == "nan") {
    fail("stands for a missing value; remove the row, or pass --ids text");
  }
  if (!is_written_as_real(id)) return id;
  const auto [value, other] = values_of(id, options_.table.decimal);
  if (value != other)
    fail("can be read in two ways; pass --decimal comma, --decimal point or --ids text");
  if (!is_whole(value))
    fail("is not a whole number, as the first ones are; correct it, or pass --ids text");
  // A spreadsheet rounds a long number to the likes of 1.23457E+11.
  if (std::abs(value) >= 0x1p53 ||
      (id.find("E+") != id.npos && std::abs(value) >= std::pow(10, id.find('E') - 1))) {
    fail("may have lost digits; save the ids as integers, or pass --ids text");
  }
  return buffer = std::to_string(static_cast<std::int64_t>(value));
}

}  // namespace oarlock::graph
