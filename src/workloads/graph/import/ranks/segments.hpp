// A rank's segment of each array, until the sizes of the earlier ones say where it belongs.
#pragma once

#include <memory>
#include <vector>

#include "store/array_writer.hpp"
#include "store/spill.hpp"

namespace oarlock::graph {

/// An array in the spill.
class Segment final : public store::ArrayWriter {
 public:
  Segment(store::Spill& spill, std::string name, std::string type)
      : ArrayWriter(std::move(name), std::move(type)), spill_(spill) {}

  /// Frees its disk space. It must not be read again.
  void release();

 private:
  void store(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void load(std::uint64_t offset, std::span<std::byte> into) const override;
  /// The addresses of the array's bytes from `offset` to the end of their extent.
  store::Extent locate(std::uint64_t offset) const;

  store::Spill& spill_;
  std::vector<store::Extent> extents_;
  /// Of each extent in the array, and then the end of the last.
  std::vector<std::uint64_t> starts_{0};
};

class Segments final : public store::ArraySink {
 public:
  explicit Segments(store::Spill& spill) : spill_(spill) {}

  store::ArrayWriter& add_array(const std::string& name, const std::string& type) override;
  void drop_array(const store::ArrayWriter& array) override;

  /// In the order of their names, which is the same on every rank.
  std::vector<std::unique_ptr<Segment>> take();

 private:
  store::Spill& spill_;
  std::vector<std::unique_ptr<Segment>> segments_;
};

}  // namespace oarlock::graph
