// Labels points with their nearest centres, by the cheapest means that proves the answer.
//
// A point that has bounds from the last pass is compared only with the centres that have since
// moved far enough to matter, which are often none (after Hamerly, SDM 2010). Comparisons are made
// in 8 bits, 16 bits or floats, whichever is the narrowest that leaves few centres in doubt.
// Distances in double decide among those, so every way gives the same label.
#pragma once

#include "base/buffer.hpp"
#include "kmeans/search/screen.hpp"

namespace oarlock::kmeans {

/// What a pass leaves known about a point. Zeroed bytes claim nothing.
struct Bounds {
  Label label;
  /// That centre is no farther than `upper`, and no other is nearer than `lower`.
  float upper;
  float lower;
};

/// One thread's memory for searches of up to `rows` rows at a time.
struct SearchRoom {
  SearchRoom(std::size_t centres, std::size_t columns, std::size_t rows);
  static std::uint64_t bytes(std::size_t centres, std::size_t columns, std::size_t rows);

  Buffer<float> scratch;
  Buffer<CandidateCentre> rivals;
  /// For points that have none of their own.
  Buffer<Bounds> bounds;
  /// The rows in doubt, before and after they are sorted, and each row's level.
  Buffer<std::uint32_t> doubtful;
  Buffer<std::uint32_t> sorted;
  Buffer<std::uint8_t> levels;
};

/// Thread-safe. The matrix must outlive it, and the chosen rows must not change.
class Search {
 public:
  /// Whether a search of that shape uses bounds, and so whether they are worth keeping.
  static bool takes_bounds(std::size_t centres, std::size_t columns);

  /// With the `earlier` centres, for which the points' bounds hold, all must be chosen.
  Search(const Matrix& centres, Range chosen, bool for_doubles, const Matrix* earlier = nullptr);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  const Matrix& centres() const { return floats_.centres; }

  /// A row that is not finite gets any label. `bounds` may be null, and are otherwise brought up to
  /// date. Returns the number of rows that it had to compare with centres.
  std::size_t label(const PointRows& rows, Bounds* bounds, SearchRoom& room, Label* labels) const;

 private:
  class Screener;

  /// A point of level l is compared with the l / `levels` of the centres that have moved most.
  static constexpr std::size_t levels = 16;

  void measure_shifts(const Matrix& earlier);
  std::size_t places_of(std::size_t level) const;
  float shift_beyond(std::size_t places) const;
  std::span<const std::uint32_t> find_doubtful(const PointRows& rows, Bounds* bounds,
                                               SearchRoom& room) const;
  std::span<const std::uint32_t> sort_by_level(const PointRows& rows,
                                               std::span<const std::uint32_t> some, Bounds* bounds,
                                               SearchRoom& room) const;

  ScoreTable floats_;
  /// The centres, those first that have moved most.
  std::vector<Label> order_;
  /// By centre, rounded up. Empty without earlier centres.
  std::vector<float> shifts_;
  /// The narrowest first.
  std::vector<CodeTable> codes_;
};

}  // namespace oarlock::kmeans
