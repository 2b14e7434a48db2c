// A job's files are read and checked before it is submitted, and travel inside it.
#include "cli/fabric_flags.hpp"

#include "base/json_fields.hpp"
#include "base/units.hpp"
#include "fabric/place/granted.hpp"
#include "fabric/traffic/files.hpp"

namespace oarlock::cli {

void add_cabling_flags(Command command, fabric::Cabling& cabling) {
  const auto rate = [&](const char* name, std::optional<double>& value, const char* help) {
    command.option(
        name, "RATE", [&value](const std::string& text) { value = parse_rate(text); }, help);
  };
  rate("--host-rate", cabling.host_rate, "For Slurm's topology: a host's link (default: 100Gbps)");
  command.count("--uplinks", cabling.uplinks, 1, 4096,
                "For Slurm's topology: cables from a switch to each parent (default: 1)");
  rate("--uplink-rate", cabling.uplink_rate, "The rate of those (default: the hosts')");
}

void add_placement_flags(Command command, PlacementFlags& flags) {
  command.text("--fabric", "FABRIC", flags.fabric,
               "The network, to place the ranks on the granted hosts by");
  command.text("--traffic", "TRAFFIC", flags.traffic,
               "What they send: a traffic file or a pattern");
  add_cabling_flags(command, flags.cabling);
}

std::string PlacementFlags::request(unsigned ranks) const {
  if (!fabric && !traffic && !cabling.is_given()) return {};
  if (!fabric || !traffic) {
    throw InputError(
        "placing ranks takes both --fabric and --traffic; to record traffic, use --profile and "
        "then oarlock report --traffic FILE");
  }
  const fabric::PlacementRequest wanted{{fabric::open_fabric_source(*fabric), cabling},
                                        fabric::open_traffic_source(*traffic)};
  fabric::check_request(wanted, ranks);
  return pack(wanted);
}

launch::Seating place_ranks(const std::string& request, const std::vector<std::string>& hosts) {
  const auto [seats, given, placed] =
      fabric::place_granted(unpack<fabric::PlacementRequest>(request), hosts);
  const auto size_of = [](double bytes) { return format_size(fabric::whole_bytes(bytes)); };
  return {seats, std::ranges::is_sorted(seats)
                     ? "no better placement than the scheduler's order was found"
                     : fmt::format("placed the ranks: the busiest link needs {} instead of {}, and "
                                   "links between switches carry {} instead of {}",
                                   format_seconds(placed.busiest_link_seconds),
                                   format_seconds(given.busiest_link_seconds),
                                   size_of(placed.uplink_bytes), size_of(given.uplink_bytes))};
}

}  // namespace oarlock::cli
