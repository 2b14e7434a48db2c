// A world's life, its reductions and its messages.
#include "oarlock/world.hpp"

#include <exception>

#include "ranks/checks.hpp"
#include "ranks/ending.hpp"
#include "ranks/messages/messages.hpp"

namespace oarlock {
namespace {

ranks::CollectiveCall reduction_call(std::size_t bytes, detail::NumberType type,
                                     Reduction reduction) {
  return {.kind = ranks::CollectiveCall::all_reduce,
          .type = type,
          .reduction = static_cast<std::uint8_t>(reduction),
          .bytes = bytes};
}

void check_peer(std::string_view call, unsigned peer, const World& world) {
  ranks::check_rank(call, peer, world.size());
  if (peer == world.rank()) throw_input_error("{} on rank {} names that very rank", call, peer);
}

}  // namespace

World::World(std::unique_ptr<detail::Transport> transport)
    : exceptions_at_start_(std::uncaught_exceptions()) {
  session_ = std::make_shared<ranks::Session>(std::move(transport));
  rank_ = session_->place().rank;
  size_ = session_->place().size;
  ranks_on_host_ = session_->place().ranks_on_host;
  first_rank_on_host_ = session_->place().first_on_host;
  if (session_->has_transport()) ranks::watch_session(session_);
}

World World::alone() {
  return World(nullptr);
}

World::~World() {
  ranks::end_session(session_, std::uncaught_exceptions() > exceptions_at_start_);
}

void World::barrier() {
  session_->take_turn([&] { session_->run({.kind = ranks::CollectiveCall::barrier}); });
}

std::uint64_t World::bytes_sent() {
  std::uint64_t bytes = 0;
  session_->take_turn([&] { bytes = session_->bytes_sent(); });
  return bytes;
}

void World::reduce_bytes(std::span<std::byte> values, detail::NumberType type,
                         Reduction reduction) {
  session_->take_turn([&] {
    session_->run(reduction_call(values.size(), type, reduction), values,
                  ranks::combine_for(type, reduction));
  });
}

PendingReduction World::start_reducing_bytes(std::span<std::byte> values, detail::NumberType type,
                                             Reduction reduction) {
  PendingReduction pending;
  pending.session_ = session_;
  session_->take_turn([&] {
    pending.collective_ = session_->start(reduction_call(values.size(), type, reduction), values,
                                          ranks::combine_for(type, reduction));
    session_->advance();
    session_->keep_advancing();
  });
  return pending;
}

void World::send_bytes(std::span<const std::byte> bytes, unsigned to) {
  check_peer("send", to, *this);
  session_->take_turn([&] {
    ranks::Outbox outbox(*session_);
    outbox.post(bytes, to, ranks::message_tag);
    outbox.flush();
  });
}

void World::receive_bytes(detail::Destination data, unsigned from) {
  check_peer("receive", from, *this);
  session_->take_turn([&] { ranks::receive_message(*session_, data, from, ranks::message_tag); });
}

PendingReduction::~PendingReduction() {
  try {
    wait();
  } catch (const std::exception& error) {
    session_->break_off(error.what());
  }
}

PendingReduction& PendingReduction::operator=(PendingReduction&& other) noexcept {
  PendingReduction replaced(std::move(other));
  session_.swap(replaced.session_);
  collective_.swap(replaced.collective_);
  return *this;
}

void PendingReduction::wait() {
  if (!collective_) return;
  const auto collective = std::move(collective_);
  // Leaving has waited for it.
  if (session_->has_left()) return;
  session_->take_turn([&] { session_->finish(*collective); });
}

bool PendingReduction::is_done() {
  if (!collective_ || session_->has_left()) return true;
  bool is_done = false;
  session_->take_turn([&] {
    session_->advance();
    is_done = collective_->is_done();
  });
  return is_done;
}

}  // namespace oarlock
