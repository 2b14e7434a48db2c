// Messages to and from a job's tasks, over the standard streams of whatever started them.
//
// A message travels as lines `@oar PEER +PART`, the last with `.` for `+`. PEER is the task that
// sends or is to receive it, `*` for all tasks, or `j` for the JVM at the other end. Lines are
// short, so that srun keeps them whole while it merges its tasks' output. Any other line is the
// scheduler's own talk.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "launch/channel/message.hpp"
#include "launch/process/event_loop.hpp"

namespace oarlock::launch {

inline constexpr const char* all_tasks = "*";
inline constexpr const char* the_jvm = "j";

/// The lines that carry a message.
std::string lines_of(std::string_view peer, const Message& message);

class PeerLink {
 public:
  /// Takes over the descriptors. With `only_peer`, it skips lines for the other tasks.
  PeerLink(EventLoop& loop, File from, File to, std::string only_peer = "");
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;

  std::function<void(const std::string& peer, Message)> on_message = [](auto&&...) {};
  std::function<void(std::string_view line)> on_talk = [](auto) {};
  std::function<void()> on_close = [] {};

  /// Never blocks. What cannot be written yet waits in a queue.
  void send(std::string_view peer, const Message& message);
  std::size_t queued_bytes() const { return outgoing_.size() - written_; }

  /// Whether the other end has gone, and all that it said has been handled.
  bool is_closed() const { return !from_; }
  void close();

  /// Sends a request to the JVM and serves the loop until it answers. Throws the error that it met.
  Message call_jvm(const Message& request);

 private:
  void receive();
  void take_line(std::string_view line);
  void write_queued();

  EventLoop& loop_;
  File from_;
  File to_;
  std::string only_peer_;
  std::string incoming_;
  std::map<std::string, std::string> unfinished_;
  std::string outgoing_;
  std::size_t written_ = 0;
  /// A call that was abandoned is answered all the same, so calls are numbered.
  unsigned calls_ = 0;
  std::optional<Message> answer_;
  EventLoop::Watch reading_;
  EventLoop::Watch writing_;
};

}  // namespace oarlock::launch
