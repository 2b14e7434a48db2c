// Turns a block of delimited text into a batch of typed columns.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "formats/table.hpp"

namespace oarlock::formats {

/// What the parsers of one reading share.
struct ParsePlan {
  const SourceTable& table;
  const Layout& layout;
  const TableOptions& options;
  const Expectation& expectation;
  Surplus surplus = Surplus::nothing;

  struct Target : ColumnRequest {
    Spelling spelling;
    /// An `own` column of text that has had only empty cells so far, or only missing ones.
    bool must_be_empty = false;
    bool must_be_missing = false;
  };
  std::vector<Target> targets;
};

struct TextBlock : Block {
  /// For each column of the part, that of the table; empty if they are in the same order.
  std::vector<std::size_t> order;
  /// No row of the part follows it.
  bool ends_part = false;
};

/// One thread at a time may use a parser. It throws InputError with the line of the first fault.
class RowParser {
 public:
  /// The lines that may follow a row of totals.
  static constexpr std::size_t most_notes = 3;

  /// `plan` must outlive it.
  explicit RowParser(const ParsePlan& plan);

  /// Replaces `batch`. Returns false if a cell does not suit the spelling of an `own` column.
  bool parse(const TextBlock& block, Batch& batch);

  /// Adds the cells to `surveys`, one for each target, instead.
  void survey(const TextBlock& block, Batch& batch, std::span<Survey> surveys);

 private:
  using Target = ParsePlan::Target;

  /// What to do with one column of the part.
  struct Step {
    enum class Scan : std::uint8_t { skip, integer, real, cell };
    Scan scan = Scan::skip;
    std::size_t target = 0;
  };

  void start(const TextBlock& block, Batch& batch);
  void take_integer_pairs(std::string_view& text);
  void take_plain_rows(std::string_view& text);
  const char* take_plain_cell(const char* at, const char* end, Step step);
  bool take_row(std::string_view& text);
  bool is_comment(std::string_view line);
  bool is_skipped(std::string_view row, std::string_view rest);
  void check_width(std::string_view row) const;
  void check_line_breaks(std::string_view row) const;
  bool add_cell(const Cell& cell, std::size_t target);
  bool add_id(std::string_view id, std::size_t target);
  [[noreturn]] void fail_for_cell(const Cell& cell, const Target& target) const;
  void check_encoding() const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) const {
    throw_input_error("{}: {}", plan_.table.name_row(place_),
                      fmt::format(text, std::forward<Args>(args)...));
  }

  const ParsePlan& plan_;
  const Layout& layout_;
  RowSplitter splitter_;
  /// The first letters of the rows that take_plain_rows() leaves to take_row().
  std::array<bool, 256> starts_odd_row_{};
  std::array<bool, 256> ends_cell_{};
  std::string header_start_;
  bool has_plain_rows_;

  const TextBlock* block_ = nullptr;
  Batch* batch_ = nullptr;
  std::span<Survey> surveys_;
  std::vector<Step> steps_;
  std::size_t needed_cells_ = 0;
  bool has_integer_pairs_ = false;
  Place place_;
};

}  // namespace oarlock::formats
