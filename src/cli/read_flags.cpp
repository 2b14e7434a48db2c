// Declares the flags that say how to read a file.
#include "cli/read_flags.hpp"

#include <limits>

#include "base/units.hpp"
#include "driver/job/rank_words.hpp"

namespace oarlock::cli {
namespace {

void add_yes_or_no(Command command, const std::string& name, std::optional<bool>& value,
                   const std::string& help) {
  command.option(
      name, "yes|no", [&value](const std::string& word) { value = parse_switch(word); }, help);
}

}  // namespace

void add_read_flags(Command command, formats::TableOptions& options, const char* default_columns) {
  command.choice(
      "--format", {formats::format_names.begin(), formats::format_names.end()},
      [&options](std::size_t word) { options.format = static_cast<formats::Format>(word); },
      "The input's format (default: told from its name or its content)");
  command.text("--columns", "LIST", options.columns,
               fmt::format("Names, numbers from 1 or ranges, such as x,y or 2-5 (default: {})",
                           default_columns));
  command.text("--sheet", "NAME", options.sheet, "The sheet of a workbook");
  command.text("--encoding", "NAME", options.encoding, "The text's encoding, such as windows-1252");
  command.text("--separator", "CHAR", options.separator,
               "What divides the columns: one character, tab or space");
  command.choice(
      "--quotes", {driver::quotes_names.begin(), driver::quotes_names.end()},
      [&options](std::size_t word) { options.quotes = static_cast<formats::Quotes>(word); },
      "How a quote is written inside quotes; none makes it a letter like any other");
  add_yes_or_no(command, "--header", options.header, "Whether the first row names the columns");
  command.count("--skip-lines", options.skip_lines, 0, std::numeric_limits<std::uint32_t>::max(),
                "The number of title lines above the table");
  add_yes_or_no(command, "--comments", options.comments,
                "Whether lines that start with # or % are comments");
  command.choice(
      "--decimal", {"point", "comma"},
      [&options](std::size_t word) { options.decimal = word == 0 ? '.' : ','; },
      "The decimal mark of numbers");
  command.choice(
      "--dates", {"dmy", "mdy"}, [&options](std::size_t word) { options.day_first = word == 0; },
      "Whether 01/02/2024 starts with the day or the month");
  command.choice(
      "--totals", {"skip", "data"},
      [&options](std::size_t word) { options.skips_totals = word == 0; },
      "What to do with a last row that is labelled Total");
}

void add_read_flags(Command command, graph::ReadOptions& options) {
  command.flag("--undirected", options.undirected, "Every edge goes both ways");
  command.flag("--directed", options.directed, "Ignore a comment that calls the edges undirected");
  command.text("--from", "COLUMN", options.from, "The sources' column, by name or number from 1");
  command.text("--to", "COLUMN", options.to, "The targets' column");
  command.text("--weight", "COLUMN", options.weight, "The weights' column, or none");
  command.choice(
      "--ids", {"auto", "text"}, [&options](std::size_t word) { options.text_ids = word == 1; },
      "With text, every id stays as it is written, even 2.0 or NA");
  add_read_flags(command, options.table, "all");
}

std::string take_dataset(formats::Inputs& words) {
  if (words.size() < 2)
    throw InputError("name the DATASET to write after the inputs, such as out.oar");
  std::string dataset = std::move(words.back());
  words.pop_back();
  return dataset;
}

}  // namespace oarlock::cli
