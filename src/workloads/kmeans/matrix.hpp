// Rows of numbers: a few that are owned, such as centres, or a view of many points.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <variant>
#include <vector>

namespace oarlock::kmeans {

/// Starts an array on a cache line, so that a vector's load does not span two.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  LineAllocator() = default;
  template <class Other>
  explicit LineAllocator(const LineAllocator<Other>&) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* values, std::size_t) { operator delete(values, alignment); }
  bool operator==(const LineAllocator&) const = default;
};

/// In C order.
struct Matrix {
  Matrix() = default;
  Matrix(std::size_t row_count, std::size_t column_count)
      : columns(column_count), values(row_count * column_count) {}

  std::size_t rows() const { return columns == 0 ? 0 : values.size() / columns; }
  std::span<double> row(std::size_t index) { return {&values[index * columns], columns}; }
  std::span<const double> row(std::size_t index) const {
    return {&values[index * columns], columns};
  }
  void append(std::span<const double> row) { values.insert(values.end(), row.begin(), row.end()); }
  bool operator==(const Matrix&) const = default;

  std::size_t columns = 0;
  std::vector<double, LineAllocator<double>> values;
};

/// Consecutive points in C order, in one of the two types that kernels take.
struct PointRows {
  std::variant<const float*, const double*> values;
  std::size_t count = 0;
  std::size_t columns = 0;

  PointRows slice(std::size_t first, std::size_t rows) const {
    return std::visit(
        [&](const auto* start) { return PointRows{start + first * columns, rows, columns}; },
        values);
  }

  void copy_row(std::size_t index, std::span<double> into) const {
    std::visit([&](const auto* start) { std::copy_n(start + index * columns, columns, &into[0]); },
               values);
  }
};

inline PointRows rows_of(const Matrix& matrix) {
  return {matrix.values.data(), matrix.rows(), matrix.columns};
}

}  // namespace oarlock::kmeans
