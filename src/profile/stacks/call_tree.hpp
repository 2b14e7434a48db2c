// Adds up stacks for a flame graph, in bounded memory.
#pragma once

#include <map>
#include <span>
#include <string_view>

#include "profile/stack_measurements.hpp"

namespace oarlock::profile {

class CallTree {
 public:
  /// From the outermost function in. A very deep stack loses its inner end, and so does a new one
  /// once the tree is full.
  void add(std::span<const std::string_view> names, double seconds);
  /// Adds what list() has given.
  void add(const std::vector<TreeCall>& calls);

  /// At most `most` nodes, the longest ones. Siblings are in the order of their names.
  std::vector<TreeCall> list(std::size_t most) const;

 private:
  struct Node {
    double seconds = 0;
    std::map<std::string, std::size_t, std::less<>> children;
  };

  /// 0, which is the root, if there is no room for it.
  std::size_t child_of(std::size_t parent, std::string_view name);

  std::vector<Node> nodes_{1};
};

}  // namespace oarlock::profile
