// A send ends only once its receiver has asked for it, which holds a fast sender back. The end is
// found by counting: ranks add up what they have sent and taken until the two are equal. Nobody
// sends by then, so a round in which they are equal is exact, and without messages one is enough.
#include "ranks/messages/exchange.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "ranks/backoff.hpp"
#include "ranks/session.hpp"

namespace oarlock::ranks {
namespace {

constexpr std::size_t most_bytes_in_flight = 8 * Exchange::message_bytes;
constexpr std::size_t most_sends = 256;
constexpr std::size_t most_receives = 8;
constexpr std::chrono::microseconds poll_interval{100};

}  // namespace

struct Exchange::Transfer {
  Session::Request request{};
  MessageId message_id;
  std::vector<std::byte> bytes;
};

Exchange::Exchange(World& world) : session_(*world.session_) {}

Exchange::~Exchange() {
  if (!is_open_) return;
  session_.break_off("a failure interrupted the ranks' exchange",
                     std::make_shared<std::array<std::vector<Transfer>, 2>>(
                         std::array{std::move(sends_), std::move(receives_)}));
}

void Exchange::reap_sends() {
  std::erase_if(sends_, [&](const Transfer& send) {
    if (!session_.transport().test(send.request)) return false;
    bytes_in_flight_ -= send.bytes.size();
    return true;
  });
}

bool Exchange::take_arrival(Transfer& into) {
  detail::Transport& transport = session_.transport();
  const Tag tag = session_.exchange_tag();
  while (receives_.size() < most_receives) {
    const auto envelope = transport.probe(std::nullopt, tag);
    if (!envelope) break;
    is_open_ = true;
    Transfer& next = receives_.emplace_back(Transfer{
        .message_id = {.peer = envelope->from}, .bytes = std::vector<std::byte>(envelope->bytes)});
    next.request = transport.start_receive(next.bytes, envelope->from, tag);
    session_.message_counts().count_received(envelope->from, tag);
  }
  const auto ended = std::ranges::find_if(
      receives_, [&](const Transfer& receive) { return transport.test(receive.request); });
  if (ended == receives_.end()) return false;
  into = std::move(*ended);
  receives_.erase(ended);
  --balance_;
  return true;
}

bool Exchange::receive_one(Receive receive) {
  Transfer arrived;
  bool has_arrived = false;
  {
    const std::scoped_lock lock(*mutex_);
    session_.take_turn([&] { has_arrived = take_arrival(arrived); });
  }
  if (has_arrived) receive(arrived.message_id.peer, arrived.bytes);
  return has_arrived;
}

void Exchange::send(unsigned to, std::vector<std::byte> message, Receive receive) {
  if (to == session_.place().rank) return receive(to, message);
  const auto has_room = [&] {
    return bytes_in_flight_ < most_bytes_in_flight && sends_.size() < most_sends;
  };
  bool is_sent = false;
  Clock::duration waited{};
  const auto try_to_send = [&] {
    if (!has_room()) reap_sends();
    if (!has_room()) return session_.inquire(sends_.front().message_id, waited);
    is_sent = is_open_ = true;
    ++balance_;
    bytes_in_flight_ += message.size();
    session_.count_sent(message.size());
    const Tag tag = session_.exchange_tag();
    Transfer& next = sends_.emplace_back(Transfer{
        .message_id = session_.message_counts().count_sent(to, tag), .bytes = std::move(message)});
    next.request = session_.transport().start_handover(next.bytes, to, tag);
  };
  for (Backoff backoff; !is_sent;) {
    {
      const std::scoped_lock lock(*mutex_);
      session_.take_turn(try_to_send);
    }
    while (receive_one(receive)) {
      backoff = {};
    }
    if (!is_sent) waited = backoff.pause();
  }
}

void Exchange::poll(Receive receive) {
  if (session_.place().size == 1) return;
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_poll_.load(std::memory_order_relaxed);
  if (now < due ||
      !next_poll_.compare_exchange_strong(due, now + poll_interval, std::memory_order_relaxed)) {
    return;
  }
  while (due != Clock::time_point() && receive_one(receive)) {
  }
}

Exchange::Tally Exchange::finish(Receive receive, FunctionRef<std::uint64_t()> count) {
  if (session_.place().size == 1) return {count()};
  const auto take_until = [&](const auto& is_done) {
    Transfer arrived;
    for (Backoff backoff; !is_done();) {
      if (take_arrival(arrived)) {
        receive(arrived.message_id.peer, arrived.bytes);
        backoff = {};
      } else {
        backoff.pause();
      }
    }
  };
  constexpr auto type = detail::NumberType::of<std::uint64_t>();
  std::array<std::uint64_t, 4> totals{};
  session_.take_turn([&] {
    do {
      const std::uint64_t own = count();
      totals = {balance_, own, own > 0 ? 1U : 0U, own > 0 ? session_.place().rank : 0U};
      const auto round = session_.start({.kind = CollectiveCall::exchange},
                                        std::as_writable_bytes(std::span(totals)),
                                        combine_for(type, Reduction::sum));
      take_until([&] {
        session_.advance();
        return round->is_done();
      });
      session_.finish(*round);
      take_until([&] {
        reap_sends();
        return sends_.empty() && receives_.empty();
      });
    } while (totals[0] != 0);
    session_.end_exchange();
  });
  balance_ = 0;
  is_open_ = false;
  restart_clock();
  return {totals[1],
          totals[2] == 1 ? std::optional(static_cast<unsigned>(totals[3])) : std::nullopt};
}

}  // namespace oarlock::ranks
