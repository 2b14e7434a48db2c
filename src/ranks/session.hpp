// A world's state: its transport, the collectives under way, and the thread that drives them.
//
// A caller holds the mutex for its whole turn and drives the collectives itself while it waits, so
// the progress thread works only between turns, and the transport sees one thread at a time.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/function_ref.hpp"
#include "ranks/collectives/collective.hpp"
#include "ranks/messages/message_counts.hpp"

namespace oarlock::ranks {

/// How a rank comes to leave: as planned, by an exception, or by exit() with a non-zero code.
enum class LeaveReason { done, threw, exited };

class Session {
 public:
  using Request = detail::Transport::Request;

  /// A null transport is one rank.
  explicit Session(std::unique_ptr<detail::Transport> transport);
  ~Session();

  const detail::RankPlace& place() const { return place_; }

  /// Runs `work`, from which alone the functions up to leave() may be called. `work` is left out
  /// for one rank. Any exception but InputError breaks the session, and every later turn throws.
  void take_turn(FunctionRef<void()> work);

  /// Has the next turn call `work` first, which may take turns itself.
  void before_next_turn(std::function<void()> work) { before_turn_ = std::move(work); }

  /// Runs the checks of a collective's own arguments, outside a turn. A rank whose checks throw
  /// still joins the agreement, so that the others throw too and their later calls stay in step.
  void check_together(FunctionRef<void()> checks);

  bool has_transport() const { return transport_ != nullptr; }
  detail::Transport& transport() { return *transport_; }
  MessageCounts& message_counts() { return message_counts_; }

  /// Queues a collective behind those under way.
  std::shared_ptr<CollectiveRun> start(const CollectiveCall& call, std::span<std::byte> values = {},
                                       Combine combine = combine_bits);
  /// Has the queue driven after this turn, if the transport allows.
  void keep_advancing();
  /// Returns how many transfers ended.
  std::size_t advance();
  /// Waits. Throws InputError if the ranks' calls differ.
  void finish(const CollectiveRun& collective);
  void run(const CollectiveCall& call, std::span<std::byte> values = {},
           Combine combine = combine_bits);

  /// Waits for a transfer whose other end is known to have started.
  void await(Request request);
  /// Waits for something that the message's peer may never do.
  void await(const MessageId& message_id, bool may_sleep, FunctionRef<bool()> is_done);

  /// For a caller that does such waiting by itself.
  void inquire(const MessageId& message_id, std::chrono::steady_clock::duration waited);

  /// A fast rank's next exchange may start while a slow one still ends this one, so they alternate.
  Tag exchange_tag() const { return exchanges_ % 2 == 0 ? even_exchange_tag : odd_exchange_tag; }
  void end_exchange() { ++exchanges_; }

  void count_sent(std::uint64_t bytes) { bytes_sent_ += bytes; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

  /// Ends this rank's part, the first time that it is called. Returns why the job cannot go on, if
  /// it cannot; transfers may then still refer to the session.
  std::optional<std::string> leave(LeaveReason parting);

  /// Whether it has left, and all went well.
  bool has_left();

  /// Makes every later turn throw. It keeps the `buffers` of transfers that are under way.
  void break_off(const std::string& reason, std::shared_ptr<void> buffers = nullptr);

  /// Asks the launcher to end the job, unless a thread is in the transport. It may return.
  void abort(int exit_code);

 private:
  using Clock = std::chrono::steady_clock;

  void poll_until(FunctionRef<bool()> is_done, bool may_sleep,
                  FunctionRef<void(Clock::duration)> when_slow);
  void await_collective(const CollectiveRun& collective);
  std::size_t advance_while_busy();
  void advance_in_background();
  void stop_progress_thread();
  void take_leave(bool has_failed);

  const std::unique_ptr<detail::Transport> transport_;
  const detail::RankPlace place_;
  /// Finds two callers at once, whose collectives would reach the other ranks in any order.
  std::atomic_flag has_caller_;
  std::function<void()> before_turn_;

  /// Guards all below.
  std::mutex mutex_;
  MessageCounts message_counts_;
  std::deque<std::shared_ptr<CollectiveRun>> queue_;
  std::uint64_t collectives_started_ = 0;
  std::uint64_t exchanges_ = 0;
  std::uint64_t bytes_sent_ = 0;
  std::vector<std::shared_ptr<void>> abandoned_;
  std::optional<std::string> breakage_;
  std::optional<Clock::time_point> deadline_;
  Clock::duration quickest_advance_ = Clock::duration::max();
  bool has_left_ = false;
  bool is_stopping_ = false;
  std::condition_variable wakeup_;
  std::thread progress_thread_;
};

}  // namespace oarlock::ranks
