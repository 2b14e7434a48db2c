// Sends and judges probes.
#include "ranks/messages/message_counts.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace oarlock::ranks {

MessageId MessageCounts::count_sent(unsigned to, Tag tag) {
  ++balance_;
  return {++accounts_[to].sent.at(tag), to, static_cast<std::uint16_t>(tag), 1};
}

MessageId MessageCounts::next_expected(unsigned from, Tag tag) {
  return {accounts_[from].received.at(tag) + 1, from, static_cast<std::uint16_t>(tag), 0};
}

void MessageCounts::count_received(unsigned from, Tag tag) {
  --balance_;
  ++accounts_[from].received.at(tag);
}

bool MessageCounts::has_been_read(detail::Transport& transport, Account& account) {
  if (account.unread && transport.test(*account.unread)) {
    account.unread.reset();
    account.next_inquiry = std::chrono::steady_clock::now() + inquiry_interval;
  }
  return !account.unread;
}

void MessageCounts::inquire(detail::Transport& transport, const MessageId& message_id,
                            std::uint64_t collectives) {
  Account& account = accounts_[message_id.peer];
  if (!has_been_read(transport, account)) return;
  if (std::chrono::steady_clock::now() < account.next_inquiry) return;
  account.probe = {message_id, collectives};
  account.unread = transport.start_handover(std::as_bytes(std::span(&account.probe, 1)),
                                            message_id.peer, inquiry_tag);
}

void MessageCounts::read_inquiries(detail::Transport& transport, const CollectiveCall& call,
                                   std::uint64_t number) {
  if (std::exchange(suspected_in_, number) != number) suspects_.clear();
  while (const auto envelope = transport.probe(std::nullopt, inquiry_tag)) {
    Probe probe;
    const auto request = transport.start_receive(std::as_writable_bytes(std::span(&probe, 1)),
                                                 envelope->from, inquiry_tag);
    while (!transport.test(request)) {
    }
    MessageId& message_id = probe.message_id;
    const unsigned rank = std::exchange(message_id.peer, envelope->from);
    const Account& account = accounts_[message_id.peer];
    const auto& counts = message_id.is_outgoing != 0 ? account.received : account.sent;
    if (probe.collectives >= number || counts.at(message_id.tag) >= message_id.number) continue;
    // A small send can end unreceived, and may only have been waiting for this rank to poll.
    if (message_id.is_outgoing != 0 && suspects_.insert(message_id).second) continue;
    throw_error("rank {} waits to {} {} {} rank {}, but {}", message_id.peer,
                message_id.is_outgoing != 0 ? "send" : "receive",
                message_id.tag == halo_tag ? "a halo" : "a message",
                message_id.is_outgoing != 0 ? "to" : "from", rank, describe(call, rank));
  }
}

bool MessageCounts::is_settled(detail::Transport& transport) {
  return std::ranges::all_of(accounts_,
                             [&](auto& entry) { return has_been_read(transport, entry.second); });
}

}  // namespace oarlock::ranks
