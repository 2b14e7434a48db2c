// Highway compiles this file once for each instruction set. Rows are first chained by label, so
// that a centre and its sums stay in registers while its rows pass.
#include "kmeans/lloyd/sums.hpp"

#include <algorithm>
#include <utility>

#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kmeans/lloyd/sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::kmeans::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::uint32_t no_row = ~std::uint32_t{0};

template <class Doubles, class Real>
HWY_INLINE auto load_doubles(Doubles doubles, const Real* from) {
  const auto stored = hn::LoadU(hn::Rebind<Real, Doubles>(), from);
  if constexpr (std::is_same_v<Real, double>) {
    return stored;
  } else {
    return hn::PromoteTo(doubles, stored);
  }
}

/// One cluster's rows.
template <class Real>
struct Chain {
  const Real* values;
  std::size_t columns;
  /// Memory is prefetched from here on, in order, at the rate at which these are read.
  const Real* ahead;
  std::uint32_t first;
  const std::uint32_t* next;
  const double* centre;
  double* sums;

  std::size_t column = 0;
  std::size_t count = 0;
  double squares = 0;

  /// Takes the next columns in steps of that many vectors, as far as they go.
  template <std::size_t Vectors, std::size_t MostLanes>
  HWY_INLINE void add_columns() {
    constexpr hn::CappedTag<double, MostLanes> doubles;
    constexpr std::size_t lanes = hn::MaxLanes(doubles);
    for (; column + Vectors * lanes <= columns; column += Vectors * lanes) {
      hn::Vec<decltype(doubles)> middle[Vectors];
      hn::Vec<decltype(doubles)> sum[Vectors];
      hn::Vec<decltype(doubles)> square[Vectors];
      for (std::size_t at = 0; at < Vectors; ++at) {
        middle[at] = hn::LoadU(doubles, centre + column + at * lanes);
        sum[at] = hn::LoadU(doubles, sums + column + at * lanes);
        square[at] = hn::Zero(doubles);
      }
      count = 0;
      for (std::uint32_t row = first; row != no_row; row = next[row], ++count) {
        const Real* const point = values + row * columns + column;
        for (std::size_t at = 0; at < Vectors * lanes; at += 64 / sizeof(Real)) {
          __builtin_prefetch(ahead + at, 0, 2);
        }
        ahead += Vectors * lanes;
        for (std::size_t at = 0; at < Vectors; ++at) {
          const auto difference = hn::Sub(load_doubles(doubles, point + at * lanes), middle[at]);
          sum[at] = hn::Add(sum[at], difference);
          square[at] = hn::MulAdd(difference, difference, square[at]);
        }
      }
      for (std::size_t at = 0; at < Vectors; ++at) {
        hn::StoreU(sum[at], doubles, sums + column + at * lanes);
        if (at > 0) square[0] = hn::Add(square[0], square[at]);
      }
      squares += hn::GetLane(hn::SumOfLanes(doubles, square[0]));
    }
  }
};

template <class Real>
double add_chains(const Matrix& centres, const Real* values, std::size_t prefetch_rows,
                  const std::uint32_t* firsts, Totals totals) {
  const std::size_t clusters = centres.rows();
  const std::size_t columns = centres.columns;
  const Real* ahead = values + prefetch_rows * columns;
  double squares = 0;
  for (std::size_t cluster = 0; cluster < clusters; ++cluster) {
    if (firsts[cluster] == no_row) continue;
    Chain<Real> chain{values,
                      columns,
                      ahead,
                      firsts[cluster],
                      firsts + clusters,
                      centres.row(cluster).data(),
                      totals.sums + cluster * columns};
    chain.template add_columns<4, 8>();
    chain.template add_columns<1, 8>();
    chain.template add_columns<1, 4>();
    chain.template add_columns<1, 2>();
    chain.template add_columns<1, 1>();
    totals.counts[cluster] += static_cast<double>(chain.count);
    squares += chain.squares;
    ahead = chain.ahead;
  }
  return squares;
}

template <class Real>
double add_rows(const Matrix& centres, const Real* values, std::size_t count, const Label* labels,
                Range panel, double* sums) {
  constexpr hn::CappedTag<double, 8> doubles;
  constexpr std::size_t lanes = hn::MaxLanes(doubles);
  constexpr std::size_t prefetch_rows = 2;
  const std::size_t columns = centres.columns;
  const double* const middles = centres.values.data();
  hn::Vec<decltype(doubles)> squares[2] = {hn::Zero(doubles), hn::Zero(doubles)};
  double rest = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const Real* const point = values + row * columns;
    const std::size_t own = labels[row] * columns;
    const std::size_t later = labels[std::min(row + prefetch_rows, count - 1)] * columns;
    std::size_t column = panel.first;
    while (column + 2 * lanes <= panel.last) {
      __builtin_prefetch(point + prefetch_rows * columns + column);
      __builtin_prefetch(middles + later + column);
      __builtin_prefetch(sums + later + column, 1);
      for (auto& square : squares) {
        const auto difference = hn::Sub(load_doubles(doubles, point + column),
                                        hn::LoadU(doubles, middles + own + column));
        double* const sum = sums + own + column;
        hn::StoreU(hn::Add(hn::LoadU(doubles, sum), difference), doubles, sum);
        square = hn::MulAdd(difference, difference, square);
        column += lanes;
      }
    }
    for (; column < panel.last; ++column) {
      const double difference = point[column] - middles[own + column];
      sums[own + column] += difference;
      rest += difference * difference;
    }
  }
  return rest + hn::GetLane(hn::SumOfLanes(doubles, hn::Add(squares[0], squares[1])));
}

}  // namespace

double add_panel(const Matrix& centres, const PointRows& rows, const Label* labels, Range columns,
                 double* sums) {
  if (const auto* const* narrow = std::get_if<const float*>(&rows.values)) {
    return add_rows(centres, *narrow, rows.count, labels, columns, sums);
  }
  return add_rows(centres, std::get<const double*>(rows.values), rows.count, labels, columns, sums);
}

double add_differences(const Matrix& centres, const PointRows& rows, const Label* labels,
                       std::uint32_t* firsts, Totals totals, std::size_t prefetch_rows) {
  std::uint32_t* const next = std::fill_n(firsts, centres.rows(), no_row);
  for (auto row = static_cast<std::uint32_t>(rows.count); row-- > 0;) {
    next[row] = std::exchange(firsts[labels[row]], row);
  }
  if (const auto* const* narrow = std::get_if<const float*>(&rows.values)) {
    return add_chains(centres, *narrow, prefetch_rows, firsts, totals);
  }
  return add_chains(centres, std::get<const double*>(rows.values), prefetch_rows, firsts, totals);
}

}  // namespace oarlock::kmeans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::kmeans {

HWY_EXPORT(add_differences);
HWY_EXPORT(add_panel);

double add_panel(const Matrix& centres, const PointRows& rows, const Label* labels, Range columns,
                 double* sums) {
  return HWY_DYNAMIC_DISPATCH(add_panel)(centres, rows, labels, columns, sums);
}

double add_differences(const Matrix& centres, const PointRows& rows, const Label* labels,
                       std::span<std::uint32_t> links, Totals totals, bool prefetches) {
  return HWY_DYNAMIC_DISPATCH(add_differences)(centres, rows, labels, links.data(), totals,
                                               prefetches ? rows.count : 0);
}

}  // namespace oarlock::kmeans
#endif
