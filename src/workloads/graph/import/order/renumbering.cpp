// One pass over the edges counts degrees and measures how far apart the ends of an edge lie. All
// its figures are integer sums, so the choice does not depend on the threads or the order of the
// edges.
#include "graph/import/order/renumbering.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "graph/import/order/contraction.hpp"

namespace oarlock::graph {
namespace {

/// The state of fewer vertices fits in a core's own cache, in any order.
constexpr std::uint64_t least_renumbered_vertices = 1 << 14;
/// What each order needs of the budget, for each vertex.
constexpr std::uint64_t budget_for_degrees = 24;
constexpr std::uint64_t budget_for_neighbourhoods = 36;
/// The first hubs are dealt over this many words of a bitmap, which is the least unit of work.
constexpr std::uint32_t dealt_words = 64;

struct EdgeSurvey {
  /// With their repeats.
  Buffer<std::uint32_t> degrees;
  /// Without loops.
  std::uint64_t edges = 0;
  /// The sum of the lengths in bits of their ends' distances.
  std::uint64_t distance_bits = 0;
};

EdgeSurvey survey_edges(const ImportResources& space, const EdgeSpool& edges, Numbering& places) {
  const std::uint64_t vertices = places.vertices();
  // An atomic addition waits for its line, so each shard counts by itself if there is room.
  const bool has_room = space.plan.shards * vertices * sizeof(std::uint32_t) <=
                        space.plan.work_bytes - places.memory_bytes();
  std::vector<Buffer<std::uint32_t>> tables(has_room ? space.plan.shards : 1);
  std::ranges::generate(tables, [&] { return Buffer<std::uint32_t>(vertices); });
  std::atomic<std::uint64_t> count = 0;
  std::atomic<std::uint64_t> distance_bits = 0;
  edges.replay(
      "measuring", EdgeSpool::Afterwards::keep, [&](unsigned shard, const EdgeBlock& batch) {
        if (!batch.has_edges) return;
        places.translate(shard, batch);
        std::uint32_t* const degrees = tables[has_room ? shard : 0].data();
        std::uint64_t own_count = 0;
        std::uint64_t own_bits = 0;
        for (std::size_t end = 0; end < batch.ids.size(); end += 2) {
          const auto difference = static_cast<std::int64_t>(batch.ids[end] - batch.ids[end + 1]);
          own_count += difference != 0 ? 1 : 0;
          own_bits += std::bit_width(static_cast<std::uint64_t>(std::abs(difference)));
          __builtin_prefetch(degrees + batch.ids[end], 1);
          __builtin_prefetch(degrees + batch.ids[end + 1], 1);
        }
        count.fetch_add(own_count, std::memory_order_relaxed);
        distance_bits.fetch_add(own_bits, std::memory_order_relaxed);
        for (const std::uint64_t place : batch.ids) {
          if (has_room) {
            ++degrees[place];
          } else {
            std::atomic_ref(degrees[place]).fetch_add(1, std::memory_order_relaxed);
          }
        }
      });
  const auto add_up = [&](Chunk chunk) {
    for (const Buffer<std::uint32_t>& table : std::span(tables).subspan(1)) {
      for (const std::size_t place : chunk) {
        tables[0][place] += table[place];
      }
    }
  };
  parallel_for(space.team, vertices, add_up, {.grain = 4096, .name = "add degrees"});
  space.world.all_reduce(tables[0].span());
  return {std::move(tables[0]), space.world.all_reduce(count.load()),
          space.world.all_reduce(distance_bits.load())};
}

/// A counting sort, which takes large degrees to seven bits.
class DegreeSort {
 public:
  explicit DegreeSort(std::span<const std::uint32_t> degrees) : vertices_(degrees.size()) {
    for (const std::uint32_t degree : degrees) {
      ++counts_[rank_of(degree)];
      ends_[rank_of(degree)] += degree;
    }
  }

  /// Whether a tenth of the vertices have two fifths of the edges' ends.
  bool is_skewed() const {
    std::uint64_t left = vertices_ / 10;
    std::uint64_t ends = 0;
    for (std::size_t rank = 0; rank < ranks && left > 0; ++rank) {
      const std::uint64_t taken = std::min<std::uint64_t>(left, counts_[rank]);
      ends += taken > 0 ? ends_[rank] / counts_[rank] * taken : 0;
      left -= taken;
    }
    return 5 * ends >= 2 * std::reduce(ends_.begin(), ends_.end());
  }

  /// Replaces each degree by its vertex's number. Equal ones keep their order.
  void number(std::span<std::uint32_t> degrees) {
    const std::uint32_t with_edges = static_cast<std::uint32_t>(vertices_) - counts_.back();
    const std::uint32_t dealt = with_edges >= 64 * dealt_words ? 64 * dealt_words : 0;
    std::exclusive_scan(counts_.begin(), counts_.end(), counts_.begin(), 0U);
    for (std::uint32_t& degree : degrees) {
      const std::uint32_t sorted = counts_[rank_of(degree)]++;
      degree = sorted < dealt ? sorted % dealt_words * 64 + sorted / dealt_words : sorted;
    }
  }

 private:
  static constexpr std::size_t ranks = 27 * 64;

  static std::size_t rank_of(std::uint32_t degree) {
    const unsigned dropped = static_cast<unsigned>(std::bit_width(degree | 127U)) - 7;
    return ranks - 1 - (dropped * 64 + (degree >> dropped));
  }

  std::uint64_t vertices_;
  std::array<std::uint32_t, ranks> counts_{};
  std::array<std::uint64_t, ranks> ends_{};
};

}  // namespace

Renumbering::Renumbering(const ImportResources& space, const EdgeSpool& edges, Numbering& places,
                         std::uint64_t budget_bytes, std::optional<VertexOrder> forced)
    : places_(places) {
  const std::uint64_t vertices = places.vertices();
  if (forced ? forced == VertexOrder::ids || vertices == 0 : vertices < least_renumbered_vertices)
    return;
  if (vertices > most_narrow_vertices) return;
  const auto affords = [&](std::uint64_t bytes_per_vertex) {
    if (budget_bytes >= vertices * bytes_per_vertex) return true;
    space.console.note(fmt::format(
        "the vertices keep the order of their ids, since choosing a faster one takes "
        "--memory {}; an import in the cache folder stays as it is until `oarlock "
        "cache clear`",
        format_size_flag(vertices * budget_for_neighbourhoods * space.world.ranks_on_host())));
    return false;
  };
  if (!affords(budget_for_degrees)) return;

  EdgeSurvey survey = survey_edges(space, edges, places);
  // In a random order the ends of an edge are nearly as many bits apart as a number has.
  const bool is_local = 5 * survey.distance_bits <= 3 * survey.edges * std::bit_width(vertices);
  if (is_local && !forced) return;
  DegreeSort sort(survey.degrees.span());
  if (forced ? forced == VertexOrder::degree : sort.is_skewed()) {
    sort.number(survey.degrees.span());
    numbers_ = std::move(survey.degrees);
    order_ = VertexOrder::degree;
    return;
  }
  survey.degrees = {};
  if (!affords(budget_for_neighbourhoods)) return;
  numbers_ = number_by_contraction(space, edges, places, survey.edges, forced.has_value());
  if (numbers_.size() > 0) order_ = VertexOrder::neighbourhood;
}

void Renumbering::write(const World& world, store::ArraySink& dataset) const {
  if (order_ == VertexOrder::ids) return;
  const Range own = Partition(world, numbers_.size()).own();
  dataset.add_array("numbers", "u4").append(numbers_.span().subspan(own.first, own.size()));
  const Buffer<std::uint32_t> places(own.size());
  for (std::size_t place = 0; place < numbers_.size(); ++place) {
    if (own.contains(numbers_[place]))
      places[numbers_[place] - own.first] = static_cast<std::uint32_t>(place);
  }
  dataset.add_array("places", "u4").append(places.span());
}

void Renumbering::translate(unsigned shard, const EdgeBlock& batch) {
  places_.translate(shard, batch);
  if (order_ == VertexOrder::ids) return;
  const std::uint32_t* const numbers = numbers_.data();
  for (std::uint64_t& place : batch.ids) {
    place = numbers[place];
  }
}

}  // namespace oarlock::graph
