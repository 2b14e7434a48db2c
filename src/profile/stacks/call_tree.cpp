// No node has more time than its parent, so those above any threshold form a tree.
#include "profile/stacks/call_tree.hpp"

#include <algorithm>

#include "profile/series.hpp"

namespace oarlock::profile {
namespace {

constexpr std::size_t most_tree_nodes = 100'000;
constexpr std::size_t most_tree_depth = 64;

}  // namespace

std::size_t CallTree::child_of(std::size_t parent, std::string_view name) {
  auto& children = nodes_[parent].children;
  if (const auto known = children.find(name); known != children.end()) return known->second;
  if (nodes_.size() == most_tree_nodes) return 0;
  children.emplace(name, nodes_.size());
  nodes_.emplace_back();
  return nodes_.size() - 1;
}

void CallTree::add(std::span<const std::string_view> names, double seconds) {
  std::size_t node = 0;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < names.size() && depth < most_tree_depth; ++at) {
    // Recursion would spread one function's time over many levels.
    if (at > 0 && names[at] == names[at - 1]) continue;
    node = child_of(node, names[at]);
    if (node == 0) return;
    nodes_[node].seconds += seconds;
    ++depth;
  }
}

void CallTree::add(const std::vector<TreeCall>& calls) {
  std::vector<std::size_t> path{0};
  for (const TreeCall& call : calls) {
    if (call.depth >= std::min(path.size(), most_tree_depth)) continue;
    path.resize(call.depth + 1);
    const std::size_t node = child_of(path.back(), call.name);
    if (node == 0) continue;
    nodes_[node].seconds += call.seconds;
    path.push_back(node);
  }
}

std::vector<TreeCall> CallTree::list(std::size_t most) const {
  std::vector<double> times(nodes_.size());
  std::ranges::transform(nodes_, times.begin(), &Node::seconds);
  std::ranges::sort(times, std::greater());
  const double threshold = most < times.size() ? times[most] : 0;
  std::vector<TreeCall> calls;
  const auto visit = [&](const auto& self, const Node& parent, unsigned depth) -> void {
    for (const auto& [name, child] : parent.children) {
      if (nodes_[child].seconds <= threshold) continue;
      calls.push_back({name, depth, rounded(nodes_[child].seconds)});
      self(self, nodes_[child], depth + 1);
    }
  };
  visit(visit, nodes_[0], 0);
  return calls;
}

}  // namespace oarlock::profile
