// The one reader: any input as typed columns, for a workload that only chooses among them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/stages.hpp"
#include "base/text/console.hpp"
#include "formats/columns.hpp"
#include "formats/input/input.hpp"
#include "formats/text/sniff/layout.hpp"

namespace oarlock::formats {

/// What a reading told the user: its guesses and warnings, a line each.
using Notes = std::vector<std::string>;

/// What a reading runs with.
struct ReadJob {
  std::uint64_t memory_bytes = 0;
  /// The most batches in flight. The budget may allow fewer.
  unsigned slots = 1;
  StageRunner run = run_on_this_thread;
  Console& console;
  Notes notes;
  /// For tests, which want blocks of a line or two.
  std::optional<LineLimits> limits;
  /// Of an input that can be shared, and that is text, Parquet or Arrow. With several readers, no
  /// column may be requested as `own`.
  InputShare share;

  /// Tells the user, and keeps the text. Not thread-safe.
  void note(std::string text) { console.note(notes.emplace_back(std::move(text))); }

  LineLimits plan_lines() { return limits ? *limits : LineLimits::within(memory_bytes, slots); }
};

struct ColumnRequest {
  /// With `own`, the column comes in the type that suits all its values. With `id`, a batch of it
  /// is integers or text, whichever holds that batch as it was written. `text` is for text files
  /// alone.
  enum class As : std::uint8_t { own, real, id, text };
  /// A `required` value is there, and is finite. An `absent` one is no number.
  enum class Presence : std::uint8_t { any, required, absent };

  std::size_t column = 0;
  As as = As::own;
  Presence presence = Presence::any;
  /// Ends the error about a value, such as ", or pass --weight none".
  std::string_view remedy;
};

/// What a row of text may have beyond the table's width. Unless that is `nothing`, a row may also
/// end after the last column that is read.
enum class Surplus : std::uint8_t { nothing, words, anything };

/// Some rows of one part.
struct Batch {
  std::size_t rows = 0;
  /// One for each request.
  std::vector<Column> columns;
  std::size_t part = 0;
  /// A row and its line, or its number in the part, wherever that is not the next one.
  std::vector<std::pair<std::size_t, std::uint64_t>> lines;
  /// The rows of empty cells that were left out, and the line of the first.
  std::uint64_t empty_rows = 0;
  std::uint64_t first_empty_line = 0;

  Place place_of(std::size_t row) const;
};

/// What a workload does with the batches. Each is valid during the call.
struct Receiver {
  using Take = std::function<void(const Batch&, unsigned slot)>;

  /// Any number of calls at once, each with a slot of its own below ReadJob::slots.
  Take in_parallel;
  /// One call at a time, in the input's order, after that batch's `in_parallel`.
  Take in_order;
};

/// Bad input is an InputError that names the first fault's file and row.
class SourceTable {
 public:
  virtual ~SourceTable() = default;
  SourceTable(const SourceTable&) = delete;
  SourceTable& operator=(const SourceTable&) = delete;

  const std::string& name() const { return name_; }
  /// The folders `name=value` add columns after the stored ones. The kinds of a text's columns are
  /// those that its first rows suggest.
  const std::vector<Field>& fields() const { return fields_; }
  std::vector<std::string> names() const;
  std::size_t stored_columns() const { return stored_columns_; }
  /// Null unless the input is text.
  virtual const Layout* layout() const { return nullptr; }
  /// Set for a file that holds a graph: whether it is directed. A row without a target is a vertex.
  std::optional<bool> is_directed_graph() const { return is_directed_graph_; }

  /// `column 3` or `column 3 ('x')`.
  std::string describe_column(std::size_t column) const;
  /// `FILE:LINE`, or `FILE, row N`.
  virtual std::string name_row(Place place) const = 0;

  /// Adds to the note that tells what was guessed. `guess` ends with its flag, in brackets.
  void add_guess(std::string guess) { guesses_.push_back(std::move(guess)); }

  /// Returns the columns' fields as they will come. One of kind `other` is unnamed and empty.
  std::vector<Field> select(std::vector<ColumnRequest> requests,
                            Surplus surplus = Surplus::nothing);

  /// Returns false, having stopped, if a late value does not suit the type of an `own` column. The
  /// next select() then looks at all of them, so that the next read() succeeds.
  bool read(const Receiver& receiver);

 protected:
  struct Misfit : std::exception {};

  SourceTable(std::string name, ReadJob& job) : job_(job), name_(std::move(name)) {}

  /// Call it once, from the constructor. `input` is null for a table in memory.
  void set_fields(std::vector<Field> stored, const Input* input);
  virtual std::vector<Field> select_stored(std::vector<ColumnRequest> requests,
                                           Surplus surplus) = 0;
  /// Calls the two as Receiver's are called.
  virtual void read_stored(FunctionRef<void(Batch&, unsigned)> in_parallel,
                           const Receiver::Take& in_order) = 0;

  ReadJob& job_;
  std::optional<bool> is_directed_graph_;

 private:
  void add_partition_columns(Batch& batch) const;

  std::string name_;
  const Input* input_ = nullptr;
  std::vector<Field> fields_;
  std::size_t stored_columns_ = 0;
  /// For each column from the folders' names, its value in each part.
  std::vector<std::vector<std::optional<std::string>>> partitions_;
  std::vector<ColumnRequest> requests_;
  std::vector<std::string> guesses_;
};

/// `input`, `job` and what `expectation` refers to must outlive the table. Throws InputError for a
/// flag that does not apply to the input's format.
std::unique_ptr<SourceTable> open_table(Input& input, const TableOptions& options,
                                        Expectation expectation, ReadJob& job);

/// The same for text that `reader` has been opened on, and has only sampled.
std::unique_ptr<SourceTable> open_text_table(std::unique_ptr<LineReader> reader,
                                             const TableOptions& options, Expectation expectation,
                                             ReadJob& job);

/// A table in memory, which a thread of Python serves at the other end of `socket`.
std::unique_ptr<SourceTable> open_python_table(File socket, std::string name, ReadJob& job);

/// Where `name` is among `names`, if need be in another case. Throws InputError if several match.
std::optional<std::size_t> find_name(std::string_view name, std::span<const std::string> names);

/// The column, from 0, with that name or number from 1. Throws InputError, which starts with
/// `flag`.
std::size_t find_column(std::string_view flag, std::string_view word,
                        std::span<const std::string> names);

/// The same for each of a list in the form of TableOptions::columns.
std::vector<std::size_t> find_columns(std::string_view list, std::span<const std::string> names);

}  // namespace oarlock::formats
