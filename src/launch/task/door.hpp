// The socket at which a task meets the processes that the MPI's launcher starts on its host.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <memory>

#include "launch/channel/link.hpp"

namespace oarlock::launch {

/// It lies in a folder that only the job's user can enter, and admits only a visitor whose first
/// message holds the job's secret.
class Door {
 public:
  /// Gets the visitor and the rest of its first message.
  using Admit = std::function<void(std::shared_ptr<Link>, Message)>;

  /// Visitors wait from now until open().
  Door(EventLoop& loop, const std::filesystem::path& path, std::string secret);
  void open(Admit admit);

 private:
  void accept_visitor();

  EventLoop& loop_;
  File listener_;
  std::string secret_;
  Admit admit_;
  std::list<std::shared_ptr<Link>> visitors_;
  EventLoop::Watch listening_;
};

/// Connects to the door at `path`, and sends the secret and `message`.
std::unique_ptr<Link> knock(EventLoop& loop, const std::filesystem::path& path,
                            const std::string& secret, Message message);

}  // namespace oarlock::launch
