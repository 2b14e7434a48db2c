// A table's dataset, open for queries.
#pragma once

#include <vector>

#include "store/array_file.hpp"
#include "store/datasets/dataset.hpp"
#include "table/storage/column.hpp"

namespace oarlock::table {

inline constexpr const char* dataset_kind = "table";
inline constexpr unsigned dataset_version = 1;

/// Thread-safe.
class Table {
 public:
  /// Throws InputError for a folder that is not a whole table.
  explicit Table(const std::filesystem::path& folder);

  const store::Dataset& dataset() const { return dataset_; }
  const std::shared_ptr<const store::ArrayFile>& data() const { return data_; }
  std::uint64_t rows() const { return rows_; }
  std::uint64_t segments() const { return segments_; }
  const std::vector<StoredColumn>& columns() const { return columns_; }

  /// The column of that name, or else the only one that differs just in case. Otherwise throws an
  /// InputError, which suggests a name.
  const StoredColumn& column(const std::string& name) const;

  /// The pieces of `count` segments from `first`, each with all the columns in order. Adds to
  /// `bytes_read`.
  std::vector<Piece> read_pieces(std::uint64_t first, std::uint64_t count,
                                 std::uint64_t& bytes_read) const;

  /// What `table import --json` prints.
  Json describe() const;

 private:
  store::Dataset dataset_;
  std::shared_ptr<const store::ArrayFile> data_;
  std::shared_ptr<const store::ArrayFile> pieces_;
  std::vector<StoredColumn> columns_;
  std::uint64_t rows_ = 0;
  std::uint64_t segments_ = 0;
};

}  // namespace oarlock::table
