// Writes a table's dataset from typed columns.
#pragma once

#include "oarlock/team.hpp"
#include "store/datasets/dataset_writer.hpp"
#include "table/storage/column.hpp"

namespace oarlock::table {

/// Each column has the same number of rows, from 1 to `most_segment_rows`.
using SegmentValues = std::vector<formats::Column>;

/// It holds about twice the values that it is given. One thread at a time may use it.
class TableWriter {
 public:
  /// `sources` are the files whose readers alone may read the dataset.
  TableWriter(const std::filesystem::path& folder, bool force,
              const std::vector<formats::Field>& fields,
              const std::vector<std::filesystem::path>& sources = {});

  /// Encodes all their columns at once.
  void add_segments(std::span<const SegmentValues> segments, Team& team);

  /// `left_out` lists the `name` and `type` of the source's other columns.
  void commit(const Json& left_out);

 private:
  store::DatasetWriter writer_;
  store::ArrayWriter& data_;
  store::ArrayWriter& pieces_;
  std::vector<StoredColumn> columns_;
  std::uint64_t rows_ = 0;
  std::uint64_t segments_ = 0;
};

}  // namespace oarlock::table
