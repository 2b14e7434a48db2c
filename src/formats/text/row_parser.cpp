// take_plain_rows() reads runs of ordinary rows in place. It leaves every other row to take_row(),
// which has the rules and the errors, and it accepts only what that would, with the same meaning.
#include "formats/text/row_parser.hpp"

#include <algorithm>
#include <cmath>

#include "formats/input/encoding.hpp"

namespace oarlock::formats {
namespace {

using As = ColumnRequest::As;
using Presence = ColumnRequest::Presence;

}  // namespace

RowParser::RowParser(const ParsePlan& plan)
    : plan_(plan),
      layout_(plan.layout),
      splitter_(layout_.dialect),
      has_plain_rows_(!layout_.dialect.has_brackets && layout_.dialect.keys.empty()) {
  const char separator = layout_.dialect.separator;
  for (const unsigned char letter : {separator, '\n', '\r', separator == blanks ? '\t' : '\n'}) {
    ends_cell_[letter] = starts_odd_row_[letter] = true;
  }
  for (const unsigned char letter : std::string_view(" \t#%\x1a\xef\xc2")) {
    starts_odd_row_[letter] = true;
  }
  if (layout_.header && !layout_.is_header_marked) header_start_ = layout_.header->at(0);
}

void RowParser::start(const TextBlock& block, Batch& batch) {
  block_ = &block;
  batch_ = &batch;
  place_ = block.place;
  batch.rows = batch.empty_rows = 0;
  batch.part = place_.part;
  batch.lines.assign(1, {0, place_.line});
  batch.columns.resize(plan_.targets.size());
  steps_.assign(layout_.width(), {});
  needed_cells_ = 0;
  for (std::size_t at = 0; at < plan_.targets.size(); ++at) {
    const Target& target = plan_.targets[at];
    Column& column = batch.columns[at];
    column.truncate(0);
    column.kind = target.as == As::id ? Kind::integer : target.spelling.kind;
    const std::size_t cell =
        block.order.empty() ? target.column
                            : std::ranges::find(block.order, target.column) - block.order.begin();
    const bool is_real = column.kind == Kind::real && target.spelling.decimal.mark == '.';
    steps_[cell] = {!surveys_.empty() || target.presence == Presence::absent ? Step::Scan::cell
                    : column.kind == Kind::integer                           ? Step::Scan::integer
                    : is_real                                                ? Step::Scan::real
                                                                             : Step::Scan::cell,
                    at};
    if (target.presence != Presence::absent) needed_cells_ = std::max(needed_cells_, cell + 1);
  }
  has_integer_pairs_ = steps_.size() == 2 && steps_[0].scan == Step::Scan::integer &&
                       steps_[1].scan == Step::Scan::integer &&
                       layout_.contents[0] == Content::number;
}

bool RowParser::parse(const TextBlock& block, Batch& batch) {
  start(block, batch);
  std::string_view text = block.text;
  // The part's last rows may have one of totals, and are left to take_row().
  std::string_view before_tail = text;
  for (std::size_t rows = 0; block.ends_part && rows <= most_notes; ++rows) {
    before_tail = before_tail.substr(0, before_tail.find_last_not_of(margin_letters) + 1);
    before_tail = before_tail.substr(0, before_tail.rfind('\n') + 1);
  }
  const std::size_t tail_bytes = text.size() - before_tail.size();
  while (!text.empty()) {
    if (has_plain_rows_ && text.size() > tail_bytes) {
      std::string_view head = text.substr(0, text.size() - tail_bytes);
      if (has_integer_pairs_) take_integer_pairs(head);
      take_plain_rows(head);
      text = {head.begin(), text.end()};
    }
    if (!text.empty() && !take_row(text)) return false;
  }
  check_encoding();
  return true;
}

void RowParser::survey(const TextBlock& block, Batch& batch, std::span<Survey> surveys) {
  surveys_ = surveys;
  parse(block, batch);
  surveys_ = {};
}

/// Returns the cell's end, or null.
[[gnu::always_inline]] inline const char* RowParser::take_plain_cell(const char* at,
                                                                     const char* end, Step step) {
  const auto ends_cell = [&](const char* place) {
    return ends_cell_[static_cast<unsigned char>(*place)];
  };
  if (step.scan == Step::Scan::integer || step.scan == Step::Scan::real) {
    Column& column = batch_->columns[step.target];
    const bool is_negative = *at == '-';
    std::uint64_t digits = 0;
    const char* stop = scan_digits(at + (is_negative ? 1 : 0), digits);
    const auto whole = static_cast<std::int64_t>(is_negative ? 0 - digits : digits);
    const bool is_whole = stop != nullptr && ends_cell(stop) && !(is_negative && digits == 0);
    if (is_whole && column.kind == Kind::integer) {
      column.values.push_back(whole);
      return stop;
    }
    if (stop != nullptr && step.scan == Step::Scan::real) {
      auto value = static_cast<double>(whole);
      if (*stop == '.')
        stop = scan_number(at, end, value);
      else if (!is_whole || stop - at > 15)
        stop = nullptr;
      if (stop != nullptr && ends_cell(stop) && std::isfinite(value)) {
        column.add_real(value);
        return stop;
      }
    }
  }
  Cell cell;
  const char* stop = at;
  if (*at == '"' && layout_.dialect.quotes != Quotes::none) {
    do {
      ++stop;
    } while (*stop != '"' && *stop != '\n' && *stop != '\\');
    if (*stop != '"' || !ends_cell(stop + 1) || stop == at + 1) return nullptr;
    cell = {{at + 1, stop++}, true};
  } else {
    while (!ends_cell(stop)) {
      ++stop;
    }
    cell = {{at, stop}};
    // Blanks may hide a quote, and between blanks there is no empty cell, but may be a comment.
    if ((*at == ' ' || *at == '\t') && cell.text.find('"') != cell.text.npos) return nullptr;
    if (layout_.dialect.separator == blanks && (stop == at || *at == '#')) return nullptr;
  }
  return step.scan == Step::Scan::skip || add_cell(cell, step.target) ? stop : nullptr;
}

/// The rows of most large graphs are worth a loop of their own.
void RowParser::take_integer_pairs(std::string_view& text) {
  Column& firsts = batch_->columns[steps_[0].target];
  Column& seconds = batch_->columns[steps_[1].target];
  if (firsts.kind != Kind::integer || seconds.kind != Kind::integer) return;
  const char separator = layout_.dialect.separator;
  const char* row = text.begin();
  constexpr std::size_t most = 512;
  for (std::size_t rows = most; rows == most;) {
    std::array<std::uint64_t, most> first;
    std::array<std::uint64_t, most> second;
    for (rows = 0; rows < most && row != text.end(); ++rows) {
      const char* at = scan_digits(row, first[rows]);
      at = at != nullptr && *at == separator ? scan_digits(at + 1, second[rows]) : nullptr;
      if (at != nullptr && *at == '\r') ++at;
      if (at == nullptr || *at != '\n') break;
      row = at + 1;
    }
    firsts.values.insert(firsts.values.end(), first.begin(), first.begin() + rows);
    seconds.values.insert(seconds.values.end(), second.begin(), second.begin() + rows);
    batch_->rows += rows;
    place_.line += rows;
  }
  text = {row, text.end()};
}

void RowParser::take_plain_rows(std::string_view& text) {
  const char* row = text.begin();
  std::size_t rows = batch_->rows;
  const Step* const last = &steps_.back();
  while (row != text.end() && !starts_odd_row_[static_cast<unsigned char>(*row)]) {
    if (const char* const first = row + (*row == '"' ? 1 : 0);
        !header_start_.empty() && *first == header_start_[0] &&
        std::string_view(first, text.end()).starts_with(header_start_)) {
      break;
    }
    const char* at = row;
    for (const Step* step = steps_.data(); at != nullptr; ++step, ++at) {
      at = take_plain_cell(at, text.end(), *step);
      if (at == nullptr || step == last) break;
      if (*at == '\n' || *at == '\r') {
        at = nullptr;
        break;
      }
    }
    if (at != nullptr && *at == '\r') ++at;
    if (at == nullptr || *at != '\n') {
      for (Column& column : batch_->columns) {
        column.truncate(rows);
      }
      break;
    }
    row = at + 1;
    ++rows;
  }
  place_.line += rows - std::exchange(batch_->rows, rows);
  text = {row, text.end()};
}

bool RowParser::take_row(std::string_view& text) {
  // Files that were joined keep their byte-order marks.
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::uint64_t lines = 1;
  bool is_data = false;
  std::string_view after_line = text;
  if (layout_.dialect.has_comments && is_comment(take_line(after_line))) {
    text = after_line;
  } else {
    const std::string_view row = splitter_.take_row(text);
    if (splitter_.has_bad_quote()) {
      fail(
          "a quote in {} is not closed at the end of its cell; correct it, or pass --quotes none "
          "or --quotes backslash",
          quote(row));
    }
    lines += std::ranges::count(row, '\n');
    if (lines > 1) check_line_breaks(row);
    is_data = !is_skipped(row, text);
  }
  const std::span<const Cell> cells = splitter_.cells();
  for (std::size_t at = 0; is_data && at < steps_.size(); ++at) {
    const Cell cell = at < cells.size() ? cells[at] : Cell();
    if (steps_[at].scan == Step::Scan::skip || add_cell(cell, steps_[at].target)) continue;
    if (plan_.targets[steps_[at].target].as == As::own) return false;
    fail_for_cell(cell, plan_.targets[steps_[at].target]);
  }
  batch_->rows += is_data ? 1 : 0;
  place_.line += lines;
  if (batch_->lines.back().first == batch_->rows) batch_->lines.pop_back();
  if (!is_data || lines > 1) batch_->lines.emplace_back(batch_->rows, place_.line);
  return true;
}

bool RowParser::add_id(std::string_view id, std::size_t target) {
  Column& column = batch_->columns[target];
  if (column.kind == Kind::integer) {
    if (const auto integer = parse_plain_integer(id)) {
      column.values.push_back(*integer);
      return true;
    }
    const std::vector<std::int64_t> integers = std::exchange(column, {Kind::text}).values;
    for (const std::int64_t integer : integers) {
      column.add_text(std::to_string(integer));
    }
  }
  column.add_text(id);
  return true;
}

/// Returns false, having added nothing, for a cell that does not suit its target.
bool RowParser::add_cell(const Cell& cell, std::size_t index) {
  const Target& target = plan_.targets[index];
  Column& column = batch_->columns[index];
  const std::string_view value = trim_field(cell.text);
  const bool is_text = layout_.is_quoted_text(value, cell.is_quoted);
  if (!surveys_.empty()) {
    surveys_[index].add(value, is_text);
    return true;
  }
  if (target.as == As::id) return !cell.trimmed().empty() && add_id(cell.trimmed(), index);
  if (column.kind == Kind::text) {
    if (target.must_be_empty ? !value.empty() : target.must_be_missing && !is_missing(value))
      return false;
    const std::string_view text =
        layout_.is_padded && !plan_.expectation.is_exact ? cell.trimmed() : cell.text;
    const bool is_empty_text = cell.is_quoted && (is_text || plan_.expectation.is_exact);
    text.empty() && !is_empty_text ? column.add_null() : column.add_text(text);
    return true;
  }
  if (target.presence == Presence::absent && is_number(value)) return false;
  if (is_text && target.as == As::own && !value.empty()) return false;
  if (target.presence == Presence::absent || is_missing(value)) {
    if (target.presence == Presence::required) return false;
    column.add_null();
    return true;
  }
  const std::optional<std::int64_t> parsed = target.spelling.parse(value);
  if (!parsed ||
      (target.presence == Presence::required && !std::isfinite(std::bit_cast<double>(*parsed)))) {
    return false;
  }
  column.values.push_back(*parsed);
  return true;
}

void RowParser::fail_for_cell(const Cell& cell, const Target& target) const {
  const std::string_view value = trim_field(cell.text);
  const std::string column = plan_.table.describe_column(target.column);
  if (value.empty()) fail("{} is empty; fill it in or remove the row{}", column, target.remedy);
  if (target.presence == Presence::absent) {
    fail("{} holds {}, and is empty in the first rows; fill it in{}", column, quote(value),
         target.remedy);
  }
  if (is_number(value) && !target.spelling.parse(value)) {
    fail(
        "{} holds {}, whose mark is not plain from the first rows; pass --decimal comma or "
        "--decimal point",
        column, quote(value));
  }
  fail("{} holds {}, which is not a {}number; correct it{}", column, quote(value),
       is_number(value) ? "finite " : "", target.remedy);
}

void RowParser::check_encoding() const {
  for (const Column& column : batch_->columns) {
    if (column.kind != Kind::text || is_ascii(column.bytes)) continue;
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (is_utf8(column.text(row))) continue;
      throw_input_error("{}: {} is not UTF-8; pass --encoding, such as --encoding windows-1252",
                        plan_.table.name_row(batch_->place_of(row)), quote(column.text(row)));
    }
  }
}

}  // namespace oarlock::formats
