// The points to cluster: an array on storage with a row for each.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kmeans/matrix.hpp"
#include "oarlock/world.hpp"
#include "store/array_file.hpp"

namespace oarlock::kmeans {

inline constexpr const char* dataset_kind = "points";
inline constexpr unsigned dataset_version = 1;

/// Under `cosine`, points and centres are scaled to length 1, where half of a squared distance is
/// 1 minus the cosine.
enum class Metric { euclidean, cosine };

/// Scales a finite row to length 1. Returns false for a row of zeros.
bool normalise(std::span<double> row);

/// Thread-safe.
class Points {
 public:
  /// `path` is a .npy file in C order, or a dataset of points. Messages call an array `name`, if
  /// that is given. Throws InputError.
  explicit Points(const std::filesystem::path& path, const std::string& name = {});

  /// Collective. Each rank has a .npy file with a part of the points, which may be empty. They
  /// follow each other in the order of the ranks' `position`.
  Points(World& world, const std::filesystem::path& part, unsigned position);

  /// The same points, which under `cosine` are decoded with length 1.
  Points under(Metric metric) const;
  Metric metric() const { return metric_; }

  const std::shared_ptr<const store::ArrayFile>& array() const { return array_; }
  /// The file that the user knows them by.
  const std::string& name() const { return name_; }
  /// Empty for an array; a column without a name has an empty one.
  const std::vector<std::string>& column_names() const { return column_names_; }

  /// Of all parts.
  std::uint64_t rows() const { return rows_; }
  bool is_part() const { return is_part_; }
  /// Those in array(), which alone the functions below take.
  Range stored_rows() const { return stored_rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t row_bytes() const { return columns_ * array_->header().element_bytes; }
  std::uint64_t offset_of(std::uint64_t row) const {
    return array_->offset_of((row - stored_rows_.first) * columns_);
  }

  /// Whether kernels get doubles, since a float does not hold every value of the stored type.
  bool is_wide() const { return is_wide_; }
  /// What decode() needs for each row; 0 if kernels use the stored bytes.
  std::size_t decoded_row_bytes() const;
  /// Some rows from their `stored` bytes, which keep the alignment that they have in the file.
  /// Throws InputError for a row that has no direction, if the metric needs one.
  PointRows decode(const std::byte* stored, Range rows, std::byte* room) const;

  /// Reads a few rows past any cache, and checks them.
  Matrix read(std::uint64_t first, std::size_t count) const;

  /// Throws InputError for the first value of `rows` that is not finite. They start at row `first`.
  void check_finite(const PointRows& rows, std::uint64_t first) const;

  /// The InputError for finite values whose squares are not.
  [[noreturn]] void throw_overflow() const;

 private:
  using Decoder = void (*)(const std::byte*, std::size_t, std::byte*);

  void choose_decoder();

  std::shared_ptr<const store::ArrayFile> array_;
  std::uint64_t rows_ = 0;
  Range stored_rows_;
  bool is_part_ = false;
  std::string name_;
  std::vector<std::string> column_names_;
  std::size_t columns_ = 0;
  Metric metric_ = Metric::euclidean;
  bool is_wide_ = false;
  Decoder decoder_ = nullptr;
};

/// Throws InputError unless an array with this header can hold points. Returns its columns.
std::size_t check_points_header(const formats::NpyHeader& header, const std::string& name);

}  // namespace oarlock::kmeans
