// A private mapping of a file: writes go to copies of the pages that they touch.
#pragma once

#include "arrays/source.hpp"

namespace oarlock::r {

class Mapping {
 public:
  /// `bytes` is not 0.
  Mapping(Region region, std::uint64_t bytes);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::byte* data() const { return pages_ + lead_bytes_; }

  /// R asks for a writable pointer in most code that only reads, so only the kernel can tell.
  bool is_changed() const;
  /// `other` is a new mapping of the same region.
  void copy_changes_to(const Mapping& other) const;

 private:
  /// Calls `visit` with the offset of each page that has been written, until that returns false.
  bool visit_changes(FunctionRef<bool(std::uint64_t)> visit) const;

  std::uint64_t page_bytes_;
  std::uint64_t lead_bytes_;
  std::uint64_t bytes_;
  std::byte* pages_;
};

}  // namespace oarlock::r
