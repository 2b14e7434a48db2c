// Runs the agreement, and then streams a large reduction through a window of segments.
#include "ranks/collectives/collective.hpp"

#include <algorithm>

#include "base/text/units.hpp"
#include "ranks/messages/tags.hpp"

namespace oarlock::ranks {
namespace {

/// A window of these keeps the link busy while nobody polls, and is all the memory that a reduction
/// needs. Smaller ones cost more handshakes and wakings.
constexpr std::size_t segment_bytes = 512 * kibibyte;

/// Equal calls go to the lower rank, so that all ranks name the same two.
void merge_verdicts(CallComparison& own, const CallComparison& theirs) {
  const auto take_if_beyond = [](Claim& claim, const Claim& other, bool upward) {
    const int order = upward ? compare(other.call, claim.call) : compare(claim.call, other.call);
    if (order > 0 || (order == 0 && other.rank < claim.rank)) claim = other;
  };
  take_if_beyond(own.lowest, theirs.lowest, false);
  take_if_beyond(own.highest, theirs.highest, true);
}

}  // namespace

CollectiveRun::CollectiveRun(const detail::RankPlace& place, const CollectiveCall& call,
                             std::span<std::byte> values, Combine combine)
    : rank_(place.rank),
      size_(place.size),
      call_(call),
      values_(values),
      combine_(combine),
      riding_bytes_(values.size() <= most_riding_bytes ? values.size() : 0),
      own_(std::make_unique_for_overwrite<Message>()),
      theirs_(std::make_unique_for_overwrite<Message>()),
      steps_(plan_doubling(rank_, size_, 1)) {
  own_->verdict = {{call, rank_}, {call, rank_}};
  std::copy_n(values.begin(), riding_bytes_, own_->values);
}

std::size_t CollectiveRun::advance(detail::Transport& transport) {
  const std::size_t ended_before = transfers_ended_;
  while (!is_done()) {
    if (step_ < steps_.size()) {
      const ExchangeStep& step = steps_[step_];
      if (!(is_streaming() ? stream(transport, step) : agree(transport, step))) break;
      ++step_;
      sends_ = receives_ = {};
    } else if (is_streaming()) {
      scratch_.reset();
      phase_ = Phase::done;
    } else {
      conclude_agreement();
    }
  }
  return transfers_ended_ - ended_before;
}

bool CollectiveRun::reap(detail::Transport& transport, Window& window) {
  if (window.is_idle() || !transport.test(window.requests[window.ended % Window::capacity])) {
    return false;
  }
  ++window.ended;
  ++transfers_ended_;
  return true;
}

void CollectiveRun::send(detail::Transport& transport, std::span<const std::byte> bytes,
                         unsigned to) {
  sends_.add(transport.start_send(bytes, to, collective_tag));
  bytes_sent_ += bytes.size();
}

bool CollectiveRun::agree(detail::Transport& transport, const ExchangeStep& step) {
  if (receives_.started < step.receive.size()) {
    // There is room for any call's message, since the peer's may be another.
    const auto room = std::as_writable_bytes(std::span(theirs_.get(), 1));
    receives_.add(transport.start_receive(room, step.peer, collective_tag));
  }
  if (sends_.started < step.send.size()) {
    const auto message = std::as_bytes(std::span(own_.get(), 1));
    send(transport, message.first(offsetof(Message, values) + riding_bytes_), step.peer);
  }
  reap(transport, receives_);
  reap(transport, sends_);
  if (!receives_.is_idle() || !sends_.is_idle()) return false;

  if (step.combines) {
    merge_verdicts(own_->verdict, theirs_->verdict);
    if (riding_bytes_ > 0 && own_->verdict.is_unanimous()) {
      combine_(own_->values, theirs_->values, riding_bytes_, rank_ < step.peer);
    }
  } else if (!step.receive.empty()) {
    std::swap(own_, theirs_);
  }
  return true;
}

void CollectiveRun::conclude_agreement() {
  phase_ = Phase::done;
  if (!verdict().is_unanimous()) return;
  std::copy_n(own_->values, riding_bytes_, values_.begin());
  if (riding_bytes_ == values_.size()) return;
  scratch_ = std::make_unique_for_overwrite<std::byte[]>(
      std::min(values_.size(), Window::capacity * segment_bytes));
  steps_ = plan_halving(rank_, size_, values_.size() / call_.type.bytes);
  step_ = 0;
  phase_ = Phase::streaming;
}

/// Empty beyond the last.
std::span<std::byte> CollectiveRun::segment(Range items, std::size_t index) const {
  const auto bytes =
      values_.subspan(items.first * call_.type.bytes, items.size() * call_.type.bytes);
  const auto rest = bytes.subspan(std::min(index * segment_bytes, bytes.size()));
  return rest.first(std::min(segment_bytes, rest.size()));
}

std::span<std::byte> CollectiveRun::landing(const ExchangeStep& step, std::size_t index) const {
  const std::span<std::byte> place = segment(step.receive, index);
  if (!step.combines || place.empty()) return place;
  return {&scratch_[index % Window::capacity * segment_bytes], place.size()};
}

bool CollectiveRun::stream(detail::Transport& transport, const ExchangeStep& step) {
  while (true) {
    while (receives_.has_room()) {
      const auto room = landing(step, receives_.started);
      if (room.empty()) break;
      receives_.add(transport.start_receive(room, step.peer, collective_tag));
    }
    while (sends_.has_room()) {
      const auto bytes = segment(step.send, sends_.started);
      if (bytes.empty()) break;
      send(transport, bytes, step.peer);
    }
    if (receives_.is_idle() && sends_.is_idle()) return true;

    const std::size_t oldest = receives_.ended;
    const bool has_received = reap(transport, receives_);
    if (has_received && step.combines) {
      const auto theirs = landing(step, oldest);
      combine_(segment(step.receive, oldest).data(), theirs.data(), theirs.size(),
               rank_ < step.peer);
    }
    if (!reap(transport, sends_) && !has_received) return false;
  }
}

}  // namespace oarlock::ranks
