// Declares the flags that say how to read a file.
#include "cli/read_flags.hpp"

#include <limits>

#include "base/units.hpp"

namespace oarlock::cli {
namespace {

void add_yes_or_no(Command command, const std::string& name, std::optional<bool>& value,
                   const std::string& help) {
  command.option(
      name, "yes|no", [&value](const std::string& word) { value = parse_switch(word); }, help);
}

/// For any delimited text.
template <class Options>
void add_text_flags(Command command, Options& options) {
  command.text("--separator", "CHAR", options.separator,
               "What divides the columns: one character, tab or space");
  add_yes_or_no(command, "--header", options.header, "Whether the first row names the columns");
  command.count("--skip-lines", options.skip_lines, 0, std::numeric_limits<std::uint32_t>::max(),
                "The number of title lines above the table");
  command.choice(
      "--decimal", {"point", "comma"},
      [&options](std::size_t word) { options.decimal = word == 0 ? '.' : ','; },
      "The decimal mark of numbers");
}

}  // namespace

void add_read_flags(Command command, graph::ReadOptions& options) {
  // The words are in the order of FileFormat.
  command.choice(
      "--format", {"edges", "mtx", "metis", "dimacs", "konect"},
      [&options](std::size_t word) { options.format = static_cast<graph::FileFormat>(word); },
      "The file's format (default: told from its content, then its name)");
  command.flag("--undirected", options.undirected, "Every edge goes both ways");
  command.flag("--directed", options.directed, "Ignore a comment that calls the edges undirected");
  command.text("--vertices", "FILE", options.vertices,
               "More vertices, one per line, which need not have an edge");
  command.text("--from", "COLUMN", options.from, "The sources' column, by name or number from 1");
  command.text("--to", "COLUMN", options.to, "The targets' column");
  command.text("--weight", "COLUMN", options.weight, "The weights' column, or none");
  add_text_flags(command, options);
  add_yes_or_no(command, "--comments", options.comments,
                "Whether lines that start with # or % are comments");
}

void add_delimited_flags(Command command, formats::TableOptions& options) {
  add_text_flags(command, options);
}

void add_table_flags(Command command, formats::TableOptions& options) {
  command.text("--columns", "LIST", options.columns,
               "Names, numbers from 1 or ranges, such as x,y or 2-5 (default: those of numbers)");
  add_text_flags(command, options);
}

}  // namespace oarlock::cli
