// Sorts any number of fixed-size keys inside a memory budget.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/import/ranks/run_shuffle.hpp"
#include "graph/import/sort/run_merger.hpp"
#include "graph/sort.hpp"

namespace oarlock::graph {

/// The RunMerger format of records that are their own items.
template <class SortKey>
struct KeyFormat {
  using Item = SortKey;

  static constexpr std::less<> less{};
  static void sort(std::span<Item> items) { sort_keys(items); }
  static std::size_t index_bytes(std::size_t) { return 0; }
  static std::span<Item> index(std::span<std::byte> bytes, std::span<std::byte>) {
    return {reinterpret_cast<Item*>(bytes.data()), bytes.size() / sizeof(Item)};
  }
  static std::span<const std::byte> record(const Item& item) {
    return std::as_bytes(std::span(&item, 1));
  }
  static std::uint64_t stored_bytes(std::span<const Item> items) { return items.size_bytes(); }
  static void store(std::span<const Item> items, store::Spill& spill, std::uint64_t address) {
    spill.write(address, std::as_bytes(items));
  }
};

/// Each shard fills a buffer, sorts it, and sends each rank its piece as a run. Until finish(), the
/// ranks must not wait for each other in any other way.
template <class SortKey>
class KeySorter {
 public:
  using Merger = RunMerger<KeyFormat<SortKey>>;

  /// Holds `memory_bytes` until finish(). `splitters` has the least key of each rank but the first.
  KeySorter(const ImportResources& space, std::uint64_t memory_bytes,
            std::vector<SortKey> splitters = {})
      : space_(space),
        shards_(space.plan.shards),
        splitters_(std::move(splitters)),
        shuffle_(space) {
    for (Shard& shard : shards_) {
      shard.keys = Buffer<SortKey>(memory_bytes / shards_.size() / sizeof(SortKey));
    }
  }

  /// Adds `make(index)` for each index below `count`. Different shards may add at once.
  template <class Make>
  void add(unsigned shard_number, std::size_t count, const Make& make) {
    Shard& shard = shards_[shard_number];
    shuffle_.poll();
    for (std::size_t done = 0; done < count;) {
      if (shard.used == shard.keys.size()) store_run(shard);
      const std::size_t taken = std::min(count - done, shard.keys.size() - shard.used);
      SortKey* keys = shard.keys.data() + shard.used;
      for (std::size_t index = 0; index < taken; ++index) {
        keys[index] = make(done + index);
      }
      shard.used += taken;
      done += taken;
    }
  }

  /// Collective. Ends the adding, and returns the number of keys that fall to this rank.
  std::uint64_t finish() {
    if (!runs_) {
      space_.for_tasks(shards_.size(), "store runs",
                       [&](unsigned, std::size_t shard) { store_run(shards_[shard]); });
      shards_.clear();
      runs_ = shuffle_.finish();
    }
    return Merger::total_bytes(*runs_) / sizeof(SortKey);
  }

  /// Calls finish(), and hands those keys to `consume`, with `memory_bytes` for the merge's
  /// windows.
  void merge(std::uint64_t memory_bytes, const std::string& label,
             typename Merger::Consumer consume) {
    finish();
    Merger(space_, memory_bytes, sizeof(SortKey)).merge(std::move(*runs_), label, consume);
  }

 private:
  struct alignas(64) Shard {
    Buffer<SortKey> keys;
    std::size_t used = 0;
  };

  void store_run(Shard& shard) {
    const std::span<SortKey> keys = shard.keys.span().first(std::exchange(shard.used, 0));
    if (keys.empty()) return;
    sort_keys(keys);
    const unsigned ranks = space_.world.size();
    const auto start_of = [&](unsigned rank) {
      if (rank == 0 || rank == ranks) return rank == 0 ? keys.begin() : keys.end();
      return std::lower_bound(keys.begin(), keys.end(), splitters_[rank - 1]);
    };
    // Each rank starts with another receiver.
    for (unsigned turn = 1; turn <= ranks; ++turn) {
      const unsigned to = (space_.world.rank() + turn) % ranks;
      shuffle_.send(to, std::as_bytes(std::span(start_of(to), start_of(to + 1))));
    }
  }

  const ImportResources& space_;
  std::vector<Shard> shards_;
  std::vector<SortKey> splitters_;
  RunShuffle shuffle_;
  std::optional<std::vector<store::Extent>> runs_;
};

}  // namespace oarlock::graph
