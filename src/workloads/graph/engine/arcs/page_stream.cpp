// Plans pages ahead, and decodes them as their lines arrive.
#include "graph/engine/arcs/page_stream.hpp"

#include <bit>

#include "graph/storage/stored_weights.hpp"

namespace oarlock::graph {
namespace {

/// How many pages ahead the processor is asked to fetch. Their headers all share one set of its
/// cache.
constexpr std::size_t pages_ahead = 4;

/// The offsets of vertices without arcs.
const std::array<std::uint64_t, most_page_vertices + 1> no_offsets{};

}  // namespace

PageStream::PageStream(const PageSource& source, unsigned readers, store::Retention retention)
    : source_(source),
      decoder_(source.vertex_bytes),
      weights_(source.weight_bytes > 0 ? most_page_arcs : 0),
      plans_(pages_ahead) {
  if (source.cached_pages == nullptr) return;
  const store::LinePool& pool = source.cached_pages->pool();
  const std::size_t window = pool.read_ahead_lines(source.weight_bytes > 0 ? 2 * readers : readers);
  page_lines_.emplace(*source.cached_pages, window, retention);
  if (source.weight_bytes > 0) weight_lines_.emplace(*source.cached_weights, window, retention);
  plans_.resize(std::bit_ceil(window * pool.line_bytes() / page_bytes + lists_in_flight));
}

bool PageStream::has_room() const {
  if (visited_ == planned_) return true;
  return planned_ - visited_ < plans_.size() && !(page_lines_ && page_lines_->is_full());
}

bool PageStream::is_low() const {
  return visited_ == planned_ || !page_lines_ || page_lines_->is_low();
}

void PageStream::run(NextSelection next, Visit visit) try {
  bool has_more = true;
  while (true) {
    if (is_low()) {
      while (has_room()) {
        if (unplanned_.size > 0) {
          plan_page();
          continue;
        }
        const bool crowded = visited_ < planned_ &&
                             selections_taken_ - plan_at(visited_).selection >= lists_in_flight;
        if (!has_more || crowded) break;
        const std::optional<Selection> selection = next(selections_taken_++);
        has_more = selection.has_value();
        unplanned_ = selection.value_or(Selection());
      }
      if (page_lines_) page_lines_->start();
    }
    if (weight_lines_ && weight_lines_->is_low()) weight_lines_->start();
    if (visited_ == planned_) return reset();
    visit_oldest(visit);
  }
} catch (...) {
  reset();
  throw;
}

void PageStream::reset() {
  visited_ = planned_;
  unplanned_ = {};
  going_on_ = nullptr;
  if (page_lines_) page_lines_->clear();
  if (weight_lines_) weight_lines_->clear();
}

void PageStream::plan_page() {
  const std::uint64_t vertex = unplanned_[0];
  const PageEntry* const entry =
      going_on_ != nullptr ? going_on_ : &source_.index[source_.index.page_of(vertex)];
  const bool has_arcs = entry->first_vertex() <= vertex;
  const std::size_t count = unplanned_.count_below(
      has_arcs ? entry->end_vertex()
               : std::min(entry->first_vertex(), vertex + most_page_vertices));
  plan_at(planned_++) = {unplanned_.head(count), has_arcs ? entry : nullptr, selections_taken_ - 1};
  going_on_ = has_arcs && entry[1].first_vertex() == unplanned_[count - 1] ? entry + 1 : nullptr;
  unplanned_ = unplanned_.without(going_on_ != nullptr ? count - 1 : count);
  if (!has_arcs) return;
  if (!page_lines_) return prefetch(*entry, vertex);
  page_lines_->want({position_of(*entry), position_of(*entry) + page_bytes});
  if (weight_lines_) {
    weight_lines_->want(
        {entry->first_arc * source_.weight_bytes, entry[1].first_arc * source_.weight_bytes});
  }
}

/// Guesses where a vertex's parts lie as if the page's lists were all alike, as a mesh's are.
void PageStream::prefetch(const PageEntry& entry, std::uint64_t vertex) const {
  const std::byte* const page = &source_.pages[position_of(entry)];
  const auto count = static_cast<std::uint32_t>(entry.vertex_count());
  const auto place = static_cast<std::uint32_t>(vertex - entry.first_vertex());
  const std::size_t share = (place << 16U) / count;
  const std::size_t directory_bytes = count / most_block_vertices * sizeof(BlockEntry);
  const std::byte* const body =
      page + directory_bytes + ((page_bytes - directory_bytes) * share >> 16U);
  __builtin_prefetch(page);
  __builtin_prefetch(page + sizeof(PageHeader) + (directory_bytes * share >> 16U));
  __builtin_prefetch(body);
  __builtin_prefetch(std::max(page + 64, body) - 64);
  if (source_.weight_bytes == 0) return;
  const std::uint64_t arc =
      entry.first_arc + (((&entry)[1].first_arc - entry.first_arc) * share >> 16U);
  __builtin_prefetch(&source_.weights[arc * source_.weight_bytes]);
}

void PageStream::visit_oldest(Visit visit) {
  const auto [vertices, entry, selection] = plan_at(visited_++);
  if (entry == nullptr) {
    return visit({.vertices = {vertices.list, vertices.list != nullptr ? vertices.size : 0},
                  .offsets = {no_offsets.data(), vertices[0]}},
                 vertices);
  }
  const std::uint64_t position = position_of(*entry);
  const std::byte* const page =
      page_lines_ ? page_lines_->at(position).data() : &source_.pages[position];
  ArcBlock block = decoder_.decode(page, entry, vertices);
  if (source_.weight_bytes > 0) fill_weights(block, vertices);
  visit(block, vertices);
}

void PageStream::fill_weights(ArcBlock& block, Selection vertices) {
  const std::size_t bytes = source_.weight_bytes;
  if (!weight_lines_ && widened_weight_bytes(bytes) == bytes) {
    block.weights = &source_.weights[block.first_arc * bytes];
    return;
  }
  block.weights = weights_.data();
  const std::uint64_t last = vertices[vertices.size - 1];
  if (last - vertices[0] < 4 * vertices.size)
    return copy_weights(block, {block.begin_of(vertices[0]), block.end_of(last)});
  for (const std::uint64_t vertex : block.vertices) {
    copy_weights(block, {block.begin_of(vertex), block.end_of(vertex)});
  }
}

void PageStream::copy_weights(const ArcBlock& block, Range arcs) {
  const std::size_t bytes = source_.weight_bytes;
  auto* const into = reinterpret_cast<std::byte*>(weights_.data());
  for (std::size_t arc = arcs.first; arc < arcs.last;) {
    const std::uint64_t position = (block.first_arc + arc) * bytes;
    const std::span<const std::byte> stored =
        weight_lines_ ? weight_lines_->at(position)
                      : std::span(&source_.weights[position], (arcs.last - arc) * bytes);
    const std::size_t count = std::min(arcs.last - arc, stored.size() >> std::countr_zero(bytes));
    widen_weights(stored.data(), bytes, count, into + arc * widened_weight_bytes(bytes));
    arc += count;
  }
}

}  // namespace oarlock::graph
