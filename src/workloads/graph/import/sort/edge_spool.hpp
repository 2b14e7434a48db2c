// Keeps a source's edges, unsorted, until its vertices have numbers.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "graph/import/workspace.hpp"

namespace oarlock::graph {

/// A range of a Dictionary's codes.
struct DictionaryRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct EdgeBlock {
  static constexpr std::size_t most_ids = 1024;

  /// Sources and targets in turn, or lone vertices. Signed ids are in two's complement.
  std::span<std::uint64_t> ids;
  std::span<const double> weights;
  bool has_edges = true;
  /// For ids that are codes: they count from the start of this range.
  DictionaryRange codes;
};

/// A shard writes blocks that each point to the one before, so that memory holds only the end of
/// each such chain. A chain is the unit of work when the edges are read back.
class EdgeSpool {
 public:
  enum class Afterwards { keep, release };
  /// May overwrite the batch's ids.
  using Visitor = FunctionRef<void(unsigned shard, const EdgeBlock&)>;

  explicit EdgeSpool(const ImportResources& space) : space_(space), shards_(space.plan.shards) {}

  /// Takes at most EdgeBlock::most_ids. Different shards may add, and end chains, at once.
  void add(unsigned shard, std::span<const std::uint64_t> ids, std::span<const double> weights,
           bool has_edges);

  std::size_t blocks_in_chain(unsigned shard) const { return shards_[shard].blocks; }

  /// `codes` applies to all that the shard has added since it last ended a chain.
  void end_chain(unsigned shard, DictionaryRange codes = {});

  /// Ends every shard's chain, and releases the shards' memory.
  void close();

  /// Visits the batches of all ended chains, in parallel and in no particular order.
  void replay(const std::string& label, Afterwards afterwards, Visitor visit) const;

 private:
  struct alignas(64) Shard {
    Pages block;
    std::size_t used = 0;
    std::size_t blocks = 0;
    store::Extent previous;
  };

  struct Chain {
    store::Extent last;
    DictionaryRange codes;
  };

  void store_block(Shard& shard);

  const ImportResources& space_;
  std::vector<Shard> shards_;
  std::mutex mutex_;
  std::vector<Chain> chains_;
  std::uint64_t blocks_ = 0;
};

}  // namespace oarlock::graph
