// Sets of vertices that a loop's workers fill together. The end of a loop orders their accesses, so
// atomics here are relaxed by default.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "oarlock/detail/graph/runs.hpp"
#include "oarlock/parallel.hpp"

namespace oarlock::graph {
class Engine;
class VertexMemory;
}  // namespace oarlock::graph

namespace oarlock::detail {

template <class T>
T load_relaxed(const T& value) {
  return std::atomic_ref(const_cast<T&>(value)).load(std::memory_order_relaxed);
}

template <class T>
void store_relaxed(T& place, T value) {
  std::atomic_ref(place).store(value, std::memory_order_relaxed);
}

/// A view of one bit per vertex, cheap to copy into a loop.
struct Bits {
  std::uint64_t* words = nullptr;

  static std::uint64_t words_for(std::uint64_t vertices) { return (vertices + 63) / 64; }
  static std::uint64_t bit_of(std::uint64_t vertex) { return std::uint64_t{1} << (vertex % 64); }

  bool test(std::uint64_t vertex) const {
    return (load_relaxed(words[vertex / 64]) >> (vertex % 64) & 1) != 0;
  }

  /// Sets the bit, and says whether this call was the one that did.
  template <std::memory_order order = std::memory_order_relaxed>
  bool claim(std::uint64_t vertex) const {
    const std::uint64_t bit = bit_of(vertex);
    const std::atomic_ref word(words[vertex / 64]);
    return (word.load(order) & bit) == 0 && (word.fetch_or(bit, order) & bit) == 0;
  }

  template <std::memory_order order = std::memory_order_relaxed>
  void clear(std::uint64_t vertex) const {
    std::atomic_ref(words[vertex / 64]).fetch_and(~bit_of(vertex), order);
  }
};

/// Calls `visit(vertex)` for each set bit of `word`, whose bit 0 is the vertex `first`.
template <class Visit>
void for_each_bit(std::uint64_t word, std::uint64_t first, const Visit& visit) {
  for (; word != 0; word &= word - 1) {
    visit(first + static_cast<unsigned>(std::countr_zero(word)));
  }
}

/// The vertices of a set: a list, the set bits in `runs` of words, or with neither, all of `runs`.
struct Members {
  /// What a loop over them counts: places in the list, or in the runs.
  std::uint64_t places = 0;
  const Runs* runs = nullptr;
  const std::uint64_t* list = nullptr;
  const std::uint64_t* words = nullptr;

  static Members of(const Runs& vertices) { return {vertices.size(), &vertices}; }

  std::size_t grain() const { return words != nullptr ? 8 : 64; }

  template <class Visit>
  void for_each(Range some, const Visit& visit) const {
    if (list != nullptr) {
      for (const std::uint64_t vertex : std::span(list + some.first, some.size())) {
        visit(vertex);
      }
    } else if (words != nullptr) {
      runs->for_places(some, [&](Range run) __attribute__((always_inline)) {
        for (const std::size_t word : run) {
          for_each_bit(words[word], word * 64, visit);
        }
      });
    } else {
      runs->for_places(some, [&](Range run) __attribute__((always_inline)) {
        for (std::uint64_t vertex = run.first; vertex < run.last; ++vertex) {
          visit(vertex);
        }
      });
    }
  }
};

/// Calls `visit(Range)` for pieces of the runs, on all workers.
template <class Visit>
void for_each_run(Team& team, const Runs& runs, const Visit& visit, const LoopOptions& options) {
  parallel_for(team, runs.size(), [&](Chunk places) { runs.for_places(places, visit); }, options);
}

/// Calls `visit(worker, vertex)` for each, on all workers.
template <class Visit>
void for_each_member(Team& team, const Members& members, const Visit& visit) {
  const auto visit_chunk = [&](Chunk chunk) {
    // A copy, whose captures can stay in registers across atomic accesses.
    const Visit own = visit;
    members.for_each(chunk, [&](std::uint64_t vertex) { own(chunk.worker, vertex); });
  };
  parallel_for(team, members.places, visit_chunk, {.grain = members.grain(), .name = "vertex map"});
}

/// Some of this rank's vertices: a list in no particular order that turns into a bitmap when it
/// overflows, as Ligra's does. It is filled in loops, and read after seal().
class VertexSubset {
 public:
  explicit VertexSubset(graph::Engine& engine);

  static std::uint64_t bytes_for(std::uint64_t vertices);

  /// Of a vertex that it does not hold yet.
  void append(unsigned worker, std::uint64_t vertex) {
    Stage& stage = stages_[worker];
    stage.items[stage.count++] = vertex;
    if (stage.count == stage.capacity) flush(stage);
  }

  /// The bitmap of an empty set, for a caller that claims each vertex there before it appends it.
  Bits mark_members() {
    has_bits_ = true;
    return bits_;
  }

  /// The bitmap of an empty set, for a caller that sets this rank's bits and appends nothing.
  Bits fill_bitmap() {
    has_list_ = false;
    return mark_members();
  }

  /// How many have been appended, also before seal().
  std::uint64_t count() const;

  void seal();
  void clear();

  std::uint64_t size() const { return size_; }
  bool has_list() const { return has_list_; }
  std::span<std::uint64_t> list() const { return {list_, size_}; }
  Members members() const;

  /// Makes the bitmap, if it is not there.
  Bits bits();

  /// Set on all ranks if it is known that only this one has members.
  std::optional<unsigned> only_rank;

 private:
  struct alignas(64) Stage {
    std::size_t count = 0;
    std::size_t capacity = 0;
    std::unique_ptr<std::uint64_t[]> items;
  };

  void flush(Stage& stage);

  graph::Engine& engine_;
  std::uint64_t capacity_;
  std::shared_ptr<graph::VertexMemory> bitmap_;
  std::shared_ptr<void> list_memory_;
  Bits bits_;
  std::uint64_t* list_;
  std::vector<Stage> stages_;
  bool has_list_ = true;
  /// Otherwise the bitmap is zero, but for the vertices that the list had no room for.
  bool has_bits_ = false;
  alignas(64) std::uint64_t size_ = 0;
};

/// Gives a subset back to its engine, which keeps its memory for the next step.
struct RecycleSubset {
  graph::Engine* engine = nullptr;
  void operator()(VertexSubset* subset) const noexcept;
};

using SubsetHandle = std::unique_ptr<VertexSubset, RecycleSubset>;

}  // namespace oarlock::detail
