// Gathers the guesses about one file into one note.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "graph/read/reading.hpp"

namespace oarlock::graph {

class Guesses {
 public:
  template <class... Args>
  void add(std::string_view flag, fmt::format_string<Args...> text, Args&&... args) {
    guesses_.push_back(fmt::format(text, std::forward<Args>(args)...) + fmt::format(" ({})", flag));
  }

  void tell(const Reading& reading, std::size_t part) const {
    if (guesses_.empty()) return;
    reading.note(
        fmt::format("{}: assuming {}", reading.reader.part_name(part), fmt::join(guesses_, ", ")));
  }

 private:
  std::vector<std::string> guesses_;
};

}  // namespace oarlock::graph
