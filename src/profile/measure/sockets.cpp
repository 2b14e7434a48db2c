// Asks as `ss` does, through netlink, which needs no privilege.
#include "profile/measure/sockets.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "machine/fields.hpp"

namespace oarlock::profile {
namespace {

/// A kernel's struct may be shorter or longer than ours.
template <class Struct>
Struct copy_from(std::string_view bytes) {
  Struct value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view after(std::string_view bytes, std::size_t length) {
  return bytes.substr(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
}

void add_connection(std::string_view message, Connections& connections) {
  const auto socket = copy_from<inet_diag_msg>(message);
  for (message = after(message, sizeof socket); message.size() >= sizeof(rtattr);) {
    const auto attribute = copy_from<rtattr>(message);
    if (attribute.rta_len < sizeof attribute) return;
    if (attribute.rta_type == INET_DIAG_INFO) {
      const auto info =
          copy_from<tcp_info>(after(message.substr(0, attribute.rta_len), sizeof attribute));
      connections[socket.idiag_inode] = {socket.id.idiag_sport, socket.id.idiag_dport,
                                         info.tcpi_bytes_acked, info.tcpi_bytes_received,
                                         info.tcpi_data_segs_out};
    }
    message = after(message, attribute.rta_len);
  }
}

bool add_family(const File& netlink, std::uint8_t family, Connections& connections) {
  constexpr unsigned established = 1U << 1U;
  constexpr unsigned half_closed = 1U << 4U | 1U << 5U | 1U << 8U;
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } const request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
                  {family, IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1U), 0, established | half_closed}};
  if (send(netlink.descriptor(), &request, sizeof request, 0) < 0) return false;
  std::string buffer(32768, '\0');
  while (true) {
    const ssize_t size = recv(netlink.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size <= 0) return false;
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = copy_from<nlmsghdr>(rest);
      if (header.nlmsg_type == NLMSG_ERROR || header.nlmsg_len < sizeof header) return false;
      const std::string_view body = after(rest.substr(0, header.nlmsg_len), sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) return copy_from<int>(body) == 0;
      add_connection(body, connections);
      rest = after(rest, header.nlmsg_len);
    }
  }
}

}  // namespace

std::optional<Connections> list_connections() {
  const File netlink(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), {});
  Connections connections;
  if (!netlink || !add_family(netlink, AF_INET, connections)) return std::nullopt;
  add_family(netlink, AF_INET6, connections);
  return connections;
}

std::set<std::uint64_t> sockets_of(Folder& proc, const std::vector<pid_t>& processes) {
  // More would keep the task from its other work.
  constexpr std::size_t most_descriptors = 20'000;
  std::size_t descriptors = 0;
  std::set<std::uint64_t> inodes;
  for (const pid_t process : processes) {
    for (const std::string& name : proc.list(fmt::format("{}/fd", process))) {
      if (++descriptors > most_descriptors) return inodes;
      const std::string_view target = proc.read_link(fmt::format("{}/fd/{}", process, name));
      if (!target.starts_with("socket:[")) continue;
      inodes.insert(machine::leading_number(target.substr(8)).value_or(0));
    }
  }
  return inodes;
}

void SocketMeter::sample(const std::set<std::uint64_t>& own, const Connections& all,
                         Period period) {
  Connections now;
  std::set<std::pair<unsigned, unsigned>> ends;
  for (const std::uint64_t inode : own) {
    const auto found = all.find(inode);
    if (found == all.end()) continue;
    now.insert(*found);
    ends.emplace(found->second.own_port, found->second.peer_port);
  }
  const auto growth = [](std::uint64_t from, std::uint64_t to) {
    return static_cast<double>(to - std::min(from, to));
  };
  for (const auto& [inode, connection] : now) {
    const TcpConnection& before = last_[inode];
    double bytes = growth(before.sent_bytes, connection.sent_bytes);
    // If the rank holds both ends, the other has counted these as sent.
    if (!ends.contains({connection.peer_port, connection.own_port})) {
      bytes += growth(before.received_bytes, connection.received_bytes);
    }
    bytes_.add(period.from, period.to, bytes);
    segments_.add(period.from, period.to, growth(before.segments, connection.segments));
  }
  last_ = std::move(now);
}

void SocketMeter::finish(double seconds, Activity& activity) const {
  activity.socket_bytes = bytes_.finish(seconds);
  activity.segments = segments_.finish(seconds);
}

}  // namespace oarlock::profile
