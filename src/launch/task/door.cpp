// Unix sockets that carry Links.
#include "launch/task/door.hpp"

#include <sys/socket.h>

#include "base/unix_socket.hpp"

namespace oarlock::launch {
namespace {

std::unique_ptr<Link> link_over(EventLoop& loop, File end) {
  File copy(fcntl(end.descriptor(), F_DUPFD_CLOEXEC, 0), end.name());
  if (!copy) throw_system_error("use", end.name());
  return std::make_unique<Link>(loop, std::move(end), std::move(copy));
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

Door::Door(EventLoop& loop, const std::filesystem::path& path, std::string secret)
    : loop_(loop), listener_(listen_at(path, SOCK_STREAM)), secret_(std::move(secret)) {}

void Door::open(Admit admit) {
  admit_ = std::move(admit);
  listening_ = loop_.when_readable(listener_.descriptor(), [this] { accept_visitor(); });
}

void Door::accept_visitor() {
  visitors_.remove_if([](const auto& visitor) { return visitor->is_closed(); });
  File end(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "a visitor");
  if (!end) throw_system_error("accept at", listener_.name());
  const std::shared_ptr<Link>& visitor = visitors_.emplace_back(link_over(loop_, std::move(end)));
  visitor->on_message = [this, &visitor](const std::string&, Message message) {
    if (message.size() < 2 || !is_same_secret(message[0], secret_)) return visitor->close();
    admit_(visitor, {message.begin() + 1, message.end()});
  };
}

std::unique_ptr<Link> knock(EventLoop& loop, const std::filesystem::path& path,
                            const std::string& secret, Message message) {
  auto link = link_over(loop, connect_to(path, SOCK_STREAM));
  message.insert(message.begin(), secret);
  link->send(all_tasks, message);
  return link;
}

}  // namespace oarlock::launch
