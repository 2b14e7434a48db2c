// Highway compiles this file once for each instruction set. The search works on tiles of points,
// turned so that each lane holds one point, which suits any number of centres and columns.
#include "kmeans/search/nearest.hpp"

#include <algorithm>
#include <limits>
#include <memory>

#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kmeans/search/nearest.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::kmeans::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> floats;
constexpr hn::CappedTag<double, 8> doubles;
using Floats = hn::Vec<decltype(floats)>;
using Doubles = hn::Vec<decltype(doubles)>;

constexpr std::size_t lanes = hn::MaxLanes(floats);
constexpr std::size_t wide_lanes = hn::MaxLanes(doubles);
/// With a group of centres, as many sums as the registers hold.
constexpr std::size_t tile_vectors = lanes == 16 ? 4 : 3;
constexpr std::size_t tile_rows = tile_vectors * lanes;
constexpr std::size_t group = ScoreTable::group;

HWY_INLINE Doubles load_wide(const double* values) {
  return hn::LoadU(doubles, values);
}
HWY_INLINE Doubles load_wide(const float* values) {
  return hn::PromoteTo(doubles, hn::LoadU(hn::Rebind<float, decltype(doubles)>(), values));
}

template <class Real>
HWY_INLINE double distance_between(const Real* point, const double* centre, std::size_t columns) {
  std::size_t column = 0;
  double distance = 0;
  if (columns >= wide_lanes) {
    Doubles squares[4] = {hn::Zero(doubles), hn::Zero(doubles), hn::Zero(doubles),
                          hn::Zero(doubles)};
    const auto add_next = [&](Doubles& sum) HWY_ATTR {
      const Doubles difference = hn::Sub(load_wide(point + column), load_wide(centre + column));
      sum = hn::MulAdd(difference, difference, sum);
      column += wide_lanes;
    };
    while (column + 4 * wide_lanes <= columns) {
      for (Doubles& sum : squares) {
        add_next(sum);
      }
    }
    while (column + wide_lanes <= columns) {
      add_next(squares[0]);
    }
    const Doubles all = hn::Add(hn::Add(squares[0], squares[1]), hn::Add(squares[2], squares[3]));
    distance = hn::GetLane(hn::SumOfLanes(doubles, all));
  }
  for (; column < columns; ++column) {
    distance += (point[column] - centre[column]) * (point[column] - centre[column]);
  }
  return distance;
}

#if HWY_TARGET != HWY_SCALAR

HWY_INLINE Floats load_moved(const float* values, const float* origin) {
  return hn::Sub(hn::LoadU(floats, values), hn::LoadU(floats, origin));
}
HWY_INLINE Floats load_moved(const double* values, const double* origin) {
  constexpr hn::Half<decltype(floats)> half;
  const Doubles low = hn::Sub(load_wide(values), load_wide(origin));
  const Doubles high = hn::Sub(load_wide(values + wide_lanes), load_wide(origin + wide_lanes));
  return hn::Combine(floats, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
}

/// Each round rotates the bits of an element's index by one, so log2(lanes) of them transpose.
template <class Real>
HWY_INLINE void turn_square(const Real* values, std::size_t columns, const Real* origin,
                            float* tile) {
  Floats square[lanes];
#pragma GCC unroll 16
  for (std::size_t row = 0; row < lanes; ++row) {
    square[row] = load_moved(values + row * columns, origin);
  }
#pragma GCC unroll 4
  for (std::size_t round = 1; round < lanes; round *= 2) {
    Floats next[lanes];
#pragma GCC unroll 8
    for (std::size_t pair = 0; pair < lanes / 2; ++pair) {
      next[pair] = hn::ConcatEven(floats, square[2 * pair + 1], square[2 * pair]);
      next[pair + lanes / 2] = hn::ConcatOdd(floats, square[2 * pair + 1], square[2 * pair]);
    }
#pragma GCC unroll 16
    for (std::size_t row = 0; row < lanes; ++row) {
      square[row] = next[row];
    }
  }
#pragma GCC unroll 16
  for (std::size_t column = 0; column < lanes; ++column) {
    hn::Store(square[column], floats, tile + column * tile_rows);
  }
}

#endif

/// Fills `tile` column by column, relative to the origin. Lanes beyond `count` hold zeros.
template <class Real>
void turn_tile(const Real* values, std::size_t count, std::size_t columns, const Real* origin,
               float* tile) {
#if HWY_TARGET != HWY_SCALAR
  if (count == tile_rows && columns >= lanes) {
    for (std::size_t row = 0; row < tile_rows; row += lanes) {
      for (std::size_t next = 0; next < columns; next += lanes) {
        // The last square overlaps the one before, so that no load passes the end of a row.
        const std::size_t column = std::min(next, columns - lanes);
        turn_square(values + row * columns + column, columns, origin + column,
                    tile + column * tile_rows + row);
      }
    }
    return;
  }
#endif
  for (std::size_t column = 0; column < columns; ++column) {
    float* const turned = tile + column * tile_rows;
    for (std::size_t row = 0; row < count; ++row) {
      turned[row] = static_cast<float>(values[row * columns + column] - origin[column]);
    }
    std::fill(turned + count, turned + tile_rows, 0.0F);
  }
}

/// Writes each centre's scores, and gives the lowest. Meanwhile it fetches the `ahead_bytes` of the
/// next tile from memory, a part with each group.
HWY_INLINE void score_tile(const ScoreTable& table, const float* tile, const char* ahead,
                           std::size_t ahead_bytes, float* scores, Floats (&best)[tile_vectors]) {
  const std::size_t columns = table.centres.columns;
  const std::size_t groups = table.half_squares.size() / group;
  const std::size_t step = (ahead_bytes + groups * columns - 1) / (groups * columns);
  const float* coordinate = table.coordinates.data();
  std::fill_n(best, tile_vectors, hn::Set(floats, std::numeric_limits<float>::infinity()));
  for (std::size_t first = 0; first < groups * group; first += group) {
    Floats sums[group][tile_vectors];
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      sums[at / tile_vectors][at % tile_vectors] =
          hn::Set(floats, table.half_squares[first + at / tile_vectors]);
    }
    const float* turned = tile;
#pragma GCC unroll 2
    do {
      __builtin_prefetch(ahead, 0, 2);
      ahead += step;
      Floats points[tile_vectors];
#pragma GCC unroll 4
      for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
        points[vector] = hn::Load(floats, turned + vector * lanes);
      }
#pragma GCC unroll 4
      for (auto& of_centre : sums) {
        const Floats centre = hn::Set(floats, *coordinate++);
#pragma GCC unroll 4
        for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
          of_centre[vector] = hn::NegMulAdd(points[vector], centre, of_centre[vector]);
        }
      }
      turned += tile_rows;
    } while (turned != tile + columns * tile_rows);
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      const Floats score = sums[at / tile_vectors][at % tile_vectors];
      hn::Store(score, floats, scores + first * tile_rows + at * lanes);
      best[at % tile_vectors] = hn::Min(best[at % tile_vectors], score);
    }
  }
}

/// Raises each best score to the limit that the nearest centre's cannot exceed.
///
/// A score errs by at most g (|c|^2 / 2 + |x| |c|) <= g (|c|^2 + |x|^2 / 2), where g is columns + 4
/// roundings. A centre at distance D has |c|^2 <= 2 |x|^2 + 2 D, so two scores that compete err by
/// g (5 |x|^2 + 4 D) together. With D = |x|^2 + 2 score, that is g (9 |x|^2 + 8 score). A tenth
/// more covers the errors of these terms themselves, and the smallest floats cover underflow.
HWY_INLINE void add_margins(const float* tile, std::size_t columns, Floats (&best)[tile_vectors]) {
  using Limits = std::numeric_limits<float>;
  const float rounding = static_cast<float>(columns + 4) * Limits::epsilon() / 2;
  const Floats relative = hn::Set(floats, 1.1F * rounding);
  const Floats absolute = hn::Set(floats, static_cast<float>(columns + 4) * 4 * Limits::min());
  const Floats trusted = hn::Set(floats, rounding < 0.005F ? ScoreTable::largest_square / 2 : 0);
  Floats squares[tile_vectors];
  std::fill_n(squares, tile_vectors, hn::Zero(floats));
  for (std::size_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
    for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
      const Floats value = hn::Load(floats, tile + column * tile_rows + vector * lanes);
      squares[vector] = hn::MulAdd(value, value, squares[vector]);
    }
  }
#pragma GCC unroll 4
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    const Floats reach =
        hn::MulAdd(hn::Set(floats, 9), squares[vector], hn::Mul(hn::Set(floats, 8), best[vector]));
    const Floats limit = hn::Add(best[vector], hn::MulAdd(relative, reach, absolute));
    best[vector] = hn::IfThenElse(hn::Lt(hn::Abs(reach), trusted), limit,
                                  hn::Set(floats, Limits::quiet_NaN()));
  }
}

/// `scores` are the point's, a tile apart. A limit that is NaN rules out nothing.
template <class Real>
HWY_NOINLINE Label settle(const ScoreTable& table, const Real* point, const float* scores,
                          float limit) {
  std::size_t nearest = table.first;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t centre = table.first; centre < table.first + table.count; ++centre) {
    if (scores[(centre - table.first) * tile_rows] > limit) continue;
    const double distance =
        distance_between(point, table.centres.row(centre).data(), table.centres.columns);
    if (distance < least) {
      least = distance;
      nearest = centre;
    }
  }
  return static_cast<Label>(nearest);
}

/// Each centre within a point's limit adds its vote. Only a single vote gives a total from `count`
/// to twice that, which then names the centre.
template <class Real>
HWY_INLINE void label_tile(const ScoreTable& table, const Real* values, std::size_t count,
                           const float* scores, const Floats (&limits)[tile_vectors],
                           Label* labels) {
  Floats totals[tile_vectors];
  std::fill_n(totals, tile_vectors, hn::Zero(floats));
  for (std::size_t centre = 0; centre < table.count; ++centre) {
    const Floats vote = hn::Set(floats, table.votes[centre]);
#pragma GCC unroll 4
    for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
      const Floats score = hn::Load(floats, scores + centre * tile_rows + vector * lanes);
      totals[vector] = hn::IfThenElse(hn::Le(score, limits[vector]), hn::Add(totals[vector], vote),
                                      totals[vector]);
    }
  }

  constexpr hn::RebindToSigned<decltype(floats)> integers;
  const Floats one_vote = hn::Set(floats, static_cast<float>(table.count));
  const Floats first = hn::Set(floats, static_cast<float>(table.first));
  HWY_ALIGN std::int32_t found[tile_rows];
  HWY_ALIGN float limit_of[tile_rows];
  bool all_clear = true;
#pragma GCC unroll 4
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    const Floats place = hn::Sub(totals[vector], one_vote);
    const auto is_clear = hn::And(hn::Ge(place, hn::Zero(floats)), hn::Lt(place, one_vote));
    const Floats label = hn::IfThenElse(is_clear, hn::Add(place, first), hn::Set(floats, -1));
    hn::Store(hn::ConvertTo(integers, label), integers, found + vector * lanes);
    hn::Store(limits[vector], floats, limit_of + vector * lanes);
    all_clear &= hn::AllTrue(floats, is_clear);
  }
  std::copy_n(found, count, labels);
  for (std::size_t row = 0; !all_clear && row < count; ++row) {
    if (found[row] >= 0) continue;
    labels[row] = settle(table, values + row * table.centres.columns, scores + row, limit_of[row]);
  }
}

template <class Real>
void search(const ScoreTable& table, const Real* values, std::size_t count, const Real* origin,
            float* tile, Label* labels) {
  const std::size_t columns = table.centres.columns;
  float* const scores = tile + columns * tile_rows;
  for (std::size_t first = 0; first < count; first += tile_rows) {
    const std::size_t rows = std::min(tile_rows, count - first);
    const Real* const start = values + first * columns;
    turn_tile(start, rows, columns, origin, tile);
    Floats limits[tile_vectors];
    score_tile(table, tile, reinterpret_cast<const char*>(start + rows * columns),
               tile_rows * columns * sizeof(Real), scores, limits);
    add_margins(tile, columns, limits);
    label_tile(table, start, rows, scores, limits, labels + first);
  }
}

template <class Real>
void measure_rows(const double* centres, const Real* point, std::size_t count, std::size_t columns,
                  const Label* labels, double* distances) {
  for (std::size_t row = 0; row < count; ++row, point += columns) {
    const std::size_t centre = labels != nullptr ? labels[row] : 0;
    distances[row] = distance_between(point, centres + centre * columns, columns);
  }
}

}  // namespace

void find_nearest(const ScoreTable& table, const PointRows& rows, float* tile, Label* labels) {
  if (const auto* const* narrow = std::get_if<const float*>(&rows.values)) {
    return search(table, *narrow, rows.count, table.narrow_origin.data(), tile, labels);
  }
  search(table, std::get<const double*>(rows.values), rows.count, table.origin.data(), tile,
         labels);
}

void measure_distances(const double* centres, const PointRows& rows, const Label* labels,
                       double* distances) {
  if (const auto* const* narrow = std::get_if<const float*>(&rows.values)) {
    return measure_rows(centres, *narrow, rows.count, rows.columns, labels, distances);
  }
  measure_rows(centres, std::get<const double*>(rows.values), rows.count, rows.columns, labels,
               distances);
}

}  // namespace oarlock::kmeans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::kmeans {
namespace {

constexpr std::size_t largest_tile_rows = 64;
constexpr std::size_t vector_bytes = 64;

}  // namespace

HWY_EXPORT(find_nearest);
HWY_EXPORT(measure_distances);

std::size_t scratch_floats(std::size_t centres, std::size_t columns) {
  // The screen pads its rows by less than 64 columns.
  return (columns + 64 + centres + ScoreTable::group) * largest_tile_rows + vector_bytes;
}

void find_nearest(const ScoreTable& table, const PointRows& rows, std::span<float> scratch,
                  Label* labels) {
  void* tile = scratch.data();
  std::size_t room = scratch.size_bytes();
  std::align(vector_bytes, 0, tile, room);
  HWY_DYNAMIC_DISPATCH(find_nearest)(table, rows, static_cast<float*>(tile), labels);
}

void measure_distances(const double* centres, const PointRows& rows, const Label* labels,
                       double* distances) {
  HWY_DYNAMIC_DISPATCH(measure_distances)(centres, rows, labels, distances);
}

std::vector<std::int64_t> usable_targets() {
  return hwy::SupportedAndGeneratedTargets();
}

}  // namespace oarlock::kmeans
#endif
