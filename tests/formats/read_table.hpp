// Reads a table of text into plain words, in blocks of a line or two.
#pragma once

#include <fmt/format.h>

#include "formats/table.hpp"
#include "support/files.hpp"

namespace oarlock::formats::table_test {

/// A cell as its column holds it. A null is `null`, and text is in angle brackets.
inline std::string word_of(const Column& column, std::size_t row) {
  if (column.is_null(row)) return "null";
  if (column.kind == Kind::text) return fmt::format("<{}>", column.text(row));
  return column.kind == Kind::real ? fmt::format("{}", column.real(row))
                                   : std::to_string(column.values[row]);
}

/// `NAME:TYPE ...|CELL ...|CELL ...`. Throws InputError.
inline std::string read_table(const Inputs& inputs, const TableOptions& options,
                              std::size_t block_bytes = 11) {
  Console console;
  ReadJob job{.console = console, .limits = LineLimits{block_bytes}};
  Input input(inputs);
  const auto table = open_table(input, options, {.is_free_form = false}, job);
  std::vector<ColumnRequest> requests;
  requests.reserve(table->fields().size());
  for (std::size_t column = 0; column < table->fields().size(); ++column) {
    requests.push_back({column});
  }
  while (true) {
    const std::vector<Field> fields = table->select(requests);
    std::string text;
    const auto add_row = [&](const auto& word_at) {
      for (std::size_t at = 0; at < fields.size(); ++at) {
        if (fields[at].kind != Kind::other) text += word_at(at) + ' ';
      }
      if (!text.empty()) text.back() = '|';
    };
    add_row([&](std::size_t at) { return fields[at].name + ':' + fields[at].type; });
    const auto take = [&](const Batch& batch, unsigned) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        add_row([&](std::size_t at) { return word_of(batch.columns[at], row); });
      }
    };
    if (table->read({.in_order = take})) return text.substr(0, text.size() - 1);
  }
}

/// The same for a file's content, or else the error.
inline std::string outcome(std::string_view content, const TableOptions& options = {}) {
  const test::TemporaryFolder folder;
  try {
    return read_table({folder.write("t", content)}, options);
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace oarlock::formats::table_test
