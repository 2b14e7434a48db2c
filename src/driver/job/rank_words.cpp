// Each word is spelt as the flag's parser reads it.
#include "driver/job/rank_words.hpp"

#include <algorithm>
#include <iterator>

namespace oarlock::driver {

void RankWords::add_job(const JobOptions& options) {
  flag("--json", options.json);
  flag("--staged", options.staged);
  flag("--per-task", options.per_task);
}

void RankWords::add_device(const JobOptions& options) {
  std::ranges::copy(options.device_words(), std::back_inserter(words));
}

void RankWords::add_reading(const formats::TableOptions& options) {
  // A new field stops this from compiling, so that it cannot be forgotten.
  const auto& [format, columns, sheet, encoding, separator, quotes, header, skip_lines, comments,
               decimal, day_first, skips_totals] = options;
  if (format) option("--format", formats::format_names[static_cast<std::size_t>(*format)]);
  option("--columns", columns);
  option("--sheet", sheet);
  option("--encoding", encoding);
  option("--separator", separator);
  if (quotes) option("--quotes", quotes_names[static_cast<std::size_t>(*quotes)]);
  if (header) option("--header", *header ? "yes" : "no");
  option("--skip-lines", skip_lines);
  if (comments) option("--comments", *comments ? "yes" : "no");
  if (decimal) option("--decimal", *decimal == '.' ? "point" : "comma");
  if (day_first) option("--dates", *day_first ? "dmy" : "mdy");
  if (skips_totals) option("--totals", *skips_totals ? "skip" : "data");
}

}  // namespace oarlock::driver
