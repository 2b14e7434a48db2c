// Puts the ranks' segments together as the files of one dataset.
#pragma once

#include <memory>
#include <optional>

#include "graph/import/import.hpp"
#include "graph/import/ranks/host_copy.hpp"
#include "graph/import/ranks/segments.hpp"
#include "store/datasets/dataset_writer.hpp"

namespace oarlock::graph {

/// Where the ranks write a dataset.
enum class DatasetLocation {
  /// One folder that all hosts reach.
  shared,
  /// A folder on each host, which gets a HostCopy.
  host_copies,
  /// A folder on each host, from which a launcher takes the pieces of the files and joins them.
  pieces
};

/// All of it is collective. Each rank writes and checksums one run of each file, so nothing passes
/// through one of them. Until commit(), a failure on any leaves the earlier dataset as it was.
class Assembly {
 public:
  /// Throws InputError if the ranks could not write there.
  Assembly(World& world, std::filesystem::path folder, DatasetLocation destination,
           const BuildOptions& options);

  /// All ranks write the same arrays in the same order. The checksums pass through `spill`.
  void write(const Segment& segment, store::Spill& spill);

  void commit(const GraphInfo& info);

  const std::vector<store::ArrayLayout>& arrays() const { return arrays_; }
  /// Null unless the destination is `host_copies`.
  const std::shared_ptr<HostCopy>& host_copy() const { return host_copy_; }

 private:
  /// A file, and the run of it that each rank has written.
  struct Written {
    File file;
    /// Where its first byte belongs, if it is a piece.
    std::uint64_t start = 0;
    Partition runs;
  };

  void check_is_shared() const;
  std::array<std::filesystem::path, 2> create_files(const store::ArrayLayout& array);
  Written write_file(const std::filesystem::path& path, const std::string& header,
                     const Segment& segment);

  World& world_;
  std::filesystem::path folder_;
  DatasetLocation destination_;
  WriterGroups groups_;
  /// On the first rank of a group, unless they write pieces.
  std::optional<store::DatasetWriter> writer_;
  /// What it would hold, for pieces.
  store::SourceStamp sources_;
  std::string generation_ = unique_name();
  std::vector<store::ArrayLayout> arrays_;
  std::vector<File> unsynced_;
  std::shared_ptr<HostCopy> host_copy_;
};

}  // namespace oarlock::graph
