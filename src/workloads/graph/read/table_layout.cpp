// Chooses the separator and the columns: by the user's flags, by the header, or by position.
#include "graph/read/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/table_guess.hpp"
#include "graph/read/column_names.hpp"
#include "graph/read/header_row.hpp"

namespace oarlock::graph {
namespace {

/// Gathers the guesses about one file into one note.
class Guesses {
 public:
  template <class... Args>
  void add(std::string_view flag, fmt::format_string<Args...> text, Args&&... args) {
    guesses_.push_back(fmt::format(text, std::forward<Args>(args)...) + fmt::format(" ({})", flag));
  }

  void tell(const Reading& reading, std::size_t part) const {
    if (guesses_.empty()) return;
    reading.console.note(
        fmt::format("{}: assuming {}", reading.reader.part_name(part), fmt::join(guesses_, ", ")));
  }

 private:
  std::vector<std::string> guesses_;
};

class EdgeLayout {
 public:
  EdgeLayout(const Reading& reading, TableSample& sample)
      : reading_(reading), options_(reading.options), sample_(sample) {}

  RowFormat settle() {
    choose_separator();
    start_ = find_table_start(sample_, format_.separator, options_, reading_.reader);
    pass_header();
    choose_ends();
    choose_weight();
    choose_decimal_mark();
    choose_width();
    format_.marked_lines = guess_marked_lines(sample_, start_.body, format_, options_);
    if (format_.marked_lines == MarkedLines::rows) {
      guesses_.add("--comments", "that an id may start with # or %");
    }
    if (!sample_.rows.empty()) guesses_.tell(reading_, sample_.place.part);
    return format_;
  }

 private:
  void choose_separator() {
    if (options_.separator) {
      format_.separator = formats::parse_separator(*options_.separator);
    } else {
      format_.separator = sample_.guess_separator();
      guesses_.add("--separator", "{} between columns",
                   formats::describe_separator(format_.separator));
    }
    sample_.split(format_.separator);
  }

  void pass_header() {
    if (start_.titles > 0) {
      const std::uint64_t last_title = sample_.rows[start_.titles - 1].line;
      guesses_.add("--skip-lines", "titles down to line {}", last_title);
      reading_.reader.skip_to(last_title + 1);
    }
    if (start_.header) {
      format_.header = start_.header->fields;
      format_.header_line = start_.header->line;
      reading_.reader.skip_to(format_.header_line + 1);
      if (!options_.header) guesses_.add("--header", "a header on line {}", format_.header_line);
    } else if (!options_.header) {
      guesses_.add("--header", "no header");
    }
  }

  std::size_t named_column(std::string_view flag, const std::string& name) const {
    const auto number = formats::parse_count(name);
    if (number && *number > 0) return *number - 1;
    if (const auto column = find_column(format_.header, name)) return *column;
    if (!start_.header) {
      throw_input_error("{}: {} is not a column: without a header, give a number from 1", flag,
                        quote(name));
    }
    reading_.reader.fail({sample_.place.part, format_.header_line},
                         "there is no column {} in {}; give {} one of these or a number from 1",
                         quote(name), quote(start_.header->text), flag);
  }

  std::string describe(std::size_t column) const {
    return column < format_.header.size() && !format_.header[column].empty()
               ? fmt::format("column {}", quote(format_.header[column]))
               : fmt::format("column {}", column + 1);
  }

  EndColumns guess_ends() const {
    const std::vector<std::string>& header = format_.header;
    const auto named = find_named_ends(header);
    // In `user,item,from,to` the later columns are dates.
    const bool later_pair = named && std::min(named->from, named->to) >= 2 &&
                            is_id_name(header[0]) && is_id_name(header[1]) &&
                            !find_column(header, "source");
    if (named && !later_pair) return *named;
    return header.size() > 2 && header[0].empty() ? EndColumns{1, 2} : EndColumns{};
  }

  void choose_ends() {
    const EndColumns guess = guess_ends();
    EndColumns ends = guess;
    if (options_.from) ends.from = named_column("--from", *options_.from);
    if (options_.to) ends.to = named_column("--to", *options_.to);
    if (ends.from == ends.to && !options_.to) ends.to = guess.from;
    if (ends.from == ends.to && !options_.from) ends.from = guess.to;
    if (ends.from == ends.to) throw_input_error("--from and --to name one column; name two");
    if (!(options_.from && options_.to) && (ends.from != 0 || ends.to != 1)) {
      guesses_.add("--from, --to", "edges from {} to {}", describe(ends.from), describe(ends.to));
    }
    format_.from = ends.from;
    format_.to = ends.to;
    format_.numeric_ids =
        is_numeric_column(start_.body, ends.from) && is_numeric_column(start_.body, ends.to);
  }

  void choose_weight() {
    const auto is_end = [&](std::size_t column) {
      return column == format_.from || column == format_.to;
    };
    if (options_.weight) {
      if (*options_.weight != "none") format_.weight = named_column("--weight", *options_.weight);
      if (format_.weight && is_end(*format_.weight)) {
        throw_input_error("--weight names a column of ids; name another, or pass --from and --to");
      }
      return;
    }
    const std::vector<std::string>& header = format_.header;
    const std::size_t named = std::ranges::find_if(header, is_weight_name) - header.begin();
    const bool has_name = named < header.size() && !is_end(named);
    const std::size_t column = has_name ? named : std::max(format_.from, *format_.to) + 1;
    const auto any = [&](const auto& test) {
      return std::ranges::any_of(start_.body,
                                 [&](const SampleRow& row) { return test(row.field(column)); });
    };
    const bool follows_ends = column == 2 || !(options_.from || options_.to);
    const bool filled = any([](std::string_view field) { return !field.empty(); });
    // Rows that lack a named column altogether are short, which is for the parser to report.
    const bool lacking = usual_width(start_.body) <= column;
    if (has_name ? filled || lacking : follows_ends && any(formats::is_number)) {
      format_.weight = column;
      guesses_.add("--weight", "weights in {}", describe(column));
    } else if (filled || usual_width(start_.body) > 2) {
      guesses_.add("--weight", "no weights");
    }
  }

  void choose_decimal_mark() {
    if (options_.decimal) format_.decimal = {.mark = *options_.decimal, .certain = true};
    if (options_.decimal || !format_.weight) return;
    std::vector<std::string_view> weights;
    weights.reserve(start_.body.size());
    for (const SampleRow& row : start_.body) {
      weights.push_back(row.field(*format_.weight));
    }
    format_.decimal.mark = formats::guess_decimal_mark(weights, format_.separator);
    if (format_.decimal.mark == ',') guesses_.add("--decimal", "a decimal comma");
  }

  void choose_width() {
    const std::size_t needed =
        1 + std::max({format_.from, *format_.to, format_.weight.value_or(0)});
    std::size_t width = start_.header ? format_.header.size() : usual_width(start_.body);
    // A row longer than another may have a text id without its quotes, or a decimal comma.
    if (!start_.header && (!format_.numeric_ids || format_.separator == ',')) {
      for (const SampleRow& row : start_.body) {
        width = std::min(width, row.fields.size());
      }
    }
    format_.width = std::max(needed, width);
    format_.surplus = options_.weight       ? Surplus::anything
                      : format_.numeric_ids ? Surplus::text
                                            : Surplus::nothing;
  }

  const Reading& reading_;
  const ReadOptions& options_;
  TableSample& sample_;
  TableStart start_;
  RowFormat format_;
  Guesses guesses_;
};

/// A text id may hold a comma or a space, so only a header or the edges show what divides it.
char vertex_separator(TableSample& sample, const RowFormat& edges) {
  const char guess = sample.guess_separator();
  sample.split(guess);
  const SampleRows rows = sample.rows;
  const bool has_header = !rows.empty() && rows[0].fields.size() > 1 && guess != formats::blanks &&
                          is_id_name(rows[0].field(0));
  return has_header || is_numeric_column(rows, 0) ? guess : edges.separator;
}

/// The number of rows above the first vertex. The last of them is the header.
std::size_t count_leading_rows(SampleRows rows, const RowFormat& edges,
                               std::optional<bool> header) {
  if (rows.empty() || header == false) return 0;
  constexpr std::size_t most = 8;
  for (std::size_t at = 0; at < std::min(rows.size(), most) && rows[at].line != 0; ++at) {
    if (formats::is_number(rows[at].field(0))) return edges.numeric_ids ? at : 0;
    const SampleRows below = rows.subspan(at + 1);
    const auto has_name = [](const SampleRow& row) { return is_id_name(row.field(0)); };
    const bool named = has_name(rows[at]) &&
                       rows[at].text.find_first_of("0123456789") == std::string::npos &&
                       2 * std::ranges::count_if(below, has_name) <= std::ssize(below);
    if (named && (at == 0 || rows[at - 1].before_blank_line)) return at + 1;
  }
  return 0;
}

}  // namespace

RowFormat settle_edge_layout(const Reading& reading, TableSample& sample) {
  return EdgeLayout(reading, sample).settle();
}

RowFormat settle_vertex_layout(const Reading& reading, const RowFormat& edges) {
  TableSample sample = TableSample::take(reading.reader, reading.options);
  RowFormat format{.separator = vertex_separator(sample, edges), .to = std::nullopt, .width = 1};
  sample.split(format.separator);
  SampleRows rows = sample.rows;
  Guesses guesses;
  if (const std::size_t leading = count_leading_rows(rows, edges, reading.options.header)) {
    format.header = rows[leading - 1].fields;
    format.header_line = rows[leading - 1].line;
    format.from = find_column(format.header, "id").value_or(0);
    guesses.add("--header no", "a header on line {}", format.header_line);
    reading.reader.skip_to(format.header_line + 1);
    rows = rows.subspan(leading);
  }
  format.numeric_ids = edges.numeric_ids && is_numeric_column(rows, format.from);
  if (format.numeric_ids || format.separator != formats::blanks || format.header.size() > 1) {
    format.surplus = Surplus::anything;
    if (usual_width(rows) > 1) {
      guesses.add("quote an id that holds them", "ids in column {}, divided by {}", format.from + 1,
                  formats::describe_separator(format.separator));
    }
  }
  format.marked_lines = edges.marked_lines == MarkedLines::rows
                            ? MarkedLines::rows
                            : guess_marked_lines(sample, rows, format, reading.options);
  guesses.tell(reading, sample.place.part);
  return format;
}

}  // namespace oarlock::graph
