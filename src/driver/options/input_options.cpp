// Declares the options that say how to read and import a file.
#include <limits>

#include "base/text/units.hpp"
#include "driver/job/rank_words.hpp"
#include "driver/options/options.hpp"

namespace oarlock::driver {
namespace {

void add_yes_or_no(OptionList& list, const std::string& name, std::optional<bool>& value,
                   const std::string& help) {
  list.option(
      name, "yes|no", [&value](const std::string& word) { value = parse_switch(word); }, help);
}

}  // namespace

void add_read_options(OptionList& list, formats::TableOptions& options,
                      const char* default_columns) {
  list.choice(
      "--format", {formats::format_names.begin(), formats::format_names.end()},
      [&options](std::size_t word) { options.format = static_cast<formats::Format>(word); },
      "The input's format (default: told from its name or its content)");
  list.text("--columns", "LIST", options.columns,
            fmt::format("Names, numbers from 1 or ranges, such as x,y or 2-5 (default: {})",
                        default_columns));
  list.text("--sheet", "NAME", options.sheet, "The sheet of a workbook");
  list.text("--encoding", "NAME", options.encoding, "The text's encoding, such as windows-1252");
  list.text("--separator", "CHAR", options.separator,
            "What divides the columns: one character, tab or space");
  list.choice(
      "--quotes", {quotes_names.begin(), quotes_names.end()},
      [&options](std::size_t word) { options.quotes = static_cast<formats::Quotes>(word); },
      "How a quote is written inside quotes; none makes it a letter like any other");
  add_yes_or_no(list, "--header", options.header, "Whether the first row names the columns");
  list.count("--skip-lines", options.skip_lines, 0, std::numeric_limits<std::uint32_t>::max(),
             "The number of title lines above the table");
  add_yes_or_no(list, "--comments", options.comments,
                "Whether lines that start with # or % are comments");
  list.choice(
      "--decimal", {"point", "comma"},
      [&options](std::size_t word) { options.decimal = word == 0 ? '.' : ','; },
      "The decimal mark of numbers");
  list.choice(
      "--dates", {"dmy", "mdy"}, [&options](std::size_t word) { options.day_first = word == 0; },
      "Whether 01/02/2024 starts with the day or the month");
  list.choice(
      "--totals", {"skip", "data"},
      [&options](std::size_t word) { options.skips_totals = word == 0; },
      "What to do with a last row that is labelled Total");
}

void add_scratch_option(OptionList& list, graph::BuildOptions& build) {
  list.option(
      "--scratch", "FOLDER", [&build](const std::string& path) { build.scratch = path; },
      "Where to spill while sorting (default: the disk of the dataset, or of an export)");
}

void add_vertices_option(OptionList& list, GraphInput& input) {
  list.text("--vertices", "FILE", input.read.vertices,
            "More vertices, one per row, which need not have an edge");
}

void add_edge_options(OptionList& list, GraphInput& input) {
  graph::ReadOptions& options = input.read;
  list.flag("--undirected", options.undirected, "Every edge goes both ways");
  list.flag("--directed", options.directed, "Ignore a comment that calls the edges undirected");
  list.text("--from", "COLUMN", options.from, "The sources' column, by name or number from 1");
  list.text("--to", "COLUMN", options.to, "The targets' column");
  list.text("--weight", "COLUMN", options.weight, "The weights' column, or none");
  list.choice(
      "--ids", {"auto", "text"}, [&options](std::size_t word) { options.text_ids = word == 1; },
      "With text, every id stays as it is written, even 2.0 or NA");
  add_read_options(list, options.table, "all");
  const auto choose = [&input](std::size_t chosen) {
    input.build.duplicates = chosen == 0 ? graph::Duplicates::min : graph::Duplicates::sum;
  };
  list.choice("--duplicates", {"min", "sum"}, choose,
              "The weight of a repeated edge (default: min for sssp, sum for pagerank)");
  add_scratch_option(list, input.build);
}

}  // namespace oarlock::driver
