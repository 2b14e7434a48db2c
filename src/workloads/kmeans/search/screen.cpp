// Highway compiles this file once for each instruction set. As in the search in floats, each lane
// holds one point. It has 32 bits of that point's codes, and a centre's are broadcast against it.
#include "kmeans/search/screen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/text/units.hpp"
#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kmeans/search/screen.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::kmeans::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

namespace {

#include "kmeans/search/codes.hpp"

// Highway's integer vectors all have one type underneath, and GCC spills sums that it must recast.
using ShortSums [[gnu::vector_size(sizeof(Words))]] = std::uint16_t;
using WordSums [[gnu::vector_size(sizeof(Words))]] = std::uint32_t;

template <class Sums>
HWY_INLINE Words words_of(Sums sums) {
  return Words{reinterpret_cast<decltype(Words::raw)>(sums)};
}

// Adds the products of two bytes into 16 bits, or of two shorts into 32. Highway 1.0 lacks the
// first.
#if HWY_TARGET == HWY_AVX3
#define OARLOCK_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define OARLOCK_X86(name) _mm256_##name
#else
#define OARLOCK_X86(name) _mm_##name
#endif
// NOLINTBEGIN(portability-simd-intrinsics)
template <class Sums>
HWY_INLINE Sums products_of(Words points, Words centre) {
  if constexpr (std::is_same_v<Sums, ShortSums>) {
    return reinterpret_cast<Sums>(OARLOCK_X86(maddubs_epi16)(points.raw, centre.raw));
  } else {
    return reinterpret_cast<Sums>(OARLOCK_X86(madd_epi16)(points.raw, centre.raw));
  }
}
// NOLINTEND(portability-simd-intrinsics)
#undef OARLOCK_X86

/// Adds the products of `count` words of the tile and of a group of centres, and moves past them.
template <class Sums>
HWY_INLINE void add_products(const float*& tile, const std::int32_t*& centres, std::size_t count,
                             Sums (&sums)[group * tile_vectors]) {
  const float* const end = tile + count * tile_rows;
  do {
    Words points[tile_vectors];
#pragma GCC unroll 4
    for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
      points[vector] = hn::BitCast(words, hn::Load(floats, tile + vector * lanes));
    }
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      const Words centre = hn::Set(words, centres[at / tile_vectors]);
      sums[at] += products_of<Sums>(points[at % tile_vectors], centre);
    }
    centres += group;
    tile += tile_rows;
  } while (tile != end);
}

template <CodeWidth Width>
HWY_INLINE void multiply_group(const float* tile, const std::int32_t*& centres, std::size_t count,
                               WordSums (&products)[group * tile_vectors]) {
#pragma GCC unroll 16
  for (std::size_t at = 0; at < group * tile_vectors; ++at) {
    products[at] = WordSums{};
  }
  if constexpr (Width == CodeWidth::bits16) {
    return add_products(tile, centres, count, products);
  }
  for (std::size_t first = 0; first < count; first += chunk_words) {
    ShortSums sums[group * tile_vectors];
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      sums[at] = reinterpret_cast<ShortSums>(hn::Set(words, centres[at / tile_vectors]).raw);
    }
    centres += group;
    add_products(tile, centres, std::min(chunk_words, count - first), sums);
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      const Words ones = hn::Set(words, 0x0001'0001);
      products[at] += products_of<WordSums>(words_of(sums[at]), ones);
    }
  }
}

/// Asks for the next tile's rows, some cache lines at a time.
class RowPrefetcher {
 public:
  RowPrefetcher(const void* rows, std::size_t row_bytes, std::span<const std::uint32_t> chosen,
                std::size_t steps)
      : rows_(static_cast<const char*>(rows)),
        row_bytes_(row_bytes),
        chosen_(chosen),
        step_bytes_(round_up(divide_up(row_bytes, steps), 64)),
        stride_(std::min(steps * step_bytes_ / round_up(row_bytes, 64), tile_rows)) {}

  /// Long rows are all advanced by a part, and short ones are taken whole, a few at a time.
  HWY_INLINE void step() {
    for (std::size_t row = turn_; row < chosen_.size() && offset_ < row_bytes_; row += stride_) {
      const char* const start = rows_ + chosen_[row] * row_bytes_ + offset_;
      for (std::size_t at = 0; at < step_bytes_; at += 64) {
        __builtin_prefetch(start + at, 0, 2);
      }
    }
    if (++turn_ < stride_) return;
    turn_ = 0;
    offset_ += step_bytes_;
  }

 private:
  const char* rows_;
  std::size_t row_bytes_;
  std::span<const std::uint32_t> chosen_;
  std::size_t step_bytes_;
  std::size_t stride_;
  std::size_t turn_ = 0;
  std::size_t offset_ = 0;
};

/// A score is |c|^2 / 2 - x.c, so a squared distance is the point's square and twice the score.
/// `side` is -1 for a floor and 1 for a ceiling.
HWY_INLINE Floats distance_of(Floats score, Floats square, float slack, float side) {
  const Floats twice = hn::Add(score, score);
  const Floats doubt =
      hn::MulAdd(hn::Add(square, hn::Min(hn::Abs(twice), hn::Set(floats, 8 * largest_square))),
                 hn::Set(floats, slack), hn::Set(floats, least_square));
  const Floats bound = hn::MulAdd(doubt, hn::Set(floats, side), hn::Add(square, twice));
  return hn::Sqrt(hn::Max(bound, hn::Zero(floats)));
}

/// Writes a floor for each score.
template <CodeWidth Width>
HWY_INLINE void score_codes(const CodeTable& table, std::size_t places, const CodedTile& tile,
                            RowPrefetcher ahead, float* scores) {
  const std::int32_t* centres = table.codes.data();
  const std::size_t count = table.words;
  const CodeTable::Terms* const all_terms = table.terms.data();
  for (std::size_t first = 0; first < places; first += group) {
    ahead.step();
    WordSums products[group * tile_vectors];
    multiply_group<Width>(tile.codes, centres, count, products);
#pragma GCC unroll 16
    for (std::size_t at = 0; at < group * tile_vectors; ++at) {
      const CodeTable::Terms& terms = all_terms[first + at / tile_vectors];
      const std::size_t lane = at % tile_vectors * lanes;
      const Floats base =
          hn::NegMulAdd(hn::Load(floats, tile.lengths + lane), hn::Set(floats, terms.error),
                        hn::Set(floats, terms.half_square));
      const Floats dot =
          hn::Mul(hn::ConvertTo(floats, words_of(products[at])), hn::Set(floats, terms.scale));
      hn::Store(hn::NegMulAdd(dot, hn::Load(floats, tile.scales + lane), base), floats,
                scores + first * tile_rows + at * lanes);
    }
  }
}

HWY_INLINE void choose_nearest(const CodeTable& table, std::size_t places, const CodedTile& tile,
                               const float* scores, Screening& found) {
  Floats best[tile_vectors];
  Floats second[tile_vectors];
  Words nearest[tile_vectors];
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    best[vector] = second[vector] = hn::Set(floats, infinity);
    nearest[vector] = hn::Zero(words);
  }
  Words place = hn::Zero(words);
  for (const float* const end = scores + places * tile_rows; scores != end; scores += tile_rows) {
#pragma GCC unroll 4
    for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
      const Floats score = hn::Load(floats, scores + vector * lanes);
      const auto is_nearer = hn::RebindMask(words, hn::Lt(score, best[vector]));
      nearest[vector] = hn::Max(nearest[vector], hn::IfThenElseZero(is_nearer, place));
      second[vector] = hn::Min(second[vector], hn::Max(best[vector], score));
      best[vector] = hn::Min(best[vector], score);
    }
    place = hn::Add(place, hn::Set(words, 1));
  }
  const float slack = relative_slack(table.floats->centres.columns);
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    const std::size_t lane = vector * lanes;
    hn::Store(nearest[vector], words, &found.place[lane]);
    HWY_ALIGN float errors[lanes];
    for (std::size_t at = 0; at < lanes; ++at) {
      errors[at] = 2 * table.terms[found.place[lane + at]].error;
    }
    const Floats square = hn::Load(floats, &found.square[lane]);
    const Floats highest =
        hn::MulAdd(hn::Load(floats, errors), hn::Load(floats, tile.lengths + lane), best[vector]);
    hn::Store(distance_of(highest, square, slack, 1), floats, &found.ceiling[lane]);
    hn::Store(distance_of(best[vector], square, slack, -1), floats, &found.floor[lane]);
    hn::Store(distance_of(second[vector], square, slack, -1), floats, &found.second_floor[lane]);
  }
}

template <CodeWidth Width, class Real>
bool screen_rows(const CodeTable& table, std::size_t places, const Real* values, const Real* origin,
                 std::span<const std::uint32_t> chosen, float* scores, Screening& found) {
  CodedTile tile;
  float* const room = scores + table.terms.size() * tile_rows;
  if (!encode_tile<Width>(table, values, origin, chosen, room, found.square.data(), tile)) {
    return false;
  }
  chosen = chosen.subspan(std::min(tile_rows, chosen.size()));
  const RowPrefetcher ahead(values, table.floats->centres.columns * sizeof(Real),
                            chosen.first(std::min(tile_rows, chosen.size())), places / group);
  score_codes<Width>(table, places, tile, ahead, scores);
  choose_nearest(table, places, tile, scores, found);
  return true;
}

template <CodeWidth Width>
bool screen_either(const CodeTable& table, std::size_t places, const PointRows& rows,
                   std::span<const std::uint32_t> chosen, float* scores, Screening& found) {
  if (const auto* const* narrow = std::get_if<const float*>(&rows.values)) {
    return screen_rows<Width>(table, places, *narrow, table.floats->narrow_origin.data(), chosen,
                              scores, found);
  }
  return screen_rows<Width>(table, places, std::get<const double*>(rows.values),
                            table.floats->origin.data(), chosen, scores, found);
}

/// What the points' offset adds to each half of a chunk's sum, negated.
std::int32_t start_of_chunk(std::span<const float> chunk) {
  int halves[2] = {};
  for (const float word : chunk) {
    const auto codes = std::bit_cast<std::array<std::int8_t, 4>>(word);
    halves[0] -= static_cast<int>(of_points.offset) * (codes[0] + codes[1]);
    halves[1] -= static_cast<int>(of_points.offset) * (codes[2] + codes[3]);
  }
  return std::bit_cast<std::int32_t>(
      std::array{static_cast<std::int16_t>(halves[0]), static_cast<std::int16_t>(halves[1])});
}

}  // namespace

bool encode_centres(std::span<const Label> order, CodeTable& table) {
  const Matrix& centres = table.floats->centres;
  const bool has_bytes = table.width == CodeWidth::bits8;
  const std::size_t columns = centres.columns;
  const std::size_t padded = padded_columns(columns, table.width);
  const float slack = relative_slack(columns);
  if (slack > 0.005F) return false;
  table.tile_rows = tile_rows;
  // The last vector of words holds nothing beyond the row's remaining columns.
  const std::size_t before = padded - codes_in_word(table.width) * lanes;
  table.words = before / codes_in_word(table.width) + std::min(columns - before, lanes);
  const std::size_t stored = table.words + (has_bytes ? divide_up(table.words, chunk_words) : 0);
  table.terms.assign(round_up(order.size(), group), {infinity, 0, 0});
  table.codes.resize(table.terms.size() * stored);

  std::vector<float, LineAllocator<float>> moved(padded);
  for (std::size_t place = 0; place < order.size(); ++place) {
    const float square = move_row(centres.row(order[place]).data(), table.floats->origin.data(),
                                  columns, padded, moved.data());
    if (!(square < largest_square)) return false;
    const float length = std::sqrt(square + least_square);
    const float factor =
        has_bytes ? byte_factor(moved.data(), padded, of_centres) : code_length / length;
    const float error = rounding_error(moved.data(), padded, factor) / factor;
    // The third term is for rounding in float: of both rows, their scales, and the score.
    const float doubt =
        relative_error(columns, table.width) * (length + error) + error + 32 * rounding * length;
    double exact_square = 0;
    const PointRows origin{table.floats->origin.data(), 1, columns};
    kmeans::measure_distances(centres.row(order[place]).data(), origin, nullptr, &exact_square);
    table.terms[place] = {static_cast<float>(exact_square / 2) * (1 - 8 * rounding), 1 / factor,
                          doubt * (1 + 4 * slack)};

    (has_bytes ? encode_row<CodeWidth::bits8>
               : encode_row<CodeWidth::bits16>)(moved.data(), padded, factor, 0, moved.data());
    std::size_t next = place / group * group * stored + place % group;
    const auto append = [&](std::int32_t word) {
      table.codes[std::exchange(next, next + group)] = word;
    };
    for (std::size_t word = 0; word < table.words; ++word) {
      if (has_bytes && word % chunk_words == 0) {
        append(start_of_chunk({&moved[word], std::min(chunk_words, table.words - word)}));
      }
      append(std::bit_cast<std::int32_t>(moved[word]));
    }
  }
  return true;
}

bool screen_tile(const CodeTable& table, std::size_t places, const PointRows& rows,
                 std::span<const std::uint32_t> chosen, float* scratch, Screening& found) {
  return (table.width == CodeWidth::bits8
              ? screen_either<CodeWidth::bits8>
              : screen_either<CodeWidth::bits16>)(table, places, rows, chosen, scratch, found);
}

std::size_t find_rivals(const CodeTable& table, std::size_t places, const float* scores,
                        const Screening& found, Screening::Floats& reach, CandidateCentre* rivals) {
  const float slack = relative_slack(table.floats->centres.columns);
  Floats limits[tile_vectors];
  Floats beyond[tile_vectors];
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    const Floats square = hn::Load(floats, &found.square[vector * lanes]);
    const Floats within = hn::LoadU(floats, &reach[vector * lanes]);
    const Floats doubt =
        hn::MulAdd(hn::Add(within, square), hn::Set(floats, slack), hn::Set(floats, least_square));
    limits[vector] = hn::MulAdd(hn::Sub(within, square), hn::Set(floats, 0.5F), doubt);
    beyond[vector] = hn::Set(floats, infinity);
  }
  std::size_t count = 0;
  for (std::uint32_t place = 0; place < places; ++place, scores += tile_rows) {
    std::uint32_t points = 0;
    for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
      const Floats score = hn::Load(floats, scores + vector * lanes);
      const auto is_rival = hn::Le(score, limits[vector]);
      beyond[vector] =
          hn::Min(beyond[vector], hn::IfThenElse(is_rival, hn::Set(floats, infinity), score));
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(floats, is_rival, bits.data());
      points |= (bits[0] | std::uint32_t{bits[1]} << 8) << vector * lanes;
    }
    if (points != 0) rivals[count++] = {place, points};
  }
  for (std::size_t vector = 0; vector < tile_vectors; ++vector) {
    const Floats square = hn::Load(floats, &found.square[vector * lanes]);
    hn::StoreU(distance_of(beyond[vector], square, slack, -1), floats, &reach[vector * lanes]);
  }
  return count;
}

#else

/// Other processors search in floats.
bool encode_centres(std::span<const Label>, CodeTable&) {
  return false;
}
bool screen_tile(const CodeTable&, std::size_t, const PointRows&, std::span<const std::uint32_t>,
                 float*, Screening&) {
  return false;
}
std::size_t find_rivals(const CodeTable&, std::size_t, const float*, const Screening&,
                        Screening::Floats&, CandidateCentre*) {
  return 0;
}

#endif

}  // namespace oarlock::kmeans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::kmeans {

HWY_EXPORT(encode_centres);
HWY_EXPORT(screen_tile);
HWY_EXPORT(find_rivals);

std::optional<CodeTable> CodeTable::of(const ScoreTable& table, std::span<const Label> order,
                                       CodeWidth width) {
  CodeTable made{.floats = &table, .width = width};
  if (!HWY_DYNAMIC_DISPATCH(encode_centres)(order, made)) return std::nullopt;
  return made;
}

bool screen_tile(const CodeTable& table, std::size_t places, const PointRows& rows,
                 std::span<const std::uint32_t> chosen, float* scratch, Screening& found) {
  return HWY_DYNAMIC_DISPATCH(screen_tile)(table, places, rows, chosen, scratch, found);
}

std::size_t find_rivals(const CodeTable& table, std::size_t places, const float* scratch,
                        const Screening& found, Screening::Floats& reach, CandidateCentre* rivals) {
  return HWY_DYNAMIC_DISPATCH(find_rivals)(table, places, scratch, found, reach, rivals);
}

}  // namespace oarlock::kmeans
#endif
