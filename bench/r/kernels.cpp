// Each kernel with Oarlock's loops and with RcppParallel's, around the same arithmetic.
// [[Rcpp::depends(oarlock, RcppParallel)]]
#include <Rcpp.h>
#include <RcppParallel.h>
#include <oarlock.h>

#include <cmath>
#include <numeric>

namespace {

struct Sum : RcppParallel::Worker {
  explicit Sum(const double* all) : values(all) {}
  Sum(const Sum& other, RcppParallel::Split) : values(other.values) {}
  void operator()(size_t first, size_t last) override {
    total += std::accumulate(values + first, values + last, 0.0);
  }
  void join(const Sum& other) { total += other.total; }

  const double* values;
  double total = 0;
};

/// From each point, which is a column, to the first `counts[point]` points.
struct Distances : RcppParallel::Worker {
  Distances(SEXP all, SEXP how_many, SEXP result) : points(all), counts(how_many), out(result) {}

  [[gnu::noinline]] void from(size_t point) const {
    for (int other = 0; other < counts[point]; ++other) {
      double sum = 0;
      for (size_t axis = 0; axis < points.nrow(); ++axis) {
        const double step = points(axis, point) - points(axis, other);
        sum += step * step;
      }
      out(other, point) = std::sqrt(sum);
    }
  }

  void operator()(size_t first, size_t last) override {
    for (size_t point = first; point < last; ++point) {
      from(point);
    }
  }

  oarlock::r::View<const double> points;
  oarlock::r::View<const int> counts;
  oarlock::r::View<double> out;
};

}  // namespace

// [[Rcpp::export]]
double add_up(SEXP values, bool is_ours) {
  const oarlock::r::View<const double> x(values);
  if (is_ours) return oarlock::r::parallel_reduce(x.size(), 0.0, [&](size_t i) { return x[i]; });
  Sum sum(x.begin());
  RcppParallel::parallelReduce(0, x.size(), sum);
  return sum.total;
}

// [[Rcpp::export]]
void fill_distances(SEXP points, SEXP counts, SEXP result, bool is_ours) {
  Distances distances(points, counts, result);
  if (!is_ours) return RcppParallel::parallelFor(0, distances.counts.size(), distances);
  oarlock::r::parallel_for(distances.counts.size(), [&](size_t point) { distances.from(point); });
}
