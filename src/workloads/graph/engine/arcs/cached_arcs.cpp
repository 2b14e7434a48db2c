// Each step of a look-up runs over a whole group of vertices, so that the processor's own cache
// misses overlap.
#include "graph/engine/arcs/cached_arcs.hpp"

#include <algorithm>
#include <array>

#include "store/transfers.hpp"

namespace oarlock::graph {
namespace {

constexpr std::size_t group_vertices = 32;
/// Far enough from a line's end for a read to arrive in time, and near enough to waste few.
constexpr std::uint64_t near_bytes = 64;
constexpr std::size_t most_expected = 256;

}  // namespace

inline store::LineKey CachedArcs::Array::key_of(std::uint64_t arc) const {
  return file->source().first_key + (arc * element_bytes >> file->pool().line_shift());
}

inline const std::byte* CachedArcs::Array::find(std::uint64_t block_start, Range used) {
  const std::byte* const line = file->pool().peek(key_of(block_start));
  if (line == nullptr) return nullptr;
  const std::uint64_t within = file->pool().line_bytes() - 1;
  const std::uint64_t first = used.first * element_bytes;
  const std::uint64_t last = used.last * element_bytes - 1;
  __builtin_prefetch(line + (first & within));
  if ((first & within) < near_bytes) expect_if_absent(first - near_bytes);
  if ((last & within) > within - near_bytes) expect_if_absent(last + near_bytes);
  return line + (block_start * element_bytes & within);
}

void CachedArcs::Array::expect_if_absent(std::uint64_t position) {
  // One before the array's start has wrapped around.
  const std::uint64_t arc = position / element_bytes;
  if (arc < file->file().header().elements && expected.size() < most_expected &&
      !file->pool().has(key_of(arc))) {
    expected.push_back(position);
  }
}

CachedArcs::CachedArcs(Range own, Slice<std::uint64_t> offsets, const store::CachedFile& targets,
                       const store::CachedFile* weights)
    : own_(own),
      offsets_(offsets),
      targets_{&targets, targets.file().header().element_bytes},
      weights_{weights, weights != nullptr ? weights->file().header().element_bytes : 0},
      block_arcs_(targets.pool().line_bytes() /
                  std::max(targets_.element_bytes, weights_.element_bytes)) {}

std::size_t CachedArcs::visit_hits(unsigned worker, std::span<std::uint64_t> vertices,
                                   const VisitBlock& visit) {
  std::size_t missed = 0;
  for (std::size_t first = 0; first < vertices.size(); first += group_vertices) {
    const auto group = vertices.subspan(first, std::min(group_vertices, vertices.size() - first));
    missed += visit_group(worker, group, vertices.data() + missed, visit);
  }
  targets_.file->pool().count_use(vertices.size() - missed, 0);
  return missed;
}

std::size_t CachedArcs::visit_group(unsigned worker, std::span<std::uint64_t> group,
                                    std::uint64_t* missed, const VisitBlock& visit) {
  const store::LinePool& pool = targets_.file->pool();
  const bool has_weights = weights_.file != nullptr;
  std::array<std::uint64_t, group_vertices> firsts;
  std::array<std::uint64_t, group_vertices> lasts;
  for (std::size_t at = 0; at < group.size(); ++at) {
    firsts[at] = offsets_[group[at]];
    lasts[at] = offsets_[group[at] + 1];
  }
  for (const std::uint64_t arc : std::span(firsts).first(group.size())) {
    pool.warm_bucket(targets_.key_of(arc));
    if (has_weights) pool.warm_bucket(weights_.key_of(arc));
  }
  for (const std::uint64_t arc : std::span(firsts).first(group.size())) {
    pool.warm_chain(targets_.key_of(arc));
    if (has_weights) pool.warm_chain(weights_.key_of(arc));
  }
  std::array<const std::byte*, group_vertices> targets{};
  std::array<const std::byte*, group_vertices> weights;
  for (std::size_t at = 0; at < group.size(); ++at) {
    const std::uint64_t start = firsts[at] & ~(block_arcs_ - 1);
    const Range used(firsts[at], lasts[at]);
    if (used.empty() || used.last > start + block_arcs_) continue;
    weights[at] = has_weights ? weights_.find(start, used) : nullptr;
    if (!has_weights || weights[at] != nullptr) targets[at] = targets_.find(start, used);
  }

  std::size_t count = 0;
  for (std::size_t at = 0, end = 0; at < group.size(); at = end) {
    end = at + 1;
    if (targets[at] == nullptr) {
      missed[count++] = group[at];
      continue;
    }
    while (end < group.size() && targets[end] == targets[at]) {
      ++end;
    }
    const std::uint64_t start = firsts[at] & ~(block_arcs_ - 1);
    const ArcBlock block{group.subspan(at, end - at), offsets_,    start,
                         start + block_arcs_,         targets[at], weights[at]};
    visit(worker, block);
  }
  return count;
}

void CachedArcs::expect_targets(const ArcBlock& block) {
  const auto expect = [&](std::uint64_t target) {
    if (!own_.contains(target) || offsets_[target] == offsets_[target + 1]) return;
    for (Array* array : {&targets_, &weights_}) {
      if (array->file) array->expect_if_absent(offsets_[target] * array->element_bytes);
    }
  };
  detail::ArcTypes{targets_.element_bytes}.dispatch<false>([&]<class V, class>() {
    for (const std::uint64_t vertex : block.vertices) {
      std::ranges::for_each(block.targets_of<V>(vertex), expect);
    }
  });
}

void CachedArcs::read_expected() {
  for (Array* array : {&targets_, &weights_}) {
    if (array->expected.empty()) continue;
    store::prefetch(*array->file, array->expected.size(),
                    [&](std::size_t at) { return store::Extent{array->expected[at], 1}; });
    array->expected.clear();
  }
}

}  // namespace oarlock::graph
