// Highway compiles this file once for each instruction set. As in the search in floats, each lane
// holds one point. It has 32 bits of that point's codes, and a centre's are broadcast against it.
#include "kmeans/search/screen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/units.hpp"
#include "kmeans/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kmeans/search/screen.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::kmeans::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<std::int32_t> words;
using Floats = hn::Vec<decltype(floats)>;
using Words = hn::Vec<decltype(words)>;
// Highway's integer vectors all have one type underneath, and GCC spills sums that it must recast.
using ShortSums [[gnu::vector_size(sizeof(Words))]] = std::uint16_t;
using WordSums [[gnu::vector_size(sizeof(Words))]] = std::uint32_t;

template <class Sums>
HWY_INLINE Words words_of(Sums sums) {
  return Words{reinterpret_cast<decltype(Words::raw)>(sums)};
}

constexpr std::size_t lanes = hn::MaxLanes(floats);
constexpr std::size_t tile_vectors = 2;
constexpr std::size_t tile_rows = tile_vectors * lanes;
constexpr std::size_t group = CodeTable::group;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float rounding = std::numeric_limits<float>::epsilon() / 2;
/// Between these squared lengths nothing here overflows, and what underflows is below the least.
constexpr float least_square = 1e-24F;
constexpr float largest_square = 1e30F;
/// Adding it rounds a float to an integer, which then fills the lowest bits.
constexpr float rounder = 0x1.8p23F;

/// With 16 bits a row is scaled to this length, so that neither a code nor a product overflows.
constexpr float code_length = 32000;

/// With 8 bits, each half of a word is summed in 16 bits over a chunk of words. The 32 codes that
/// meet there are scaled to at most `length`, and gain 2.83 in rounding, so by Cauchy and Schwarz
/// the sum fits. The `largest` codes keep the instruction's own sum of two products from
/// saturating.
constexpr std::size_t chunk_words = 16;
struct ByteLimits {
  float length;
  float largest;
  float offset;
};
constexpr ByteLimits of_points{137, 63, 64};
constexpr ByteLimits of_centres{231, 127, 0};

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

constexpr std::size_t codes_in_word(CodeWidth width) {
  return width == CodeWidth::bits8 ? 4 : 2;
}

/// So many vectors of a row become one of words, whose lane has a code from each.
constexpr std::size_t padded_columns(std::size_t columns, CodeWidth width) {
  return round_up(columns, codes_in_word(width) * lanes);
}

/// The usual length of a row's rounding error, over that of the row. With 16 bits it is the most.
float relative_error(std::size_t columns, CodeWidth width) {
  if (width == CodeWidth::bits8) return 1.0F / 64;
  return 0.51F * std::sqrt(static_cast<float>(columns)) / code_length;
}

/// Covers the rounding of a sum of squares, and of the few operations that turn it into a bound.
float relative_slack(std::size_t columns) {
  return static_cast<float>(columns + 128) * rounding;
}

HWY_INLINE Floats load_moved(const float* values, const float* origin) {
  return hn::Sub(hn::LoadU(floats, values), hn::LoadU(floats, origin));
}
HWY_INLINE Floats load_moved(const double* values, const double* origin) {
  const auto half = [&](std::size_t at) HWY_ATTR {
    constexpr hn::ScalableTag<double> doubles;
    return hn::DemoteTo(hn::Half<decltype(floats)>(),
                        hn::Sub(hn::LoadU(doubles, values + at), hn::LoadU(doubles, origin + at)));
  };
  return hn::Combine(floats, half(lanes / 2), half(0));
}

HWY_INLINE float sum_of(Floats values) {
  return hn::GetLane(hn::SumOfLanes(floats, values));
}

/// Writes the row relative to the origin, padded with zeros, and returns its squared length.
template <class Real>
HWY_INLINE float move_row(const Real* row, const Real* origin, std::size_t columns,
                          std::size_t padded, float* moved) {
  Floats squares = hn::Zero(floats);
  std::size_t column = 0;
  for (; column + lanes <= columns; column += lanes) {
    const Floats value = load_moved(row + column, origin + column);
    hn::Store(value, floats, moved + column);
    squares = hn::MulAdd(value, value, squares);
  }
  float square = sum_of(squares);
  for (std::size_t at = column; at < padded; at += lanes) {
    hn::Store(hn::Zero(floats), floats, moved + at);
    // Keeps the compiler from calling memset for these few.
    asm volatile("");
  }
  for (; column < columns; ++column) {
    moved[column] = static_cast<float>(row[column] - origin[column]);
    square += moved[column] * moved[column];
  }
  return square;
}

/// `coded` may be the row's own memory.
template <CodeWidth Width>
HWY_INLINE void encode_row(const float* moved, std::size_t padded, float factor, float offset,
                           float* coded) {
  constexpr int bits = 32 / codes_in_word(Width);
  const auto code_at = [&](std::size_t at) HWY_ATTR {
    return hn::BitCast(words, hn::MulAdd(hn::Load(floats, moved + at), hn::Set(floats, factor),
                                         hn::Set(floats, rounder + offset)));
  };
  const Words mask = hn::Set(words, (1 << bits) - 1);
  for (std::size_t at = 0; at < padded; at += codes_in_word(Width) * lanes, coded += lanes) {
    Words word = hn::ShiftLeft<32 - bits>(code_at(at + (codes_in_word(Width) - 1) * lanes));
    word = hn::Or(word, hn::And(code_at(at), mask));
    if constexpr (Width == CodeWidth::bits8) {
      word = hn::Or(word, hn::ShiftLeft<8>(hn::And(code_at(at + lanes), mask)));
      word = hn::Or(word, hn::ShiftLeft<16>(hn::And(code_at(at + 2 * lanes), mask)));
    }
    hn::Store(hn::BitCast(floats, word), floats, coded);
  }
}

/// The largest factor that keeps a row within the limits.
float byte_factor(const float* moved, std::size_t padded, const ByteLimits& limits) {
  Floats largest = hn::Set(floats, least_square);
  float longest = least_square;
  for (std::size_t first = 0; first < padded; first += 4 * chunk_words) {
    Floats halves[2] = {hn::Zero(floats), hn::Zero(floats)};
    for (std::size_t at = first; at < std::min(first + 4 * chunk_words, padded); at += 4 * lanes) {
      for (std::size_t code = 0; code < 4; ++code) {
        const Floats value = hn::Load(floats, moved + at + code * lanes);
        halves[code / 2] = hn::MulAdd(value, value, halves[code / 2]);
        largest = hn::Max(largest, hn::Abs(value));
      }
    }
    longest = std::max({longest, sum_of(halves[0]), sum_of(halves[1])});
  }
  return std::min(limits.length / std::sqrt(longest),
                  limits.largest / hn::GetLane(hn::MaxOfLanes(floats, largest)));
}

/// The length of what encode_row() rounds away, in the codes' units. An even offset changes no tie.
float rounding_error(const float* moved, std::size_t padded, float factor) {
  Floats squares = hn::Zero(floats);
  for (std::size_t at = 0; at < padded; at += lanes) {
    const Floats value = hn::Load(floats, moved + at);
    const Floats code =
        hn::Sub(hn::MulAdd(value, hn::Set(floats, factor), hn::Set(floats, rounder)),
                hn::Set(floats, rounder));
    const Floats error = hn::MulSub(value, hn::Set(floats, factor), code);
    squares = hn::MulAdd(error, error, squares);
  }
  return std::sqrt(sum_of(squares));
}

/// Four words from every fourth of some rows.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quarters(Tag tag, const float* first, std::size_t stride) {
  if constexpr (hn::MaxLanes(tag) == 4) {
    return hn::Load(tag, first);
  } else {
    constexpr hn::Half<Tag> half;
    return hn::Combine(tag, load_quarters(half, first + hn::MaxLanes(half) * stride, stride),
                       load_quarters(half, first, stride));
  }
}

/// Transposes the rows' words into `tile`.
HWY_INLINE void turn_codes(const float* coded, std::size_t stride, std::size_t count, float* tile) {
  constexpr hn::ScalableTag<double> pairs;
  for (std::size_t row = 0; row < tile_rows; row += lanes) {
    for (std::size_t word = 0; word < count; word += 4) {
      Floats four[4];
      for (std::size_t at = 0; at < 4; ++at) {
        four[at] = load_quarters(floats, coded + (row + at) * stride + word, stride);
      }
      const auto store = [&](Floats one, Floats other, std::size_t at) HWY_ATTR {
        const auto low = hn::BitCast(pairs, one);
        const auto high = hn::BitCast(pairs, other);
        float* const into = tile + (word + at) * tile_rows + row;
        hn::Store(hn::BitCast(floats, hn::InterleaveLower(pairs, low, high)), floats, into);
        hn::Store(hn::BitCast(floats, hn::InterleaveUpper(pairs, low, high)), floats,
                  into + tile_rows);
      };
      store(hn::InterleaveLower(floats, four[0], four[1]),
            hn::InterleaveLower(floats, four[2], four[3]), 0);
      store(hn::InterleaveUpper(floats, four[0], four[1]),
            hn::InterleaveUpper(floats, four[2], four[3]), 2);
    }
  }
}

/// A tile's points as codes.
struct CodedTile {
  const float* codes;
  HWY_ALIGN float scales[tile_rows];
  /// At least a point's length, and its error's over the usual relative error.
  HWY_ALIGN float lengths[tile_rows];
};

/// The last row stands in for those that a tile lacks. Returns false as screen_tile() does.
template <CodeWidth Width, class Real>
HWY_INLINE bool encode_tile(const CodeTable& table, const Real* values, const Real* origin,
                            std::span<const std::uint32_t> chosen, float* room, float* squares,
                            CodedTile& tile) {
  const std::size_t columns = table.floats->centres.columns;
  const std::size_t padded = padded_columns(columns, Width);
  for (std::size_t row = 0; row < tile_rows; ++row) {
    const Real* const point = values + chosen[std::min(row, chosen.size() - 1)] * columns;
    squares[row] = move_row(point, origin, columns, padded, room + row * padded);
  }
  HWY_ALIGN float factors[tile_rows];
  for (std::size_t at = 0; at < tile_rows; at += lanes) {
    const Floats square = hn::Load(floats, squares + at);
    if (!hn::AllTrue(floats, hn::Lt(square, hn::Set(floats, largest_square)))) return false;
    const Floats length = hn::Sqrt(hn::Add(square, hn::Set(floats, least_square)));
    hn::Store(length, floats, tile.lengths + at);
    hn::Store(hn::Div(hn::Set(floats, code_length), length), floats, factors + at);
  }
  for (std::size_t row = 0; row < tile_rows; ++row) {
    float* const moved = room + row * padded;
    if constexpr (Width == CodeWidth::bits8) {
      factors[row] = byte_factor(moved, padded, of_points);
      const float error = rounding_error(moved, padded, factors[row]) / factors[row];
      tile.lengths[row] = std::max(tile.lengths[row], error / relative_error(columns, Width));
    }
    encode_row<Width>(moved, padded, factors[row], Width == CodeWidth::bits8 ? of_points.offset : 0,
                      moved);
  }
  for (std::size_t at = 0; at < tile_rows; at += lanes) {
    hn::Store(hn::Div(hn::Set(floats, 1), hn::Load(floats, factors + at)), floats,
              tile.scales + at);
  }
  float* const turned = room + tile_rows * padded;
  turn_codes(room, padded, table.words, turned);
  tile.codes = turned;
  return true;
}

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
bool screen_either(const CodeTable& table, std::size_t places, const Rows& rows,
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
    const Rows origin{table.floats->origin.data(), 1, columns};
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

bool screen_tile(const CodeTable& table, std::size_t places, const Rows& rows,
                 std::span<const std::uint32_t> chosen, float* scratch, Screening& found) {
  return (table.width == CodeWidth::bits8
              ? screen_either<CodeWidth::bits8>
              : screen_either<CodeWidth::bits16>)(table, places, rows, chosen, scratch, found);
}

std::size_t find_rivals(const CodeTable& table, std::size_t places, const float* scores,
                        const Screening& found, Screening::Floats& reach, Rival* rivals) {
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
bool screen_tile(const CodeTable&, std::size_t, const Rows&, std::span<const std::uint32_t>, float*,
                 Screening&) {
  return false;
}
std::size_t find_rivals(const CodeTable&, std::size_t, const float*, const Screening&,
                        Screening::Floats&, Rival*) {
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

bool screen_tile(const CodeTable& table, std::size_t places, const Rows& rows,
                 std::span<const std::uint32_t> chosen, float* scratch, Screening& found) {
  return HWY_DYNAMIC_DISPATCH(screen_tile)(table, places, rows, chosen, scratch, found);
}

std::size_t find_rivals(const CodeTable& table, std::size_t places, const float* scratch,
                        const Screening& found, Screening::Floats& reach, Rival* rivals) {
  return HWY_DYNAMIC_DISPATCH(find_rivals)(table, places, scratch, found, reach, rivals);
}

}  // namespace oarlock::kmeans
#endif
