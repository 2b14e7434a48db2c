// Chooses the separator and the columns: by the user's flags, by the header, or by position.
#include "graph/read/table_layout.hpp"

#include <algorithm>

#include "formats/printed_rows.hpp"
#include "graph/read/column_names.hpp"
#include "graph/read/end_columns.hpp"
#include "graph/read/guesses.hpp"
#include "graph/read/header_row.hpp"

namespace oarlock::graph {
namespace {

class EdgeLayout {
 public:
  EdgeLayout(const Reading& reading, TableSample& sample)
      : reading_(reading), options_(reading.options), sample_(sample) {}

  RowFormat settle() {
    format_.printed = sample_.unwrap();
    choose_separator();
    if (format_.printed == Printed::dictionaries) {
      start_.body = sample_.rows;
      choose_ends();
      choose_weight_key();
    } else {
      start_ = find_table_start(sample_, format_.separator, options_, reading_.reader);
      pass_header();
      name_columns();
      choose_ends();
      choose_weight();
      choose_decimal_mark();
    }
    refuse_split_brackets();
    choose_width();
    if (options_.vertices) keep_ids();
    format_.marked_lines = guess_marked_lines(sample_, start_.body, format_, options_);
    if (format_.marked_lines == MarkedLines::rows) {
      guesses_.add("--comments", "that an id may start with # or %");
    }
    if (!sample_.rows.empty()) guesses_.tell(reading_, sample_.place.part);
    return format_;
  }

 private:
  template <class... Args>
  [[noreturn]] void fail(const SampleRow& row, fmt::format_string<Args...> text,
                         Args&&... args) const {
    reading_.reader.fail({sample_.place.part, std::max<std::uint64_t>(row.line, 1)}, text,
                         std::forward<Args>(args)...);
  }

  void choose_separator() {
    if (format_.printed == Printed::tuples) {
      guesses_.add("quote an id that holds them", "that brackets enclose each row");
    }
    if (options_.separator) {
      format_.separator = formats::parse_separator(*options_.separator);
    } else {
      const formats::SeparatorGuess guess = sample_.guess_separator();
      if (guess.or_commas) {
        fail(sample_.rows[0], "{} could be divided by commas or by {}; pass --separator",
             quote(sample_.rows[0].text), formats::describe_separator(guess.separator));
      }
      format_.separator = guess.separator;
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

  /// A header that is one field short lacks a name either for row labels or for the last column.
  void name_columns() {
    if (!start_.header) return;
    const SampleRow& header = *start_.header;
    names_ = header.fields;
    if (!is_one_field_short(header, start_.body) || !has_distinct_labels(start_.body)) return;
    const auto from = formats::parse_count(options_.from.value_or(""));
    const auto to = formats::parse_count(options_.to.value_or(""));
    if (from == 1U || to == 1U) return;
    if (!(from && to) && !shows_row_labels(header, start_.body)) {
      fail(header,
           "{} has one field fewer than the rows; pass --from 2 --to 3 if each row starts with a "
           "label, or else --from 1 --to 2",
           quote(header.text));
    }
    names_.insert(names_.begin(), "");
  }

  std::size_t named_column(std::string_view flag, const std::string& name) const {
    const auto number = formats::parse_count(name);
    if (number && *number > 0) return *number - 1;
    if (const auto column = find_column(names_, name)) return *column;
    if (!start_.header) {
      throw_input_error("{}: {} is not a column: without a header, give a number from 1", flag,
                        quote(name));
    }
    reading_.reader.fail({sample_.place.part, format_.header_line},
                         "there is no column {} in {}; give {} one of these or a number from 1",
                         quote(name), quote(start_.header->text), flag);
  }

  std::string describe(std::size_t column) const {
    return column < names_.size() && !names_[column].empty()
               ? fmt::format("column {}", quote(names_[column]))
               : fmt::format("column {}", column + 1);
  }

  EndColumns guess_ends() const {
    if (start_.body.empty() || (options_.from && options_.to)) return {};
    const SampleRow& first = start_.header ? *start_.header : start_.body[0];
    if (is_adjacency_matrix(names_, start_.body)) {
      fail(first,
           "this is an adjacency matrix; save one edge on each line, or pass --from and --to if "
           "the rows are edges");
    }
    const EndsGuess guess = guess_end_columns(names_, start_.body);
    if (guess.rival) {
      fail(first, "the edges could go from {} to {}, or from {} to {}; pass --from and --to",
           describe(guess.ends.from), describe(guess.ends.to), describe(guess.rival->from),
           describe(guess.rival->to));
    }
    return guess.ends;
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
    const std::size_t named = std::ranges::find_if(names_, is_weight_name) - names_.begin();
    const bool has_name = named < names_.size() && !is_end(named);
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
      if (!filled && !lacking && (has_name || follows_ends)) format_.absent_weight = column;
      guesses_.add("--weight", "no weights");
    }
  }

  void choose_weight_key() {
    if (options_.weight == "none") return;
    format_.weight_key = options_.weight.value_or("weight");
    const auto has_weight = [&](const SampleRow& row) {
      return formats::dictionary_value(row.dictionary, format_.weight_key).has_value();
    };
    const bool weighted = options_.weight || std::ranges::any_of(start_.body, has_weight);
    (weighted ? format_.weight : format_.absent_weight) = 2;
    if (options_.weight) return;
    guesses_.add("--weight", "{}", weighted ? "weights in the attribute 'weight'" : "no weights");
  }

  /// Refuses `Row(src=1, dst=2)` and `(1,(2,3))`, whose separators fall inside brackets.
  void refuse_split_brackets() const {
    const auto opens = [](std::string_view id) {
      return id.find_first_of("([") != std::string_view::npos &&
             id.find_first_of(")]") == std::string_view::npos;
    };
    const auto is_split = [&](const SampleRow& row) {
      return !row.text.starts_with('"') &&
             (opens(row.field(format_.from)) || opens(row.field(*format_.to)));
    };
    if (options_.separator || start_.body.empty()) return;
    if (!std::ranges::all_of(start_.body, is_split)) return;
    fail(start_.body[0],
         "an id in {} opens a bracket that it does not close; save plain columns, or pass "
         "--separator if the ids are so",
         quote(start_.body[0].text));
  }

  void keep_ids() {
    for (const SampleRow& row : start_.body) {
      format_.sampled_ids.emplace_back(row.field(format_.from));
      format_.sampled_ids.emplace_back(row.field(*format_.to));
    }
    std::ranges::sort(format_.sampled_ids);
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
    // Nothing but two ids stands before a dictionary.
    if (format_.printed == Printed::dictionaries) return;
    const std::size_t needed =
        1 + std::max({format_.from, *format_.to, format_.weight.value_or(0)});
    std::size_t width = start_.header ? names_.size() : usual_width(start_.body);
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
  /// The header's fields, each above its column.
  std::vector<std::string> names_;
  RowFormat format_;
  Guesses guesses_;
};

}  // namespace

RowFormat settle_edge_layout(const Reading& reading, TableSample& sample) {
  return EdgeLayout(reading, sample).settle();
}

}  // namespace oarlock::graph
