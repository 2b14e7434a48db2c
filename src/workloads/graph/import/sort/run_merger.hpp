// Merges sorted runs in parallel, by ranges of keys.
//
// Each run has a window in memory. A round takes from every window the items up to the least of the
// windows' last items, since nothing unread can precede those. It cuts them into pieces of nearly
// equal size, whatever the keys, and each shard gathers a piece and sorts it. A vector sort of a
// piece that fits in cache is faster than a heap, and needs no thread to see every item.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "graph/import/workspace.hpp"

namespace oarlock::graph {

/// A run is a sequence of records, and `Format` says how they are handled in memory:
///
///   Item                 a record, or a handle on one
///   index_bytes(n)       the memory for the handles on n bytes of records
///   index(bytes, room)   the items for the whole records in `bytes`
///   record(item)         the bytes of the record of an item that index() returned
///   less(a, b), sort(items)
///   stored_bytes(items), store(items, spill, address)
template <class Format>
class RunMerger {
 public:
  using Item = typename Format::Item;
  /// Gets each sorted piece, which is never empty and which it may overwrite. Pieces take their
  /// turns in ascending order, and equal items may span several.
  using Consumer = FunctionRef<void(unsigned shard, std::span<Item> piece, Turn turn)>;

  /// The windows stay within `memory_bytes`; the pieces have their own share of the plan.
  RunMerger(const ImportResources& space, std::uint64_t memory_bytes,
            std::size_t longest_record_bytes)
      : space_(space), pieces_(space.plan.shards) {
    // Items are small, so their share of a window does not depend on its size.
    capacity_bytes_ = memory_bytes / (kibibyte + Format::index_bytes(kibibyte)) * kibibyte;
    least_window_bytes_ =
        round_up(std::max(space.plan.least_window_bytes, longest_record_bytes), window_alignment);
    // Cutting a piece searches every window, which must stay cheaper than sorting it.
    fan_in_ = std::max<std::size_t>(
        2, std::min(capacity_bytes_ / least_window_bytes_, space.plan.piece_items / 64));
  }

  /// Consumes `runs`, through longer ones if they are too many for one pass.
  void merge(std::vector<store::Extent> runs, const std::string& label, Consumer consume) {
    std::size_t first = 0;
    while (runs.size() - first > fan_in_) {
      const std::size_t count = std::min(fan_in_, runs.size() - first - fan_in_ + 1);
      const store::Extent longer = merge_into_run(std::span(runs).subspan(first, count), label);
      runs.push_back(longer);
      first += count;
    }
    merge_pass(std::span(runs).subspan(first), label, consume);
  }

  static std::uint64_t total_bytes(std::span<const store::Extent> runs) {
    return std::transform_reduce(runs.begin(), runs.end(), std::uint64_t{0}, std::plus(),
                                 [](const store::Extent& run) { return run.bytes; });
  }

 private:
  static constexpr std::size_t window_alignment = 64;

  struct Window {
    store::Extent unread;
    std::span<std::byte> buffer;
    std::span<std::byte> index_room;
    /// The part of `buffer` that is read and not yet merged; it may end inside a record.
    std::span<std::byte> loaded;
    std::span<Item> items;
  };

  /// A position in each window's items.
  using Cut = std::vector<std::size_t>;

  static std::size_t rank_of(const Cut& cut) { return std::reduce(cut.begin(), cut.end()); }

  store::Extent merge_into_run(std::span<const store::Extent> runs, const std::string& label) {
    const store::Extent merged = space_.spill.reserve(total_bytes(runs));
    std::uint64_t next = merged.address;
    merge_pass(runs, label, [&](unsigned, std::span<Item> piece, Turn turn) {
      const std::uint64_t bytes = Format::stored_bytes(piece);
      std::uint64_t address = 0;
      turn.take([&] { address = std::exchange(next, next + bytes); });
      Format::store(piece, space_.spill, address);
    });
    return merged;
  }

  void merge_pass(std::span<const store::Extent> runs, const std::string& label, Consumer consume) {
    if (runs.empty()) return;
    const Pages memory = open_windows(runs);
    Progress progress(space_.console, label, total_bytes(runs));
    while (true) {
      space_.for_tasks(windows_.size(), "refill",
                       [&](unsigned, std::size_t run) { refill(windows_[run]); });
      const Cut end = end_of_round();
      if (rank_of(end) == 0) return;
      merge_round(end, consume);
      for (std::size_t run = 0; run < windows_.size(); ++run) {
        progress.advance(drop_items(windows_[run], end[run]));
      }
    }
  }

  /// Returns the memory behind the windows.
  Pages open_windows(std::span<const store::Extent> runs) {
    // Larger windows than these would save neither seeks nor waits at the end of a round.
    const std::uint64_t round_bytes =
        16 * sizeof(Item) * space_.plan.shards * space_.plan.piece_items;
    const std::uint64_t useful = std::min(std::max(mebibyte, round_bytes / runs.size()),
                                          std::ranges::max(runs, {}, &store::Extent::bytes).bytes);
    const std::size_t bytes =
        round_up(std::max(least_window_bytes_, std::min(useful, capacity_bytes_ / runs.size())),
                 window_alignment);
    const std::size_t stride = bytes + Format::index_bytes(bytes);
    Pages memory(runs.size() * stride);
    windows_.clear();
    for (const store::Extent& run : runs) {
      const std::span own(memory.data() + windows_.size() * stride, stride);
      windows_.push_back({run, own.first(bytes), own.subspan(bytes), own.first(0), {}});
    }
    return memory;
  }

  /// Leaves a window that is over half full alone, so that no byte is moved many times.
  void refill(Window& window) {
    const std::size_t kept = window.loaded.size();
    if (window.unread.bytes == 0 || (!window.items.empty() && kept > window.buffer.size() / 2)) {
      return;
    }
    std::copy_n(window.loaded.data(), kept, window.buffer.data());
    const store::Extent next{window.unread.address,
                             std::min(window.unread.bytes, window.buffer.size() - kept)};
    space_.spill.read(next.address, window.buffer.subspan(kept, next.bytes));
    space_.spill.release(next);
    window.unread = {next.address + next.bytes, window.unread.bytes - next.bytes};
    window.loaded = window.buffer.first(kept + next.bytes);
    window.items = Format::index(window.loaded, window.index_room);
  }

  /// Returns the bytes dropped.
  static std::size_t drop_items(Window& window, std::size_t count) {
    if (count == 0) return 0;
    const std::span<const std::byte> last = Format::record(window.items[count - 1]);
    const std::size_t bytes = last.data() + last.size() - window.loaded.data();
    window.loaded = window.loaded.subspan(bytes);
    window.items = window.items.subspan(count);
    return bytes;
  }

  Cut end_of_round() const {
    const Item* bound = nullptr;
    for (const Window& window : windows_) {
      if (window.unread.bytes == 0) continue;
      const Item& last = window.items.back();
      if (bound == nullptr || Format::less(last, *bound)) bound = &last;
    }
    Cut end;
    for (const Window& window : windows_) {
      const std::span<Item> items = window.items;
      end.push_back(bound == nullptr
                        ? items.size()
                        : std::ranges::upper_bound(items, *bound, Format::less) - items.begin());
    }
    return end;
  }

  /// The cut before which lie the `rank` least items, give or take `tolerance`. It is quickselect
  /// over sorted sequences, and orders equal items by run, so any two cuts are nested.
  Cut cut_near(std::size_t rank, std::size_t tolerance, Cut high) const {
    Cut low(high.size());
    Cut middle(high.size());
    std::mt19937_64 random(rank);
    while (rank - rank_of(low) > tolerance) {
      if (rank_of(high) - rank <= tolerance) return high;
      std::size_t pivot_run = 0;
      std::size_t offset = random() % (rank_of(high) - rank_of(low));
      for (; offset >= high[pivot_run] - low[pivot_run]; ++pivot_run) {
        offset -= high[pivot_run] - low[pivot_run];
      }
      const Item& pivot = windows_[pivot_run].items[low[pivot_run] + offset];
      for (std::size_t run = 0; run < windows_.size(); ++run) {
        const Item* items = windows_[run].items.data();
        const std::span open(items + low[run], items + high[run]);
        const auto found = run == pivot_run  ? open.begin() + offset
                           : run < pivot_run ? std::ranges::upper_bound(open, pivot, Format::less)
                                             : std::ranges::lower_bound(open, pivot, Format::less);
        middle[run] = low[run] + (found - open.begin());
      }
      const bool pivot_is_before = rank_of(middle) < rank;
      if (pivot_is_before) ++middle[pivot_run];
      std::swap(pivot_is_before ? low : high, middle);
    }
    return low;
  }

  void merge_round(const Cut& end, Consumer consume) {
    const std::size_t tolerance = space_.plan.piece_items / 8;
    const std::size_t spacing = space_.plan.piece_items - 2 * tolerance;
    const std::size_t pieces = divide_up(rank_of(end), spacing);
    const std::size_t even_spacing = divide_up(rank_of(end), pieces);
    std::vector<Cut> cuts(pieces + 1, end);
    space_.for_tasks(pieces, "cut", [&](unsigned, std::size_t piece) {
      cuts[piece] = cut_near(std::min(piece * even_spacing, rank_of(end)), tolerance, end);
    });

    const auto merge_piece = [&](unsigned shard, std::uint64_t piece, Turn turn) {
      const std::span<Item> items = gather(shard, cuts[piece], cuts[piece + 1]);
      if (items.empty()) return turn.take([] {});
      consume(shard, items, turn);
    };
    Turn::for_tasks(space_.team, space_.plan.shards, pieces, "merge", merge_piece);
  }

  std::span<Item> gather(unsigned shard, const Cut& from, const Cut& to) {
    Buffer<Item>& piece = pieces_[shard];
    if (piece.size() == 0) piece = Buffer<Item>(space_.plan.piece_items);
    Item* next = piece.data();
    std::size_t sources = 0;
    for (std::size_t run = 0; run < windows_.size(); ++run) {
      next = std::copy_n(windows_[run].items.data() + from[run], to[run] - from[run], next);
      if (to[run] > from[run]) ++sources;
    }
    const std::span<Item> items(piece.data(), next);
    if (sources > 1) Format::sort(items);
    return items;
  }

  const ImportResources& space_;
  /// For the records of all windows together.
  std::uint64_t capacity_bytes_;
  std::size_t least_window_bytes_;
  std::size_t fan_in_;
  std::vector<Window> windows_;
  std::vector<Buffer<Item>> pieces_;
};

}  // namespace oarlock::graph
