// Runs the kernels on each block, and folds the blocks' results in order.
#include "kmeans/lloyd/passes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kmeans/lloyd/sums.hpp"
#include "store/checksum.hpp"

namespace oarlock::kmeans {

Passes::Passes(const Points& points, std::size_t clusters, const BlockPlan& plan,
               const KmeansContext& context)
    : points_(points),
      plan_(plan),
      context_(context),
      blocks_(points, plan, context),
      bounds_(plan.bounded_blocks * plan.block_rows),
      head_labels_(plan.head_blocks * plan.block_rows),
      head_distances_(plan.head_blocks * plan.block_rows) {
  const bool has_sums = plan.panel_columns == 0;
  for (unsigned slot = 0; slot < plan.slots; ++slot) {
    rooms_.push_back({SearchRoom(clusters, points.columns(), plan.strip_rows),
                      Buffer<Label>(plan.block_rows),
                      Buffer<std::uint32_t>(has_sums ? clusters + plan.strip_rows : 0),
                      Buffer<double>(plan.block_rows), Buffer<double>(plan.block_rows),
                      Buffer<double>(has_sums ? clusters * (points.columns() + 1) : 0)});
  }
}

/// Any value that is not finite shows in the distances, so good points need no check of their own.
void Passes::check_total(double distances, const PointBlock& block) const {
  if (std::isfinite(distances)) return;
  points_.check_finite(block.rows, block.first_row);
  points_.throw_overflow();
}

void Passes::tally_block(const Search& search, const TallyLayout& layout, const PointBlock& block) {
  Room& room = rooms_[block.slot];
  const bool has_sums = plan_.panel_columns == 0;
  std::ranges::fill(room.tally, 0);
  room.inertia = 0;
  Bounds* const bounds =
      block.index < plan_.bounded_blocks ? &bounds_[block.index * plan_.block_rows] : nullptr;
  const bool is_labelled = block.kept && *block.kept < head_blocks_;
  if (is_labelled) {
    std::copy_n(&head_labels_[*block.kept * plan_.block_rows], block.rows.count,
                room.labels.data());
    if (bounds != nullptr) std::fill_n(bounds, block.rows.count, Bounds{});
  }
  for (std::size_t first = 0; first < block.rows.count; first += plan_.strip_rows) {
    const PointRows strip =
        block.rows.slice(first, std::min(plan_.strip_rows, block.rows.count - first));
    Bounds* const own = bounds != nullptr ? bounds + first : nullptr;
    const std::size_t compared =
        is_labelled ? 0 : search.label(strip, own, room.search, &room.labels[first]);
    if (!has_sums) continue;
    room.inertia += add_differences(search.centres(), strip, &room.labels[first], room.links.span(),
                                    {room.tally.data(), &room.tally[layout.counts()]},
                                    2 * compared < strip.count);
  }
}

void Passes::add_block(const PointBlock& block, const PassTotals& total) const {
  const Room& room = rooms_[block.slot];
  const std::span<const Label> labels = room.labels.span().first(block.rows.count);
  check_total(room.inertia, block);
  total.inertia() += room.inertia;
  std::ranges::transform(room.tally, total.values, total.values.begin(), std::plus<>());
  if (plan_.panel_columns > 0) {
    std::ranges::for_each(labels, [counts = total.counts()](Label label) { ++counts[label]; });
  }
  const auto checksum = store::crc32c(std::as_bytes(labels));
  for (const unsigned mark : {0, 1}) {
    total.values[total.layout.marks() + mark] += mark_of(block.number, checksum, mark);
  }
}

PassTotals Passes::tally_with(const Matrix& centres, bool with_distances, Blocks::Visit also) {
  const Search search(centres, centres.rows(), points_.is_wide(),
                      last_centres_.rows() > 0 ? &last_centres_ : nullptr);
  PassTotals total(centres);
  std::vector<Blocks::Step> panels;
  for (std::size_t first = 0; plan_.panel_columns > 0 && first < centres.columns;
       first += plan_.panel_columns) {
    const Range columns(first, std::min(first + plan_.panel_columns, centres.columns));
    panels.emplace_back([&, columns](const PointBlock& block) {
      Room& room = rooms_[block.slot];
      room.inertia +=
          add_panel(centres, block.rows, room.labels.data(), columns, total.values.data());
    });
  }
  const auto work = [&](const PointBlock& block) {
    tally_block(search, total.layout, block);
    if (!with_distances) return;
    const Room& room = rooms_[block.slot];
    measure_distances(centres.values.data(), block.rows, room.labels.data(), room.distances.data());
  };
  const auto finish = [&](const PointBlock& block) {
    add_block(block, total);
    also(block);
  };
  blocks_.pass("assign", work, finish, panels);
  head_blocks_ = 0;
  if (plan_.bounded_blocks > 0) last_centres_ = centres;
  return total;
}

PassTotals Passes::tally(const Matrix& centres) {
  return tally_with(centres, false, [](const PointBlock&) {});
}

PassTotals Passes::tally_and_label(const Matrix& centres, const LabelSink& sink,
                                   bool with_distances) {
  World& world = context_.world;
  std::vector<Label> their_labels;
  std::vector<double> their_distances;
  return tally_with(centres, with_distances, [&](const PointBlock& block) {
    const Room& room = rooms_[block.slot];
    const auto labels = room.labels.span().first(block.rows.count);
    const auto distances = room.distances.span().first(with_distances ? block.rows.count : 0);
    if (world.rank() != 0) {
      world.send(labels, 0);
      if (with_distances) world.send(distances, 0);
      return;
    }
    sink(labels, distances);
    for (unsigned rank = 1; rank < world.size() && block.number + rank < plan_.all_blocks; ++rank) {
      world.receive(their_labels, rank);
      if (with_distances) world.receive(their_distances, rank);
      sink(their_labels, their_distances);
    }
  });
}

void Passes::measure_block(const Search& search, const PointBlock& block) {
  Room& room = rooms_[block.slot];
  for (std::size_t first = 0; first < block.rows.count; first += plan_.strip_rows) {
    const PointRows strip =
        block.rows.slice(first, std::min(plan_.strip_rows, block.rows.count - first));
    search.label(strip, nullptr, room.search, &room.labels[first]);
    measure_distances(search.centres().values.data(), strip, &room.labels[first],
                      &room.distances[first]);
  }
}

void Passes::offer(const Matrix& centres, std::optional<std::uint64_t> sequence, TopPoints& pool) {
  const Search search(centres, centres.rows(), points_.is_wide());
  const auto work = [&](const PointBlock& block) {
    measure_block(search, block);
    Room& room = rooms_[block.slot];
    const auto distances = room.distances.span().first(block.rows.count);
    check_total(std::reduce(distances.begin(), distances.end()), block);
    for (std::size_t row = 0; row < distances.size(); ++row) {
      const std::uint64_t divisor = sequence ? scramble(*sequence, block.first_row + row) >> 11 : 0;
      room.priorities[row] = distances[row] / static_cast<double>(std::int64_t(divisor) + 1);
    }
  };
  const auto finish = [&](const PointBlock& block) {
    const Room& room = rooms_[block.slot];
    for (std::size_t row = 0; row < block.rows.count; ++row) {
      const double priority = room.priorities[row];
      if (priority < pool.floor() || (sequence && priority == 0)) continue;
      pool.offer({priority, room.distances[row], block.first_row + row, room.labels[row]},
                 block.rows, row);
    }
  };
  blocks_.pass("measure", work, finish);
}

void Passes::work_ahead(const Matrix& centres, Range slice, FunctionRef<bool()> has_time) {
  if (slice.first == 0 ? plan_.head_blocks == 0 || !has_time() : head_blocks_ == 0) return;
  const Search search(centres, slice, points_.is_wide());
  const auto work = [&](const PointBlock& block) {
    measure_block(search, block);
    const Room& room = rooms_[block.slot];
    const std::size_t first = *block.kept * plan_.block_rows;
    for (std::size_t row = 0; row < block.rows.count; ++row) {
      if (slice.first > 0 && !(room.distances[row] < head_distances_[first + row])) continue;
      head_distances_[first + row] = room.distances[row];
      head_labels_[first + row] = room.labels[row];
    }
  };
  if (slice.first > 0) return blocks_.visit_kept(head_blocks_, work);
  do {
    const Range batch(head_blocks_,
                      std::min(head_blocks_ + context_.team.size(), plan_.head_blocks));
    blocks_.visit_kept(batch, work);
    head_blocks_ = batch.last;
  } while (head_blocks_ < plan_.head_blocks && has_time());
}

}  // namespace oarlock::kmeans
