// Cuts messages into lines, and puts them together again.
#include "launch/channel/link.hpp"

#include <unistd.h>

namespace oarlock::launch {
namespace {

constexpr std::string_view mark = "@oar ";
/// Slurm forwards whole lines of up to 1,024 bytes.
constexpr std::size_t longest_part = 1000;

}  // namespace

PeerLink::PeerLink(EventLoop& loop, File from, File to, std::string only_peer)
    : loop_(loop), from_(std::move(from)), to_(std::move(to)), only_peer_(std::move(only_peer)) {
  stop_blocking(from_.descriptor());
  stop_blocking(to_.descriptor());
  reading_ =
      loop.when_ready([this] { return pollfd{from_.descriptor(), POLLIN}; }, [this] { receive(); });
  writing_ = loop.when_ready(
      [this] { return pollfd{queued_bytes() > 0 ? to_.descriptor() : -1, POLLOUT}; },
      [this] { write_queued(); });
}

std::string lines_of(std::string_view peer, const Message& message) {
  const std::string whole = encode(message);
  std::string lines;
  std::string_view rest = whole;
  do {
    const std::string_view part = rest.substr(0, longest_part);
    rest.remove_prefix(part.size());
    lines.append(mark).append(peer).append(rest.empty() ? " ." : " +").append(part) += '\n';
  } while (!rest.empty());
  return lines;
}

void PeerLink::send(std::string_view peer, const Message& message) {
  outgoing_ += lines_of(peer, message);
  write_queued();
}

void PeerLink::write_queued() {
  const ssize_t count = write(to_.descriptor(), outgoing_.data() + written_, queued_bytes());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  // After any other error the peer is gone, which the reading side will find too.
  written_ = count < 0 ? outgoing_.size() : written_ + static_cast<std::size_t>(count);
  if (written_ > outgoing_.size() / 2) outgoing_.erase(0, std::exchange(written_, 0));
}

void PeerLink::close() {
  from_ = File();
  to_ = File();
}

void PeerLink::receive() {
  const auto bytes = read_some(from_.descriptor());
  if (!bytes) {
    from_ = File();
    if (!incoming_.empty() && !incoming_.starts_with(mark)) on_talk(incoming_);
    return on_close();
  }
  incoming_ += *bytes;
  const std::size_t whole = incoming_.rfind('\n') + 1;
  const std::string lines = incoming_.substr(0, whole);
  incoming_.erase(0, whole);
  for (std::size_t begin = 0, end = 0; begin < whole && from_; begin = end + 1) {
    end = lines.find('\n', begin);
    take_line(std::string_view(lines).substr(begin, end - begin));
  }
}

void PeerLink::take_line(std::string_view line) {
  // Talk that lacks its newline runs into a line of ours.
  const std::size_t start = line.find(mark);
  const std::size_t gap = start == line.npos ? start : line.find(' ', start + mark.size());
  if (gap == line.npos || gap + 1 == line.size()) return on_talk(line);
  if (start > 0) on_talk(line.substr(0, start));

  const std::string peer(line.substr(start + mark.size(), gap - start - mark.size()));
  if (!only_peer_.empty() && peer != only_peer_ && peer != all_tasks && peer != the_jvm) return;
  std::string& text = unfinished_[peer].append(line.substr(gap + 2));
  if (line[gap + 1] == '+') return;
  Message message = decode(std::exchange(text, {}));
  // A copy, since a handler may put another in its place.
  if (peer != the_jvm || message[0] != "answer")
    return decltype(on_message)(on_message)(peer, std::move(message));
  if (message.at(1) == std::to_string(calls_)) answer_.emplace(message.begin() + 2, message.end());
}

Message PeerLink::call_jvm(const Message& request) {
  Message call{"call", std::to_string(++calls_)};
  call.insert(call.end(), request.begin(), request.end());
  answer_.reset();
  send(the_jvm, call);
  loop_.run_until([&] { return answer_ || is_closed(); });
  if (!answer_) throw LinkClosed("the JVM ended");
  if (answer_->at(0) != "ok") throw Error(answer_->at(1));
  return {answer_->begin() + 1, answer_->end()};
}

}  // namespace oarlock::launch
