#include <oarlock.h>

#include <chrono>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

using oarlock::r::parallel_for;
using oarlock::r::parallel_reduce;
using oarlock::r::View;

// clang-format off
[[cpp11::linking_to("oarlock")]]
[[cpp11::register]]
double total(SEXP values) {
  // clang-format on
  const View<const double> x(values);
  return parallel_reduce(x.size(), 0.0, [&](size_t i) { return x[i]; });
}

[[cpp11::register]] double total_by_elements(cpp11::doubles x) {
  return parallel_reduce(x.size(), 0.0, [&](size_t i) { return x[static_cast<R_xlen_t>(i)]; });
}

[[cpp11::register]] SEXP row_sums(SEXP matrix) {
  const View<const double> x(matrix);
  cpp11::writable::doubles result(static_cast<R_xlen_t>(x.nrow()));
  const View<double> sums(result);
  parallel_for(x.nrow(), [&](size_t first, size_t last) {
    for (size_t row = first; row < last; ++row) {
      sums[row] = parallel_reduce(x.ncol(), 0.0, [&](size_t column) { return x(row, column); });
    }
  });
  return result;
}

[[cpp11::register]] std::vector<int> in_order(int count) {
  using List = std::vector<int>;
  const auto join = [](List left, const List& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  };
  return parallel_reduce(
      count, List(), [](size_t i, List& list) { list.push_back(static_cast<int>(i)); }, join);
}

[[cpp11::register]] int threads_used(int count, int failing) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  parallel_for(count, [&](size_t i) {
    if (static_cast<int>(i) == failing) throw std::out_of_range("index " + std::to_string(i));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::lock_guard<std::mutex> lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  return static_cast<int>(threads.size());
}
