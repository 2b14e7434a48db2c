// A message between a job's processes: a list of byte strings, the first of which names its kind.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace oarlock::launch {

/// The other end went away before it answered.
struct LinkClosed : Error {
  using Error::Error;
};

using Message = std::vector<std::string>;

/// The fields between tabs, with tab, newline, return, zero and backslash written \t \n \r \0 \\.
std::string encode(const Message& message);

/// Gives at least one field.
Message decode(std::string_view line);

}  // namespace oarlock::launch
