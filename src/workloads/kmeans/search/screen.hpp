// Bounds the distances from a tile of points to the centres, with products of 8- or 16-bit
// integers.
//
// About the origin of a ScoreTable, a point x and a centre c are each scaled and rounded, to X and
// C with the errors e = x - X and f = c - C. Then x.c - X.C = e.C + x.f, which by Cauchy and
// Schwarz is at most |e| |C| + |x| |f|. X.C is a sum of integers, and exact. So every bound here
// holds for the true distance, whatever the data; where the codes suit it badly, the bounds are
// only far apart.
#pragma once

#include <array>
#include <optional>

#include "kmeans/search/nearest.hpp"

namespace oarlock::kmeans {

enum class CodeWidth { bits8, bits16 };

/// Points in a tile, on the widest instruction set.
inline constexpr std::size_t most_tile_rows = 32;

/// The centres of a ScoreTable as integers. A centre's `place` is its position in `order`.
struct CodeTable {
  /// Centres are screened in groups of this many.
  static constexpr std::size_t group = 4;

  /// For each place. The padding of the last group has an infinite `half_square`.
  struct Terms {
    /// Rounded down.
    float half_square;
    /// What a code's unit stands for.
    float scale;
    /// The most by which a score errs, for each unit of a point's length.
    float error;
  };

  /// Null if this processor lacks the instructions, or if a centre is too far out.
  static std::optional<CodeTable> of(const ScoreTable& table, std::span<const Label> order,
                                     CodeWidth width);

  const ScoreTable* floats;
  CodeWidth width;
  std::size_t tile_rows;
  /// Of 32 bits, for one point or centre.
  std::size_t words;
  /// By group, then word, then centre. With 8 bits, each chunk of words follows one that undoes the
  /// offset which makes the points' codes unsigned.
  std::vector<std::int32_t> codes;
  std::vector<Terms> terms;
};

/// For each point of a tile. The bounds are on distances, and not on their squares.
struct Screening {
  using Floats = std::array<float, most_tile_rows>;

  /// Of the centre that looks nearest.
  alignas(64) std::array<std::int32_t, most_tile_rows> place;
  /// That centre is no farther than `ceiling`, none is nearer than `floor`, and no other one is
  /// nearer than `second_floor`.
  Floats ceiling;
  Floats floor;
  Floats second_floor;
  /// The point's squared length about the origin.
  Floats square;
};

/// A centre, and a bit for each point of the tile that it may be nearest to.
struct CandidateCentre {
  std::uint32_t place;
  std::uint32_t points;
};

/// Compares the first `tile_rows` of the `chosen` rows with the first `places` centres, which is a
/// multiple of the group. It prefetches the next tile's. `scratch` is aligned, and has
/// scratch_floats(). Returns false if a row is too far out, or not finite.
bool screen_tile(const CodeTable& table, std::size_t places, const PointRows& rows,
                 std::span<const std::uint32_t> chosen, float* scratch, Screening& found);

/// After screen_tile(), lists the centres that may lie within each point's squared distance in
/// `reach`, and replaces that by a floor for the others. A NaN leaves a point out. Returns the
/// number of `rivals`, which has room for all places.
std::size_t find_rivals(const CodeTable& table, std::size_t places, const float* scratch,
                        const Screening& found, Screening::Floats& reach, CandidateCentre* rivals);

}  // namespace oarlock::kmeans
