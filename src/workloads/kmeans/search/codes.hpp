// Scales rows to 8- or 16-bit codes, and lays a tile of them out for the screen's products.
//
// It is a part of screen.cpp, which includes it once for each instruction set, inside that set's
// namespace and after the headers that it needs. So it has no guard.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<std::int32_t> words;
using Floats = hn::Vec<decltype(floats)>;
using Words = hn::Vec<decltype(words)>;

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

constexpr std::size_t codes_in_word(CodeWidth width) {
  return width == CodeWidth::bits8 ? 4 : 2;
}

/// So many vectors of a row become one of words, whose lane has a code from each.
constexpr std::size_t padded_columns(std::size_t columns, CodeWidth width) {
  return round_up(columns, codes_in_word(width) * lanes);
}

/// The usual length of a row's rounding error, over that of the row. With 16 bits it is the most.
inline float relative_error(std::size_t columns, CodeWidth width) {
  if (width == CodeWidth::bits8) return 1.0F / 64;
  return 0.51F * std::sqrt(static_cast<float>(columns)) / code_length;
}

/// Covers the rounding of a sum of squares, and of the few operations that turn it into a bound.
inline float relative_slack(std::size_t columns) {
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
inline float byte_factor(const float* moved, std::size_t padded, const ByteLimits& limits) {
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
inline float rounding_error(const float* moved, std::size_t padded, float factor) {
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
