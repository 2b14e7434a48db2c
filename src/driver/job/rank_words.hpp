// Writes a workload's options as the command line that its ranks get.
#pragma once

#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "driver/job/job_options.hpp"
#include "formats/table.hpp"

namespace oarlock::driver {

/// In the order of formats::Quotes.
inline constexpr std::array quotes_names{"double", "backslash", "none"};

/// Ranks are copies of the program `oarlock`, so each name here is a flag that it declares. An
/// option that is left out here silently has its default in the ranks.
struct RankWords {
  std::vector<std::string> words;

  void flag(const char* name, bool is_set) {
    if (is_set) words.emplace_back(name);
  }

  template <class Value>
  void option(const char* name, const Value& value) {
    words.insert(words.end(), {name, fmt::to_string(value)});
  }

  template <class Value>
  void option(const char* name, const std::optional<Value>& value) {
    if (value) option(name, *value);
  }

  /// --json and --staged. The other job options are the launcher's business, but for the device.
  void add_job(const JobOptions& options);
  void add_device(const JobOptions& options);
  void add_reading(const formats::TableOptions& options);
};

}  // namespace oarlock::driver
