// Plans blocks ahead, and hands them to the kernel as their lines arrive.
#include "graph/engine/arcs/arc_stream.hpp"

#include <algorithm>
#include <bit>

namespace oarlock::graph {
namespace {

/// How many blocks ahead the processor is asked to fetch.
constexpr std::size_t ahead = 6;

/// The length of the prefix whose items satisfy `holds`, which the first does. Its cost grows with
/// the logarithm of the answer, not of the list.
template <class Holds>
std::size_t prefix_length(std::span<const std::uint64_t> list, const Holds& holds) {
  std::size_t known = 1;
  while (known < list.size() && holds(list[std::min(2 * known, list.size()) - 1])) {
    known = std::min(2 * known, list.size());
  }
  const auto unsure = list.subspan(known, std::min(known - 1, list.size() - known));
  return known +
         static_cast<std::size_t>(std::ranges::partition_point(unsure, holds) - unsure.begin());
}

}  // namespace

ArcStream::ArcStream(Slice<std::uint64_t> offsets, const store::CachedFile& targets,
                     const store::CachedFile* weights, unsigned readers, store::Retention retention)
    : offsets_(offsets),
      targets_(targets),
      weights_(weights),
      line_shift_(targets.pool().line_shift()),
      target_bytes_(targets.file().header().element_bytes),
      weight_bytes_(weights != nullptr ? weights->file().header().element_bytes : 0),
      block_arcs_(targets.pool().line_bytes() / std::max(target_bytes_, weight_bytes_)),
      target_lines_(targets.pool(),
                    targets.pool().read_ahead_lines(weights != nullptr ? 2 * readers : readers),
                    retention),
      plans_(std::bit_ceil(targets.pool().read_ahead_lines(readers) + lists_in_flight)) {
  if (weights != nullptr) {
    weight_lines_.emplace(targets.pool(), targets.pool().read_ahead_lines(2 * readers), retention);
  }
}

void ArcStream::run(unsigned worker, NextList next_list, const VisitBlock& visit) {
  bool has_more_lists = true;
  while (true) {
    if (target_lines_.is_low()) {
      while (!target_lines_.is_full() && planned_ - visited_ < plans_.size()) {
        if (!unplanned_.empty()) {
          plan_block();
          continue;
        }
        const bool crowded =
            visited_ < planned_ && lists_taken_ - plan_at(visited_).list >= lists_in_flight;
        if (!has_more_lists || crowded) break;
        const auto list = next_list(lists_taken_++);
        has_more_lists = list.has_value();
        unplanned_ = list.value_or(std::span<const std::uint64_t>());
        next_arc_ = 0;
      }
      target_lines_.start();
      if (weight_lines_) weight_lines_->start();
    }
    if (visited_ == planned_) return;
    visit_oldest(worker, visit);
  }
}

void ArcStream::plan_block() {
  // Where vertices are far apart, each step of finding a line misses the processor's cache.
  if (unplanned_.size() > 3 * ahead) {
    const auto key_of = [&](std::uint64_t vertex) {
      return targets_.source().first_key + (offsets_[vertex] * target_bytes_ >> line_shift_);
    };
    __builtin_prefetch(&offsets_[unplanned_[3 * ahead]]);
    targets_.pool().warm_bucket(key_of(unplanned_[2 * ahead]));
    targets_.pool().warm_chain(key_of(unplanned_[ahead]));
  }

  const std::uint64_t arc = std::max(offsets_[unplanned_.front()], next_arc_);
  if (arc == offsets_[unplanned_.front() + 1]) {
    const std::size_t count = prefix_length(
        unplanned_, [&](std::uint64_t vertex) { return offsets_[vertex + 1] == arc; });
    plan_at(planned_++) = {unplanned_.first(count), arc, arc, lists_taken_ - 1};
    unplanned_ = unplanned_.subspan(count);
    return;
  }
  const std::uint64_t first_arc = arc & ~(block_arcs_ - 1);
  next_arc_ = first_arc + block_arcs_;
  const std::size_t count =
      prefix_length(unplanned_, [&](std::uint64_t vertex) { return offsets_[vertex] < next_arc_; });
  plan_at(planned_++) = {unplanned_.first(count), first_arc, next_arc_, lists_taken_ - 1};
  target_lines_.push(targets_.source(), first_arc * target_bytes_ >> line_shift_);
  if (weight_lines_) {
    weight_lines_->push(weights_->source(), first_arc * weight_bytes_ >> line_shift_);
  }

  const bool last_goes_on = offsets_[unplanned_[count - 1] + 1] > next_arc_;
  unplanned_ = unplanned_.subspan(last_goes_on ? count - 1 : count);
}

void ArcStream::visit_oldest(unsigned worker, const VisitBlock& visit) {
  if (planned_ - visited_ > 2 * ahead) {
    __builtin_prefetch(&offsets_[plan_at(visited_ + 2 * ahead).vertices.front()]);
    const std::uint64_t arc = offsets_[plan_at(visited_ + ahead).vertices.front()];
    target_lines_.warm(ahead, arc * target_bytes_);
    if (weight_lines_) weight_lines_->warm(ahead, arc * weight_bytes_);
  }
  const Planned& oldest = plan_at(visited_++);
  ArcBlock block{oldest.vertices, offsets_, oldest.first_arc, oldest.last_arc};
  if (block.first_arc == block.last_arc) return visit(worker, block);

  const auto in_line = [&](store::LineStream& lines, std::size_t element_bytes) {
    return lines.front() +
           (block.first_arc * element_bytes & ((std::uint64_t{1} << line_shift_) - 1));
  };
  block.targets = in_line(target_lines_, target_bytes_);
  if (weight_lines_) block.weights = in_line(*weight_lines_, weight_bytes_);
  visit(worker, block);
  target_lines_.pop();
  if (weight_lines_) weight_lines_->pop();
}

}  // namespace oarlock::graph
