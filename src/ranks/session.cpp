// Drives the collectives by polling: in the caller's turn, or on a thread of its own between turns.
#include "ranks/session.hpp"

#include <pthread.h>

#include <algorithm>

#include "base/error.hpp"
#include "ranks/backoff.hpp"

namespace oarlock::ranks {
namespace {

using namespace std::chrono_literals;

/// How long a failed rank waits to learn that all the others are leaving too.
constexpr auto failing_patience = 2s;
/// A rank that finds another gone lets that one report the cause, and end the job with its code.
constexpr auto mourning_time = 2s;

std::string dissent_of(const CallComparison& verdict) {
  return fmt::format("{}, while {}", verdict.highest.text(), verdict.lowest.text());
}

}  // namespace

Session::Session(std::unique_ptr<detail::Transport> transport)
    : transport_(std::move(transport)),
      place_(transport_ ? transport_->place() : detail::RankPlace()) {}

Session::~Session() {
  stop_progress_thread();
}

void Session::take_turn(FunctionRef<void()> work) {
  if (before_turn_) std::exchange(before_turn_, nullptr)();
  if (has_caller_.test_and_set(std::memory_order_acquire)) {
    throw InputError("two threads called a World at once; call it outside parallel loops");
  }
  const auto end_turn = [](std::atomic_flag* flag) { flag->clear(std::memory_order_release); };
  const std::unique_ptr<std::atomic_flag, decltype(end_turn)> turn(&has_caller_);
  const std::scoped_lock lock(mutex_);
  if (breakage_) throw Error(*breakage_);
  if (has_left_) throw InputError("the World has ended, with MPI_Finalize or the program");
  try {
    if (place_.size > 1) work();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    breakage_ = error.what();
    throw;
  }
}

void Session::check_together(FunctionRef<void()> checks) {
  try {
    checks();
  } catch (const InputError&) {
    take_turn([&] { await_collective(*start({.kind = CollectiveCall::refused})); });
    throw;
  }
}

bool Session::has_left() {
  const std::scoped_lock lock(mutex_);
  return has_left_ && !breakage_;
}

void Session::break_off(const std::string& reason, std::shared_ptr<void> buffers) {
  const std::scoped_lock lock(mutex_);
  abandoned_.push_back(std::move(buffers));
  if (!breakage_) breakage_ = reason;
}

std::shared_ptr<CollectiveRun> Session::start(const CollectiveCall& call,
                                              std::span<std::byte> values, Combine combine) {
  auto collective =
      queue_.emplace_back(std::make_shared<CollectiveRun>(place_, call, values, combine));
  ++collectives_started_;
  return collective;
}

std::size_t Session::advance() {
  std::size_t transfers = 0;
  for (; !queue_.empty(); queue_.pop_front()) {
    CollectiveRun& oldest = *queue_.front();
    transfers += oldest.advance(*transport_);
    if (!oldest.is_done()) break;
    bytes_sent_ += oldest.bytes_sent();
    if (oldest.verdict().highest.call.ends_world() && !oldest.call().ends_world()) {
      std::this_thread::sleep_for(mourning_time);
      throw Error(dissent_of(oldest.verdict()));
    }
  }
  return transfers;
}

void Session::poll_until(FunctionRef<bool()> is_done, bool may_sleep,
                         FunctionRef<void(Clock::duration)> when_slow) {
  const Backoff backoff;
  for (advance(); !is_done();) {
    // A large transfer advances only while it is polled.
    const auto waited =
        backoff.pause(may_sleep && (queue_.empty() || !queue_.front()->is_streaming()));
    if (waited > Backoff::yielding_time) when_slow(waited);
    if (deadline_ && Clock::now() > *deadline_) throw Error("the other ranks have not left");
    advance();
  }
}

void Session::await_collective(const CollectiveRun& collective) {
  const auto read_inquiries = [&](Clock::duration) {
    // The oldest may be another, but this one cannot end before it.
    const CollectiveRun& oldest = *queue_.front();
    if (oldest.is_streaming()) return;
    message_counts_.read_inquiries(*transport_, oldest.call(),
                                   collectives_started_ - queue_.size() + 1);
  };
  poll_until([&] { return collective.is_done(); }, true, read_inquiries);
}

void Session::finish(const CollectiveRun& collective) {
  await_collective(collective);
  if (collective.verdict().is_unanimous()) return;
  throw_input_error("the ranks' calls differ: {}", dissent_of(collective.verdict()));
}

void Session::run(const CollectiveCall& call, std::span<std::byte> values, Combine combine) {
  finish(*start(call, values, combine));
}

void Session::await(Request request) {
  poll_until([&] { return transport_->test(request); }, false, [](Clock::duration) {});
}

void Session::await(const MessageId& message_id, bool may_sleep, FunctionRef<bool()> is_done) {
  poll_until(is_done, may_sleep, [&](Clock::duration waited) { inquire(message_id, waited); });
}

void Session::inquire(const MessageId& message_id, Clock::duration waited) {
  if (waited > inquiry_interval)
    message_counts_.inquire(*transport_, message_id, collectives_started_);
}

void Session::keep_advancing() {
  if (queue_.empty() || !place_.allows_progress_thread) return;
  try {
    if (!progress_thread_.joinable())
      progress_thread_ = std::thread([this] { advance_in_background(); });
  } catch (const std::system_error&) {
    // At the limit on threads, the reduction still ends when it is waited for.
    return;
  }
  wakeup_.notify_one();
}

/// An MPI reads a socket a little in each call, and does not say whether more is waiting. But a
/// call that found something takes far longer than the quickest, and is worth repeating.
std::size_t Session::advance_while_busy() {
  constexpr int most_rounds = 32;
  std::size_t transfers = 0;
  for (int round = 0; round < most_rounds && !queue_.empty(); ++round) {
    const auto start = Clock::now();
    transfers += advance();
    const auto took = Clock::now() - start;
    quickest_advance_ = std::min(quickest_advance_, took);
    if (took < 4 * quickest_advance_ + 2us) break;
  }
  return transfers;
}

/// Each waking takes the core from the computation, so the naps are as long as the link allows:
/// they settle where about one transfer ends in each.
void Session::advance_in_background() {
  pthread_setname_np(pthread_self(), "oarlock-ranks");
  std::unique_lock lock(mutex_);
  auto nap = shortest_nap;
  while (!is_stopping_) {
    if (queue_.empty() || breakage_) {
      wakeup_.wait(lock);
      nap = shortest_nap;
      continue;
    }
    try {
      const std::size_t transfers = advance_while_busy();
      if (transfers != 1) nap = transfers == 0 ? nap * 5 / 4 : nap / 2;
      nap = std::clamp(nap, shortest_nap, longest_nap);
    } catch (const std::exception& error) {
      breakage_ = error.what();
    }
    if (!queue_.empty()) wakeup_.wait_for(lock, nap);
  }
}

void Session::stop_progress_thread() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  std::thread stopped = std::move(progress_thread_);
  lock.unlock();
  wakeup_.notify_one();
  if (stopped.joinable()) stopped.join();
}

void Session::take_leave(bool has_failed) {
  const CollectiveCall call{.kind = has_failed ? CollectiveCall::fail : CollectiveCall::leave};
  if (has_failed) deadline_ = Clock::now() + failing_patience;
  if (!queue_.empty()) await_collective(*std::shared_ptr(queue_.back()));
  poll_until([&] { return message_counts_.is_settled(*transport_); }, true,
             [&](Clock::duration) {
               message_counts_.read_inquiries(*transport_, call, collectives_started_ + 1);
             });

  std::uint64_t unreceived = message_counts_.balance();
  const auto farewell = start(call, std::as_writable_bytes(std::span(&unreceived, 1)),
                              combine_for(detail::NumberType::of<std::uint64_t>(), Reduction::sum));
  await_collective(*farewell);
  const CallComparison& verdict = farewell->verdict();
  if (!verdict.lowest.call.ends_world()) {
    throw_error("it left the World while {}", verdict.lowest.text());
  }
  if (verdict.is_unanimous() && unreceived != 0) {
    throw_error("the ranks never received {} of their messages", unreceived);
  }
}

std::optional<std::string> Session::leave(LeaveReason parting) {
  if (!transport_) return std::nullopt;
  if (has_caller_.test_and_set(std::memory_order_acquire)) {
    return "it ended while another thread was in a call of the World";
  }
  stop_progress_thread();
  const std::scoped_lock lock(mutex_);
  has_caller_.clear(std::memory_order_release);
  if (std::exchange(has_left_, true) || breakage_) return breakage_;
  if (parting == LeaveReason::exited) return breakage_ = "it called exit() with a non-zero code";
  const bool has_failed = parting == LeaveReason::threw;
  const char* const failure = "an exception destroyed its World";
  // Only a program that has MPI for itself has anything to go on with.
  if (has_failed && !place_.is_borrowed) return breakage_ = failure;
  try {
    if (place_.size > 1) take_leave(has_failed);
    transport_->close();
  } catch (const std::exception& error) {
    breakage_ = has_failed ? failure : error.what();
  }
  return breakage_;
}

void Session::abort(int exit_code) {
  if (has_caller_.test(std::memory_order_acquire)) return;
  const std::scoped_lock lock(mutex_);
  transport_->abort(exit_code);
}

}  // namespace oarlock::ranks
