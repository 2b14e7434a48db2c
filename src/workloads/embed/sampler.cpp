// A hop reads the first page of each list, which for most is the only one. A longer list then needs
// its last page for its length, and the pages of the arcs that it has drawn.
#include "embed/sampler.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "base/scramble.hpp"

namespace oarlock::embed {
namespace {

/// Appends `wanted` distinct numbers from [first, first + count) in ascending order, by Floyd's
/// method, whose cost does not grow with `count`.
void draw_distinct(std::int64_t first, std::uint64_t count, std::uint64_t wanted,
                   std::uint64_t sequence, std::vector<std::int64_t>& drawn) {
  constexpr std::uint64_t most_to_search = 64;
  const auto start = std::ssize(drawn);
  std::unordered_set<std::int64_t> many;
  const auto is_new = [&](std::int64_t arc) {
    return wanted > most_to_search
               ? many.insert(arc).second
               : std::find(drawn.begin() + start, drawn.end(), arc) == drawn.end();
  };
  for (std::uint64_t last = count - wanted; last < count; ++last) {
    std::int64_t arc = first + static_cast<std::int64_t>(last);
    if (wanted < count) {
      const std::int64_t any =
          first + static_cast<std::int64_t>(scramble(sequence, last) % (last + 1));
      if (is_new(any)) {
        arc = any;
      } else {
        is_new(arc);
      }
    }
    drawn.push_back(arc);
  }
  std::sort(drawn.begin() + start, drawn.end());
}

/// Numbers for places, or places for numbers.
std::vector<std::int64_t> translate(const std::optional<store::CachedFile>& table,
                                    std::span<const std::int64_t> keys, Poll poll) {
  if (!table) return {keys.begin(), keys.end()};
  std::vector<std::uint32_t> found(keys.size());
  gather_rows({*table, table->file().header().elements, sizeof found[0], sizeof found[0]}, keys,
              std::as_writable_bytes(std::span(found)), poll);
  return {found.begin(), found.end()};
}

struct SampledVertex {
  std::int64_t place;
  std::int64_t number;
  /// That it was found by.
  std::int64_t arc = 0;

  auto operator<=>(const SampledVertex&) const = default;
};

/// The draws of one hop.
class Hop {
 public:
  Hop(const CachedPages& pages, std::size_t vertex_bytes, std::int64_t fanout,
      std::uint64_t sequence)
      : pages_(pages),
        vertex_bytes_(vertex_bytes),
        fanout_(static_cast<std::uint64_t>(fanout)),
        sequence_(sequence),
        decoder_(vertex_bytes) {}

  /// Returns the part of targets() that each vertex has drawn. Repeated vertices share theirs.
  std::vector<Range> draw(std::span<const SampledVertex> frontier, Poll poll) {
    std::vector<std::pair<std::uint64_t, std::size_t>> sorted(frontier.size());
    for (std::size_t at = 0; at < frontier.size(); ++at) {
      sorted[at] = {frontier[at].number, at};
    }
    std::ranges::sort(sorted);
    std::vector<std::size_t> list_of(frontier.size());
    for (const auto& [number, at] : sorted) {
      if (numbers_.empty() || numbers_.back() != number) {
        numbers_.push_back(number);
        lists_.push_back({.place = frontier[at].place});
      }
      list_of[at] = lists_.size() - 1;
    }
    read_first_pages(poll);
    read_last_pages(poll);
    draw_from_long_lists(poll);
    std::vector<Range> drawn(frontier.size());
    std::ranges::transform(list_of, drawn.begin(),
                           [&](std::size_t list) { return lists_[list].drawn; });
    return drawn;
  }

  /// Vertex numbers.
  std::span<const std::int64_t> targets() const { return targets_; }
  std::span<const std::int64_t> arcs() const { return arcs_; }

 private:
  struct List {
    std::int64_t place = 0;
    Range arcs;
    Range drawn;
  };

  /// Appends its arcs to the targets, which the caller then puts in their stead.
  void draw_arcs(List& list) {
    const std::size_t before = targets_.size();
    draw_distinct(static_cast<std::int64_t>(list.arcs.first), list.arcs.size(),
                  std::min(list.arcs.size(), fanout_), scramble(sequence_, list.place), targets_);
    list.drawn = {before, targets_.size()};
    arcs_.insert(arcs_.end(), targets_.begin() + std::ssize(arcs_), targets_.end());
  }

  void look_up_target(const detail::ArcBlock& block, std::size_t drawn) {
    const std::uint64_t at = static_cast<std::uint64_t>(targets_[drawn]) - block.first_arc;
    targets_[drawn] = vertex_bytes_ == sizeof(std::uint32_t)
                          ? static_cast<const std::uint32_t*>(block.targets)[at]
                          : static_cast<const std::int64_t*>(block.targets)[at];
  }

  void read_first_pages(Poll poll) {
    const auto visit = [&](const FoundPage& page, const std::byte* bytes) {
      const detail::ArcBlock block = pages_.decode(
          decoder_, page, bytes, std::span(numbers_).subspan(page.keys.first, page.keys.size()));
      for (const std::size_t at : page.keys) {
        List& list = lists_[at];
        list.arcs = {block.offsets[numbers_[at]], block.offsets[numbers_[at] + 1]};
        if (block.goes_on(numbers_[at])) {
          long_lists_.push_back(at);
          continue;
        }
        draw_arcs(list);
        for (const std::size_t drawn : list.drawn) {
          look_up_target(block, drawn);
        }
      }
    };
    pages_.read(pages_.first_pages_of(numbers_, poll), visit, poll);
  }

  /// Only one list goes on into a page.
  void read_last_pages(Poll poll) {
    std::vector<std::uint64_t> vertices(long_lists_.size());
    std::ranges::transform(long_lists_, vertices.begin(),
                           [&](std::size_t list) { return numbers_[list]; });
    const auto visit = [&](const FoundPage& page, const std::byte* bytes) {
      const auto vertex = std::span(vertices).subspan(page.keys.first, 1);
      lists_[long_lists_[page.keys.first]].arcs.last =
          pages_.decode(decoder_, page, bytes, vertex).offsets[vertex[0] + 1];
    };
    pages_.read(pages_.last_pages_of(vertices, poll), visit, poll);
  }

  void draw_from_long_lists(Poll poll) {
    const std::size_t before = targets_.size();
    for (const std::size_t list : long_lists_) {
      draw_arcs(lists_[list]);
    }
    const std::vector<std::uint64_t> arcs(targets_.begin() + static_cast<std::ptrdiff_t>(before),
                                          targets_.end());
    auto list = long_lists_.begin();
    const auto visit = [&](const FoundPage& page, const std::byte* bytes) {
      for (std::size_t drawn = before + page.keys.first; drawn < before + page.keys.last;) {
        while (lists_[*list].drawn.last <= drawn) {
          ++list;
        }
        const detail::ArcBlock block = pages_.decode(decoder_, page, bytes, {&numbers_[*list], 1});
        for (; drawn < std::min(before + page.keys.last, lists_[*list].drawn.last); ++drawn) {
          look_up_target(block, drawn);
        }
      }
    };
    pages_.read(pages_.pages_of_arcs(arcs, poll), visit, poll);
  }

  const CachedPages& pages_;
  std::size_t vertex_bytes_;
  std::uint64_t fanout_;
  std::uint64_t sequence_;
  graph::PageDecoder decoder_;
  /// The distinct vertices in ascending order, and their lists.
  std::vector<std::uint64_t> numbers_;
  std::vector<List> lists_;
  /// Those of `lists_` that cross pages.
  std::vector<std::size_t> long_lists_;
  std::vector<std::int64_t> targets_;
  std::vector<std::int64_t> arcs_;
};

std::vector<SampledVertex> pair_up(std::span<const std::int64_t> places,
                                   std::span<const std::int64_t> numbers) {
  std::vector<SampledVertex> vertices(places.size());
  std::ranges::transform(places, numbers, vertices.begin(),
                         [](auto place, auto number) { return SampledVertex{place, number}; });
  return vertices;
}

}  // namespace

Sampler::Sampler(const graph::GraphDataset& graph, Direction direction,
                 const std::shared_ptr<store::LineCache>& cache)
    : vertices_(graph.info().vertices),
      vertex_bytes_(graph.vertex_bytes()),
      pages_(graph, direction, cache) {
  if (graph.info().weighted) {
    lengths_.emplace(cache, graph.weights(direction, Weights::lengths));
    if (graph.dataset().has_array("out_sums"))
      strengths_.emplace(cache, graph.weights(direction, Weights::strengths));
  }
  if (graph.info().order == graph::VertexOrder::ids) return;
  numbers_.emplace(cache, graph.dataset().array("numbers"));
  places_.emplace(cache, graph.dataset().array("places"));
}

Neighbourhood Sampler::sample(std::span<const std::int64_t> seeds,
                              std::span<const std::int64_t> fanouts, std::uint64_t seed,
                              Poll poll) const {
  Neighbourhood found{.vertices = {seeds.begin(), seeds.end()}};
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::int64_t, std::int64_t> positions(&memory);
  for (std::size_t at = 0; at < seeds.size(); ++at) {
    if (static_cast<std::uint64_t>(seeds[at]) >= vertices_)
      throw IndexOutOfRange(fmt::format("no vertex has the place {}", seeds[at]));
    positions.try_emplace(seeds[at], at);
  }
  std::vector<SampledVertex> frontier = pair_up(seeds, translate(numbers_, seeds, poll));
  for (std::size_t depth = 0; depth < fanouts.size(); ++depth) {
    Hop hop(pages_, vertex_bytes_, fanouts[depth], scramble(mix_bits(seed), depth));
    const std::vector<Range> draws = hop.draw(frontier, poll);
    auto targets = pair_up(translate(places_, hop.targets(), poll), hop.targets());
    for (std::size_t at = 0; at < targets.size(); ++at) {
      targets[at].arc = hop.arcs()[at];
    }
    const std::size_t arcs_before = found.centres.size();
    const std::size_t first = found.vertices.size() - frontier.size();
    frontier.clear();
    positions.reserve(positions.size() + targets.size());
    for (std::size_t at = 0; at < draws.size(); ++at) {
      const auto own = std::span(targets).subspan(draws[at].first, draws[at].size());
      if (places_) std::ranges::sort(own);
      found.centres.insert(found.centres.end(), own.size(), static_cast<std::int64_t>(first + at));
      for (const SampledVertex& target : own) {
        const auto [entry, is_new] = positions.try_emplace(target.place, found.vertices.size());
        if (is_new) {
          found.vertices.push_back(target.place);
          frontier.push_back(target);
        }
        found.neighbours.push_back(entry->second);
        found.arcs.push_back(target.arc);
      }
      if (at % 4096 == 0) poll();
    }
    found.hop_arcs.push_back(static_cast<std::int64_t>(found.centres.size() - arcs_before));
    found.hop_vertices.push_back(std::ssize(frontier));
  }
  return found;
}

std::vector<double> Sampler::weights(std::span<const std::int64_t> arcs, Weights use,
                                     Poll poll) const {
  std::vector<double> weights(arcs.size(), 1);
  if (!lengths_) return weights;
  const store::CachedFile& file = use == Weights::strengths && strengths_ ? *strengths_ : *lengths_;
  const auto read_as = [&]<class Stored>(Stored) {
    if (file.file().header().element_bytes != sizeof(Stored)) return;
    std::vector<Stored> stored(arcs.size());
    gather_rows({file, file.file().header().elements, sizeof(Stored), sizeof(Stored)}, arcs,
                std::as_writable_bytes(std::span(stored)), poll);
    std::ranges::copy(stored, weights.begin());
  };
  std::apply([&](auto... types) { (read_as(types), ...); },
             std::tuple<std::uint8_t, std::uint16_t, float, double>());
  return weights;
}

}  // namespace oarlock::embed
