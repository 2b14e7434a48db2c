// No form rounds a value: what a JSON number cannot hold is a string.
#include "table/results.hpp"

#include <algorithm>
#include <cmath>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "table/spelling.hpp"

namespace oarlock::table {
namespace {

/// Beside a file, a report has the rows only up to so many.
constexpr std::size_t most_repeated_rows = 1000;
/// A value of the report, with the copies that printing it makes.
constexpr std::uint64_t report_value_bytes = 200;

bool fits_int64(Int128 number) {
  return number >= INT64_MIN && number <= INT64_MAX;
}

Json json_of(const Value& value, const Column& column) {
  if (value.is_null) return {};
  if (column.kind == Kind::text) return value.text;
  if (column.kind == Kind::boolean) return value.number != 0;
  if (column.kind == Kind::integer || column.kind == Kind::natural) {
    const Int128 number = value.number + (column.kind == Kind::natural ? natural_bias : 0);
    if (fits_int64(number)) return static_cast<std::int64_t>(number);
    if (number > 0 && number <= UINT64_MAX) return static_cast<std::uint64_t>(number);
  }
  const std::string text = spell(value.number, column);
  if (column.kind == Kind::real && oddity_of(static_cast<Key>(value.number)) == 0) {
    return real_of_key(static_cast<Key>(value.number));
  }
  const bool is_short = value.number < power_of_ten(15) && value.number > -power_of_ten(15);
  if (column.kind == Kind::decimal && is_short) return std::strtod(text.c_str(), nullptr);
  return text;
}

class DelimitedText {
 public:
  DelimitedText(const ResultFile& file, const std::vector<Output>& outputs)
      : file_(*file.path, file.force),
        outputs_(outputs),
        separator_(lower_case(*file.path).ends_with(".csv") ? ',' : '\t'),
        raw_(file.raw) {
    for (const Output& output : outputs) {
      add_text(output.column.name);
      pending_ += separator_;
    }
    pending_.back() = '\n';
  }

  void add(const std::vector<Value>& row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (!row[at].is_null) add_value(row[at], outputs_[at].column);
      pending_ += separator_;
    }
    pending_.back() = '\n';
    if (pending_.size() > 256 * kibibyte) file_.write(std::exchange(pending_, {}));
  }

  void commit() {
    file_.write(pending_);
    file_.commit();
  }

 private:
  void add_value(const Value& value, const Column& column) {
    if (column.kind == Kind::text) return add_text(value.text);
    pending_ += spell(value.number, raw_ && column.kind >= Kind::date ? Column{} : column);
  }

  /// A spreadsheet would run what starts like a formula, unless an apostrophe comes first.
  void add_text(std::string_view text) {
    const bool is_guarded = !raw_ && text.find_first_of("=+-@\t\r") == 0;
    const bool is_quoted =
        raw_ || text.empty() || text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
    if (is_quoted) pending_ += '"';
    if (is_guarded) pending_ += '\'';
    for (const char letter : text) {
      pending_.append(letter == '"' ? 2 : 1, letter);
    }
    if (is_quoted) pending_ += '"';
  }

  OutputFile file_;
  const std::vector<Output>& outputs_;
  char separator_;
  bool raw_;
  std::string pending_;
};

std::string cell_of(const Json& value) {
  const std::string text = value.dump();
  return text.starts_with('"') ? printable(value.as_string()) : value.is_null() ? "NULL" : text;
}

std::size_t letters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void check_result_name(const ResultFile& file) {
  if (const auto format = promised_format(file.path.value_or("")))
    throw_input_error("--output writes text, not {}; name a .csv or .tsv file", *format);
}

Json report_answer(Answer& answer, const ResultFile& file, std::uint64_t memory_bytes) {
  Groups& groups = answer.groups;
  const std::vector<Output>& outputs = groups.query().outputs;
  const bool has_rows = !file.path || groups.size() <= most_repeated_rows;
  if (groups.size() > most_repeated_rows && !file.path &&
      4 * groups.bytes() + groups.size() * outputs.size() * report_value_bytes > memory_bytes) {
    throw_input_error("{} rows are too many to print within {}; give --output, or raise --memory",
                      format_count(groups.size()), format_size(memory_bytes));
  }
  std::optional<DelimitedText> text;
  if (file.path) text.emplace(file, outputs);
  Json::List rows;
  std::vector<bool> is_wide(outputs.size());
  groups.each_row([&](const std::vector<Value>& row) {
    Json::List shown;
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (outputs[at].column.kind == Kind::integer && !fits_int64(row[at].number)) {
        is_wide[at] = true;
      }
      if (has_rows) shown.push_back(json_of(row[at], outputs[at].column));
    }
    if (has_rows) rows.emplace_back(std::move(shown));
    if (text) text->add(row);
  });
  if (text) text->commit();

  Json::List names;
  Json::List types;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    names.emplace_back(outputs[at].column.name);
    types.emplace_back(is_wide[at] ? "decimal128(38, 0)" : outputs[at].column.type);
  }
  Json report = Json::Object{{"columns", std::move(names)},
                             {"types", std::move(types)},
                             {"rows", {}},
                             {"row_count", groups.size()},
                             {"bytes_read", answer.bytes_read},
                             {"segments_skipped", answer.segments_skipped},
                             {"device", answer.device},
                             {"seconds", answer.seconds},
                             {"load_seconds", 0.0}};
  if (has_rows) report.set("rows", std::move(rows));
  return report;
}

std::string format_rows(const Json& report) {
  const Json::List& names = report.at("columns").as_list();
  std::vector<std::string> cells;
  std::ranges::transform(names, std::back_inserter(cells), cell_of);
  for (const Json& row : report.at("rows").as_list()) {
    std::ranges::transform(row.as_list(), std::back_inserter(cells), cell_of);
  }
  std::vector<std::size_t> widths(names.size());
  for (std::size_t at = 0; at < cells.size(); ++at) {
    std::size_t& width = widths[at % names.size()];
    width = std::max(width, std::min<std::size_t>(letters_in(cells[at]), 60));
  }
  std::string text;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const std::size_t column = at % names.size();
    const std::size_t padding = widths[column] - std::min(widths[column], letters_in(cells[at]));
    text += cells[at] + (column + 1 == names.size() ? "\n" : std::string(padding + 2, ' '));
  }
  return text;
}

}  // namespace oarlock::table
