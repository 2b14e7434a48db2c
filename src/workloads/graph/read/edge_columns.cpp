// Goes by the columns' names, and by their values where a name has two meanings.
#include "graph/read/edge_columns.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text/text.hpp"
#include "graph/read/column_names.hpp"

namespace oarlock::graph {
namespace {

using formats::Likeness;
using formats::SourceTable;
using SampleRows = std::span<const formats::SampleRow>;

SampleRows sample_of(const SourceTable& table) {
  return table.layout() != nullptr ? SampleRows(table.layout()->rows) : SampleRows();
}

/// The rows and the columns have the same labels, or the cells are a square of zeros and ones.
bool is_adjacency_matrix(const formats::Layout& layout) {
  const std::size_t labels = layout.header ? 1 : 0;
  const std::size_t side = layout.width() - labels;
  if (layout.width() < 3 || layout.rows.size() > side) return false;
  bool has_zero_diagonal = true;
  for (std::size_t at = 0; at < layout.rows.size(); ++at) {
    const formats::Cells& cells = layout.rows[at].cells;
    const auto is_entry = [&](const std::string& cell) {
      if (labels == 1) return formats::content_of(cell) <= formats::Content::number;
      return formats::parse_number(cell) == 0.0 || formats::parse_number(cell) == 1.0;
    };
    if (!std::ranges::all_of(std::span(cells).subspan(labels, side), is_entry)) return false;
    has_zero_diagonal = has_zero_diagonal && formats::parse_number(cells[at + labels]) == 0.0;
    // R puts a letter before a column's number.
    const std::string& name = layout.names[at + labels];
    if (labels == 1 && name != cells[0] && name != "V" + cells[0] && name != "X" + cells[0])
      return false;
  }
  // The sample holds only the first rows of a large matrix. pandas numbers the rows and the unnamed
  // columns of a short edge list in the same way.
  const bool is_square = layout.rows.size() == side || (side > 16 && !layout.rows.empty());
  return is_square &&
         (layout.contents[0] != formats::Content::number || side > 3 || has_zero_diagonal);
}

/// Works on the columns that --columns leaves, and so on places among those.
class EdgeChoice {
 public:
  EdgeChoice(SourceTable& table, const ReadOptions& options)
      : table_(table), options_(options), layout_(table.layout()), columns_(table.fields().size()) {
    std::iota(columns_.begin(), columns_.end(), 0);
    if (options.table.columns)
      columns_ = formats::find_columns(*options.table.columns, table.names());
    for (const std::size_t column : columns_) {
      names_.push_back(table.fields()[column].name);
    }
    has_names_ = layout_ == nullptr || layout_->header;
    if (columns_.size() < 2) {
      throw_input_error("{}: edges take two columns, and it has {}", table.name(), columns_.size());
    }
  }

  EdgeColumns choose() {
    EdgeColumns chosen = choose_ends();
    choose_weight(chosen);
    if (layout_ != nullptr) check_text_ids(chosen);
    return chosen;
  }

 private:
  const formats::Field& field(std::size_t place) const { return table_.fields()[columns_[place]]; }

  std::string describe(std::size_t column) const {
    const std::string& name = table_.fields()[column].name;
    return name.empty() ? fmt::format("column {}", column + 1) : "column " + quote(name);
  }

  [[noreturn]] void fail(const std::string& text) const {
    if (sample_of(table_).empty()) throw_input_error("{}: {}", table_.name(), text);
    formats::Place place = sample_of(table_)[0].place;
    place.line -= layout_->header && place.line > 1 ? 1 : 0;
    throw_input_error("{}: {}", table_.name_row(place), text);
  }

  bool has_distinct_values(std::size_t place) const {
    std::set<std::string_view> seen;
    return std::ranges::all_of(sample_of(table_), [&](const formats::SampleRow& row) {
      return seen.insert(row.cell(columns_[place])).second;
    });
  }

  /// The first neighbours from `start` on with names such as `node1,node2` or `u,v`.
  static std::optional<EndColumns> find_twins(std::span<const std::string> names,
                                              std::size_t start) {
    for (std::size_t place = start; place + 1 < names.size(); ++place) {
      const std::string& name = names[place];
      const bool may_be_ids = place == start || name.size() == 1 || is_id_name(name);
      if (may_be_ids && are_twin_names(name, names[place + 1])) return {{place, place + 1}};
    }
    return std::nullopt;
  }

  /// The likeliest pair, and any that is as likely.
  using Guess = std::pair<EndColumns, std::optional<EndColumns>>;

  Guess guess_by_position(std::span<const std::string> names) const {
    std::size_t from = 0;
    while (from + 2 < names.size() && (is_index_name(names[from]) || is_weight_name(names[from]))) {
      ++from;
    }
    const EndColumns first{from, from + 1};
    if (from + 2 >= names.size()) return {first, {}};
    if (is_weight_name(names[from + 1])) return {{from, from + 2}, {}};

    const bool keyed = is_key_name(names[from]);
    if (keyed && are_twin_names(names[from + 1], names[from + 2]))
      return {{from + 1, from + 2}, {}};
    const auto twins = find_twins(names, from);
    if (twins && twins->from == from) return {first, {}};
    if (twins && twins->from == from + 1 && !is_id_name(names[from])) return {*twins, {}};
    if (twins && (keyed || !is_id_name(names[from]) || !is_id_name(names[from + 1])))
      return {first, twins};
    if (!keyed || is_weight_name(names[from + 2]) || !has_distinct_values(from)) return {first, {}};
    // The ends may follow the key, as in `id,giver,taker`, unless it is `id,parent,name`.
    const auto alike = [&](std::size_t place) {
      return field(place).is_number() == field(place + 1).is_number();
    };
    const bool third_has_ids = is_id_name(names[from + 2]) && !is_key_name(names[from + 2]);
    if (third_has_ids || !alike(from) || (alike(from + 1) && field(from).is_number())) {
      return {first, EndColumns{from + 1, from + 2}};
    }
    return {first, {}};
  }

  Guess guess_ends() const {
    if (!has_names_) return {};
    // Dates named `from` and `to` bound a period.
    std::vector<std::string> undated = names_;
    for (std::size_t place = 0; place < undated.size() && undated.size() > 3; ++place) {
      const SampleRows rows = sample_of(table_);
      if (field(place).is_temporal() ||
          (!rows.empty() && formats::resembles_date(rows[0].cell(columns_[place])) &&
           is_range_name(names_[place]))) {
        undated[place].clear();
      }
    }
    const auto named = find_named_ends(undated);
    if (!named) return options_.table.columns ? Guess() : guess_by_position(names_);
    // In `company,supplier,from,to` the later pair may be years, or prices.
    const auto before = std::span(names_).first(std::min(named->from, named->to));
    const auto may_be_end = [](const std::string& name) {
      return !is_index_name(name) && !is_key_name(name) && !is_weight_name(name);
    };
    if (is_range_name(names_[named->from]) && std::ranges::count_if(before, may_be_end) >= 2) {
      return {guess_by_position(before).first, named};
    }
    return {*named, {}};
  }

  EdgeColumns choose_ends() {
    const std::vector<std::string> names = table_.names();
    const bool is_given = options_.from && options_.to;
    if (layout_ != nullptr && !is_given && !options_.table.columns &&
        is_adjacency_matrix(*layout_)) {
      fail(
          "this is an adjacency matrix; save one edge on each line, or pass --from and --to if the "
          "rows are edges");
    }
    if (layout_ != nullptr && !layout_->short_header.empty() &&
        !(is_given && formats::parse_count(*options_.from) && formats::parse_count(*options_.to))) {
      throw_input_error(
          "{}; pass --from 2 --to 3 if each row starts with a label, or else --from 1 --to 2",
          layout_->short_header);
    }
    const auto [ends, rival] = is_given ? Guess() : guess_ends();
    const EdgeColumns guess{columns_[ends.from], columns_[ends.to]};
    if (rival) {
      fail(fmt::format("the edges could go from {} to {}, or from {} to {}; pass --from and --to",
                       describe(guess.from), describe(guess.to), describe(columns_[rival->from]),
                       describe(columns_[rival->to])));
    }
    EdgeColumns chosen = guess;
    if (options_.from) chosen.from = formats::find_column("--from", *options_.from, names);
    if (options_.to) chosen.to = formats::find_column("--to", *options_.to, names);
    if (chosen.from == chosen.to && !options_.to) chosen.to = guess.from;
    if (chosen.from == chosen.to && !options_.from) chosen.from = guess.to;
    if (chosen.from == chosen.to) throw_input_error("--from and --to name one column; name two");
    if (!is_given && (chosen.from != 0 || chosen.to != 1)) {
      table_.add_guess(fmt::format("edges from {} to {} (--from, --to)", describe(chosen.from),
                                   describe(chosen.to)));
    }
    return chosen;
  }

  void choose_weight(EdgeColumns& chosen) {
    const auto is_end = [&](std::size_t column) {
      return column == chosen.from || column == chosen.to;
    };
    if (options_.weight == "none") return;
    if (options_.weight) {
      chosen.weight = formats::find_column("--weight", *options_.weight, table_.names());
      if (!is_end(*chosen.weight)) return;
      throw_input_error("--weight names a column of ids; name another, or pass --from and --to");
    }
    auto place = columns_.begin() + (std::ranges::find_if(names_, is_weight_name) - names_.begin());
    const bool is_named = place != columns_.end() && !is_end(*place);
    if (!is_named) {
      place = std::max(std::ranges::find(columns_, chosen.from),
                       std::ranges::find(columns_, chosen.to));
      // The next column is a weight only by custom, which does not hold for an attribute, a
      // folder's name, pandas' index, or what follows columns that the user has picked out.
      const bool is_picked =
          layout_ != nullptr && (options_.from || options_.to) && place != columns_.begin() + 1;
      if (place != columns_.end()) ++place;
      const bool is_custom = place != columns_.end() && !is_picked &&
                             *place < table_.stored_columns() && !table_.is_directed_graph() &&
                             !table_.fields()[*place].name.starts_with("__index_level_");
      if (!is_custom) {
        if (columns_.size() > 2) table_.add_guess("no weights (--weight)");
        return;
      }
    }
    const std::size_t column = *place;
    const auto any = [&](const auto& test) {
      return std::ranges::any_of(sample_of(table_),
                                 [&](auto& row) { return test(row.cell(column)); });
    };
    const bool is_empty = layout_ != nullptr && column < table_.stored_columns() &&
                          !any([](std::string_view cell) { return !cell.empty(); });
    if (is_empty) chosen.absent_weight = column;
    if (!is_empty && (is_named || table_.fields()[column].is_number() || any(formats::is_number)))
      chosen.weight = column;
    if (layout_ != nullptr || !is_named) {
      table_.add_guess(fmt::format(
          "{} (--weight)", chosen.weight ? "weights in " + describe(column) : "no weights"));
    }
  }

  void check_text_ids(const EdgeColumns& chosen) const {
    const SampleRows rows = sample_of(table_);
    const auto opens = [](std::string_view id) {
      return id.find_first_of("([") != id.npos && id.find_first_of(")]") == id.npos;
    };
    const auto is_split = [&](const formats::SampleRow& row) {
      return !row.are_quoted[0] && (opens(row.cell(chosen.from)) || opens(row.cell(chosen.to)));
    };
    if (rows.empty()) return;
    if (!options_.table.separator && std::ranges::all_of(rows, is_split)) {
      fail(
          "the ids open a bracket that they do not close; save plain columns, or pass --separator "
          "if they are so");
    }
    // In `Ann Lee Bob Ray`, nothing shows where a name ends.
    const bool is_chosen =
        options_.from || options_.to || options_.table.columns || options_.weight;
    const bool has_numbers = field(0).is_number() && field(1).is_number();
    if (layout_->dialect.separator != formats::blanks || layout_->header || is_chosen ||
        has_numbers || rows[0].are_quoted[0]) {
      return;
    }
    if (std::ranges::count(std::span(layout_->contents).subspan(2), formats::Content::word) > 0) {
      fail(fmt::format(
          "the rows have {} columns of words, divided by spaces, so an id may have several words; "
          "quote such ids, or pass --from 1 --to 2",
          layout_->width()));
    }
  }

  SourceTable& table_;
  const ReadOptions& options_;
  const formats::Layout* layout_;
  std::vector<std::size_t> columns_;
  std::vector<std::string> names_;
  bool has_names_;
};

std::set<std::string_view, std::less<>> sampled_ids(const SourceTable& edges,
                                                    const EdgeColumns& ends) {
  std::set<std::string_view, std::less<>> ids;
  for (const formats::SampleRow& row : sample_of(edges)) {
    ids.insert({row.cell(ends.from), row.cell(ends.to)});
  }
  return ids;
}

}  // namespace

formats::Expectation expect_edges(const ReadOptions& options) {
  const auto judge = [&options](std::span<const std::string> row) {
    const auto has = [&](const std::optional<std::string>& name) {
      return name && !formats::parse_count(*name) &&
             std::ranges::count(row, lower_case(*name), lower_case) > 0;
    };
    if (find_named_ends(row) || has(options.from) || has(options.to) ||
        (options.weight != "none" && has(options.weight))) {
      return Likeness::certain;
    }
    const bool are_names = row.size() >= 2 && (are_twin_names(row[0], row[1]) ||
                                               (is_id_name(row[0]) && is_id_name(row[1])));
    return are_names || std::ranges::any_of(row, is_weight_name) ? Likeness::likely
                                                                 : Likeness::unknown;
  };
  const bool names_key = options.weight && options.weight != "none";
  return {
      .least_columns = 2, .judge_names = judge, .keys = {names_key ? *options.weight : "weight"}};
}

EdgeColumns choose_edge_columns(SourceTable& table, const ReadOptions& options) {
  return EdgeChoice(table, options).choose();
}

std::unique_ptr<SourceTable> open_vertices(formats::Input& input, const SourceTable& edges,
                                           const EdgeColumns& ends, const ReadOptions& options,
                                           formats::ReadJob& context) {
  const formats::Layout* const layout = edges.layout();
  // The flags describe the edges. Here a first row of words is a vertex unless those have a header.
  const bool has_header = layout == nullptr || (layout->header && !layout->is_header_marked);
  const auto judge = [ids = sampled_ids(edges, ends), has_header,
                      says_yes = options.table.header == true](std::span<const std::string> row) {
    if (std::ranges::any_of(row, [&](const std::string& cell) { return ids.contains(cell); })) {
      return row[0].empty() ? Likeness::certain : Likeness::data;
    }
    const bool is_words = std::ranges::none_of(row, formats::is_number);
    if (std::ranges::any_of(row, is_vertex_list_name) || (says_yes && is_words))
      return Likeness::likely;
    // Where ids may be words, one above numbers is no sign of a header.
    const bool may_be_id =
        row.size() == 1 && is_words && !has_header && !std::ranges::all_of(ids, formats::is_number);
    return may_be_id ? Likeness::data : Likeness::unknown;
  };
  formats::TableOptions flags;
  if (is_text(input.format())) {
    flags = {.encoding = options.table.encoding,
             .quotes = options.table.quotes,
             .comments = options.table.comments};
  }
  return formats::open_table(
      input, flags,
      {.favours_data = !has_header,
       .header_remedy =
           "start the file with the line `id` if it is a vertex, and rename it `id` if not",
       .judge_names = judge,
       .usual_separator = layout != nullptr ? layout->dialect.separator : '\t'},
      context);
}

std::size_t choose_vertex_column(SourceTable& table, const SourceTable& edges,
                                 const EdgeColumns& ends) {
  const formats::Layout* const layout = table.layout();
  const std::vector<formats::Field>& fields = table.fields();
  if (layout != nullptr && !layout->header) {
    if (layout->dialect.separator != formats::blanks || layout->width() < 2 ||
        fields[0].is_number())
      return 0;
    throw_input_error("{}: an id of several words needs quotes",
                      table.name_row(layout->rows.at(0).place));
  }
  const auto ids = sampled_ids(edges, ends);
  const bool are_numbers = edges.fields().size() > 1 && edges.fields()[ends.from].is_number() &&
                           edges.fields()[ends.to].is_number();
  std::vector<std::size_t> columns(table.stored_columns());
  std::iota(columns.begin(), columns.end(), 0);
  // Each test narrows the columns, unless none would pass it.
  const auto prefer = [&](const auto& test) {
    if (std::ranges::any_of(columns, test)) std::erase_if(columns, std::not_fn(test));
  };
  const auto has_edge_ids = [&](std::size_t column) {
    return std::ranges::any_of(sample_of(table),
                               [&](auto& row) { return ids.contains(row.cell(column)); });
  };
  prefer([&](std::size_t column) { return !is_index_name(fields[column].name); });
  prefer([&](std::size_t column) {
    return has_edge_ids(column) || fields[column].is_number() == are_numbers;
  });
  // Any small number may match an id by chance.
  if (!are_numbers) prefer(has_edge_ids);
  prefer([&](std::size_t column) { return lower_case(fields[column].name) == "id"; });
  prefer([&](std::size_t column) { return is_id_name(fields[column].name); });
  prefer([&](std::size_t column) { return lower_case(fields[column].name).ends_with("id"); });
  prefer(has_edge_ids);
  if (columns.size() > 1 && !(columns[0] == 0 && is_id_name(fields[0].name))) {
    throw_input_error("{}: the ids of --vertices could be in column {} or {}; name theirs id",
                      table.name(), quote(fields[columns[0]].name), quote(fields[columns[1]].name));
  }
  if (fields.size() > 1)
    table.add_guess(fmt::format("ids in {}", table.describe_column(columns[0])));
  return columns.at(0);
}

}  // namespace oarlock::graph
