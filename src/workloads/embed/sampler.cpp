// A hop is two gathers: the offsets of its vertices, and then the arcs that they have drawn.
#include "embed/sampler.hpp"

#include <algorithm>
#include <array>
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

}  // namespace

Sampler::Sampler(const graph::GraphDataset& graph, Direction direction,
                 const std::shared_ptr<store::LineCache>& cache)
    : offsets_(cache, graph.array(direction, "offsets")),
      targets_(cache, graph.array(direction, "targets")) {}

std::vector<std::int64_t> Sampler::draw_arcs(Neighbourhood& found, std::size_t first,
                                             std::int64_t fanout, std::uint64_t sequence,
                                             Poll poll) const {
  const auto frontier = std::span(found.vertices).subspan(first);
  std::vector<std::array<std::int64_t, 2>> bounds(frontier.size());
  gather_rows(
      {offsets_, offsets_.file().header().elements - 1, sizeof(std::int64_t), sizeof bounds[0]},
      frontier, std::as_writable_bytes(std::span(bounds)), poll);
  std::vector<std::int64_t> arcs;
  for (std::size_t at = 0; at < frontier.size(); ++at) {
    const auto degree = static_cast<std::uint64_t>(bounds[at][1] - bounds[at][0]);
    const std::uint64_t wanted = std::min(degree, static_cast<std::uint64_t>(fanout));
    draw_distinct(bounds[at][0], degree, wanted, scramble(sequence, frontier[at]), arcs);
    found.centres.insert(found.centres.end(), wanted, static_cast<std::int64_t>(first + at));
    if (at % 4096 == 0) poll();
  }
  return arcs;
}

template <class Vertex>
std::vector<std::int64_t> Sampler::targets_of(std::span<const std::int64_t> arcs, Poll poll) const {
  std::vector<Vertex> targets(arcs.size());
  gather_rows({targets_, targets_.file().header().elements, sizeof(Vertex), sizeof(Vertex)}, arcs,
              std::as_writable_bytes(std::span(targets)), poll);
  return {targets.begin(), targets.end()};
}

Neighbourhood Sampler::sample(std::span<const std::int64_t> seeds,
                              std::span<const std::int64_t> fanouts, std::uint64_t seed,
                              Poll poll) const {
  Neighbourhood found{.vertices = {seeds.begin(), seeds.end()}};
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::int64_t, std::int64_t> places(&memory);
  for (std::size_t place = 0; place < seeds.size(); ++place) {
    if (seeds[place] < 0) throw IndexOutOfRange("a vertex number cannot be negative");
    places.try_emplace(seeds[place], place);
  }
  const bool is_narrow = targets_.file().header().element_bytes == sizeof(std::uint32_t);
  std::size_t first = 0;
  for (std::size_t hop = 0; hop < fanouts.size(); ++hop) {
    const auto arcs = draw_arcs(found, first, fanouts[hop], scramble(mix_bits(seed), hop), poll);
    first = found.vertices.size();
    found.hop_arcs.push_back(std::ssize(arcs));
    places.reserve(places.size() + arcs.size());
    for (const std::int64_t target : is_narrow ? targets_of<std::uint32_t>(arcs, poll)
                                               : targets_of<std::uint64_t>(arcs, poll)) {
      const auto [entry, is_new] = places.try_emplace(target, found.vertices.size());
      if (is_new) found.vertices.push_back(target);
      found.neighbours.push_back(entry->second);
    }
  }
  return found;
}

}  // namespace oarlock::embed
