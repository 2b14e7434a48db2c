// Weighs three kinds of evidence: a row's words, its types, and whether its ids recur below.
#include "graph/read/header_row.hpp"

#include <algorithm>

#include "graph/read/column_names.hpp"

namespace oarlock::graph {
namespace {

constexpr std::size_t most_titles = 16;

enum class Verdict { edge, header, doubtful };

std::size_t filled_fields(const SampleRow& row) {
  return row.fields.size() - std::ranges::count(row.fields, "");
}

bool has_numbers(const SampleRow& row) {
  return std::ranges::any_of(row.fields, formats::is_number);
}

bool has_id_names(const SampleRow& row) {
  return is_id_name(row.field(0)) && is_id_name(row.field(1));
}

bool has_numeric_ids(SampleRows rows) {
  return is_numeric_column(rows, 0) && is_numeric_column(rows, 1);
}

/// The flags among --from, --to and --weight that give a name rather than a number.
std::vector<std::string> wanted_names(const ReadOptions& options) {
  std::vector<std::string> names;
  for (const auto& column : {options.from, options.to, options.weight}) {
    if (column && *column != "none" && !formats::parse_count(*column)) names.push_back(*column);
  }
  return names;
}

bool has_wanted_names(const SampleRow& row, const ReadOptions& options) {
  const std::vector<std::string> names = wanted_names(options);
  return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
    return find_column(row.fields, name).has_value();
  });
}

/// Whether `row` has a word, other than one for a missing value, above a column of numbers.
bool differs_in_type(const SampleRow& row, SampleRows below) {
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    const std::string word = formats::lower_case(row.fields[column]);
    const bool missing = word.empty() || word == "na" || word == "n/a" || word == "null" ||
                         word == "none" || word == "-" || word == "?";
    if (!missing && !formats::is_number(word) && is_numeric_column(below, column)) return true;
  }
  return false;
}

std::vector<SampleRow> rows_below(SampleRows rows, const SampleRow& header) {
  std::vector<SampleRow> below(rows.begin(), rows.end());
  std::erase_if(below, [&](const SampleRow& row) { return row.fields == header.fields; });
  return below;
}

Verdict judge(const SampleRow& row, SampleRows following) {
  const std::vector<SampleRow> below = rows_below(following, row);
  const auto named_ends = find_named_ends(row.fields);
  const EndColumns ends = named_ends.value_or(EndColumns{});
  const auto any_id = [&](const auto& test) {
    return std::ranges::any_of(below, [&](const SampleRow& other) {
      return test(other.field(ends.from)) || test(other.field(ends.to));
    });
  };
  const bool recurs = any_id(
      [&](std::string_view id) { return id == row.field(ends.from) || id == row.field(ends.to); });
  const bool typed = differs_in_type(row, below);
  if (named_ends && typed) return Verdict::header;
  // pandas and R leave the column of row numbers without a name.
  if (row.fields.size() > 2 && row.fields[0].empty() && is_numeric_column(below, 0)) {
    return Verdict::header;
  }
  if (has_numbers(row) || filled_fields(row) < 2) return Verdict::edge;
  // Among ids such as node7, node1 is one more.
  const bool like_the_ids = any_id(is_id_name);
  if (named_ends) {
    const bool plain = is_end_name(row.field(ends.from)) && is_end_name(row.field(ends.to));
    if (!plain && like_the_ids) return recurs ? Verdict::edge : Verdict::doubtful;
    return recurs ? Verdict::doubtful : Verdict::header;
  }

  const auto starts_part = [](const SampleRow& other) { return other.starts_later_part; };
  if (std::ranges::any_of(following, starts_part) && std::ranges::none_of(below, starts_part)) {
    return Verdict::header;
  }
  if (recurs) return Verdict::edge;
  if (typed) return Verdict::header;
  if (has_id_names(row) && !like_the_ids)
    return below.empty() ? Verdict::doubtful : Verdict::header;
  return is_end_name(row.field(0)) || is_end_name(row.field(1)) ? Verdict::doubtful : Verdict::edge;
}

bool has_letters(const SampleRow& row) {
  return std::ranges::any_of(row.text, [](unsigned char letter) { return letter >= 'A'; });
}

/// The position of a header that is known by its words, if only titles can stand above it.
std::optional<std::size_t> find_known_header(SampleRows rows, const ReadOptions& options) {
  for (std::size_t at = 0; at < std::min(rows.size(), most_titles) && rows[at].line != 0; ++at) {
    const SampleRow& row = rows[at];
    const SampleRows below = rows.subspan(at + 1);
    if (has_wanted_names(row, options)) return at;
    const bool known = find_named_ends(row.fields) || has_id_names(row);
    if (known && (below.empty() || row.fields.size() == usual_width(below)) &&
        judge(row, below) == Verdict::header) {
      const auto unlike_edge = [&](const SampleRow& title) {
        return filled_fields(title) != filled_fields(row) || differs_in_type(title, below);
      };
      const bool set_apart = at > 0 && rows[at - 1].before_blank_line;
      if (set_apart || std::ranges::all_of(rows.first(at), unlike_edge)) return at;
    }
    if (has_numeric_ids({&row, 1})) break;
  }
  return std::nullopt;
}

std::size_t count_titles(SampleRows rows, char separator, const ReadOptions& options) {
  if (options.skip_lines) return 0;
  if (options.header != false) {
    if (const auto header = find_known_header(rows, options)) return *header;
  }
  const SampleRows later_half = rows.subspan(rows.size() / 2);
  const bool numeric = has_numeric_ids(later_half);
  const std::size_t width = usual_width(later_half);
  const auto unlike_edge = [&](const SampleRow& row, const SampleRow& next) {
    if (row.line == 0 || !has_letters(row) || formats::is_number(row.field(0))) return false;
    if (filled_fields(row) < 2) return true;
    if (row.fields.size() == width || find_named_ends(row.fields)) return false;
    if (row.fields.size() == next.fields.size() && has_numeric_ids({&next, 1})) return false;
    return numeric || (separator == formats::blanks && row.fields.size() > width);
  };
  std::size_t titles = 0;
  while (titles + 1 < rows.size() && titles < most_titles &&
         unlike_edge(rows[titles], rows[titles + 1])) {
    ++titles;
  }
  // Above text ids, a line of another shape may be a broken edge, unless something sets it apart.
  const bool certain = titles == 0 || numeric || options.header == true ||
                       rows[titles - 1].before_blank_line ||
                       judge(rows[titles], rows.subspan(titles + 1)) == Verdict::header;
  return certain ? titles : 0;
}

/// The last comment as a header, if it names the columns, as `# source target weight` does.
std::optional<SampleRow> commented_header(const TableSample& sample, SampleRows rows,
                                          char separator, const ReadOptions& options) {
  if (sample.comments.empty() || !sample.has_unmarked_rows) return std::nullopt;
  SampleRow row = sample.comments.back();
  const std::string_view text = formats::trim(row.text);
  row.fields = formats::split_fields(
      text.substr(std::min(text.find_first_not_of("#%"), text.size())), separator);
  if (has_wanted_names(row, options)) return row;
  const bool known = find_named_ends(row.fields) || has_id_names(row);
  if (!known || row.fields.size() != usual_width(rows)) return std::nullopt;
  return judge(row, rows) == Verdict::header ? std::optional(row) : std::nullopt;
}

/// Throws for a row such as `source target` below a title that has the shape of an edge.
void refuse_late_header(SampleRows rows, std::size_t part, const formats::LineReader& reader) {
  for (std::size_t at = 1; at + 1 < std::min<std::size_t>(rows.size(), 5); ++at) {
    const SampleRow& row = rows[at];
    if (row.line == 0 || !is_end_name(row.field(0)) || !is_end_name(row.field(1))) continue;
    if (judge(row, rows.subspan(at + 1)) != Verdict::header) continue;
    reader.fail({part, row.line},
                "{} could name the columns or be an edge; pass --skip-lines {} or --header no",
                quote(row.text), row.line - 1);
  }
}

}  // namespace

TableStart find_table_start(const TableSample& sample, char separator, const ReadOptions& options,
                            const formats::LineReader& reader) {
  TableStart start{.titles = count_titles(sample.rows, separator, options)};
  const SampleRows rows = SampleRows(sample.rows).subspan(start.titles);
  if (rows.empty()) return start;
  start.body.assign(rows.begin(), rows.end());
  if (options.header == false) return start;

  const SampleRow& first = rows.front();
  Verdict verdict =
      has_wanted_names(first, options) ? Verdict::header : judge(first, rows.subspan(1));
  if (verdict != Verdict::header && options.header != true && start.titles == 0) {
    start.header = commented_header(sample, rows, separator, options);
    if (start.header) return start;
  }
  if (options.header == true || !wanted_names(options).empty()) verdict = Verdict::header;
  if (verdict == Verdict::doubtful) {
    reader.fail({sample.place.part, first.line},
                "{} could name the columns or be an edge; pass --header yes or --header no",
                quote(first.text));
  }
  if (verdict == Verdict::edge && !options.skip_lines)
    refuse_late_header(rows, sample.place.part, reader);
  if (verdict == Verdict::header) {
    start.header = first;
    start.body = rows_below(rows, first);
  }
  return start;
}

}  // namespace oarlock::graph
