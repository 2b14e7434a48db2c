// Reads the small text formats of /proc, /sys and the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace oarlock::machine {

/// The whole number that `text` starts with; nothing for "max", "-1" and "".
std::optional<std::uint64_t> leading_number(std::string_view text);

/// The rest of the line whose first word is `key`, trimmed; empty if there is none.
std::string_view value_of(std::string_view lines, std::string_view key);

/// How many CPUs a list such as "0-3,8" names.
unsigned count_cpu_list(std::string_view list);

/// The CPUs or NUMA nodes that such a list names, in its order.
std::vector<unsigned> expand_list(std::string_view list);

}  // namespace oarlock::machine
