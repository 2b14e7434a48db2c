// Gives each task its own orders, over a link that copies every line to all tasks.
//
// srun passes its input to one task or to all, so a line for each of N tasks would cost N * N. Such
// orders go into one file instead, and the link carries only `orders PATH`. Each task reads its own
// part, and answers `read PATH`. One that cannot answers `unread PATH`, and gets `resent` with its
// part on the link, so a job never depends on the file.
//
// The file holds N + 1 offsets of 64 bits, and then each task's encoded messages, one on a line.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "launch/channel/message.hpp"

namespace oarlock::launch {

/// Messages by the task that is to get them. Those for one task keep their order.
using Orders = std::multimap<unsigned, Message>;

/// The coordinator's side.
class OrderWriter {
 public:
  using Send = std::function<void(const std::string& peer, const Message&)>;

  /// Makes `folder` when it first needs it, and leaves its removal to the caller. With an empty
  /// path, all orders travel on the link.
  OrderWriter(std::filesystem::path folder, unsigned tasks, Send send)
      : folder_(std::move(folder)), tasks_(tasks), send_(std::move(send)) {}

  /// Called once, if a task cannot read a file. After that, or a failure to write one, all orders
  /// travel on the link.
  std::function<void(const std::string& cause)> on_unread = [](auto&&) {};

  void send(const Orders& orders);

  /// Returns whether `message` was an answer about a file, which needs no further handling.
  bool take_answer(unsigned task, const Message& message);

 private:
  /// A file's contents, which are kept until each task that was told of it has answered.
  struct Batch {
    std::map<unsigned, std::string> parts;
    unsigned unanswered = 0;
  };

  bool send_in_file(std::map<unsigned, std::string> parts);

  std::filesystem::path folder_;
  unsigned tasks_;
  Send send_;
  unsigned files_written_ = 0;
  std::map<std::string, Batch> batches_;
};

/// A task's side. It delivers the orders in the sequence in which they were sent.
class OrderReader {
 public:
  OrderReader(unsigned task, std::function<void(const Message&)> answer,
              std::function<void(Message)> deliver)
      : task_(task), answer_(std::move(answer)), deliver_(std::move(deliver)) {}

  /// For each message that the link has for this task.
  void take(Message message);

 private:
  void read_file(const std::string& path);
  void deliver_part(std::string_view part) const;

  unsigned task_;
  std::function<void(const Message&)> answer_;
  std::function<void(Message)> deliver_;
  /// Later messages wait while a part is being sent again.
  bool awaits_part_ = false;
  std::deque<Message> waiting_;
};

}  // namespace oarlock::launch
