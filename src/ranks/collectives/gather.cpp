// Broadcasts and gathers. Small ones ride with the agreement, and large ones are then the MPI's.
#include <algorithm>
#include <numeric>

#include "oarlock/world.hpp"
#include "ranks/checks.hpp"
#include "ranks/session.hpp"

namespace oarlock {
namespace {

using ranks::CollectiveCall;
using ranks::Session;

template <class Byte, class Start>
void transfer_in_pieces(Session& session, std::span<Byte> bytes, const Start& start) {
  for (std::size_t at = 0; at < bytes.size(); at += ranks::largest_transfer) {
    session.await(start(bytes.subspan(at, std::min(ranks::largest_transfer, bytes.size() - at))));
  }
}

void broadcast_agreed(Session& session, std::span<std::byte> bytes, unsigned root) {
  if (session.place().rank == root) session.count_sent(bytes.size() * (session.place().size - 1));
  transfer_in_pieces(session, bytes, [&](std::span<std::byte> piece) {
    return session.transport().start_broadcast(piece, root);
  });
}

/// Agrees on the call. If `whole` is small, it also fills that from every rank's `own` part of it,
/// and returns true.
bool agree_and_merge(Session& session, const CollectiveCall& call, std::span<std::byte> whole,
                     Range own) {
  if (whole.size() > ranks::most_riding_bytes) {
    session.run(call);
    return false;
  }
  std::vector<std::byte> merged(whole.size());
  std::ranges::copy(whole.subspan(own.first, own.size()), merged.data() + own.first);
  session.run(call, merged);
  std::ranges::copy(merged, whole.begin());
  return true;
}

void broadcast_fixed(Session& session, const CollectiveCall& call, std::span<std::byte> bytes) {
  const Range own(session.place().rank == call.root ? bytes.size() : 0);
  if (!agree_and_merge(session, call, bytes, own)) broadcast_agreed(session, bytes, call.root);
}

/// Rank r supplies the bytes of `whole` from bounds[r] to bounds[r + 1].
void all_gather_fixed(Session& session, const CollectiveCall& call, std::span<std::byte> whole,
                      const std::vector<std::size_t>& bounds) {
  const auto [rank, size] = std::pair(session.place().rank, session.place().size);
  if (agree_and_merge(session, call, whole, {bounds[rank], bounds[rank + 1]})) return;
  if (whole.size() > ranks::largest_transfer) {
    for (unsigned root = 0; root < size; ++root) {
      broadcast_agreed(session, whole.subspan(bounds[root], bounds[root + 1] - bounds[root]), root);
    }
    return;
  }
  session.count_sent((bounds[rank + 1] - bounds[rank]) * (size - 1));
  std::vector<int> counts(size);
  std::vector<int> offsets(size);
  for (unsigned from = 0; from < size; ++from) {
    offsets[from] = static_cast<int>(bounds[from]);
    counts[from] = static_cast<int>(bounds[from + 1] - bounds[from]);
  }
  session.await(session.transport().start_all_gather(whole.data(), counts.data(), offsets.data()));
}

/// Where each rank's bytes start among all ranks', and where they end.
std::vector<std::size_t> gather_bounds(Session& session, const CollectiveCall& call,
                                       std::size_t own_bytes) {
  const std::size_t size = session.place().size;
  std::vector<std::size_t> slots(size + 1);
  std::ranges::generate(slots, [at = std::size_t{0}]() mutable { return sizeof(at) * at++; });
  std::vector<std::size_t> bounds(size + 1);
  bounds[session.place().rank + 1] = own_bytes;
  all_gather_fixed(session, call, std::as_writable_bytes(std::span(bounds).subspan(1)), slots);
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  return bounds;
}

void gather_agreed(Session& session, std::span<const std::byte> own, std::span<std::byte> all,
                   const std::vector<std::size_t>& bounds, unsigned root) {
  detail::Transport& transport = session.transport();
  if (session.place().rank != root) {
    session.count_sent(own.size());
    return transfer_in_pieces(session, own, [&](std::span<const std::byte> piece) {
      return transport.start_send(piece, root, ranks::collective_tag);
    });
  }
  for (unsigned from = 0; from < session.place().size; ++from) {
    if (from == root) continue;
    transfer_in_pieces(session, all.subspan(bounds[from], bounds[from + 1] - bounds[from]),
                       [&](std::span<std::byte> piece) {
                         return transport.start_receive(piece, from, ranks::collective_tag);
                       });
  }
}

}  // namespace

void World::broadcast_bytes(detail::Destination data, unsigned root) {
  session_->check_together([&] { ranks::check_rank("broadcast", root, size_); });
  session_->take_turn([&] {
    if (data.resize != nullptr) {
      std::size_t count = data.bytes.size() / data.item_bytes;
      broadcast_fixed(*session_,
                      {.kind = CollectiveCall::broadcast_size,
                       .type = data.type,
                       .root = root,
                       .bytes = data.item_bytes},
                      std::as_writable_bytes(std::span(&count, 1)));
      data.bytes = data.resize(data.container, count);
    }
    broadcast_fixed(*session_,
                    {.kind = CollectiveCall::broadcast,
                     .type = data.type,
                     .root = root,
                     .bytes = data.bytes.size()},
                    data.bytes);
  });
}

void World::gather_bytes(std::span<const std::byte> own, detail::Destination all,
                         const unsigned* root) {
  if (root != nullptr) session_->check_together([&] { ranks::check_rank("gather", *root, size_); });
  const auto place_own = [&](std::size_t first, std::size_t total) {
    all.bytes = all.resize(all.container, total / all.item_bytes);
    std::ranges::copy(own, all.bytes.data() + first);
  };
  if (size_ == 1) place_own(0, own.size());
  session_->take_turn([&] {
    const CollectiveCall call{
        .kind = root != nullptr ? CollectiveCall::gather : CollectiveCall::all_gather,
        .type = all.type,
        .root = root != nullptr ? *root : 0,
        .bytes = all.item_bytes};
    const std::vector<std::size_t> bounds = gather_bounds(*session_, call, own.size());
    if (root == nullptr || *root == rank_) place_own(bounds[rank_], bounds.back());
    if (root == nullptr) return all_gather_fixed(*session_, call, all.bytes, bounds);
    gather_agreed(*session_, own, all.bytes, bounds, *root);
  });
}

void World::complete_rows(detail::Destination whole, const Partition& rows, std::size_t width) {
  session_->check_together([&] {
    ranks::check_partition("all_gather", rows, *this);
    const std::size_t given = whole.bytes.size() / whole.item_bytes;
    if (given == ranks::checked_product("all_gather", rows.total(), width)) return;
    throw_input_error("all_gather needs {} rows of {} values, but was given {} values",
                      rows.total(), width, given);
  });
  session_->take_turn([&] {
    std::vector<std::size_t> bounds = rows.bounds();
    for (std::size_t& bound : bounds) {
      bound *= width * whole.item_bytes;
    }
    const CollectiveCall call{.kind = CollectiveCall::all_gather_rows,
                              .type = whole.type,
                              .bytes = whole.bytes.size(),
                              .layout = ranks::hash_of(bounds)};
    all_gather_fixed(*session_, call, whole.bytes, bounds);
  });
}

}  // namespace oarlock
