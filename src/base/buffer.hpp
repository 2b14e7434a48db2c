// Large arrays taken straight from the kernel, so that releasing one lowers the resident size.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace oarlock {

/// Zeroed, page-aligned anonymous memory, on huge pages where the kernel allows. A page counts as
/// resident only once it is touched, and the mapping never holds more than its size.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t bytes);
  /// These are left out of a forked child. A direct read into memory that is being shared
  /// copy-on-write can land in the wrong process (open(2)).
  static Pages for_direct_reads(std::size_t bytes);
  /// For an array of which only parts are used. It has small pages, but where make_dense() says.
  static Pages sparse(std::size_t bytes);
  /// For memory that comes and goes often, and needs only a cache line's alignment. A small one is
  /// from the heap, since a mapping takes microseconds.
  static Pages transient(std::size_t bytes);
  ~Pages();
  Pages(Pages&& other) noexcept { swap(other); }
  Pages& operator=(Pages&& other) noexcept {
    Pages(std::move(other)).swap(*this);
    return *this;
  }

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

  /// Both act on the whole pages between two offsets. Those that are released become zero.
  void make_dense(std::size_t first, std::size_t last) const;
  void release(std::size_t first, std::size_t last) const;

 private:
  void advise(std::size_t first, std::size_t last, int advice) const;

  void swap(Pages& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(heap_, other.heap_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  /// Null for a mapping.
  void* heap_ = nullptr;
};

/// A fixed number of zeroed `T` in Pages.
template <class T>
class Buffer {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) : pages_(count * sizeof(T)) {}

  T* data() const { return reinterpret_cast<T*>(pages_.data()); }
  std::size_t size() const { return pages_.size() / sizeof(T); }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }
  std::span<T> span() const { return {data(), size()}; }

  Pages into_pages() && { return std::move(pages_); }

 private:
  Pages pages_;
};

}  // namespace oarlock
