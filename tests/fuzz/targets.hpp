// Every parser of users' input, as something that can be given any bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::test {

struct FuzzTarget {
  std::string name;
  /// Returns if it accepts the bytes, and throws InputError if not. Anything else is a fault.
  void (*parse)(std::string_view bytes);
  /// Inputs that it accepts.
  std::vector<std::string> seeds;
};

std::vector<FuzzTarget> data_targets();
std::vector<FuzzTarget> fabric_targets();
std::vector<FuzzTarget> job_targets();
std::vector<FuzzTarget> storage_targets();

inline std::vector<FuzzTarget> fuzz_targets() {
  std::vector<FuzzTarget> all;
  for (const auto& some : {data_targets(), fabric_targets(), job_targets(), storage_targets()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace oarlock::test
