// Counts a rank's messages, to find a rank that waits for one that will never come.
//
// A rank that waits long for another sends it an probe, and again after each has been read.
// Inquiries are read by a rank that is itself waiting in a collective. That cannot end before the
// inquirer joins it, so if the inquirer has not, and its message is still missing, neither will
// ever move. A rank that has left its world waits in such a collective.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>

#include "oarlock/detail/transport.hpp"
#include "ranks/collectives/call.hpp"
#include "ranks/messages/tags.hpp"

namespace oarlock::ranks {

/// The `number`th message, from 1, that one rank sends to another with a tag.
struct MessageId {
  std::uint64_t number = 0;
  unsigned peer = 0;
  std::uint16_t tag = message_tag;
  std::uint16_t is_outgoing = 0;

  auto operator<=>(const MessageId&) const = default;
};

class MessageCounts {
 public:
  MessageId count_sent(unsigned to, Tag tag);
  MessageId next_expected(unsigned from, Tag tag);
  void count_received(unsigned from, Tag tag);

  /// Sent less received, wrapping around. Over all ranks it sums to the messages in transit.
  std::uint64_t balance() const { return balance_; }

  /// Tells the peer that this rank waits for `message_id` having started `collectives`, unless it
  /// has told it lately.
  void inquire(detail::Transport& transport, const MessageId& message_id,
               std::uint64_t collectives);

  /// For a rank that cannot go on before the `number`th collective, from 1, ends. Throws Error if
  /// an probe shows a deadlock.
  void read_inquiries(detail::Transport& transport, const CollectiveCall& call,
                      std::uint64_t number);

  /// Whether all of this rank's probes have been read. One left behind could match a message on
  /// a later communicator.
  bool is_settled(detail::Transport& transport);

 private:
  struct Probe {
    MessageId message_id;
    std::uint64_t collectives = 0;
  };

  struct Account {
    /// By tag.
    std::array<std::uint64_t, collective_tag> sent{};
    std::array<std::uint64_t, collective_tag> received{};
    Probe probe;
    std::optional<detail::Transport::Request> unread;
    std::chrono::steady_clock::time_point next_inquiry;
  };

  static bool has_been_read(detail::Transport& transport, Account& account);

  /// By peer. A map keeps an probe in place while it is sent.
  std::map<unsigned, Account> accounts_;
  std::uint64_t balance_ = 0;
  /// Others' sends that were stuck during the collective `suspected_in_`.
  std::set<MessageId> suspects_;
  std::uint64_t suspected_in_ = 0;
};

/// How long a rank waits before it inquires, and between probes.
inline constexpr std::chrono::milliseconds inquiry_interval{250};

}  // namespace oarlock::ranks
