// What is wrong with a fabric's cabling.
#pragma once

#include <optional>

#include "fabric/survey/headroom.hpp"

namespace oarlock::fabric {

struct FabricFault {
  /// disconnected, slow-link, uneven-uplinks, single-point-of-failure or cyclic-buffer-dependency.
  std::string kind;
  std::string text;
  std::vector<std::string> nodes;

  void fields(auto& field) {
    field("kind", kind);
    field("text", text);
    field("nodes", nodes);
  }
};

struct Inspection {
  /// None rests on an assumption.
  std::vector<FabricFault> faults;
  std::vector<Headroom> headroom;
  /// How many pairs' routes were searched for cycles.
  std::optional<std::size_t> routes_checked;
  /// What the description says too little to tell.
  std::vector<std::string> unchecked;
  std::vector<std::string> assumptions;

  void fields(auto& field) {
    field("faults", faults);
    field("headroom", headroom);
    field("routes_checked", routes_checked);
    field("unchecked", unchecked);
    field("assumptions", assumptions);
  }
};

Inspection inspect(const Fabric& fabric);

}  // namespace oarlock::fabric
