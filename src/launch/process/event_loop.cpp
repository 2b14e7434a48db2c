// The loop, on poll(2).
#include "launch/process/event_loop.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

namespace oarlock::launch {
namespace {

constexpr double longest_wait_seconds = 0.5;

class BlockedSignals {
 public:
  explicit BlockedSignals(const std::vector<int>& signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) {
      sigaddset(&set, signal);
    }
    pthread_sigmask(SIG_BLOCK, &set, &before_);
    arrivals_ = File(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signals");
    if (!arrivals_) throw_system_error("watch", "signals");
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

  int descriptor() const { return arrivals_.descriptor(); }

 private:
  sigset_t before_{};
  File arrivals_;
};

}  // namespace

/// A timer if it has no interest.
struct EventLoop::Entry {
  std::function<pollfd()> interest;
  std::function<void()> handle;
  double period = 0;
  double due = std::numeric_limits<double>::infinity();
};

EventLoop::Watch EventLoop::add(Entry entry) {
  auto shared = std::make_shared<Entry>(std::move(entry));
  entries_.push_back(shared);
  return shared;
}

EventLoop::Watch EventLoop::when_ready(std::function<pollfd()> interest,
                                       std::function<void()> handle) {
  return add({std::move(interest), std::move(handle)});
}

EventLoop::Watch EventLoop::when_readable(int descriptor, std::function<void()> handle) {
  return when_ready([descriptor] { return pollfd{descriptor, POLLIN}; }, std::move(handle));
}

EventLoop::Watch EventLoop::every(double seconds, std::function<void()> handle) {
  return add({nullptr, std::move(handle), seconds, now_ + seconds});
}

EventLoop::Watch EventLoop::on_signals(const std::vector<int>& signals,
                                       std::function<void(int)> handle) {
  const auto blocked = std::make_shared<BlockedSignals>(signals);
  return when_readable(blocked->descriptor(), [blocked, handle = std::move(handle)] {
    signalfd_siginfo arrival{};
    if (read(blocked->descriptor(), &arrival, sizeof arrival) > 0) {
      handle(static_cast<int>(arrival.ssi_signo));
    }
  });
}

bool EventLoop::run_until(FunctionRef<bool()> done, double seconds) {
  for (const double deadline = now_ + seconds; !done(); turn(deadline - now_)) {
    if (now_ >= deadline) return false;
  }
  return true;
}

void EventLoop::turn(double most_seconds) {
  std::erase_if(entries_, [](const auto& entry) { return entry.expired(); });
  std::vector<pollfd> wanted;
  double seconds = std::min(most_seconds, longest_wait_seconds);
  for (const auto& weak : entries_) {
    const auto entry = weak.lock();
    wanted.push_back(entry->interest ? entry->interest() : pollfd{-1});
    seconds = std::min(seconds, entry->due - now_);
  }
  const auto milliseconds = static_cast<int>(std::ceil(std::max(seconds, 0.0) * 1000));
  if (poll(wanted.data(), wanted.size(), milliseconds) < 0 && errno != EINTR) {
    throw_system_error("watch", "the job");
  }
  now_ += std::min(std::exchange(since_turn_, {}).seconds(), 2 * longest_wait_seconds);

  for (std::size_t at = 0; at < wanted.size(); ++at) {
    const auto entry = entries_[at].lock();
    if (!entry) continue;
    const bool is_due = entry->due <= now_;
    if (is_due) entry->due = now_ + entry->period;
    // An earlier handler may have closed the descriptor.
    if (is_due || (wanted[at].revents != 0 && entry->interest().fd == wanted[at].fd)) {
      entry->handle();
    }
  }
}

std::optional<std::string> read_some(int descriptor, std::size_t most) {
  std::string bytes(most, '\0');
  const ssize_t got = read(descriptor, bytes.data(), most);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return std::string();
  if (got <= 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

void stop_blocking(int descriptor) {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
}

}  // namespace oarlock::launch
