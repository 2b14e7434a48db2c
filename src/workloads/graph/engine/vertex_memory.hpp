// The memory of one value for each vertex.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "graph/engine/bit_words.hpp"

namespace oarlock::graph {

class Engine;

/// Its addresses cover all vertices, so that a vertex's number is its index on every rank. Only
/// the values of the rank's own vertices take memory, and those of any that it mirrors. All start
/// as zero.
class VertexMemory : public std::enable_shared_from_this<VertexMemory> {
 public:
  /// `value_bits` is 1 or a multiple of 8. Throws InputError if the budget has no room.
  VertexMemory(Engine& engine, std::size_t value_bits);
  /// Takes over the values of all vertices, and lets go of the other ranks'.
  VertexMemory(Engine& engine, std::size_t value_bits, Pages all);

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(pages_.data());
  }
  std::size_t value_bits() const { return value_bits_; }

  /// What it would take to mirror the vertices of `runs`.
  std::uint64_t bytes_to_mirror(std::span<const Range> runs) const;
  std::uint64_t mirror_bytes() const { return mirror_bytes_; }
  bool mirrors(std::span<const Range> runs) const;
  /// It must have none. `charge` stands for their bytes in the budget.
  void add_mirrors(std::vector<Range> runs, std::shared_ptr<void> charge);
  void drop_mirrors();

  /// The mirrors of the first `vertices` hold `identity`, or if `keeps_sent`, the best values that
  /// pushes have sent.
  struct Prefix {
    std::uint64_t vertices = 0;
    std::vector<std::byte> identity;
    bool keeps_sent = false;
  } prefix;

 private:
  std::size_t offset_of(std::uint64_t vertex) const;

  Runs own_;
  std::size_t value_bits_;
  std::shared_ptr<void> charge_;
  Pages pages_;
  std::vector<Range> mirrored_;
  std::uint64_t mirror_bytes_ = 0;
  std::shared_ptr<void> mirror_charge_;
};

}  // namespace oarlock::graph
