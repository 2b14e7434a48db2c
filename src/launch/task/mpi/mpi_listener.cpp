// Unix sockets that carry Links.
#include "launch/task/mpi/mpi_listener.hpp"

#include <sys/socket.h>

#include "base/process/unix_socket.hpp"

namespace oarlock::launch {
namespace {

std::unique_ptr<PeerLink> link_over(EventLoop& loop, File end) {
  File copy(fcntl(end.descriptor(), F_DUPFD_CLOEXEC, 0), end.name());
  if (!copy) throw_system_error("use", end.name());
  return std::make_unique<PeerLink>(loop, std::move(end), std::move(copy));
}

/// Takes the same time wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at) {
    difference |= given[at] ^ secret[at];
  }
  return difference == 0;
}

}  // namespace

MpiListener::MpiListener(EventLoop& loop, const std::filesystem::path& path, std::string secret)
    : loop_(loop), listener_(listen_at(path, SOCK_STREAM)), secret_(std::move(secret)) {}

void MpiListener::open(Admit admit) {
  admit_ = std::move(admit);
  listening_ = loop_.when_readable(listener_.descriptor(), [this] { accept_client(); });
}

void MpiListener::accept_client() {
  clients_.remove_if([](const auto& client) { return client->is_closed(); });
  File end(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "a client");
  if (!end) throw_system_error("accept at", listener_.name());
  const std::shared_ptr<PeerLink>& client = clients_.emplace_back(link_over(loop_, std::move(end)));
  client->on_message = [this, &client](const std::string&, Message message) {
    if (message.size() < 2 || !is_same_secret(message[0], secret_)) return client->close();
    admit_(client, {message.begin() + 1, message.end()});
  };
}

std::unique_ptr<PeerLink> knock(EventLoop& loop, const std::filesystem::path& path,
                                const std::string& secret, Message message) {
  auto link = link_over(loop, connect_to(path, SOCK_STREAM));
  message.insert(message.begin(), secret);
  link->send(all_tasks, message);
  return link;
}

}  // namespace oarlock::launch
