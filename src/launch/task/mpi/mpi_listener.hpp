// The socket at which a task meets the processes that the MPI's launcher starts on its host.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <memory>

#include "launch/channel/link.hpp"

namespace oarlock::launch {

/// It lies in a folder that only the job's user can enter, and admits only a client whose first
/// message holds the job's secret.
class MpiListener {
 public:
  /// Gets the client and the rest of its first message.
  using Admit = std::function<void(std::shared_ptr<PeerLink>, Message)>;

  /// Clients wait from now until open().
  MpiListener(EventLoop& loop, const std::filesystem::path& path, std::string secret);
  void open(Admit admit);

 private:
  void accept_client();

  EventLoop& loop_;
  File listener_;
  std::string secret_;
  Admit admit_;
  std::list<std::shared_ptr<PeerLink>> clients_;
  EventLoop::Watch listening_;
};

/// Connects to the listener at `path`, and sends the secret and `message`.
std::unique_ptr<PeerLink> knock(EventLoop& loop, const std::filesystem::path& path,
                                const std::string& secret, Message message);

}  // namespace oarlock::launch
