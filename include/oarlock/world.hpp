// The ranks of a job, and the ways in which they talk.
//
// `data` below is a trivially copyable value, or a contiguous range of such values, of any size. A
// string literal is such a range, with its closing zero; a std::string_view has none.
//
// Every rank makes the collective calls, in the same order. Each compares its arguments with the
// other ranks' before any data moves: if they differ it throws InputError on all of them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "oarlock/detail/plain_data.hpp"
#include "oarlock/error.hpp"
#include "oarlock/partition.hpp"
#include "oarlock/shared_array.hpp"

namespace oarlock {

namespace detail {
class Transport;
}
namespace ranks {
class CollectiveRun;
class Exchange;
class RunAhead;
class Session;
}  // namespace ranks

/// Sums of integers wrap around, and a sum of bools is their `or`. A NaN wins min and max.
/// `bit_or` works on the values' bits, whatever their type.
enum class Reduction { sum, min, max, bit_or };

struct HaloOptions {
  /// Values in a row.
  std::size_t width = 1;
  /// Rows in each of the two halos. They may come from several ranks.
  std::size_t depth = 1;
  /// The first row follows the last. Otherwise halo rows beyond the ends keep their values.
  bool periodic = false;
};

/// A reduction that is under way. Using it counts as using its world.
class [[nodiscard]] PendingReduction {
 public:
  /// One that has ended.
  PendingReduction() = default;
  /// Both wait. A failure that they meet is thrown by the world's next call.
  ~PendingReduction();
  PendingReduction& operator=(PendingReduction&& other) noexcept;
  PendingReduction(PendingReduction&& other) noexcept = default;

  /// Returns once the values are reduced, or throws as all_reduce does.
  void wait();

  /// Advances the reduction without waiting, and tells whether wait() would return at once.
  bool is_done();

 private:
  friend class World;
  std::shared_ptr<ranks::Session> session_;
  std::shared_ptr<ranks::CollectiveRun> collective_;
};

/// Make one at the top of main(). Any thread may call it, one at a time; rank(), size() and
/// the two that describe the host are thread-safe.
///
/// Destroying it is collective. The whole job ends with a message and a non-zero code if an
/// exception destroys it, or if a rank returns or exits while another still needs it.
class World {
 public:
  /// Joins the ranks that `oarlock run`, mpirun or srun started, which a process can do once.
  /// Without a launcher it is one rank, and loads no MPI. See also oarlock/mpi.hpp.
  World();
  /// One rank, whatever has started this process.
  static World alone();
  /// Not for users.
  explicit World(std::unique_ptr<detail::Transport> transport);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  unsigned rank() const { return rank_; }
  unsigned size() const { return size_; }
  /// How many of the ranks share this host, with this one.
  unsigned ranks_on_host() const { return ranks_on_host_; }
  /// The lowest of them.
  unsigned first_rank_on_host() const { return first_rank_on_host_; }

  /// Collective: returns once every rank has called it.
  void barrier();

  /// Collective: the reduction of all ranks' values. Every rank gets the same bits, which depend
  /// on the values and the number of ranks alone, not on the MPI or on timing.
  template <detail::Number T>
  [[nodiscard]] T all_reduce(T value, Reduction reduction = Reduction::sum) {
    all_reduce(std::span(&value, 1), reduction);
    return value;
  }

  /// The same for each of `values`, in place.
  template <detail::NumberRange Values>
  void all_reduce(Values&& values, Reduction reduction = Reduction::sum) {
    reduce_bytes(std::as_writable_bytes(detail::items_of(values)),
                 detail::NumberType::of<detail::ItemOf<Values>>(), reduction);
  }

  /// Starts all_reduce(values), which a thread of the library drives while the caller computes.
  /// `values` must stay in place, untouched, until it ends. Collectives end in the order in which
  /// they start, so a later one waits for this; messages and halos do not.
  template <detail::NumberRange Values>
    requires std::ranges::borrowed_range<Values>
  PendingReduction start_all_reduce(Values&& values, Reduction reduction = Reduction::sum) {
    return start_reducing_bytes(std::as_writable_bytes(detail::items_of(values)),
                                detail::NumberType::of<detail::ItemOf<Values>>(), reduction);
  }

  /// Collective: replaces `data` by the root's. A vector or string takes the root's size too.
  template <detail::PlainData Data>
  void broadcast(Data&& data, unsigned root = 0) {
    broadcast_bytes(detail::Destination::of(data), root);
  }

  /// Collective: a vector of all ranks' `data` in rank order. Their sizes may differ.
  template <detail::PlainData Data>
  [[nodiscard]] auto all_gather(const Data& data) {
    return gather_items(detail::items_of(data), nullptr);
  }

  /// The same on `root`, and an empty vector on the others.
  template <detail::PlainData Data>
  [[nodiscard]] auto gather(const Data& data, unsigned root = 0) {
    return gather_items(detail::items_of(data), &root);
  }

  /// Collective, in place: `whole` has room for every row, of `width` values each. A rank supplies
  /// its own rows and gets the others.
  template <detail::PlainRange Values>
  void all_gather(Values&& whole, const Partition& rows, std::size_t width = 1) {
    complete_rows(detail::Destination::of(whole), rows, width);
  }

  /// Collective: sends `parts[r]` to rank r, and returns what each rank has sent to this one. There
  /// is a part for every rank, of any size. An empty one costs no message.
  template <detail::PlainRange Part>
  [[nodiscard]] auto all_to_all(const std::vector<Part>& parts) {
    using T = std::ranges::range_value_t<Part>;
    std::vector<std::span<const std::byte>> sent;
    sent.reserve(parts.size());
    for (const Part& part : parts) {
      sent.push_back(std::as_bytes(detail::items_of(part)));
    }
    std::vector<std::vector<T>> received(size_);
    swap_bytes(sent, [&](unsigned from) { return detail::Destination::of(received[from]); });
    return received;
  }

  /// Sends to another rank. It may wait for the matching receive(), so two ranks must not both
  /// send first. One rank's messages to another arrive in order.
  template <detail::PlainData Data>
  void send(const Data& data, unsigned to) {
    send_bytes(std::as_bytes(detail::items_of(data)), to);
  }

  /// Waits for the next message from another rank. A vector or string takes its size; any other
  /// `data` must have it, or this throws InputError.
  template <detail::PlainData Data>
  void receive(Data&& data, unsigned from) {
    receive_bytes(detail::Destination::of(data), from);
  }

  /// Fills the halos of `grid`, which holds a halo, this rank's rows and another halo, with the
  /// rows that precede and follow its own. All ranks call it, but each waits only for those whose
  /// rows it needs, so their arguments are not compared. A rank with no rows gets none.
  template <detail::PlainRange Values>
  void exchange_halos(Values&& grid, const Partition& rows, const HaloOptions& options = {}) {
    exchange_halo_bytes(std::as_writable_bytes(detail::items_of(grid)),
                        sizeof(detail::ItemOf<Values>), rows, options);
  }

  /// Collective: an array of `count` values, in memory once on each host. One of a host's ranks
  /// calls `fill(std::span<T>)` on zeroes, which must not use the world. If that throws, so does
  /// this call on every rank.
  template <detail::Plain T, std::invocable<std::span<T>> Fill>
  [[nodiscard]] SharedArray<T> share(std::size_t count, Fill&& fill) {
    const auto fill_items = [&](void* memory) { fill(std::span(static_cast<T*>(memory), count)); };
    return {share_bytes(count, sizeof(T), detail::NumberType::of<T>(), fill_items), count};
  }

  /// What this rank has sent through the world so far. A broadcast or a gather to all counts once
  /// for each receiver, whichever way the MPI takes.
  std::uint64_t bytes_sent();

 private:
  friend class ranks::Exchange;
  friend class ranks::RunAhead;

  template <class Item>
  auto gather_items(std::span<Item> own, const unsigned* root) {
    using T = std::remove_const_t<Item>;
    static_assert(!std::same_as<T, bool>, "std::vector<bool> is not contiguous; gather a char");
    std::vector<T> all;
    gather_bytes(std::as_bytes(own), detail::Destination::of(all), root);
    return all;
  }

  void reduce_bytes(std::span<std::byte> values, detail::NumberType type, Reduction reduction);
  PendingReduction start_reducing_bytes(std::span<std::byte> values, detail::NumberType type,
                                        Reduction reduction);
  void broadcast_bytes(detail::Destination data, unsigned root);
  /// To all ranks if `root` is null.
  void gather_bytes(std::span<const std::byte> own, detail::Destination all, const unsigned* root);
  void complete_rows(detail::Destination whole, const Partition& rows, std::size_t width);
  void swap_bytes(std::span<const std::span<const std::byte>> parts,
                  const std::function<detail::Destination(unsigned)>& destination_of);
  void send_bytes(std::span<const std::byte> bytes, unsigned to);
  void receive_bytes(detail::Destination data, unsigned from);
  void exchange_halo_bytes(std::span<std::byte> grid, std::size_t item_bytes, const Partition& rows,
                           const HaloOptions& options);
  std::shared_ptr<const void> share_bytes(std::size_t count, std::size_t item_bytes,
                                          detail::NumberType type,
                                          const std::function<void(void*)>& fill);

  std::shared_ptr<ranks::Session> session_;
  unsigned rank_ = 0;
  unsigned size_ = 1;
  unsigned ranks_on_host_ = 1;
  unsigned first_rank_on_host_ = 0;
  int exceptions_at_start_;
};

}  // namespace oarlock
