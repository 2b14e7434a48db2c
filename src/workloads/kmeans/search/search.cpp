// Bounds are floats, and every operation on them rounds to the safe side.
#include "kmeans/search/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/text/units.hpp"

namespace oarlock::kmeans {
namespace {

constexpr float unbounded = std::numeric_limits<float>::infinity();

/// With fewer centres, measuring a distance to save a comparison costs as much as making it.
constexpr std::size_t many_centres = 128;

float rounded_up(float bound) {
  return bound * (1 + 0x1p-21F) + std::numeric_limits<float>::min();
}
float rounded_down(float bound) {
  return bound * (1 - 0x1p-21F) - std::numeric_limits<float>::min();
}
float root_of(double square) {
  return static_cast<float>(std::min<double>(std::sqrt(square), 0x1p127));
}
float ceiling_of(double square) {
  return square < 0x1p254 ? rounded_up(root_of(square)) : unbounded;
}

template <class Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) {
    visit(static_cast<std::size_t>(std::countr_zero(bits)));
  }
}

double square_between(const PointRows& rows, std::size_t row, const Matrix& centres, Label centre) {
  double square = 0;
  measure_distances(centres.row(centre).data(), rows.slice(row, 1), nullptr, &square);
  return square;
}

}  // namespace

/// Of the centres that have been measured for one point.
struct NearestTwo {
  Label label = ~Label{0};
  double least = HUGE_VAL;
  double second = HUGE_VAL;

  void offer(Label centre, double square) {
    const bool wins = square < least || (square == least && centre < label);
    second = std::min(second, wins ? least : square);
    label = wins ? centre : label;
    least = wins ? square : least;
  }
};

SearchRoom::SearchRoom(std::size_t centres, std::size_t columns, std::size_t rows)
    : scratch(scratch_floats(centres, columns)),
      rivals(centres + CodeTable::group),
      bounds(rows),
      doubtful(rows),
      sorted(rows),
      levels(rows) {}

std::uint64_t SearchRoom::bytes(std::size_t centres, std::size_t columns, std::size_t rows) {
  return scratch_floats(centres, columns) * sizeof(float) + centres * sizeof(CandidateCentre) +
         rows * (sizeof(Bounds) + 2 * sizeof(std::uint32_t) + 1);
}

/// Gives rows their new bounds, a tile at a time, with one table of codes.
///
/// A row of a level below the highest has an exact `upper`, and the `lower` of the earlier centres.
class Search::Screener {
 public:
  Screener(const Search& search, const CodeTable& table, const PointRows& rows, Bounds* bounds,
           SearchRoom& room)
      : search_(search), table_(table), rows_(rows), bounds_(bounds), room_(room) {}

  /// Returns the rows that are left, if it gives up.
  std::span<const std::uint32_t> run(std::span<const std::uint32_t> chosen, bool has_levels) {
    for (; !chosen.empty(); chosen = chosen.subspan(tile_.size())) {
      tile_ = chosen.first(std::min(table_.tile_rows, chosen.size()));
      places_ = search_.places_of(has_levels ? room_.levels[tile_.front()] : levels);
      if (!screen_tile(table_, places_, rows_, chosen, room_.scratch.data(), found_)) break;
      allowance_ += tile_.size() * places_;
      const std::uint32_t open = is_whole() ? keep_clear_winners() : keep_labels();
      if (open != 0 && !settle(open)) break;
    }
    return chosen;
  }

 private:
  bool is_whole() const { return places_ == table_.terms.size(); }
  Label favourite(std::size_t point) const { return search_.order_[found_.place[point]]; }

  /// For the centres that the tile is not compared with.
  float floor_beyond(const Bounds& old) const {
    return is_whole() ? unbounded : rounded_down(old.lower - search_.shift_beyond(places_));
  }

  /// Both return a bit for each point that is still in doubt.
  std::uint32_t keep_clear_winners() {
    std::uint32_t open = 0;
    for (std::size_t point = 0; point < tile_.size(); ++point) {
      if (found_.ceiling[point] < found_.second_floor[point]) {
        bounds_[tile_[point]] = {favourite(point), found_.ceiling[point],
                                 found_.second_floor[point]};
      } else {
        open |= 1U << point;
      }
    }
    return open;
  }

  std::uint32_t keep_labels() {
    std::uint32_t open = 0;
    for (std::size_t point = 0; point < tile_.size(); ++point) {
      Bounds& own = bounds_[tile_[point]];
      const float others =
          (favourite(point) == own.label ? found_.second_floor : found_.floor)[point];
      if (own.upper < others) {
        own.lower = std::min(others, floor_beyond(own));
      } else {
        open |= 1U << point;
      }
    }
    return open;
  }

  /// Returns false if wider codes would cost less than measuring all the rivals.
  bool settle(std::uint32_t open) {
    std::array<NearestTwo, most_tile_rows> nearest;
    const auto measure = [&](std::size_t point, Label centre) {
      nearest[point].offer(centre, square_between(rows_, tile_[point], search_.centres(), centre));
    };
    const auto is_old_label = [&](std::size_t point, Label centre) {
      return !is_whole() && centre == bounds_[tile_[point]].label;
    };
    Screening::Floats reach;
    reach.fill(NAN);
    for_each_bit(open, [&](std::size_t point) {
      if (!is_whole()) measure(point, bounds_[tile_[point]].label);
      if (!is_old_label(point, favourite(point))) measure(point, favourite(point));
      reach[point] = static_cast<float>(nearest[point].least);
    });
    const std::span rivals = room_.rivals.span().first(
        find_rivals(table_, places_, room_.scratch.data(), found_, reach, room_.rivals.data()));
    // What a distance in double takes, in the time that these codes save on one centre.
    const std::size_t cost = 16 + 2000 / rows_.columns;
    for (const CandidateCentre& rival : rivals) {
      spent_ += cost * std::popcount(rival.points);
    }
    if (spent_ > allowance_ + table_.tile_rows * (table_.terms.size() / 2 + cost)) return false;

    for (const CandidateCentre& rival : rivals) {
      const Label centre = search_.order_[rival.place];
      for_each_bit(rival.points, [&](std::size_t point) {
        if (centre != favourite(point) && !is_old_label(point, centre)) measure(point, centre);
      });
    }
    for_each_bit(open, [&](std::size_t point) {
      Bounds& own = bounds_[tile_[point]];
      const float second = rounded_down(root_of(nearest[point].second));
      own = {nearest[point].label, ceiling_of(nearest[point].least),
             std::min({second, reach[point], floor_beyond(own)})};
    });
    return true;
  }

  const Search& search_;
  const CodeTable& table_;
  const PointRows& rows_;
  Bounds* bounds_;
  SearchRoom& room_;
  std::span<const std::uint32_t> tile_;
  std::size_t places_ = 0;
  std::uint64_t allowance_ = 0;
  std::uint64_t spent_ = 0;
  Screening found_;
};

bool Search::takes_bounds(std::size_t centres, std::size_t columns) {
  // On smaller shapes, making the codes and keeping the bounds measured slower than floats.
  return centres >= 16 && columns >= 32 && centres * columns >= 1024;
}

Search::Search(const Matrix& centres, Range chosen, bool for_doubles, const Matrix* earlier)
    : floats_(centres, chosen, for_doubles), order_(chosen.size()) {
  if (!takes_bounds(chosen.size(), centres.columns)) return;
  std::iota(order_.begin(), order_.end(), chosen.first);
  if (earlier != nullptr) measure_shifts(*earlier);
  const bool suits_bytes = chosen.size() >= many_centres && centres.columns >= 48 &&
                           chosen.size() * centres.columns >= 1 << 15;
  for (const CodeWidth width : {CodeWidth::bits8, CodeWidth::bits16}) {
    if (width == CodeWidth::bits8 && !suits_bytes) continue;
    if (auto table = CodeTable::of(floats_, order_, width)) codes_.push_back(std::move(*table));
  }
}

void Search::measure_shifts(const Matrix& earlier) {
  for (const Label centre : order_) {
    shifts_.push_back(ceiling_of(square_between(rows_of(earlier), centre, centres(), centre)));
  }
  std::ranges::stable_sort(order_, std::greater(), [&](Label centre) { return shifts_[centre]; });
}

std::size_t Search::places_of(std::size_t level) const {
  return round_up(divide_up(order_.size() * level, levels), CodeTable::group);
}

float Search::shift_beyond(std::size_t places) const {
  return places < order_.size() ? shifts_[order_[places]] : 0;
}

/// Moves the bounds of the other rows, whose labels stay.
std::span<const std::uint32_t> Search::find_doubtful(const PointRows& rows, Bounds* bounds,
                                                     SearchRoom& room) const {
  std::uint32_t* const doubtful = room.doubtful.data();
  const float* const shifts = shifts_.data();
  const Label fastest = order_[0];
  const std::array<float, 2> of_others{shift_beyond(0), shift_beyond(1)};
  const bool has_levels = order_.size() >= many_centres;
  std::size_t count = 0;
  // A store whose address waits for a comparison would hold up the loads after it.
  for (std::size_t first = 0; first < rows.count; first += 64) {
    std::uint64_t in_doubt = 0;
    for (std::size_t at = 0; at < std::min<std::size_t>(64, rows.count - first); ++at) {
      Bounds& own = bounds[first + at];
      const float lower = rounded_down(own.lower - of_others[own.label == fastest ? 1 : 0]);
      own.upper = rounded_up(own.upper + shifts[own.label]);
      const bool is_sure = own.upper < lower;
      // Levels go by the old floor. A branch here would often be mispredicted.
      own.lower = std::max(lower, own.lower * static_cast<float>(has_levels & !is_sure));
      in_doubt |= std::uint64_t{!is_sure} << at;
    }
    for_each_bit(in_doubt, [&](std::size_t at) { doubtful[count++] = first + at; });
  }
  return {doubtful, count};
}

/// The highest level comes first, and level 0 is dropped. A level leaves out only centres that have
/// moved by less than a quarter of the gap between the bounds, so that most of it lasts.
std::span<const std::uint32_t> Search::sort_by_level(const PointRows& rows,
                                                     std::span<const std::uint32_t> some,
                                                     Bounds* bounds, SearchRoom& room) const {
  std::array<float, levels> left_out{};
  for (std::size_t level = 0; level < levels; ++level) {
    left_out[level] = shift_beyond(places_of(level));
  }
  std::array<std::uint32_t, levels + 1> starts{};
  for (const std::uint32_t row : some) {
    Bounds& own = bounds[row];
    if (own.lower > 0) own.upper = ceiling_of(square_between(rows, row, centres(), own.label));
    const auto matters = [&](float shift) {
      return !(own.upper < rounded_down(own.lower - 4 * shift));
    };
    room.levels[row] = static_cast<std::uint8_t>(std::ranges::count_if(left_out, matters));
    ++starts[room.levels[row]];
    if (room.levels[row] == 0) own.lower = rounded_down(own.lower - left_out[0]);
  }
  const std::size_t count = some.size() - starts[0];
  std::exclusive_scan(starts.rbegin(), starts.rend(), starts.rbegin(), 0U);
  for (const std::uint32_t row : some) {
    room.sorted[starts[room.levels[row]]++] = row;
  }
  return room.sorted.span().first(count);
}

std::size_t Search::label(const PointRows& rows, Bounds* bounds, SearchRoom& room,
                          Label* labels) const {
  if (codes_.empty()) {
    find_nearest(floats_, rows, room.scratch.span(), labels);
    if (bounds != nullptr) std::fill_n(bounds, rows.count, Bounds{});
    return rows.count;
  }
  const bool has_bounds = bounds != nullptr && !shifts_.empty();
  const bool has_levels = has_bounds && order_.size() >= many_centres;
  if (bounds == nullptr) bounds = room.bounds.data();
  std::span<const std::uint32_t> left = room.doubtful.span().first(rows.count);
  if (has_bounds) {
    left = find_doubtful(rows, bounds, room);
  } else {
    std::iota(room.doubtful.data(), room.doubtful.data() + rows.count, 0);
  }
  if (has_levels) left = sort_by_level(rows, left, bounds, room);
  const std::size_t compared = left.size();
  for (const CodeTable& table : codes_) {
    left = Screener(*this, table, rows, bounds, room).run(left, has_levels);
  }
  const std::size_t settled = left.empty() ? rows.count : std::ranges::min(left);
  std::transform(bounds, bounds + settled, labels, [](const Bounds& of) { return of.label; });
  if (left.empty()) return compared;
  find_nearest(floats_, rows.slice(settled, rows.count - settled), room.scratch.span(),
               labels + settled);
  std::fill(bounds + settled, bounds + rows.count, Bounds{});
  return rows.count;
}

}  // namespace oarlock::kmeans
