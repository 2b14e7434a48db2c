// What stands behind one of R's big or shared vectors (ALTREP).
#pragma once

#include "arrays/mapping.hpp"
#include "arrays/npy_array.hpp"

namespace oarlock::r {

/// A file's elements come through the store until R asks for a pointer. From then on they come from
/// this vector's own mapping, since R or a user's code may have written there.
class Vector {
 public:
  explicit Vector(std::shared_ptr<Source> source);

  const Source& source() const { return *source_; }
  /// Null unless the elements are a file's, and come through the store.
  NpyArray* stored() const { return data_ == nullptr ? file_ : nullptr; }
  /// Null unless it is unchanged, and a file's.
  const NpyArray* unchanged_file() const { return is_changed() ? nullptr : file_; }

  bool is_in_shared_memory() const { return file_ == nullptr && !is_changed(); }

  /// Null while it has no mapping.
  std::byte* data() const { return data_; }
  std::byte* map(bool is_writable);
  bool is_changed() const { return may_be_changed_ && mapping_->is_changed(); }

  void read(std::uint64_t first, std::size_t count, std::byte* into);
  /// Null unless the element is in the window. For R's thread.
  const std::byte* find(std::uint64_t index) const {
    return index - first_ < count_ ? &window_[(index - first_) * width_] : nullptr;
  }

  /// It takes memory only for the pages that either changes.
  std::unique_ptr<Vector> duplicate() const;

  /// R's, which owns this.
  SEXP object = nullptr;

 private:
  std::shared_ptr<Source> source_;
  NpyArray* file_;
  std::size_t width_;
  std::optional<Mapping> mapping_;
  std::byte* data_ = nullptr;
  bool may_be_changed_ = false;
  /// The last elements that were read. It grows while R goes through them in order.
  std::vector<std::byte> window_;
  std::uint64_t first_ = 0;
  std::uint64_t count_ = 0;
};

void define_vector_classes(DllInfo* library);

cpp11::sexp make_vector(std::unique_ptr<Vector> vector);

/// Null unless `object` is from make_vector(), or is R's wrapper that gives such a one attributes.
Vector* find_vector(SEXP object);

}  // namespace oarlock::r
