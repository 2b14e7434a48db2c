// Drops the edges of a stream that change no component, so that a Spark task hands on about one
// edge for each vertex (filtering: Lattanzi, Moseley, Suri and Vassilvitskii, SPAA 2011).
#include "base/scramble.hpp"
#include "bindings.hpp"

namespace oarlock::python {
namespace {

/// Disjoint sets of the ids seen so far. When it is full it forgets them all, which only lets more
/// edges pass.
class SpanningForest {
 public:
  explicit SpanningForest(std::uint32_t most_vertices) : most_vertices_(most_vertices) {}

  /// The positions of the edges that bring a new vertex or join two trees.
  auto keep(const Flat<const std::int64_t>& sources, const Flat<const std::int64_t>& targets) {
    if (sources.size() != targets.size()) throw Error("edges have as many sources as targets");
    constexpr std::size_t prefetch_distance = 12;
    std::vector<std::int64_t> kept;
    for (std::size_t edge = 0; edge < sources.size(); ++edge) {
      if (2 * (parents_.size() + 2) > slots_.size()) make_room();
      if (const std::size_t later = edge + prefetch_distance; later < sources.size()) {
        __builtin_prefetch(&slots_[home_of(sources(later))]);
        __builtin_prefetch(&slots_[home_of(targets(later))]);
      }
      const std::size_t known = parents_.size();
      const std::uint32_t one = root_of(sources(edge));
      const std::uint32_t other = root_of(targets(edge));
      if (one == other && parents_.size() == known) continue;
      parents_[std::max(one, other)] = std::min(one, other);
      kept.push_back(static_cast<std::int64_t>(edge));
    }
    return array_of<std::int64_t>(kept);
  }

 private:
  static constexpr std::uint32_t no_vertex = UINT32_MAX;
  struct Slot {
    std::int64_t id = 0;
    std::uint32_t vertex = no_vertex;
  };

  std::size_t home_of(std::int64_t id) const {
    return mix_bits(static_cast<std::uint64_t>(id)) & (slots_.size() - 1);
  }

  Slot& slot_of(std::int64_t id) {
    std::size_t at = home_of(id);
    while (slots_[at].vertex != no_vertex && slots_[at].id != id) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return slots_[at];
  }

  std::uint32_t root_of(std::int64_t id) {
    Slot& slot = slot_of(id);
    if (slot.vertex == no_vertex) {
      slot = {id, static_cast<std::uint32_t>(parents_.size())};
      parents_.push_back(slot.vertex);
    }
    // The slot remembers an ancestor, which is usually the root and so in the CPU's cache.
    while (parents_[slot.vertex] != slot.vertex) {
      slot.vertex = parents_[slot.vertex] = parents_[parents_[slot.vertex]];
    }
    return slot.vertex;
  }

  void make_room() {
    if (slots_.size() >= 2 * std::size_t{most_vertices_}) {
      std::ranges::fill(slots_, Slot{});
      parents_.clear();
      return;
    }
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.vertex != no_vertex) slot_of(slot.id) = slot;
    }
  }

  std::uint32_t most_vertices_;
  std::vector<Slot> slots_{8};  ///< At most half full.
  std::vector<std::uint32_t> parents_;
};

}  // namespace

void bind_forest(nb::module_& module) {
  nb::class_<SpanningForest>(module, "SpanningForest")
      .def(nb::init<std::uint32_t>())
      .def("keep", &SpanningForest::keep);
}

}  // namespace oarlock::python
