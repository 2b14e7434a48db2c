// No form rounds a value: what a JSON number cannot hold is a string.
#include "table/results.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/units.hpp"
#include "formats/input/encoding.hpp"
#include "formats/write/writer.hpp"

namespace oarlock::table {
namespace {

/// Beside a file, a report has the rows only up to so many.
constexpr std::size_t most_repeated_rows = 1000;
/// A value of the report, with the copies that printing it makes.
constexpr std::uint64_t report_value_bytes = 200;

bool fits_int64(Int128 number) {
  return number >= INT64_MIN && number <= INT64_MAX;
}

std::vector<formats::Field> fields_of(const Query& query) {
  std::vector<formats::Field> fields;
  for (const Output& output : query.outputs) {
    const Column& column = output.column;
    fields.push_back({.name = column.name,
                      .kind = static_cast<formats::Kind>(column.kind),
                      .scale = column.scale,
                      .type = column.type});
  }
  return fields;
}

/// The query's fields, widened where a sum has outgrown 64 bits or a string is not UTF-8.
std::vector<formats::Field> fields_that_hold(Groups& groups) {
  std::vector<formats::Field> fields = fields_of(groups.query());
  const auto widen = [&](const std::vector<Value>& row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      formats::Field& field = fields[at];
      if (!fits_int64(row[at].number) && field.kind != formats::Kind::wide) {
        field.kind = formats::Kind::wide;
        field.type = fmt::format("decimal128(38, {})", field.scale);
      }
      if (!formats::is_utf8(row[at].text)) field.type = "binary";
    }
  };
  groups.each_row(widen, Groups::Order::any);
  return fields;
}

void add_value(const Value& value, formats::Column& column) {
  if (value.is_null) return column.add_null();
  const auto key = static_cast<Key>(value.number);
  switch (column.kind) {
    case formats::Kind::text:
      return column.add_text(value.text);
    case formats::Kind::wide:
      return column.add_wide(value.number);
    case formats::Kind::real:
      return column.add_real(real_of_key(key));
    case formats::Kind::natural:
      return column.values.push_back(static_cast<std::int64_t>(value.number + natural_bias));
    default:
      return column.values.push_back(key);
  }
}

std::string spelling_of(const Value& value, const formats::Field& field) {
  formats::Column alone{.kind = field.kind};
  add_value(value, alone);
  return formats::ValueSpeller(field).spell(alone, 0);
}

/// `kind` is the query's, which tells a wide integer from a wide decimal.
Json json_of(const Value& value, Kind kind, const formats::Field& field) {
  if (value.is_null) return {};
  if (kind == Kind::text) return value.text;
  if (kind == Kind::boolean) return value.number != 0;
  if (kind == Kind::integer || kind == Kind::natural) {
    const Int128 number = value.number + (kind == Kind::natural ? natural_bias : 0);
    if (fits_int64(number)) return static_cast<std::int64_t>(number);
    if (number > 0 && number <= UINT64_MAX) return static_cast<std::uint64_t>(number);
  }
  if (kind == Kind::real && oddity_of(static_cast<Key>(value.number)) == 0) {
    return real_of_key(static_cast<Key>(value.number));
  }
  const std::string text = spelling_of(value, field);
  const bool is_short = value.number < power_of_ten(15) && value.number > -power_of_ten(15);
  if (kind != Kind::decimal || !is_short) return text;
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Json::List rows_as_json(Groups& groups, const std::vector<formats::Field>& fields) {
  Json::List rows;
  groups.each_row([&](const std::vector<Value>& row) {
    Json::List shown;
    for (std::size_t at = 0; at < row.size(); ++at) {
      shown.push_back(json_of(row[at], groups.query().outputs[at].column.kind, fields[at]));
    }
    rows.emplace_back(std::move(shown));
  });
  return rows;
}

void write_rows(Groups& groups, const std::vector<formats::Field>& fields, const ResultFile& file,
                Console& console) {
  OutputFile output(*file.path, file.force);
  formats::Writer writer(output, *file.path, fields, {.tabs_have_header = true});
  formats::OutputBatch batch = writer.new_batch();
  groups.each_row([&](const std::vector<Value>& row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      add_value(row[at], batch.columns[at]);
    }
    if (batch.is_full()) writer.write(batch);
  });
  writer.write(batch);
  writer.finish(console);
  output.commit();
}

std::string cell_of(const Json& value) {
  const std::string text = value.dump();
  return text.starts_with('"') ? printable(value.as_string()) : value.is_null() ? "NULL" : text;
}

std::size_t letters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void check_result_columns(const Query& query, const ResultFile& file) {
  if (file.path) formats::check_output_fields(*file.path, fields_of(query));
}

Json report_answer(Answer& answer, const ResultFile& file, std::uint64_t memory_bytes,
                   Console& console) {
  Groups& groups = answer.groups;
  const std::vector<Output>& outputs = groups.query().outputs;
  const bool has_rows = !file.path || groups.size() <= most_repeated_rows;
  if (groups.size() > most_repeated_rows && !file.path &&
      4 * groups.bytes() + groups.size() * outputs.size() * report_value_bytes > memory_bytes) {
    throw_input_error("{} rows are too many to print within {}; give --output, or raise --memory",
                      format_count(groups.size()), format_size(memory_bytes));
  }
  const std::vector<formats::Field> fields = fields_that_hold(groups);
  if (file.path) write_rows(groups, fields, file, console);

  Json::List names;
  Json::List types;
  for (const formats::Field& field : fields) {
    names.emplace_back(field.name);
    types.emplace_back(field.type);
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
  if (has_rows) report.set("rows", rows_as_json(groups, fields));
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
