// Cuts each part into messages of an exchange, which say where in it they belong.
#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "ranks/messages/exchange.hpp"
#include "ranks/session.hpp"

namespace oarlock {

void World::swap_bytes(std::span<const std::span<const std::byte>> parts,
                       const std::function<detail::Destination(unsigned)>& destination_of) {
  session_->check_together([&] {
    if (parts.size() == size_) return;
    throw_input_error("all_to_all needs a part for each of {} ranks, but was given {}", size_,
                      parts.size());
  });
  const detail::Destination own = destination_of(rank_);
  session_->take_turn([&] {
    session_->run(
        {.kind = ranks::CollectiveCall::all_to_all, .type = own.type, .bytes = own.item_bytes});
  });

  struct Header {
    std::uint64_t offset;
    std::uint64_t part_bytes;
  };
  const auto receive = [&](unsigned from, std::span<const std::byte> message) {
    Header header{};
    std::memcpy(&header, message.data(), sizeof header);
    const detail::Destination part = destination_of(from);
    const auto bytes = part.resize(part.container, header.part_bytes / part.item_bytes);
    std::ranges::copy(message.subspan(sizeof header), &bytes[header.offset]);
  };
  ranks::Exchange exchange(*this);
  // Each rank starts with another receiver.
  for (unsigned turn = 1; turn <= size_; ++turn) {
    const unsigned to = (rank_ + turn) % size_;
    for (Header header{0, parts[to].size()}; header.offset < header.part_bytes;
         header.offset += ranks::Exchange::message_bytes) {
      const auto piece = parts[to].subspan(
          header.offset,
          std::min(ranks::Exchange::message_bytes, header.part_bytes - header.offset));
      std::vector<std::byte> message(sizeof header + piece.size());
      std::memcpy(message.data(), &header, sizeof header);
      std::ranges::copy(piece, &message[sizeof header]);
      exchange.send(to, std::move(message), receive);
    }
  }
  exchange.finish(receive);
}

}  // namespace oarlock
