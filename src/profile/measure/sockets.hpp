// Counts a rank's TCP traffic, which /proc/PID/io leaves out.
#pragma once

#include <map>
#include <set>

#include "profile/measure/period.hpp"
#include "profile/measure/proc.hpp"
#include "profile/measurements.hpp"

namespace oarlock::profile {

struct TcpConnection {
  std::uint16_t own_port = 0;
  std::uint16_t peer_port = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t segments = 0;
};

/// By their inodes.
using Connections = std::map<std::uint64_t, TcpConnection>;

/// Those of this network namespace, from the kernel's socket diagnostics. Nothing if it has none.
std::optional<Connections> list_connections();

/// The inodes of the sockets that these processes have open.
std::set<std::uint64_t> sockets_of(Folder& proc, const std::vector<pid_t>& processes);

/// What a connection carries between its last sample and its end is missed.
class SocketMeter {
 public:
  void sample(const std::set<std::uint64_t>& own, const Connections& all, Period period);
  void finish(double seconds, Activity& activity) const;

 private:
  Connections last_;
  Timeline bytes_;
  Timeline segments_;
};

}  // namespace oarlock::profile
