// `check` and `predict` agree on which hosts have paths, on fabrics that are cabled at random.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "base/error.hpp"
#include "fabric/predict/prediction.hpp"
#include "fabric/survey/faults.hpp"

namespace oarlock::fabric {
namespace {

/// Any node may be linked to any other, and some of the links are down.
Fabric randomly_cabled() {
  const auto below = [](std::size_t end) {
    return static_cast<NodeId>(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end)));
  };
  Fabric fabric;
  for (const auto& [role, count] : {std::pair(Role::host, 2 + below(5)),
                                    {Role::network_switch, below(4)},
                                    {Role::nvswitch, below(3)}}) {
    for (NodeId at = 0; at < count; ++at)
      fabric.add(fmt::format("node{}", fabric.nodes.size()), role);
  }
  const std::size_t nodes = fabric.nodes.size();
  for (NodeId left = below(4 * nodes); left > 0; --left) {
    const NodeId from = below(nodes);
    fabric.connect({.from = from,
                    .to = static_cast<NodeId>((from + 1 + below(nodes - 1)) % nodes),
                    .bits_per_second = 1e9,
                    .is_down = below(8) == 0});
  }
  fabric.finish();
  return fabric;
}

bool is_predicted(const Fabric& fabric, NodeId from, NodeId to) {
  Scenario scenario(fabric, {.traffic = {{"ring:1,ranks=1"}}});
  scenario.jobs = {{{.ranks = 2, .flows = {Step{{{0, 1, 1e6}}}}}, {from, to}}};
  Console silence;
  try {
    predict(fabric, scenario, {Routing::ecmp}, silence);
    return true;
  } catch (const InputError& error) {
    RC_ASSERT(std::string_view(error.what()).starts_with("no path leads"));
    return false;
  }
}

RC_GTEST_PROP(Check, NamesAHostExactlyIfPredictFindsNoPathBetweenItAndTheUnnamed, ()) {
  const Fabric fabric = randomly_cabled();
  std::set<std::string> named;
  for (const FabricFault& fault : inspect(fabric).faults) {
    if (fault.kind == "disconnected") named.insert(fault.nodes.begin(), fault.nodes.end());
  }
  RC_TAG(named.empty());
  for (const NodeId host : fabric.hosts) {
    const bool is_joined = std::ranges::all_of(fabric.hosts, [&](NodeId other) {
      return other == host || named.contains(fabric.nodes[other].name) ||
             (is_predicted(fabric, host, other) && is_predicted(fabric, other, host));
    });
    RC_ASSERT(is_joined != named.contains(fabric.nodes[host].name));
  }
}

}  // namespace
}  // namespace oarlock::fabric
