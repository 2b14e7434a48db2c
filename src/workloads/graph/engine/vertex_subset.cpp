// Moves a subset between its list and its bitmap.
#include <algorithm>

#include "graph/engine/engine.hpp"

namespace oarlock::detail {
namespace {

/// A longer list would take longer to go through than the bitmap, which is in order too.
std::uint64_t list_capacity(std::uint64_t vertices) {
  return vertices / 32 + 32;
}

}  // namespace

std::uint64_t VertexSubset::bytes_for(std::uint64_t vertices) {
  return (Bits::words_for(vertices) + list_capacity(vertices)) * sizeof(std::uint64_t);
}

VertexSubset::VertexSubset(graph::Engine& engine)
    : engine_(engine),
      capacity_(list_capacity(engine.vertices())),
      memory_(engine.allocate(bytes_for(engine.vertices()))),
      bits_{static_cast<std::uint64_t*>(memory_.get())},
      list_(bits_.words + Bits::words_for(engine.vertices())),
      stages_(engine.job().team.size()) {
  // If no stage fills, the list is in the order of the workers. Each then meets its own vertices
  // again in the next step, whose neighbours are still in its core's cache.
  for (Stage& stage : stages_) {
    stage.capacity = std::clamp<std::size_t>(capacity_, 256,
                                             std::max<std::size_t>(32768 / stages_.size(), 1024));
    stage.items = std::make_unique_for_overwrite<std::uint64_t[]>(stage.capacity);
  }
}

void VertexSubset::flush(Stage& stage) {
  const std::size_t count = std::exchange(stage.count, 0);
  const std::uint64_t at =
      std::min(std::atomic_ref(size_).fetch_add(count, std::memory_order_relaxed), capacity_);
  const std::size_t fitting = std::min(count, capacity_ - at);
  std::copy_n(stage.items.get(), fitting, list_ + at);
  for (std::size_t item = fitting; item < count; ++item) {
    bits_.claim(stage.items[item]);
  }
}

void VertexSubset::seal() {
  for (Stage& stage : stages_) {
    if (stage.count > 0) flush(stage);
  }
  if (has_list_ && size_ > capacity_) {
    bits();
    has_list_ = false;
  } else if (!has_list_ && size_ == 0) {
    const auto count = [words = bits_.words](std::size_t word) {
      return static_cast<std::uint64_t>(std::popcount(words[word]));
    };
    size_ = parallel_reduce(engine_.job().team, graph::words_of(engine_.own()), std::uint64_t{0},
                            count, {.grain = 8, .name = "count vertices"});
  }
}

void VertexSubset::clear() {
  seal();
  const Bits bits = bits_;
  if (!has_list_ || has_foreign_bits_) {
    const auto zero = [&](Chunk chunk) { std::fill_n(bits.words + chunk.first, chunk.size(), 0); };
    parallel_for(engine_.job().team, Bits::words_for(engine_.vertices()), zero,
                 {.grain = 512, .name = "clear bitmap"});
  } else if (has_bits_) {
    for_each_member(engine_.job().team, members({}), [bits](unsigned, std::uint64_t vertex) {
      store_relaxed(bits.words[vertex / 64], std::uint64_t{0});
    });
  }
  has_list_ = true;
  has_bits_ = has_foreign_bits_ = false;
  size_ = 0;
}

Members VertexSubset::members(Range vertices) const {
  if (has_list_) return {.range = std::min(size_, capacity_), .list = list_};
  return {.range = graph::words_of(vertices), .words = bits_.words};
}

Bits VertexSubset::bits() {
  if (!std::exchange(has_bits_, true)) {
    for_each_member(engine_.job().team, members({}),
                    [bits = bits_](unsigned, std::uint64_t vertex) { bits.claim(vertex); });
  }
  return bits_;
}

Bits VertexSubset::shared_bits() {
  bits();
  World& world = engine_.job().world;
  if (world.size() > 1 && !std::exchange(has_foreign_bits_, true)) {
    std::vector<std::size_t> bounds = engine_.part().bounds();
    std::ranges::transform(bounds, bounds.begin(), Bits::words_for);
    const std::span words(bits_.words, bounds.back());
    world.all_gather(words, Partition::from_bounds(world, std::move(bounds)));
  }
  return bits_;
}

void RecycleSubset::operator()(VertexSubset* subset) const noexcept {
  engine->recycle(subset);
}

}  // namespace oarlock::detail
