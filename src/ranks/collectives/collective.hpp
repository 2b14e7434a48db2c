// One collective call, as a state machine that any thread can advance without waiting.
//
// It opens with an agreement: a reduction of the ranks' Calls, whose messages have the same pattern
// for every kind of call. So ranks that disagree, or of which one has ended, all find that out
// instead of waiting for each other. Small data ride along, and cost no further message.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "oarlock/detail/transport.hpp"
#include "ranks/collectives/call.hpp"
#include "ranks/collectives/combine.hpp"
#include "ranks/collectives/steps.hpp"

namespace oarlock::ranks {

/// Data up to this size ride with the agreement.
inline constexpr std::size_t most_riding_bytes = 16384;

struct Claim {
  CollectiveCall call;
  std::uint64_t rank = 0;

  std::string text() const { return describe(call, static_cast<unsigned>(rank)); }
};

/// The least and the greatest of the ranks' calls.
struct CallComparison {
  Claim lowest;
  Claim highest;

  bool is_unanimous() const { return compare(lowest.call, highest.call) == 0; }
};

class CollectiveRun {
 public:
  /// If the ranks agree, it reduces `values` in place with `combine`. Otherwise it leaves them.
  CollectiveRun(const detail::RankPlace& place, const CollectiveCall& call,
                std::span<std::byte> values, Combine combine);

  /// Does all that needs no waiting, and returns how many transfers ended.
  std::size_t advance(detail::Transport& transport);

  const CollectiveCall& call() const { return call_; }
  bool is_done() const { return phase_ == Phase::done; }
  /// Every rank has arrived, and the rest goes as fast as it is polled.
  bool is_streaming() const { return phase_ == Phase::streaming; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }
  /// Once done.
  const CallComparison& verdict() const { return own_->verdict; }

 private:
  using Request = detail::Transport::Request;
  enum class Phase { agreeing, streaming, done };

  struct Message {
    CallComparison verdict;
    alignas(std::max_align_t) std::byte values[most_riding_bytes];
  };

  /// The present step's transfers in one direction. They end in order.
  struct Window {
    static constexpr std::size_t capacity = 4;
    std::array<Request, capacity> requests{};
    std::size_t started = 0;
    std::size_t ended = 0;

    bool is_idle() const { return ended == started; }
    bool has_room() const { return started - ended < capacity; }
    void add(Request request) { requests[started++ % capacity] = request; }
  };

  void send(detail::Transport& transport, std::span<const std::byte> bytes, unsigned to);
  bool agree(detail::Transport& transport, const ExchangeStep& step);
  void conclude_agreement();
  bool stream(detail::Transport& transport, const ExchangeStep& step);
  std::span<std::byte> segment(Range items, std::size_t index) const;
  std::span<std::byte> landing(const ExchangeStep& step, std::size_t index) const;
  bool reap(detail::Transport& transport, Window& window);

  const unsigned rank_;
  const unsigned size_;
  const CollectiveCall call_;
  const std::span<std::byte> values_;
  const Combine combine_;
  const std::size_t riding_bytes_;
  std::unique_ptr<Message> own_;
  std::unique_ptr<Message> theirs_;
  std::unique_ptr<std::byte[]> scratch_;

  Phase phase_ = Phase::agreeing;
  std::vector<ExchangeStep> steps_;
  std::size_t step_ = 0;
  Window sends_;
  Window receives_;
  std::size_t transfers_ended_ = 0;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace oarlock::ranks
