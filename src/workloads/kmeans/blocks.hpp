// A rank's points, block by block: some kept in memory, and the rest read again in every pass.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "kmeans/plan.hpp"

namespace oarlock::kmeans {

struct PointBlock {
  /// Among the blocks of all ranks.
  std::uint64_t number = 0;
  /// Among this rank's.
  std::uint64_t index = 0;
  std::uint64_t first_row = 0;
  PointRows rows;
  /// Its place among the kept blocks, if it is one.
  std::optional<std::uint64_t> kept;
  /// Below Plan::slots. No other block has the same while this one is in work.
  unsigned slot = 0;
};

/// Kept blocks lie evenly among the others, so that the drive works while they are computed. Reads
/// run on into the next pass, and so also go on while the ranks reduce.
class Blocks {
 public:
  using Visit = FunctionRef<void(const PointBlock&)>;
  using Step = std::function<void(const PointBlock&)>;

  /// Loads the kept blocks.
  Blocks(const Points& points, const BlockPlan& plan, const KmeansContext& context);
  ~Blocks();

  /// Calls `work` for several blocks at once, and then `finish` for each, one at a time and in
  /// order. After an exception there can be no further pass.
  /// Between the two, each of `steps` gets the blocks in that way too, while the other steps have
  /// other blocks.
  void pass(const std::string& name, Visit work, Visit finish, std::span<const Step> steps = {});

  /// Calls `work` for some of the kept blocks, several at once.
  void visit_kept(Range places, Visit work);

  std::uint64_t bytes_read() const;
  std::uint64_t passes() const { return passes_; }

 private:
  class Reads;
  struct Stored {
    std::uint64_t index;
    const std::byte* memory;
    std::optional<std::uint64_t> kept;
  };

  /// An index counts this rank's blocks.
  std::uint64_t kept_before(std::uint64_t index) const;
  std::uint64_t index_of_kept(std::uint64_t place) const;
  std::uint64_t number_of(std::uint64_t index) const {
    return index * context_.world.size() + context_.world.rank();
  }
  Range rows_of_block(std::uint64_t index) const;
  std::byte* kept_memory(std::uint64_t place) const {
    return kept_.data() + place * plan_.block_bytes;
  }
  void load();
  const std::byte* next_streamed();
  PointBlock decode(const Stored& stored, unsigned slot) const;

  const Points& points_;
  const BlockPlan& plan_;
  const KmeansContext& context_;
  Pages kept_;
  std::vector<Pages> decoded_;
  /// Room for the streamed blocks that are in work or on their way, used in turn.
  Pages ring_;
  std::unique_ptr<Reads> reads_;
  std::uint64_t requested_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t index_to_request_ = 0;
  std::uint64_t loaded_bytes_ = 0;
  std::uint64_t passes_ = 0;
};

}  // namespace oarlock::kmeans
