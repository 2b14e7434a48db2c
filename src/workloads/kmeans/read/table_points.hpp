// Reads points from any table, in parallel and in order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/table.hpp"

namespace oarlock::kmeans {

class TablePoints {
 public:
  /// Chooses the columns. `input` and `context` must outlive it. Without flags, a first row of 0,
  /// 1, 2 and so on is pandas' header.
  TablePoints(formats::Input& input, const formats::TableOptions& options,
              formats::ReadJob& context, bool has_flags = true);

  /// One for each coordinate, and perhaps empty. A column of lists adds its own with the first row.
  const std::vector<std::string>& names() const { return names_; }
  /// Whether floats hold every value.
  bool is_single() const { return is_single_; }

  /// Passes all rows to `take`, some at a time. Call it once. Throws InputError for the first
  /// fault, and if there is no row.
  void read(FunctionRef<void(std::span<const double>)> take);

 private:
  std::vector<std::size_t> choose_columns();
  void gather(const formats::Batch& batch, std::vector<double>& values) const;

  formats::ReadJob& context_;
  std::unique_ptr<formats::SourceTable> table_;
  std::vector<std::size_t> columns_;
  /// Unnamed and empty in the first rows, as they must stay.
  std::vector<std::size_t> vacancies_;
  std::vector<std::string> names_;
  bool is_single_ = false;
};

}  // namespace oarlock::kmeans
